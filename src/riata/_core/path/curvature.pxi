cdef isize ALWAYS_FACTOR = 100, NEVER_FACTOR = 12000  # Slots.


@cython.final
cdef class Curvature(Owner):
    """Decides, by counted work, which quadratic model to use and when to rebuild it.

    Both choices follow one rule: go on as we are until what that has wasted would have paid for
    the change.
    """

    cdef Storage storage
    cdef RowStorage rows, single
    cdef bint grouped, has_classes
    cdef FactoredQuadratic factored
    cdef SweptQuadratic swept
    cdef double *weights
    cdef bint sweeping
    cdef bint built
    cdef double sweeps  # Expected for one solve.
    cdef double caution  # How much closer than the tolerance sweeps must aim.
    cdef double wasted_by_age, wasted_by_sweeps

    def __init__(self, Storage storage, ElasticNet penalty):
        self.storage, self.grouped = storage, penalty.by_norm and penalty.l1_ratio > 0
        self.factored = (GroupedQuadratic if self.grouped else FactoredQuadratic)(storage)
        self.built = isinstance(storage, GramStorage)
        if isinstance(storage, RowStorage):
            self.rows, self.weights = storage, self.doubles(storage.n_rows)
            is_stacked = isinstance(storage, StackedStorage)
            self.single = (<StackedStorage>storage).single if is_stacked else storage
            is_easy = penalty.l1_ratio == 0 or isinstance(self.single, SparseStorage)
            self.sweeps = 6 if is_easy else 30
            self.caution, self.has_classes = 1, isinstance(self.rows.family, Softmax)

    cdef double factored_cost(self) noexcept nogil:
        cdef double size = self.storage.work.size
        return (6 if self.grouped else 2) * size * size + factoring_cost(size) / 20

    cdef double rebuild_cost(self, bint sweeping) noexcept nogil:
        if sweeping:
            return 4 * self.rows.pass_cost() + 6 * self.rows.n_rows
        return self.storage.products_cost() + factoring_cost(self.storage.work.size)

    cdef void discard(self) noexcept nogil:
        """Have the next solve use the curvature of the last evaluation."""
        self.built &= self.storage.quadratic

    cdef void review(self, double before, double after) noexcept nogil:
        """Learn from the excess violations before and after a step."""
        if after > max(0.7 * before, 1.0):
            self.discard()
            # Many small moves of correlated columns can add up to a violation that no sweep saw.
            if self.sweeping:
                self.caution = min(4 * self.caution, 1e6)
        elif after < 0.25:
            self.caution = max(self.caution / 1.5, 1.0)

    cdef void stop_sweeping(self) noexcept nogil:
        """Where sweeps see only a bound on the Hessian, or lack the digits, Newton crawls."""
        if self.sweeping:
            self.wasted_by_sweeps = INFINITY

    cdef void use_exact_passes(self) noexcept nogil:
        """For the rest of the path, once an approximation may be what holds it up."""
        if self.single is not None and (self.single.steers_by_sketch
                                        or self.single.steers_by_bound):
            self.storage.counter.add(Event.returns_to_exact)
            self.single.steers_by_sketch = self.single.steers_by_bound = False
            self.discard()

    cdef void charge(self) noexcept nogil:
        """Count an iteration that a fresh Hessian would have saved."""
        if self.storage.quadratic:
            return
        cdef double size = self.storage.work.size
        self.wasted_by_age += 2 * self.storage.pass_cost() + 5 * self.storage.n_rows + (
            self.swept.spent if self.sweeping else size * size)
        if self.wasted_by_age > self.rebuild_cost(self.sweeping):
            self.discard()

    cdef int use_sweeps(self, bint sweeping) except -1 nogil:
        if sweeping and self.swept is None:
            with gil:
                self.swept = (SparseSweeps if isinstance(self.single, SparseStorage)
                              else DenseSweeps)(self.rows, self.single)
                if self.grouped:
                    self.swept.blocks = BlockUpdates(self.storage.work.capacity)
        self.built &= sweeping == self.sweeping
        self.sweeping = sweeping
        return 0

    cdef int choose(self) except -1 nogil:
        cdef isize size = self.storage.work.size
        if size <= ALWAYS_FACTOR or size > NEVER_FACTOR:
            return self.use_sweeps(size > NEVER_FACTOR)
        if not self.sweeping:
            return self.use_sweeps(self.factored_cost() > 2 * self.sweeps * self.rows.pass_cost())
        if self.wasted_by_sweeps > self.rebuild_cost(False):
            self.sweeps = max(self.sweeps, self.factored_cost() / self.rows.pass_cost(),
                              self.swept.spent / self.swept.sweep_cost)
            self.storage.counter.add(Event.returns_to_cholesky)
            self.wasted_by_sweeps = 0
            self.use_sweeps(False)
        return 0

    cdef int prepare(self) except -1 nogil:
        """Get a model ready, and say whether its Hessian is that of the last evaluation."""
        cdef isize i
        cdef double inverse = 1 / self.storage.total_curvature
        if self.rows is not None:
            self.choose()
        if self.built:
            return self.storage.quadratic
        for i in range(self.storage.n_rows):
            self.weights[i] = self.rows.curvature[i] * inverse
        self.storage.freeze()
        if self.sweeping:
            self.swept.refresh(self.weights)
        else:
            self.factored.refresh(self.weights)
        self.built, self.wasted_by_age = True, 0
        return True

    cdef int minimise(self, const double *anchor, const double *gradient, double excess,
                      double damping, double *out) except -1 nogil:
        """Minimise the model, rescaled to the current total curvature, as closely as pays."""
        cdef double scale = self.storage.total_curvature, accuracy
        if not self.sweeping:
            accuracy = 1e-3 if self.storage.quadratic else 0.1
            if self.grouped and self.storage.work.size > ALWAYS_FACTOR:  # Digits are not free.
                accuracy = max(0.5, excess * (0 if self.storage.quadratic else 1e-3))
            return self.factored.minimise(anchor, gradient, scale, damping, accuracy, INFINITY, out)
        accuracy = max(0.9, excess * (1e-5 if self.storage.quadratic else 1e-2)) / self.caution
        self.swept.minimise(anchor, gradient, scale, damping, accuracy,
                            self.rebuild_cost(False) + self.factored_cost(), out)
        self.wasted_by_sweeps = max(
            self.wasted_by_sweeps + self.swept.spent - self.factored_cost(), 0.0)
        if self.has_classes:
            self.centre_classes(out)
        return 0

    cdef void centre_classes(self, double *coef) noexcept nogil:
        """A shift of a column's coefficients for all classes leaves the loss alone, which sweeps
        cannot see. Under ridge or a norm, the best shift centres them."""
        cdef isize k, count = self.rows.n_outputs, s = self.storage.work.lead
        cdef const Term *term
        cdef double mean
        while s < self.storage.work.size:
            term = &self.storage.work.term[s]
            if (self.grouped or term.l1 == 0) and term.lower == -INFINITY == -term.upper:
                mean = sum_of(coef + s, count) / count
                for k in range(s, s + count):
                    coef[k] -= mean
            s += count

    cdef int retain(self, const int *kept, isize count) except -1 nogil:
        if not self.built:
            return 0
        if self.sweeping:
            return self.swept.retain(kept, count)
        return self.factored.retain(kept, count)

    cdef int has_dependent_slots(self) except -1 nogil:
        if self.rows is not None:
            if self.storage.work.size > NEVER_FACTOR:
                return False
            self.use_sweeps(False)
            self.use_exact_passes()
            self.rows.freeze()
            self.factored.refresh(self.rows.family.weights)
            self.built = False
        else:
            self.prepare()
        return self.factored.has_dependent_slots()
