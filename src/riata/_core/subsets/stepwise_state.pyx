"""What every state of a stepwise search has in common."""

import numpy as np

from libc.string cimport memset

from ..runtime.basics cimport not_implemented
from ..runtime.threads cimport Threads
from .candidates cimport IN, NO_GROUP, OUT, Candidates


cdef class StepwiseState(Arena):
    def __init__(self, Candidates candidates, Threads threads):
        self.candidates = candidates
        self.threads = threads
        self.status = <char *>self.allocate(candidates.n_groups)
        memset(self.status, OUT, candidates.n_groups)

    def toggle(self, int group):
        with nogil:
            self.switch(group)

    def hold(self, members):
        """Move to the groups that this mask marks."""
        # A spare entry keeps the pointer valid where there is no group.
        cdef const signed char[::1] status = np.append(members, 0).astype(np.byte) * np.byte(IN)
        with nogil:
            self.move_to(<const char *>&status[0])

    def trials(self, groups):
        """The loss and size if each of these groups alone joined or left."""
        cdef int group, size = 0
        cdef double loss
        found = []
        for group in groups:
            with nogil:
                loss = self.loss_if_switched(group, &size)
            found.append((loss, size))
        return found

    cdef int switch(self, int group) except -1 nogil:
        return not_implemented(self, "switch")

    cdef double loss_if_switched(self, int group, int *size) except? -1 nogil:
        return not_implemented(self, "loss_if_switched")

    cdef int move_to(self, const char *status) except -1 nogil:
        cdef int g
        for g in range(self.candidates.n_groups):
            if self.status[g] == IN and status[g] != IN:
                self.switch(g)
        for g in range(self.candidates.n_groups):
            if self.status[g] != IN and status[g] == IN:
                self.switch(g)
        return 0

    cdef int find_swap(self, int *leaving, int *joining) except -1 nogil:
        cdef int out, into, size = self.size, new_size = 0
        cdef double loss, best = self.loss * (1 - LEAST_SWAP_GAIN)
        leaving[0] = NO_GROUP
        for out in range(self.candidates.n_groups):
            if self.status[out] != IN or self.candidates.is_forced(out):
                continue
            self.switch(out)
            for into in range(self.candidates.n_groups):
                if self.status[into] == IN or into == out:
                    continue
                loss = self.loss_if_switched(into, &new_size)
                if loss < best and new_size == size:
                    best = loss
                    leaving[0] = out
                    joining[0] = into
            self.switch(out)
        return leaving[0] != NO_GROUP
