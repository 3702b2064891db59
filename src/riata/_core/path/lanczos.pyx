"""Gaussian ridge by the Lanczos method for shifted systems (Frommer and Maass 1999)."""

cimport cython
from libc.math cimport INFINITY, fabs, isfinite, sqrt

from ..penalty.penalty cimport Penalty
from ..penalty.term cimport Term, ridge_of
from ..runtime.basics cimport TINY, copy, fill
from ..runtime.counter cimport Event
from ..runtime.dispatch cimport Submatrix, simd
from ..tuning.path_values cimport tuning

# A product with the Gram is a difference of two gradients. With a vector this many times the size
# of the response, the subtraction costs no digits.
cdef double PROBE_LENGTH = 1e4


@cython.final
cdef class LanczosRidge(Arena):
    """With the columns rescaled so that the penalty is lambda |u|^2 / 2, every lambda solves a
    shift of one system. So one tridiagonalisation serves them all, and grows as smaller lambdas
    need. The Gram's product with each basis vector is kept, which gives any solution's gradient.
    """

    def __init__(self, Datafit datafit, Penalty penalty):
        """The working set must hold every column, at zero."""
        cdef isize s, width = datafit.working_set.size, p = penalty.n_variables
        cdef Term term
        self.datafit = datafit
        self.working_set = datafit.working_set
        self.width = width
        self.limit = min(p, max(tuning.min_lanczos_vectors, tuning.lanczos_entries // p))
        self.basis = self.doubles((self.limit + 1) * width)
        self.images = self.doubles(self.limit * width)
        self.diagonal = self.doubles(self.limit)
        self.below = self.doubles(self.limit + 1)
        self.amounts = self.doubles(self.limit + 1)
        self.pivots = self.doubles(self.limit + 1)
        self.stretch = self.doubles(width)
        self.null_gradient = self.doubles(width)
        self.coef = self.doubles(width)
        self.gradient = self.doubles(width)
        self.zeros = self.filled(width + self.limit, 0)
        self.null_loss = datafit.value
        for s in range(width):
            penalty.write_term(self.working_set.variable[s], 1, &term)
            # Centred columns need no intercept, so it is left out.
            self.stretch[s] = 1 / sqrt(ridge_of(&term)) if ridge_of(&term) > 0 else 0
            self.null_gradient[s] = self.working_set.gradient[s]
            self.basis[s] = self.null_gradient[s] * self.stretch[s]
        self.normalise()

    cdef int solve(self, double lam) except -1 nogil:
        """Move the working set to the solution, and say whether it is within tolerance."""
        cdef isize s, width = self.width
        cdef double room, tolerance, value
        while self.size < self.limit:
            room = INFINITY
            for s in range(width):
                if self.stretch[s] > 0:
                    tolerance = max(self.working_set.term[s].tolerance / tuning.lanczos_strictness,
                                    self.working_set.rounding_error)
                    room = min(room, tolerance * self.stretch[s]
                               / fabs(self.basis[self.size * width + s]))
            if not self.project(lam) > room:
                break
            self.grow()
        self.project(lam)
        fill(self.coef, width, 0)
        self.combine(self.basis, self.coef)
        for s in range(width):
            self.coef[s] *= self.stretch[s]
        copy(self.null_gradient, self.gradient, width)
        self.combine(self.images, self.gradient)
        value = self.null_loss - (simd.dot(self.coef, self.null_gradient, width)
                                  + simd.dot(self.coef, self.gradient, width)) / 2
        self.datafit.threads.poll(width * (1 + self.size))
        if not isfinite(value):
            self.datafit.move_to(self.zeros, self.null_gradient, self.null_loss)
            return False
        self.datafit.move_to(self.coef, self.gradient, value)
        return self.working_set.kkt_ratio(self.coef, self.gradient) <= 1

    cdef void normalise(self) noexcept nogil:
        cdef double *vector = self.basis + self.size * self.width
        cdef double norm = sqrt(simd.dot(vector, vector, self.width))
        cdef isize s
        self.below[self.size] = norm
        for s in range(self.width):
            vector[s] /= max(norm, TINY)

    cdef void combine(self, const double *vectors, double *out) noexcept nogil:
        """out += the first `size` vectors, in their `amounts`."""
        cdef Submatrix columns = Submatrix(vectors, self.width, self.width, self.size, NULL,
                                           self.zeros)
        simd.dense[0][0].times(&columns, self.amounts, out)

    cdef int grow(self) except -1 nogil:
        cdef isize s, width = self.width
        cdef double *vector = self.basis + self.size * width
        cdef double *image = self.images + self.size * width
        cdef double *following = vector + width
        self.datafit.counter.add(Event.lanczos_steps, 1)
        for s in range(width):
            following[s] = vector[s] * self.stretch[s]
        cdef double length = PROBE_LENGTH * sqrt(self.null_loss
                                                 / simd.dot(following, following, width))
        for s in range(width):
            following[s] *= length
        self.datafit.evaluate(following, image)
        for s in range(width):
            image[s] = (image[s] - self.null_gradient[s]) / length
            following[s] = -image[s] * self.stretch[s]
        self.diagonal[self.size] = simd.dot(vector, following, width)
        self.size += 1
        cdef Submatrix basis = Submatrix(self.basis, width, width, self.size, NULL, self.zeros)
        for _ in range(2):  # One round of Gram-Schmidt leaves the basis short of orthogonal.
            fill(self.amounts, self.size, 0)
            simd.dense[0][0].transpose_times(&basis, following, self.amounts, 0)
            for s in range(self.size):
                self.amounts[s] = -self.amounts[s]
            self.combine(self.basis, following)
        self.normalise()
        return self.datafit.threads.poll(self.size * width)

    cdef double project(self, double lam) noexcept nogil:
        """Solve in the basis, into `amounts`. Return the residual's amount of the next vector."""
        cdef isize i
        cdef double right = self.below[0]
        for i in range(self.size):
            self.pivots[i] = self.diagonal[i] + lam - (
                self.below[i] ** 2 / self.pivots[i - 1] if i else 0)
            self.amounts[i] = right / self.pivots[i]
            right = -self.below[i + 1] * self.amounts[i]
        for i in range(self.size - 2, -1, -1):
            self.amounts[i] -= self.below[i + 1] / self.pivots[i] * self.amounts[i + 1]
        return fabs(right)
