"""Coordinate descent on a sparse Hessian: the covariance updates of Friedman, Hastie and
Tibshirani (2010)."""

cimport cython
from libc.math cimport fabs, sqrt

from ..datafit.datafit cimport Datafit
from ..design.csc cimport put_entry
from ..design.design cimport SparseVector
from ..penalty.penalty cimport Penalty
from ..penalty.term cimport is_free, kkt_residuals, prox, times_curvature
from ..runtime.basics cimport TINY, copy, fill, isize, sum_of
from ..runtime.counter cimport Event
from ..runtime.dispatch cimport Line, Quad, simd
from ..tuning.path_values cimport tuning
from .coordinate_descent cimport CoordinateDescent
from .descent_state cimport Coordinate
from .nest cimport Member, minimise_nest
from .packed_columns cimport PackedColumns, Span
from .subspace cimport Subspace

# This fraction is added to the diagonal, to outweigh single precision's rounding.
cdef double JITTER = 2e-7
# The image of a step that is shorter than this, beside the whole image, is too much rounding error.
cdef double LEAST_STEP = 1e-9


@cython.final
cdef class HessianDescent(CoordinateDescent):
    """Where rows are short, the Hessian of the uncentred columns has few entries, and frees the
    sweeps from the number of rows. The image is its product with the step, by column of X and then
    for the intercept. So a slope is one entry of it, and a step adds one column of the Hessian."""

    name = "hessian coordinate descent"

    cdef isize n_columns
    # These are by column, and then for the intercept.
    cdef double *values
    cdef double *ones
    cdef double *step
    cdef double *step_image
    # These are by slot.
    cdef double *by_slot  # It is room for `values` before they are put by column.
    cdef double *settled_coef  # After the first few sweeps.
    cdef Subspace subspace
    cdef const int *parents  # By column.
    cdef double *parent_products  # By column, with its parent's.
    cdef int *slot_of  # By column, or -1.
    # These are by slot, and list the children of each. They end with -1.
    cdef int *first_child
    cdef int *next_child
    cdef Member *members

    @staticmethod
    def accepts(Datafit datafit, Penalty penalty):
        return (datafit.has_rows() and not datafit.loss.couples_rows
                and datafit.design.sparse_hessian_cost() >= 0)

    def __init__(self, Datafit datafit, Penalty penalty):
        CoordinateDescent.__init__(self, datafit, penalty)
        self.n_columns = self.design.n_columns
        self.columns = PackedColumns(self.n_columns + 1)
        self.values = self.doubles(self.n_columns + 1)
        self.ones = self.filled(self.n_columns + 1, 1)
        self.step = self.doubles(self.n_columns + 1)
        self.step_image = self.doubles(self.n_columns + 2)
        self.by_slot = self.doubles(self.working_set.capacity)
        self.settled_coef = self.doubles(self.working_set.capacity)
        self.subspace = Subspace(self.n_columns + 1, tuning.recent_directions,
                                 tuning.kept_directions)
        self.make_images(self.n_columns + 2)
        self.parents = self.design.parents()
        self.parent_products = self.doubles(self.n_columns)
        self.slot_of = self.ints(self.n_columns)
        self.first_child = self.ints(self.working_set.capacity)
        self.next_child = self.ints(self.working_set.capacity)
        self.members = <Member *>self.allocate(self.working_set.capacity * sizeof(Member))

    cdef double solve_cost(self) except -1 nogil:
        cdef double size = self.working_set.size
        return self.expected_sweeps * (self.round_cost + min(
            size * (tuning.turn_cost + self.n_columns / 2.0), 2 * self.datafit.pass_cost()))

    cdef double restart_cost(self) except -1 nogil:
        return self.design.sparse_hessian_cost()

    cdef inline isize place_of(self, isize slot) noexcept nogil:
        return min(self.working_set.variable[slot], self.n_columns)

    cdef int add_quadratic(self, Line *line) except -1 nogil:
        cdef isize s
        cdef double change, rise = 0, curvature = 0
        for s in range(self.size):
            change = self.image[self.place_of(s)] - self.earlier_image[self.place_of(s)]
            rise += (self.coef[s] - self.anchor[s]) * change
            curvature += (self.coef[s] - self.earlier_coef[s]) * change
        line.fall -= rise
        line.curvature += curvature
        return 0

    cdef void remember(self, const double *coef, bint is_kept) noexcept nogil:
        """Add to the subspace the step from these coefficients, whose image is `step_image`."""
        cdef isize s, j, length = self.n_columns + 1
        fill(self.step, length, 0)
        copy(self.step_image, self.values, length)
        for s in range(self.size):
            self.pending[s] = self.coef[s] - coef[s]
        times_curvature(self.term, self.coef, self.pending, self.size, self.by_slot)
        for s in range(self.size):
            j = self.place_of(s)
            self.step[j] = self.pending[s]
            self.values[j] += self.by_slot[s]
        if (simd.dot(self.step, self.step, length)
                > LEAST_STEP ** 2 * simd.dot(self.image, self.image, length)):
            self.subspace.add(self.step, self.step_image, self.values, is_kept)

    cdef void keep_direction(self) noexcept nogil:
        """Its image is found afresh. One that came from the subspace would hand on that subspace's
        rounding errors, which would then grow without end."""
        cdef isize s
        fill(self.step_image, self.image_size, 0)
        for s in range(self.size):
            if self.coef[s] != self.settled_coef[s]:
                self.columns.add(self.coordinates[s].write, self.coef[s] - self.settled_coef[s],
                                 self.step_image)
        self.remember(self.settled_coef, True)

    cdef double sweep_block(self, int block) except -1 nogil:
        self.go_on(0)  # For the same reason, a recent direction is the sweep's alone.
        return CoordinateDescent.sweep_block(self, block)

    cdef int improve_direction(self, isize n_sweeps, bint is_last) except -1 nogil:
        cdef isize s, j, length = self.n_columns + 1
        if is_last:
            if n_sweeps > tuning.sweeps_to_settle:
                self.keep_direction()
            return 0
        if n_sweeps == tuning.sweeps_to_settle:
            copy(self.coef, self.settled_coef, self.size)
        for j in range(length):
            self.step_image[j] = self.image[j] - self.earlier_image[j]
        self.remember(self.earlier_coef, False)
        fill(self.values, length, 0)
        for s in range(self.size):
            self.pending[s] = self.gradient[s] - self.image[self.place_of(s)]
        kkt_residuals(self.term, self.coef, self.pending, self.size, self.by_slot)
        for s in range(self.size):
            self.values[self.place_of(s)] = (self.coef[s] != 0) * self.by_slot[s]
        self.subspace.minimise(self.values, self.step, self.step_image)
        if n_sweeps >= tuning.sweeps_to_doubt_subspace and self.is_blocked():
            self.subspace.clear()
            return 0
        for j in range(length):
            self.earlier_image[j] = self.image[j] - self.step_image[j]
        for s in range(self.size):
            self.earlier_coef[s] = self.coef[s] - self.step[self.place_of(s)]
        return 0

    cdef bint is_blocked(self) noexcept nogil:
        """Whether the subspace's step relies on coefficients that have since come to rest at zero.
        The line search holds those still, so such a step gains nothing, sweep after sweep."""
        cdef isize s, j
        cdef double fall = 0, held = 0
        for s in range(self.size):
            j = self.place_of(s)
            fall += self.values[j] * self.step[j]
            held += (self.coef[s] == 0) * self.diagonal[s] * self.step[j] ** 2
        return held > tuning.max_held_curvature * fall

    cdef int load(self, isize first) except -1 nogil:
        cdef isize s
        self.counter.add(Event.hessians, 1)
        if first == 0:
            self.subspace.clear()
        if first == 0 and self.centres:
            self.load_intercept()
        for s in range(max(first, self.working_set.n_intercepts), self.working_set.size):
            self.load_column(s)
        return 0

    cdef int load_intercept(self) except -1 nogil:
        """Its column is filled in as the slots come, since only their entries are ever read."""
        cdef Coordinate *own = self.intercepts
        fill(self.values, self.n_columns, 0)
        self.values[self.n_columns] = sum_of(self.weights, self.design.n_rows) * (1 + JITTER)
        self.columns.add_dense(self.values, 0, self.ones, &own.write)
        self.diagonal[0] = self.columns.dense(own.write)[self.n_columns]
        self.load_reader(self.n_columns, &own.read)
        own.inverse = 1 / sqrt(self.diagonal[0])
        own.offset = own.overlap = 0
        own.cost = self.columns.cost(own.write)
        self.coordinates[0] = own[0]
        return 0

    cdef int load_reader(self, isize place, Span *out) except -1 nogil:
        put_entry(self.columns.make_room(1), 0, place, 1)
        out[0] = self.columns.finish(1)
        return 0

    cdef int load_column(self, isize slot) except -1 nogil:
        cdef isize i, j = self.place_of(slot)
        cdef Coordinate *own = self.coordinates + slot
        cdef SparseVector column
        cdef Quad *quads
        cdef double square = 0
        self.design.sparse_products(slot, self.weights, &column)
        self.parent_products[j] = 0
        for i in range(column.size):
            if column.places[i] == self.parents[j]:
                self.parent_products[j] = <float>column.values[i]
            elif column.places[i] == j:
                column.values[i] *= 1 + JITTER
                square = <float>column.values[i]
        cdef float product = column.values[column.size - 1]
        self.load_reader(j, &own.read)
        if column.size < tuning.min_share_to_pack_dense * self.n_columns:
            quads = self.columns.make_room(column.size)
            for i in range(column.size):
                put_entry(quads, i, column.places[i], column.values[i])
            own.write = self.columns.finish(column.size)
        else:
            fill(self.values, self.n_columns + 1, 0)
            for i in range(column.size):
                self.values[column.places[i]] = column.values[i]
            self.columns.add_dense(self.values, 0, self.ones, &own.write)
        own.overlap = 0
        if self.centres:
            self.columns.dense(self.intercepts.write)[j] = product
            self.subspace.correct_images(j, self.n_columns, product)
            own.overlap = product * self.intercepts.inverse
        own.offset = self.design.sparse_columns().shift[slot]
        own.cost = self.columns.cost(own.write) * tuning.share_of_turn_in_step
        self.diagonal[slot] = max(square - own.overlap ** 2, JITTER * square, TINY)
        return 0

    cdef inline int parent_slot(self, isize slot) noexcept nogil:
        cdef int parent = self.parents[self.working_set.variable[slot]]
        return self.slot_of[parent] if parent >= 0 and self.spectra is None else -1

    cdef void arrange(self) noexcept nogil:
        cdef isize s, j, first = self.working_set.n_intercepts
        cdef int parent
        for j in range(self.n_columns):
            self.slot_of[j] = -1
        for s in range(first, self.size):
            self.slot_of[self.working_set.variable[s]] = s
            self.first_child[s] = -1
        for s in range(self.size - 1, first - 1, -1):
            parent = self.parent_slot(s)
            if parent >= 0:
                self.next_child[s] = self.first_child[parent]
                self.first_child[parent] = s
        CoordinateDescent.arrange(self)

    cdef isize slots_in_turn(self, isize slot) noexcept nogil:
        """A child moves in its parent's turn."""
        cdef isize count = CoordinateDescent.slots_in_turn(self, slot)
        return 0 if count and self.parent_slot(slot) >= 0 and self.first_child[slot] < 0 else count

    cdef double take_turns(self, const int *slots, isize count) except -1 nogil:
        """A slope costs nothing here, so a step that is too small to matter is not taken."""
        if self.spectra is not None:
            return self.take_group_turns(slots, count)
        cdef isize i, s
        cdef const Coordinate *own
        cdef double target, gain, worst = 0
        for i in range(count):
            s = slots[i]
            own = self.coordinates + s
            gain, self.costs[i] = 0, own.cost
            if self.first_child[s] >= 0:
                worst = max(worst, self.move_nest(s, &gain, self.costs + i))
            target = prox(self.term + s, self.slope_of(s) + self.diagonal[s] * self.coef[s],
                          own.inverse)
            self.merits[i] = (target - self.coef[s]) ** 2 * own.merit_per_square
            if gain:
                self.merits[i] = (self.merits[i] * own.cost + gain) / self.costs[i]
            worst = max(worst, self.move(s, target, False))
        return worst

    cdef double move_nest(self, isize parent, double *gain, double *cost) noexcept nogil:
        """The intercept is held meanwhile, since its answers would tie the children together."""
        cdef isize i, s = self.first_child[parent], count = 1
        self.members[0] = self.member(parent)
        while s >= 0:
            self.members[count] = self.member(s)
            cost[0] += self.coordinates[s].cost
            count += 1
            s = self.next_child[s]
        gain[0] = minimise_nest(self.members, count)
        cdef double worst = self.move(parent, self.members[0].target, False)
        # Small steps of many children add up, and without them the parent would only go back.
        cdef bint must_follow = worst > 0
        for i in range(1, count):
            worst = max(worst, self.move(self.members[i].term - self.term, self.members[i].target,
                                         must_follow))
        return worst

    cdef inline Member member(self, isize s) noexcept nogil:
        cdef double square = self.diagonal[s] + self.coordinates[s].overlap ** 2
        return Member(term=self.term + s, coef=self.coef[s], slope=self.slope_of(s), square=square,
                      product=self.parent_products[self.working_set.variable[s]],
                      inverse=1 / (square + self.ridge[s]), target=0)

    cdef inline double slope_of(self, isize s) noexcept nogil:
        return (self.gradient[s] - self.image[self.working_set.variable[s]]
                - self.coordinates[s].overlap * self.gap)

    cdef inline double move(self, isize s, double target, bint is_forced) noexcept nogil:
        """Return the step's KKT ratio, or 0 if it is not worth taking."""
        cdef const Coordinate *own = self.coordinates + s
        cdef double step = target - self.coef[s], ratio = fabs(step) * own.ratio_per_step
        # However short a step onto a kink is, it may be all that ends a large residual.
        if not (ratio > tuning.min_ratio_to_step
                or (step != 0 and (is_forced or not is_free(self.term + s, target)))):
            return 0
        self.coef[s] = target
        self.columns.add(own.write, step, self.image)
        self.gap -= own.overlap * step
        return ratio
