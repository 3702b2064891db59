# The interface of a node of the branch and bound: all the subsets that hold the groups marked IN,
# and any of those marked FREE. A subclass keeps the numbers for one kind of fit, and the search
# asks only what is here.

from ..runtime.memory cimport Arena
from ..runtime.threads cimport Threads
from .candidates cimport Candidates
from .incumbents cimport Incumbents
from .search_counter cimport SearchCounter, SearchEvent


cdef struct Window:
    # The sizes from lo to hi, both included, are still of interest.
    int lo, hi


cdef struct Branch:
    int group
    bint joins_first  # The child that has the group is searched before the one that lacks it.


cdef struct LowerBound:
    double superset  # No subset has a smaller loss than the fit on all the columns that are left.
    double intercept, slope  # Nor has any a loss below intercept - slope * size.


cdef inline bint is_empty(Window window) noexcept nogil:
    return window.lo > window.hi


cdef inline double bound_at(LowerBound bound, int size) noexcept nogil:
    return max(bound.superset, bound.intercept - bound.slope * size)


cdef class Node(Arena):
    cdef Candidates candidates
    cdef Incumbents incumbents
    cdef Threads threads
    cdef SearchCounter counter
    cdef SearchEvent kind  # What a visit to this node is counted as.
    cdef Node spare  # It is of the same kind, and holds a child while this node is still needed.
    cdef char *status  # By group.
    cdef int size  # The rank of the groups that are IN.
    cdef int largest  # The largest size of a subset that `offer_ends` does not cover.
    cdef bint is_redundant  # A group that is IN adds nothing.
    cdef LowerBound bound
    cdef double cost  # What has been done since the last poll.

    # Abstract. Return a new node of the same kind, for the same thread.
    cdef Node another(self)
    # Abstract, for a kind that can be a root. Build the numbers for `status` from nothing.
    cdef int build(self) except -1 nogil
    # Abstract. Become a child of `parent`, which is of the same kind and may be this node itself.
    cdef int derive(self, Node parent, int group, bint joins) except -1 nogil
    # Abstract. Offer the subset that is IN, and any other whose loss is already known.
    cdef int offer_ends(self) except -1 nogil
    # Abstract. `is_tightened` says whether `tighten` has just run.
    cdef int choose_branch(self, bint is_tightened, Branch *branch) except -1 nogil

    # A subclass overrides those of these that it can do better than to say no.
    # Offer every subset in the window if they are few, and say whether they were.
    cdef int enumerate(self, Window window) except -1 nogil
    # Return another node for the same subsets, if one would serve better, or else NULL.
    cdef void *quicker_form(self) except? NULL nogil
    # Return a group without which no subset has a loss below `to_beat`, or NO_GROUP.
    cdef int essential_group(self, double to_beat) noexcept nogil
    # `tighten` narrows the window by a bound that is linear in the size.
    cdef bint can_tighten(self, Window window) noexcept nogil
    cdef void tighten(self, Window *window) noexcept nogil
    # Say whether the free columns are known to be independent, so that widths add up to ranks.
    cdef bint sizes_add_up(self) noexcept nogil

    # Become the root of a search of these subsets, for which this bound is known.
    cdef int start(self, const char *status, LowerBound bound) except -1 nogil
    # Return `spare`, which is made on first use.
    cdef void *spare_node(self) except NULL nogil
    # Copy what every kind of node has.
    cdef void inherit(self, Node parent) noexcept nogil
    # Take in that loss + slope * (the columns added) >= value, and narrow the window by it.
    cdef void learn_bound(self, double value, double slope, Window *window) noexcept nogil

    cdef inline void add_cost(self, double cost) noexcept nogil:
        self.cost += cost

    cdef inline double take_cost(self) noexcept nogil:
        cdef double cost = self.cost
        self.cost = 0
        return cost
