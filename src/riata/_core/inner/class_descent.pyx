"""Coordinate descent on the (column, class) pairs of a multinomial model."""

from ..datafit.datafit cimport Datafit
from ..penalty.penalty cimport Penalty
from ..runtime.basics cimport isize
from ..runtime.dispatch cimport ClassRows, Line, simd


cdef class ClassDescent(RowDescent):
    """It goes class by class, on the true Hessian.

    A row's Hessian is w (diag(p) - p p'), so the classes meet only in the row's mean of the step in
    eta under p. The image holds each class's step in eta, and then that mean. While one class is
    open the others stand still, and its model is that of a single output.
    """

    name = "class coordinate descent"

    @staticmethod
    def accepts(Datafit datafit, Penalty penalty):
        return datafit.has_rows() and datafit.loss.shares != NULL and not penalty.has_bundles()

    def __init__(self, Datafit datafit, Penalty penalty):
        RowDescent.__init__(self, datafit, penalty)
        self.n_blocks = self.n_outputs
        self.vector = self.filled(self.height + 1, 0)
        self.scaled_weight = self.doubles(self.height)
        self.opened = self.doubles(self.height)
        self.inverse_root = self.doubles(datafit.n_rows)

    cdef int load_intercepts(self) except -1 nogil:
        RowDescent.load_intercepts(self)
        self.scale_weights()
        self.invert_roots(self.inverse_root)
        return 0

    cdef void scale_weights(self) noexcept nogil:
        cdef isize i
        for i in range(self.height):
            self.scaled_weight[i] = self.datafit.loss.weights[i] / self.datafit.frozen_curvature

    cdef ClassRows rows_of(self, int block, double *image) noexcept nogil:
        cdef isize n = self.height
        return ClassRows(n_rows=n, weight=self.scaled_weight,
                         share=self.datafit.loss.shares + block * n,
                         inverse_root=self.inverse_root + block * n, eta=image + block * n,
                         mean=image + self.n_blocks * n)

    cdef void open_vector(self, int block) noexcept nogil:
        cdef ClassRows rows = self.rows_of(block, self.image)
        simd.open_class(&rows, self.vector, self.opened)

    cdef void close_vector(self, int block) noexcept nogil:
        cdef ClassRows rows = self.rows_of(block, self.image)
        simd.close_class(&rows, self.vector, self.opened)

    cdef int add_quadratic(self, Line *line) except -1 nogil:
        cdef ClassRows now, earlier
        cdef int block
        for block in range(self.n_blocks):
            now = self.rows_of(block, self.image)
            earlier = self.rows_of(block, self.earlier_image)
            simd.class_along(&now, &earlier, line)
        return 0
