# The best subsets so far, which all threads share. A subset's size is its rank, and its loss is its
# RSS or its deviance.

cimport cython
from cpython.pythread cimport PyThread_type_lock

from ..runtime.basics cimport isize
from ..runtime.memory cimport Arena, Scratch
from ..runtime.threads cimport Threads
from ..tuning.subsets_values cimport subsets
from .candidates cimport Candidates


cdef extern from * nogil:
    const double TIE "1e-10"  # A subset must be better by this fraction to count as better.


cdef struct Subset:
    # The groups that are IN, or also those that are FREE, with up to two others switched.
    const char *status
    bint with_free
    int switched, also_switched  # Each may be NO_GROUP.


@cython.final
cdef class Incumbents(Arena):
    cdef Candidates candidates
    cdef readonly isize max_size
    cdef isize n_best, n_lists, n_improvements
    cdef double noise  # A loss this small is zero.
    cdef bint verifies  # Each loss is found again as an RSS, by orthogonalisation.
    cdef PyThread_type_lock lock
    # These define the criterion, if there is one.
    cdef object penalty_array, criterion
    cdef const double *penalty
    cdef double log_weight
    # These are by size.
    cdef double *to_beat  # It is read without the lock. It only falls, so a stale one is safe.
    cdef double *unsolved  # A bound on the loss of the subsets whose fits failed.
    # These are by list, and then by rank.
    cdef int *lengths
    cdef double *losses
    cdef double *scores
    cdef int *sizes
    cdef char *members
    # These hold the subset that is being considered.
    cdef char *offered
    cdef int *columns
    cdef Scratch scratch

    # Keep a subset if it is among the best.
    cdef int offer(self, isize size, double loss, Subset subset) except -1 nogil
    # Record that a subset could not be fitted, and that its loss is at least `bound`.
    cdef int leave_open(self, isize size, double bound) except -1 nogil

    cdef int consider(self, isize size, double loss, Subset subset) except -1 nogil
    cdef double score(self, isize size, double loss) except? -1 nogil
    cdef void store(self, isize place, int size, double loss, double score,
                    const char *members) noexcept nogil
    cdef int lower_losses_to_beat(self, isize size, double score) except -1 nogil
    cdef double exact_rss(self, isize size) except -1 nogil

    cdef inline void set_verifying(self, bint verifies) noexcept nogil:
        self.verifies = verifies

    cdef inline bint has_criterion(self) noexcept nogil:
        return self.penalty != NULL

    cdef inline bint could_improve(self, isize size, double bound) noexcept nogil:
        """A NaN always could."""
        return not bound >= self.to_beat[size]

    cdef inline bint wants(self, isize size, double bound) noexcept nogil:
        return size <= self.max_size and not bound >= self.to_beat[size]


cdef inline int offer_and_poll(Incumbents incumbents, Threads threads, isize size, double loss,
                               const char *status, int switched,
                               int also_switched) except -1 nogil:
    """Offer a subset, and count the cost: one that is kept is fitted again, and put in order."""
    if not incumbents.wants(size, loss):
        return 0
    incumbents.offer(size, loss, Subset(status, False, switched, also_switched))
    cdef double n_moves = (incumbents.lengths[0 if incumbents.has_criterion() else size]
                           + subsets.incumbent_overhead_in_moves)
    return threads.poll(
        n_moves * (subsets.incumbent_move_cost + incumbents.candidates.n_groups / 8.0)
        + incumbents.verifies * size * size * (incumbents.candidates.n_rows / 2.0))
