"""A new penalty. Put it in `_core/penalty`, and add to `_core/__init__.py`:

    from .penalty.minimax_concave import MinimaxConcave
"""

cimport cython
from libc.math cimport fabs

from ..runtime.basics cimport isize
from .penalty cimport Penalty, Strength

cdef double SETTLED = 0.01  # A weight that moves by less than this fraction of `tol` is settled.


@cython.final
cdef class MinimaxConcave(Penalty):
    """The minimax concave penalty on standardised columns, as a sequence of weighted lassos."""

    cdef double concavity
    cdef double *relief  # By variable: how far the penalty's slope is below the lasso's.

    def __init__(self, double concavity, **structure):
        Penalty.__init__(self, **structure)
        self.concavity = concavity
        self.relief = self.filled(self.n_variables, 0)

    cdef int strength(self, isize j, double lam, Strength *out) except -1 nogil:
        out[0] = Strength(l1=max(lam * self.weight(j) - self.relief[j], 0.0), l2=0)
        return 0

    cdef double slope_at_zero(self) except -1 nogil:
        return 1

    cdef int reweight(self, const int *variables, const double *coef, isize size,
                      double lam) except -1 nogil:
        cdef isize s
        cdef double relief, most = 0
        for s in range(size):
            if self.is_penalised(variables[s]):
                relief = fabs(coef[s]) / self.concavity
                most = max(most, fabs(relief - self.relief[variables[s]]))
                self.relief[variables[s]] = relief
        return most > SETTLED * self.tol * lam
