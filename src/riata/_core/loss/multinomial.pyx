"""The multinomial loss, or softmax cross-entropy."""

cimport cython
from libc.float cimport DBL_EPSILON
from libc.math cimport INFINITY, log

from ..runtime.basics cimport copy, fill, isize, sum_of
from ..runtime.dispatch cimport Totals, simd
from .loss cimport Change, Loss


@cython.final
cdef class MultinomialLoss(Loss):
    """Its curvature is twice the Hessian's diagonal, which bounds the Hessian."""

    cdef isize n  # The rows of one class.
    cdef double *probabilities
    cdef double *frozen
    cdef double *highest  # By row.
    cdef double *row_sums

    def __init__(self, *arguments):
        Loss.__init__(self, *arguments)
        self.ignores_common_shift = True
        self.n = self.n_rows // self.n_outputs
        self.probabilities = self.doubles(self.n_rows)
        self.frozen = self.doubles(self.n_rows)
        self.highest = self.doubles(self.n)
        self.row_sums = self.doubles(self.n)

    cdef int evaluate(self, isize first, isize count, const double *eta, double *residual,
                      double *curvature, Totals *totals) except -1 nogil:
        cdef isize i, k, n = self.n
        cdef const double *weights = self.weights
        cdef double *p = self.probabilities
        cdef double *highest = self.highest
        cdef double *total = self.row_sums
        copy(eta, highest, n)
        for k in range(1, self.n_outputs):
            for i in range(n):
                highest[i] = max(highest[i], eta[k * n + i])
        for k in range(self.n_outputs):
            for i in range(n):
                p[k * n + i] = eta[k * n + i] - highest[i] if weights[i] > 0 else 0
        for i in range(count):
            residual[i] = weights[i] * self.y[i]
        totals.loss -= simd.dot(residual, p, count)
        simd.exponentiate(p, count)
        fill(total, n, 0)
        for k in range(self.n_outputs):
            simd.axpy(1, p + k * n, total, n)
        for i in range(n):
            totals.loss += weights[i] * log(total[i])
            total[i] = 1 / total[i]
        for k in range(self.n_outputs):
            for i in range(k * n, (k + 1) * n):
                p[i] *= total[i - k * n]
                residual[i] -= weights[i] * p[i]
                curvature[i] = 2 * weights[i] * p[i] * (1 + DBL_EPSILON - p[i])
        totals.curvature += sum_of(curvature, count)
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
