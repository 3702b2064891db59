cimport cython

from ..runtime.basics cimport isize
from ..runtime.memory cimport Arena


cpdef enum SearchEvent:
    gram_nodes  # Nodes that were examined by the sweep operator.
    orthogonal_nodes  # Nodes that were examined by orthogonal updates.
    likelihood_nodes  # Nodes that were examined by Newton's method.
    redundant_nodes  # Nodes that were closed because a group that is in adds nothing.
    exhausted_nodes  # Nodes that were closed because they reach no size that is of interest.
    enumerations  # Nodes that were closed by offering all their subsets.
    superset_prunes  # Nodes that the fit on all their columns ruled out.
    perspective_prunes  # Nodes that their own perspective bound ruled out.
    inherited_prunes  # Nodes that needed an ancestor's perspective bound.
    gram_handovers  # Orthogonal nodes that were well enough conditioned to go on as a Gram.
    essential_groups  # Groups that joined without a branch, since no good subset lacks them.
    window_splits  # Windows of sizes that were halved, so that a line could bound each half.
    branchings  # Nodes that were split on a group.
    shared_tasks  # Open nodes that were handed to an idle thread.
    relaxation_passes  # Cycles of the perspective relaxation.
    certificates  # Cholesky factorisations that were tried as proofs of the perspective bound.
    blocked_certificates  # Those of them that were too large for the kernel.
    failed_certificates  # Those of them whose matrix was not positive definite.
    newton_fits  # Likelihoods that were maximised on a subset.
    cold_restarts  # Fits that gave up their warm start.
    failed_fits  # Fits that were not shown to converge from a cold start either.
    newton_steps  # Newton systems that were solved.
    factorizations  # Hessians that were factored.
    gram_schmidt_fallbacks  # Those of them whose products kept too few digits.
    saturated_factorizations  # Those of them that left out every saturated row.


# Each thread has its own, on cache lines of its own.
@cython.final
cdef class SearchCounter(Arena):
    cdef isize *counts

    cdef inline void add(self, SearchEvent event) noexcept nogil:
        self.counts[<int>event] += 1
