# The interface of a penalty. At each lambda it gives every variable a Term, which is a weighted
# elastic net within bounds. A penalty of another shape gives the Term that is tangent to it at the
# current fit, and moves that tangent in `reweight` (Zou and Li 2008).
#
# A variable is a column of X, or with several outputs one output's coefficient of a column. The
# variables from `n_variables` on are intercepts.
#
# Variables may form bundles, which join and leave the working set whole. With `by_norm` a bundle
# is a group, whose penalty is on its norm.

from libc.math cimport fabs, sqrt

from ..runtime.basics cimport isize
from ..runtime.memory cimport Arena
from .term cimport Term


cdef enum:
    ROUNDING_ALLOWANCE = 64  # A residual within this many rounding errors keeps the promise.


cdef struct Strength:
    double l1, l2  # As in a Term.


cdef class Penalty(Arena):
    cdef object arrays
    cdef isize n_variables
    cdef const double *inverse  # It scales the caller's column to norm 1, or is 0 to drop it.
    cdef const double *unit  # It turns a scaled column's coefficient into the penalised one.
    cdef const double *factor  # The caller's penalty factor.
    cdef const double *lower  # The bounds are in the caller's units.
    cdef const double *upper
    cdef const int *bundle_sizes  # At a bundle's first variable, and 0 at the rest. It may be NULL.
    cdef const int *following  # The next variable in the same bundle, or -1.
    cdef bint by_norm
    cdef bint has_bounds  # Without any, the two arrays need not be fetched.
    cdef double tol
    # `find_lambda_max` sets these from the fit that has no penalised variable.
    cdef double lasso_max  # The lasso's lambda_max.
    cdef double steepest  # The largest gradient.
    cdef double lambda_max  # The least lambda that keeps them all at zero, or 0 if none does.

    # A subclass sets these if they hold.
    cdef bint is_smooth  # It has no kink, so no coefficient is ever held at zero.
    cdef bint is_ridge  # It is quadratic, and proportional to lambda.

    # Abstract. The weights of a penalised variable's Term.
    cdef int strength(self, isize j, double lam, Strength *out) except -1 nogil
    # Abstract. The gradient that moves a variable from zero, over lambda and its `weight`.
    cdef double slope_at_zero(self) except -1 nogil

    # Take new weights from a solution, which is by slot. Say whether any has changed by enough
    # that the fit must be solved again.
    cdef int reweight(self, const int *variables, const double *coef, isize size,
                      double lam) except -1 nogil

    # The rest are for callers.

    cdef int find_lambda_max(self, const double *gradient, double rounding_error) except -1 nogil
    cdef int write_terms(self, const int *variables, isize first, isize stop, double lam,
                         Term *out) except -1 nogil
    cdef int write_term(self, isize j, double lam, Term *out) except -1 nogil
    cdef double tolerance(self, isize j, double lam) noexcept nogil
    cdef bint is_plain_ridge(self) noexcept nogil
    cdef double bundle_gradient(self, isize j, const double *gradient) noexcept nogil
    cdef double in_callers_units(self, isize j, double coef) noexcept nogil

    cdef inline bint is_live(self, isize j) noexcept nogil:
        return self.inverse[j] != 0 and (not self.has_bounds or self.lower[j] < self.upper[j])

    cdef inline bint is_penalised(self, isize j) noexcept nogil:
        return j < self.n_variables and self.factor[j] > 0

    cdef inline bint has_groups(self) noexcept nogil:
        return self.by_norm and not self.is_smooth

    cdef inline double weight(self, isize j) noexcept nogil:
        return self.factor[j] * self.unit[j]

    cdef inline double feasible_gradient(self, isize j, double gradient) noexcept nogil:
        """The size of a gradient at zero, unless a bound holds against it."""
        if not self.has_bounds:
            return fabs(gradient)
        return max(gradient if self.upper[j] > 0 else 0.0, -gradient if self.lower[j] < 0 else 0.0)

    cdef inline bint has_bundles(self) noexcept nogil:
        return self.bundle_sizes != NULL

    cdef inline isize bundle_size(self, isize j) noexcept nogil:
        return self.bundle_sizes[j] if self.bundle_sizes != NULL and j < self.n_variables else 1

    cdef inline isize next_in_bundle(self, isize j) noexcept nogil:
        return self.following[j] if self.bundle_sizes != NULL else -1

    cdef inline double root_size(self, isize j) noexcept nogil:
        """The factor by which a bundle's gradient can exceed that of one variable."""
        return sqrt(self.bundle_size(j)) if self.by_norm else 1

    cdef inline double kkt_unit(self, isize j, double lam) noexcept nogil:
        """The KKT residual of which the caller's `tol` is a fraction."""
        return min(lam, self.lasso_max) * (self.unit[j] if j < self.n_variables else 1)

    cdef inline double reported_kkt(self, isize j, double lam, double residual,
                                    double rounding_error) noexcept nogil:
        """A KKT residual as the promise measures it, which is at most `tol` once that is kept."""
        return residual / max(self.kkt_unit(j, lam), ROUNDING_ALLOWANCE * rounding_error / self.tol)
