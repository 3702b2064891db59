"""The multinomial loss, or softmax cross-entropy."""

cimport cython
from libc.math cimport INFINITY

from ..runtime.basics cimport copy, fill, isize
from ..runtime.dispatch cimport Totals, simd
from .loss cimport Change, Loss


@cython.final
cdef class MultinomialLoss(Loss):
    cdef isize n  # The rows of one class.
    cdef double *probabilities
    cdef double *frozen
    cdef double *row_sums

    def __init__(self, *arguments):
        Loss.__init__(self, *arguments)
        self.n = self.n_rows // self.n_outputs
        self.probabilities = self.doubles(self.n_rows)
        self.frozen = self.doubles(self.n_rows)
        self.shares = self.frozen
        self.row_sums = self.doubles(self.n)

    cdef int evaluate(self, isize first, isize count, const double *eta, double *residual,
                      double *curvature, Totals *totals) except -1 nogil:
        simd.softmax(eta, self.y, self.weights, self.n, self.n_outputs, self.probabilities,
                     residual, curvature, totals)
        return 0

    cdef void freeze(self) noexcept nogil:
        copy(self.probabilities, self.frozen, self.n_rows)

    cdef void hessian_product(self, const double *curvature, double *vector) noexcept nogil:
        """A row's Hessian is w (diag(p) - p p')."""
        cdef isize i, k, n = self.n
        cdef double *mean = self.row_sums
        fill(mean, n, 0)
        for k in range(self.n_outputs):
            for i in range(n):
                mean[i] += self.frozen[k * n + i] * vector[k * n + i]
        for k in range(self.n_outputs):
            for i in range(n):
                vector[k * n + i] = (self.weights[i] * self.frozen[k * n + i]
                                     * (vector[k * n + i] - mean[i]))

    cdef double hessian_between(self, isize a, isize b, double *entries) noexcept nogil:
        cdef isize i, k, n = self.n
        if a == b:  # The sum of the others keeps the digits that 1 - p would lose.
            fill(entries, n, 0)
            for k in range(self.n_outputs):
                if k != a:
                    simd.axpy(1, self.frozen + k * n, entries, n)
        else:
            copy(self.frozen + b * n, entries, n)
        for i in range(n):
            entries[i] *= self.weights[i] * self.frozen[a * n + i]
        return 1 if a == b else -1

    cdef Change measure_change(self, const double *before, const double *after) noexcept nogil:
        """Nothing is against it if each row's own classes rose at least as much as any other."""
        cdef isize i, k, at
        cdef double move, most, least, own, toward = 0, against = 0
        for i in range(self.n):
            if not self.weights[i] > 0:
                continue
            most = -INFINITY
            least = own = INFINITY
            for k in range(self.n_outputs):
                at = k * self.n + i
                move = after[at] - before[at]
                most = max(most, move)
                least = min(least, move)
                if self.y[at] > 0:
                    own = min(own, move)
            toward = max(toward, most - least)
            against = max(against, most - own)
        return Change(toward, against)
