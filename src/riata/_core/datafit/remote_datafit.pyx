"""The datafit of rows that are elsewhere."""

import numpy as np

cimport cython

from ..design.design cimport HessianRows
from ..runtime.basics cimport copy, isize
from ..runtime.counter cimport Event, WorkCounter
from ..runtime.threads cimport Threads
from ..tuning.machine_values cimport machine
from .datafit cimport Datafit

# The value is a sum over blocks of differences, with this error for each unit of curvature.
cdef double RELATIVE_VALUE_ERROR = 1e-14


@cython.final
cdef class RemoteDatafit(Datafit):
    """Python makes each pass over the rows. `rows` takes coefficients by slot, and offers:

    evaluate(coef)
        The loss, the total curvature and the negative gradient.
    hessian(coef)
        The whole Hessian.
    recedes(before, after)
        Whether the step between these is a direction of recession.
    """

    cdef object rows
    cdef double *last
    cdef double *frozen
    cdef double *marked

    def __init__(self, rows, const int[::1] variables, intercepts, int n_outputs, Threads threads):
        cdef isize j
        Datafit.__init__(self, len(variables), intercepts, n_outputs, threads, WorkCounter())
        self.rows = rows
        for j in range(len(variables)):
            self.working_set.append(variables[j])
        self.last = self.doubles(self.working_set.size)
        self.frozen = self.doubles(self.working_set.size)
        self.marked = self.doubles(self.working_set.size)

    cdef object array(self, const double *coef):
        return np.array(<double[:self.working_set.size]><double *>coef)

    cdef int evaluate(self, const double *coef, double *gradient) except -1 nogil:
        self.counter.add(Event.passes, 1)
        copy(coef, self.last, self.working_set.size)
        with gil:
            self.value, self.total_curvature, found = self.rows.evaluate(self.array(coef))
            np.asarray(<double[:self.working_set.size]>gradient)[:] = found
        self.value_error = RELATIVE_VALUE_ERROR * self.total_curvature
        return self.threads.poll_now()

    cdef int freeze(self) except -1 nogil:
        copy(self.last, self.frozen, self.working_set.size)
        self.frozen_curvature = self.total_curvature
        return 0

    cdef int hessian(self, const double *weights, HessianRows rows) except -1 nogil:
        cdef isize size = self.working_set.size
        with gil:
            found = self.rows.hessian(self.array(self.frozen)) / self.frozen_curvature
            np.asarray(<double[:size, :rows.stride]>rows.out)[:, :size] = found
        return 0

    cdef int mark(self) except -1 nogil:
        copy(self.last, self.marked, self.working_set.size)
        return 0

    cdef int has_receded(self) except -1 nogil:
        with gil:
            return self.rows.recedes(self.array(self.marked), self.array(self.last))

    cdef double pass_cost(self) except -1 nogil:
        return machine.remote_pass_cost

    cdef double hessian_cost(self) except -1 nogil:
        return self.pass_cost() * (2 + self.working_set.size / machine.remote_hessian_speed)
