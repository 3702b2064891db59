"""The node for generalised linear models and Cox's."""

cimport cython
from libc.math cimport fabs, isfinite

from ..runtime.basics cimport TINY, copy, fill, isize
from ..runtime.dispatch cimport simd
from ..tuning.subsets_values cimport subsets
from .candidates cimport FREE, IN, NO_GROUP, OUT
from .incumbents cimport Incumbents, Subset
from .likelihood cimport Likelihood
from .node cimport Branch, Node
from .search_counter cimport SearchEvent


@cython.final
cdef class LikelihoodNode(Node):
    """The fit on all the groups that are left bounds the deviance, starts its children's fits, and
    ranks the free groups by their Wald statistics."""

    def __init__(self, Incumbents incumbents, Likelihood likelihood):
        Node.__init__(self, incumbents, likelihood.threads, likelihood.counter)
        self.kind = SearchEvent.likelihood_nodes
        self.likelihood = likelihood
        self.n_coefs = self.candidates.n_columns + 1
        self.model_length = self.n_coefs * (self.n_coefs + 1)
        self.model = self.doubles(2 * self.model_length)
        self.trial_model = self.model + self.model_length

    cdef Node another(self):
        return LikelihoodNode(self.incumbents, self.likelihood)

    cdef int build(self) except -1 nogil:
        self.likelihood.first_guess(self.model)
        self.size = self.likelihood.choose(self.status, False)
        self.has_grown = True
        self.is_redundant = False
        return self.fit_superset()

    cdef int fit_superset(self) except -1 nogil:
        self.rank = self.likelihood.choose(self.status, True)
        self.largest = self.rank - 1
        cdef double deviance = self.likelihood.fit(self.model)
        if isfinite(deviance):
            self.bound.superset = max(self.bound.superset, deviance - self.likelihood.shortfall)
        self.likelihood.covariance(self.model + self.n_coefs)
        return self.report(self.rank, deviance, True)

    cdef int report(self, int size, double deviance, bint with_free) except -1 nogil:
        """Only a fit that converged may score. Of any other, only the node's bound is known."""
        if isfinite(deviance):
            return self.incumbents.offer(size, deviance,
                                         Subset(self.status, with_free, NO_GROUP, NO_GROUP))
        return self.incumbents.leave_open(size, self.bound.superset)

    cdef void drop_group(self, double *model, int group) noexcept nogil:
        cdef isize j
        for j in range(self.candidates.starts[group], self.candidates.starts[group + 1]):
            drop_column(model, model + self.n_coefs, self.n_coefs, j)

    cdef int derive(self, Node parent, int group, bint joins) except -1 nogil:
        cdef int size_before = parent.size
        if parent is not self:
            self.inherit(parent)
            copy((<LikelihoodNode>parent).model, self.model, self.model_length)
            self.rank = (<LikelihoodNode>parent).rank
        self.status[group] = IN if joins else OUT
        self.has_grown = joins
        self.largest = self.rank - 1
        if not joins:
            self.drop_group(self.model, group)
            return self.fit_superset()
        self.size = self.likelihood.choose(self.status, False)
        self.is_redundant = self.size == size_before
        return 0

    cdef int offer_ends(self) except -1 nogil:
        cdef int g
        if self.has_grown and self.incumbents.wants(self.size, self.bound.superset):
            copy(self.model, self.trial_model, self.model_length)
            for g in range(self.candidates.n_groups):
                if self.status[g] == FREE:
                    self.drop_group(self.trial_model, g)
            self.likelihood.choose(self.status, False)
            self.report(self.size, self.likelihood.fit(self.trial_model), False)
        self.has_grown = False
        return 0

    cdef int choose_branch(self, bint is_tightened, Branch *branch) except -1 nogil:
        cdef isize j
        cdef int g
        cdef const double *covariance = self.model + self.n_coefs
        cdef double wald, best = -1
        branch[0] = Branch(NO_GROUP, True)
        for g in range(self.candidates.n_groups):
            if self.status[g] != FREE:
                continue
            wald = 0
            for j in range(self.candidates.starts[g], self.candidates.starts[g + 1]):
                wald += self.model[j] ** 2 / max(covariance[j * (self.n_coefs + 1)], TINY)
            if not wald <= best:
                best = wald
                branch.group = g
        return 0


cdef void drop_column(double *coef, double *covariance, isize size, isize j) noexcept nogil:
    """Move to the quadratic model's best fit without column j, by the sweep operator."""
    cdef isize i
    cdef double *pivot = covariance + j * size
    cdef double variance = pivot[j]
    if variance > 0:
        if fabs(coef[j]) < subsets.max_coef_for_warm_start:
            simd.axpy(-coef[j] / variance, pivot, coef, size)
        for i in range(size):
            if i != j:
                simd.axpy(-pivot[i] / variance, pivot, covariance + i * size, size)
        fill(pivot, size, 0)
    coef[j] = 0
