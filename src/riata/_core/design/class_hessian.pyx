"""A multinomial model's Hessian on (column, class) pairs, in single precision. It only steers."""

cimport cython
from libc.string cimport memset

from ..runtime.basics cimport fill, round_up, sum_of
from ..runtime.dispatch cimport PRODUCT_PADDING, simd
from ..runtime.memory cimport FLOATS_PER_LINE
from ..tuning.machine_values cimport machine
from ..tuning.path_values cimport tuning

cdef enum:
    BAND = 1024  # A block's rows then stay in the cache.
    BATCH = 32  # The columns that are read at a time.

# This fraction is added to the diagonal, to outweigh single precision's rounding.
cdef double JITTER = 4e-6
cdef double LEAST_WEIGHT = 1e-25  # With less, products would be subnormal numbers, which are slow.


@cython.final
cdef class ClassHessian(Arena):
    """Classes k and l meet with the weight -w p_k p_l, which is negligible on most rows once the
    fit tells the classes apart. Those rows are left out of that block. The diagonal blocks keep
    them, so the matrix is still positive semidefinite."""

    def __init__(self, Design design, Loss loss):
        self.loss = loss
        self.inner = design.per_output()
        self.n_classes = loss.n_outputs
        self.n_rows = self.inner.n_rows
        self.listed = self.ints(design.n_columns + self.n_classes)
        self.starts = <isize *>self.allocate((2 * self.n_classes + 2) * sizeof(isize))
        self.least = self.doubles(self.n_classes)
        self.kept_share = 1
        self.rows = self.ints(BAND)
        self.weights = self.floats(BAND)
        self.tile_room = Scratch()
        self.column_room = Scratch()
        self.product_room = Scratch()

    cdef double cost(self, double size) noexcept nogil:
        cdef double padded = size + self.n_classes * PRODUCT_PADDING / 2
        return self.n_rows * (2 * size + self.n_classes ** 2
                              + self.kept_share * padded * padded / machine.float_hessian_speed)

    cdef int add(self, Design design, const double *curvature, double total,
                 HessianRows rows) except -1 nogil:
        """`curvature` is the frozen Hessian's diagonal in eta, over its `total`."""
        cdef isize a, n = self.n_rows, n_classes = self.n_classes
        cdef RowRange band = RowRange(0, 0)
        self.n_kept = self.n_offered = 0
        self.list_blocks(design, rows.first)
        for a in range(rows.first, design.slots.size):
            fill(rows.out + a * rows.stride, design.slots.size, 0)
        for a in range(n_classes):
            self.least[a] = max(tuning.negligible_curvature * sum_of(curvature + a * n, n) / n,
                                LEAST_WEIGHT)
        while band.first < n:
            band.count = min(<isize>BAND, n - band.first)
            self.load_tile(design, band)
            for a in range(n_classes, 2 * n_classes):
                if self.starts[a] < self.starts[a + 1]:
                    design.threads.poll(self.add_strip(a, curvature, total, band, rows))
            band.first += BAND
        self.kept_share = self.n_kept / max(self.n_offered, 1.0)
        fold_triangles(rows, design.slots.size)
        return 0

    cdef void list_blocks(self, Design design, isize first) noexcept nogil:
        cdef isize s, block, n_blocks = 2 * self.n_classes
        memset(self.starts, 0, (n_blocks + 2) * sizeof(isize))
        for s in range(design.slots.size):
            self.starts[block_of(design, s, first, self.n_classes) + 2] += 1
        for block in range(n_blocks):
            self.starts[block + 2] += self.starts[block + 1]
        for s in range(design.slots.size):
            block = block_of(design, s, first, self.n_classes) + 1
            self.listed[self.starts[block]] = s
            self.starts[block] += 1

    cdef int load_tile(self, Design design, RowRange band) except -1 nogil:
        """Write a band of the listed slots' columns, row by row."""
        cdef isize i, a, start = self.inner.slots.n_intercepts, size = design.slots.size
        cdef isize count, n_inner = self.inner.slots.size
        # With an odd number of cache lines to a row, a column does not map to one cache set.
        cdef isize stride = round_up(size, 2 * PRODUCT_PADDING) + PRODUCT_PADDING
        cdef float *tile = <float *>self.tile_room.of((band.count * stride + size) // 2 + 1)
        cdef int *place = <int *>(tile + band.count * stride)
        cdef double *columns = self.column_room.of(band.count * (BATCH + n_inner // 2 + 1))
        cdef float *by_rows = <float *>(columns + band.count * BATCH)
        cdef int batch[BATCH]
        for i in range(band.count * start):
            by_rows[i * n_inner] = 1
        while start < n_inner:
            count = min(<isize>BATCH, n_inner - start)
            for a in range(count):
                batch[a] = start + a
            self.inner.write_columns(batch, count, band, columns)
            for i in range(band.count):
                for a in range(count):
                    by_rows[i * n_inner + start + a] = columns[a * band.count + i]
            start += count
        for a in range(size):
            place[a] = design.slot_per_output(self.listed[a])
        for i in range(band.count):
            for a in range(size):
                tile[i * stride + a] = by_rows[i * n_inner + place[a]]
            memset(tile + i * stride + size, 0, (stride - size) * sizeof(float))
        self.tile = WeightedRows(tile, stride, 0, self.rows, self.weights)
        return 0

    cdef void choose_rows(self, isize k, isize other, const double *curvature, double total,
                          RowRange band) noexcept nogil:
        """List the rows on which two classes meet, with the weights that they have there."""
        cdef isize i, count = 0
        cdef const double *weights = self.loss.weights + band.first
        cdef const double *left = self.loss.shares + k * self.n_rows + band.first
        cdef const double *right = self.loss.shares + other * self.n_rows + band.first
        cdef double weight, scale = 1 / total, sign = 1 if k == other else -1
        cdef double least = LEAST_WEIGHT if k == other else min(self.least[k], self.least[other])
        curvature += k * self.n_rows + band.first
        for i in range(band.count):
            weight = curvature[i] if k == other else scale * weights[i] * left[i] * right[i]
            self.rows[count] = i
            self.weights[count] = sign * max(weight, least)
            count += weight > least
        self.tile.count = count

    cdef double add_strip(self, isize a, const double *curvature, double total, RowRange band,
                          HessianRows rows) except -1 nogil:
        """Add one block's products with itself and with those before it, and return their cost.
        They go into its own slots' rows, on whichever side of the diagonal they fall."""
        cdef isize b, i, j, n_b, start = self.starts[a], n_a = self.starts[a + 1] - start
        cdef isize stride = round_up(start + n_a, PRODUCT_PADDING) + PRODUCT_PADDING
        cdef float *strip = <float *>self.product_room.of((n_a + PRODUCT_PADDING) * stride // 2)
        cdef const int *listed = self.listed
        cdef double *row
        cdef double cost = 0
        for b in range(a + 1):
            n_b = self.starts[b + 1] - self.starts[b]
            if n_b:
                self.choose_rows(a - self.n_classes, b % self.n_classes, curvature, total, band)
                simd.row_products(&self.tile, start, n_a, self.starts[b], n_b,
                                  strip + self.starts[b], stride)
                self.n_kept += self.tile.count
                self.n_offered += band.count
                cost += band.count + n_a * n_b * (1 + self.tile.count / machine.float_hessian_speed)
        for i in range(n_a):
            row = rows.out + listed[start + i] * rows.stride
            for j in range(start + i + 1):
                row[listed[j]] += strip[i * stride + j]
        return cost


cdef void fold_triangles(HessianRows rows, isize size) noexcept nogil:
    """Add the entries above the diagonal to those below it, and add the jitter."""
    cdef isize a, b, stop, start = rows.first
    while start < size:  # It goes in bands, so that the reads use whole cache lines.
        stop = min(start + FLOATS_PER_LINE, size)
        for b in range(rows.first, stop):
            for a in range(max(start, b + 1), stop):
                rows.out[a * rows.stride + b] += rows.out[b * rows.stride + a]
        start = stop
    for a in range(rows.first, size):
        rows.out[a * (rows.stride + 1)] *= 1 + JITTER


cdef inline isize block_of(Design design, isize slot, isize first, int n_classes) noexcept nogil:
    cdef isize k = slot if slot < design.slots.n_intercepts else (design.slots.column[slot]
                                                                  % n_classes)
    return k + n_classes * (slot >= first)
