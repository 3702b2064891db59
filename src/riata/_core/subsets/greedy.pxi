@cython.final
cdef class Greedy:
    """Forward and backward passes, which offer every subset that they look at."""

    cdef Walker walker
    cdef Candidates candidates
    cdef Incumbents incumbents

    def __init__(self, Walker walker, Incumbents incumbents):
        self.walker, self.candidates, self.incumbents = walker, walker.candidates, incumbents

    def begin(self):
        """Offer the forced groups alone."""
        with nogil:
            self.walker.move_to(self.candidates.status)
        self.grow(0, 0)

    def grow(self, isize n_steps, isize patience):
        """Step forward from `begin`, until `patience` steps in a row have improved on nothing.

        A walker that has only grown has lost no digits, so its losses are not found again.
        """
        cdef bint verify = self.incumbents.verify
        cdef isize before, n_idle = 0
        self.incumbents.verify = False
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
            self.incumbents.verify = verify

    def follow(self, groups, isize patience):
        """Add these groups in turn, until `patience` in a row have improved on nothing."""
        cdef isize before, n_idle = 0
        cdef int group, size = 0
        for group in groups:
            if n_idle == patience:
                break
            before = self.incumbents.n_improvements
            if self.walker.status[group] == IN:
                continue
            with nogil:
                size = self.walker.size
                self.walker.switch(group)
                if size < self.walker.size <= self.incumbents.max_size:
                    self.offer(False)
                else:
                    self.walker.switch(group)
            n_idle = n_idle + 1 if self.incumbents.n_improvements == before else 0

    def forward(self, bint swaps):
        """From the forced groups up, and say whether the incumbents improved."""
        cdef isize before = self.incumbents.n_improvements
        with nogil:
            self.walker.move_to(self.candidates.status)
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
                self.walker.move_to(self.candidates.status)
                for g in range(self.candidates.n_groups):
                    if self.walker.status[g] != IN:
                        self.walker.loss_if_switched(g, &size)
                        if size > self.walker.size:
                            self.walker.switch(g)
            self.offer(False)
            while self.step(False):
                self.offer(swaps)
        return self.incumbents.n_improvements > before

    cdef int step(self, bint adding) except -1 nogil:
        """Switch the group that gains most, or costs least, for each column; say if one did."""
        cdef int g, size = 0, chosen = -1, now = self.walker.size
        cdef double loss, rate, best = INFINITY, best_loss = 0
        for g in range(self.candidates.n_groups):
            if (self.walker.status[g] == IN) == adding or self.candidates.status[g] == IN:
                continue
            loss = self.walker.loss_if_switched(g, &size)
            if adding and not now < size <= self.incumbents.max_size:
                continue
            if self.incumbents.n_best > 1 or not self.candidates.are_single():
                offer_and_poll(self.incumbents, self.walker.threads, size, loss, self.walker.status,
                               g, -1)
            rate = (loss - self.walker.loss) / max(size - now, now - size, 1)
            if rate < best or (rate == best and loss < best_loss):
                best, best_loss, chosen = rate, loss, g
        if chosen >= 0:
            self.walker.switch(chosen)
        return chosen >= 0

    cdef int offer(self, bint swaps) except -1 nogil:
        cdef int leaving = 0, joining = 0
        cdef double before
        while (swaps and self.walker.loss > self.incumbents.noise
               and self.walker.find_swap(&leaving, &joining)):
            before = self.walker.loss
            self.walker.switch(leaving)
            self.walker.switch(joining)
            if not self.walker.loss < before:  # The gain was rounding error.
                break
        return offer_and_poll(self.incumbents, self.walker.threads, self.walker.size,
                              self.walker.loss, self.walker.status, -1, -1)
