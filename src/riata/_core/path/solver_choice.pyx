"""Decides, by their quoted costs, which inner solver to use and when to rebuild its Hessian."""

from .. import inner

cimport cython
from libc.math cimport INFINITY, log

from ..inner.inner_solver cimport Request
from ..runtime.counter cimport Event
from ..tuning.path_values cimport tuning


cdef InnerSolver first_that_accepts(kinds, Datafit datafit, Penalty penalty):
    for kind in kinds:
        if kind.accepts(datafit, penalty):
            return kind(datafit, penalty)
    return None


@cython.final
cdef class SolverChoice(Arena):
    """Both choices follow the rule of the ski rental problem: go on as before, until what that has
    wasted would have paid for the change."""

    def __init__(self, Datafit datafit, Penalty penalty):
        self.datafit = datafit
        self.penalty = penalty
        self.direct = first_that_accepts(inner.DIRECT_SOLVERS, datafit, penalty)
        self.iterative = first_that_accepts(inner.ITERATIVE_SOLVERS, datafit, penalty)
        if self.iterative is not None and self.iterative.is_approximate:
            others = [kind for kind in inner.ITERATIVE_SOLVERS if kind is not type(self.iterative)]
            self.fallback = first_that_accepts(others, datafit, penalty)
        if self.direct is None:
            raise NotImplementedError(f"no direct solver accepts {type(penalty).__name__}")
        self.has_hessian = datafit.gram != NULL
        self.weights = self.doubles(datafit.n_rows)
        self.caution = 1

    def solves(self):
        """How many models each solver has minimised."""
        solvers = [own for own in (self.direct, self.iterative, self.fallback) if own is not None]
        return {own.name: own.n_solves for own in solvers if own.n_solves}

    def release_memory(self):
        """The next solve starts from a new Hessian."""
        self.direct = self.emptied(self.direct)
        self.iterative = self.emptied(self.iterative)
        self.fallback = self.emptied(self.fallback)
        self.has_hessian = self.datafit.gram != NULL

    cdef InnerSolver emptied(self, InnerSolver solver):
        if solver is None:
            return None
        cdef InnerSolver empty = type(solver)(self.datafit, self.penalty)
        empty.n_solves = solver.n_solves
        return empty

    cdef int prepare(self) except -1 nogil:
        """Get a solver ready, and say whether its Hessian is that of the last evaluation."""
        cdef isize i
        cdef double inverse = 1 / self.datafit.total_curvature
        if self.iterative is not None:
            self.choose()
        if self.has_hessian:
            return self.datafit.is_quadratic
        for i in range(self.datafit.n_rows):
            self.weights[i] = self.datafit.curvature[i] * inverse
        self.datafit.freeze()
        if self.iterates:
            self.iterative.restart(self.weights)
            self.wasted_by_iterating += self.is_approximate() * self.iterative.restart_cost()
        else:
            self.direct.restart(self.weights)
        self.has_hessian = True
        self.wasted_by_age = 0
        return True

    cdef int choose(self) except -1 nogil:
        if not self.has_room_for_direct():
            self.switch(True)
            if self.direct.size:
                with gil:
                    self.direct = self.emptied(self.direct)
        elif self.step_cost(self.direct) <= tuning.max_cost_always_direct:
            self.switch(False)
        elif not self.iterates:
            self.switch(self.step_cost(self.direct)
                        > tuning.min_gain_to_iterate * self.step_cost(self.iterative))
        elif self.wasted_by_iterating > self.direct.restart_cost():
            self.datafit.counter.add(Event.returns_to_cholesky, 1)
            self.iterative.was_abandoned(self.step_cost(self.direct))
            self.wasted_by_iterating = 0
            self.switch(False)
        return 0

    cdef double step_cost(self, InnerSolver solver) except -1 nogil:
        """That of a solve, with its share of keeping the Hessian up to date."""
        return solver.solve_cost() + solver.restart_cost() / (
            tuning.steps_per_hessian_quadratic if self.datafit.is_quadratic
            else tuning.steps_per_hessian)

    cdef bint has_room_for_direct(self) except -1 nogil:
        """Its Hessian and factor are quadratic in the working set, so must be small beside X,
        unless nothing else can keep the promise."""
        cdef double size = self.datafit.working_set.size
        cdef double room = max(tuning.direct_memory_per_data * self.datafit.design.size_of_data(),
                               <double>tuning.free_direct_bytes)
        return size <= tuning.max_size_for_direct and (
            self.has_crawled or 2 * sizeof(double) * size * size <= room)

    cdef void switch(self, bint iterates) noexcept nogil:
        self.has_hessian &= iterates == self.iterates
        self.iterates = iterates

    cdef int minimise(self, Iterate anchor, double kkt_ratio, double damping,
                      double *out) except -1 nogil:
        """Minimise the model, rescaled to the current total curvature, as closely as pays."""
        cdef Request request = Request(anchor=anchor, scale=self.datafit.total_curvature,
                                       damping=damping, accuracy=0, budget=INFINITY)
        if not self.iterates:
            request.accuracy = self.direct.accuracy_for(kkt_ratio)
            return self.direct.minimise(request, out)
        request.accuracy = self.iterative.accuracy_for(kkt_ratio) / self.caution
        if self.has_room_for_direct():
            request.budget = self.direct.restart_cost() + self.direct.solve_cost()
        self.iterative.minimise(request, out)
        self.wasted_by_iterating = max(self.wasted_by_iterating + self.iterative.last_cost()
                                       - self.step_cost(self.direct), 0.0)
        return 0

    cdef bint gains_from_good_start(self) noexcept nogil:
        if self.iterates:
            return self.iterative.gains_from_good_start
        return self.direct.gains_from_good_start

    cdef void discard_hessian(self) noexcept nogil:
        """Have the next solve use the curvature of the last evaluation."""
        self.has_hessian &= self.datafit.is_quadratic

    cdef bint steers_by_bound(self) noexcept nogil:
        """Whether even a fresh Hessian is only a bound on the true one, or close to it."""
        return self.iterative.is_approximate if self.iterates else self.datafit.steers_by_bound

    cdef void review(self, double before, double after, bint was_fresh) noexcept nogil:
        """Learn from the KKT ratios before and after a step."""
        # Further off, it is the loss's departure from its model that a step falls short by.
        cdef bint is_model_exact = self.datafit.is_quadratic or (
            was_fresh and before < tuning.max_ratio_for_caution and not self.steers_by_bound())
        if after > max(tuning.slowest_convergence * before, 1.0):
            self.discard_hessian()
            # Many small moves of correlated columns can add up to a residual that no sweep saw.
            if self.iterates and is_model_exact:
                self.caution = min(tuning.caution_growth * self.caution, tuning.max_caution)
        elif after < tuning.needless_accuracy:
            self.caution = max(self.caution / tuning.caution_decay, 1.0)

    cdef double last_step_cost(self) except -1 nogil:
        """An evaluation reads the columns twice."""
        return (2 * self.datafit.pass_cost() + tuning.newton_row_cost * self.datafit.n_rows
                + (self.iterative.last_cost() if self.iterates else self.direct.last_cost()))

    cdef double restart_cost(self) except -1 nogil:
        return self.iterative.restart_cost() if self.iterates else self.direct.restart_cost()

    cdef int charge_for_age(self) except -1 nogil:
        """Count a step that a fresh Hessian would have saved, or a true one."""
        if self.is_approximate():
            self.wasted_by_iterating += self.last_step_cost() + self.step_cost(self.direct)
        if not self.datafit.is_quadratic:
            self.wasted_by_age += self.last_step_cost()
            if self.wasted_by_age > self.restart_cost():
                self.discard_hessian()
        return 0

    cdef int renew_if_cheap(self, double kkt_ratio) except -1 nogil:
        """A fresh Hessian is worth having if it costs less than the steps that it should save."""
        cdef double saved = log(max(kkt_ratio, 1.0)) / log(tuning.ratio_per_saved_step)
        if not self.datafit.is_quadratic and self.restart_cost() < saved * self.last_step_cost():
            self.discard_hessian()
        return 0

    cdef bint drop_approximate_solver(self) noexcept nogil:
        """For the rest of the path. Say whether one was in use."""
        if not self.is_approximate():
            return False
        with gil:
            self.iterative, self.fallback = self.fallback, self.iterative
        self.has_hessian = False
        return True

    cdef void stop_iterating(self) noexcept nogil:
        """Where sweeps lack the digits, or run out, Newton's method crawls."""
        if self.iterates:
            self.wasted_by_iterating = INFINITY
            self.has_crawled = True

    cdef void stop_approximating(self) noexcept nogil:
        """For the rest of the path, once an approximation may be what holds it up."""
        if self.datafit.stop_approximating():
            self.datafit.counter.add(Event.returns_to_exact, 1)
            self.discard_hessian()

    cdef int retain(self, const int *kept, isize count) except -1 nogil:
        if not self.has_hessian:
            return 0
        if self.iterates:
            return self.iterative.retain(kept, count)
        return self.direct.retain(kept, count)

    cdef int has_dependent_slots(self) except -1 nogil:
        """It says no where the working set is too large to tell."""
        if not self.datafit.has_rows():
            self.prepare()
        elif self.datafit.working_set.size > tuning.max_size_for_direct:
            return False
        else:
            self.switch(False)
            self.stop_approximating()
            self.datafit.freeze()
            self.direct.restart(self.datafit.loss.weights)
            self.has_hessian = False
        return self.direct.has_dependent_slots()
