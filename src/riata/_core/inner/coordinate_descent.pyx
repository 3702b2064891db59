"""Coordinate descent on the rows (Friedman, Hastie and Tibshirani 2010), with momentum."""

from libc.math cimport fabs, sqrt
from libc.string cimport memset

from ..datafit.datafit cimport Datafit
from ..penalty.penalty cimport Penalty
from ..penalty.term cimport LineDerivatives, Term, has_kink, is_unbounded, penalty_along, prox
from ..runtime.basics cimport TINY, copy, fill, not_implemented, sum_of
from ..runtime.counter cimport Event
from ..runtime.dispatch cimport simd
from ..tuning.path_values cimport tuning
from .inner_solver cimport apply_momentum, best_momentum

# These make Knuth's linear congruential generator for 64 bits.
cdef uint64_t MULTIPLIER = 6364136223846793005ULL, INCREMENT = 1442695040888963407ULL


cdef class CoordinateDescent(InnerSolver):
    """It never forms the Hessian A'A, but sweeps over the weighted columns A, and keeps A times the
    step. Single precision will do for both, since its errors are relative to the step.

    Each column is centred under the frozen weights, which parts it from the intercept.
    """

    def __init__(self, Datafit datafit, Penalty penalty):
        InnerSolver.__init__(self, datafit, penalty)
        cdef isize capacity = self.working_set.capacity
        self.gains_from_good_start = True
        self.design = datafit.design.per_output()
        self.n_rows = datafit.n_rows
        self.n_outputs = datafit.n_outputs
        self.height = self.design.n_rows
        self.centres = self.working_set.n_intercepts or datafit.loss.ignores_shift
        self.centres_outputs = datafit.loss.ignores_common_shift
        self.output = self.ints(capacity)
        self.weighted_mean = self.doubles(capacity)
        self.earlier_coef = self.doubles(capacity)
        self.cache = <StepCache *>self.allocate(capacity * sizeof(StepCache))
        self.order = self.ints(capacity)
        self.mass = self.doubles(self.n_outputs)
        self.level = self.doubles(self.n_outputs)
        self.earlier_level = self.doubles(self.n_outputs)
        self.root_weight = self.doubles(self.n_rows)
        self.image = self.floats(self.n_rows + PADDING)
        self.earlier_image = self.floats(self.n_rows)
        self.image_step = self.floats(self.n_rows)

    cdef int load(self, isize first) except -1 nogil:
        return not_implemented(self, "load")

    cdef double solve_cost(self) except -1 nogil:
        return self.expected_sweeps * self.datafit.pass_cost()

    cdef double restart_cost(self) except -1 nogil:
        return (tuning.passes_to_pack * self.datafit.pass_cost()
                + tuning.packing_row_cost * self.n_rows)

    cdef double last_cost(self) except -1 nogil:
        return self.spent

    cdef int was_abandoned(self, double rival_cost) except -1 nogil:
        self.expected_sweeps = max(self.expected_sweeps, rival_cost / self.datafit.pass_cost(),
                                   self.spent / self.sweep_cost)
        return 0

    cdef double accuracy_for(self, double kkt_ratio) except -1 nogil:
        """It is an inexact Newton method's forcing term (Dembo, Eisenstat and Steihaug 1982)."""
        return max(tuning.sweep_accuracy, kkt_ratio * (
            tuning.sweep_forcing_quadratic if self.datafit.is_quadratic else tuning.sweep_forcing))

    cdef int extend(self) except -1 nogil:
        cdef isize i
        if self.size == 0:
            for i in range(self.n_rows):
                self.root_weight[i] = sqrt(self.weights[i])
            for i in range(self.n_outputs):
                self.mass[i] = max(sum_of(self.weights + i * self.height, self.height), TINY)
        for i in range(self.size, self.working_set.size):
            self.output[i] = i % self.n_outputs
        return self.load(max(self.size, self.working_set.n_intercepts))

    cdef int descend(self, const double *anchor, double budget) except -1 nogil:
        cdef isize count = 0
        cdef double worst
        cdef bint is_shuffled
        self.begin(anchor)
        while True:
            # Groups gain more from momentum in a fixed order, until that proves slow.
            self.has_left_fixed_order |= (self.spectra is None
                                          or count > tuning.group_sweeps_in_fixed_order)
            is_shuffled = self.shuffles and self.has_left_fixed_order
            if is_shuffled:
                self.shuffle()
            if self.spectra is None:
                worst = self.sweep()
            else:
                worst = self.sweep_groups(self.working_set.n_intercepts,
                                          self.order if is_shuffled else NULL)
            count += 1
            self.spent += self.sweep_cost
            self.counter.add(Event.sweeps, 1)
            self.threads.poll(self.sweep_cost + self.n_rows)
            if worst <= 1 or self.spent > budget or count == tuning.max_sweeps:
                break
            self.go_on(self.momentum())
        if self.working_set.n_intercepts:
            self.settle_intercepts(anchor)
        if self.centres_outputs:
            self.centre_outputs()
        return 0

    cdef int begin(self, const double *anchor) except -1 nogil:
        cdef isize s, first = self.working_set.n_intercepts
        cdef double curvature
        self.spent = 0
        self.unit = TINY  # It keeps `image` within the range of single precision.
        for s in range(first, self.size):
            if first:
                self.gradient[s] -= self.weighted_mean[s] * self.gradient[self.output[s]]
            self.unit = max(self.unit, fabs(self.gradient[s]), fabs(self.coef[s] - anchor[s]))
            curvature = self.diagonal[s] / (1 if self.shuffles else tuning.over_relaxation)
            self.cache[s] = StepCache(
                curvature=curvature, inverse=1 / (curvature + self.ridge[s]),
                ratio_per_step=(curvature + self.ridge[s]) / self.term[s].tolerance)
        self.inverse_unit = 1 / self.unit
        fill(self.level, self.n_outputs, 0)
        fill(self.earlier_level, self.n_outputs, 0)
        memset(self.image, 0, (self.n_rows + PADDING) * sizeof(float))
        memset(self.earlier_image, 0, self.n_rows * sizeof(float))
        copy(self.coef, self.earlier_coef, self.size)
        self.leave_anchor(anchor, first)
        self.go_on(0)
        return 0

    cdef double sweep(self) except -1 nogil:
        """Update each coefficient once. Return the worst KKT residual met, over its tolerance."""
        cdef isize i, s
        cdef double old, new, worst = 0
        for i in range(self.working_set.n_intercepts, self.size):
            s = self.order[i] if self.shuffles else i
            old = self.coef[s]
            new = prox(self.term + s, self.slope(s) + self.cache[s].curvature * old,
                       self.cache[s].inverse)
            if old != 0 or new != 0:  # The first test is known early, so a wrong guess is cheap.
                self.coef[s] = new
                self.shift(s, new - old)
                worst = max(worst, fabs(new - old) * self.cache[s].ratio_per_step)
        return worst

    cdef void shuffle(self) noexcept nogil:
        """In a fixed order, descent on columns that share a factor is slower by far."""
        cdef isize s, other, first = self.working_set.n_intercepts
        for s in range(first, self.size):
            self.random = self.random * MULTIPLIER + INCREMENT
            other = first + ((self.random >> 32) * <uint64_t>(s - first + 1) >> 32)
            self.order[s] = s
            self.order[s], self.order[other] = self.order[other], s

    cdef double momentum(self) noexcept nogil:
        """How far the model falls on the line from the last sweep's result through this one's."""
        cdef isize s, n = self.n_rows, first = self.working_set.n_intercepts
        cdef float *image_step = self.image_step
        cdef double step, square = self.unit * self.unit
        cdef LineDerivatives line = penalty_along(self.term + first, self.coef + first,
                                                  self.earlier_coef + first, self.size - first)
        for s in range(n):
            image_step[s] = self.image[s] - self.earlier_image[s]
        line.fall -= square * simd.dot_float(self.image, image_step, n)
        line.curvature += square * simd.dot_float(image_step, image_step, n)
        for s in range(self.n_outputs):
            step = self.level[s] - self.earlier_level[s]
            line.fall += self.level[s] * step
            line.curvature -= step * step
        for s in range(first, self.size):
            line.fall += (self.coef[s] - self.earlier_coef[s]) * self.gradient[s]
        return best_momentum(line)

    cdef void go_on(self, double momentum) noexcept nogil:
        """Go on in the direction of the last sweep."""
        cdef isize i, first = self.working_set.n_intercepts
        cdef float value, factor = momentum
        apply_momentum(self.coef + first, self.earlier_coef + first, self.size - first, momentum)
        apply_momentum(self.level, self.earlier_level, self.n_outputs, momentum)
        for i in range(self.n_rows):
            value = self.image[i]
            self.image[i] += factor * (value - self.earlier_image[i])
            self.earlier_image[i] = value

    cdef void settle_intercepts(self, const double *anchor) noexcept nogil:
        """They take up what the centring of the columns left out."""
        cdef isize s, first = self.working_set.n_intercepts
        for s in range(first):
            self.coef[s] = anchor[s] + self.gradient[s] / self.mass[s]
        for s in range(first, self.size):
            self.coef[self.output[s]] -= self.weighted_mean[s] * (self.coef[s] - anchor[s])

    cdef void centre_outputs(self) noexcept nogil:
        """A shift of a column's coefficients for all the outputs leaves the loss alone, which
        sweeps cannot see. Under ridge or a norm, the best shift centres them."""
        cdef isize k, count = self.n_outputs, s = self.working_set.n_intercepts
        cdef const Term *term
        cdef double mean
        while s < self.size:
            term = self.term + s
            if (self.spectra is not None or not has_kink(term)) and is_unbounded(term):
                mean = sum_of(self.coef + s, count) / count
                for k in range(s, s + count):
                    self.coef[k] -= mean
            s += count
