"""Proves the variables outside the working set optimal at zero, or nominates them to join it."""

cimport cython
from libc.math cimport fabs, sqrt
from libc.stdlib cimport qsort

from ..runtime.basics cimport TINY, fill, norm_of
from ..runtime.counter cimport Event

cdef double DRIFT_ERROR = 1e-12  # It covers the rounding of a distance between two unit vectors.


cdef int by_surplus(const void *left, const void *right) noexcept nogil:
    cdef const Candidate *a = <const Candidate *>left
    cdef const Candidate *b = <const Candidate *>right
    if a.surplus != b.surplus:
        return -1 if a.surplus > b.surplus else 1
    return a.variable - b.variable


@cython.final
cdef class Screening(Arena):
    """There are three tests. Each is dearer than the last, and runs only on what that leaves.

    1. A column has norm 1, so its correlation with the residual can have grown by no more than the
       residual's direction has drifted since that column was last looked at.
    2. The design's estimate, with its proven margin.
    3. The exact product.

    A bundle goes by its first variable, and its gradient and threshold are over its `root_size`.
    """

    def __init__(self, Datafit datafit, Penalty penalty):
        cdef isize i, j, p = penalty.n_variables, n = datafit.n_rows
        cdef const double *weights = datafit.loss.weights
        cdef double slope = penalty.slope_at_zero()
        self.datafit = datafit
        self.penalty = penalty
        self.n_variables = p
        self.bound = self.filled(p, -INFINITY)
        self.threshold = self.filled(p, 0)
        self.inverse_root = self.doubles(n)
        self.direction = self.filled(n, 0)
        self.listed = self.ints(p)
        self.members = self.ints(p)
        self.values = self.doubles(p)
        self.margins = self.doubles(p)
        self.candidates = <Candidate *>self.allocate(p * sizeof(Candidate))
        for i in range(n):
            self.inverse_root[i] = 1 / sqrt(weights[i]) if weights[i] > 0 else 0
        for j in range(p):
            if penalty.is_live(j) and penalty.bundle_size(j):
                self.put_outside(j)
                self.threshold[j] = slope * penalty.weight(j) / penalty.root_size(j)

    cdef int measure_all(self, double *gradient) except -1 nogil:
        """Write the exact gradient of every variable that is outside."""
        cdef isize j, count = 0
        self.follow_residual()
        for j in range(self.n_variables):
            self.listed[count] = j
            count += self.is_outside(j)
        count = self.list_members(count)
        self.datafit.design.column_dots(self.datafit.residual, self.members, count, self.values)
        for j in range(count):
            gradient[self.members[j]] = self.values[j]
            if not self.penalty.has_bundles():
                self.bound[self.members[j]] = fabs(self.values[j]) / self.norm
        return 0

    cdef int check(self, double lam, double entry, isize most) except -1 nogil:
        """Count the variables that break their KKT conditions at `lam`, and nominate up to `most`
        of those that would leave zero at the smaller penalty `entry`."""
        cdef isize i, j, count = 0, n_doubtful = 0
        cdef double drift = self.follow_residual(), scale = 1 / self.norm, level = entry * scale
        cdef double size
        cdef const int *order = self.datafit.design.screening_order
        self.datafit.counter.add(Event.screenings, 1)
        for i in range(self.n_variables):
            j = order[i] if order else i
            self.bound[j] += drift
            self.listed[count] = j
            count += self.bound[j] > level * self.threshold[j]
        self.n_candidates = self.n_violators = 0
        self.measure(count, False)
        for i in range(count):
            j = self.listed[i]
            size = fabs(self.values[i]) + self.margins[i]
            self.bound[j] = size * scale
            if size <= entry * self.threshold[j]:
                continue
            if self.margins[i] != 0 and not size <= lam * self.threshold[j]:
                self.listed[n_doubtful] = j
                n_doubtful += 1
            else:
                self.consider(j, self.values[i], lam, entry)
        if n_doubtful:
            self.measure(n_doubtful, True)
        for i in range(n_doubtful):
            self.bound[self.listed[i]] = fabs(self.values[i]) * scale
            self.consider(self.listed[i], self.values[i], lam, entry)
        self.shortlist(lam, most)
        return self.datafit.threads.poll(self.n_variables + self.datafit.n_rows)

    cdef double follow_residual(self) noexcept nogil:
        """Move `direction` to the current residual's, and return how far it has drifted."""
        cdef isize i, n = self.datafit.n_rows
        cdef const double *residual = self.datafit.residual
        cdef double value, square = 0, distance = 0
        for i in range(n):
            square += (residual[i] * self.inverse_root[i]) ** 2
        self.norm = max(sqrt(square), TINY)
        cdef double scale = 1 / self.norm
        for i in range(n):
            value = residual[i] * self.inverse_root[i] * scale
            distance += (value - self.direction[i]) ** 2
            self.direction[i] = value
        return sqrt(distance) + DRIFT_ERROR

    cdef isize list_members(self, isize count) noexcept nogil:
        """List the variables of the listed bundles, and say how many there are."""
        cdef isize i, j, total = 0
        for i in range(count):
            j = self.listed[i]
            while j >= 0:
                self.members[total] = j
                total += 1
                j = self.penalty.next_in_bundle(j)
        return total

    cdef int measure(self, isize count, bint exactly) except -1 nogil:
        """Set the listed bundles' gradients and margins."""
        cdef isize i, j, size, at = 0
        cdef bint has_bundles = self.penalty.has_bundles()
        cdef isize total = self.list_members(count) if has_bundles else count
        cdef const int *members = self.members if has_bundles else self.listed
        if exactly:
            self.datafit.counter.add(Event.columns_measured, total)
            fill(self.margins, total, 0)
            self.datafit.design.column_dots(self.datafit.residual, members, total, self.values)
        else:
            self.datafit.counter.add(Event.columns_estimated, total)
            self.datafit.design.estimate_dots(self.datafit.residual, members, total, self.values,
                                              self.margins)
        if not has_bundles:
            return 0
        for i in range(count):
            j = self.listed[i]
            size = self.penalty.bundle_size(j)
            self.values[i] = (self.penalty.bundle_gradient(j, self.values + at)
                              / self.penalty.root_size(j))
            self.margins[i] = norm_of(self.margins + at, size) / self.penalty.root_size(j)
            at += size
        return 0

    cdef void consider(self, isize j, double gradient, double lam, double entry) noexcept nogil:
        if not self.penalty.has_bundles():
            gradient = self.penalty.feasible_gradient(j, gradient)
        if gradient > entry * self.threshold[j] + self.datafit.working_set.rounding_error:
            self.candidates[self.n_candidates] = Candidate(gradient - lam * self.threshold[j], j)
            self.n_candidates += 1

    cdef void shortlist(self, double lam, isize most) noexcept nogil:
        cdef isize i, j
        cdef double surplus, rounding_error = self.datafit.working_set.rounding_error
        if self.n_candidates > most:
            qsort(self.candidates, self.n_candidates, sizeof(Candidate), by_surplus)
        self.worst = 0
        for i in range(self.n_candidates):
            j = self.candidates[i].variable
            surplus = self.candidates[i].surplus * self.penalty.root_size(j)
            if surplus > 0:
                self.n_violators += surplus > max(self.penalty.tolerance(j, lam),
                                                  rounding_error * self.penalty.root_size(j))
                if i >= most:
                    self.worst = max(self.worst,
                                     self.penalty.reported_kkt(j, lam, surplus, rounding_error))
        self.n_candidates = min(self.n_candidates, most)

    def nominate(self, double lam):
        """Python's access to `check`, at the datafit's current fit, by which it is tested alone."""
        self.datafit.refresh()
        self.check(lam, lam, self.n_variables)
        nominated = sorted([self.candidates[i].variable for i in range(self.n_candidates)])
        return nominated, self.datafit.counter.as_dict()
