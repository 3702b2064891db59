"""Coordinate descent (Friedman, Hastie and Tibshirani 2010), with extra turns and momentum."""

from libc.math cimport fabs

from ..datafit.datafit cimport Datafit
from ..design.design cimport sort_by_output
from ..penalty.penalty cimport Penalty
from ..penalty.term cimport prox
from ..runtime.basics cimport copy, fill, not_implemented
from ..runtime.counter cimport Event
from ..runtime.memory cimport prefetch
from ..tuning.path_values cimport tuning
from .descent_state cimport Coordinate
from .line_search cimport accelerate

cdef enum:
    LONGEST_RUN = 32  # The processor cannot overlap more turns than this.
    TURNS_AHEAD = 6  # What is fetched this early has arrived when it is needed.
    LONGEST_IN_RUN = 16  # In quads. A longer column keeps the processor busy by itself.

# These make Knuth's linear congruential generator for 64 bits.
cdef uint64_t MULTIPLIER = 6364136223846793005ULL, INCREMENT = 1442695040888963407ULL


cdef inline void fetch_ahead(CoordinateDescent self, const int *slots, isize i,
                             isize last) noexcept nogil:
    cdef isize s = slots[min(i + 2 * TURNS_AHEAD, last)]
    prefetch(self.coordinates + s)
    prefetch(&self.coordinates[s].merit_per_square)
    prefetch(self.term + s)
    s = slots[min(i + TURNS_AHEAD, last)]
    prefetch(self.columns.quads + self.coordinates[s].write.start)
    prefetch(self.columns.quads + self.coordinates[s].write.start + 2)


cdef class CoordinateDescent(DescentState):
    """The loop that every iterative solver shares. A subclass says what the columns are.

    After each sweep, the coordinates that gained most for their cost get more turns, as in
    Glasmachers and Dogan (2013). Then a line search goes on in the direction of the whole round.
    """

    def __init__(self, Datafit datafit, Penalty penalty):
        DescentState.__init__(self, datafit, penalty)
        cdef isize capacity = self.working_set.capacity
        self.gains_from_good_start = True
        self.expected_sweeps = (
            tuning.easy_sweeps if penalty.is_smooth or self.design.sparse_columns().scaled != NULL
            else tuning.dense_sweeps)
        self.least_merits = self.doubles(capacity)
        self.turn_costs = self.doubles(capacity)
        self.order = self.ints(capacity)
        self.merits = self.doubles(capacity)
        self.starts = <isize *>self.allocate((self.n_outputs + 2) * sizeof(isize))

    cdef int load(self, isize first) except -1 nogil:
        return not_implemented(self, "load")

    cdef int improve_direction(self, isize n_sweeps, bint is_last) except -1 nogil:
        return 0

    cdef double solve_cost(self) except -1 nogil:
        return self.expected_sweeps * (2 * self.datafit.pass_cost()
                                       + tuning.image_entry_cost * self.image_size)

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
            self.find_runs()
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
        self.sweep_cost = tuning.image_entry_cost * self.image_size
        for s in range(self.size):
            self.sweep_cost += self.coordinates[s].cost
            self.turn_costs[s] = self.coordinates[s].cost * self.slots_in_turn(s)
            self.listed[count] = s
            self.variables[count] = self.working_set.variable[s]
            count += self.turn_costs[s] > 0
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
        """Minimise over each in turn, and set its merit. Return the worst KKT ratio met."""
        if self.spectra is not None:
            return self.take_group_turns(slots, count)
        cdef double steps[LONGEST_RUN]
        cdef isize i, s, size, start = 0
        cdef const Coordinate *own
        cdef double *vector = self.vector
        cdef double old, ratio, worst = 0, gap = self.gap
        cdef int run
        # A short column's turn is mostly waiting. Those of a run do not meet, so each stage can be
        # done for them all before the next.
        while start < count:
            run = self.coordinates[slots[start]].run
            size = 0
            while start + size < count and self.coordinates[slots[start + size]].run == run:
                fetch_ahead(self, slots, start + size, count - 1)
                steps[size] = self.columns.dot(self.coordinates[slots[start + size]].read, vector)
                size += 1
            for i in range(size):
                s = slots[start + i]
                own = self.coordinates + s
                old = self.coef[s]
                self.coef[s] = prox(self.term + s, self.gradient[s] + self.diagonal[s] * old
                                    - own.overlap * self.gap - steps[i], own.inverse)
                steps[i] = self.coef[s] - old
                gap -= own.overlap * steps[i]
                ratio = fabs(steps[i]) * own.ratio_per_step
                worst = max(worst, ratio)
                self.merits[start + i] = steps[i] * steps[i] * own.merit_per_square
            for i in range(size):
                if steps[i] != 0:
                    self.columns.add(self.coordinates[slots[start + i]].write, steps[i], vector)
            self.gap = gap
            start += size
        return worst

    cdef void find_runs(self) noexcept nogil:
        """Split `order` into runs of short columns that share no row, and have small means."""
        cdef isize i, start = 0, n_listed = self.starts[self.n_blocks]
        cdef Coordinate *own
        cdef double lag = 0, own_lag
        cdef bint meets
        self.columns.forget_marks()
        for i in range(n_listed):
            own = self.coordinates + self.order[i]
            own_lag = own.overlap * own.overlap / self.diagonal[self.order[i]]
            if self.shuffles or own.write.is_dense or own.write.n_quads > LONGEST_IN_RUN:
                own.run = i
                start = i + 1
                lag = 0
                continue
            lag += own_lag
            meets = self.columns.mark(own.write, i, start)
            if meets or lag > tuning.max_lag or i - start == LONGEST_RUN:
                start = i
                lag = own_lag
            own.run = start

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
        return worst

    cdef int give_extra_turns(self, const int *slots, isize count) except -1 nogil:
        """A slot goes on for as long as it gains more for its cost than the whole sweep did."""
        cdef isize i, n_hot
        cdef double cost, gain = 0, hot_gain = 0, budget = 0
        for i in range(count):
            cost = self.turn_costs[slots[i]]
            gain += self.merits[i] * cost
            budget += cost
        cdef double bar = tuning.min_merit_for_extra_turn * gain / budget
        for i in range(count):
            hot_gain += (self.merits[i] > bar) * self.merits[i] * self.turn_costs[slots[i]]
        if not hot_gain > tuning.min_share_for_extra_turns * gain:
            return 0
        cdef double limit = self.spent + tuning.extra_turns_per_sweep * budget
        while count and self.spent < limit:
            n_hot = 0
            for i in range(count):
                self.listed[n_hot] = slots[i]
                n_hot += self.merits[i] > max(bar, self.least_merits[slots[i]])
            slots = self.listed
            count = n_hot
            self.take_turns(slots, count)
            self.counter.add(Event.extra_turns, count)
            for i in range(count):
                self.spent += self.turn_costs[slots[i]]
        return 0
