"""What all penalties share. `penalty.pxd` describes the interface."""

import numpy as np

from libc.math cimport INFINITY, hypot, isfinite

from ..runtime.basics cimport clip, norm_of, not_implemented
from ..runtime.memory cimport readable
from .term cimport unpenalised_term, zero_term

# The solver aims at this fraction of `tol`, so that a check which rounds otherwise still passes.
cdef double AIM = 0.95
# A gradient within this many rounding errors of zero does not count towards lambda_max.
cdef double LEAST_GRADIENT = 16


cdef class Penalty(Arena):
    def __init__(self, *, inverse, unit, factor, lower, upper, double tol,
                 const int[::1] bundle_sizes=None, const int[::1] following=None,
                 bint by_norm=False):
        self.arrays = inverse, unit, factor, lower, upper, bundle_sizes, following
        self.n_variables = len(inverse)
        self.inverse = readable(inverse)
        self.unit = readable(unit)
        self.factor = readable(factor)
        self.lower = readable(lower)
        self.upper = readable(upper)
        self.tol = tol
        self.has_bounds = np.isfinite(lower).any() or np.isfinite(upper).any()
        if bundle_sizes is not None and len(bundle_sizes):
            self.bundle_sizes = &bundle_sizes[0]
            self.following = &following[0]
            self.by_norm = by_norm

    cdef int strength(self, isize j, double lam, Strength *out) except -1 nogil:
        return not_implemented(self, "strength")

    cdef double slope_at_zero(self) except -1 nogil:
        return not_implemented(self, "slope_at_zero")

    cdef int reweight(self, const int *variables, const double *coef, isize size,
                      double lam) except -1 nogil:
        return False

    cdef int find_lambda_max(self, const double *gradient, double rounding_error) except -1 nogil:
        """The gradient is by variable, at the fit that has no penalised one."""
        cdef isize j, member
        cdef double size, slope = self.slope_at_zero()
        for j in range(self.n_variables):
            size = self.feasible_gradient(j, gradient[j])
            if self.by_norm and self.bundle_sizes[j]:
                member = self.following[j]
                while member >= 0:
                    size = hypot(size, gradient[member])
                    member = self.following[member]
            if (self.inverse[j] != 0 and self.is_penalised(j)
                    and size > LEAST_GRADIENT * rounding_error):
                self.lasso_max = max(self.lasso_max, size / self.weight(j))
                self.steepest = max(self.steepest, size)
        self.lambda_max = self.lasso_max / slope if slope else 0
        return 0

    cdef int write_terms(self, const int *variables, isize first, isize stop, double lam,
                         Term *out) except -1 nogil:
        """For the slots from `first` to `stop`, which hold whole bundles."""
        cdef isize s
        for s in range(first, stop):
            self.write_term(variables[s], lam, out + s)
            if not self.by_norm:
                continue
            if self.bundle_size(variables[s]):  # A group's slots share the tolerance of its norm.
                out[s].tolerance /= self.root_size(variables[s])
            else:
                out[s].tolerance = out[s - 1].tolerance
        return 0

    cdef int write_term(self, isize j, double lam, Term *out) except -1 nogil:
        """An infinite lambda holds the penalised variables at zero."""
        cdef Strength strength
        out[0] = unpenalised_term()
        if j < self.n_variables:
            if not self.is_live(j) or (lam == INFINITY and self.factor[j] > 0):
                out[0] = zero_term()
                return 0
            if self.has_bounds:
                out.lower = self.lower[j] / self.inverse[j]
                out.upper = self.upper[j] / self.inverse[j]
        out.tolerance = self.tolerance(j, lam)
        if self.is_penalised(j):
            self.strength(j, lam, &strength)
            # Copied side by side, the two become one wide load, which stalls on the fresh stores.
            out.l2 = strength.l2
            if strength.l1 != 0:
                out.l1 = strength.l1
                if self.by_norm:
                    out.group_size = self.bundle_sizes[j]
        return 0

    cdef double tolerance(self, isize j, double lam) noexcept nogil:
        """It is stricter than the promise where a column's scale or factor would make that idle."""
        cdef double allowed
        if lam == INFINITY or self.lasso_max == 0:
            return 0
        if self.is_penalised(j):
            allowed = min(self.steepest, self.kkt_unit(j, lam) * min(self.factor[j], 1.0))
        else:
            allowed = min(self.steepest * min(lam / self.lasso_max, 1.0), self.kkt_unit(j, lam))
        return allowed * (AIM * self.tol)

    cdef bint is_plain_ridge(self) noexcept nogil:
        """Whether it is ridge on every variable, with no bounds."""
        cdef isize j
        if not self.is_ridge:
            return False
        for j in range(self.n_variables):
            if self.is_live(j) and (self.factor[j] == 0 or isfinite(self.lower[j])
                                    or isfinite(self.upper[j])):
                return False
        return True

    cdef double bundle_gradient(self, isize j, const double *gradient) noexcept nogil:
        """As `feasible_gradient`, for the bundle that starts at j, whose gradients are adjacent."""
        cdef isize i
        cdef double most = 0
        if self.by_norm and self.bundle_sizes[j] > 1:
            return norm_of(gradient, self.bundle_sizes[j])
        for i in range(self.bundle_size(j)):
            most = max(most, self.feasible_gradient(j, gradient[i]))
        return most

    cdef double in_callers_units(self, isize j, double coef) noexcept nogil:
        """A coefficient that is at a bound gets that bound exactly."""
        if not self.has_bounds:
            return coef * self.inverse[j]
        if coef >= self.upper[j] / self.inverse[j]:
            return self.upper[j]
        if coef <= self.lower[j] / self.inverse[j]:
            return self.lower[j]
        return clip(coef * self.inverse[j], self.lower[j], self.upper[j])
