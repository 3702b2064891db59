"""Block coordinate descent on whole columns of a model with several outputs."""

from libc.math cimport fabs

from ..datafit.datafit cimport Datafit
from ..penalty.penalty cimport Penalty
from ..penalty.term cimport Term, has_kink, is_unbounded, prox
from ..runtime.basics cimport fill, round_down, sum_of


cdef class BlockDescent(CoordinateDescent):
    """A turn moves all the outputs of a column, which suits a penalty on their norm, and ridge. A
    subclass gives `slopes` and `shift_all`, and a `diagonal` by which a column's outputs may step.
    """

    @staticmethod
    def accepts(Datafit datafit, Penalty penalty):
        return datafit.has_rows() and datafit.n_outputs > 1 and penalty.has_bundles()

    def __init__(self, Datafit datafit, Penalty penalty):
        CoordinateDescent.__init__(self, datafit, penalty)
        self.centres = False
        self.max_diagonal_group = self.n_outputs
        self.has_classes = datafit.loss.shares != NULL

    cdef int apply_pending(self, isize count) except -1 nogil:
        cdef isize first, i = 0
        cdef double *steps = self.group_room.of(self.n_outputs)
        while i < count:
            first = round_down(self.listed[i], self.n_outputs)
            fill(steps, self.n_outputs, 0)
            while i < count and self.listed[i] < first + self.n_outputs:
                steps[self.listed[i] - first] = self.pending[i]
                i += 1
            self.shift_all(first, self.n_outputs, steps)
        return 0

    cdef isize slots_in_turn(self, isize slot) noexcept nogil:
        if slot % self.n_outputs or self.term[slot].group_size == 0:
            return 0
        return max(self.term[slot].group_size, self.n_outputs)

    cdef double take_turns(self, const int *slots, isize count) except -1 nogil:
        return self.take_group_turns(slots, count)

    cdef double update_unit(self, isize slot) except -1 nogil:
        cdef double ratio = (self.update_group(slot) if self.term[slot].group_size > 1
                             else self.update_column(slot))
        if self.has_classes and slot >= self.working_set.n_intercepts:
            self.centre_classes(slot)
        return ratio

    cdef double update_column(self, isize first) except -1 nogil:
        """Step in each output at once, and return the worst KKT ratio that any had."""
        cdef isize k, s
        cdef double *steps = self.group_room.of(self.n_outputs)
        cdef double new, worst = 0
        self.slopes(first, self.n_outputs, steps)
        for k in range(self.n_outputs):
            s = first + k
            new = prox(self.term + s, steps[k] + self.diagonal[s] * self.coef[s],
                       self.coordinates[s].inverse)
            steps[k] = new - self.coef[s]
            self.coef[s] = new
            worst = max(worst, fabs(steps[k]) * self.coordinates[s].ratio_per_step)
        self.shift_all(first, self.n_outputs, steps)
        return worst

    cdef void centre_classes(self, isize first) noexcept nogil:
        """A shift of a column's coefficients in all the classes changes neither the loss nor the
        image. Under ridge or a norm, the best shift centres them."""
        cdef const Term *term = self.term + first
        cdef isize k, s = first, stop = first + self.slots_in_turn(first)
        cdef double mean
        while s < stop and (term.group_size > 1 or not has_kink(term)) and is_unbounded(term):
            mean = sum_of(self.coef + s, self.n_outputs) / self.n_outputs
            for k in range(s, s + self.n_outputs):
                self.coef[k] -= mean
            s += self.n_outputs
