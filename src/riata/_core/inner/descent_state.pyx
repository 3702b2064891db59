"""A point in Newton's model, kept so that one coordinate's slope and step are cheap."""

from libc.math cimport fabs

from ..datafit.datafit cimport Datafit
from ..design.design cimport sort_by_output
from ..penalty.penalty cimport Penalty
from ..runtime.basics cimport not_implemented
from ..runtime.dispatch cimport simd
from ..tuning.path_values cimport tuning


cdef class DescentState(InnerSolver):
    """It holds the coefficients with their image, and an earlier pair of them.

    The columns are rounded to single precision, but the image is kept in double. So the model is a
    true quadratic, close to the one asked for, and long steps along its flat directions are safe.
    """

    def __init__(self, Datafit datafit, Penalty penalty):
        InnerSolver.__init__(self, datafit, penalty)
        cdef isize capacity = self.working_set.capacity
        self.design = datafit.design.per_output()
        self.n_outputs = datafit.n_outputs
        self.n_blocks = 1
        self.centres = self.working_set.n_intercepts or datafit.loss.ignores_shift
        self.coordinates = <Coordinate *>self.allocate(capacity * sizeof(Coordinate))
        self.has_only_signs = not (penalty.has_bounds or penalty.has_groups())
        self.spare_coef = self.doubles(capacity)
        self.pending = self.doubles(capacity)
        self.variables = self.ints(capacity)
        self.places = self.ints(capacity)
        self.block_starts = <isize *>self.allocate((self.n_outputs + 2) * sizeof(isize))
        self.listed = self.ints(capacity)
        self.intercepts = <Coordinate *>self.allocate(self.n_outputs * sizeof(Coordinate))

    cdef int make_images(self, isize size) except -1:
        self.image_size = size
        self.round_cost = tuning.image_entry_cost * size
        self.image = self.doubles(size)
        self.earlier_image = self.doubles(size)

    cdef int add_quadratic(self, Line *line) except -1 nogil:
        return not_implemented(self, "add_quadratic")

    cdef void open_vector(self, int block) noexcept nogil:
        self.vector = self.image

    cdef void close_vector(self, int block) noexcept nogil:
        pass

    cdef double open_block(self, int block) noexcept nogil:
        """Return the KKT ratio of the block's intercept, if other blocks have a part in it."""
        cdef const Coordinate *intercept = self.intercepts + block
        self.open_vector(block)
        self.gap = 0
        if not self.centres:
            return 0
        cdef double slope = self.gradient[block] if self.working_set.n_intercepts else 0
        slope -= self.columns.dot(intercept.read, self.vector)
        self.gap = slope * intercept.inverse
        return fabs(slope) / self.term[block].tolerance if self.n_blocks > 1 else 0

    cdef void close_block(self, int block) noexcept nogil:
        cdef const Coordinate *intercept = self.intercepts + block
        if self.centres:
            self.columns.add(intercept.write, self.gap * intercept.inverse, self.vector)
        if self.centres and self.working_set.n_intercepts:
            self.coef[block] += self.gap * intercept.inverse
        self.close_vector(block)

    cdef double slope(self, isize slot) except? -1 nogil:
        cdef const Coordinate *own = self.coordinates + slot
        return (self.gradient[slot] - self.columns.dot(own.read, self.vector)
                - own.overlap * self.gap)

    cdef int shift(self, isize slot, double step) except -1 nogil:
        self.columns.add(self.coordinates[slot].write, step, self.vector)
        self.gap -= self.coordinates[slot].overlap * step
        return 0

    cdef int apply_pending(self, isize count) except -1 nogil:
        """Bring the image up to date with some steps that `coef` has taken. `listed` lists their
        slots, in order, and `pending` their sizes."""
        cdef isize i
        cdef int block
        cdef int *places = self.places
        for i in range(count):
            self.variables[i] = self.working_set.variable[self.listed[i]]
        sort_by_output(self.variables, 0, count, self.n_blocks, self.block_starts, places)
        for block in range(self.n_blocks):
            if self.block_starts[block] < self.block_starts[block + 1]:
                self.open_block(block)
                for i in range(self.block_starts[block], self.block_starts[block + 1]):
                    self.shift(self.listed[places[i]], self.pending[places[i]])
                self.close_block(block)
        return 0

    cdef void go_on(self, double momentum) noexcept nogil:
        simd.go_on(self.coef, self.earlier_coef, momentum, self.size)
        simd.go_on(self.image, self.earlier_image, momentum, self.image_size)

    cdef void swap_with_earlier(self) noexcept nogil:
        self.image, self.earlier_image = self.earlier_image, self.image
        self.coef, self.earlier_coef = self.earlier_coef, self.coef
