cdef extern from * nogil:
    """
    #ifdef __linux__
    #include <sys/mman.h>
    /* As NumPy does: faulting in small pages costs more than a pass over them. */
    static void prefer_huge_pages(void *start, size_t bytes) {
        size_t skip = 4096 - (size_t)start % 4096;
        if (bytes >= 4 << 20) madvise((char *)start + skip, bytes - skip, MADV_HUGEPAGE);
    }
    #else
    static void prefer_huge_pages(void *start, size_t bytes) {}
    #endif
    #ifdef __GNUC__
    #define prefetch __builtin_prefetch
    #else
    #define prefetch(address)
    #endif
    """
    void prefer_huge_pages(void *start, size_t bytes)
    void prefetch(const void *address)


cdef struct Allocation:
    void *start
    Allocation *next


cdef class Owner:
    """Hands out cache-aligned, uninitialised memory without the GIL, and frees it with itself."""

    cdef Allocation *allocations

    def __dealloc__(self):
        while self.allocations != NULL:
            self.release(self.allocations + 1)

    cdef void *take(self, isize bytes) except NULL nogil:
        cdef size_t start = <size_t>malloc(bytes + 128)
        if start == 0:
            with gil:
                raise MemoryError(f"riata could not allocate {bytes / 2**30:.1f} GiB")
        prefer_huge_pages(<void *>start, bytes)
        cdef Allocation *header = <Allocation *>((start + 128) // 64 * 64) - 1
        header.start, header.next = <void *>start, self.allocations
        self.allocations = header
        return header + 1

    cdef double *doubles(self, isize count) except NULL nogil:
        return <double *>self.take(count * sizeof(double))

    cdef int *ints(self, isize count) except NULL nogil:
        return <int *>self.take(count * sizeof(int))

    cdef double *filled(self, isize count, double value) except NULL nogil:
        cdef double *values = self.doubles(count)
        fill(values, count, value)
        return values

    cdef void release(self, void *memory) noexcept nogil:
        if memory == NULL:
            return
        cdef Allocation *header = <Allocation *>memory - 1
        cdef Allocation **link = &self.allocations
        while link[0] != header:
            link = &link[0].next
        link[0] = header.next
        free(header.start)

    cdef void *enlarge(self, void *memory, isize used, isize bytes) except NULL nogil:
        """Move the first `used` bytes to a new allocation of `bytes`."""
        cdef void *larger = self.take(bytes)
        if used:
            memcpy(larger, memory, used)
        self.release(memory)
        return larger


@cython.final
cdef class Square(Owner):
    """A square matrix that grows in place of being rebuilt; column j starts at j * stride."""

    cdef double *data
    cdef isize stride

    cdef int reserve(self, isize size, isize used, isize most) except -1 nogil:
        if size <= self.stride:
            return 0
        # An odd number of cache lines, so that a row does not map to one cache set.
        cdef isize j, stride = (min(max(2 * size, 64), most) + 7) // 16 * 16 + 8
        cdef double *larger = self.doubles(stride * stride)
        for j in range(used):
            copy(self.data + j * self.stride, larger + j * stride, used)
        self.release(self.data)
        self.data, self.stride = larger, stride
        return 0


@cython.final
cdef class Scratch(Owner):
    """A buffer whose contents last until the next request."""

    cdef double *data
    cdef isize capacity

    cdef double *of(self, isize count) except NULL nogil:
        if count > self.capacity or self.data == NULL:
            self.capacity = max(count, 2 * self.capacity)
            self.data = <double *>self.enlarge(self.data, 0, self.capacity * sizeof(double))
        return self.data


cdef inline void fill(double *values, isize count, double value) noexcept nogil:
    cdef isize i
    for i in range(count):
        values[i] = value


cdef inline void copy(const double *source, double *target, isize count) noexcept nogil:
    memcpy(target, source, count * sizeof(double))


cdef inline void compact(double *values, const int *kept, isize count) noexcept nogil:
    """Close up the entries at the increasing positions `kept`."""
    cdef isize i
    for i in range(count):
        values[i] = values[kept[i]]


cdef inline double sum_of(const double *values, isize count) noexcept nogil:
    return simd.total(values, count)
