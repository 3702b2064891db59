"""Memory that can be had without the GIL, and that is freed with the object that took it."""

cimport cython
from libc.stdlib cimport free, malloc
from libc.string cimport memcpy

from .basics cimport copy, fill, isize, round_down


cdef extern from * nogil:
    """
    #ifdef __linux__
    #include <sys/mman.h>
    /* As NumPy does from 4 MiB on, since faulting in small pages costs more than a pass. */
    static void prefer_huge_pages(void *start, size_t bytes) {
        size_t skip = 4096 - (size_t)start % 4096;
        if (bytes >= 4 << 20) madvise((char *)start + skip, bytes - skip, MADV_HUGEPAGE);
    }
    #else
    static void prefer_huge_pages(void *start, size_t bytes) {}
    #endif
    """
    void prefer_huge_pages(void *start, size_t bytes)


cdef enum:
    SMALLEST_SQUARE = 64  # Most working sets reach this size, so smaller steps would be wasted.


cdef class Arena:
    """Hands out uninitialised memory that is aligned to cache lines, and frees it with itself."""

    def __dealloc__(self):
        while self.allocations != NULL:
            self.release(self.allocations + 1)

    cdef void *allocate(self, isize bytes) except NULL nogil:
        # One spare cache line is for the header, and one for the alignment.
        cdef size_t start = <size_t>malloc(bytes + 2 * CACHE_LINE)
        if start == 0:
            with gil:
                raise MemoryError(f"riata could not allocate {bytes / 2**30:.1f} GiB")
        prefer_huge_pages(<void *>start, bytes)
        cdef Allocation *header = <Allocation *>((start // CACHE_LINE + 2) * CACHE_LINE) - 1
        header.start = <void *>start
        header.next = self.allocations
        self.allocations = header
        return header + 1

    cdef double *doubles(self, isize count) except NULL nogil:
        return <double *>self.allocate(count * sizeof(double))

    cdef float *floats(self, isize count) except NULL nogil:
        return <float *>self.allocate(count * sizeof(float))

    cdef int *ints(self, isize count) except NULL nogil:
        return <int *>self.allocate(count * sizeof(int))

    cdef double *filled(self, isize count, double value) except NULL nogil:
        cdef double *values = self.doubles(count)
        fill(values, count, value)
        return values

    cdef void *enlarge(self, void *memory, isize used, isize bytes) except NULL nogil:
        """Move the first `used` bytes to a new allocation of `bytes`."""
        cdef void *larger = self.allocate(bytes)
        if used:
            memcpy(larger, memory, used)
        self.release(memory)
        return larger

    cdef void release(self, void *memory) noexcept nogil:
        if memory == NULL:
            return
        cdef Allocation *header = <Allocation *>memory - 1
        cdef Allocation **link = &self.allocations
        while link[0] != header:
            link = &link[0].next
        link[0] = header.next
        free(header.start)


@cython.final
cdef class GrowingSquare(Arena):
    """A square matrix that keeps its entries as it grows."""

    cdef int reserve(self, isize size, isize used, isize most) except -1 nogil:
        """Make room for `size` columns, and keep the first `used`. It will never need `most`."""
        if size <= self.stride:
            return 0
        cdef isize j, wanted = min(max(size + size // 2, <isize>SMALLEST_SQUARE), most)
        # With an odd number of cache lines to a column, a row does not map to one cache set.
        cdef isize stride = DOUBLES_PER_LINE + round_down(wanted + DOUBLES_PER_LINE - 1,
                                                          2 * DOUBLES_PER_LINE)
        cdef double *larger = self.doubles(stride * stride)
        for j in range(used):
            copy(self.data + j * self.stride, larger + j * stride, used)
        self.release(self.data)
        self.data = larger
        self.stride = stride
        return 0


@cython.final
cdef class Scratch(Arena):
    """A buffer whose contents last until the next request."""

    cdef double *of(self, isize count) except NULL nogil:
        if count > self.capacity or self.data == NULL:
            self.capacity = max(count, 2 * self.capacity)
            self.data = <double *>self.enlarge(self.data, 0, self.capacity * sizeof(double))
        return self.data


@cython.boundscheck(False)  # An empty array has an address all the same.
cdef const double *readable(object array) except NULL:
    cdef const double[::1] view = array
    return &view[0]


@cython.boundscheck(False)
cdef double *writable(object array) except NULL:
    cdef double[::1] view = array
    return &view[0]
