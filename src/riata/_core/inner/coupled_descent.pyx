"""Coordinate descent for a loss whose Hessian couples the rows, as Cox's does."""

cimport cython

from ..datafit.datafit cimport Datafit
from ..penalty.penalty cimport Penalty
from ..runtime.basics cimport copy, isize
from ..runtime.dispatch cimport Line, simd
from ..tuning.machine_values cimport machine
from .row_descent cimport RowDescent


@cython.final
cdef class CoupledDescent(RowDescent):
    """A sweep starts from the true model's slopes, and steps by the diagonal that bounds its
    Hessian in eta. The line search has the true model, and so makes up for steps that fell short.
    """

    name = "coupled coordinate descent"

    # These are by row.
    cdef double *inverse_root
    cdef double *opened  # It is `vector` as the sweep found it.

    @staticmethod
    def accepts(Datafit datafit, Penalty penalty):
        return RowDescent.accepts(datafit, penalty) and datafit.loss.couples_rows

    def __init__(self, Datafit datafit, Penalty penalty):
        RowDescent.__init__(self, datafit, penalty)
        self.vector = self.filled(self.height + 1, 0)
        self.opened = self.doubles(self.height)
        self.inverse_root = self.doubles(self.height)
        self.round_cost += 3 * machine.hessian_product_row_cost * self.height

    cdef int load_intercepts(self) except -1 nogil:
        RowDescent.load_intercepts(self)
        self.invert_roots(self.inverse_root)
        return 0

    cdef void multiply(self, const double *image, double *out) noexcept nogil:
        """By the Hessian in eta, over the roots of its bound on both sides."""
        cdef isize i
        cdef const double *inverse_root = self.inverse_root
        cdef double scale = 1 / self.datafit.frozen_curvature
        for i in range(self.height):
            out[i] = image[i] * inverse_root[i]
        self.datafit.loss.hessian_product(self.weights, out)
        for i in range(self.height):
            out[i] *= scale * inverse_root[i]

    cdef void open_vector(self, int block) noexcept nogil:
        self.multiply(self.image, self.vector)
        copy(self.vector, self.opened, self.height)

    cdef void close_vector(self, int block) noexcept nogil:
        simd.axpy(-1, self.opened, self.vector, self.height)
        simd.axpy(1, self.vector, self.image, self.height)

    cdef int apply_pending(self, isize count) except -1 nogil:
        """No slope is needed, which saves the product."""
        cdef isize i
        for i in range(count):
            self.columns.add(self.coordinates[self.listed[i]].write, self.pending[i], self.image)
        return 0

    cdef int add_quadratic(self, Line *line) except -1 nogil:
        cdef double *step = self.opened
        copy(self.image, step, self.height)
        simd.axpy(-1, self.earlier_image, step, self.height)
        self.multiply(step, self.vector)
        line.fall -= simd.dot(self.image, self.vector, self.height)
        line.curvature += simd.dot(step, self.vector, self.height)
        return 0
