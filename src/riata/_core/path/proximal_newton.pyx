"""The proximal Newton method (Lee, Sun and Saunders 2014), with one pass over the data a step."""

cimport cython
from libc.math cimport INFINITY, fabs, isfinite

from ..loss.loss cimport require_finite_start
from ..penalty.penalty cimport Penalty
from ..penalty.term cimport kkt_residual, next_kink, penalty_value, within_bounds
from ..runtime.counter cimport Event
from ..tuning.path_values cimport tuning
from .acceleration cimport PATH_MEMORY

cdef double OBJECTIVE_ERROR = 1e-13  # This fraction of the objective may be rounding error.
cdef double ESTIMATE_ERROR = 1e-7  # From the 16-bit copy of X, this fraction may be.
cdef double CLEAR_FALL = 100  # A fall of this many such errors is progress.
cdef double NEGLIGIBLE_STEP = 1e-9  # A coefficient that moves less is not heading for its bound.


class NoMinimumError(ValueError):
    """The unpenalised coefficients can lower the loss for ever."""


@cython.final
cdef class ProximalNewton(Arena):
    """Solves on the working set. A KKT ratio is the worst KKT residual over its tolerance."""

    def __init__(self, Datafit datafit, Penalty penalty):
        self.datafit = datafit
        self.working_set = datafit.working_set
        self.solvers = SolverChoice(datafit, penalty)
        self.guess = self.doubles(self.working_set.capacity)
        self.guess_gradient = self.doubles(self.working_set.capacity)
        self.trial = self.doubles(self.working_set.capacity)
        self.trial_gradient = self.doubles(self.working_set.capacity)
        if datafit.gram == NULL:
            self.extrapolation = PathExtrapolation(datafit)
            self.anderson = AndersonAcceleration(self.working_set)

    def solves(self):
        return self.solvers.solves()

    cdef int evaluate(self) except -1 nogil:
        """Evaluate the working set's fit exactly."""
        self.datafit.refresh()
        require_finite_start(self.datafit.value)
        self.datafit.update_rounding_error()
        return 0

    cdef int jump(self) except -1 nogil:
        """As `evaluate`, after a change that leaves the Hessian out of date."""
        self.solvers.discard_hessian()
        return self.evaluate()

    cdef void expect_no_penalty(self, double null_loss) noexcept nogil:
        self.limits_steps = not self.datafit.is_quadratic
        self.separable_loss = tuning.separable_loss_fraction * null_loss

    cdef int solve(self, double lam, bint is_new_lambda) except -1 nogil:
        """Iterate until every slot is solved, or rounding error stops all progress."""
        cdef int iteration
        self.lam = lam
        self.may_recede = not self.datafit.is_quadratic and (lam == 0 or lam == INFINITY)
        self.stalls = 0
        self.is_estimate = self.is_damped = False
        self.measure()
        self.least_ratio = self.kkt_ratio
        if not self.datafit.is_quadratic:
            self.anderson.forget()
        for iteration in range(tuning.max_newton_steps):
            if self.is_estimate and (self.kkt_ratio <= 1 or self.stalls):
                self.evaluate()
                self.measure()
                self.least_ratio = self.kkt_ratio
                self.is_estimate = False
                self.judge_estimates(self.kkt_ratio)
            if self.kkt_ratio <= 1 or self.stalls == tuning.max_stalls:
                break
            if self.limits_steps and not self.is_estimate and self.try_doubling():
                continue
            self.review_model(iteration)
            self.take_step(is_new_lambda and iteration == 0)
        if self.is_estimate:
            self.evaluate()
        return 0

    cdef int take_step(self, bint is_first) except -1 nogil:
        cdef double before = self.kkt_ratio, earlier_objective = self.objective
        cdef bint was_estimate = self.is_estimate, is_fresh = self.solvers.prepare()
        if is_fresh and not (self.datafit.is_quadratic or self.solvers.steers_by_bound()):
            self.anderson.forget()  # Newton's own step is better than any mixture of older ones.
        cdef bint is_guessed = not (self.may_recede or self.stalls) and self.make_guess(is_first)
        self.datafit.counter.add(Event.newton_steps, 1)
        if is_guessed:
            self.datafit.counter.add(Event.extrapolations if is_first else Event.anderson_steps, 1)
            self.find_trial(Iterate(self.guess, self.guess_gradient))
        else:
            self.find_trial(Iterate(self.working_set.coef, self.working_set.gradient))
        self.evaluate_trial(is_first, is_guessed)
        cdef double noise = OBJECTIVE_ERROR * fabs(self.objective) + self.datafit.value_error
        cdef double ratio = self.working_set.kkt_ratio(self.trial, self.trial_gradient)
        if is_first:
            self.first_step_missed = not ratio <= 1
        if (was_estimate and not self.is_estimate and isfinite(ratio)
                and self.judge_estimates(ratio)):
            before = INFINITY  # The estimates were to blame, and not the Hessian.
        cdef double ceiling = self.objective + noise + (was_estimate or self.is_estimate) * (
            ESTIMATE_ERROR * fabs(self.objective))
        cdef bint is_better = (
            (self.datafit.is_quadratic and isfinite(ratio))
            or self.objective_at(self.trial) <= ceiling
            or (ratio < self.least_ratio / 2 and isfinite(self.datafit.value)))
        if not is_better:
            self.is_estimate = False
            # Only a step from the current fit, by its own Hessian, is sure to lead downhill.
            if is_guessed or was_estimate or not is_fresh or not self.backtrack(ceiling):
                return self.reject()
        if self.may_recede:
            self.refuse_recession()
        self.accept()
        self.solvers.review(before, self.kkt_ratio, is_fresh)
        if (self.kkt_ratio < tuning.least_progress * self.least_ratio
                or self.objective < earlier_objective - CLEAR_FALL * noise):
            self.stalls = 0
        else:
            self.stalls += 1
        self.least_ratio = min(self.least_ratio, self.kkt_ratio)
        return 0

    cdef void measure(self) noexcept nogil:
        """Judge the working set's fit, which must be the one that was evaluated last."""
        self.kkt_ratio = self.working_set.kkt_ratio(self.working_set.coef,
                                                    self.working_set.gradient)
        self.objective = self.objective_at(self.working_set.coef)

    cdef double objective_at(self, const double *coef) noexcept nogil:
        """These must be the coefficients that were evaluated last."""
        return self.datafit.value + penalty_value(self.working_set.term, coef,
                                                  self.working_set.size)

    cdef int review_model(self, int iteration) except -1 nogil:
        """The slower the progress, the more exact the model becomes."""
        cdef bint is_stuck = self.stalls == tuning.stalls_before_exact
        if ((is_stuck or iteration >= tuning.steps_before_true_hessian)
                and self.solvers.drop_approximate_solver()):
            self.stalls = is_stuck = 0
        if is_stuck or iteration == tuning.steps_before_direct:
            self.solvers.stop_iterating()
        if is_stuck or iteration == tuning.steps_before_exact or self.lam == 0:
            self.solvers.stop_approximating()
        if self.may_recede:
            self.solvers.discard_hessian()
            self.datafit.mark()
        elif self.solvers.is_approximate() and iteration < tuning.steps_for_approximation:
            return 0  # A fresh Hessian would take these steps too.
        elif iteration >= tuning.steps_with_fresh_hessian:
            self.solvers.charge_for_age()
        if iteration and self.working_set.aims_below_rounding():
            self.solvers.discard_hessian()  # Newton's own steps end well within rounding error.
        elif iteration:
            self.solvers.renew_if_cheap(self.kkt_ratio)
        return 0

    cdef bint make_guess(self, bint along_path) noexcept nogil:
        """Write a better point than the current one to expand about, if one is known."""
        if self.datafit.is_quadratic:  # Its model is exact, and its path is piecewise linear.
            return (along_path and self.extrapolation is not None
                    and self.solvers.gains_from_good_start()
                    and self.extrapolation.predict(self.lam, 2, self.guess, self.guess_gradient))
        self.anderson.record()
        if along_path:
            return self.extrapolation.predict(self.lam, PATH_MEMORY, self.guess,
                                              self.guess_gradient)
        return self.anderson.predict(self.guess, self.guess_gradient)

    cdef int find_trial(self, Iterate anchor) except -1 nogil:
        """Minimise the model. With `limits_steps`, a step that would go too far is damped
        (Levenberg 1944), since without a penalty the model can be all but flat."""
        cdef isize s
        cdef double radius = 0, length = 0, slope = 0
        if not self.is_damped:
            self.solvers.minimise(anchor, self.kkt_ratio, 0, self.trial)
        if not self.limits_steps:
            return 0
        for s in range(self.working_set.size):
            radius = max(radius, fabs(anchor.coef[s]))
            length = max(length, fabs(self.trial[s] - anchor.coef[s]))
            slope = max(slope, fabs(kkt_residual(self.working_set.term + s, anchor.coef[s],
                                                 anchor.gradient[s])))
        radius = (radius + tuning.least_trust_radius) * tuning.radius_after_stall ** self.stalls
        self.is_damped |= length > radius or self.stalls > 0
        if self.is_damped:
            self.datafit.counter.add(Event.damped_steps, 1)
            self.solvers.minimise(anchor, self.kkt_ratio, slope / radius, self.trial)
        return 0

    cdef int evaluate_trial(self, bint is_first, bint is_guessed) except -1 nogil:
        """A step that will not be the last needs only an estimate."""
        cdef bint more_to_come = (self.first_step_missed if is_first
                                  else self.kkt_ratio > tuning.ratio_one_step_away)
        self.is_estimate = (more_to_come and not (self.may_recede or self.stalls)
                            and self.estimate_failures < tuning.max_estimate_failures
                            and self.datafit.estimate_pays())
        if not self.is_estimate:
            return self.datafit.evaluate(self.trial, self.trial_gradient)
        # An estimate's error is a fraction of its step, which is far shorter from the prediction.
        cdef Iterate last = Iterate(self.working_set.coef, self.working_set.gradient)
        if is_first and is_guessed and self.extrapolation.predict_rows():
            last = Iterate(self.guess, self.guess_gradient)
        return self.datafit.estimate(last, self.trial, self.trial_gradient)

    cdef bint judge_estimates(self, double kkt_ratio) noexcept nogil:
        """Say whether they misled, by the exact ratio that they led to. With few rows left to bear
        the curvature, as when classes are nearly separable, their errors do not average out."""
        cdef bint misled = kkt_ratio > tuning.ratio_of_failed_estimate
        self.estimate_failures = tuning.estimate_failure_decay * self.estimate_failures + misled
        if misled:
            self.anderson.forget()
        return misled

    cdef int backtrack(self, double ceiling) except -1 nogil:
        """Halve the step until the objective is below `ceiling`, and say whether it ever was."""
        cdef isize s
        cdef const double *coef = self.working_set.coef
        cdef double largest = 0, length = 0
        for s in range(self.working_set.size):
            largest = max(largest, fabs(coef[s]))
            length = max(length, fabs(self.trial[s] - coef[s]))
        # Where a row's curvature has vanished, the step is too long for any number of halvings.
        cdef double share = min(0.5, (largest + tuning.least_trust_radius) / length)
        for _ in range(tuning.max_backtracks):
            self.datafit.counter.add(Event.backtracks, 1)
            for s in range(self.working_set.size):
                self.trial[s] = coef[s] + share * (self.trial[s] - coef[s])
            share = 0.5
            self.datafit.evaluate(self.trial, self.trial_gradient)
            if self.objective_at(self.trial) <= ceiling:
                return True
        return False

    cdef int reject(self) except -1 nogil:
        """Go back to the current fit, to try again with its own Hessian."""
        self.datafit.counter.add(Event.rejected_steps, 1)
        self.jump()
        self.measure()
        self.anderson.forget()
        self.stalls += 1
        return 0

    cdef void accept(self) noexcept nogil:
        self.datafit.move_to(self.trial, self.trial_gradient, self.datafit.value)
        self.datafit.update_rounding_error()
        self.measure()

    cdef int try_doubling(self) except -1 nogil:
        """Double the coefficients if that halves the loss, as it does once they separate the rows.
        It takes one pass, where Newton's method needs a new Hessian at every step."""
        cdef isize s
        cdef double loss = self.datafit.value
        if not loss < self.separable_loss:
            return False
        for s in range(self.working_set.size):
            self.trial[s] = within_bounds(self.working_set.term + s, 2 * self.working_set.coef[s])
        self.datafit.evaluate(self.trial, self.trial_gradient)
        if not self.datafit.value < loss / 2:
            self.evaluate()
            return False
        self.datafit.counter.add(Event.doublings, 1)
        self.accept()
        self.solvers.discard_hessian()
        self.anderson.forget()
        return True

    cdef int refuse_recession(self) except -1 nogil:
        """Raise if the step to `trial` could go on for ever."""
        cdef isize s
        cdef double step
        for s in range(self.working_set.size):
            step = self.trial[s] - self.working_set.coef[s]
            if (fabs(step) > NEGLIGIBLE_STEP
                    and isfinite(next_kink(self.working_set.term + s, self.trial[s], step))):
                return 0
        if self.datafit.has_receded():
            with gil:
                raise NoMinimumError
        return 0

    # The rest keep what it remembers in step with the path and the working set.

    cdef void record_solution(self, double lam, bint may_grow) noexcept nogil:
        if self.extrapolation is not None:
            self.extrapolation.record(lam, may_grow)

    cdef bint was_zero(self, isize slot) noexcept nogil:
        """Whether the slot's coefficient was zero in each of the last few solutions."""
        return self.extrapolation.was_zero(slot)

    cdef int extend(self, isize first) except -1 nogil:
        return self.extrapolation.extend(first)

    cdef int retain(self, const int *kept, isize count) except -1 nogil:
        self.extrapolation.retain(kept, count)
        return self.solvers.retain(kept, count)

    cdef int has_dependent_slots(self) except -1 nogil:
        return self.solvers.has_dependent_slots()
