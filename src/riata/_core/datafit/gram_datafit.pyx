"""The datafit of second moments."""

import numpy as np

cimport cython

from ..linalg.panel cimport Panel, panel_of_doubles, submatrix_of
from ..runtime.basics cimport copy, isize
from ..runtime.counter cimport Event, WorkCounter
from ..runtime.dispatch cimport Submatrix, simd
from ..runtime.threads cimport Threads
from ..tuning.machine_values cimport machine
from .datafit cimport Datafit


@cython.final
cdef class GramDatafit(Datafit):
    """Squared error without the rows, as in the covariance updates of Friedman, Hastie and
    Tibshirani (2010)."""

    cdef object array
    cdef Panel products
    cdef const double *cross
    cdef double response_square
    cdef int *support
    cdef double *values

    def __init__(self, const double[:, ::1] moments, const int[::1] order, Threads threads):
        """The mean products of the standardised columns, in any `order`, and the response."""
        cdef isize j, p = len(moments) - 1
        Datafit.__init__(self, p, np.empty(0), 1, threads, WorkCounter())
        self.array = moments
        self.is_quadratic = True
        self.total_curvature = 1
        self.products = panel_of_doubles(&moments[0, 0], p, p, p + 1, self.filled(p, 0))
        self.gram = &self.products
        self.cross = &moments[p, 0]
        self.response_square = moments[p, p]
        self.support = self.ints(p)
        self.values = self.doubles(p)
        for j in range(p):
            self.working_set.append(j if order is None else order[j])

    cdef int evaluate(self, const double *coef, double *gradient) except -1 nogil:
        cdef isize j, count = 0, p = self.working_set.size
        self.counter.add(Event.passes, 1)
        for j in range(p):
            self.support[count] = j
            self.values[count] = -coef[j]
            count += coef[j] != 0
        cdef Submatrix columns = submatrix_of(&self.products, 0, p, self.support, count)
        copy(self.cross, gradient, p)
        self.products.kernels.times(&columns, self.values, gradient)
        self.value = (self.response_square - simd.dot(coef, self.cross, p)
                      - simd.dot(coef, gradient, p)) / 2
        return self.threads.poll(machine.dense_dot_entry_cost * p * count)
