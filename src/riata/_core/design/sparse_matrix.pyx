"""A sparse X, and the passes over all of it."""

import numpy as np

cimport cython
from libc.math cimport INFINITY, isfinite
from libc.stdint cimport uint64_t
from libc.string cimport memcmp, memcpy, memset

from ..linalg.blas cimport mirror
from ..runtime.dispatch cimport simd
from ..runtime.threads cimport Threads
from ..tuning.machine_values cimport machine
from .csc cimport QUAD, column_length

cdef enum:
    # Columns are sorted by length only within runs, so that what is kept by column stays in cache.
    SORTED_RUN = 1024
    N_LENGTHS = 16  # In quads. A loop's end is mispredicted too seldom to matter in longer columns.

cdef uint64_t HASH_MULTIPLIER = 0x9E3779B97F4A7C15ULL  # It is Knuth's, from the golden ratio.


@cython.final
cdef class RowBands(Arena):
    """Reads compressed columns row by row, by transposing a band of rows at a time."""

    def __init__(self, isize most_columns):
        self.cursors = <isize *>self.allocate(most_columns * sizeof(isize))

    cdef void rewind(self, const Csc *matrix, isize count) noexcept nogil:
        """Go to the top of the first `count` columns."""
        self.matrix = matrix[0]
        self.count = count
        memcpy(self.cursors, matrix.starts, count * sizeof(isize))

    cdef isize read(self, isize first_row) except -1 nogil:
        """Load the next band, which starts at `first_row`, and return its height."""
        cdef isize height = min(<isize>BAND, self.matrix.n_rows - first_row), i, j, at, stop
        cdef const int *rows = self.matrix.rows
        cdef const double *values = self.matrix.values
        cdef isize *starts = self.starts
        memset(starts, 0, sizeof(self.starts))
        for j in range(self.count):
            at = self.cursors[j]
            stop = self.matrix.starts[j + 1]
            while at < stop and rows[at] < first_row + height:
                starts[rows[at] - first_row + 2] += 1
                at += 1
        for i in range(height):
            starts[i + 2] += starts[i + 1]
        if starts[height + 1] > self.capacity:
            self.capacity = 2 * starts[height + 1]
            self.entries = <Entry *>self.enlarge(self.entries, 0, self.capacity * sizeof(Entry))
        for j in range(self.count):
            at = self.cursors[j]
            stop = self.matrix.starts[j + 1]
            while at < stop and rows[at] < first_row + height:
                i = rows[at] - first_row + 1
                self.entries[starts[i]] = Entry(j, values[at])
                starts[i] += 1
                at += 1
            self.cursors[j] = at
        return height


cdef uint64_t hash_of_column(const Csc *x, isize j) noexcept nogil:
    cdef isize at
    cdef uint64_t bits, total = 0
    for at in range(x.starts[j], x.starts[j + 1]):
        memcpy(&bits, x.values + at, sizeof(bits))
        bits = (bits + x.rows[at]) * HASH_MULTIPLIER
        total += (bits ^ bits >> 32) * HASH_MULTIPLIER
    return (total ^ total >> 32) * HASH_MULTIPLIER


cdef bint are_equal(const Csc *x, isize a, isize b) noexcept nogil:
    cdef isize length = column_length(x, a)
    return (length == column_length(x, b)
            and memcmp(x.rows + x.starts[a], x.rows + x.starts[b], length * sizeof(int)) == 0
            and memcmp(x.values + x.starts[a], x.values + x.starts[b],
                       length * sizeof(double)) == 0)


cdef class SparseMatrix(Matrix):
    """Compressed columns with sorted, distinct row indices.

    It never subtracts a centre from an entry, so a column whose mean dwarfs its spread must be
    shifted before it gets here.
    """

    def __init__(self, csc):
        self.n_rows, self.n_columns = csc.shape
        cdef const isize[::1] starts = np.ascontiguousarray(csc.indptr, np.intp)
        cdef const int[::1] rows = np.ascontiguousarray(csc.indices if csc.nnz else [0], np.intc)
        cdef const double[::1] values = np.ascontiguousarray(csc.data if csc.nnz else [0], float)
        n_quads = np.minimum((np.diff(starts) + (QUAD - 1)) // <int>QUAD, N_LENGTHS - 1)
        runs = np.arange(self.n_columns) // <int>SORTED_RUN
        keys = (runs * <int>N_LENGTHS + n_quads).astype(np.uint16)
        cdef const int[::1] by_length = keys.argsort(kind="stable").astype(np.intc)
        self.arrays = starts, rows, values, by_length
        self.by_length = &by_length[0]
        self.x = Csc(self.n_rows, <isize *>&starts[0], <int *>&rows[0], <double *>&values[0])

    def summarise(self, const double[::1] weights, Threads threads):
        cdef double[:, ::1] out = np.empty((3, self.n_columns))
        cdef isize j, at, n_stored, n_weighted = np.count_nonzero(weights)
        cdef double weight, mean, variance, covered, lowest, highest
        with nogil:
            for j in range(self.n_columns):
                mean = variance = covered = n_stored = 0
                lowest = INFINITY
                highest = -INFINITY
                for at in range(self.x.starts[j], self.x.starts[j + 1]):
                    weight = weights[self.x.rows[at]]
                    mean += weight * self.x.values[at]
                    if weight > 0:
                        n_stored += 1
                        covered += weight
                        lowest = min(lowest, self.x.values[at])
                        highest = max(highest, self.x.values[at])
                for at in range(self.x.starts[j], self.x.starts[j + 1]):
                    weight = weights[self.x.rows[at]]
                    variance += weight * (self.x.values[at] - mean) * (self.x.values[at] - mean)
                if n_stored < n_weighted:
                    variance += max(1 - covered, 0.0) * mean * mean
                    lowest = min(lowest, 0.0)
                    highest = max(highest, 0.0)
                out[0, j] = lowest if lowest == highest and isfinite(mean) else mean
                out[1, j] = variance
                out[2, j] = lowest == highest
                threads.poll(2 * (machine.sparse_column_cost
                                  + machine.scattered_entry_cost * column_length(&self.x, j)))
        return out.base[0], out.base[1], out.base[2] == 1

    def originals(self):
        """For each column, the first one that equals it."""
        cdef isize j, place, size = 2 * self.n_columns + 1
        cdef int[::1] found = np.empty(self.n_columns, np.intc)
        cdef int[::1] table = np.full(size, -1, np.intc)
        cdef uint64_t[::1] hashes = np.empty(self.n_columns, np.uint64)
        with nogil:
            for j in range(self.n_columns):
                hashes[j] = hash_of_column(&self.x, j)
                place = (hashes[j] >> 32) * size >> 32
                while table[place] >= 0 and not (hashes[table[place]] == hashes[j]
                                                 and are_equal(&self.x, table[place], j)):
                    place = place + 1 if place + 1 < size else 0
                if table[place] < 0:
                    table[place] = j
                found[j] = table[place]
        return found.base

    def moments(self, const int[::1] rows, const isize[::1] bounds, const double[::1] weights,
                const double[:, ::1] response, shift, Threads threads):
        assert not shift.any()
        cdef isize p = self.n_columns, n_responses = response.shape[1], n_parts = len(bounds) - 1
        cdef isize width = p + n_responses + 1, start = 0, i, row, a, b, n_read
        labels = np.full(self.n_rows, -1, np.intc)
        labels[rows] = np.repeat(np.arange(n_parts, dtype=np.intc), np.diff(bounds))
        cdef const int[::1] part_of = labels
        cdef double[:, :, ::1] sums = np.zeros((n_parts, width, width))
        cdef RowBands bands = RowBands(p)
        cdef double *out
        cdef double factor
        with nogil:
            bands.rewind(&self.x, p)
            while start < self.n_rows:
                n_read = p
                for i in range(bands.read(start)):
                    row = start + i
                    if part_of[row] < 0:
                        continue
                    out = &sums[part_of[row], 0, 0]
                    n_read += bands.add_products(i, weights[row], 0, out, width)
                    for a in range(n_responses + 1):
                        factor = weights[row] * (response[row, a] if a < n_responses else 1)
                        bands.add_row(i, factor, bands.starts[i + 1] - bands.starts[i],
                                      out + (p + a) * width)
                        for b in range(a + 1):
                            out[(p + a) * width + p + b] += factor * (
                                response[row, b] if b < n_responses else 1)
                start += BAND
                threads.poll(machine.scattered_entry_cost * n_read)
            for i in range(n_parts):
                mirror(&sums[i, 0, 0], width, 0, width)
        return sums.base

    def times(self, const int[::1] rows, const int[::1] columns, centre, coefs, Threads threads):
        cdef const double[:, ::1] by_column = np.ascontiguousarray(coefs.T)
        cdef isize count = len(coefs), j, at
        places = np.full(self.n_rows, -1, np.intc)
        places[rows] = np.arange(len(rows), dtype=np.intc)
        cdef const int[::1] place = places
        cdef double[:, ::1] out = np.tile(-(coefs @ centre[columns]), (len(rows), 1))
        cdef double entry_cost = machine.scattered_entry_cost + machine.dense_entry_cost * count
        with nogil:
            for j in range(columns.shape[0]):
                for at in range(self.x.starts[columns[j]], self.x.starts[columns[j] + 1]):
                    if place[self.x.rows[at]] >= 0:
                        simd.axpy(self.x.values[at], &by_column[j, 0],
                                  &out[place[self.x.rows[at]], 0], count)
                threads.poll(entry_cost * column_length(&self.x, columns[j]))
        return out.base.T
