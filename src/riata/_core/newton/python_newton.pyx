"""Lets a Python class supply the steps of the damped Newton loop."""

import numpy as np

from ..loss.loss cimport Loss
from ..runtime.basics cimport copy
from ..runtime.memory cimport readable, writable
from .damped_newton cimport CONVERGED, LEAST_CURVATURE, SEPARATED, SHORT_STEP, STALLED, DampedNewton

CURVATURE_FLOOR = LEAST_CURVATURE
SHORT_ETA_STEP = SHORT_STEP

cdef dict ENDINGS = {CONVERGED: "converged", SEPARATED: "separated", STALLED: "stalled"}


cdef class PythonNewton(DampedNewton):
    """A subclass defines each step of damped_newton.pxd, under its name with an underscore before
    it. The Hessian is factored afresh for every step."""

    def __init__(self, Loss loss, int max_steps, double objective, residual):
        """The objective and the residual are those of the fit without columns."""
        DampedNewton.__init__(self, loss, max_steps, 0)
        self.measure_start(objective, readable(residual))

    def saturation_limits(self):
        """By row, the residual below which it is saturated, or -1 if it cannot be."""
        limits = np.empty(self.loss.n_rows)
        copy(self.saturation, writable(limits), self.loss.n_rows)
        return limits

    def objective_error(self):
        """The objective's rounding error at the current point."""
        return self.rounding_error()

    def iterate(self):
        return ENDINGS[self.minimise()]

    cdef double current_objective(self) except? -1 nogil:
        with gil:
            return self._current_objective()

    cdef double coef_norm(self) except? -1 nogil:
        with gil:
            return self._coef_norm()

    cdef int factor(self, double cutoff) except -1 nogil:
        with gil:
            self._factor(cutoff)
        return 0

    cdef double find_step(self) except? -1 nogil:
        with gil:
            return self._find_step()

    cdef int has_converged(self, double decrement, double previous,
                           bint is_fresh_factor) except -1 nogil:
        with gil:
            return bool(self._has_converged(decrement, previous))

    cdef int uses_saturated_rows(self) except -1 nogil:
        with gil:
            return bool(self._uses_saturated_rows())

    cdef double try_step(self, double fraction) except? -1 nogil:
        with gil:
            return self._try_step(fraction)

    cdef int reject_step(self) except -1 nogil:
        with gil:
            self._reject_step()
        return 0

    cdef double accept_step(self, double fraction, double ceiling) except -1 nogil:
        with gil:
            return self._accept_step(fraction, ceiling)

    cdef int is_separated(self) except -1 nogil:
        with gil:
            return bool(self._is_separated())
