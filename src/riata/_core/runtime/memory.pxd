cimport cython

from .basics cimport isize


cdef extern from * nogil:
    """
    #ifdef __GNUC__
    #define riata_prefetch __builtin_prefetch
    #else
    #define riata_prefetch(address)
    #endif
    """
    void prefetch "riata_prefetch"(const void *address)


cdef enum:
    CACHE_LINE = 64  # Bytes.
    DOUBLES_PER_LINE = 8
    FLOATS_PER_LINE = 16


cdef struct Allocation:
    void *start
    Allocation *next


cdef class Arena:
    cdef Allocation *allocations

    cdef void *allocate(self, isize bytes) except NULL nogil
    cdef double *doubles(self, isize count) except NULL nogil
    cdef float *floats(self, isize count) except NULL nogil
    cdef int *ints(self, isize count) except NULL nogil
    cdef double *filled(self, isize count, double value) except NULL nogil
    cdef void *enlarge(self, void *memory, isize used, isize bytes) except NULL nogil
    cdef void release(self, void *memory) noexcept nogil


@cython.final
cdef class GrowingSquare(Arena):
    cdef double *data
    cdef isize stride  # Column j starts at j * stride.

    cdef int reserve(self, isize size, isize used, isize most) except -1 nogil


@cython.final
cdef class Scratch(Arena):
    cdef double *data
    cdef isize capacity

    cdef double *of(self, isize count) except NULL nogil


# These give the address of a contiguous float64 array, which must outlive the pointer.
cdef const double *readable(object array) except NULL
cdef double *writable(object array) except NULL
