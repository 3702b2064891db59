"""The incumbents of a search: the best subsets so far, and so the loss to beat at each size."""

import numpy as np

cimport cython
from cpython.pythread cimport (WAIT_LOCK, PyThread_acquire_lock, PyThread_free_lock,
                               PyThread_release_lock)
from libc.math cimport INFINITY, exp, fabs, log
from libc.string cimport memcmp, memcpy, memset

from ..runtime.basics cimport copy, isize
from ..runtime.dispatch cimport simd
from ..runtime.memory cimport Scratch, readable
from ..runtime.threads cimport new_lock
from .candidates cimport FREE, IN, Candidates, project_out


@cython.final
cdef class Incumbents(Arena):
    """Without `penalty`, the best few of each size are kept. With it, the best few of all are, by
    penalty[size] + loss, or + log_weight * log(loss), or + criterion.misfit(loss), if either is
    given.
    """

    def __init__(self, Candidates candidates, isize max_size, isize n_best, double noise,
                 bint verify, penalty=None, double log_weight=0, criterion=None):
        """With `verify`, each loss is found again as an RSS by orthogonalisation."""
        self.candidates = candidates
        self.max_size = max_size
        self.n_best = n_best
        self.noise = noise
        self.verifies = verify
        if penalty is not None:
            self.penalty_array = penalty
            self.penalty = readable(penalty)
        self.criterion = criterion
        self.log_weight = log_weight
        self.n_lists = 1 if self.has_criterion() else max_size + 1
        cdef isize n_places = self.n_lists * n_best
        self.to_beat = self.filled(max_size + 1, INFINITY)
        self.unsolved = self.filled(max_size + 1, INFINITY)
        self.lengths = self.ints(self.n_lists)
        memset(self.lengths, 0, self.n_lists * sizeof(int))
        self.sizes = self.ints(n_places)
        self.losses = self.doubles(n_places)
        self.scores = self.doubles(n_places)
        self.members = <char *>self.allocate(n_places * candidates.n_groups)
        self.offered = <char *>self.allocate(candidates.n_groups)
        self.columns = self.ints(candidates.n_columns + 1)
        self.scratch = Scratch()
        self.lock = new_lock()

    def __dealloc__(self):
        if self.lock != NULL:
            PyThread_free_lock(self.lock)

    def best(self):
        """The sizes, losses and chosen groups, by list and then by rank."""
        cdef isize i, n_groups = self.candidates.n_groups
        places = [i * self.n_best + rank for i in range(self.n_lists)
                  for rank in range(self.lengths[i])]
        members = b"".join([self.members[i * n_groups:(i + 1) * n_groups] for i in places])
        return (np.array([self.sizes[i] for i in places], np.intp),
                np.array([self.losses[i] for i in places]),
                np.frombuffer(members, np.bool_).reshape(len(places), n_groups))

    def unsolved_bounds(self):
        """By size, a bound on the loss of any subset that might be better but could not be fitted.
        It is infinite where there is none."""
        return np.array([self.unsolved[size] if self.could_improve(size, self.unsolved[size])
                         else INFINITY for size in range(self.max_size + 1)])

    cdef int leave_open(self, isize size, double bound) except -1 nogil:
        if size <= self.max_size:
            PyThread_acquire_lock(self.lock, WAIT_LOCK)
            self.unsolved[size] = min(self.unsolved[size], bound)
            PyThread_release_lock(self.lock)
        return 0

    cdef int offer(self, isize size, double loss, Subset subset) except -1 nogil:
        if not self.wants(size, loss):
            return 0
        PyThread_acquire_lock(self.lock, WAIT_LOCK)
        try:
            return self.consider(size, loss, subset)
        finally:
            PyThread_release_lock(self.lock)

    cdef int consider(self, isize size, double loss, Subset subset) except -1 nogil:
        """Insert a subset in its list, unless it is there already. The lock is held."""
        cdef isize g, place, n_groups = self.candidates.n_groups
        cdef isize which = 0 if self.has_criterion() else size, first = which * self.n_best
        cdef bint is_marked
        for g in range(n_groups):
            is_marked = subset.status[g] == IN or (subset.with_free and subset.status[g] == FREE)
            self.offered[g] = is_marked != (g == subset.switched or g == subset.also_switched)
        for place in range(first, first + self.lengths[which]):
            if memcmp(self.members + place * n_groups, self.offered, n_groups) == 0:
                return 0
        if self.verifies:
            loss = self.exact_rss(size)
        if not loss < self.to_beat[size]:
            return 0
        cdef double score = self.score(size, loss)
        self.lengths[which] = min(self.lengths[which] + 1, self.n_best)
        place = first + self.lengths[which] - 1
        while place > first and self.scores[place - 1] > score:
            self.store(place, self.sizes[place - 1], self.losses[place - 1], self.scores[place - 1],
                       self.members + (place - 1) * n_groups)
            place -= 1
        self.store(place, size, loss, score, self.offered)
        self.n_improvements += 1
        if self.lengths[which] == self.n_best:
            self.lower_losses_to_beat(size, self.scores[first + self.n_best - 1])
        return 0

    cdef double score(self, isize size, double loss) except? -1 nogil:
        if not self.has_criterion():
            return loss
        if self.criterion is not None:
            with gil:
                return self.penalty[size] + self.criterion.misfit(loss)
        if self.log_weight:
            return self.penalty[size] + self.log_weight * log(max(loss, self.noise))
        return self.penalty[size] + loss

    cdef void store(self, isize place, int size, double loss, double score,
                    const char *members) noexcept nogil:
        self.sizes[place] = size
        self.losses[place] = loss
        self.scores[place] = score
        memcpy(self.members + place * self.candidates.n_groups, members, self.candidates.n_groups)

    cdef int lower_losses_to_beat(self, isize size, double score) except -1 nogil:
        """Take in that a subset must now beat this score. A criterion applies it to every size."""
        cdef double loss
        if not self.has_criterion():
            self.to_beat[size] = score * (1 - TIE) - self.noise
            return 0
        if self.criterion is not None:
            with gil:
                for size, loss in enumerate(self.criterion.deviance_at(score - self.penalty_array)):
                    self.to_beat[size] = loss * (1 - TIE)
            return 0
        for size in range(self.max_size + 1):
            loss = score - self.penalty[size]
            if self.log_weight:
                loss = exp(loss / self.log_weight)
            self.to_beat[size] = loss - TIE * fabs(loss) - self.noise
        return 0

    cdef double exact_rss(self, isize size) except -1 nogil:
        """Return the offered subset's RSS, or infinity if its rank is not its size."""
        cdef isize j, rank = 0, n = self.candidates.n_rows
        cdef isize count = self.candidates.list_columns(self.offered, IN, self.columns)
        cdef double *vectors = self.scratch.of((count + 1) * n)
        cdef double *response = vectors + count * n
        self.columns[count] = self.candidates.n_columns
        for j in range(count + 1):
            copy(self.candidates.column(self.columns[j]), vectors + j * n, n)
        for j in range(count):
            rank += project_out(vectors + j * n, self.candidates.least_norm[self.columns[j]],
                                vectors + (j + 1) * n, count - j, n)
        return simd.dot(response, response, n) if rank == size else INFINITY
