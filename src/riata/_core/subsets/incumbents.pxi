cdef double TIE = 1e-10  # A subset must be better by this share to count as better.


@cython.final
cdef class Incumbents(Arena):
    """The best subsets so far, shared by all threads, and so the loss to beat at each size.

    Without `penalty`, the best few of each size are kept. With it, the best few of all by
    penalty[size] + loss, or + log_weight * log(loss), or + judge.misfit(loss), if either is given.
    """

    cdef Candidates candidates
    cdef object penalty_array
    cdef const double *penalty
    cdef double log_weight
    cdef object judge
    cdef double noise  # A loss this small is zero.
    cdef bint verify
    cdef readonly isize max_size
    cdef isize n_best, n_lists
    cdef double *to_beat  # By size. Read without the lock: it only falls, so a stale one is safe.
    cdef double *unsolved  # By size: a bound on the loss of the subsets whose fits failed.
    cdef int *lengths
    cdef double *losses
    cdef double *scores
    cdef int *sizes
    cdef char *members
    cdef char *offered
    cdef int *columns
    cdef Scratch scratch
    cdef PyThread_type_lock lock
    cdef isize n_improvements

    def __init__(self, Candidates candidates, isize max_size, isize n_best, double noise,
                 bint verify, penalty=None, double log_weight=0, judge=None):
        """With `verify`, each loss is found again as an RSS by orthogonalisation."""
        self.candidates, self.max_size, self.n_best = candidates, max_size, n_best
        self.noise, self.verify, self.scratch = noise, verify, Scratch()
        if penalty is not None:
            self.penalty_array, self.penalty = penalty, readable(penalty)
        self.judge = judge
        self.log_weight, self.n_lists = log_weight, 1 if self.penalty else max_size + 1
        cdef isize entries = self.n_lists * n_best
        self.to_beat = self.filled(max_size + 1, INFINITY)
        self.unsolved = self.filled(max_size + 1, INFINITY)
        self.lengths, self.sizes = self.ints(self.n_lists), self.ints(entries)
        memset(self.lengths, 0, self.n_lists * sizeof(int))
        self.losses, self.scores = self.doubles(entries), self.doubles(entries)
        self.members = <char *>self.allocate(entries * candidates.n_groups)
        self.offered = <char *>self.allocate(candidates.n_groups)
        self.columns = self.ints(candidates.n_columns + 1)
        self.lock = new_lock()

    def __dealloc__(self):
        if self.lock != NULL:
            PyThread_free_lock(self.lock)

    def best(self):
        """The sizes, losses and chosen groups, by list and then by rank."""
        cdef isize i, n_groups = self.candidates.n_groups
        entries = [i * self.n_best + rank for i in range(self.n_lists)
                   for rank in range(self.lengths[i])]
        members = b"".join([self.members[i * n_groups:(i + 1) * n_groups] for i in entries])
        return (np.array([self.sizes[i] for i in entries], np.intp),
                np.array([self.losses[i] for i in entries]),
                np.frombuffer(members, np.bool_).reshape(len(entries), n_groups))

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

    cdef inline bint could_improve(self, isize size, double bound) noexcept nogil:
        """A NaN always could."""
        return not bound >= self.to_beat[size]

    cdef inline int offer(self, isize size, double loss, const char *status, bint with_free,
                          int flip, int other_flip) except -1 nogil:
        """Offer the groups that are IN, or also FREE, with up to two others (or -1) switched."""
        if size > self.max_size or not self.could_improve(size, loss):
            return 0
        PyThread_acquire_lock(self.lock, WAIT_LOCK)
        try:
            return self.consider(size, loss, status, with_free, flip, other_flip)
        finally:
            PyThread_release_lock(self.lock)

    cdef int consider(self, isize size, double loss, const char *status, bint with_free, int flip,
                      int other_flip) except -1 nogil:
        cdef isize g, n_groups = self.candidates.n_groups, which = 0 if self.penalty else size
        cdef isize first = which * self.n_best, at
        for g in range(n_groups):
            self.offered[g] = ((status[g] == IN or (with_free and status[g] == FREE))
                               != (g == flip or g == other_flip))
        for at in range(first, first + self.lengths[which]):
            if memcmp(self.members + at * n_groups, self.offered, n_groups) == 0:
                return 0
        if self.verify:
            loss = self.exact_loss(size)
        if not loss < self.to_beat[size]:
            return 0
        cdef double score = loss
        if self.judge is not None:
            with gil:
                score = self.penalty[size] + self.judge.misfit(loss)
        elif self.penalty:
            score = self.penalty[size] + (self.log_weight * log(max(loss, self.noise))
                                          if self.log_weight else loss)
        self.lengths[which] = min(self.lengths[which] + 1, self.n_best)
        at = first + self.lengths[which] - 1
        while at > first and self.scores[at - 1] > score:
            self.store(at, self.sizes[at - 1], self.losses[at - 1], self.scores[at - 1],
                       self.members + (at - 1) * n_groups)
            at -= 1
        self.store(at, size, loss, score, self.offered)
        self.n_improvements += 1
        if self.lengths[which] == self.n_best:
            self.raise_the_bar(size, self.scores[first + self.n_best - 1])
        return 0

    cdef void store(self, isize at, int size, double loss, double score,
                    const char *members) noexcept nogil:
        self.sizes[at], self.losses[at], self.scores[at] = size, loss, score
        memcpy(self.members + at * self.candidates.n_groups, members, self.candidates.n_groups)

    cdef int raise_the_bar(self, isize size, double score) except -1 nogil:
        cdef double loss
        if not self.penalty:
            self.to_beat[size] = score * (1 - TIE) - self.noise
            return 0
        if self.judge is not None:
            with gil:
                for size, loss in enumerate(self.judge.deviance_at(score - self.penalty_array)):
                    self.to_beat[size] = loss * (1 - TIE)
            return 0
        for size in range(self.max_size + 1):
            loss = score - self.penalty[size]
            if self.log_weight:
                loss = exp(loss / self.log_weight)
            self.to_beat[size] = loss - TIE * fabs(loss) - self.noise
        return 0

    cdef double exact_loss(self, isize size) except -1 nogil:
        """Of the offered subset; infinite if its rank is not its size."""
        cdef isize j, n = self.candidates.n_rows
        cdef isize count = self.candidates.list_columns(self.offered, IN, self.columns)
        cdef double *work = self.scratch.of((count + 1) * n)
        cdef int rank = 0
        self.columns[count] = self.candidates.n_columns
        for j in range(count + 1):
            copy(self.candidates.column(self.columns[j]), work + j * n, n)
        cdef double loss = residual_square(work, self.columns, count, self.candidates.least, n,
                                           &rank)
        return loss if rank == size else INFINITY
