"""Pathwise optimisation with warm starts, a working set and strong rules (Tibshirani and others
2012)."""

import numpy as np

cimport cython
from libc.math cimport INFINITY, isfinite

from ..datafit.datafit cimport Datafit
from ..datafit.working_set cimport WorkingSet
from ..penalty.penalty cimport Penalty
from ..runtime.basics cimport isize
from ..runtime.counter cimport Event
from ..runtime.memory cimport Arena, readable, writable
from ..tuning.path_values cimport tuning
from .lanczos cimport LanczosRidge
from .proximal_newton cimport ProximalNewton
from .record cimport GRID, MAX_FEATURES, Ending, PathRecord, StopRule, name_of
from .screening cimport Screening


@cython.final
cdef class PathSolver(Arena):
    """Minimises the datafit plus the penalty at decreasing lambdas, each from the one before.

    It begins by fitting the unpenalised variables alone, which gives `lasso_max` and `null_loss`.
    """

    cdef Datafit datafit
    cdef WorkingSet working_set
    cdef Penalty penalty
    cdef ProximalNewton newton
    cdef LanczosRidge lanczos  # It is None unless it serves.
    cdef isize n_lanczos_solves
    cdef Screening screening  # It is None if the working set always holds every variable.
    cdef PathRecord record
    cdef int *kept
    cdef double lam  # The one that the current fit solves.
    cdef double kkt
    cdef double strong_rule_slack  # How many steps of the grid ahead a variable joins.
    cdef readonly double null_loss
    cdef readonly bint not_unique  # This is known of the fit at lambda = 0.
    cdef readonly object null_gradient

    def __init__(self, Datafit datafit, Penalty penalty):
        self.datafit = datafit
        self.working_set = datafit.working_set
        self.penalty = penalty
        self.newton = ProximalNewton(datafit, penalty)
        self.record = PathRecord()
        self.kept = self.ints(self.working_set.capacity)
        self.strong_rule_slack = min(tuning.first_strong_rule_slack, tuning.max_strong_rule_slack)
        if datafit.has_rows():
            self.screening = Screening(datafit, penalty)
        self.null_gradient = np.zeros(penalty.n_variables)
        cdef double *gradient = writable(self.null_gradient)
        with nogil:
            self.fit_unpenalised()
            self.find_lambda_max(gradient)
        if (datafit.is_quadratic and penalty.n_variables >= tuning.min_variables_for_lanczos
                and penalty.lasso_max > 0 and penalty.is_plain_ridge()):
            self.add_all(INFINITY)
            self.lanczos = LanczosRidge(datafit, penalty)

    @property
    def lasso_max(self):
        return self.penalty.lasso_max

    @property
    def n_solved(self):
        return self.record.size

    @property
    def dev_ratios(self):
        return self.record.dev_ratios()

    @property
    def n_columns_in_use(self):
        return self.working_set.count_columns(self.datafit.n_outputs)

    def solutions(self, isize start, isize stop):
        cdef isize n_outputs = self.datafit.n_outputs
        if not 0 <= start <= stop <= self.record.size:
            raise IndexError(f"there are {self.record.size} solutions, and not {start} to {stop}")
        return self.record.export(self.penalty.n_variables // n_outputs, n_outputs, start, stop)

    def release_memory(self):
        """Free the Hessians and factors, which a later run makes again."""
        self.newton.solvers.release_memory()

    def work_done(self):
        """The count of each event, and of each inner solver's solves."""
        solves = self.newton.solves()
        if self.n_lanczos_solves:
            solves["lanczos"] = self.n_lanczos_solves
        return self.datafit.counter.as_dict(), solves

    def run(self, const double[::1] lambdas, StopRule rule, isize max_features):
        """Solve at each lambda, add to the solutions so far, and say why the path ended."""
        cdef Ending ending = GRID
        cdef isize i, count = len(lambdas)
        with nogil:
            for i in range(count):
                self.bridge_gap(lambdas[i], max_features)
                self.solve(lambdas[i], lambdas[min(i + 1, count - 1)])
                if self.uses_more_than(max_features):
                    ending = MAX_FEATURES
                    break
                self.record.add(self.working_set, self.penalty, self.dev_ratio(), self.kkt)
                if rule is not None:
                    ending = rule.ending(self.record.solutions, self.record.size)
                if ending != GRID:
                    break
        return name_of(ending)

    def start_from(self, coefs, intercepts, double lam):
        """Move to a known solution, which is given by variable in the caller's units."""
        cdef const double *by_variable = readable(coefs)
        cdef const double *levels = readable(intercepts)
        with nogil:
            self.add_marked(by_variable, lam)
            self.load(by_variable, levels)
            self.lam = lam

    def refit(self, marks, double lam, rival=None):
        """Add the fit without penalty on the marked variables, as exact as the one at `lam` is.

        It starts from the last refit, unless the `rival` fits better. That is a fit on the same
        variables, as (coefs, intercepts, dev_ratio). Where the last refit separated the rows, its
        coefficients are huge, and what is left of it without some of them is no start at all.
        """
        cdef const double *by_variable = readable(marks)
        cdef const double *coefs = NULL
        cdef const double *intercepts = NULL
        cdef double rival_ratio = -INFINITY
        if rival is not None:
            coefs = readable(rival[0])
            intercepts = readable(rival[1])
            rival_ratio = rival[2]
        with nogil:
            self.add_marked(by_variable, lam)
            if self.working_set.drop_penalty(by_variable):
                self.datafit.refresh()
            if coefs != NULL and not (isfinite(self.datafit.value)
                                      and self.dev_ratio() >= rival_ratio):
                self.load(coefs, intercepts)
            self.newton.expect_no_penalty(self.null_loss)
            self.newton.solve(1, False)
            if coefs != NULL and self.newton.kkt_ratio > 1:
                self.load(coefs, intercepts)
                self.newton.solve(1, False)
            self.kkt = self.working_set.reported_kkt(self.penalty, lam, 0)
            self.record.add(self.working_set, self.penalty, self.dev_ratio(), self.kkt)

    cdef int load(self, const double *coefs, const double *intercepts) except -1 nogil:
        self.working_set.load(self.penalty, coefs, intercepts)
        return self.newton.jump()

    cdef inline bint uses_more_than(self, isize n_columns) noexcept nogil:
        return (self.working_set.size > n_columns
                and self.working_set.count_columns(self.datafit.n_outputs) > n_columns)

    cdef double dev_ratio(self) noexcept nogil:
        return 1 - max(self.datafit.value, 0.0) / self.null_loss if self.null_loss > 0 else 0

    cdef int fit_unpenalised(self) except -1 nogil:
        cdef isize j, first = self.working_set.size
        self.working_set.set_lambda(self.penalty, INFINITY, 0)
        self.newton.evaluate()
        if self.working_set.n_intercepts:  # The null fit has only these.
            self.working_set.hold_at_zero()
            self.newton.solve(INFINITY, False)
            self.working_set.set_lambda(self.penalty, INFINITY, 0)
        self.null_loss = max(self.datafit.value, 0.0)
        if self.screening is not None:
            for j in range(self.penalty.n_variables):
                if self.screening.is_outside(j) and not self.penalty.is_penalised(j):
                    self.add_bundle(j)
            self.take_up(first, INFINITY)
        return self.newton.solve(INFINITY, False)

    cdef int find_lambda_max(self, double *gradient) except -1 nogil:
        cdef isize s
        if self.screening is None:
            for s in range(self.working_set.n_intercepts, self.working_set.size):
                gradient[self.working_set.variable[s]] = self.working_set.gradient[s]
        else:
            self.screening.measure_all(gradient)
        self.penalty.find_lambda_max(gradient, self.working_set.rounding_error)
        self.lam = self.penalty.lambda_max
        return 0

    cdef int bridge_gap(self, double lam, isize max_features) except -1 nogil:
        """Cross a wide gap in steps, since a far start brings in many columns that must leave."""
        cdef double step = tuning.bridging_step
        for _ in range(tuning.max_bridging_fits):
            if not 0 < lam < tuning.widest_gap * self.lam or self.uses_more_than(max_features):
                break
            self.datafit.counter.add(Event.intermediate_fits, 1)
            self.solve(step * self.lam, max(step * step * self.lam, lam))
        return 0

    cdef int solve(self, double lam, double next_lam) except -1 nogil:
        """Solve on the working set and check the other variables, until none of them objects."""
        self.lam = lam
        self.working_set.set_lambda(self.penalty, lam, 0)
        if self.lanczos is not None and self.solve_by_lanczos(lam):
            return 0
        cdef double slack = min(self.strong_rule_slack * (lam - next_lam),
                                tuning.max_slack_fraction * lam)
        cdef double worst_outside
        cdef bint has_missed = False
        while True:
            self.solve_working_set(lam, not has_missed)
            worst_outside = 0
            if not self.may_grow():
                break
            self.screening.check(lam, lam - slack, self.most_to_add())
            self.add_candidates(lam)
            worst_outside = self.screening.worst
            if self.screening.n_violators == 0:
                break
            has_missed = True
        self.kkt = self.working_set.reported_kkt(self.penalty, lam, worst_outside)
        if lam == 0:
            return self.check_uniqueness()
        self.newton.record_solution(lam, self.may_grow())
        if self.may_grow():
            self.adjust_slack(has_missed)
            self.remove_idle(lam - tuning.slack_to_stay * slack)
        return 0

    cdef int solve_working_set(self, double lam, bint is_new_lambda) except -1 nogil:
        """Between solves, the penalty may take new weights and the loss new parameters."""
        cdef bint has_weights, has_parameters
        self.newton.solve(lam, is_new_lambda)
        for _ in range(tuning.max_reweightings):
            has_weights = self.penalty.reweight(self.working_set.variable, self.working_set.coef,
                                                self.working_set.size, lam)
            has_parameters = self.datafit.update_parameters()
            if has_weights:
                self.working_set.set_lambda(self.penalty, lam, 0)
            if has_parameters:
                self.newton.jump()
            if not (has_weights or has_parameters):
                break
            self.newton.solve(lam, False)
        return 0

    cdef int solve_by_lanczos(self, double lam) except -1 nogil:
        """Say whether that worked. If not, Newton's method takes over for good."""
        if lam > 0 and self.lanczos.solve(lam):
            self.n_lanczos_solves += 1
            self.kkt = self.working_set.reported_kkt(self.penalty, lam, 0)
            return True
        with gil:
            self.lanczos = None
        self.newton.evaluate()
        return False

    cdef void adjust_slack(self, bint has_missed) noexcept nogil:
        """The sequential strong rule has a slack of 2. Correlated columns all lie that near their
        thresholds, so it looks less far while that adds idle columns and misses none."""
        cdef double enough = (tuning.slots_per_coefficient * self.working_set.count_nonzero()
                              + tuning.spare_slots * self.datafit.n_outputs)
        if has_missed:
            self.strong_rule_slack = min(tuning.slack_growth * self.strong_rule_slack,
                                         tuning.max_strong_rule_slack)
        elif self.working_set.size > enough:
            self.strong_rule_slack = max(tuning.slack_decay * self.strong_rule_slack,
                                         tuning.min_strong_rule_slack)

    cdef inline bint may_grow(self) noexcept nogil:
        return self.screening is not None and self.screening.n_outside > 0

    cdef isize most_to_add(self) noexcept nogil:
        """Among correlated columns thousands object at once, and the first few silence them."""
        cdef isize size = self.working_set.size
        if self.penalty.is_smooth:
            return self.penalty.n_variables
        if self.penalty.has_bundles():
            return max(tuning.min_bundles_to_add,
                       size // (tuning.slots_per_added_bundle * self.datafit.n_outputs))
        return max(tuning.min_variables_to_add, size // tuning.slots_per_added_variable)

    cdef inline void add_bundle(self, isize j) noexcept nogil:
        """`take_up` must follow."""
        self.screening.put_inside(j)
        while j >= 0:
            self.working_set.append(j)
            j = self.penalty.next_in_bundle(j)

    cdef void add_every_bundle(self) noexcept nogil:
        cdef isize j
        for j in range(self.penalty.n_variables):
            if self.screening.is_outside(j):
                self.add_bundle(j)

    cdef int add_all(self, double lam) except -1 nogil:
        cdef isize first = self.working_set.size
        if self.screening is not None:
            self.add_every_bundle()
        return self.take_up(first, lam)

    cdef int add_marked(self, const double *marks, double lam) except -1 nogil:
        """Add every bundle in which a variable has a mark that is not zero, and move to `lam`."""
        cdef isize j, member, first = self.working_set.size
        if self.screening is not None:
            for j in range(self.penalty.n_variables):
                member = j if self.screening.is_outside(j) else -1
                while member >= 0 and marks[member] == 0:
                    member = self.penalty.next_in_bundle(member)
                if member >= 0:
                    self.add_bundle(j)
            self.take_up(first, lam)
        return self.working_set.set_lambda(self.penalty, lam, 0)

    cdef int add_candidates(self, double lam) except -1 nogil:
        cdef isize i, first = self.working_set.size, p = self.penalty.n_variables
        for i in range(self.screening.n_candidates):
            self.add_bundle(self.screening.candidates[i].variable)
        if p <= tuning.max_variables_to_add_all or (
                self.datafit.n_rows > tuning.rows_per_column_to_add_all * p
                and (self.working_set.size > tuning.fraction_to_add_all * p
                     or self.datafit.design.reads_every_column())):
            self.add_every_bundle()
        return self.take_up(first, lam)

    cdef int take_up(self, isize first, double lam) except -1 nogil:
        """Tell every part of the working set's slots from `first` on."""
        if first == self.working_set.size:
            return 0
        self.datafit.counter.add(Event.columns_added, self.working_set.size - first)
        self.datafit.extend(first)
        self.working_set.set_lambda(self.penalty, lam, first)
        return self.newton.extend(first)

    cdef int remove_idle(self, double level) except -1 nogil:
        """Remove the variables that have been zero for a while, and would stay so at the penalty
        `level`, once they are enough to pay for closing up."""
        cdef isize s, i, j, count = 0, size = self.working_set.size
        cdef double slope = self.penalty.slope_at_zero()
        cdef bint is_idle = False
        if size < tuning.min_size_to_remove:
            return 0
        for s in range(size):
            j = self.working_set.variable[s]
            if self.penalty.bundle_size(j):
                is_idle = self.working_set.coef[s] == 0 and self.penalty.is_penalised(j) and (
                    self.penalty.bundle_gradient(j, self.working_set.gradient + s)
                    < level * (slope * self.penalty.weight(j)))
                for i in range(self.penalty.bundle_size(j)):
                    is_idle = is_idle and self.newton.was_zero(s + i)
            self.kept[count] = s
            count += not is_idle
        if count > tuning.max_kept_fraction * size:
            return 0
        self.datafit.counter.add(Event.columns_removed, size - count)
        for s in range(self.working_set.n_intercepts, size):
            if self.penalty.bundle_size(self.working_set.variable[s]):
                self.screening.put_outside(self.working_set.variable[s])
        self.datafit.retain(self.kept, count)
        for s in range(self.working_set.n_intercepts, count):
            self.screening.put_inside(self.working_set.variable[s])
        return self.newton.retain(self.kept, count)

    cdef int check_uniqueness(self) except -1 nogil:
        if self.datafit.n_outputs > 1 and not self.datafit.is_quadratic:
            return 0  # A shift of all the classes changes nothing, and centring settles that.
        if (self.screening is not None
                and self.working_set.size + self.screening.n_outside > self.datafit.n_rows):
            self.not_unique = True
            return 0
        self.add_all(0)
        self.not_unique = self.newton.has_dependent_slots()
        return 0
