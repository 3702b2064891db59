"""The loss of the proportional hazards model (Cox 1972), with Efron's or Breslow's ties."""

import numpy as np

cimport cython
from libc.math cimport INFINITY, exp, fabs, log
from libc.string cimport memcpy, memset

from ..runtime.basics cimport copy, fill, isize, sum_of
from ..runtime.dispatch cimport Totals, simd
from .late_entry cimport NO_RISK, Instant, LateEntry, Subject
from .loss cimport NEGLIGIBLE_SETBACK, Change, Loss


@cython.final
cdef class CoxLoss(Loss):
    """Minus the log partial likelihood, in linear time. `y` marks the events.

    Its own arrays go by subject, in the order of their last instants, so every pass runs straight.
    """

    cdef object arguments
    cdef Subject *subjects
    cdef const int *opens  # By instant: whether it is the first of its stratum.
    cdef isize n_subjects, n_instants
    cdef bint efron
    cdef int *n_tied
    cdef double *tied_weight
    cdef LateEntry late  # It is None unless some row enters late.
    cdef double *log_unit
    cdef double *values
    # By subject: its risk in the unit of its last instant (with late entry, of its two cells); and
    # its expected number of events.
    cdef double *risks
    cdef double *frozen_risks
    cdef Instant *instants
    cdef Instant *frozen
    cdef Instant *scratch

    def __init__(self, events, weights, offset, const int[::1] before, const int[::1] last,
                 const int[::1] opens, bint efron):
        """A row whose `last` is -1 is never at risk."""
        Loss.__init__(self, events, weights, offset)
        cdef isize i, t, count = len(opens)
        self.arguments = events, weights, offset, before, last, opens, efron
        self.opens = &opens[0] if count else NULL
        self.n_instants = count
        self.efron = efron
        self.couples_rows = self.ignores_shift = True
        self.list_subjects(&before[0], &last[0])
        cdef isize n = self.n_subjects
        self.n_tied = self.ints(count)
        self.tied_weight = self.filled(count, 0)
        self.log_unit = self.doubles(2 * count)
        self.risks = self.doubles(6 * n)
        self.frozen_risks = self.risks + 3 * n
        self.values = self.doubles(n)
        self.instants = <Instant *>self.allocate(3 * count * sizeof(Instant))
        self.frozen = self.instants + count
        self.scratch = self.instants + 2 * count
        if np.max(before) >= 0:
            self.late = LateEntry()
            self.late.index(self.subjects, n, self.opens, count)
        self.curvature_bound_is_close = self.late is None and np.count_nonzero(opens) == 1
        memset(self.n_tied, 0, count * sizeof(int))
        for i in range(n):
            if self.subjects[i].is_event:
                self.n_tied[self.subjects[i].last] += 1
                self.tied_weight[self.subjects[i].last] += self.subjects[i].weight
        for t in range(count):
            for i in range(self.n_steps(t)):
                self.saturated_loss += self.tied_weight[t] / self.n_steps(t) * log(
                    self.tied_weight[t] * (1 - i / <double>self.n_steps(t)))

    cdef int list_subjects(self, const int *before, const int *last) except -1:
        cdef isize i, t
        cdef int *place = self.ints(self.n_instants + 1)
        memset(place, 0, (self.n_instants + 1) * sizeof(int))
        for i in range(self.n_rows):
            place[last[i] + 1] += last[i] >= 0 and self.weights[i] > 0
        for t in range(self.n_instants):
            place[t + 1] += place[t]
        self.n_subjects = place[self.n_instants]
        self.subjects = <Subject *>self.allocate(self.n_subjects * sizeof(Subject))
        for i in range(self.n_rows):
            if last[i] >= 0 and self.weights[i] > 0:
                self.subjects[place[last[i]]] = Subject(i, before[i], last[i], self.y[i] > 0,
                                                        self.weights[i])
                place[last[i]] += 1
        self.release(place)
        return 0

    def log_hazards(self, eta):
        """The logarithm of the cumulative hazard at each instant, for a row whose eta is 0."""
        self.derivatives(eta)
        cdef double[::1] out = np.empty(self.n_instants)
        cdef double own, before = -INFINITY
        cdef isize t
        for t in range(self.n_instants):
            own = log(self.instants[t].step) - self.log_unit[t] if self.n_tied[t] else -INFINITY
            if not self.opens[t] and before > -INFINITY:
                own = max(own, before) + log(1 + exp(-fabs(own - before)))
            out[t] = before = own
        return out.base

    cdef Loss for_another_thread(self):
        return CoxLoss(*self.arguments)

    cdef double free_side(self, isize row) noexcept nogil:
        return -(self.y[row] == 0)

    cdef inline int n_steps(self, isize t) noexcept nogil:
        return self.n_tied[t] if self.efron else min(self.n_tied[t], 1)

    cdef void set_log_risks(self, const double *eta) noexcept nogil:
        """Set the units, and write the logarithms of the rows' risks in them."""
        cdef isize i, t, n = self.n_subjects, count = self.n_instants
        cdef const Subject *subjects = self.subjects
        cdef double *unit = self.log_unit
        cdef double *carry = unit + count
        for i in range(n):
            self.values[i] = eta[subjects[i].row]
        if self.late is not None:
            self.late.set_log_risks(self.values, unit, self.risks)
            return
        fill(unit, count, NO_RISK)
        for i in range(n):
            unit[subjects[i].last] = max(unit[subjects[i].last], self.values[i])
        for t in range(count - 2, -1, -1):
            if not self.opens[t + 1]:
                unit[t] = max(unit[t], unit[t + 1])
        for t in range(count):
            carry[t] = min(unit[min(t + 1, count - 1)] - unit[t], 0.0)
        simd.exponentiate(carry, count)
        for t in range(count):
            self.instants[t].carry = carry[t] if t + 1 < count and not self.opens[t + 1] else 0
        for i in range(n):
            self.risks[i] = self.values[i] - unit[subjects[i].last]

    cdef inline const double *late_scales(self, const Instant *units) noexcept nogil:
        return self.late.frozen_scales if units == self.frozen else self.late.scales

    cdef void sum_risks(self, const double *risks, const double *vector, const Instant *units,
                        Instant *out) noexcept nogil:
        """Sum each instant's weighted risks, times the `vector` by subject if there is one."""
        cdef isize i, t
        cdef double risk, total = 0
        cdef const Subject *subject
        for t in range(self.n_instants):
            out[t].at_risk = out[t].dying = 0
        if self.late is not None:
            self.late.sum_risks(risks, vector, self.late_scales(units), out)
            return
        for i in range(self.n_subjects):
            subject = self.subjects + i
            risk = risks[i] * subject.weight * (vector[i] if vector else 1)
            out[subject.last].dying += risk * subject.is_event
            out[subject.last].at_risk += risk
        for t in range(self.n_instants - 1, -1, -1):
            total = out[t].at_risk = out[t].at_risk + units[t].carry * total

    cdef void sum_hazards(self, const Instant *units, Instant *out) noexcept nogil:
        cdef isize t
        cdef double carried = 0
        if self.late is not None:
            self.late.sum_hazards(self.late_scales(units), out)
            return
        for t in range(self.n_instants):
            out[t].hazard = carried + out[t].step
            carried = out[t].hazard * units[t].carry

    cdef inline double exposure(self, isize i, const double *risks, const Instant *units,
                                const Instant *sums) noexcept nogil:
        """A subject's weighted risk times the hazard that it lives through."""
        cdef const Subject *subject = self.subjects + i
        cdef double relief = sums[subject.last].relief * subject.is_event
        if self.late is not None:
            return subject.weight * self.late.exposure(i, risks, self.late_scales(units), relief)
        return subject.weight * risks[i] * (sums[subject.last].hazard - relief)

    cdef int evaluate(self, isize first, isize count, const double *eta, double *residual,
                      double *curvature, Totals *totals) except -1 nogil:
        cdef isize i, t, n = self.n_subjects
        cdef int step, n_steps
        cdef double fraction, weight, denominator, inverse, loss = 0
        cdef Instant *instant
        self.set_log_risks(eta)
        for i in range(n):
            loss -= self.subjects[i].weight * self.subjects[i].is_event * (
                self.values[i] - self.log_unit[self.subjects[i].last])
        simd.exponentiate(self.risks, n if self.late is None else 2 * n)
        self.sum_risks(self.risks, NULL, self.instants, self.instants)
        for t in range(self.n_instants):
            instant = self.instants + t
            n_steps = self.n_steps(t)
            instant.step = instant.relief = 0
            instant.second[0] = instant.second[1] = instant.second[2] = 0
            for step in range(n_steps):
                fraction = step / <double>n_steps
                weight = self.tied_weight[t] / n_steps
                denominator = instant.at_risk - fraction * instant.dying
                loss += weight * log(denominator)
                inverse = 1 / denominator
                instant.step += weight * inverse
                instant.relief += weight * inverse * fraction
                inverse *= weight * inverse
                instant.second[0] += inverse
                instant.second[1] += inverse * fraction
                instant.second[2] += inverse * fraction * fraction
        self.sum_hazards(self.instants, self.instants)
        fill(curvature, count, 0)
        for i in range(n):
            self.risks[2 * n + i] = max(self.exposure(i, self.risks, self.instants, self.instants),
                                        0.0)
            curvature[self.subjects[i].row] = self.risks[2 * n + i]
        for i in range(count):
            residual[i] = self.weights[i] * self.y[i] - curvature[i]
        totals.loss += loss
        totals.curvature += sum_of(curvature, count)
        return 0

    cdef void freeze(self) noexcept nogil:
        copy(self.risks, self.frozen_risks, 3 * self.n_subjects)
        memcpy(self.frozen, self.instants, self.n_instants * sizeof(Instant))
        if self.late is not None:
            self.late.freeze()

    cdef void hessian_product(self, const double *curvature, double *vector) noexcept nogil:
        cdef isize i, t, n = self.n_subjects
        cdef const double *second
        cdef Instant *sums = self.scratch
        for i in range(n):
            self.values[i] = vector[self.subjects[i].row]
        self.sum_risks(self.frozen_risks, self.values, self.frozen, sums)
        for t in range(self.n_instants):
            second = self.frozen[t].second
            sums[t].step = second[0] * sums[t].at_risk - second[1] * sums[t].dying
            sums[t].relief = second[1] * sums[t].at_risk - second[2] * sums[t].dying
        self.sum_hazards(self.frozen, sums)
        fill(vector, self.n_rows, 0)
        for i in range(n):
            vector[self.subjects[i].row] = (
                self.frozen_risks[2 * n + i] * self.values[i]
                - self.exposure(i, self.frozen_risks, self.frozen, sums))

    cdef Change measure_change(self, const double *before, const double *after) noexcept nogil:
        """Nothing is against it if every event rose at least as much as each row at risk then."""
        cdef isize i, t
        cdef double toward = 0, largest = 0, margin
        for t in range(self.n_instants):
            self.scratch[t].dying = INFINITY
        for i in range(self.n_subjects):
            t = self.subjects[i].last
            self.values[i] = after[self.subjects[i].row] - before[self.subjects[i].row]
            largest = max(largest, fabs(self.values[i]))
            if self.subjects[i].is_event:
                self.scratch[t].dying = min(self.scratch[t].dying, self.values[i])
        for i in range(self.n_subjects):
            t = self.subjects[i].last
            while t > self.subjects[i].before:
                margin = self.scratch[t].dying - self.values[i]
                if margin < -NEGLIGIBLE_SETBACK * largest:
                    return Change(0, largest)
                toward = max(toward, margin) if self.n_tied[t] else toward
                t = -1 if self.opens[t] else t - 1
        return Change(toward, 0)
