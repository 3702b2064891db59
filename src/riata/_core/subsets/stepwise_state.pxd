# The interface of a fitted subset that groups can join and leave, for the greedy searches.

from ..runtime.memory cimport Arena
from ..runtime.threads cimport Threads
from .candidates cimport Candidates


cdef extern from * nogil:
    # A swap must lower the loss by this fraction. It is ten times a tie, so that rounding error
    # cannot make swaps go round in a circle.
    const double LEAST_SWAP_GAIN "1e-9"


cdef class StepwiseState(Arena):
    cdef Candidates candidates
    cdef Threads threads
    cdef char *status  # By group. It is IN or OUT.
    cdef readonly int size  # The rank.
    cdef readonly double loss  # The RSS or the deviance.

    # Abstract. Add the group if it is out, and drop it if it is in.
    cdef int switch(self, int group) except -1 nogil
    # Abstract. Return the loss that `switch` would give, and write the size.
    cdef double loss_if_switched(self, int group, int *size) except? -1 nogil

    # A subclass overrides these if it has a quicker way than a group at a time.
    # Move to the groups that are IN.
    cdef int move_to(self, const char *status) except -1 nogil
    # Find the swap that lowers the loss most and keeps the size, and say whether there is one.
    cdef int find_swap(self, int *leaving, int *joining) except -1 nogil
