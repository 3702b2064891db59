"""The design of a sparse X."""

from libc.string cimport memmove

from ..runtime.basics cimport compact, fill, isize, sum_of
from ..runtime.dispatch cimport simd
from ..runtime.memory cimport Scratch
from ..runtime.threads cimport Threads, part_start
from ..tuning.machine_values cimport machine
from .csc cimport COLUMNS_AHEAD, Csc, column_length, first_entry_from, prefetch_column, sparse_dot
from .design cimport Design, HessianRows, RowRange, SparseColumns
from .quantized cimport QuantizedMatrix
from .sparse_matrix cimport BAND, RowBands, SparseMatrix

cdef enum:
    PACK_GROWTH = 4  # The pack is copied when it grows, and is never larger than X.


cdef void dots_part(void *context, int part, int parts) noexcept nogil:
    cdef DotPass *task = <DotPass *>context
    cdef isize i, stop = part_start(task.count, part + 1, parts)
    for i in range(part_start(task.count, part, parts), stop):
        if task.columns:
            prefetch_column(task.x, task.columns[min(i + COLUMNS_AHEAD, stop - 1)])
        task.out[i] = sparse_dot(task.x, task.columns[i] if task.columns else task.first + i,
                                 task.vector)


cdef class SparseDesign(Design):
    """Packs the slots' columns, scaled, and centres them implicitly, since
    (x - centre) . v = x . v - centre sum(v)."""

    def __init__(self, SparseMatrix matrix, QuantizedMatrix quantized, centre, inverse,
                 bint intercept, Threads threads):
        Design.__init__(self, matrix.n_rows, quantized, centre, inverse, intercept, threads)
        cdef isize most_slots = self.n_columns + intercept
        self.matrix = matrix
        self.screening_order = matrix.by_length
        self.bands = RowBands(most_slots)
        self.scratch = Scratch()
        self.shift = self.doubles(most_slots)
        self.pack.n_rows = self.n_rows
        self.pack.starts = <isize *>self.allocate((most_slots + 1) * sizeof(isize))
        self.pack.starts[0] = self.pack.starts[1] = 0

    cdef int load(self, isize first) except -1 nogil:
        cdef isize s, i, j, used = self.pack.starts[first], size = self.slots.size
        cdef const Csc *x = &self.matrix.x
        for s in range(first, size):
            self.pack.starts[s + 1] = self.pack.starts[s] + column_length(x, self.slots.column[s])
        if self.n_entries() > self.capacity:
            self.capacity = min(PACK_GROWTH * self.n_entries(), x.starts[self.n_columns])
            self.pack.rows = <int *>self.enlarge(self.pack.rows, used * sizeof(int),
                                                 self.capacity * sizeof(int))
            self.pack.values = <double *>self.enlarge(self.pack.values, used * sizeof(double),
                                                      self.capacity * sizeof(double))
        for s in range(first, size):
            prefetch_column(x, self.slots.column[min(s + COLUMNS_AHEAD, size - 1)])
            j = self.slots.column[s]
            used = self.pack.starts[s]
            self.shift[s] = self.slots.centre[j] * self.slots.inverse[j]
            for i in range(column_length(x, j)):
                self.pack.rows[used + i] = x.rows[x.starts[j] + i]
                self.pack.values[used + i] = x.values[x.starts[j] + i] * self.slots.inverse[j]
        return 0

    cdef int close_up(self, const int *kept, isize count) except -1 nogil:
        cdef isize s, start, size, used = 0
        compact(self.shift, kept, count)
        for s in range(count):
            start = self.pack.starts[kept[s]]
            size = column_length(&self.pack, kept[s])
            memmove(self.pack.rows + used, self.pack.rows + start, size * sizeof(int))
            memmove(self.pack.values + used, self.pack.values + start, size * sizeof(double))
            self.pack.starts[s] = used
            used += size
        self.pack.starts[count] = used
        return 0

    cdef SparseColumns sparse_columns(self) noexcept nogil:
        return SparseColumns(&self.pack, self.shift, &self.matrix.x)

    cdef double pass_cost(self) except -1 nogil:
        return (machine.sparse_entry_cost * self.n_entries()
                + machine.sparse_column_cost * self.slots.size)

    cdef double hessian_cost(self, bint couples_rows) except -1 nogil:
        cdef double entries = self.n_entries()
        if couples_rows:
            return self.slots.size * (self.pass_cost() + machine.coupled_row_cost * self.n_rows)
        return (entries * (machine.transposed_entry_cost + entries / self.n_rows)
                + self.slots.size ** 2)

    cdef int add_product(self, const double *coef, isize first, isize stop, RowRange rows,
                         double *eta) except -1 nogil:
        cdef isize s, at, start = max(self.slots.n_intercepts, first)
        cdef Csc pack = self.pack
        cdef double value = simd.dot(coef + start, self.shift + start, stop - start)
        value = (coef[0] if first < start else 0) - value
        for at in range(self.n_rows):
            eta[at] += value
        for s in range(start, stop):
            value = coef[s]
            if value != 0:
                for at in range(pack.starts[s], pack.starts[s + 1]):
                    eta[pack.rows[at]] += value * pack.values[at]
        return 0

    cdef int write_columns(self, const int *slots, isize count, RowRange rows,
                           double *out) except -1 nogil:
        cdef isize a, at, s
        for a in range(count):
            s = slots[a]
            fill(out, rows.count, -self.shift[s])
            for at in range(first_entry_from(&self.pack, s, rows.first),
                            first_entry_from(&self.pack, s, rows.first + rows.count)):
                out[self.pack.rows[at] - rows.first] += self.pack.values[at]
            out += rows.count
        return 0

    cdef double size_of_data(self) except -1 nogil:
        return <double>(sizeof(double) + sizeof(int)) * self.matrix.x.starts[self.n_columns]

    cdef int dots(self, DotPass task, double cost) except -1 nogil:
        self.threads.run(dots_part, &task, self.threads.parts_for(cost))
        return self.threads.poll(cost + machine.loss_row_cost * self.n_rows)

    cdef int slot_dots(self, const double *vector, isize first, double *out) except -1 nogil:
        cdef isize count = self.slots.size - first
        cdef isize n_entries = self.n_entries() - self.pack.starts[first]
        self.dots(DotPass(&self.pack, vector, NULL, first, count, out + first),
                  machine.sparse_dot_entry_cost * n_entries)
        simd.axpy(-sum_of(vector, self.n_rows), self.shift + first, out + first, count)
        return 0

    cdef int column_dots(self, const double *vector, const int *columns, isize count,
                         double *out) except -1 nogil:
        cdef isize i, j
        cdef double total = sum_of(vector, self.n_rows)
        cdef double length = self.matrix.x.starts[self.n_columns] / <double>self.n_columns
        cdef double each = machine.sparse_dot_entry_cost * (machine.sparse_column_cost + length)
        self.dots(DotPass(&self.matrix.x, vector, columns, 0, count, out), count * each)
        for i in range(count):
            j = columns[i]
            out[i] = (out[i] - self.slots.centre[j] * total) * self.slots.inverse[j]
        return 0

    cdef int uncentred_products(self, const double *weights, HessianRows rows) except -1 nogil:
        cdef isize i, n_read, start = 0, size = self.slots.size
        self.bands.rewind(&self.pack, size)
        while start < self.n_rows:
            n_read = size
            for i in range(self.bands.read(start)):
                if weights[start + i] > 0:
                    n_read += self.bands.add_products(i, weights[start + i], rows.first, rows.out,
                                                      rows.stride)
            start += BAND
            self.threads.poll(machine.scattered_entry_cost * n_read)
        return 0

    cdef int weighted_products(self, const double *weights, HessianRows rows) except -1 nogil:
        cdef isize a, b, n_intercepts = self.slots.n_intercepts, size = self.slots.size
        self.uncentred_products(weights, rows)
        cdef double *mean = self.scratch.of(size)
        self.slot_dots(weights, n_intercepts, mean)
        if n_intercepts and rows.first == 0:
            rows.out[0] = 1
        for a in range(max(rows.first, n_intercepts), size):
            if n_intercepts:
                rows.out[a * rows.stride] = mean[a]
            for b in range(n_intercepts, a + 1):
                rows.out[a * rows.stride + b] -= (self.shift[a] * (mean[b] + self.shift[b])
                                                  + self.shift[b] * mean[a])
        return 0
