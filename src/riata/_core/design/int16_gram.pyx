"""Weighted products of the columns in 16-bit integers, which are twice as quick as floats."""

cimport cython
from libc.math cimport sqrt
from libc.stdint cimport int32_t
from libc.string cimport memset

from ..runtime.basics cimport round_up
from ..runtime.dispatch cimport INT16_BATCH, simd
from ..runtime.memory cimport DOUBLES_PER_LINE
from ..tuning.machine_values cimport machine
from .int16_passes cimport JITTER
from .quantized cimport padded

cdef enum:
    BAND = 1024  # Each entry of so many rows keeps ten bits, and their sums are a small part.
    STRIP = 32  # So many columns of a band stay in the cache, and they meet only half a square.

cdef double LEAST_WEIGHT = 1e-24  # With less, squares would be subnormal numbers, which are slow.


cdef void multiply_part(void *gram, int part, int parts) noexcept nogil:
    (<Int16Gram>gram).multiply(part, parts)


@cython.final
cdef class Int16Gram(Int16Pass):
    """A band of the weighted columns is rounded again, and its products are then exact. So they are
    those of columns that are off by about 3e-4 of their norm, and are positive semidefinite."""

    cdef int add(self, const double *weights, HessianRows rows) except -1 nogil:
        """As `Design.weighted_products`, but `rows.out` starts at the first new slot's row."""
        cdef isize a, size = self.slots.size, count = size - rows.first
        cdef isize width = round_up(size + INT16_BATCH, DOUBLES_PER_LINE)
        cdef double cost = self.matrix.n_rows * count * (size + rows.first) / (
            machine.int16_hessian_speed)
        cdef int parts = min(self.threads.parts_for(cost), 1 + count // STRIP)
        self.weights = weights
        self.rows = rows
        self.part_size = width * (1 + (BAND * sizeof(int16_t) + STRIP * sizeof(int32_t))
                                  // sizeof(double))
        self.scratch.of(parts * self.part_size)
        self.threads.run(multiply_part, <void *>self, parts)
        for a in range(count):
            rows.out[a * rows.stride + rows.first + a] *= 1 + JITTER
        return 0

    cdef void multiply(self, int part, int parts) noexcept nogil:
        """The threads take strips of the new slots in turn, a band of rows at a time."""
        cdef isize a, b, n_rows, strip, count, start = 0, size = self.slots.size
        cdef isize width = round_up(size + INT16_BATCH, DOUBLES_PER_LINE)
        cdef double *units = self.scratch.data + part * self.part_size
        cdef int16_t *tile = <int16_t *>(units + width)
        cdef int32_t *products = <int32_t *>(tile + width * BAND)
        cdef double *row
        cdef double unit
        while start < self.matrix.n_rows:
            n_rows = min(<isize>BAND, self.matrix.n_rows - start)
            self.round_band(start, n_rows, tile, units)
            strip = self.rows.first + part * STRIP
            while strip < size:
                count = min(<isize>STRIP, size - strip)
                simd.int16_gram(tile + strip * padded(n_rows), count, tile, strip + count,
                                padded(n_rows), products, width)
                for a in range(count):
                    row = self.rows.out + (strip + a - self.rows.first) * self.rows.stride
                    unit = units[strip + a]
                    for b in range(strip + a + 1):
                        row[b] += unit * units[b] * products[a * width + b]
                if self.threads.interrupted(
                        part, n_rows * count * (1 + 2 * strip / machine.int16_hessian_speed)):
                    return
                strip += parts * STRIP
            start += BAND

    cdef void round_band(self, isize start, isize n_rows, int16_t *tile,
                         double *units) noexcept nogil:
        cdef float roots[BAND]
        cdef isize i, j, s, length = padded(n_rows), size = self.slots.size
        memset(roots, 0, sizeof(roots))
        for i in range(n_rows):
            if self.weights[start + i] > LEAST_WEIGHT:
                roots[i] = sqrt(self.weights[start + i])
        for s in range(size):
            if s < self.slots.n_intercepts:
                units[s] = simd.reweigh(self.matrix.at_row(start), 0, 1, roots, length, tile)
                continue
            j = self.slots.column[s]
            units[s] = simd.reweigh(self.matrix.at_row(start) + j * self.matrix.length,
                                    self.step_of(j), self.level_of(j), roots, length,
                                    tile + s * length)
        memset(tile + size * length, 0, INT16_BATCH * length * sizeof(int16_t))
