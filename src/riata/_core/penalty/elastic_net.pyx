"""The elastic net (Zou and Hastie 2005), with the lasso and ridge at its ends."""

cimport cython

from ..runtime.basics cimport isize
from .penalty cimport Penalty, Strength


@cython.final
cdef class ElasticNet(Penalty):
    cdef double l1_ratio, l2_ratio

    def __init__(self, double l1_ratio, double ridge_scale, **structure):
        """The ridge term is divided by `ridge_scale`. The rest are `Penalty`'s arguments."""
        Penalty.__init__(self, **structure)
        self.l1_ratio = l1_ratio
        self.l2_ratio = (1 - l1_ratio) / ridge_scale
        self.is_smooth = self.is_ridge = l1_ratio == 0

    cdef int strength(self, isize j, double lam, Strength *out) except -1 nogil:
        out.l1 = lam * (self.l1_ratio * self.weight(j))
        out.l2 = lam * self.l2_ratio * self.weight(j) * self.unit[j]
        return 0

    cdef double slope_at_zero(self) except -1 nogil:
        return self.l1_ratio
