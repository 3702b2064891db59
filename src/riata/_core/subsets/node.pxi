cdef struct Window:
    # The sizes that are still of interest.
    int lo, hi


cdef struct Branch:
    int group
    bint joins_first


cdef class Node(Arena):
    """All the subsets that hold the groups marked IN, and any of those marked FREE.

    A subclass keeps the numbers for one kind of fit. The search asks only what is here.
    """

    cdef Candidates candidates
    cdef Incumbents incumbents
    cdef Node below  # Of the same kind, to hold a child.
    cdef char *status
    cdef int size  # The rank of the groups that are IN.
    cdef int largest  # The largest size of a subset that `offer_ends` does not cover.
    cdef bint redundant  # A group that is IN adds nothing.
    cdef double floor  # No subset has a smaller loss.
    cdef double level, price  # Nor one below level - price * size.
    cdef double work  # Since the search last looked.

    def __init__(self, Incumbents incumbents):
        self.candidates, self.incumbents = incumbents.candidates, incumbents
        self.status = <char *>self.allocate(self.candidates.n_groups)

    cdef Node another(self):
        return type(self)(self.incumbents)

    cdef int make_room_below(self) except -1 nogil:
        if self.below is None:
            with gil:
                self.below = self.another()
        return 0

    cdef inline double bound(self, int size) noexcept nogil:
        return max(self.floor, self.level - self.price * size)

    cdef void inherit(self, Node parent) noexcept nogil:
        if parent is not self:
            memcpy(self.status, parent.status, self.candidates.n_groups)
            self.size, self.redundant, self.floor = parent.size, parent.redundant, parent.floor
            self.level, self.price = parent.level, parent.price

    cdef int start(self) except -1 nogil:
        """Build the numbers for `status` from nothing."""
        return 0

    cdef int derive(self, Node parent, int group, bint joins) except -1 nogil:
        """Become a child of `parent`, which may be this node itself."""
        return 0

    cdef int offer_ends(self) except -1 nogil:
        """Offer the subset that is IN, and any other that comes free."""
        return 0

    cdef int enumerate(self, Window window) except -1 nogil:
        """Offer every subset in the window if they are few, and say whether they were."""
        return False

    cdef void *quicker_form(self) except? NULL nogil:
        """Another node for the same subsets, if one would serve better."""
        return NULL

    cdef int essential_group(self, double to_beat) noexcept nogil:
        """A group without which no subset has a loss below `to_beat`, or -1."""
        return -1

    cdef bint can_tighten(self, Window window) noexcept nogil:
        return False

    cdef void tighten(self, Window *window) noexcept nogil:
        """Narrow the window by a bound that is linear in the size."""
        pass

    cdef Branch branch(self, bint tightened) noexcept nogil:
        return Branch(-1, True)

    cdef bint sizes_add_up(self) noexcept nogil:
        """Whether the free columns are known to be independent."""
        return False
