"""What all datafits share. `datafit.pxd` describes the interface."""

from libc.float cimport DBL_EPSILON
from libc.math cimport fabs, sqrt

from ..runtime.basics cimport TINY, copy, not_implemented

# A gradient's error is within this many units in the last place.
cdef double GRADIENT_ROUNDINGS = 8


cdef class Datafit(Arena):
    def __init__(self, isize n_variables, const double[::1] intercepts, isize n_outputs,
                 Threads threads, WorkCounter counter):
        """`intercepts` has a first guess at each, if there are any."""
        cdef isize k
        self.working_set = WorkingSet(n_variables, len(intercepts))
        for k in range(len(intercepts)):
            self.working_set.coef[k] = intercepts[k]
        self.n_outputs = n_outputs
        self.threads = threads
        self.counter = counter

    cdef int evaluate(self, const double *coef, double *gradient) except -1 nogil:
        return not_implemented(self, "evaluate")

    cdef int freeze(self) except -1 nogil:
        return not_implemented(self, "freeze")

    cdef int hessian(self, const double *weights, HessianRows rows) except -1 nogil:
        return not_implemented(self, "hessian")

    cdef int mark(self) except -1 nogil:
        return not_implemented(self, "mark")

    cdef int has_receded(self) except -1 nogil:
        return not_implemented(self, "has_receded")

    cdef double pass_cost(self) except -1 nogil:
        return not_implemented(self, "pass_cost")

    cdef double hessian_cost(self) except -1 nogil:
        return not_implemented(self, "hessian_cost")

    cdef bint estimate_pays(self) noexcept nogil:
        return False

    cdef int estimate(self, Iterate last, const double *coef, double *gradient) except -1 nogil:
        return not_implemented(self, "estimate")

    cdef bint stop_approximating(self) noexcept nogil:
        return False

    cdef int update_parameters(self) except -1 nogil:
        return False

    cdef int refresh(self) except -1 nogil:
        return self.evaluate(self.working_set.coef, self.working_set.gradient)

    cdef void move_to(self, const double *coef, const double *gradient,
                      double value) noexcept nogil:
        copy(coef, self.working_set.coef, self.working_set.size)
        copy(gradient, self.working_set.gradient, self.working_set.size)
        self.value = value

    cdef void update_rounding_error(self) noexcept nogil:
        """The gradient's error comes from the residuals at the start, and from eta's terms."""
        cdef isize s
        cdef double size = 0
        if self.gradient_scale == 0:
            self.gradient_scale = sqrt(2 * fabs(self.value) * self.total_curvature)
        for s in range(self.working_set.size):
            size += fabs(self.working_set.coef[s])
        self.working_set.rounding_error = max(
            GRADIENT_ROUNDINGS * DBL_EPSILON * (self.gradient_scale + self.total_curvature * size),
            TINY)

    cdef int extend(self, isize first) except -1 nogil:
        self.design.append(self.working_set.variable + first, self.working_set.size - first)
        return self.design.slot_dots(self.residual, first, self.working_set.gradient)

    cdef int retain(self, const int *kept, isize count) except -1 nogil:
        self.working_set.retain(kept, count)
        return self.design.retain(kept, count)
