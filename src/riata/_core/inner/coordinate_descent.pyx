"""Coordinate descent (Friedman, Hastie and Tibshirani 2010), with extra turns and momentum."""

from libc.math cimport fabs, sqrt

from ..datafit.datafit cimport Datafit
from ..design.design cimport sort_by_output
from ..penalty.penalty cimport Penalty
from ..penalty.term cimport prox
from ..runtime.basics cimport copy, fill, not_implemented, sum_of
from ..runtime.counter cimport Event
from ..runtime.dispatch cimport simd
from ..tuning.path_values cimport tuning
from .descent_state cimport Coordinate
from .line_search cimport accelerate

# These make Knuth's linear congruential generator for 64 bits.
cdef uint64_t MULTIPLIER = 6364136223846793005ULL, INCREMENT = 1442695040888963407ULL


cdef class CoordinateDescent(DescentState):
    """The loop that every iterative solver shares. A subclass says what the columns are.

    After each sweep, the coordinates that gained most for their cost get more turns, as in
    Glasmachers and Dogan (2013). Then a line search goes on in the direction of the whole round.
    """

    def __init__(self, Datafit datafit, Penalty penalty):
        DescentState.__init__(self, datafit, penalty)
        cdef isize capacity = self.working_set.capacity
        self.gains_from_good_start = True
        self.is_easy = penalty.is_smooth or self.design.sparse_columns().scaled != NULL
        self.expected_sweeps = tuning.easy_sweeps if self.is_easy else tuning.dense_sweeps
        self.least_merits = self.doubles(capacity)
        self.order = self.ints(capacity)
        self.merits = self.doubles(capacity)
        self.costs = self.doubles(capacity)
        self.starts = <isize *>self.allocate((self.n_outputs + 2) * sizeof(isize))

    cdef int load(self, isize first) except -1 nogil:
        return not_implemented(self, "load")

    cdef int improve_direction(self, isize n_sweeps, bint is_last) except -1 nogil:
        return 0

    cdef double solve_cost(self) except -1 nogil:
        return (self.expected_sweeps * self.share_left_by_ridge()
                * (2 * self.datafit.pass_cost() + self.round_cost))

    cdef double share_left_by_ridge(self) noexcept nogil:
        """Sweeps go by the root of the condition number, which an elastic net's ridge lowers."""
        if self.is_easy:
            return 1
        cdef double ridge = self.working_set.latest_ridge() / self.datafit.total_curvature
        return max(1 / sqrt(1 + ridge / tuning.least_eigenvalue), tuning.least_share_of_sweeps)

    cdef double restart_cost(self) except -1 nogil:
        return (tuning.passes_to_pack * self.datafit.pass_cost()
                + tuning.packing_row_cost * self.datafit.n_rows)

    cdef double last_cost(self) except -1 nogil:
        return self.spent

    cdef int was_abandoned(self, double rival_cost) except -1 nogil:
        self.expected_sweeps *= max(1.0, max(rival_cost, self.spent) / self.solve_cost())
        return 0

    cdef double accuracy_for(self, double kkt_ratio) except -1 nogil:
        """It is an inexact Newton method's forcing term (Dembo, Eisenstat and Steihaug 1982)."""
        return max(tuning.sweep_accuracy, kkt_ratio * (
            tuning.sweep_forcing_quadratic if self.datafit.is_quadratic else tuning.sweep_forcing))

    cdef int extend(self) except -1 nogil:
        if self.size == 0:
            self.columns.clear()
        self.is_arranged = False
        return self.load(self.size)

    cdef int descend(self, const double *anchor, double budget) except -1 nogil:
        cdef isize s, n_sweeps, first = self.working_set.n_intercepts
        cdef int block
        cdef double worst
        cdef double *out = self.coef
        self.anchor = anchor
        self.begin()
        for n_sweeps in range(1, tuning.max_sweeps + 1):
            worst = 0
            for block in range(self.n_blocks):
                worst = max(worst, self.sweep_block(block))
            self.spent += self.sweep_cost
            self.counter.add(Event.sweeps, 1)
            self.threads.poll(self.sweep_cost)
            self.improve_direction(n_sweeps, worst <= 1)
            if worst <= 1 or self.spent > budget:
                break
            accelerate(self)
        if self.coef != out:
            self.go_on(0)
            self.swap_with_earlier()
        for s in range(first, self.size if first else 0):  # They take up the columns' offsets.
            self.coef[self.working_set.variable[s] % self.n_outputs] += (
                self.coordinates[s].offset * (self.coef[s] - anchor[s]))
        return 0

    cdef int begin(self) except -1 nogil:
        cdef isize s, count = 0, first = self.working_set.n_intercepts
        cdef Coordinate *own
        cdef double curvature
        self.spent = 0
        copy(self.anchor, self.coef, first)
        for s in range(self.size):
            own = self.coordinates + s
            if first and s >= first:
                self.gradient[s] += own.offset * self.gradient[self.working_set.variable[s]
                                                               % self.n_outputs]
            curvature = self.diagonal[s] + self.ridge[s]
            own.inverse = 1 / curvature
            own.ratio_per_step = curvature / self.term[s].tolerance
            own.merit_per_square = curvature / own.cost
            self.least_merits[s] = own.merit_per_square * (
                tuning.min_ratio_for_extra_turn * self.term[s].tolerance * own.inverse) ** 2
            self.pending[count] = self.coef[s] - self.anchor[s]
            self.listed[count] = s
            count += self.pending[count] != 0
        fill(self.image, self.image_size, 0)
        self.apply_pending(count)
        if not self.is_arranged or self.spectra is not None:  # Groups may vanish with lambda.
            self.arrange()
            self.is_arranged = True
        self.earlier_coef = self.spare_coef
        copy(self.image, self.earlier_image, self.image_size)
        copy(self.coef, self.earlier_coef, self.size)
        return 0

    cdef isize slots_in_turn(self, isize slot) noexcept nogil:
        """How many slots move in this one's turn, which is 0 if it has none."""
        return self.term[slot].group_size if slot >= self.working_set.n_intercepts else 0

    cdef void arrange(self) noexcept nogil:
        """List the slots that have turns, block by block."""
        cdef isize s, count = 0
        self.sweep_cost = self.round_cost
        for s in range(self.size):
            self.sweep_cost += self.coordinates[s].cost
            self.listed[count] = s
            self.variables[count] = self.working_set.variable[s]
            count += self.slots_in_turn(s) > 0
        sort_by_output(self.variables, 0, count, self.n_blocks, self.starts, self.order)
        for s in range(count):
            self.order[s] = self.listed[self.order[s]]

    cdef double sweep_block(self, int block) except -1 nogil:
        """Return the worst KKT residual that it met, over its tolerance."""
        cdef int *slots = self.order + self.starts[block]
        cdef isize count = self.starts[block + 1] - self.starts[block]
        cdef double of_intercept = self.open_block(block)
        if self.shuffles:
            self.shuffle(slots, count)
        cdef double worst = self.take_turns(slots, count)
        if worst > 1:
            self.give_extra_turns(slots, count)
        self.close_block(block)
        return max(worst, of_intercept)

    cdef void shuffle(self, int *slots, isize count) noexcept nogil:
        """In a fixed order, descent on columns that share a factor is slower by far."""
        cdef isize i, other
        for i in range(count):
            self.random = self.random * MULTIPLIER + INCREMENT
            other = (self.random >> 32) * <uint64_t>(i + 1) >> 32
            slots[i], slots[other] = slots[other], slots[i]

    cdef double take_turns(self, const int *slots, isize count) except -1 nogil:
        """Minimise over each in turn, and set its merit and cost. Return the worst KKT ratio."""
        if self.spectra is not None:
            return self.take_group_turns(slots, count)
        cdef isize i, s
        cdef const Coordinate *own
        cdef double *vector = self.vector
        cdef double old, step, worst = 0, gap = self.gap
        for i in range(count):
            s = slots[i]
            own = self.coordinates + s
            old = self.coef[s]
            self.coef[s] = prox(self.term + s, self.gradient[s] + self.diagonal[s] * old
                                - self.columns.dot(own.read, vector) - own.overlap * gap,
                                own.inverse)
            step = self.coef[s] - old
            self.merits[i] = step * step * own.merit_per_square
            self.costs[i] = own.cost
            # The first test is known early, and nearly always decides.
            if old != 0 or step != 0:
                self.columns.add(own.write, step, vector)
                gap -= own.overlap * step
                worst = max(worst, fabs(step) * own.ratio_per_step)
        self.gap = gap
        return worst

    cdef double take_group_turns(self, const int *slots, isize count) except -1 nogil:
        cdef isize i
        cdef const Coordinate *own
        cdef double ratio, worst = 0
        for i in range(count):
            own = self.coordinates + slots[i]
            ratio = self.update_unit(slots[i])
            worst = max(worst, ratio)
            self.merits[i] = (ratio * self.term[slots[i]].tolerance * own.inverse) ** 2 * (
                own.merit_per_square)
            self.costs[i] = own.cost * self.slots_in_turn(slots[i])
        return worst

    cdef int give_extra_turns(self, const int *slots, isize count) except -1 nogil:
        """A slot goes on while it gains several times more for its cost than the sweep did."""
        cdef isize i, n_hot = 0
        cdef double gain = simd.dot(self.merits, self.costs, count)
        cdef double budget = sum_of(self.costs, count)
        cdef double bar = tuning.min_merit_for_extra_turn * gain / budget, hot_gain = 0
        for i in range(count):
            self.places[n_hot] = i
            n_hot += self.merits[i] > bar
        for i in range(n_hot):
            hot_gain += self.merits[self.places[i]] * self.costs[self.places[i]]
            self.listed[i] = slots[self.places[i]]
            self.merits[i] = self.merits[self.places[i]]
        if not hot_gain > tuning.min_share_for_extra_turns * gain:
            return 0
        cdef double limit = self.spent + tuning.extra_turns_per_sweep * budget
        while n_hot and self.spent < limit:
            count = n_hot
            n_hot = 0
            for i in range(count):
                self.listed[n_hot] = self.listed[i]
                n_hot += self.merits[i] > max(bar, self.least_merits[self.listed[i]])
            self.take_turns(self.listed, n_hot)
            self.counter.add(Event.extra_turns, n_hot)
            self.spent += sum_of(self.costs, n_hot)
        return 0
