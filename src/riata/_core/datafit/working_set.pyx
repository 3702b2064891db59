"""The variables that may be non-zero, and the current fit on them."""

cimport cython
from libc.math cimport INFINITY, fabs, isfinite, isnan

from ..penalty.term cimport (closed_at_zero, kkt_residuals, ridge_of, within_bounds,
                             without_penalty, worst_kkt_ratio, zero_term)
from ..runtime.basics cimport compact, copy, norm_of, sum_of
from ..tuning.path_values cimport tuning


@cython.final
cdef class WorkingSet(Arena):
    """Each variable has a slot, and the intercepts, if there are any, have the first.

    With K outputs, variable j K + k is column j's coefficient for output k.
    """

    def __init__(self, isize n_variables, isize n_intercepts):
        self.capacity = n_variables + n_intercepts
        self.n_intercepts = n_intercepts
        self.variable = self.ints(self.capacity)
        self.term = <Term *>self.allocate(self.capacity * sizeof(Term))
        self.coef = self.doubles(self.capacity)
        self.gradient = self.doubles(self.capacity)
        self.scratch = self.doubles(self.capacity)
        for k in range(n_intercepts):
            self.append(n_variables + k)

    cdef void retain(self, const int *kept, isize count) noexcept nogil:
        """Keep only the slots at these increasing positions."""
        cdef isize s
        for s in range(count):
            self.variable[s] = self.variable[kept[s]]
            self.term[s] = self.term[kept[s]]
        compact(self.coef, kept, count)
        compact(self.gradient, kept, count)
        self.size = count

    cdef int set_lambda(self, Penalty penalty, double lam, isize first) except -1 nogil:
        """Give the slots from `first` on their terms."""
        return penalty.write_terms(self.variable, first, self.size, lam, self.term)

    cdef void hold_at_zero(self) noexcept nogil:
        """Let only the intercepts move, until the next `set_lambda`."""
        cdef isize s
        for s in range(self.n_intercepts, self.size):
            self.term[s] = zero_term()

    cdef bint drop_penalty(self, const double *marks) noexcept nogil:
        """Free the variables whose marks are not 0, and hold the others at zero, until the next
        `set_lambda`. Say whether that changed the fit."""
        cdef isize s
        cdef bint has_changed = False
        for s in range(self.size):
            self.term[s] = without_penalty(self.term[s], tuning.refit_strictness)
            if s >= self.n_intercepts and marks[self.variable[s]] == 0:
                has_changed |= self.coef[s] != 0
                self.term[s] = closed_at_zero(self.term[s])
                self.coef[s] = 0
        return has_changed

    cdef void load(self, Penalty penalty, const double *coefs,
                   const double *intercepts) noexcept nogil:
        """Move to a fit that is given by variable, in the caller's units."""
        cdef isize j, s
        copy(intercepts, self.coef, self.n_intercepts)
        for s in range(self.n_intercepts, self.size):
            j = self.variable[s]
            self.coef[s] = within_bounds(self.term + s,
                                         coefs[j] / penalty.inverse[j] if coefs[j] else 0)

    cdef double kkt_ratio(self, const double *coef, const double *gradient) noexcept nogil:
        """The worst KKT residual over its tolerance, so 1 or less is solved. A NaN is infinite."""
        if not isfinite(sum_of(gradient, self.size)):
            return INFINITY
        return worst_kkt_ratio(self.term, coef, gradient, self.size, self.rounding_error,
                               self.scratch)

    cdef double reported_kkt(self, Penalty penalty, double lam, double least) noexcept nogil:
        """The current fit's worst KKT residual as the promise measures it, and at least `least`."""
        cdef isize s
        cdef double residual, worst = least
        kkt_residuals(self.term, self.coef, self.gradient, self.size, self.scratch)
        for s in range(self.size):
            if self.term[s].group_size == 1:
                residual = fabs(self.scratch[s])
            else:
                residual = norm_of(self.scratch + s, self.term[s].group_size)
            if isnan(residual):
                return residual
            if residual != 0:
                worst = max(worst, penalty.reported_kkt(self.variable[s], lam, residual,
                                                        self.rounding_error))
        return worst

    cdef double latest_ridge(self) noexcept nogil:
        """That of the last slot to have joined, which stands for the penalised ones."""
        return ridge_of(self.term + self.size - 1) if self.size else 0

    cdef bint aims_below_rounding(self) noexcept nogil:
        """Whether every tolerance asks for more digits than the gradient is known to have."""
        cdef isize s
        for s in range(self.size):
            if self.rounding_error < self.term[s].tolerance < INFINITY:
                return False
        return True

    cdef isize count_nonzero(self) noexcept nogil:
        cdef isize s, count = 0
        for s in range(self.n_intercepts, self.size):
            count += self.coef[s] != 0
        return count

    cdef isize count_columns(self, int n_outputs) noexcept nogil:
        """The columns of X that any output uses."""
        cdef isize s, count = 0
        cdef char *is_used = <char *>self.scratch
        for s in range(self.n_intercepts, self.size):
            is_used[self.variable[s] // n_outputs] = False
        for s in range(self.n_intercepts, self.size):
            if self.coef[s] != 0:
                count += not is_used[self.variable[s] // n_outputs]
                is_used[self.variable[s] // n_outputs] = True
        return count
