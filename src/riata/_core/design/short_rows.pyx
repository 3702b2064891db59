"""A sparse X with few entries in each row, as the dummies of factors have."""

import numpy as np

cimport cython

from ..loss.loss cimport Loss
from ..runtime.basics cimport fill, isize, round_up
from ..runtime.dispatch cimport CompressedRows, Totals, simd
from ..runtime.memory cimport DOUBLES_PER_LINE, Arena, Scratch
from ..runtime.threads cimport Threads, part_start
from ..tuning.machine_values cimport machine
from ..tuning.path_values cimport tuning
from .csc cimport Csc, column_length
from .design cimport N_TOTALS, HessianRows, RowValues, SparseVector
from .nesting cimport find_parents, row_start
from .quantized cimport QuantizedMatrix
from .sparse_design cimport SparseDesign
from .sparse_matrix cimport SparseMatrix

cdef enum:
    BAND = 512  # These rows' values stay in the nearest cache.


cdef bint has_even_rows(csc, isize longest) except -1:
    """Whether padding every row to the longest would add little."""
    return longest * csc.shape[0] <= tuning.max_row_padding * csc.nnz


@cython.final
cdef class ShortRowMatrix(SparseMatrix):
    """It also holds X row by row. If the rows are of nearly one length they are padded to it, each
    place with a spare column of its own, so that loops over them end where the processor expects.
    """

    cdef Arena memory
    cdef CompressedRows by_rows
    cdef isize width  # The columns, with the spare ones.
    cdef bint is_padded
    cdef int *parents

    @staticmethod
    def suits(csc):
        """Whether X'X is cheap to find, and sure to have not many more entries than X. Rows of one
        length suggest factors, whose products repeat and whose slow modes need the Hessian."""
        n_rows, n_columns = csc.shape
        if not n_rows < csc.nnz <= tuning.max_short_row * n_rows:
            return False
        lengths = np.bincount(csc.indices).astype(np.float64)
        length = lengths @ lengths / csc.nnz  # It is that of the typical entry's row.
        most = np.minimum(np.diff(csc.indptr) * (length - 1) + 1, n_columns).sum()
        is_even = has_even_rows(csc, int(lengths.max()))
        allowed = tuning.max_products_per_factor_entry if is_even else tuning.max_products_per_entry
        return length <= tuning.max_short_row and most <= allowed * csc.nnz

    def __init__(self, csc):
        SparseMatrix.__init__(self, csc)
        cdef isize i, j, at, place, n = self.n_rows, p = self.n_columns
        lengths = np.bincount(csc.indices, minlength=n)
        cdef isize longest = lengths.max()
        self.is_padded = has_even_rows(csc, longest)
        self.width = p + longest
        self.memory = Arena()
        cdef const isize[::1] counts = lengths
        cdef isize size = longest * n if self.is_padded else csc.nnz
        cdef isize *starts = <isize *>self.memory.allocate((n + 2) * sizeof(isize))
        cdef int *columns = self.memory.ints(size)
        cdef double *values = NULL if (csc.data == 1).all() else self.memory.filled(size, 0)
        with nogil:
            starts[0] = starts[1] = 0
            for i in range(n):
                starts[i + 2] = starts[i + 1] + (longest if self.is_padded else counts[i])
            for j in range(p):
                for at in range(self.x.starts[j], self.x.starts[j + 1]):
                    place = starts[self.x.rows[at] + 1]
                    starts[self.x.rows[at] + 1] += 1
                    columns[place] = j
                    if values:
                        values[place] = self.x.values[at]
            for i in range(n if self.is_padded else 0):
                for j in range(counts[i], longest):
                    columns[i * longest + j] = p + j
        self.by_rows = CompressedRows(starts, longest, columns, values)
        if self.is_padded:
            self.memory.release(starts)
            self.by_rows.starts = NULL
        self.parents = self.memory.ints(p)
        find_parents(&self.x, &self.by_rows, p, self.parents)


cdef void evaluate_part(void *design, int part, int parts) noexcept nogil:
    (<ShortRowDesign>design).evaluate_rows(part, parts)


@cython.final
cdef class ShortRowDesign(SparseDesign):
    """A pass reads each row once, and a column of the Hessian reads only that column's rows."""

    cdef ShortRowMatrix short_rows
    cdef Scratch pass_room
    # These are by column.
    cdef double *sums  # Two copies, which are zero between calls.
    cdef int *found
    cdef double *products
    # These are the arguments of the pass under way.
    cdef double *coef
    cdef double intercept
    cdef isize part_size
    cdef void *loss
    cdef RowValues values

    def __init__(self, ShortRowMatrix matrix, QuantizedMatrix quantized, centre, inverse,
                 bint intercept, Threads threads):
        SparseDesign.__init__(self, matrix, quantized, centre, inverse, intercept, threads)
        self.short_rows = matrix
        self.pass_room = Scratch()
        self.sums = self.filled(2 * matrix.width, 0)
        self.found = self.ints(matrix.width + 1)
        self.products = self.doubles(matrix.width + 1)
        self.coef = self.doubles(matrix.width)

    cdef inline double row_pass_cost(self) noexcept nogil:
        return (machine.short_row_entry_cost * self.n_rows * self.short_rows.by_rows.length
                + machine.dense_dot_entry_cost * self.short_rows.width)

    cdef inline bint reads_rows(self) except -1 nogil:
        return self.short_rows.is_padded and self.row_pass_cost() < SparseDesign.pass_cost(self)

    cdef double pass_cost(self) except -1 nogil:
        return self.row_pass_cost() if self.reads_rows() else SparseDesign.pass_cost(self)

    cdef double hessian_cost(self, bint couples_rows) except -1 nogil:
        if couples_rows:
            return SparseDesign.hessian_cost(self, True)
        return self.sparse_hessian_cost() + self.slots.size ** 2

    cdef double sparse_hessian_cost(self) noexcept nogil:
        cdef double length = self.matrix.x.starts[self.n_columns] / <double>self.n_rows
        return (self.n_entries() * (machine.transposed_entry_cost
                                    + machine.listed_row_entry_cost * length)
                + machine.dense_column_cost * self.slots.size)

    cdef const int *parents(self) noexcept nogil:
        return self.short_rows.parents

    cdef bint reads_every_column(self) except -1 nogil:
        return self.reads_rows()

    cdef int evaluate(self, Loss loss, const double *coef, RowValues values, Totals *totals,
                      double *gradient) except -1 nogil:
        if not (loss.is_rowwise and self.reads_rows()):
            return SparseDesign.evaluate(self, loss, coef, values, totals, gradient)
        cdef isize s, j, part, first = self.slots.n_intercepts, width = self.short_rows.width
        cdef double cost = 2 * self.row_pass_cost() + machine.loss_row_cost * self.n_rows
        cdef int parts = min(self.threads.parts_for(cost), 1 + self.n_rows // BAND)
        fill(self.coef, width, 0)
        for s in range(first, self.slots.size):
            j = self.slots.column[s]
            self.coef[j] = coef[s] * self.slots.inverse[j]
        self.intercept = (coef[0] if first else 0) - simd.dot(coef + first, self.shift + first,
                                                              self.slots.size - first)
        self.loss = <void *>loss
        self.values = values
        # Each thread sums its products with the columns, in two copies, and then a Totals.
        self.part_size = round_up(2 * width + N_TOTALS, DOUBLES_PER_LINE) + DOUBLES_PER_LINE
        cdef double *sums = self.pass_room.of(parts * self.part_size)
        fill(sums, parts * self.part_size, 0)
        self.threads.run(evaluate_part, <void *>self, parts)
        for part in range(1, parts):
            simd.axpy(1, sums + part * self.part_size, sums, 2 * width + N_TOTALS)
        totals[0] = (<Totals *>(sums + 2 * width))[0]
        if first:
            gradient[0] = totals.residual
        for s in range(first, self.slots.size):
            j = self.slots.column[s]
            gradient[s] = ((sums[2 * j] + sums[2 * j + 1]) * self.slots.inverse[j]
                           - self.shift[s] * totals.residual)
        return self.threads.poll(cost)

    cdef void evaluate_rows(self, int part, int parts) noexcept nogil:
        cdef isize count, start = part_start(self.n_rows, part, parts)
        cdef isize stop = part_start(self.n_rows, part + 1, parts)
        cdef double *sums = self.pass_room.data + part * self.part_size
        cdef const CompressedRows *x = &self.short_rows.by_rows
        while start < stop:
            count = min(<isize>BAND, stop - start)
            (<Loss>self.loss).start_eta(start, count, self.intercept, self.values.eta)
            simd.rows_times(x, start, count, self.coef, self.values.eta)
            (<Loss>self.loss).evaluate(start, count, self.values.eta, self.values.residual,
                                       self.values.curvature,
                                       <Totals *>(sums + 2 * self.short_rows.width))
            simd.rows_add(x, start, count, self.values.residual, sums)
            start += count

    cdef double multiply(self, isize slot, const double *weights) noexcept nogil:
        """Put a slot's products with X's own columns in `sums`, and return that with ones."""
        cdef const Csc *pack = &self.pack
        return simd.listed_rows_add(&self.short_rows.by_rows, pack.rows + pack.starts[slot],
                                    pack.values + pack.starts[slot], column_length(pack, slot),
                                    weights, self.sums)

    cdef inline double take_sum(self, isize j) noexcept nogil:
        cdef double total = self.sums[2 * j] + self.sums[2 * j + 1]
        self.sums[2 * j] = self.sums[2 * j + 1] = 0
        return total

    cdef inline isize list_product(self, isize j, isize count) noexcept nogil:
        self.found[count] = j
        self.products[count] = self.take_sum(j) * self.slots.inverse[j]
        return count + (self.products[count] != 0)

    cdef int sparse_products(self, isize slot, const double *weights,
                             SparseVector *out) except -1 nogil:
        cdef const CompressedRows *x = &self.short_rows.by_rows
        cdef isize j, at, place, row, count = 0, p = self.n_columns
        cdef isize length = column_length(&self.pack, slot)
        cdef double total = self.multiply(slot, weights)
        if length * x.length > p:
            for j in range(p):
                count = self.list_product(j, count)
        else:  # Its rows name fewer columns than there are.
            for at in range(self.pack.starts[slot], self.pack.starts[slot + 1]):
                row = self.pack.rows[at]
                for place in range(row_start(x, row), row_start(x, row + 1)):
                    if x.columns[place] < p:
                        count = self.list_product(x.columns[place], count)
        self.found[count] = p
        self.products[count] = total
        out[0] = SparseVector(count + 1, self.found, self.products)
        return self.threads.poll(machine.scattered_entry_cost * length * x.length)

    cdef int uncentred_products(self, const double *weights, HessianRows rows) except -1 nogil:
        cdef isize a, b, i, first = self.slots.n_intercepts
        cdef double *by_column = self.coef
        cdef SparseVector products
        fill(by_column, self.short_rows.width, 0)
        for a in range(max(rows.first, first), self.slots.size):
            self.sparse_products(a, weights, &products)
            for i in range(products.size):
                by_column[products.places[i]] = products.values[i]
            for b in range(first, a + 1):
                rows.out[a * rows.stride + b] += by_column[self.slots.column[b]]
            for i in range(products.size):
                by_column[products.places[i]] = 0
        return 0
