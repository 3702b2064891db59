"""The design of several outputs on a sparse X."""

cimport cython

from ..loss.loss cimport Loss
from ..runtime.basics cimport fill, isize, round_up, sum_of
from ..runtime.dispatch cimport OUTPUT_PADDING, simd
from ..tuning.machine_values cimport machine
from .csc cimport Csc, column_length
from .design cimport Design, RowRange, SparseColumns
from .stacked_design cimport StackedDesign

cdef enum:
    BAND = 64  # The rows that are transposed at a time. They then stay in the nearest cache.


@cython.final
cdef class SparseStack(StackedDesign):
    """With a row's outputs side by side, each entry of X is read once and serves them all."""

    cdef isize width  # The outputs, padded.
    cdef double *by_rows
    # These are by output.
    cdef double *totals
    cdef double *sums

    def __init__(self, Design inner, Loss loss):
        StackedDesign.__init__(self, inner, loss)
        self.width = round_up(self.n_outputs, OUTPUT_PADDING)
        self.by_rows = self.filled(inner.n_rows * self.width, 0)
        self.totals = self.doubles(self.width)
        self.sums = self.filled(self.width, 0)

    cdef double pass_cost(self) except -1 nogil:
        cdef isize s, n_entries = 0
        cdef const Csc *x = self.inner.sparse_columns().scaled
        for s in range(self.slots.n_intercepts, self.slots.size):
            n_entries += column_length(x, self.slot_per_output(s))
        return machine.sparse_entry_cost * n_entries + machine.sparse_column_cost * self.slots.size

    cdef int add_product(self, const double *coef, isize first, isize stop, RowRange rows,
                         double *eta) except -1 nogil:
        cdef SparseColumns columns = self.inner.sparse_columns()
        cdef Csc x = columns.scaled[0]
        cdef isize i, k, s, at, own, last, count, start = 0, width = self.width
        cdef double *by_rows = self.by_rows
        cdef double value
        fill(by_rows, x.n_rows * width, 0)
        for k in range(self.n_outputs):
            self.totals[k] = coef[k] if self.slots.n_intercepts else 0
        for s in range(self.inner.slots.n_intercepts, self.inner.slots.size):
            count = last = 0
            for k in range(self.n_outputs):
                own = self.slot_at[s * self.n_outputs + k]
                self.sums[k] = coef[own] if own >= 0 else 0
                self.totals[k] -= self.sums[k] * columns.shift[s]
                count += self.sums[k] != 0
                last = k if self.sums[k] != 0 else last
            if count > 1:
                simd.outputs_add(x.rows + x.starts[s], x.values + x.starts[s],
                                 column_length(&x, s), self.sums, width, by_rows)
            elif count:
                value = self.sums[last]
                for at in range(x.starts[s], x.starts[s + 1]):
                    by_rows[x.rows[at] * width + last] += value * x.values[at]
        while start < x.n_rows:
            for k in range(self.n_outputs):
                value = self.totals[k]
                for i in range(start, min(start + BAND, x.n_rows)):
                    eta[k * x.n_rows + i] += value + by_rows[i * width + k]
            start += BAND
        return self.poll(x.starts[self.inner.slots.size])

    cdef int poll(self, double n_entries) except -1 nogil:
        return self.threads.poll(self.n_rows + n_entries * (
            machine.sparse_entry_cost + machine.dense_entry_cost * self.width))

    cdef void transpose(self, const double *vector) noexcept nogil:
        """Put it in `by_rows`, and each output's sum in `totals`."""
        cdef isize i, k, start = 0, n = self.inner.n_rows, width = self.width
        cdef double *by_rows = self.by_rows
        while start < n:
            for k in range(self.n_outputs):
                for i in range(start, min(start + BAND, n)):
                    by_rows[i * width + k] = vector[k * n + i]
            start += BAND
        for k in range(self.n_outputs):
            self.totals[k] = sum_of(vector + k * n, n)

    cdef inline isize multiply(self, const Csc *x, isize j) noexcept nogil:
        """Put a column's products with `by_rows` in `sums`, and return its length."""
        simd.outputs_dot(x.rows + x.starts[j], x.values + x.starts[j], column_length(x, j),
                         self.by_rows, self.width, self.sums)
        return column_length(x, j)

    cdef int slot_dots(self, const double *vector, isize first, double *out) except -1 nogil:
        cdef SparseColumns columns = self.inner.sparse_columns()
        cdef isize k, s, n_read = 0
        cdef const int *slots
        if self.slots.size - first < self.inner.slots.size:  # So few are quicker one by one.
            return self.dots_by_output(vector, self.slots.column + first, self.slots.size - first,
                                       out + first, NULL)
        self.transpose(vector)
        for s in range(self.inner.slots.n_intercepts, self.inner.slots.size):
            slots = self.slot_at + s * self.n_outputs
            n_read += self.multiply(columns.scaled, s)
            for k in range(self.n_outputs):
                if slots[k] >= first:
                    out[slots[k]] = self.sums[k] - columns.shift[s] * self.totals[k]
        return self.poll(n_read)

    cdef int column_dots(self, const double *vector, const int *columns, isize count,
                         double *out) except -1 nogil:
        """It is quick if a column's variables are adjacent in the list."""
        cdef const Csc *x = self.inner.sparse_columns().source
        cdef isize i, k, j = -1, first = -self.n_outputs, n_read = 0
        self.transpose(vector)
        for i in range(count):
            k = columns[i] - first
            if not 0 <= k < self.n_outputs:
                j = columns[i] // self.n_outputs
                first = j * self.n_outputs
                k = columns[i] - first
                n_read += self.multiply(x, j)
            out[i] = (self.sums[k] - self.slots.centre[j] * self.totals[k]) * self.slots.inverse[j]
        return self.poll(n_read)

    cdef int estimate_dots(self, const double *vector, const int *columns, isize count,
                           double *estimates, double *margins) except -1 nogil:
        fill(margins, count, 0)
        return self.column_dots(vector, columns, count, estimates)
