"""Coordinate descent on the (column, class) pairs of a dense X."""

cimport cython
from libc.math cimport sqrt

from ..datafit.datafit cimport Datafit
from ..design.design cimport MAX_WRITTEN, RowRange
from ..penalty.penalty cimport Penalty
from ..runtime.basics cimport TINY, isize, sum_of
from ..runtime.dispatch cimport ClassRows, simd
from .class_descent cimport ClassDescent
from .descent_state cimport Coordinate
from .packed_columns cimport Span

# A row with less curvature is left out, since its inverse could overflow a sum.
cdef double LEAST_CURVATURE = 1e-100


@cython.final
cdef class DenseClassDescent(ClassDescent):
    """A weighted copy of a dense column for each class would be many times X, and would come from
    memory at every turn. So the classes share one that is not weighted, and a step weights it as it
    is added. `vector` is then the class's part of the Hessian times the step."""

    cdef Span *spans  # By slot of the design of one output.
    cdef isize n_packed
    cdef double *ones

    @staticmethod
    def accepts(Datafit datafit, Penalty penalty):
        return (ClassDescent.accepts(datafit, penalty)
                and datafit.design.per_output().sparse_columns().scaled == NULL)

    def __init__(self, Datafit datafit, Penalty penalty):
        ClassDescent.__init__(self, datafit, penalty)
        self.spans = <Span *>self.allocate((self.design.n_columns + 1) * sizeof(Span))
        self.ones = self.filled(self.height, 1)
        self.shuffles = True

    cdef int load(self, isize first) except -1 nogil:
        cdef isize s, k, n = self.height
        cdef Span span
        cdef double product, square
        if first == 0:
            self.load_intercepts()
        self.pack_columns()
        for s in range(max(first, self.working_set.n_intercepts), self.working_set.size):
            k = self.working_set.variable[s] % self.n_outputs
            span = self.spans[self.datafit.design.slot_per_output(s)]
            square = simd.square_weighted(self.columns.dense(span), self.root_weight + k * n, n,
                                          &product)
            self.coordinates[s].read = span
            self.coordinates[s].offset = 0
            self.describe(s, square, product)
            self.threads.poll(n)
        return 0

    cdef int load_intercepts(self) except -1 nogil:
        """`root_weight` and `inverse_root` here hold the curvature itself, and its inverse."""
        cdef isize i, k, n = self.height
        cdef const double *weights = self.weights
        cdef Coordinate own
        self.scale_weights()
        for i in range(self.datafit.n_rows):
            self.root_weight[i] = weights[i] * (weights[i] > LEAST_CURVATURE)
            self.inverse_root[i] = (weights[i] > LEAST_CURVATURE) / max(weights[i], LEAST_CURVATURE)
        self.columns.add_dense(self.ones, 0, self.ones, &own.read)
        self.n_packed = self.design.slots.n_intercepts
        own.write = own.read
        own.offset = own.overlap = 0
        own.cost = self.columns.cost(own.read)
        for k in range(self.working_set.n_intercepts):
            self.diagonal[k] = max(sum_of(self.root_weight + k * n, n), TINY)
            own.inverse = 1 / sqrt(self.diagonal[k])
            self.coordinates[k] = self.intercepts[k] = own
        return 0

    cdef int pack_columns(self) except -1 nogil:
        cdef isize a, count, n = self.height
        cdef int batch[MAX_WRITTEN]
        cdef double *values = self.scratch.of(MAX_WRITTEN * n)
        while self.n_packed < self.design.slots.size:
            count = min(<isize>MAX_WRITTEN, self.design.slots.size - self.n_packed)
            for a in range(count):
                batch[a] = self.n_packed + a
            self.design.write_columns(batch, count, RowRange(0, n), values)
            for a in range(count):
                self.columns.add_dense(values + a * n, 0, self.ones, self.spans + batch[a])
            self.n_packed += count
            self.threads.poll(count * n)
        return 0

    cdef void open_vector(self, int block) noexcept nogil:
        cdef ClassRows rows = self.rows_of(block, self.image)
        rows.inverse_root = self.ones
        simd.open_class(&rows, self.vector, self.opened)
        self.columns.row_weights = self.root_weight + block * self.height
