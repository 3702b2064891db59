"""What all inner solvers share. `inner_solver.pxd` describes the interface."""

cimport cython
from libc.math cimport INFINITY, fabs, sqrt
from libc.string cimport memset

from ..linalg.eigen cimport symmetric_eigen
from ..penalty.penalty cimport Penalty
from ..penalty.term cimport (add_norms_along, group_prox, has_kink, is_free, kink_of, prox,
                             rescaled, ridge_of, within_bounds, worst_kkt_ratio)
from ..runtime.basics cimport TINY, fill, not_implemented
from ..runtime.counter cimport Event
from ..runtime.dispatch cimport SlotTerms, simd
from ..tuning.machine_values cimport machine
from ..tuning.path_values cimport tuning

# A group's eigenvalues are raised to this fraction of the largest, since the Hessian's entries may
# be in single precision.
cdef double LEAST_EIGENVALUE = 1e-7
# A probe is at most this many times the slopes, whatever the curvature.
cdef double LONGEST_PROBE = 1e12
cdef double GOLDEN_RATIO = 1.618033988749895


@cython.final
cdef class GroupSpectra(Arena):
    """Keeps each group's eigenvalues and eigenvectors until the Hessian changes."""

    def __init__(self, isize n_slots):
        self.place = <isize *>self.allocate(n_slots * sizeof(isize))

    cdef void forget(self, isize first, isize size) noexcept nogil:
        memset(self.place + first, -1, (size - first) * sizeof(isize))
        if first == 0:
            self.used = 0

    cdef int make_room(self, isize first, isize group_size, bint has_vectors) except -1 nogil:
        cdef isize size = 1 + group_size * (1 + has_vectors * group_size)
        if self.used + size > self.capacity:
            self.capacity = 2 * (self.used + size)
            self.store = <double *>self.enlarge(self.store, self.used * sizeof(double),
                                                self.capacity * sizeof(double))
        self.place[first] = self.used
        self.store[self.used] = has_vectors
        self.used += size
        return 0

    cdef Spectrum find(self, isize first, isize group_size) noexcept nogil:
        cdef double *kept = self.store + self.place[first]
        cdef double *vectors = kept + 1 + group_size if kept[0] else NULL
        return Spectrum(kept + 1, vectors)


cdef class InnerSolver(Arena):
    def __init__(self, Datafit datafit, Penalty penalty):
        cdef isize capacity = datafit.working_set.capacity
        self.datafit = datafit
        self.working_set = datafit.working_set
        self.threads = datafit.threads
        self.counter = datafit.counter
        self.term = <Term *>self.allocate(capacity * sizeof(Term))
        self.kink = self.doubles(capacity)
        self.ridge = self.doubles(capacity)
        self.diagonal = self.doubles(capacity)
        self.gradient = self.doubles(capacity)
        self.group_room = Scratch()
        if penalty.has_groups():
            self.spectra = GroupSpectra(capacity)
            self.probe_room = Scratch()
            self.eigen_room = Scratch()

    cdef int extend(self) except -1 nogil:
        return not_implemented(self, "extend")

    cdef int descend(self, const double *anchor, double budget) except -1 nogil:
        return not_implemented(self, "descend")

    cdef double slope(self, isize slot) except? -1 nogil:
        return not_implemented(self, "slope")

    cdef int shift(self, isize slot, double step) except -1 nogil:
        return not_implemented(self, "shift")

    cdef double solve_cost(self) except -1 nogil:
        return not_implemented(self, "solve_cost")

    cdef double restart_cost(self) except -1 nogil:
        return not_implemented(self, "restart_cost")

    cdef double last_cost(self) except -1 nogil:
        return not_implemented(self, "last_cost")

    cdef double accuracy_for(self, double kkt_ratio) except -1 nogil:
        return not_implemented(self, "accuracy_for")

    cdef int has_dependent_slots(self) except -1 nogil:
        return not_implemented(self, "has_dependent_slots")

    cdef int slopes(self, isize first, isize count, double *out) except -1 nogil:
        cdef isize a
        for a in range(count):
            out[a] = self.slope(first + a)
        return 0

    cdef int shift_all(self, isize first, isize count, const double *steps) except -1 nogil:
        cdef isize a
        for a in range(count):
            if steps[a] != 0:
                self.shift(first + a, steps[a])
        return 0

    cdef int write_block(self, isize first, isize count, double *out) except -1 nogil:
        cdef isize a
        for a in range(count):
            fill(out, count, 0)
            out[a] = 1
            self.probe(first, count, out, out)
            out += count
        return 0

    cdef int retain(self, const int *kept, isize count) except -1 nogil:
        self.size = 0
        return 0

    cdef int was_abandoned(self, double rival_cost) except -1 nogil:
        return 0

    cdef void restart(self, const double *weights) noexcept nogil:
        self.weights = weights
        self.size = 0

    cdef int minimise(self, Request request, double *out) except -1 nogil:
        cdef isize s
        cdef const Term *term
        cdef const double *anchor = request.anchor.coef
        cdef const double *current = self.working_set.coef
        cdef double damping, inverse = 1 / request.scale
        if self.size < self.working_set.size:
            if self.spectra is not None:
                self.spectra.forget(self.size, self.working_set.size)
            self.extend()
            self.size = self.working_set.size
        self.n_solves += 1
        self.coef = out
        self.rounding_error = self.working_set.rounding_error * inverse
        for s in range(self.size):
            term = self.working_set.term + s
            # The anchor is a guess, so it is a start only on the current fit's side of each kink.
            out[s] = within_bounds(term, anchor[s])
            if not is_free(term, current[s]):
                out[s] = current[s]
            elif has_kink(term) and (out[s] > 0) != (current[s] > 0):
                out[s] = 0
            damping = request.damping * inverse if s >= self.working_set.n_intercepts else 0
            self.term[s] = rescaled(
                term[0], inverse, damping,
                max(term.tolerance * request.accuracy * inverse, self.rounding_error / 2))
            self.kink[s] = kink_of(self.term + s)
            self.ridge[s] = ridge_of(self.term + s)
            self.gradient[s] = request.anchor.gradient[s] * inverse
            if damping:
                self.gradient[s] += damping * anchor[s]
        return self.descend(anchor, request.budget)

    cdef int leave_anchor(self, const double *anchor, isize first) except -1 nogil:
        """Take account of where the start differs from the anchor."""
        cdef isize s
        for s in range(first, self.size):
            if self.coef[s] != anchor[s]:
                self.shift(s, self.coef[s] - anchor[s])
        return 0

    cdef Line slots_along(self, const double *earlier, double diagonal_share) noexcept nogil:
        """The derivatives of the penalty and of `gradient`'s linear term, going on the way that
        `coef` came from `earlier`. A share of the Hessian's diagonal counts as curvature."""
        cdef Line line = Line(0, 0)
        cdef SlotTerms terms = SlotTerms(size=self.size, gradient=self.gradient, l1=self.kink,
                                         l2=self.ridge, diagonal=self.diagonal,
                                         diagonal_share=diagonal_share)
        simd.slots_along(&terms, self.coef, earlier, &line)
        if self.spectra is not None:
            add_norms_along(self.term, self.coef, earlier, self.size, &line)
        return line

    cdef double update(self, isize slot, double slope) except? -1 nogil:
        """Minimise over one coefficient, and return the step."""
        cdef double old = self.coef[slot]
        self.coef[slot] = prox(self.term + slot, slope + self.diagonal[slot] * old,
                               1 / (self.diagonal[slot] + self.ridge[slot]))
        if self.coef[slot] != old:
            self.shift(slot, self.coef[slot] - old)
        return self.coef[slot] - old

    cdef double update_group(self, isize first) except -1 nogil:
        """Minimise over one group, and return the KKT residual that it had, over its tolerance."""
        cdef const Term *term = self.term + first
        cdef isize a, size = term.group_size
        cdef double *coef = self.coef + first
        cdef double *slopes = self.group_room.of(3 * size)
        cdef double *new = slopes + size
        self.slopes(first, size, slopes)
        cdef double ratio = worst_kkt_ratio(term, coef, slopes, size, 0, new)
        if ratio < tuning.min_ratio_to_update_group:
            return ratio
        cdef Spectrum spectrum
        self.find_spectrum(first, &spectrum)
        group_prox(term, spectrum.values, spectrum.vectors, coef, slopes, new + size, new)
        for a in range(size):
            slopes[a] = new[a] - coef[a]
            coef[a] = new[a]
        self.shift_all(first, size, slopes)
        return ratio

    cdef double update_unit(self, isize slot) except -1 nogil:
        """As `update_group`, for a group or a single coefficient."""
        if self.term[slot].group_size > 1:
            return self.update_group(slot)
        cdef double step = self.update(slot, self.slope(slot))
        return fabs(step) * (self.diagonal[slot] + self.ridge[slot]) / self.term[slot].tolerance

    cdef double sweep_groups(self) except -1 nogil:
        """One cycle of block coordinate descent. It returns the worst KKT ratio that it met."""
        cdef isize s
        cdef double worst = 0
        for s in range(self.size):
            if self.term[s].group_size:
                worst = max(worst, self.update_unit(s))
        return worst

    cdef int find_spectrum(self, isize first, Spectrum *out) except -1 nogil:
        """It is found when the group first moves. A large group whose columns are nearly
        orthogonal, as a factor's are, steps by a multiple of its diagonal."""
        cdef isize a, size = self.term[first].group_size
        cdef double excess = INFINITY
        if size <= self.max_diagonal_group:
            out[0] = Spectrum(self.diagonal + first, NULL)
            return 0
        if self.spectra.place[first] >= 0:
            out[0] = self.spectra.find(first, size)
            return 0
        if size >= tuning.min_group_to_try_diagonal:
            excess = self.excess_over_diagonal(first, size)
        self.spectra.make_room(first, size, excess > max(tuning.max_excess_over_diagonal,
                                                         size / tuning.slots_per_excess))
        out[0] = self.spectra.find(first, size)
        if out.vectors == NULL:
            for a in range(size):
                out.values[a] = max(excess, 1.0) * self.diagonal[first + a]
            return 0
        self.counter.add(Event.group_spectra, 1)
        self.write_block(first, size, out.vectors)
        symmetric_eigen(out.vectors, size, out.values, self.eigen_room, self.threads)
        for a in range(size):
            out.values[a] = max(out.values[a], LEAST_EIGENVALUE * out.values[size - 1], TINY)
        return 0

    cdef int probe(self, isize first, isize count, const double *vector,
                   double *out) except -1 nogil:
        """Multiply by a group's block of the Hessian, by taking a step and seeing what it does.
        The step changes the slopes by about their own size, so that it costs few digits."""
        cdef isize a
        cdef double *before = self.probe_room.of(2 * count)
        cdef double *steps = before + count
        cdef double largest = TINY, effect = TINY
        self.slopes(first, count, before)
        for a in range(count):
            largest = max(largest, fabs(before[a]))
            effect = max(effect, fabs(vector[a]) * self.diagonal[first + a])
        cdef double length = min(largest / effect, LONGEST_PROBE * largest)
        for a in range(count):
            steps[a] = length * vector[a]
        self.shift_all(first, count, steps)
        self.slopes(first, count, out)
        for a in range(count):
            out[a] = (before[a] - out[a]) / length
            steps[a] = -steps[a]
        self.shift_all(first, count, steps)
        return self.threads.poll(machine.hessian_entry_cost * count)

    cdef double excess_over_diagonal(self, isize first, isize count) except -1 nogil:
        """The largest eigenvalue of a group's block over its diagonal, by the power method. A step
        by that multiple of the diagonal goes downhill even if this is only half of the truth."""
        cdef isize a
        cdef const double *diagonal = self.diagonal + first
        cdef double *vector = self.eigen_room.of(count)
        cdef double before, after, excess = 0
        for a in range(count):  # These fractions are spread evenly, and follow no pattern of X's.
            vector[a] = ((a * GOLDEN_RATIO) % 1 - 0.4) / sqrt(diagonal[a])
        for _ in range(tuning.power_steps):
            before = after = 0
            for a in range(count):
                before += vector[a] * vector[a] * diagonal[a]
            self.probe(first, count, vector, vector)
            for a in range(count):
                vector[a] /= diagonal[a]
                after += vector[a] * vector[a] * diagonal[a]
            excess = sqrt(after / max(before, TINY))
        return excess
