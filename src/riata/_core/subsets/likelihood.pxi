@cython.final
cdef class Likelihood(Owner):
    """Newton's method for a generalised linear model on any of the columns, from a warm start.

    Coefficients are indexed by column, with the intercept last. Where classes are separable the
    deviance has no minimum, and this gets as near to its infimum as to any minimum.
    """

    cdef Candidates candidates
    cdef Family family
    cdef double total_weight
    cdef bint intercept
    cdef Team team
    cdef Cholesky factor
    cdef Term *terms  # All zero.
    cdef int *columns
    cdef int *slots
    cdef double *gram  # Under the prior weights; NULL if all the columns are independent.
    cdef double *hessian
    cdef double *tile
    cdef double *zeros
    cdef double *ones
    cdef double *values
    cdef double *gradient
    cdef double *step
    cdef double *eta
    cdef double *residual
    cdef double *curvature
    cdef isize count
    cdef double shortfall  # How far the last deviance may be above its minimum.
    cdef double work

    def __init__(self, Candidates candidates, Family family, double total_weight, bint intercept,
                 Team team):
        """The candidates' last column is of ones."""
        cdef isize j, n = candidates.n_rows, size = candidates.n_columns + 1
        self.candidates, self.family, self.team = candidates, family, team
        self.total_weight, self.intercept, self.factor = total_weight, intercept, Cholesky(size)
        self.terms = <Term *>self.take(size * sizeof(Term))
        memset(self.terms, 0, size * sizeof(Term))
        self.columns, self.slots = self.ints(size), self.ints(size)
        self.hessian, self.tile = self.doubles(size * size), self.doubles((size + 1) * 256)
        self.zeros, self.ones = self.filled(size, 0), self.filled(size, 1)
        self.values, self.gradient = self.doubles(size), self.doubles(size)
        self.step, self.eta = self.doubles(size), self.doubles(n)
        self.residual, self.curvature = self.doubles(n), self.doubles(n)
        copy(family.weights, self.curvature, n)
        for j in range(size):
            self.slots[j] = j
        self.choose(candidates.status, True)
        if family.couples_rows:  # Its Hessian also knows which columns are constant in strata.
            fill(self.values, size, 0)
            self.evaluate()
        self.refactor()
        if self.factor.size < self.count:
            self.gram = self.doubles(size * size)
            for j in range(self.count * self.count):
                self.gram[self.columns[j // self.count] * size + self.columns[j % self.count]] = (
                    self.hessian[j])

    cdef Likelihood another(self, Team team):
        return Likelihood(self.candidates, self.family.twin(), self.total_weight, self.intercept,
                          team)

    cdef void choose(self, const char *status, bint with_free) noexcept nogil:
        cdef isize j
        self.count, self.columns[0] = self.intercept, self.candidates.n_columns
        for j in range(self.candidates.n_columns):
            if status[self.candidates.group[j]] == IN or (
                    with_free and status[self.candidates.group[j]] == FREE):
                self.columns[self.count] = j
                self.count += 1

    cdef int rank(self) except -1 nogil:
        """Of the chosen columns, beside the intercept. Only independent ones stay chosen."""
        if self.gram != NULL:
            self.factor.clear()
            self.factor.append(self.gram, self.candidates.n_columns + 1, self.terms, self.columns,
                               self.count, 1e-12, self.team)
            self.count = self.factor.size
            memcpy(self.columns, self.factor.member, self.count * sizeof(int))
        return self.count - self.intercept

    cdef inline Block block(self, isize start, isize n_rows) noexcept nogil:
        return Block(self.candidates.data + start, self.candidates.n_rows, n_rows, self.count,
                     self.columns, self.zeros)

    cdef double evaluate(self) except? -1 nogil:
        cdef isize n = self.candidates.n_rows
        cdef Block block = self.block(0, n)
        cdef Totals totals = Totals(0, 0, 0)
        self.family.begin(0, n, 0, self.eta)
        simd.dense[0][0].times(&block, self.values, self.eta)
        self.family.evaluate(0, n, self.eta, self.residual, self.curvature, &totals)
        fill(self.gradient, self.count, 0)
        simd.dense[0][0].transpose_times(&block, self.residual, self.gradient, 0)
        self.work += n * (5 + self.count / 2)
        return totals.loss - self.family.saturated_loss

    cdef int refactor(self) except -1 nogil:
        cdef isize i, start, height, n = self.candidates.n_rows
        cdef Block block
        cdef Tile tile
        fill(self.hessian, self.count * self.count, 0)
        self.family.freeze()
        for i in range(self.count if self.family.couples_rows else 0):
            copy(self.candidates.column(self.columns[i]), self.eta, n)
            self.family.curve(self.eta)
            block = Block(self.candidates.data, n, n, i + 1, self.columns, self.zeros)
            simd.dense[0][0].transpose_times(&block, self.eta, self.hessian + i * self.count, 0)
            if self.hessian[i * (self.count + 1)] < 1e-13:  # Only rounding error.
                self.hessian[i * (self.count + 1)] = 0
        for start in range(0, 0 if self.family.couples_rows else n, 256):
            height = min(256, n - start)
            block = self.block(start, height)
            tile = Tile(self.tile + 256, height, self.count, 1, height)
            for i in range(height):
                self.tile[i] = sqrt(self.curvature[start + i])
            simd.dense[0][0].gather(&block, NULL, self.tile, self.ones, tile.data, 1, height)
            add_products(&tile, 0, self.hessian, self.count)
        mirror(self.hessian, self.count, 0, self.count)
        self.factor.clear()
        self.work += n * self.count * (1 + self.count / 16)
        return self.factor.append(self.hessian, self.count, self.terms, self.slots, self.count,
                                  1e-12, self.team)

    cdef double newton_step(self) noexcept nogil:
        """Set `step`, by member of the factor, and return the fall in deviance that it promises."""
        cdef isize i
        cdef double decrement = 0
        for i in range(self.factor.size):
            self.step[i] = self.gradient[self.factor.member[i]]
        self.factor.solve(self.step)
        for i in range(self.factor.size):
            decrement += self.step[i] * self.gradient[self.factor.member[i]]
        return decrement * self.total_weight

    cdef void advance(self, double share) noexcept nogil:
        cdef isize i
        for i in range(self.factor.size):
            self.values[self.factor.member[i]] += share * self.step[i]

    cdef double fit(self, double *coef) except? -1 nogil:
        """The deviance on the chosen columns. `coef` holds the start, and then the fit."""
        cdef isize i
        cdef double loss, trial, share, promise = INFINITY, before
        for i in range(self.count):
            self.values[i] = coef[self.columns[i]]
        loss = self.evaluate()
        if not loss * self.total_weight < 1e100:  # The start was made for other columns.
            fill(self.values, self.count, 0)
            self.values[0] = self.family.starts[0] * self.intercept
            loss = self.evaluate()
        self.refactor()
        for _ in range(300):
            before, promise = promise, self.newton_step()
            if promise > 0.03 * before:  # The Hessian has aged.
                self.refactor()
                promise = self.newton_step()
            if not promise > 1e-11 * self.total_weight * max(loss, 1e-3):
                break
            share = 1
            self.advance(1)
            trial = self.evaluate()
            while not trial <= loss * (1 + 1e-14) and share > 1e-30:
                share /= 2
                self.advance(-share)
                trial = self.evaluate()
            loss = trial
        self.shortfall = 10 * promise
        fill(coef, self.candidates.n_columns + 1, 0)
        for i in range(self.count):
            coef[self.columns[i]] = self.values[i]
        return max(2 * loss * self.total_weight, 0.0)

    cdef void covariance(self, double *out) noexcept nogil:
        """The inverse of the last fit's Hessian, by column; zero for the columns not in it."""
        cdef isize i, j, size = self.candidates.n_columns + 1
        cdef const int *member = self.factor.member
        fill(out, size * size, 0)
        for j in range(self.factor.size):
            fill(self.step, self.factor.size, 0)
            self.step[j] = 1
            self.factor.solve(self.step)
            for i in range(self.factor.size):
                out[self.columns[member[j]] * size + self.columns[member[i]]] = self.step[i]


@cython.final
cdef class LikelihoodWalker(Walker):
    cdef Likelihood likelihood
    cdef double *coef
    cdef double *trial_coef

    def __init__(self, Likelihood likelihood):
        Walker.__init__(self, likelihood.candidates, likelihood.team)
        cdef isize size = self.candidates.n_columns + 1
        self.likelihood = likelihood
        self.coef, self.trial_coef = self.filled(size, 0), self.doubles(size)
        self.coef[size - 1] = likelihood.family.starts[0]
        self.loss = self.fit(self.coef, &self.size)

    cdef double fit(self, double *coef, int *size) except? -1 nogil:
        self.likelihood.choose(self.status, False)
        size[0] = self.likelihood.rank()
        cdef double loss = self.likelihood.fit(coef)
        self.team.tick(self.likelihood.work)
        self.likelihood.work = 0
        return loss

    cdef int switch(self, int group) except -1 nogil:
        self.status[group] = OUT if self.status[group] == IN else IN
        self.loss = self.fit(self.coef, &self.size)
        return 0

    cdef double loss_if_switched(self, int group, int *size) except? -1 nogil:
        cdef char status = self.status[group]
        copy(self.coef, self.trial_coef, self.candidates.n_columns + 1)
        self.status[group] = OUT if status == IN else IN
        cdef double loss = self.fit(self.trial_coef, size)
        self.status[group] = status
        return loss
