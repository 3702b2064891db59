"""The exact search for subsets, by branch and bound (Land and Doig 1960).

docs/subsets.md states the bounds. Each thread searches depth first, and one with nothing to do gets
the shallowest open node of another.
"""

from collections import Counter

import numpy as np

cimport cython

from ..runtime.threads cimport Threads
from .candidates cimport NO_GROUP
from .depth_first cimport DepthFirstSearch
from .incumbents cimport Incumbents
from .likelihood cimport Likelihood
from .likelihood_node cimport LikelihoodNode
from .node cimport LowerBound, Node, Window, bound_at
from .orthogonal_node cimport OrthogonalNode
from .search_counter cimport SearchCounter
from .task_pool cimport Task, TaskPool


@cython.final
cdef class BranchAndBound:
    cdef Incumbents incumbents
    cdef Threads threads
    cdef TaskPool pool
    # These are by thread.
    cdef list searches, counters, errors

    def __init__(self, Incumbents incumbents, Likelihood likelihood, Threads threads):
        """It is for least squares, unless there is a likelihood."""
        cdef Threads own
        cdef Node root
        self.incumbents = incumbents
        self.threads = threads
        self.pool = TaskPool(incumbents.candidates.n_groups, threads.size)
        self.searches = []
        self.counters = []
        self.errors = [None] * threads.size
        for part in range(threads.size):
            own = threads if part == 0 else Threads(root=threads)
            # A likelihood is slow to make, and is made on this thread.
            own.on_poll = threads.on_poll
            if likelihood is None:
                root = OrthogonalNode(incumbents, own, SearchCounter())
            else:
                root = LikelihoodNode(incumbents, likelihood.another(own))
            if part > 0:
                own.on_poll = None
            self.searches.append(DepthFirstSearch(self.pool, root))
            self.counters.append(root.counter)
        cdef Task whole = Task(window=Window(0, incumbents.max_size), bound=LowerBound(0, 0, 0),
                               fraction=1)
        self.pool.add(whole, incumbents.candidates.status, NO_GROUP, False)

    def run(self):
        """Search until nothing is left, or a poll raises."""
        cdef DepthFirstSearch search
        try:
            with nogil:
                self.threads.run(run_part, <void *>self, self.threads.size)
            for error in self.errors:
                if error is not None:
                    raise error
        finally:
            for search in self.searches:
                search.give_up()
            self.searches = []  # Their nodes hold most of the memory.
            self.errors = []  # Their tracebacks would keep the callers' frames alive.

    cdef void run_part(self, int part) noexcept:
        cdef DepthFirstSearch search = self.searches[part]
        try:
            with nogil:
                search.run()
        except BaseException as error:
            self.errors[part] = error
            self.pool.halt()

    def fraction_done(self):
        """A guess at the fraction of the tree that has been closed, while the search runs."""
        return sum([(<DepthFirstSearch>search).fraction_done for search in self.searches])

    def work_done(self):
        """The count of each SearchEvent, over all the threads."""
        total = Counter()
        for counter in self.counters:
            total.update(counter.as_dict())
        return dict(total)

    def open_bounds(self):
        """By size, a bound on the loss of any subset that is not yet ruled out."""
        cdef Task task
        cdef double[::1] bounds = np.full(self.incumbents.max_size + 1, np.inf)
        cdef double bound
        cdef int size
        for task in self.pool.tasks[:self.pool.n_tasks]:
            for size in range(task.window.lo, task.window.hi + 1):
                bound = bound_at(task.bound, size)
                if self.incumbents.could_improve(size, bound):
                    bounds[size] = min(bounds[size], bound)
        return bounds.base


cdef void run_part(void *search, int part, int parts) noexcept nogil:
    with gil:
        (<BranchAndBound>search).run_part(part)
