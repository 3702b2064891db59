"""What every kind of node of the branch and bound has in common."""

from libc.string cimport memcpy

from ..runtime.basics cimport not_implemented
from ..runtime.threads cimport Threads
from .candidates cimport NO_GROUP
from .incumbents cimport Incumbents
from .search_counter cimport SearchCounter


cdef class Node(Arena):
    def __init__(self, Incumbents incumbents, Threads threads, SearchCounter counter):
        self.candidates = incumbents.candidates
        self.incumbents = incumbents
        self.threads = threads
        self.counter = counter
        self.status = <char *>self.allocate(self.candidates.n_groups)

    cdef Node another(self):
        not_implemented(self, "another")

    cdef int build(self) except -1 nogil:
        return not_implemented(self, "build")

    cdef int derive(self, Node parent, int group, bint joins) except -1 nogil:
        return not_implemented(self, "derive")

    cdef int offer_ends(self) except -1 nogil:
        return not_implemented(self, "offer_ends")

    cdef int choose_branch(self, bint is_tightened, Branch *branch) except -1 nogil:
        return not_implemented(self, "choose_branch")

    cdef int enumerate(self, Window window) except -1 nogil:
        return False

    cdef void *quicker_form(self) except? NULL nogil:
        return NULL

    cdef int essential_group(self, double to_beat) noexcept nogil:
        return NO_GROUP

    cdef bint can_tighten(self, Window window) noexcept nogil:
        return False

    cdef void tighten(self, Window *window) noexcept nogil:
        pass

    cdef bint sizes_add_up(self) noexcept nogil:
        return False

    cdef int start(self, const char *status, LowerBound bound) except -1 nogil:
        memcpy(self.status, status, self.candidates.n_groups)
        self.bound = bound
        return self.build()

    cdef void *spare_node(self) except NULL nogil:
        if self.spare is None:
            with gil:
                self.spare = self.another()
        return <void *>self.spare

    cdef void inherit(self, Node parent) noexcept nogil:
        if parent is not self:
            memcpy(self.status, parent.status, self.candidates.n_groups)
            self.size = parent.size
            self.is_redundant = parent.is_redundant
            self.bound = parent.bound

    cdef void learn_bound(self, double value, double slope, Window *window) noexcept nogil:
        cdef double intercept = value + slope * self.size
        if intercept - slope * window.hi > self.bound.intercept - self.bound.slope * window.hi:
            self.bound.intercept = intercept
            self.bound.slope = slope
        while window.lo <= window.hi and not self.incumbents.could_improve(
                window.lo, intercept - slope * window.lo):
            window.lo += 1
        while window.lo <= window.hi and not self.incumbents.could_improve(
                window.hi, intercept - slope * window.hi):
            window.hi -= 1
