"""Block coordinate descent for several responses, on the Gram that they share."""

cimport cython

from ..datafit.datafit cimport Datafit
from ..design.design cimport HessianRows
from ..linalg.blas cimport mirror
from ..penalty.penalty cimport Penalty
from ..runtime.basics cimport TINY, fill, isize
from ..runtime.counter cimport Event
from ..runtime.dispatch cimport Line, simd
from ..runtime.memory cimport GrowingSquare
from ..tuning.machine_values cimport machine
from ..tuning.path_values cimport tuning
from .block_descent cimport BlockDescent


@cython.final
cdef class GramBlockDescent(BlockDescent):
    """Under squared error every response's Hessian is the same, and no two meet. So one Gram of the
    columns serves them all, and the image is its product with each response's step in turn."""

    name = "gram block coordinate descent"

    cdef GrowingSquare gram  # It is K times each response's Hessian, as its weights sum to 1.
    cdef isize n_columns, stride

    @staticmethod
    def accepts(Datafit datafit, Penalty penalty):
        """The Gram of all the columns must be no larger than X."""
        if not (BlockDescent.accepts(datafit, penalty) and datafit.is_quadratic):
            return False
        cdef double p = datafit.design.per_output().n_columns
        return sizeof(double) * p * p <= tuning.max_gram_per_data * datafit.design.size_of_data()

    def __init__(self, Datafit datafit, Penalty penalty):
        BlockDescent.__init__(self, datafit, penalty)
        self.gram = GrowingSquare()
        self.stride = self.design.n_columns + 1
        self.make_images(self.stride * self.n_outputs)

    cdef inline double slot_cost(self) noexcept nogil:
        return tuning.turn_cost + machine.dense_dot_entry_cost * self.design.slots.size

    cdef double solve_cost(self) except -1 nogil:
        return self.expected_sweeps * self.working_set.size * self.slot_cost()

    cdef double restart_cost(self) except -1 nogil:
        return self.design.hessian_cost(False)

    cdef int load(self, isize first) except -1 nogil:
        cdef isize j, s, size = self.design.slots.size, start = first // self.n_outputs
        self.counter.add(Event.hessians, 1)
        self.gram.reserve(size, start, self.stride)
        for j in range(start, size):
            fill(self.gram.data + j * self.gram.stride, j + 1, 0)
        self.design.weighted_products(self.datafit.loss.weights,
                                      HessianRows(start, self.gram.data, self.gram.stride))
        mirror(self.gram.data, self.gram.stride, start, size)
        self.n_columns = size
        for s in range(self.working_set.size):
            j = s // self.n_outputs
            self.diagonal[s] = max(self.gram.data[j * (self.gram.stride + 1)] / self.n_outputs,
                                   TINY)
            self.coordinates[s].offset = self.coordinates[s].overlap = 0
            self.coordinates[s].cost = self.slot_cost()
        return 0

    cdef int slopes(self, isize first, isize count, double *out) except -1 nogil:
        cdef isize k, a = 0, j = first // self.n_outputs
        while a < count:
            for k in range(self.n_outputs):
                out[a + k] = self.gradient[first + a + k] - self.image[k * self.stride + j]
            a += self.n_outputs
            j += 1
        return 0

    cdef int shift_all(self, isize first, isize count, const double *steps) except -1 nogil:
        cdef isize k, a = 0, j = first // self.n_outputs
        while a < count:
            for k in range(self.n_outputs):
                if steps[a + k] != 0:
                    simd.axpy(steps[a + k] / self.n_outputs, self.gram.data + j * self.gram.stride,
                              self.image + k * self.stride, self.n_columns)
            a += self.n_outputs
            j += 1
        return 0

    cdef int add_quadratic(self, Line *line) except -1 nogil:
        cdef isize j, k, s
        cdef double change, rise = 0, curvature = 0
        for j in range(self.n_columns):
            for k in range(self.n_outputs):
                s = j * self.n_outputs + k
                change = self.image[k * self.stride + j] - self.earlier_image[k * self.stride + j]
                rise += (self.coef[s] - self.anchor[s]) * change
                curvature += (self.coef[s] - self.earlier_coef[s]) * change
        line.fall -= rise
        line.curvature += curvature
        return 0
