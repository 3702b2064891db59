from libc.stdint cimport uint64_t

from ..runtime.basics cimport isize
from .descent_state cimport DescentState


cdef class CoordinateDescent(DescentState):
    cdef double expected_sweeps, sweep_cost, spent
    cdef bint is_easy  # Few sweeps are expected from the start.
    cdef bint shuffles  # A subclass sets this.
    cdef uint64_t random
    cdef bint is_arranged  # `order` is up to date.
    cdef int *order  # The slots that have turns, block by block.
    cdef isize *starts  # Of each block in `order`.
    # These are by place in the list of the last turns.
    cdef double *costs
    cdef double *merits  # The model's fall over the turn's cost.
    # These are by slot.
    cdef const double *anchor
    cdef double *least_merits  # With no more, a slot is solved well enough to wait.

    # Abstract. Pack the slots from `first` on, and set their `coordinates` and `diagonal`.
    cdef int load(self, isize first) except -1 nogil

    # A subclass may override these.
    cdef isize slots_in_turn(self, isize slot) noexcept nogil
    cdef double take_turns(self, const int *slots, isize count) except -1 nogil
    # One that knows a better direction than the last round's puts the earlier point behind it.
    cdef int improve_direction(self, isize n_sweeps, bint is_last) except -1 nogil

    cdef double share_left_by_ridge(self) noexcept nogil
    cdef int begin(self) except -1 nogil
    cdef void arrange(self) noexcept nogil
    cdef double sweep_block(self, int block) except -1 nogil
    cdef void shuffle(self, int *slots, isize count) noexcept nogil
    cdef int give_extra_turns(self, const int *slots, isize count) except -1 nogil
    cdef double take_group_turns(self, const int *slots, isize count) except -1 nogil
