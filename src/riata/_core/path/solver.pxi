cdef double MOST_FORESIGHT = 1.2  # Steps of the grid.
cdef double NEARLY_EXPLAINED = 0.2  # Of the null loss. Few fits that leave more separate the rows.


@cython.final
cdef class PathSolver(Owner):
    """Minimises loss + lambda * penalty at decreasing lambdas, each from the one before.

    Construction fits the unpenalised columns alone, which gives `lasso_max` and `null_loss`.
    """

    cdef Storage storage
    cdef RowStorage rows
    cdef WorkingSet work
    cdef ElasticNet penalty
    cdef Newton newton
    cdef KrylovRidge krylov  # While it serves.
    cdef Screen screen
    cdef Record record
    cdef int *slots
    cdef int n_outputs
    cdef isize n_krylov_solves
    cdef double lam  # That the current fit solves.
    cdef double kkt
    cdef double foresight  # How many steps ahead a column is admitted.
    cdef readonly double null_loss, lasso_max
    cdef readonly bint not_unique  # Known of the fit at lambda = 0.
    cdef readonly object null_gradient

    def __init__(self, Storage storage, ElasticNet penalty):
        self.storage, self.work, self.penalty = storage, storage.work, penalty
        self.newton, self.record = Newton(storage, penalty), Record()
        self.n_outputs = storage.n_outputs
        self.slots, self.foresight = self.ints(self.work.capacity), MOST_FORESIGHT
        if isinstance(storage, RowStorage):
            self.rows, self.screen = storage, Screen(storage, penalty)
        self.null_gradient = np.zeros(penalty.n_columns)
        cdef double *gradient = writable(self.null_gradient)
        with nogil:
            self.fit_unpenalised()
            self.find_lasso_max(gradient)
        if (storage.quadratic and penalty.n_columns > 128 and self.lasso_max > 0
                and penalty.is_plain_ridge()):
            self.krylov = KrylovRidge(storage, min(penalty.n_columns,
                                                   max(100, 2**23 // penalty.n_columns)))
            self.admit_all(INFINITY)
            self.krylov.begin(penalty)

    @property
    def n_solved(self):
        return self.record.size

    @property
    def dev_ratios(self):
        return np.array([self.record.points[i].dev_ratio for i in range(self.record.size)])

    def work_done(self):
        """The count of each event, and how often each inner solver ran."""
        cdef Curvature choice = self.newton.curvature
        solves = {"lanczos": self.n_krylov_solves,
                  "group cholesky" if choice.grouped else "cholesky": choice.factored.n_solves}
        if choice.swept is not None:
            kind = "sparse" if isinstance(choice.swept, SparseSweeps) else "dense"
            solves[f"{kind} coordinate descent"] = choice.swept.n_solves
        return self.storage.counter.as_dict(), solves

    def solutions(self):
        return self.record.export(self.penalty.n_columns // self.n_outputs, self.n_outputs)

    cdef int enrol_marked(self, const double *marks, double lam) except -1 nogil:
        """Admit every block in which a column has a mark that is not zero."""
        cdef isize j, member, first = self.work.size
        for j in range(self.penalty.n_columns if self.rows is not None else 0):
            member = j if self.screen.is_outside(j) else -1
            while member >= 0 and marks[member] == 0:
                member = self.penalty.next_in_block(member)
            if member >= 0:
                self.enrol(j)
        return self.admit(first, lam)

    cdef void load(self, const double *coefs, const double *intercepts) noexcept nogil:
        cdef isize j, s
        copy(intercepts, self.work.coef, self.work.lead)
        for s in range(self.work.lead, self.work.size):
            j = self.work.column[s]
            self.work.coef[s] = clip(coefs[j] / self.penalty.inverse[j] if coefs[j] else 0,
                                     self.work.term[s].lower, self.work.term[s].upper)
        self.newton.curvature.discard()

    def start_from(self, const double[::1] coefs, const double[::1] intercepts, double lam):
        """Move to a known solution, given in the caller's units for every variable."""
        with nogil:
            self.enrol_marked(&coefs[0], lam)
            self.work.price(self.penalty, lam, 0)
            self.load(&coefs[0], &intercepts[0])
            self.lam = lam
            self.newton.evaluate()

    def refit(self, const double[::1] marks, double lam, rival=None):
        """Add the fit without penalty on the marked variables, as exact as the one at `lam` is.

        It starts from the last refit, unless the `rival` fits better. That is a fit on the same
        variables, as (coefs, intercepts, dev_ratio). Where the last refit separated the rows, its
        coefficients are huge, and what is left of it without some of them is no start at all.
        """
        cdef isize s
        cdef bint dropped = False
        cdef Term *term
        cdef const double[::1] coefs = None, intercepts = None
        cdef double rival_ratio = -INFINITY
        if rival is not None:
            coefs, intercepts, rival_ratio = rival
        with nogil:
            self.enrol_marked(&marks[0], lam)
            self.work.price(self.penalty, lam, 0)
            for s in range(self.work.size):
                term = &self.work.term[s]
                term.l1, term.l2, term.span, term.allowed = 0, 0, 1, term.allowed / 10
                if s >= self.work.lead and marks[self.work.column[s]] == 0:
                    dropped |= self.work.coef[s] != 0
                    term.lower = term.upper = self.work.coef[s] = 0
            if dropped:
                self.storage.evaluate(self.work.coef, self.work.gradient)
            if coefs is not None and not (isfinite(self.storage.loss)
                                          and self.dev_ratio() >= rival_ratio):
                self.load(&coefs[0], &intercepts[0])
                self.newton.evaluate()
            self.newton.limits_steps = not self.storage.quadratic
            self.newton.separable_loss = NEARLY_EXPLAINED * self.null_loss
            self.newton.solve(1, False)
            if coefs is not None and self.work.excess(self.work.coef, self.work.gradient) > 1:
                self.load(&coefs[0], &intercepts[0])
                self.newton.evaluate()
                self.newton.solve(1, False)
            self.kkt = 0
            self.measure_kkt(lam)
            self.record.add(self.work, self.penalty, self.dev_ratio(), self.kkt)

    def run(self, const double[::1] lambdas, stop_rule, isize max_features):
        """Solve at each lambda, adding to the solutions so far, and say why the path ended."""
        cdef StopRule rule = StopRule(0, 0, 0, 1)
        cdef Ending ending = GRID
        cdef isize i, count = len(lambdas)
        if stop_rule is not None:
            rule.lag, rule.absolute, rule.relative, rule.density = stop_rule
        with nogil:
            for i in range(count):
                self.walk_towards(lambdas[i], max_features)
                self.solve(lambdas[i], lambdas[min(i + 1, count - 1)])
                if self.df() > max_features:
                    ending = MAX_FEATURES
                    break
                self.record.add(self.work, self.penalty, self.dev_ratio(), self.kkt)
                ending = ending_of(self.record.points, self.record.size, rule)
                if ending != GRID:
                    break
        return ENDINGS[ending]

    cdef inline isize df(self) noexcept nogil:
        return self.work.count_nonzero(self.n_outputs)

    cdef double dev_ratio(self) noexcept nogil:
        return 1 - max(self.storage.loss, 0.0) / self.null_loss if self.null_loss > 0 else 0

    cdef int fit_unpenalised(self) except -1 nogil:
        cdef isize j, first = self.work.size
        self.work.price(self.penalty, INFINITY, 0)
        self.newton.evaluate()
        if self.work.lead:
            for j in range(self.work.lead, self.work.size):  # The null fit has none of these.
                self.work.term[j] = Term(0, 0, 0, 0, INFINITY, 1)
            self.newton.solve(INFINITY, False)
            self.work.price(self.penalty, INFINITY, 0)
        self.null_loss = max(self.storage.loss, 0.0)
        if self.rows is not None:
            for j in range(self.penalty.n_columns):
                if self.screen.is_outside(j) and not self.penalty.is_penalised(j):
                    self.enrol(j)
            self.admit(first, INFINITY)
        return self.newton.solve(INFINITY, False)

    cdef int find_lasso_max(self, double *gradient) except -1 nogil:
        cdef isize j, member
        cdef double size
        if self.rows is None:
            for j in range(self.work.lead, self.work.size):
                gradient[self.work.column[j]] = self.work.gradient[j]
        else:
            self.screen.measure_all(gradient)
        for j in range(self.penalty.n_columns):
            size, member = self.penalty.pull(j, gradient[j]), j
            if self.penalty.by_norm:
                member = self.penalty.following[j] if self.penalty.spans[j] else -1
                while member >= 0:
                    size, member = hypot(size, gradient[member]), self.penalty.following[member]
            if (self.penalty.inverse[j] != 0 and self.penalty.is_penalised(j)
                    and size > 16 * self.work.floor):
                self.lasso_max = max(self.lasso_max, size / self.penalty.weight(j))
                self.penalty.steepest = max(self.penalty.steepest, size)
        self.penalty.lasso_max = self.lasso_max
        self.lam = self.lasso_max / self.penalty.l1_ratio if self.penalty.l1_ratio else 0
        return 0

    cdef int walk_towards(self, double lam, isize max_features) except -1 nogil:
        """Cross a wide gap in steps: a far start brings in many columns that must leave again."""
        for _ in range(20):
            if not 0 < lam < 0.5 * self.lam or self.df() > max_features:
                break
            self.storage.counter.add(Event.intermediate_fits)
            self.solve(0.65 * self.lam, max(0.65 * 0.65 * self.lam, lam))
        return 0

    cdef int solve(self, double lam, double next_lam) except -1 nogil:
        self.lam, self.kkt = lam, 0
        self.work.price(self.penalty, lam, 0)
        if self.krylov is not None:
            if lam > 0 and self.krylov.solve(lam):
                self.n_krylov_solves += 1
                return self.measure_kkt(lam)
            with gil:
                self.krylov = None
            self.newton.evaluate()
        cdef double margin = min(self.foresight * (lam - next_lam), 0.3 * lam)
        cdef bint missed = False
        while True:
            self.newton.solve(lam, not missed)
            if not self.may_change():
                self.kkt = 0
                break
            self.screen.scan(lam, lam - margin, self.most_to_admit())
            self.admit_candidates(lam)
            self.kkt = self.screen.worst
            if self.screen.n_violators == 0:
                break
            missed = True
        self.measure_kkt(lam)
        if lam == 0:
            self.check_uniqueness()
        elif self.may_change():
            self.newton.trend.record(lam, self.rows)
            self.adjust_foresight(missed)
            self.evict(lam - 1.3 * margin)
        elif self.newton.trend is not None:
            self.newton.trend.record(lam, None)
        return 0

    cdef void adjust_foresight(self, bint missed) noexcept nogil:
        """The sequential strong rule has a foresight of 2. Correlated columns all lie that near
        their thresholds, so look less far while that admits idle columns and misses none."""
        if missed:
            self.foresight = min(1.3 * self.foresight, MOST_FORESIGHT)
        elif self.work.size > (1.4 * self.df() + 16) * self.n_outputs:
            self.foresight = max(0.8 * self.foresight, 0.01)

    cdef int measure_kkt(self, double lam) noexcept nogil:
        cdef isize s
        cdef double violation
        all_forces(self.work.term, self.work.coef, self.work.gradient, self.work.size,
                   self.work.forces)
        for s in range(self.work.size):
            violation = (fabs(self.work.forces[s]) if self.work.term[s].span == 1
                         else norm_of(self.work.forces + s, self.work.term[s].span))
            if violation != 0:
                violation = kkt_share(self.penalty, self.work.column[s], lam, violation,
                                      self.work.floor)
                if not violation <= self.kkt and self.kkt == self.kkt:  # A NaN stays.
                    self.kkt = violation
        return 0

    cdef inline bint may_change(self) noexcept nogil:
        return self.rows is not None and self.screen.n_outside > 0

    cdef isize most_to_admit(self) noexcept nogil:
        """Among correlated columns thousands violate at once, and the first few silence them."""
        if self.penalty.l1_ratio == 0:
            return self.penalty.n_columns
        if self.penalty.spans != NULL:
            return max(16, self.work.size // (4 * self.n_outputs))
        return max(32, self.work.size // 2)

    cdef inline void enrol(self, isize j) noexcept nogil:
        self.screen.put_inside(j)
        while j >= 0:
            self.work.append(j)
            j = self.penalty.next_in_block(j)

    cdef void enrol_all(self) noexcept nogil:
        cdef isize j
        for j in range(self.penalty.n_columns):
            if self.screen.is_outside(j):
                self.enrol(j)

    cdef int admit_all(self, double lam) except -1 nogil:
        cdef isize first = self.work.size
        if self.rows is not None:
            self.enrol_all()
        return self.admit(first, lam)

    cdef int admit_candidates(self, double lam) except -1 nogil:
        cdef isize i, first = self.work.size, p = self.penalty.n_columns
        for i in range(self.screen.n_candidates):
            self.enrol(self.screen.candidates[i].column)
        # On tall data each admission costs passes over the rows, and most columns come in anyway.
        if p <= 32 or (4 * self.work.size > p and self.rows.n_rows > 10 * p):
            self.enrol_all()
        return self.admit(first, lam)

    cdef int admit(self, isize first, double lam) except -1 nogil:
        if first == self.work.size:
            return 0
        self.storage.counter.add(Event.columns_added, self.work.size - first)
        self.storage.admit(first)
        self.work.price(self.penalty, lam, first)
        self.rows.slot_dots(self.rows.residual, first, self.work.gradient)
        return self.newton.trend.admit(self.rows, first)

    cdef int evict(self, double level) except -1 nogil:
        """Put back the idle columns, once they are enough to pay for closing up."""
        cdef isize s, i, j, span, count = 0, size = self.work.size
        cdef bint idle = False
        if size < 64:
            return 0
        for s in range(size):
            j = self.work.column[s]
            span = self.penalty.span(j)
            if span:
                idle = self.penalty.is_penalised(j) and (
                    self.penalty.block_pull(j, self.work.gradient + s)
                    < level * self.penalty.threshold(j))
                for i in range(span):
                    idle = idle and self.newton.trend.was_zero(s + i)
            self.slots[count] = s
            count += not idle
        if count > 0.85 * size:
            return 0
        for s in range(self.work.lead, size):
            if self.penalty.span(self.work.column[s]):
                self.screen.put_outside(self.work.column[s])
        self.storage.counter.add(Event.columns_removed, size - count)
        self.work.retain(self.slots, count)
        for s in range(self.work.lead, count):
            self.screen.put_inside(self.work.column[s])
        self.storage.retain(self.slots, count)
        self.newton.trend.retain(self.slots, count)
        return self.newton.curvature.retain(self.slots, count)

    cdef int check_uniqueness(self) except -1 nogil:
        if self.n_outputs > 1 and not self.storage.quadratic:
            return 0  # A shift of all the classes changes nothing; it is settled by centring.
        if self.rows is not None and self.work.size + self.screen.n_outside > self.rows.n_rows:
            self.not_unique = True
            return 0
        self.admit_all(0)
        self.not_unique = self.newton.curvature.has_dependent_slots()
        return 0
