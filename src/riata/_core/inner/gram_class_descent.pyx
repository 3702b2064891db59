"""Coordinate descent on the (column, class) pairs of a tall X, with a Gram for each class."""

cimport cython
from libc.math cimport sqrt

from ..datafit.datafit cimport Datafit
from ..design.csc cimport put_entry
from ..design.design cimport HessianRows
from ..linalg.cholesky cimport DOUBTFUL_PIVOT, Cholesky, Symmetric, factoring_cost
from ..penalty.penalty cimport Penalty
from ..runtime.basics cimport TINY, fill, isize, sum_of
from ..runtime.counter cimport Event
from ..runtime.dispatch cimport Line, simd
from ..runtime.memory cimport GrowingSquare, Scratch
from ..tuning.machine_values cimport machine
from ..tuning.path_values cimport tuning
from .class_descent cimport ClassDescent
from .coordinate_descent cimport CoordinateDescent
from .descent_state cimport Coordinate
from .packed_columns cimport PackedColumns, Span

# This fraction is added to each diagonal, to outweigh single precision's rounding.
cdef double JITTER = 2e-7
cdef double LEAST_CURVATURE = 1e-20  # Of a class. With less, its Gram would have subnormal numbers.


@cython.final
cdef class GramClassDescent(CoordinateDescent):
    """Its sweeps do not depend on the number of rows, but its model is only close to Newton's.

    Along a step with parts d_k, the true curvature is the variance of each row's x'd_k under that
    row's probabilities. Here the mean in that variance is x'm, for one vector m that all the rows
    share, and the curvature is the least over m of sum_k (d_k - m)' G_k (d_k - m). The Gram G_k has
    the weights p_k (1 - p_k) K / (K - 1). So the model is exact where the classes are equally
    likely, it is flat where the loss is, and its curvature is always more than half the true one.

    The image holds G_k (d_k - m) for each class, and then m.
    """

    name = "gram class coordinate descent"

    cdef isize n_columns  # The slots of the design of one output that the Grams cover so far.
    cdef isize stride  # Between two classes, in the image and in `spans`.
    cdef Span *spans  # The Grams' columns.
    cdef Span *readers  # Each picks one entry out of a vector.
    cdef GrowingSquare total  # The sum of the Grams. Only one triangle is filled in.
    cdef Cholesky factor  # Of `total`.
    cdef Scratch scratch
    cdef int *place  # By slot: that of its slope in the image.
    # These are by column.
    cdef double *zeros
    cdef double *sums
    cdef double *solved

    @staticmethod
    def accepts(Datafit datafit, Penalty penalty):
        """The Grams must be small beside X, and each of their columns shorter than one of X's."""
        if not ClassDescent.accepts(datafit, penalty):
            return False
        cdef double p = datafit.design.per_output().n_columns, data = datafit.design.size_of_data()
        return (sizeof(double) * p * p <= tuning.max_class_gram_per_data * data
                and sizeof(float) * p * p * datafit.n_outputs
                <= tuning.direct_memory_per_data * data)

    def __init__(self, Datafit datafit, Penalty penalty):
        CoordinateDescent.__init__(self, datafit, penalty)
        self.is_approximate = True
        self.shuffles = True
        self.n_blocks = self.n_outputs
        self.stride = self.design.n_columns + 2
        self.columns = PackedColumns(0)
        self.spans = <Span *>self.allocate((self.n_outputs + 1) * self.stride * sizeof(Span))
        self.readers = self.spans + self.n_outputs * self.stride
        self.total = GrowingSquare()
        self.factor = Cholesky(self.stride)
        self.scratch = Scratch()
        self.place = self.ints(self.working_set.capacity)
        self.zeros = self.filled(self.stride, 0)
        self.sums = self.doubles(self.stride)
        self.solved = self.doubles(self.stride)
        self.make_images((self.n_outputs + 1) * self.stride)

    cdef double mean_cost(self) noexcept nogil:
        cdef double size = self.design.slots.size
        return machine.dense_entry_cost * size * size * self.n_outputs

    cdef double solve_cost(self) except -1 nogil:
        cdef double turn = tuning.turn_cost + machine.dense_entry_cost * self.design.slots.size
        # The surer the fit is of its classes, the further the model is from the true one.
        cdef double passes = tuning.passes_for_approximation / sqrt(self.datafit.total_curvature)
        return (self.expected_sweeps * (self.working_set.size * turn + self.mean_cost())
                + passes * self.datafit.pass_cost())

    cdef double restart_cost(self) except -1 nogil:
        return (self.n_outputs * self.design.rounded_products_cost()
                + factoring_cost(self.design.slots.size))

    cdef inline float *column(self, isize k, isize a) noexcept nogil:
        return self.columns.dense(self.spans[k * self.stride + a])

    cdef int load(self, isize first) except -1 nogil:
        cdef isize s, size = self.design.slots.size
        if first == 0 or size > self.columns.height:
            first = self.n_columns = 0
            self.factor.clear()
            self.columns.clear()
            self.columns.height = min(<isize>(tuning.room_in_class_grams * size) + 1,
                                      self.stride - 1)
        if self.n_columns < size:
            self.extend_grams(self.n_columns, size)
        for s in range(first, self.working_set.size):
            self.describe(s)
        self.round_cost = tuning.image_entry_cost * self.image_size + self.mean_cost()
        return 0

    cdef int extend_grams(self, isize start, isize size) except -1 nogil:
        cdef isize a, k
        self.counter.add(Event.hessians, 1)
        self.total.reserve(size, start, self.stride)
        for a in range(start, size):
            fill(self.total.data + a * self.total.stride, size, 0)
            put_entry(self.columns.make_room(1), 0, a, 1)
            self.readers[a] = self.columns.finish(1)
        for k in range(self.n_outputs):
            self.extend_gram(k, start, size)
        for a in range(start, size):
            self.listed[a - start] = a
        self.factor.append(Symmetric(self.total.data, self.total.stride, NULL), self.listed,
                           size - start, DOUBTFUL_PIVOT, self.threads)
        self.n_columns = size
        return 0

    cdef int extend_gram(self, isize k, isize start, isize size) except -1 nogil:
        cdef isize i, a, b, n = self.design.n_rows, stride = self.total.stride
        cdef double *products = self.scratch.of(size * size + n)
        cdef double *weights = products + size * size
        cdef double curvature = max(sum_of(self.weights + k * n, n), LEAST_CURVATURE)
        cdef double scale = curvature * self.n_outputs / (self.n_outputs - 1)
        cdef double *total = self.total.data
        cdef float entry
        for i in range(n):
            weights[i] = self.weights[k * n + i] / curvature
        fill(products + start * size, (size - start) * size, 0)
        self.design.rounded_products(weights, HessianRows(start, products, size))
        for a in range(start, size):
            self.columns.add_dense(self.zeros, 0, self.zeros, self.spans + k * self.stride + a)
            products[a * (size + 1)] = max(products[a * (size + 1)] * (1 + JITTER), JITTER ** 2)
            for b in range(a + 1):
                entry = scale * products[a * size + b]
                self.column(k, a)[b] = entry
                self.column(k, b)[a] = entry
                total[a * stride + b] += entry
        return self.threads.poll(machine.scattered_entry_cost * size * (size - start))

    cdef void describe(self, isize slot) noexcept nogil:
        cdef Coordinate *own = self.coordinates + slot
        cdef isize k = self.working_set.variable[slot] % self.n_outputs
        cdef isize a = self.datafit.design.slot_per_output(slot)
        cdef double square = self.column(k, a)[a]
        self.place[slot] = k * self.stride + a
        own.read = self.readers[a]
        own.write = self.spans[k * self.stride + a]
        own.cost = self.columns.cost(own.write) * tuning.share_of_turn_in_step
        own.offset = own.overlap = 0
        if slot < self.working_set.n_intercepts:
            own.inverse = 1 / sqrt(square)
            self.intercepts[k] = own[0]
        elif self.centres:
            own.overlap = self.column(k, a)[0] * self.intercepts[k].inverse
        self.diagonal[slot] = max(square - own.overlap ** 2, JITTER * square, TINY)

    cdef void open_vector(self, int block) noexcept nogil:
        self.vector = self.image + block * self.stride

    cdef double sweep_block(self, int block) except -1 nogil:
        if block == 0:
            self.move_mean()
        return CoordinateDescent.sweep_block(self, block)

    cdef void sum_classes(self, const double *image, double factor) noexcept nogil:
        cdef isize k
        for k in range(self.n_outputs):
            simd.axpy(factor, image + k * self.stride, self.sums, self.n_columns)

    cdef void move_mean(self) noexcept nogil:
        """Minimise over m."""
        cdef isize i, k
        cdef const int *member = self.factor.member
        fill(self.sums, self.n_columns, 0)
        self.sum_classes(self.image, 1)
        for i in range(self.factor.size):
            self.solved[i] = self.sums[member[i]]
        self.factor.solve(self.solved)
        for i in range(self.factor.size):
            self.image[self.n_outputs * self.stride + member[i]] += self.solved[i]
        for k in range(self.n_outputs):
            for i in range(self.factor.size):
                self.columns.add(self.spans[k * self.stride + member[i]], -self.solved[i],
                                 self.image + k * self.stride)

    cdef int add_quadratic(self, Line *line) except -1 nogil:
        cdef isize s, at, mean = self.n_outputs * self.stride
        cdef double change, rise = 0, curvature = 0
        for s in range(self.size):
            at = self.place[s]
            change = self.image[at] - self.earlier_image[at]
            rise += (self.coef[s] - self.anchor[s]) * change
            curvature += (self.coef[s] - self.earlier_coef[s]) * change
        fill(self.sums, self.n_columns, 0)
        self.sum_classes(self.image, 1)
        self.sum_classes(self.earlier_image, -1)
        change = simd.dot(self.image + mean, self.sums, self.n_columns)
        line.fall -= rise - change
        line.curvature += curvature - change + simd.dot(self.earlier_image + mean, self.sums,
                                                        self.n_columns)
        return 0
