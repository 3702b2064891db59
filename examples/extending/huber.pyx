"""A new loss. Put it in `_core/loss`, and add to `_core/__init__.py`:

    from .loss.huber import HuberLoss
"""

cimport cython
from libc.math cimport fabs

from ..runtime.basics cimport clip, isize
from ..runtime.dispatch cimport Totals
from .loss cimport Loss

cdef double SETTLED = 1e-8  # A delta that moves by less than this fraction is left alone.


@cython.final
cdef class HuberLoss(Loss):
    """Huber's loss. Its `delta` is a parameter of its own: the mean size of a residual."""

    cdef readonly double delta

    def __cinit__(self):
        self.is_rowwise = True
        self.delta = 1

    cdef int evaluate(self, isize first, isize count, const double *eta, double *residual,
                      double *curvature, Totals *totals) except -1 nogil:
        cdef isize i
        cdef double error, slope
        for i in range(first, first + count):
            error = self.y[i] - eta[i]
            slope = clip(error, -self.delta, self.delta)
            residual[i] = self.weights[i] * slope
            # The curvature only steers, so that of the quadratic above the loss will do.
            curvature[i] = self.weights[i] * self.delta / max(fabs(error), self.delta)
            totals.loss += residual[i] * (error - slope / 2)
            totals.residual += residual[i]
            totals.curvature += curvature[i]
        return 0

    cdef int update_parameters(self, const double *eta) except -1 nogil:
        cdef isize i
        cdef double delta = 0
        for i in range(self.n_rows):
            delta += self.weights[i] * fabs(self.y[i] - eta[i])
        if fabs(delta - self.delta) <= SETTLED * delta:
            return False
        self.delta = delta
        return True
