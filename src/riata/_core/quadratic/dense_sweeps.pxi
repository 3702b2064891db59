@cython.final
cdef class DenseSweeps(SweptQuadratic):
    cdef DenseStorage storage
    cdef Scratch scratch
    cdef float *pack
    cdef isize capacity, stride

    def __init__(self, RowStorage storage, DenseStorage single):
        SweptQuadratic.__init__(self, storage)
        self.storage, self.scratch, self.shuffled = single, Scratch(), True
        self.stride = (self.height + PADDING - 1) // PADDING * PADDING

    cdef inline float *column(self, isize slot) noexcept nogil:
        return self.pack + slot * self.stride

    cdef int load(self, isize first) except -1 nogil:
        cdef isize i, s, start, count, rows, n = self.height, size = self.work.size
        cdef isize outputs = self.n_outputs
        cdef double *columns = self.scratch.of(16 * n)
        cdef double *column
        cdef float *packed
        cdef double tilt
        if size > self.capacity:
            self.capacity = min(2 * size, self.work.capacity)
            self.pack = <float *>self.enlarge(self.pack, self.size * self.stride * sizeof(float),
                                              self.capacity * self.stride * sizeof(float))
        for start in range(first // outputs, size // outputs, 16):
            count = min(16, size // outputs - start)
            self.storage.write_columns(start, count, 1, columns)
            for s in range(start * outputs, (start + count) * outputs):
                column, packed = columns + (s // outputs - start) * n, self.column(s)
                rows, tilt = self.output[s] * n, 0
                if self.centres:
                    tilt = simd.dot(column, self.weights + rows, n) / self.mass[self.output[s]]
                self.tilt[s] = tilt
                for i in range(n):
                    packed[i] = (column[i] - tilt) * self.root[rows + i]
                memset(packed + n, 0, (self.stride - n) * sizeof(float))
                self.diagonal[s] = max(simd.dot_single(packed, packed, self.stride), TINY)
            self.team.tick(2 * count * n)
        self.sweep_cost = size * (30 + n / 5.0)
        return 0

    cdef double slope(self, isize slot) noexcept nogil:
        return self.gradient[slot] - self.unit * simd.dot_single(
            self.column(slot), self.image + self.output[slot] * self.height, self.stride)

    cdef void shift(self, isize slot, double step) noexcept nogil:
        simd.axpy_single(step * self.inverse_unit, self.column(slot),
                         self.image + self.output[slot] * self.height, self.stride)

    cdef double entry(self, isize a, isize b) noexcept nogil:
        if self.output[a] != self.output[b]:
            return 0
        return simd.dot_single(self.column(a), self.column(b), self.stride)
