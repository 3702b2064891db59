"""Newton's method with step halving, for a likelihood whose minimum may not exist.

Where some columns separate some rows, the loss has an infimum but no minimum. Those rows are driven
until they are saturated, which means fitted to their limit, and are then left out. No loss is
negative, so the minimum over the other rows is still a lower bound, and they determine every
coefficient that has a finite estimate (Geyer 2009, on the limiting conditional model).
"""

from libc.float cimport DBL_EPSILON
from libc.math cimport INFINITY, fabs

from ..loss.loss cimport Loss, require_finite_start
from ..runtime.basics cimport isize, not_implemented


cdef class DampedNewton(Arena):
    def __init__(self, Loss loss, int max_steps, double reuse_ratio):
        self.loss = loss
        self.max_steps = max_steps
        self.reuse_ratio = reuse_ratio
        self.saturation = self.filled(loss.n_rows, -1)

    cdef int measure_start(self, double objective, const double *residual) except -1 nogil:
        cdef isize i
        cdef const double *weights = self.loss.weights
        require_finite_start(objective)
        self.null_objective = objective
        self.typical_residual = 0
        for i in range(self.loss.n_rows):
            self.typical_residual += fabs(residual[i])
        for i in range(self.loss.n_rows):
            if weights[i] > 0 and self.loss.free_side(i):
                self.saturation[i] = max(SATURATED_RESIDUAL * self.typical_residual * weights[i],
                                         LOST_RESIDUAL * self.typical_residual)
        return 0

    cdef int minimise(self) except -1 nogil:
        cdef double decrement, negligible, fraction, previous = INFINITY
        cdef double lost = LOST_RESIDUAL * self.typical_residual
        cdef double saturated = SATURATED_RESIDUAL * self.typical_residual
        cdef bint must_factor = True, is_fresh = False
        cdef bint without_saturated = False, may_leave_out = True
        for _ in range(self.max_steps):
            if self.is_separated():
                return SEPARATED
            if must_factor:
                self.factor(INFINITY if without_saturated else lost)
                must_factor = False
                is_fresh = True
            decrement = self.find_step()
            if self.has_converged(decrement, previous, is_fresh):
                return CONVERGED

            negligible = self.negligible_decrement()
            if not is_fresh and (decrement <= negligible
                                 or decrement > self.reuse_ratio * previous):
                must_factor = True
                continue
            if (may_leave_out and not without_saturated
                    and decrement <= max(negligible, saturated) and self.uses_saturated_rows()):
                without_saturated = True
                must_factor = True
                continue

            fraction = self.search_line(1 if without_saturated else MAX_HALVINGS)
            if fraction == 0 and not without_saturated:
                return STALLED
            must_factor = without_saturated or fraction < 1 or self.reuse_ratio == 0
            is_fresh = False
            # A step that fails or is cut deeply shows that a row was needed to steer by.
            may_leave_out = fraction > 0
            if fraction == 0:
                without_saturated = False
            elif fraction < DEEP_CUT:
                lost = 0
            previous = decrement if fraction > 0 else INFINITY
        return STALLED

    cdef double search_line(self, int max_trials) except -1 nogil:
        """Halve the step until the loss does not rise. Return the fraction taken, or 0."""
        cdef double fraction = 1, ceiling = self.current_objective() + self.rounding_error()
        for _ in range(max_trials):
            if self.try_step(fraction) <= ceiling:
                return self.accept_step(fraction, ceiling)
            fraction /= 2
        self.reject_step()
        return 0

    cdef double rounding_error(self) except? -1 nogil:
        return 8 * DBL_EPSILON * (self.null_objective + fabs(self.loss.saturated_loss)
                                  + self.typical_residual * self.coef_norm())

    cdef double current_objective(self) except? -1 nogil:
        return not_implemented(self, "current_objective")

    cdef double coef_norm(self) except? -1 nogil:
        return not_implemented(self, "coef_norm")

    cdef int factor(self, double cutoff) except -1 nogil:
        return not_implemented(self, "factor")

    cdef double find_step(self) except? -1 nogil:
        return not_implemented(self, "find_step")

    cdef int has_converged(self, double decrement, double previous,
                           bint is_fresh_factor) except -1 nogil:
        return not_implemented(self, "has_converged")

    cdef int uses_saturated_rows(self) except -1 nogil:
        return not_implemented(self, "uses_saturated_rows")

    cdef double try_step(self, double fraction) except? -1 nogil:
        return not_implemented(self, "try_step")

    cdef int reject_step(self) except -1 nogil:
        return not_implemented(self, "reject_step")

    cdef double accept_step(self, double fraction, double ceiling) except -1 nogil:
        return fraction

    cdef double negligible_decrement(self) except? -1 nogil:
        return 0

    cdef int is_separated(self) except -1 nogil:
        return False
