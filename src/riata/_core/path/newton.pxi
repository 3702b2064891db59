class NoMinimumError(ValueError):
    """The unpenalised coefficients can lower the loss for ever."""


cdef double ONE_STEP_AWAY = 10  # An excess that the next step is expected to bring below 1.
# A limited step may double the largest coefficient, and add this, which is far on a logit scale.
cdef double LEAST_RADIUS = 5
cdef double RADIUS_AFTER_STALL = 1e-3  # As a share of itself. Three stalls take it to any scale.


@cython.final
cdef class Newton(Owner):
    """Proximal Newton iteration on the working set, with one pass over the data a step."""

    cdef Storage storage
    cdef WorkingSet work
    cdef Curvature curvature
    cdef Trend trend
    cdef Mixer mixer
    cdef Estimator estimator
    cdef double distrust  # Of the estimator.
    cdef bint first_step_misses  # It did at the last lambda.
    cdef bint limits_steps, is_damped
    cdef double separable_loss  # Below this, a fit without penalty may have separated the rows.
    cdef double gradient_scale
    cdef double *anchor
    cdef double *anchor_gradient
    cdef double *trial
    cdef double *trial_gradient

    def __init__(self, Storage storage, ElasticNet penalty):
        self.storage, self.work = storage, storage.work
        self.curvature = Curvature(storage, penalty)
        self.anchor = self.doubles(self.work.capacity)
        self.anchor_gradient = self.doubles(self.work.capacity)
        self.trial = self.doubles(self.work.capacity)
        self.trial_gradient = self.doubles(self.work.capacity)
        if not isinstance(storage, GramStorage):
            self.trend = Trend(self.work, storage.n_rows)
            self.mixer = Mixer(self.work, self.work.capacity)
        cdef RowStorage single = self.curvature.single
        if single is not None and isinstance(single.sketch, FineSketch):
            self.estimator = Estimator(storage, single)

    cdef int evaluate(self) except -1 nogil:
        self.storage.evaluate(self.work.coef, self.work.gradient)
        require_finite_start(self.storage.loss)
        if self.gradient_scale == 0:
            self.gradient_scale = sqrt(2 * fabs(self.storage.loss) * self.storage.total_curvature)
        self.set_floor()
        return 0

    cdef void set_floor(self) noexcept nogil:
        cdef isize s
        cdef double size = 0
        for s in range(self.work.size):
            size += fabs(self.work.coef[s])
        self.work.floor = max(8 * DBL_EPSILON * (self.gradient_scale
                                                 + self.storage.total_curvature * size), TINY)

    cdef double objective(self, const double *coef) noexcept nogil:
        """Of the coefficients that were evaluated last."""
        return self.storage.loss + self.work.penalty_at(coef)

    cdef int solve(self, double lam, bint predict) except -1 nogil:
        """Iterate until every slot's violation is allowed, or rounding error stops all progress."""
        cdef double excess = self.work.excess(self.work.coef, self.work.gradient), least = excess
        cdef double objective = self.objective(self.work.coef), before, noise
        cdef bint guessed, fresh, is_first, nonlinear = not self.storage.quadratic
        cdef bint unpenalised = nonlinear and (lam == 0 or lam == INFINITY)
        cdef bint estimated = False, was_estimated  # The last evaluation, and the one before.
        cdef int iteration, stalls = 0
        self.is_damped = False
        if nonlinear:
            self.mixer.count = 0
        for iteration in range(500):
            if estimated and (excess <= 1 or stalls):
                self.evaluate()
                excess = least = self.work.excess(self.work.coef, self.work.gradient)
                objective, estimated = self.objective(self.work.coef), False
                self.was_misled(excess)
            if excess <= 1 or stalls == 4:
                break
            if self.limits_steps and not estimated and self.scale_up():
                excess = self.work.excess(self.work.coef, self.work.gradient)
                objective = self.objective(self.work.coef)
                continue
            self.storage.counter.add(Event.newton_steps)
            self.review_model(iteration, stalls, lam)
            fresh, is_first = self.curvature.prepare(), predict and iteration == 0
            guessed = not (unpenalised or stalls) and self.guess(lam, is_first)
            if guessed:
                self.storage.counter.add(Event.extrapolations if is_first else Event.anderson_steps)
            self.find_trial(self.anchor if guessed else self.work.coef,
                            self.anchor_gradient if guessed else self.work.gradient, excess,
                            stalls)
            was_estimated = estimated
            estimated = self.evaluate_trial(not (unpenalised or stalls) and (
                self.first_step_misses if is_first else excess > ONE_STEP_AWAY))
            before, noise = excess, 1e-13 * fabs(objective) + self.storage.cancellation
            excess = self.work.excess(self.trial, self.trial_gradient)
            if is_first:
                self.first_step_misses = not excess <= 1
            if was_estimated and not estimated and isfinite(excess) and self.was_misled(excess):
                before = INFINITY  # The Hessian is not to blame.
            if nonlinear and not (self.objective(self.trial) <= objective + noise
                                  or (excess < least / 2 and isfinite(self.storage.loss))):
                estimated = False
                if guessed or not fresh or not self.backtrack(objective + noise):
                    self.evaluate()
                    self.curvature.discard()
                    excess = self.work.excess(self.work.coef, self.work.gradient)
                    objective = self.objective(self.work.coef)
                    self.storage.counter.add(Event.rejected_steps)
                    stalls, self.mixer.count = stalls + 1, 0
                    continue
            if unpenalised:
                self.refuse_recession()
            self.accept()
            excess = self.work.excess(self.work.coef, self.work.gradient)
            self.curvature.review(before, excess)
            if excess < 0.9 * least or self.objective(self.work.coef) < objective - 100 * noise:
                stalls = 0
            else:
                stalls += 1
            least, objective = min(least, excess), self.objective(self.work.coef)
        return self.evaluate() if estimated else 0

    cdef int scale_up(self) except -1 nogil:
        """Double the coefficients if that halves the loss, as it does once they separate the rows.
        It takes one pass, where Newton's method needs a new Hessian at every step."""
        cdef isize s
        cdef double loss = self.storage.loss
        if not loss < self.separable_loss:
            return False
        for s in range(self.work.size):
            self.trial[s] = clip(2 * self.work.coef[s], self.work.term[s].lower,
                                 self.work.term[s].upper)
        self.storage.evaluate(self.trial, self.trial_gradient)
        if not self.storage.loss < loss / 2:
            self.evaluate()
            return False
        self.storage.counter.add(Event.doublings)
        self.accept()
        self.curvature.discard()
        self.mixer.count = 0
        return True

    cdef int find_trial(self, const double *anchor, const double *gradient, double excess,
                        int stalls) except -1 nogil:
        """Minimise the model. With `limits_steps`, a step that would go too far is damped, as in
        Levenberg's method, since without a penalty the model can be all but flat."""
        cdef isize s
        cdef double radius = 0, length = 0, slope = 0
        if not self.is_damped:
            self.curvature.minimise(anchor, gradient, excess, 0, self.trial)
        if not self.limits_steps:
            return 0
        for s in range(self.work.size):
            radius = max(radius, fabs(anchor[s]))
            length = max(length, fabs(self.trial[s] - anchor[s]))
            slope = max(slope, fabs(force(&self.work.term[s], anchor[s], gradient[s])))
        radius = (radius + LEAST_RADIUS) * RADIUS_AFTER_STALL ** stalls
        self.is_damped |= length > radius or stalls > 0
        if self.is_damped:
            self.storage.counter.add(Event.damped_steps)
            self.curvature.minimise(anchor, gradient, excess, slope / radius, self.trial)
        return 0

    cdef int review_model(self, int iteration, int stalls, double lam) except -1 nogil:
        """The slower the progress, the more exact the model becomes."""
        if stalls == 2 or iteration == 100:
            self.curvature.stop_sweeping()
        if stalls == 2 or iteration == 30 or lam == 0:
            self.curvature.use_exact_passes()
        if not self.storage.quadratic and (lam == 0 or lam == INFINITY):
            self.curvature.discard()
            self.storage.mark()
        elif iteration >= 2:
            self.curvature.charge()
        return 0

    cdef int evaluate_trial(self, bint more_to_come) except -1 nogil:
        """A step that will not be the last needs only an estimate. Say whether it got one."""
        if (more_to_come and self.estimator is not None and self.distrust < 2
                and self.estimator.pays()):
            self.estimator.evaluate(self.trial, self.trial_gradient)
            return True
        self.storage.evaluate(self.trial, self.trial_gradient)
        return False

    cdef bint was_misled(self, double excess) noexcept nogil:
        """Judge estimates by the exact excess that they led to. With few rows left to bear the
        curvature, as when classes are nearly separable, their errors do not average out."""
        self.distrust = 0.7 * self.distrust + (excess > 3)
        if excess > 3:
            self.mixer.count = 0
        return excess > 3

    cdef bint guess(self, double lam, bint along_path) noexcept nogil:
        """Set the anchor to a better point than the current one, if one is known."""
        if self.storage.quadratic:  # Its model is exact, so only sweeps gain from a good start.
            if self.trend is None or not (self.curvature.sweeping or self.curvature.grouped):
                return False
            return along_path and self.trend.predict(lam, 2, self.anchor, self.anchor_gradient)
        self.mixer.record()
        if along_path:
            return self.trend.predict(lam, 3, self.anchor, self.anchor_gradient)
        return self.mixer.mix(self.anchor, self.anchor_gradient)

    cdef int backtrack(self, double ceiling) except -1 nogil:
        """Halve the step until the objective is below `ceiling`; say whether it ever was."""
        cdef isize s
        for _ in range(40):
            self.storage.counter.add(Event.backtracks)
            for s in range(self.work.size):
                self.trial[s] = (self.trial[s] + self.work.coef[s]) / 2
            self.storage.evaluate(self.trial, self.trial_gradient)
            if self.objective(self.trial) <= ceiling:
                return True
        return False

    cdef void accept(self) noexcept nogil:
        copy(self.trial, self.work.coef, self.work.size)
        copy(self.trial_gradient, self.work.gradient, self.work.size)
        self.set_floor()

    cdef int refuse_recession(self) except -1 nogil:
        """Raise if the step to `trial` could go on for ever."""
        cdef isize s
        cdef double step
        for s in range(self.work.size):
            step = self.trial[s] - self.work.coef[s]
            if fabs(step) > 1e-9 and isfinite(edge(&self.work.term[s], self.trial[s], step)):
                return 0
        if self.storage.recedes():
            with gil:
                raise NoMinimumError
        return 0
