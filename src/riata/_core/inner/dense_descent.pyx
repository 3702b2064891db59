"""Coordinate descent on dense columns."""

cimport cython
from libc.string cimport memset

from ..datafit.datafit cimport Datafit
from ..penalty.penalty cimport Penalty
from ..runtime.basics cimport TINY, isize, round_up
from ..runtime.dispatch cimport simd
from ..runtime.memory cimport FLOATS_PER_LINE, Scratch
from ..tuning.path_values cimport tuning
from .coordinate_descent cimport PADDING, CoordinateDescent

cdef enum:
    BATCH = FLOATS_PER_LINE  # Columns are read together, so that row-major data uses whole lines.


@cython.final
cdef class DenseCoordinateDescent(CoordinateDescent):
    name = "dense coordinate descent"

    cdef Scratch scratch
    cdef float *pack
    cdef isize capacity, stride

    @staticmethod
    def accepts(Datafit datafit, Penalty penalty):
        return datafit.has_rows()

    def __init__(self, Datafit datafit, Penalty penalty):
        CoordinateDescent.__init__(self, datafit, penalty)
        self.expected_sweeps = tuning.easy_sweeps if penalty.is_smooth else tuning.dense_sweeps
        self.shuffles = True
        self.scratch = Scratch()
        self.stride = round_up(self.height, PADDING)

    cdef inline float *column(self, isize slot) noexcept nogil:
        return self.pack + slot * self.stride

    cdef int load(self, isize first) except -1 nogil:
        cdef isize s, count, n = self.height, size = self.working_set.size
        cdef isize outputs = self.n_outputs, start = first // outputs
        cdef double *columns = self.scratch.of(BATCH * n)
        if size > self.capacity:
            self.capacity = min(2 * size, self.working_set.capacity)
            self.pack = <float *>self.enlarge(self.pack, self.size * self.stride * sizeof(float),
                                              self.capacity * self.stride * sizeof(float))
        while start < size // outputs:
            count = min(<isize>BATCH, size // outputs - start)
            self.design.write_columns(start, count, 1, columns)
            for s in range(start * outputs, (start + count) * outputs):
                self.pack_column(s, columns + (s // outputs - start) * n)
            self.threads.poll(count * outputs * n)
            start += count
        self.sweep_cost = size * (tuning.dense_sweep_slot_cost + n / tuning.dense_sweep_speed)
        return 0

    cdef void pack_column(self, isize slot, const double *column) noexcept nogil:
        cdef isize i, n = self.height, first_row = self.output[slot] * n
        cdef float *packed = self.column(slot)
        cdef double mean = 0
        if self.centres:
            mean = simd.dot(column, self.weights + first_row, n) / self.mass[self.output[slot]]
        for i in range(n):
            packed[i] = (column[i] - mean) * self.root_weight[first_row + i]
        memset(packed + n, 0, (self.stride - n) * sizeof(float))
        self.weighted_mean[slot] = mean
        self.diagonal[slot] = max(simd.dot_float(packed, packed, self.stride), TINY)

    cdef double slope(self, isize slot) except? -1 nogil:
        return self.gradient[slot] - self.unit * simd.dot_float(
            self.column(slot), self.image + self.output[slot] * self.height, self.stride)

    cdef int shift(self, isize slot, double step) except -1 nogil:
        simd.axpy_float(step * self.inverse_unit, self.column(slot),
                        self.image + self.output[slot] * self.height, self.stride)
        return 0

    cdef double entry(self, isize a, isize b) except? -1 nogil:
        if self.output[a] != self.output[b]:
            return 0
        return simd.dot_float(self.column(a), self.column(b), self.stride)
