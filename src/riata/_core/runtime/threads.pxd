# Every cost in the core is a rough count of processor cycles.

cimport cython
from cpython.pythread cimport PyThread_type_lock

from .basics cimport isize, round_down
from .memory cimport FLOATS_PER_LINE, Arena


cdef extern from "pythread.h" nogil:
    int PyThread_acquire_lock_timed(PyThread_type_lock lock, long long microseconds, int signals)


ctypedef void (*Job)(void *context, int part, int parts) noexcept nogil


@cython.final
cdef class Threads(Arena):
    cdef readonly int size
    cdef public object on_poll
    cdef Threads root
    cdef object error
    cdef volatile bint stopped, dismissed
    cdef double cost_since_poll
    cdef Job job
    cdef void *context
    cdef int parts
    cdef PyThread_type_lock *signals  # For helper i, 2i starts it and 2i + 1 says that it is done.

    cdef int parts_for(self, double cost) noexcept nogil
    cdef int run(self, Job job, void *context, int parts) except -1 nogil
    cdef bint interrupted(self, int part, double cost) noexcept nogil
    cpdef int poll(self, double cost) except -1 nogil
    cpdef int poll_now(self) except -1 nogil
    cdef void check_signals(self) noexcept


cdef PyThread_type_lock new_lock() except NULL


cdef inline isize part_start(isize count, int part, int parts) noexcept nogil:
    """Where one part of `count` items starts. No two parts write to the same cache line."""
    return count if part == parts else round_down(count * part // parts, FLOATS_PER_LINE)
