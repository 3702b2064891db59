"""Coordinate descent on the rows of X."""

from libc.math cimport copysign, fabs, sqrt

from ..datafit.datafit cimport Datafit
from ..design.csc cimport QUAD, Csc, column_length, put_entry
from ..design.design cimport MAX_WRITTEN, RowRange, SparseColumns
from ..penalty.penalty cimport Penalty
from ..runtime.basics cimport TINY, fill
from ..runtime.dispatch cimport LEAST_PACKED, Line, Quad, simd
from ..tuning.path_values cimport tuning
from .descent_state cimport Coordinate
from .packed_columns cimport PackedColumns

# A centred column keeps this fraction of its square at least, since the rest is rounding error.
cdef double LEAST_VARIANCE = 1e-6


cdef class RowDescent(CoordinateDescent):
    """It never forms the Hessian A'A, but sweeps over the weighted columns A. Its image is A times
    the step. Dense columns are centred as they are packed, and sparse ones implicitly."""

    name = "coordinate descent"

    @staticmethod
    def accepts(Datafit datafit, Penalty penalty):
        return datafit.has_rows() and datafit.n_outputs == 1

    def __init__(self, Datafit datafit, Penalty penalty):
        CoordinateDescent.__init__(self, datafit, penalty)
        self.height = self.design.n_rows
        self.columns = PackedColumns(self.height)
        self.scratch = Scratch()
        self.column_sum = self.doubles(self.height + 1)
        self.root_weight = self.doubles(datafit.n_rows)
        self.make_images(self.height + 1 if self.n_outputs == 1 else datafit.n_rows + self.height)

    cdef int add_quadratic(self, Line *line) except -1 nogil:
        simd.square_along(self.image, self.earlier_image, self.height, line)
        return 0

    cdef int load(self, isize first) except -1 nogil:
        cdef const Csc *x = self.design.sparse_columns().scaled
        cdef isize s, count = 0, size = self.working_set.size
        cdef int batch[MAX_WRITTEN]
        if first == 0:
            self.load_intercepts()
            self.n_summed = 0
        for s in range(max(first, self.working_set.n_intercepts), size):
            if x and (column_length(x, self.datafit.design.slot_per_output(s))
                      < tuning.min_share_to_pack_dense * self.height):
                self.load_sparse(s)
            else:
                batch[count] = s
                count += 1
            if count == MAX_WRITTEN or s == size - 1:
                self.load_dense(batch, count)
                count = 0
        self.shuffles = not x or self.has_common_factor()
        return self.threads.poll(self.restart_cost())

    cdef bint has_common_factor(self) noexcept nogil:
        """Whether the sparse columns' correlations have a large eigenvalue. Without one, they are
        quicker in a fixed order. The test is the Rayleigh quotient of their sum, in which each
        takes the sign that makes the sum longer."""
        cdef isize s, size = self.working_set.size
        cdef const Coordinate *own
        cdef double product, factor
        cdef double length = <double>QUAD * self.columns.used / size
        if length * length < tuning.min_overlap_to_shuffle * self.height:
            return False
        if self.n_summed == 0:
            fill(self.column_sum, self.height + 1, 0)
            self.sum_overlap = self.sum_square = 0
        for s in range(max(self.n_summed, self.working_set.n_intercepts), size):
            own = self.coordinates + s
            product = self.columns.dot(own.read, self.column_sum) - own.overlap * self.sum_overlap
            factor = copysign(1 / sqrt(self.diagonal[s]), product)
            self.columns.add(own.write, factor, self.column_sum)
            self.sum_overlap += factor * own.overlap
            self.sum_square += 2 * factor * product + 1
        self.n_summed = size
        return self.sum_square > tuning.min_eigenvalue_to_shuffle * size

    cdef int load_intercepts(self) except -1 nogil:
        cdef isize k, n = self.height
        cdef double *ones = self.scratch.of(n)
        cdef double *root
        cdef Coordinate *own
        fill(ones, n, 1)
        for k in range(self.n_outputs):
            root = self.root_weight + k * n
            own = self.intercepts + k
            simd.rounded_roots(self.weights + k * n, n, root)  # So the intercept's column is exact.
            self.columns.add_dense(ones, 0, root, &own.read)
            own.write = own.read
            own.offset = own.overlap = 0
            own.inverse = 1 / sqrt(max(simd.dot(root, root, n), TINY))
            own.cost = self.columns.cost(own.read)
            if self.working_set.n_intercepts:
                self.coordinates[k] = own[0]
                self.diagonal[k] = 1 / own.inverse ** 2
        return 0

    cdef void invert_roots(self, double *out) noexcept nogil:
        """A row without weight gets 0."""
        cdef isize i
        cdef const double *roots = self.root_weight
        for i in range(self.datafit.n_rows):
            out[i] = (roots[i] > 0) / (roots[i] + (roots[i] == 0))

    cdef int load_dense(self, const int *slots, isize count) except -1 nogil:
        cdef isize a, k, n = self.height
        cdef double *columns = self.scratch.of(count * n)
        cdef int inner_slots[MAX_WRITTEN]
        cdef Coordinate *own
        if count == 0:
            return 0
        for a in range(count):
            inner_slots[a] = self.datafit.design.slot_per_output(slots[a])
        self.design.write_columns(inner_slots, count, RowRange(0, n), columns)
        for a in range(count):
            k = self.working_set.variable[slots[a]] % self.n_outputs
            own = self.coordinates + slots[a]
            own.offset = 0
            if self.centres:
                own.offset = -(simd.dot(columns + a * n, self.weights + k * n, n)
                               * self.intercepts[k].inverse ** 2)
            self.columns.add_dense(columns + a * n, -own.offset, self.root_weight + k * n,
                                   &own.read)
            self.describe(slots[a], simd.square_mixed(self.columns.dense(own.read), n),
                          self.columns.dot(own.read, self.root_weight + k * n))
        return self.threads.poll(tuning.passes_to_pack * count * n)

    cdef int load_sparse(self, isize slot) except -1 nogil:
        cdef SparseColumns columns = self.design.sparse_columns()
        cdef Csc x = columns.scaled[0]
        cdef isize at, count = 0, j = self.datafit.design.slot_per_output(slot)
        cdef isize k = self.working_set.variable[slot] % self.n_outputs
        cdef const double *roots = self.root_weight + k * self.height
        cdef Quad *quads = self.columns.make_room(column_length(&x, j))
        cdef double root, value, kept, square = 0, product = 0
        for at in range(x.starts[j], x.starts[j + 1]):
            root = roots[x.rows[at]]
            value = x.values[at] * root
            kept = <float>value if fabs(value) > LEAST_PACKED else 0
            put_entry(quads, count, x.rows[at], kept)
            count += kept != 0
            square += kept * kept
            product += kept * root
        self.coordinates[slot].read = self.columns.finish(count)
        self.coordinates[slot].offset = columns.shift[j]
        self.describe(slot, square, product)
        return 0

    cdef void describe(self, isize slot, double square, double product) noexcept nogil:
        """From the packed column's products with itself and with the intercept's."""
        cdef Coordinate *own = self.coordinates + slot
        cdef isize k = self.working_set.variable[slot] % self.n_outputs
        own.write = own.read
        own.cost = self.columns.cost(own.read)
        own.overlap = product * self.intercepts[k].inverse if self.centres else 0
        self.diagonal[slot] = max(square - own.overlap ** 2, LEAST_VARIANCE * square, TINY)
