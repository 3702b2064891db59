cimport cython

from ..penalty.penalty cimport Penalty
from ..penalty.term cimport Term
from ..runtime.basics cimport isize
from ..runtime.memory cimport Arena


@cython.final
cdef class WorkingSet(Arena):
    cdef isize size, capacity, n_intercepts
    # These are by slot.
    cdef int *variable
    cdef Term *term
    cdef double *coef
    cdef double *gradient  # Of the loss at `coef`, and negative, so that it points downhill.
    cdef double *scratch
    cdef double rounding_error  # Of the gradient.

    cdef void retain(self, const int *kept, isize count) noexcept nogil
    cdef int set_lambda(self, Penalty penalty, double lam, isize first) except -1 nogil
    cdef void hold_at_zero(self) noexcept nogil
    cdef bint drop_penalty(self, const double *marks) noexcept nogil
    cdef void load(self, Penalty penalty, const double *coefs,
                   const double *intercepts) noexcept nogil
    cdef double kkt_ratio(self, const double *coef, const double *gradient) noexcept nogil
    cdef double reported_kkt(self, Penalty penalty, double lam, double least) noexcept nogil
    cdef double latest_ridge(self) noexcept nogil
    cdef bint aims_below_rounding(self) noexcept nogil
    cdef isize count_nonzero(self) noexcept nogil
    cdef isize count_columns(self, int n_outputs) noexcept nogil

    cdef inline void append(self, int variable) noexcept nogil:
        self.variable[self.size] = variable
        self.coef[self.size] = 0
        self.size += 1
