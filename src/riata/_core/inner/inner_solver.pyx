"""What all inner solvers share. `inner_solver.pxd` describes the interface."""

cimport cython
from libc.math cimport fabs, sqrt
from libc.string cimport memset

from ..linalg.eigen cimport symmetric_eigen
from ..penalty.penalty cimport Penalty
from ..penalty.term cimport (group_kkt_residuals, group_prox, has_kink, is_free, prox, rescaled,
                             ridge_of, within_bounds)
from ..runtime.basics cimport TINY, not_implemented
from ..tuning.machine_values cimport machine

# A group's eigenvalues are raised to this fraction of the largest, since the Hessian's entries may
# be in single precision.
cdef double LEAST_EIGENVALUE = 1e-7


@cython.final
cdef class GroupSpectra(Arena):
    """Keeps each group's eigenvalues and eigenvectors until the Hessian changes."""

    def __init__(self, isize n_slots):
        self.place = <isize *>self.allocate(n_slots * sizeof(isize))

    cdef void forget(self, isize first, isize size) noexcept nogil:
        memset(self.place + first, -1, (size - first) * sizeof(isize))
        if first == 0:
            self.used = 0

    cdef double *make_room(self, isize first, isize group_size) except NULL nogil:
        cdef isize size = group_size * (group_size + 1)
        if self.used + size > self.capacity:
            self.capacity = 2 * (self.used + size)
            self.store = <double *>self.enlarge(self.store, self.used * sizeof(double),
                                                self.capacity * sizeof(double))
        self.place[first] = self.used
        self.used += size
        return self.store + self.place[first]


cdef class InnerSolver(Arena):
    def __init__(self, Datafit datafit, Penalty penalty):
        cdef isize capacity = datafit.working_set.capacity
        self.datafit = datafit
        self.working_set = datafit.working_set
        self.threads = datafit.threads
        self.counter = datafit.counter
        self.term = <Term *>self.allocate(capacity * sizeof(Term))
        self.ridge = self.doubles(capacity)
        self.diagonal = self.doubles(capacity)
        self.gradient = self.doubles(capacity)
        if penalty.has_groups():
            self.spectra = GroupSpectra(capacity)
            self.group_room = Scratch()
            self.eigen_room = Scratch()

    cdef int extend(self) except -1 nogil:
        return not_implemented(self, "extend")

    cdef int descend(self, const double *anchor, double budget) except -1 nogil:
        return not_implemented(self, "descend")

    cdef double slope(self, isize slot) except? -1 nogil:
        return not_implemented(self, "slope")

    cdef int shift(self, isize slot, double step) except -1 nogil:
        return not_implemented(self, "shift")

    cdef double entry(self, isize a, isize b) except? -1 nogil:
        return not_implemented(self, "entry")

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
        for a in range(size):
            slopes[a] = self.slope(first + a)
        cdef double ratio = (group_kkt_residuals(term, coef, slopes, new)
                             / (term.tolerance * sqrt(size)))
        if ratio < tuning.min_ratio_to_update_group:
            return ratio
        cdef const double *eigenvalues = self.spectrum(first)
        group_prox(term, eigenvalues, eigenvalues + size, coef, slopes, new + size, new)
        for a in range(size):
            if new[a] != coef[a]:
                self.shift(first + a, new[a] - coef[a])
                coef[a] = new[a]
        return ratio

    cdef const double *spectrum(self, isize first) except NULL nogil:
        """A group's eigenvalues and then its eigenvectors, which are found when it first moves."""
        if self.spectra.place[first] >= 0:
            return self.spectra.store + self.spectra.place[first]
        cdef isize a, b, size = self.term[first].group_size
        cdef double *values = self.spectra.make_room(first, size)
        for a in range(size):
            for b in range(a, size):
                values[(a + 1) * size + b] = self.entry(first + a, first + b)
            self.threads.poll(machine.hessian_entry_cost * (size - a))
        symmetric_eigen(values + size, size, values, self.eigen_room, self.threads)
        for a in range(size):
            values[a] = max(values[a], LEAST_EIGENVALUE * values[size - 1], TINY)
        return values

    cdef double sweep_groups(self, isize first, const int *order) except -1 nogil:
        """One cycle of block coordinate descent, in an `order` that may be NULL. It returns the
        worst KKT residual that it met, over its tolerance."""
        cdef isize i, s
        cdef double step, worst = 0
        for i in range(first, self.size):
            s = order[i] if order else i
            if self.term[s].group_size > 1:
                worst = max(worst, self.update_group(s))
            elif self.term[s].group_size:
                step = fabs(self.update(s, self.slope(s))) * (self.diagonal[s] + self.ridge[s])
                worst = max(worst, step / self.term[s].tolerance)
        return worst
