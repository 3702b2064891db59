"""Coordinate descent (Friedman, Hastie and Tibshirani 2010), with extra turns and momentum."""

from libc.math cimport fabs

from ..datafit.datafit cimport Datafit
from ..design.design cimport sort_by_output
from ..penalty.penalty cimport Penalty
from ..penalty.term cimport (list_past_kinks, list_stopped, next_kink, penalty_along, prox,
                             short_of_kink)
from ..runtime.basics cimport copy, fill, not_implemented
from ..runtime.counter cimport Event
from ..runtime.dispatch cimport simd
from ..runtime.memory cimport prefetch
from ..tuning.path_values cimport tuning

cdef enum:
    LONGEST_RUN = 32  # The processor cannot overlap more turns than this.
    TURNS_AHEAD = 6  # What is fetched this early has arrived when it is needed.
    LONGEST_IN_RUN = 16  # In quads. A longer column keeps the processor busy by itself.

# A line has at least this fraction of the curvature that the diagonal gives it. Where the model is
# flat, a search would otherwise follow rounding error.
cdef double LEAST_CURVATURE = 1e-9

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


cdef class CoordinateDescent(InnerSolver):
    """The loop that every iterative solver shares. A subclass says what the columns are.

    After each sweep, the coordinates that gained most for their cost get more turns, as in
    Glasmachers and Dogan (2013). Then a line search goes on in the direction of the whole round.

    The columns are rounded to single precision, but the image is kept in double. So the model is a
    true quadratic, close to the one asked for, and long steps along its flat directions are safe.
    """

    def __init__(self, Datafit datafit, Penalty penalty):
        InnerSolver.__init__(self, datafit, penalty)
        cdef isize capacity = self.working_set.capacity
        self.gains_from_good_start = True
        self.design = datafit.design.per_output()
        self.n_outputs = datafit.n_outputs
        self.n_blocks = 1
        self.centres = self.working_set.n_intercepts or datafit.loss.ignores_shift
        self.expected_sweeps = (
            tuning.easy_sweeps if penalty.is_smooth or self.design.sparse_columns().scaled != NULL
            else tuning.dense_sweeps)
        self.coordinates = <Coordinate *>self.allocate(capacity * sizeof(Coordinate))
        self.spare_coef = self.doubles(capacity)
        self.pending = self.doubles(capacity)
        self.variables = self.ints(capacity)
        self.places = self.ints(capacity)
        self.block_starts = <isize *>self.allocate((self.n_outputs + 2) * sizeof(isize))
        self.least_merits = self.doubles(capacity)
        self.turn_costs = self.doubles(capacity)
        self.order = self.ints(capacity)
        self.hot = self.ints(capacity)
        self.merits = self.doubles(capacity)
        self.starts = <isize *>self.allocate((self.n_outputs + 2) * sizeof(isize))
        self.intercepts = <Coordinate *>self.allocate(self.n_outputs * sizeof(Coordinate))

    cdef int make_images(self, isize size) except -1:
        self.image_size = size
        self.image = self.doubles(size)
        self.earlier_image = self.doubles(size)

    cdef int load(self, isize first) except -1 nogil:
        return not_implemented(self, "load")

    cdef int add_quadratic(self, Line *line) except -1 nogil:
        return not_implemented(self, "add_quadratic")

    cdef void open_vector(self, int block) noexcept nogil:
        self.vector = self.image

    cdef void close_vector(self, int block) noexcept nogil:
        pass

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
            self.accelerate()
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
            self.hot[count] = s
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
            self.hot[count] = s
            self.variables[count] = self.working_set.variable[s]
            count += self.turn_costs[s] > 0
        sort_by_output(self.variables, 0, count, self.n_blocks, self.starts, self.order)
        for s in range(count):
            self.order[s] = self.hot[self.order[s]]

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
        cdef double cost, gain = 0, budget = 0
        for i in range(count):
            cost = self.turn_costs[slots[i]]
            gain += self.merits[i] * cost
            budget += cost
        cdef double bar = tuning.min_merit_for_extra_turn * gain / budget
        cdef double limit = self.spent + tuning.extra_turns_per_sweep * budget
        while count and self.spent < limit:
            n_hot = 0
            for i in range(count):
                self.hot[n_hot] = slots[i]
                n_hot += self.merits[i] > max(bar, self.least_merits[slots[i]])
            slots = self.hot
            count = n_hot
            self.take_turns(slots, count)
            self.counter.add(Event.extra_turns, count)
            for i in range(count):
                self.spent += self.turn_costs[slots[i]]
        return 0

    cdef double slope(self, isize slot) except? -1 nogil:
        cdef const Coordinate *own = self.coordinates + slot
        return (self.gradient[slot] - self.columns.dot(own.read, self.vector)
                - own.overlap * self.gap)

    cdef int shift(self, isize slot, double step) except -1 nogil:
        self.columns.add(self.coordinates[slot].write, step, self.vector)
        self.gap -= self.coordinates[slot].overlap * step
        return 0

    cdef int apply_pending(self, isize count) except -1 nogil:
        """Bring the image up to date with some steps that `coef` has taken. `hot` lists their
        slots, in order, and `pending` their sizes."""
        cdef isize i
        cdef int block
        cdef int *places = self.places
        for i in range(count):
            self.variables[i] = self.working_set.variable[self.hot[i]]
        sort_by_output(self.variables, 0, count, self.n_blocks, self.block_starts, places)
        for block in range(self.n_blocks):
            if self.block_starts[block] < self.block_starts[block + 1]:
                self.open_block(block)
                for i in range(self.block_starts[block], self.block_starts[block + 1]):
                    self.shift(self.hot[places[i]], self.pending[places[i]])
                self.close_block(block)
        return 0

    # The rest is the line search from the last round's result through this one's.

    cdef int accelerate(self) except -1 nogil:
        cdef Line line
        cdef double momentum = 0
        self.forget_stopped()
        self.measure_line(&line)
        if line.fall > 0 and line.curvature > 0:
            momentum = line.fall / line.curvature
        if momentum > tuning.max_momentum:  # So long a step must not cross a kink.
            momentum = min(momentum, max(tuning.max_momentum, self.room_to_go_on()))
        self.go_on(momentum)
        if not self.stop_at_kinks():
            return 0
        # What is left of the step may overshoot, which is seen from where it began.
        self.swap_with_earlier()
        self.measure_line(&line)
        if -2 * line.fall > line.curvature:
            self.swap_with_earlier()
        else:
            self.go_on(min(line.fall, 0.0) / line.curvature if line.curvature > 0 else 0)
        return 0

    cdef int forget_stopped(self) except -1 nogil:
        """Take out of the direction whatever has just come to rest at a kink."""
        cdef isize i, s
        cdef isize count = list_stopped(self.term, self.coef, self.earlier_coef, self.size,
                                        self.hot)
        if count == 0:
            return 0
        for i in range(count):
            s = self.hot[i]
            self.pending[i] = self.coef[s] - self.earlier_coef[s]
            self.earlier_coef[s] = self.coef[s]
        self.swap_with_earlier()
        self.apply_pending(count)
        self.swap_with_earlier()
        return 0

    cdef int stop_at_kinks(self) except -1 nogil:
        """Bring back each coefficient that has gone past one, and say whether any had."""
        cdef isize i, s
        cdef isize count = list_past_kinks(self.term, self.coef, self.earlier_coef, self.size,
                                           self.hot)
        for i in range(count):
            s = self.hot[i]
            self.pending[i] = -self.coef[s]
            self.coef[s] = short_of_kink(self.term + s, self.earlier_coef[s], self.coef[s])
            self.pending[i] += self.coef[s]
        self.apply_pending(count)
        return count > 0

    cdef int measure_line(self, Line *line) except -1 nogil:
        cdef isize s
        cdef double step, fall = 0, square = 0
        for s in range(self.size):
            step = self.coef[s] - self.earlier_coef[s]
            fall += step * self.gradient[s]
            square += step * step * self.diagonal[s]
        line[0] = penalty_along(self.term, self.coef, self.earlier_coef, self.size)
        line.fall += fall
        line.curvature += LEAST_CURVATURE * square
        return self.add_quadratic(line)

    cdef double room_to_go_on(self) noexcept nogil:
        """The momentum at which the first coefficient meets a kink."""
        cdef isize s
        cdef double step, kink, room = tuning.max_clear_momentum
        for s in range(self.size):
            step = self.coef[s] - self.earlier_coef[s]
            if step != 0 and self.term[s].group_size != 1:  # A norm's curvature soon changes.
                return 0
            if step != 0:
                kink = next_kink(self.term + s, self.coef[s], step)
                room = min(room, (kink - self.coef[s]) / step)
        return room

    cdef void go_on(self, double momentum) noexcept nogil:
        simd.go_on(self.coef, self.earlier_coef, momentum, self.size)
        simd.go_on(self.image, self.earlier_image, momentum, self.image_size)

    cdef void swap_with_earlier(self) noexcept nogil:
        self.image, self.earlier_image = self.earlier_image, self.image
        self.coef, self.earlier_coef = self.earlier_coef, self.coef
