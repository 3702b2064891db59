"""Block coordinate descent for several outputs, on the rows of X."""

cimport cython
from libc.math cimport sqrt

from ..datafit.datafit cimport Datafit
from ..design.csc cimport Csc, column_length, put_entry
from ..design.design cimport MAX_WRITTEN, RowRange, SparseColumns
from ..penalty.penalty cimport Penalty
from ..runtime.basics cimport TINY, fill, isize, round_up
from ..runtime.dispatch cimport OUTPUT_PADDING, Line, OutputRows, Quad, simd
from ..runtime.memory cimport Scratch
from ..tuning.path_values cimport tuning
from .block_descent cimport BlockDescent
from .packed_columns cimport PackedColumns, Span


@cython.final
cdef class RowBlockDescent(BlockDescent):
    """A column is packed once, and read once for all the outputs.

    Slopes are those of the true Hessian, but a turn steps by its diagonal. Between K classes a
    column's block is less than twice that, so the step goes downhill. With equal classes it is
    K / (K - 1) times the diagonal, which is therefore the multiple that is used.
    """

    name = "block coordinate descent"

    cdef isize height, padded_height, width
    cdef bint is_sparse
    cdef double *root_weight  # By row of one output.
    cdef double *root_share  # It is laid out as the image is, and is NULL without classes.
    cdef double *padded  # By output.
    cdef Scratch scratch

    def __init__(self, Datafit datafit, Penalty penalty):
        BlockDescent.__init__(self, datafit, penalty)
        self.height = self.design.n_rows
        self.is_sparse = self.design.sparse_columns().scaled != NULL
        self.shuffles = not self.is_sparse
        self.width = round_up(self.n_outputs, OUTPUT_PADDING if self.is_sparse else 1)
        self.padded_height = (self.height + 1 if self.is_sparse
                              else round_up(self.height, OUTPUT_PADDING))
        self.columns = PackedColumns(self.height)
        self.scratch = Scratch()
        self.root_weight = self.doubles(self.height)
        self.padded = self.filled(self.width, 0)
        self.make_images(self.padded_height * self.width)
        if self.has_classes:
            self.root_share = self.doubles(self.image_size)

    cdef int add_quadratic(self, Line *line) except -1 nogil:
        simd.square_along(self.image, self.earlier_image, self.image_size, line)
        return 0

    cdef inline isize place_of(self, isize row, isize output) noexcept nogil:
        return row * self.width + output if self.is_sparse else output * self.padded_height + row

    cdef int load(self, isize first) except -1 nogil:
        cdef const Csc *x = self.design.sparse_columns().scaled
        cdef isize j, count = 0, n_columns = self.working_set.size // self.n_outputs
        cdef int batch[MAX_WRITTEN]
        if first == 0:
            self.load_rows()
        for j in range(max(first, self.working_set.n_intercepts) // self.n_outputs, n_columns):
            if x and column_length(x, j) < tuning.min_share_to_centre * self.height:
                self.load_sparse(j)
            else:
                batch[count] = j
                count += 1
            if count == MAX_WRITTEN or j == n_columns - 1:
                self.load_whole(batch, count)
                count = 0
        return self.threads.poll(self.restart_cost())

    cdef int load_rows(self) except -1 nogil:
        cdef isize i, k, n = self.height
        cdef const double *shares = self.datafit.loss.shares
        cdef double *ones = self.scratch.of(n)
        for i in range(n):
            self.root_weight[i] = sqrt(self.datafit.loss.weights[i] / self.datafit.frozen_curvature)
        if self.has_classes:
            fill(self.root_share, self.image_size, 0)
            for k in range(self.n_outputs):
                for i in range(n):
                    self.root_share[self.place_of(i, k)] = sqrt(shares[k * n + i])
        if self.working_set.n_intercepts:
            fill(ones, n, 1)
            self.load_values(0, ones, 0)
        return 0

    cdef int load_whole(self, const int *columns, isize count) except -1 nogil:
        """These are centred, which parts them from the intercept."""
        cdef isize a, k, n = self.height
        cdef double *values = self.scratch.of(count * n)
        cdef double mean
        if count:
            self.design.write_columns(columns, count, RowRange(0, n), values)
        for a in range(count):
            mean = 0
            for k in range(self.n_outputs if self.working_set.n_intercepts else 0):
                mean += simd.dot(values + a * n, self.weights + k * n, n)
            self.load_values(columns[a], values + a * n, mean)
        return self.threads.poll(tuning.passes_to_pack * count * self.image_size)

    cdef int load_values(self, isize j, double *values, double centre) except -1 nogil:
        """It overwrites the values."""
        cdef isize i, k, n = self.height
        cdef Span span
        cdef Quad *quads
        if self.is_sparse:
            quads = self.columns.make_room(n)
            for i in range(n):
                put_entry(quads, i, i, (values[i] - centre) * self.root_weight[i])
            span = self.columns.finish(n)
        else:
            self.columns.add_dense(values, centre, self.root_weight, &span)
        for i in range(n):
            values[i] = (values[i] - centre) * (values[i] - centre)
        for k in range(self.n_outputs):
            self.describe(j * self.n_outputs + k, span, -centre,
                          simd.dot(values, self.weights + k * n, n))
        return 0

    cdef int load_sparse(self, isize j) except -1 nogil:
        cdef SparseColumns columns = self.design.sparse_columns()
        cdef Csc x = columns.scaled[0]
        cdef isize at, k, start = x.starts[j], stop = x.starts[j + 1]
        cdef Quad *quads = self.columns.make_room(stop - start)
        cdef double square = 0
        for at in range(start, stop):
            put_entry(quads, at - start, x.rows[at], x.values[at] * self.root_weight[x.rows[at]])
        cdef Span span = self.columns.finish(stop - start)
        for k in range(self.n_outputs):
            if k == 0 or self.has_classes:
                square = 0
                for at in range(start, stop):
                    square += x.values[at] ** 2 * self.weights[k * self.height + x.rows[at]]
            self.describe(j * self.n_outputs + k, span, columns.shift[j], square)
        return 0

    cdef void describe(self, isize slot, Span span, double offset, double square) noexcept nogil:
        self.coordinates[slot].read = self.coordinates[slot].write = span
        self.coordinates[slot].offset = offset
        self.coordinates[slot].overlap = 0
        self.coordinates[slot].cost = self.columns.cost(span) * (
            (1 + self.has_classes) / (tuning.outputs_at_once if self.is_sparse else 1.0))
        if self.has_classes:
            square *= self.n_outputs / (self.n_outputs - 1.0)
        self.diagonal[slot] = max(square, TINY)

    cdef int slopes(self, isize first, isize count, double *out) except -1 nogil:
        cdef OutputRows rows = OutputRows(self.width, self.image, self.root_share)
        cdef isize k, a = 0
        cdef Span span
        cdef const Quad *quads
        while a < count:
            span = self.coordinates[first + a].read
            quads = self.columns.quads + span.start
            if self.is_sparse:
                simd.block_dot_sparse(quads, quads + span.n_quads, &rows, self.padded)
            else:
                simd.block_dot_dense(self.columns.dense(span), self.padded_height, &rows,
                                     self.padded)
            for k in range(self.n_outputs):
                out[a + k] = self.gradient[first + a + k] - self.padded[k]
            a += self.n_outputs
        return 0

    cdef int shift_all(self, isize first, isize count, const double *steps) except -1 nogil:
        cdef OutputRows rows = OutputRows(self.width, self.image, self.root_share)
        cdef isize k, a = 0
        cdef Span span
        cdef const Quad *quads
        cdef bint moves
        while a < count:
            span = self.coordinates[first + a].write
            quads = self.columns.quads + span.start
            moves = False
            for k in range(self.n_outputs):
                self.padded[k] = steps[a + k]
                moves |= steps[a + k] != 0
            if moves and self.is_sparse:
                simd.block_add_sparse(quads, quads + span.n_quads, &rows, self.padded)
            elif moves:
                simd.block_add_dense(self.columns.dense(span), self.padded_height, &rows,
                                     self.padded)
            a += self.n_outputs
        return 0
