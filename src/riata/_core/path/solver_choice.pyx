"""Decides, by their quoted costs, which inner solver to use and when to rebuild its Hessian."""

from .. import inner

cimport cython
from libc.math cimport INFINITY

from ..inner.inner_solver cimport Request
from ..penalty.penalty cimport Penalty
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
        self.direct = first_that_accepts(inner.DIRECT_SOLVERS, datafit, penalty)
        self.iterative = first_that_accepts(inner.ITERATIVE_SOLVERS, datafit, penalty)
        if self.direct is None:
            raise NotImplementedError(f"no direct solver accepts {type(penalty).__name__}")
        self.has_hessian = datafit.gram != NULL
        self.weights = self.doubles(datafit.n_rows)
        self.caution = 1

    def solves(self):
        """How many models each solver has minimised."""
        solvers = [own for own in (self.direct, self.iterative) if own is not None]
        return {own.name: own.n_solves for own in solvers if own.n_solves}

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
        else:
            self.direct.restart(self.weights)
        self.has_hessian = True
        self.wasted_by_age = 0
        return True

    cdef int choose(self) except -1 nogil:
        cdef isize size = self.datafit.working_set.size
        if size > tuning.max_size_for_direct:
            self.switch(True)
        elif size <= tuning.max_size_always_direct:
            self.switch(False)
        elif not self.iterates:
            self.switch(self.direct.solve_cost()
                        > tuning.min_gain_to_iterate * self.iterative.solve_cost())
        elif self.wasted_by_iterating > self.direct.restart_cost():
            self.datafit.counter.add(Event.returns_to_cholesky, 1)
            self.iterative.was_abandoned(self.direct.solve_cost())
            self.wasted_by_iterating = 0
            self.switch(False)
        return 0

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
        request.budget = self.direct.restart_cost() + self.direct.solve_cost()
        self.iterative.minimise(request, out)
        self.wasted_by_iterating = max(
            self.wasted_by_iterating + self.iterative.last_cost() - self.direct.solve_cost(), 0.0)
        return 0

    cdef bint gains_from_good_start(self) noexcept nogil:
        if self.iterates:
            return self.iterative.gains_from_good_start
        return self.direct.gains_from_good_start

    cdef void discard_hessian(self) noexcept nogil:
        """Have the next solve use the curvature of the last evaluation."""
        self.has_hessian &= self.datafit.is_quadratic

    cdef void review(self, double before, double after) noexcept nogil:
        """Learn from the KKT ratios before and after a step."""
        if after > max(tuning.slowest_convergence * before, 1.0):
            self.discard_hessian()
            # Many small moves of correlated columns can add up to a residual that no sweep saw.
            if self.iterates:
                self.caution = min(tuning.caution_growth * self.caution, tuning.max_caution)
        elif after < tuning.needless_accuracy:
            self.caution = max(self.caution / tuning.caution_decay, 1.0)

    cdef int charge_for_age(self) except -1 nogil:
        """Count a step that a fresh Hessian would have saved."""
        cdef double solve_cost, restart_cost
        if self.datafit.is_quadratic:
            return 0
        if self.iterates:
            solve_cost = self.iterative.last_cost()
            restart_cost = self.iterative.restart_cost()
        else:
            solve_cost = self.direct.last_cost()
            restart_cost = self.direct.restart_cost()
        # An evaluation reads the columns twice.
        self.wasted_by_age += (2 * self.datafit.pass_cost()
                               + tuning.newton_row_cost * self.datafit.n_rows + solve_cost)
        if self.wasted_by_age > restart_cost:
            self.discard_hessian()
        return 0

    cdef void stop_iterating(self) noexcept nogil:
        """Where sweeps see only a bound on the Hessian, or lack the digits, Newton crawls."""
        if self.iterates:
            self.wasted_by_iterating = INFINITY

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
