"""Losses that are a sum over the rows."""

import numpy as np

cimport cython

from ..runtime.basics cimport copy, isize, sum_of
from ..runtime.dispatch cimport Totals, simd
from ..runtime.memory cimport readable, writable
from .loss cimport Loss


@cython.final
cdef class SquaredError(Loss):
    def __cinit__(self):
        self.is_quadratic = self.is_rowwise = True

    cdef int evaluate(self, isize first, isize count, const double *eta, double *residual,
                      double *curvature, Totals *totals) except -1 nogil:
        simd.gaussian(eta + first, self.y + first, self.weights + first, count, residual + first,
                      totals)
        return 0


@cython.final
cdef class LogisticLoss(Loss):
    def __cinit__(self):
        self.is_rowwise = True

    cdef int evaluate(self, isize first, isize count, const double *eta, double *residual,
                      double *curvature, Totals *totals) except -1 nogil:
        simd.logistic(eta + first, self.y + first, self.weights + first, count, residual + first,
                      curvature + first, totals)
        return 0

    cdef double free_side(self, isize row) noexcept nogil:
        return (self.y[row] == 1) - (self.y[row] == 0)


@cython.final
cdef class LogLinearLoss(Loss):
    """Poisson's exp(eta) - y eta, or else Gamma's y exp(-eta) + eta."""

    cdef bint is_gamma

    def __init__(self, bint is_gamma, *arguments):
        Loss.__init__(self, *arguments)
        self.is_gamma = is_gamma
        self.is_rowwise = True

    cdef int evaluate(self, isize first, isize count, const double *eta, double *residual,
                      double *curvature, Totals *totals) except -1 nogil:
        simd.log_linear(self.is_gamma, eta + first, self.y + first, self.weights + first, count,
                        residual + first, curvature + first, totals)
        return 0

    cdef double free_side(self, isize row) noexcept nogil:
        return -(self.y[row] == 0)


@cython.final
cdef class PythonLoss(Loss):
    """A loss whose rows are computed in Python, all at once."""

    cdef object function, kept, sides_array
    cdef const double *sides

    def __init__(self, function, sides, y, weights, *arguments):
        """`function(y, eta)` gives each row's loss, negative gradient and curvature."""
        Loss.__init__(self, y, weights, *arguments)
        self.function = function
        self.sides_array = sides
        self.sides = readable(sides)
        self.kept = slice(None) if weights.all() else np.flatnonzero(weights)

    cdef int evaluate(self, isize first, isize count, const double *eta, double *residual,
                      double *curvature, Totals *totals) except -1 nogil:
        with gil:
            self.call(eta, residual, curvature, totals)
        totals.residual += sum_of(residual, count)
        totals.curvature += sum_of(curvature, count)
        return 0

    cdef int call(self, const double *eta, double *residual, double *curvature,
                  Totals *totals) except -1:
        y, weights = self.arrays[0][self.kept], self.arrays[1][self.kept]
        whole = np.zeros((3, self.n_rows))
        copy(eta, writable(whole[0]), self.n_rows)
        with np.errstate(all="ignore"):
            losses, slopes, curvatures = self.function(y, whole[0][self.kept])
            totals.loss += weights @ losses
            whole[1][self.kept] = weights * slopes
            whole[2][self.kept] = weights * curvatures
        copy(readable(whole[1]), residual, self.n_rows)
        copy(readable(whole[2]), curvature, self.n_rows)
        return 0

    cdef double free_side(self, isize row) noexcept nogil:
        return self.sides[row]
