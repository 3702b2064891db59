cdef double drop_from_fit(double *coef, double *covariance, isize size, isize j) noexcept nogil:
    """Move to the quadratic model's best fit without column j, and return its Wald statistic."""
    cdef isize i
    cdef double *pivot = covariance + j * size
    cdef double variance = pivot[j], own = coef[j]
    if not variance > 0:
        coef[j] = 0
        return 0
    # Under separation a coefficient and its variance are both huge, and the model is no guide.
    if fabs(own) < 8:
        simd.axpy(-own / variance, pivot, coef, size)
    for i in range(size):
        if i != j:
            simd.axpy(-pivot[i] / variance, pivot, covariance + i * size, size)
    fill(pivot, size, 0)
    coef[j] = 0
    return own * own / variance


@cython.final
cdef class LikelihoodNode(Node):
    """A generalised linear model. The fit on all the groups that are left bounds the deviance,
    starts its children's fits, and ranks the free groups by their Wald statistics."""

    cdef Likelihood likelihood
    cdef int rank
    cdef bint grown  # The groups that are IN have not been offered yet.
    cdef double *coef
    cdef double *covariance
    cdef double *spare  # Room for another of both.

    def __init__(self, Incumbents incumbents, Likelihood likelihood):
        Node.__init__(self, incumbents)
        cdef isize size = self.candidates.n_columns + 1
        self.likelihood, self.coef = likelihood, self.doubles(2 * size * (size + 1))
        self.covariance, self.spare = self.coef + size, self.coef + size * (size + 1)

    cdef Node another(self):
        return LikelihoodNode(self.incumbents, self.likelihood)

    cdef int start(self) except -1 nogil:
        fill(self.coef, self.candidates.n_columns, 0)
        self.coef[self.candidates.n_columns] = self.likelihood.family.first_guess[0]
        self.likelihood.choose(self.status, False)
        self.size, self.grown, self.redundant = self.likelihood.rank(), True, False
        return self.fit_all()

    cdef int fit_all(self) except -1 nogil:
        self.likelihood.choose(self.status, True)
        self.rank = self.likelihood.rank()
        self.largest = self.rank - 1
        cdef double deviance = self.likelihood.fit(self.coef)
        if isfinite(deviance):
            self.floor = max(self.floor, deviance - self.likelihood.shortfall)
        self.likelihood.covariance(self.covariance)
        return self.report(self.rank, deviance, True)

    cdef int report(self, int size, double deviance, bint with_free) except -1 nogil:
        """Only a fit that converged may score. Of any other, the node's bound is all we know."""
        if isfinite(deviance):
            return self.incumbents.offer(size, deviance, self.status, with_free, -1, -1)
        return self.incumbents.leave_open(size, self.floor)

    cdef double drop_group(self, double *coef, int group) noexcept nogil:
        cdef isize j, size = self.candidates.n_columns + 1
        cdef double wald = 0
        for j in range(self.candidates.starts[group], self.candidates.starts[group + 1]):
            wald += drop_from_fit(coef, coef + size, size, j)
        return wald

    cdef int derive(self, Node parent, int group, bint joins) except -1 nogil:
        cdef isize size = self.candidates.n_columns + 1
        cdef int before = parent.size
        self.inherit(parent)
        if parent is not self:
            copy((<LikelihoodNode>parent).coef, self.coef, size * (size + 1))
            self.rank = (<LikelihoodNode>parent).rank
        self.status[group], self.grown, self.largest = IN if joins else OUT, joins, self.rank - 1
        if not joins:
            self.drop_group(self.coef, group)
            return self.fit_all()
        self.likelihood.choose(self.status, False)
        self.size = self.likelihood.rank()
        self.redundant = self.size == before
        return 0

    cdef int offer_ends(self) except -1 nogil:
        cdef isize size = self.candidates.n_columns + 1
        cdef int g
        if (self.grown and self.size <= self.incumbents.max_size
                and self.incumbents.could_improve(self.size, self.floor)):
            copy(self.coef, self.spare, size * (size + 1))
            for g in range(self.candidates.n_groups):
                if self.status[g] == FREE:
                    self.drop_group(self.spare, g)
            self.likelihood.choose(self.status, False)
            self.likelihood.rank()
            self.report(self.size, self.likelihood.fit(self.spare), False)
        self.grown = False
        return 0

    cdef Branch branch(self, bint tightened) noexcept nogil:
        cdef isize j, size = self.candidates.n_columns + 1
        cdef int g
        cdef double wald, best = -1
        cdef Branch choice = Branch(-1, True)
        for g in range(self.candidates.n_groups):
            if self.status[g] == FREE:
                wald = 0
                for j in range(self.candidates.starts[g], self.candidates.starts[g + 1]):
                    wald += self.coef[j] ** 2 / max(self.covariance[j * (size + 1)], TINY)
                if not wald <= best:
                    best, choice.group = wald, g
        return choice
