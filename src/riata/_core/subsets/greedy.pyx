"""Forward selection, backward elimination and sequential replacement (Miller 2002)."""

cimport cython
from libc.math cimport INFINITY

from ..runtime.basics cimport isize
from .candidates cimport IN, NO_GROUP, Candidates
from .incumbents cimport Incumbents, offer_and_poll
from .stepwise_state cimport StepwiseState


@cython.final
cdef class GreedySearch:
    """Its passes offer the incumbents every subset that they look at."""

    cdef StepwiseState state
    cdef Candidates candidates
    cdef Incumbents incumbents

    def __init__(self, StepwiseState state, Incumbents incumbents):
        self.state = state
        self.candidates = state.candidates
        self.incumbents = incumbents

    def begin(self):
        """Offer the forced groups alone."""
        with nogil:
            self.state.move_to(self.candidates.status)
        self.grow(0, 0)

    def grow(self, isize n_steps, isize patience):
        """Step forward from `begin`, until `patience` steps in a row have improved on nothing.

        A state that has only grown has lost no digits, so its losses are not found again.
        """
        cdef bint verifies = self.incumbents.verifies
        cdef isize before, n_idle = 0
        self.incumbents.set_verifying(False)
        try:
            with nogil:
                self.offer(False)
                for _ in range(n_steps):
                    before = self.incumbents.n_improvements
                    if n_idle == patience or not self.step(True):
                        break
                    self.offer(False)
                    n_idle = n_idle + 1 if self.incumbents.n_improvements == before else 0
        finally:
            self.incumbents.set_verifying(verifies)

    def follow(self, groups, isize patience):
        """Add these groups in turn, until `patience` in a row have improved on nothing."""
        cdef isize before, n_idle = 0
        cdef int group, size = 0
        for group in groups:
            if n_idle == patience:
                break
            before = self.incumbents.n_improvements
            if self.state.status[group] == IN:
                continue
            with nogil:
                size = self.state.size
                self.state.switch(group)
                if size < self.state.size <= self.incumbents.max_size:
                    self.offer(False)
                else:
                    self.state.switch(group)
            n_idle = n_idle + 1 if self.incumbents.n_improvements == before else 0

    def forward(self, bint swaps):
        """From the forced groups up, and say whether the incumbents improved."""
        cdef isize before = self.incumbents.n_improvements
        with nogil:
            self.state.move_to(self.candidates.status)
            self.offer(swaps)
            while self.step(True):
                self.offer(swaps)
        return self.incumbents.n_improvements > before

    def backward(self, bint swaps, bint from_all):
        """From all the groups, or from where the last pass ended, down."""
        cdef isize before = self.incumbents.n_improvements
        cdef int g, size = 0
        with nogil:
            if from_all:
                self.state.move_to(self.candidates.status)
                for g in range(self.candidates.n_groups):
                    if self.state.status[g] != IN:
                        self.state.loss_if_switched(g, &size)
                        if size > self.state.size:
                            self.state.switch(g)
            self.offer(False)
            while self.step(False):
                self.offer(swaps)
        return self.incumbents.n_improvements > before

    cdef int step(self, bint adding) except -1 nogil:
        """Switch the group that gains most, or costs least, for each column. Say if one did."""
        cdef int g, size = 0, chosen = NO_GROUP, now = self.state.size
        cdef double loss, rate, best = INFINITY, best_loss = 0
        for g in range(self.candidates.n_groups):
            if (self.state.status[g] == IN) == adding or self.candidates.is_forced(g):
                continue
            loss = self.state.loss_if_switched(g, &size)
            if adding and not now < size <= self.incumbents.max_size:
                continue
            if self.incumbents.n_best > 1 or not self.candidates.are_ungrouped():
                offer_and_poll(self.incumbents, self.state.threads, size, loss, self.state.status,
                               g, NO_GROUP)
            rate = (loss - self.state.loss) / max(size - now, now - size, 1)
            if rate < best or (rate == best and loss < best_loss):
                best = rate
                best_loss = loss
                chosen = g
        if chosen != NO_GROUP:
            self.state.switch(chosen)
        return chosen != NO_GROUP

    cdef int offer(self, bint swaps) except -1 nogil:
        """Offer the current subset, after making swaps while they help, if asked to."""
        cdef int leaving = 0, joining = 0
        cdef double before
        while (swaps and self.state.loss > self.incumbents.noise
               and self.state.find_swap(&leaving, &joining)):
            before = self.state.loss
            self.state.switch(leaving)
            self.state.switch(joining)
            if not self.state.loss < before:  # The gain was rounding error.
                break
        return offer_and_poll(self.incumbents, self.state.threads, self.state.size,
                              self.state.loss, self.state.status, NO_GROUP, NO_GROUP)
