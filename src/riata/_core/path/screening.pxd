cimport cython
from libc.math cimport INFINITY

from ..datafit.datafit cimport Datafit
from ..penalty.penalty cimport Penalty
from ..runtime.basics cimport isize
from ..runtime.memory cimport Arena


cdef struct Candidate:
    double surplus  # By how much its gradient passes its threshold at the current lambda.
    int variable


@cython.final
cdef class Screening(Arena):
    cdef Datafit datafit
    cdef Penalty penalty
    cdef isize n_variables, n_outside
    # These are by variable.
    cdef double *bound  # On its correlation with the residual, or -inf if it is not outside.
    cdef double *threshold  # The gradient that moves it from zero, over lambda.
    # These are by row.
    cdef double *inverse_root  # Of its weight, or 0.
    cdef double *direction  # The residual at the last check, over its norm.
    cdef double norm
    # These are by place in a list.
    cdef int *listed
    cdef int *members
    cdef double *values
    cdef double *margins
    # These are what the last check found.
    cdef Candidate *candidates
    cdef isize n_candidates, n_violators
    cdef double worst  # The largest KKT residual that was not nominated, as `kkt` reports it.

    cdef int measure_all(self, double *gradient) except -1 nogil
    cdef int check(self, double lam, double entry, isize most) except -1 nogil
    cdef double follow_residual(self) noexcept nogil
    cdef isize list_members(self, isize count) noexcept nogil
    cdef int measure(self, isize count, bint exactly) except -1 nogil
    cdef void consider(self, isize j, double gradient, double lam, double entry) noexcept nogil
    cdef void shortlist(self, double lam, isize most) noexcept nogil

    cdef inline bint is_outside(self, isize j) noexcept nogil:
        return self.bound[j] > -INFINITY

    cdef inline void put_outside(self, isize j) noexcept nogil:
        self.bound[j] = INFINITY
        self.n_outside += self.penalty.bundle_size(j)

    cdef inline void put_inside(self, isize j) noexcept nogil:
        self.bound[j] = -INFINITY
        self.n_outside -= self.penalty.bundle_size(j)
