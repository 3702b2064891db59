cimport cython

from ..datafit.working_set cimport WorkingSet
from ..penalty.penalty cimport Penalty
from ..runtime.basics cimport isize
from ..runtime.memory cimport Arena


cdef struct Coefficient:
    int variable
    double value


cdef struct Solution:
    isize stop  # The end of its coefficients.
    double dev_ratio, kkt


@cython.final
cdef class PathRecord(Arena):
    cdef Solution *solutions
    cdef Coefficient *coefficients
    cdef isize size, capacity, n_coefficients, coefficient_capacity

    cdef int add(self, WorkingSet working_set, Penalty penalty, double dev_ratio,
                 double kkt) except -1 nogil


cdef enum Ending:
    GRID, SATURATED, FLAT, MAX_FEATURES


@cython.final
cdef class StopRule:
    cdef int lag
    cdef double absolute, relative, density

    cdef Ending ending(self, const Solution *solutions, isize size) noexcept nogil


cdef str name_of(Ending ending)
