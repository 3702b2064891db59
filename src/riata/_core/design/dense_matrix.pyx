"""A dense X, and the passes over all of it."""

import numpy as np
from scipy import sparse

cimport cython
from libc.math cimport sqrt

from ..linalg.blas cimport gemm, mirror
from ..linalg.panel cimport (MAX_TILE_ROWS, Tile, add_products, columns_of, submatrix_of, tile_cost,
                             tile_for, tile_rows)
from ..runtime.dispatch cimport Submatrix, simd
from ..runtime.memory cimport Arena, readable, writable
from ..runtime.threads cimport Threads, part_start
from ..tuning.machine_values cimport machine


cdef struct SummaryPass:
    Panel panel
    const double *weights
    double *sums  # Its shape is (3, p).
    void *threads


cdef void summarise_columns(void *context, int part, int parts) noexcept nogil:
    cdef SummaryPass *task = <SummaryPass *>context
    cdef isize n = task.panel.n_rows, p = task.panel.n_columns
    cdef isize start = part_start(p, part, parts), stop = part_start(p, part + 1, parts)
    cdef isize width = machine.summary_width_by_columns
    cdef Panel panel
    cdef Submatrix columns
    if task.panel.by_rows:
        width = machine.summary_width_by_rows
    while start < stop:
        panel = columns_of(&task.panel, start, min(start + width, stop))
        columns = submatrix_of(&panel, 0, n, NULL, panel.n_columns)
        panel.kernels.summarise(&columns, task.weights, task.sums + start, task.sums + p + start,
                                task.sums + 2 * p + start)
        start += width
        if (<Threads>task.threads).interrupted(part, n * panel.n_columns):
            return


cdef struct MomentPass:
    Panel panel
    const int *rows
    const isize *bounds
    const double *weights
    const double *response
    const double *ones
    isize n_parts, n_responses, tile_size
    double *scratch
    double *sums
    void *threads


cdef void add_rows(const MomentPass *task, const int *rows, isize count, double *scratch,
                   double *sums) noexcept nogil:
    cdef isize i, r, p = task.panel.n_columns, width = p + task.n_responses + 1
    cdef Tile tile = tile_for(&task.panel, scratch + count, count, width)
    cdef double *root = scratch
    cdef double *extra
    for i in range(count):
        root[i] = sqrt(task.weights[rows[i]])
        extra = tile.data + i * tile.row_step + p * tile.column_step
        for r in range(task.n_responses):
            extra[r * tile.column_step] = root[i] * task.response[rows[i] * task.n_responses + r]
        extra[task.n_responses * tile.column_step] = root[i]
    cdef bint is_unbroken = rows[count - 1] - rows[0] == count - 1
    cdef Submatrix source = submatrix_of(&task.panel, rows[0] if is_unbroken else 0, count, NULL, p)
    if is_unbroken:
        rows = NULL
    task.panel.kernels.gather(&source, rows, root, task.ones, tile.data, tile.row_step,
                              tile.column_step)
    add_products(&tile, 0, sums, width)


cdef void sum_moments(void *context, int thread, int n_threads) noexcept nogil:
    """Take a tile from each part in turn, so that interleaved folds share their cache lines."""
    cdef MomentPass *task = <MomentPass *>context
    cdef isize width = task.panel.n_columns + task.n_responses + 1, height = tile_rows(width)
    cdef isize part, count, done = 0
    cdef bint is_busy = True
    while is_busy:
        is_busy = False
        part = thread
        while part < task.n_parts:
            count = min(height, task.bounds[part + 1] - task.bounds[part] - done)
            if count > 0:
                is_busy = True
                add_rows(task, task.rows + task.bounds[part] + done, count,
                         task.scratch + thread * task.tile_size, task.sums + part * width * width)
                if (<Threads>task.threads).interrupted(thread, tile_cost(count, width, width)):
                    return
            part += n_threads
        done += height


cdef isize list_nonzero(const cython.floating *line, isize length, int *places,
                        double *values) noexcept nogil:
    cdef isize i, count = 0
    for i in range(length):
        places[count] = i
        count += line[i] != 0
    for i in range(count):
        values[i] = line[places[i]]
    return count


@cython.final
cdef class DenseMatrix(Matrix):
    """A float32 or float64 array whose rows or columns are contiguous, read in place."""

    @cython.boundscheck(False)  # An array without columns has an address all the same.
    def __init__(self, array):
        self.array = array
        self.n_rows, self.n_columns = array.shape
        self.itemsize = array.itemsize
        cdef bint is_float32 = self.itemsize == sizeof(float)
        cdef bint by_rows = array.strides[0] != self.itemsize
        cdef const float[:, :] floats
        cdef const double[:, :] doubles
        if is_float32:
            floats = array
            self.layout.data = <const char *>&floats[0, 0]
        else:
            doubles = array
            self.layout.data = <const char *>&doubles[0, 0]
        self.layout.n_rows, self.layout.n_columns = array.shape
        self.layout.stride = array.strides[0 if by_rows else 1] // self.itemsize
        self.layout.row_bytes = array.strides[0]
        self.layout.by_rows = by_rows
        self.layout.kernels = &simd.dense[is_float32][by_rows]

    def summarise(self, weights, Threads threads):
        # Measured from the heaviest row, a constant column is exactly zero, and the variance
        # cancels by at most a factor of n.
        origin = self.array[weights.argmax()].astype(np.float64)
        sums = np.zeros((3, self.n_columns))
        cdef SummaryPass task = SummaryPass(self.centred(readable(origin)), readable(weights),
                                            writable(sums.ravel()), <void *>threads)
        cdef double cost = 2 * machine.dense_entry_cost * self.n_rows * self.n_columns
        with nogil:
            threads.run(summarise_columns, &task, threads.parts_for(cost))
        return origin + sums[0], sums[1] - sums[0] ** 2, sums[2] == 0

    def moments(self, const int[::1] rows, const isize[::1] bounds, weights,
                const double[:, ::1] response, shift, Threads threads):
        cdef isize i, n_parts = len(bounds) - 1, width = self.n_columns + response.shape[1] + 1
        cdef int n_threads = min(n_parts, threads.parts_for(tile_cost(len(rows), width, width)))
        cdef Arena memory = Arena()
        cdef isize tile_size = min(tile_rows(width), len(rows)) * (width + 1)
        sums = np.zeros((n_parts, width, width))
        cdef MomentPass task = MomentPass(
            panel=self.centred(readable(shift)), rows=&rows[0], bounds=&bounds[0],
            weights=readable(weights), response=&response[0, 0], ones=memory.filled(width, 1),
            n_parts=n_parts, n_responses=response.shape[1], tile_size=tile_size,
            scratch=memory.doubles(n_threads * tile_size), sums=writable(sums.ravel()),
            threads=<void *>threads)
        with nogil:
            threads.run(sum_moments, &task, n_threads)
            for i in range(n_parts):
                mirror(task.sums + i * width * width, width, 0, width)
        return sums

    def compressed(self, double most_entries, Threads threads):
        """A copy in compressed columns, or None if it has more entries than this."""
        cdef bint by_rows = self.layout.by_rows, is_float32 = self.itemsize == sizeof(float)
        cdef isize line, used = 0
        cdef isize n_lines = self.n_rows if by_rows else self.n_columns
        cdef isize length = self.n_columns if by_rows else self.n_rows
        cdef isize[::1] starts = np.zeros(n_lines + 1, np.intp)
        cdef int[::1] places = np.empty(<isize>most_entries + length + 1, np.intc)
        cdef double[::1] values = np.empty(len(places))
        cdef const char *data
        with nogil:
            for line in range(n_lines):
                data = self.layout.data + line * self.layout.stride * self.itemsize
                if is_float32:
                    used += list_nonzero(<const float *>data, length, &places[used], &values[used])
                else:
                    used += list_nonzero(<const double *>data, length, &places[used], &values[used])
                starts[line + 1] = used
                threads.poll(length)
                if used > most_entries:
                    with gil:
                        return None
        parts = values.base[:used], places.base[:used], starts.base
        kind = sparse.csr_array if by_rows else sparse.csc_array
        return kind(parts, shape=(self.n_rows, self.n_columns)).tocsc()

    def times_vector(self, centre, coef, Threads threads):
        """(X - centre) @ coef. Every entry is multiplied, so one that is not finite shows."""
        cdef Panel panel = self.centred(readable(centre))
        cdef const double *factors = readable(coef)
        cdef double[::1] out = np.zeros(self.n_rows)
        cdef isize height, start = 0
        cdef Submatrix band
        with nogil:
            while start < self.n_rows:
                height = min(<isize>MAX_TILE_ROWS, self.n_rows - start)
                band = submatrix_of(&panel, start, height, NULL, self.n_columns)
                panel.kernels.times(&band, factors, &out[start])
                start += height
                threads.poll(machine.dense_entry_cost * height * self.n_columns)
        return out.base

    def times(self, const int[::1] rows, const int[::1] columns, centre,
              const double[:, ::1] coefs, Threads threads):
        cdef isize k = len(columns), count = len(coefs), start = 0, size
        cdef isize height = min(tile_rows(k), len(rows))
        cdef Arena memory = Arena()
        cdef Panel panel = self.centred(readable(centre))
        cdef const double *ones = memory.filled(max(k, height), 1)
        cdef double *scratch = memory.doubles(height * k)
        cdef double[:, ::1] out = np.zeros((count, len(rows)))
        cdef Submatrix source
        cdef Tile tile
        with nogil:
            while start < rows.shape[0]:
                size = min(height, rows.shape[0] - start)
                source = submatrix_of(&panel, 0, size, &columns[0], k)
                tile = tile_for(&panel, scratch, size, k)
                panel.kernels.gather(&source, &rows[start], ones, ones, scratch, tile.row_step,
                                     tile.column_step)
                gemm(b"T" if panel.by_rows else b"N", b"N", size, count, k, 1, scratch,
                     k if panel.by_rows else size, &coefs[0, 0], k, &out[0, start], out.shape[1])
                start += size
                threads.poll(2 * tile_cost(size, k, count))
        return out.base
