cdef class Walker(Arena):
    """A fitted subset that groups can join and leave, for the greedy searches.

    Its size is its rank, and its loss is the RSS or the deviance.
    """

    cdef Candidates candidates
    cdef Threads threads
    cdef char *status
    cdef readonly int size
    cdef readonly double loss

    def __init__(self, Candidates candidates, Threads threads):
        self.candidates, self.threads = candidates, threads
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
        return 0

    cdef double loss_if_switched(self, int group, int *size) except? -1 nogil:
        return 0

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
        """Find the swap that lowers the loss most and keeps the size; say whether there is one."""
        cdef int out, into, size = self.size, new_size = 0
        cdef double loss, best = self.loss * (1 - 10 * TIE)
        leaving[0] = -1
        for out in range(self.candidates.n_groups):
            if self.status[out] != IN or self.candidates.status[out] == IN:
                continue
            self.switch(out)
            for into in range(self.candidates.n_groups):
                if self.status[into] != IN and into != out:
                    loss = self.loss_if_switched(into, &new_size)
                    if loss < best and new_size == size:
                        best, leaving[0], joining[0] = loss, out, into
            self.switch(out)
        return leaving[0] >= 0


@cython.final
cdef class Tableau(Walker):
    """Least squares by orthogonal updates, each a pass over the matrix.

    Every column has a vector. Outside the basis, and for the response, it is the residual. In
    the basis it is the dual: the vector in the basis's span whose product with that column is 1
    and with the others 0. Joining and leaving are then nearly the same operation.
    """

    cdef double *vectors
    cdef char *in_basis  # A chosen column is not in it if the others span it.
    cdef isize n_aliased
    cdef int *columns
    cdef Scratch scratch
    cdef Tableau twin

    def __init__(self, Candidates candidates, Threads threads):
        Walker.__init__(self, candidates, threads)
        cdef isize p = candidates.n_columns
        self.vectors, self.scratch = self.doubles((p + 1) * candidates.n_rows), Scratch()
        self.in_basis, self.columns = <char *>self.allocate(p + 1), self.ints(p + 1)
        self.reset()

    cdef void reset(self) noexcept nogil:
        cdef isize p = self.candidates.n_columns
        copy(self.candidates.data, self.vectors, (p + 1) * self.candidates.n_rows)
        memset(self.in_basis, 0, p + 1)
        memset(self.status, OUT, self.candidates.n_groups)
        self.size, self.n_aliased, self.loss = 0, 0, self.square(p)

    cdef inline double *vector(self, isize j) noexcept nogil:
        return self.vectors + j * self.candidates.n_rows

    cdef inline double square(self, isize j) noexcept nogil:
        return simd.dot(self.vector(j), self.vector(j), self.candidates.n_rows)

    cdef inline double product(self, const double *left, const double *right) noexcept nogil:
        return simd.dot(left, right, self.candidates.n_rows)

    cdef int pivot(self, isize j) except -1 nogil:
        """Move a column into or out of the basis; say whether it could be."""
        cdef isize other, n = self.candidates.n_rows, p = self.candidates.n_columns
        cdef double *own = self.vector(j)
        cdef double share, square = self.square(j)
        cdef bint leaving = self.in_basis[j]
        if not (leaving or square > self.candidates.least[j] ** 2):
            return False
        for other in range(p + 1):
            if other == j:
                continue
            if self.in_basis[other] == leaving:
                share = -self.product(self.vector(other), own)
            elif leaving:
                share = self.product(self.candidates.column(other), own)
            else:
                share = -self.product(self.vector(other), self.candidates.column(j))
            simd.axpy(share / square, own, self.vector(other), n)
        for other in range(n):
            own[other] /= square
        self.in_basis[j] = not leaving
        self.size += -1 if leaving else 1
        self.threads.poll(n * p)
        return True

    cdef int switch(self, int group) except -1 nogil:
        cdef isize j
        cdef bint leaving = self.status[group] == IN
        self.status[group] = OUT if leaving else IN
        for j in range(self.candidates.starts[group], self.candidates.starts[group + 1]):
            if leaving and not self.in_basis[j]:
                self.n_aliased -= 1
            elif not self.pivot(j):
                self.n_aliased += 1
        for j in range(self.candidates.n_columns if leaving and self.n_aliased else 0):
            if self.status[self.candidates.group[j]] == IN and not self.in_basis[j]:
                self.n_aliased -= self.pivot(j)
        self.loss = self.square(self.candidates.n_columns)
        return 0

    cdef double loss_if_switched(self, int group, int *size) except? -1 nogil:
        cdef isize j, n = self.candidates.n_rows, p = self.candidates.n_columns
        cdef isize first = self.candidates.starts[group], width = self.candidates.width(group)
        cdef double *work
        size[0] = self.size
        if self.status[group] != IN:
            work = self.scratch.of((width + 1) * n)
            copy(self.vector(first), work, width * n)
            copy(self.vector(p), work + width * n, n)
            for j in range(width):
                size[0] += project_out(work + j * n, self.candidates.least[first + j],
                                       work + (j + 1) * n, width - j, n)
                self.threads.poll(n * (width - j))
            return self.product(work + width * n, work + width * n)
        if width == 1 and not self.n_aliased:
            size[0] -= 1
            return self.loss + (self.product(self.vector(first), self.candidates.column(p)) ** 2
                                / self.square(first))
        if self.twin is None:
            with gil:
                self.twin = Tableau(self.candidates, self.threads)
        copy(self.vectors, self.twin.vectors, (p + 1) * n)
        memcpy(self.twin.in_basis, self.in_basis, p + 1)
        memcpy(self.twin.status, self.status, self.candidates.n_groups)
        self.twin.size, self.twin.n_aliased = self.size, self.n_aliased
        self.twin.switch(group)
        size[0] = self.twin.size
        return self.twin.loss

    cdef int find_swap(self, int *leaving, int *joining) except -1 nogil:
        """For single columns, every swap's loss follows from the duals' products with the rest."""
        if not self.candidates.are_single() or self.n_aliased:
            return Walker.find_swap(self, leaving, joining)
        cdef isize i, j, count, n = self.candidates.n_rows, p = self.candidates.n_columns
        cdef double *squares = self.scratch.of(4 * (p + 1))
        cdef double *pulls = squares + p + 1
        cdef double *slopes = pulls + p + 1
        cdef double *zeros = slopes + p + 1
        cdef double best = self.loss * (1 - 10 * TIE), spread, coef, without, pull, square
        count, leaving[0] = self.candidates.list_columns(self.status, OUT, self.columns), -1
        for j in range(count):
            squares[j] = self.square(self.columns[j])
            pulls[j] = self.product(self.vector(self.columns[j]), self.vector(p))
        self.columns[count] = p
        fill(zeros, p + 1, 0)
        cdef Submatrix block = Submatrix(self.candidates.data, n, n, count + 1, self.columns, zeros)
        for i in range(p):
            if self.status[i] != IN or self.candidates.status[i] == IN:
                continue
            fill(slopes, count + 1, 0)
            simd.dense[0][0].transpose_times(&block, self.vector(i), slopes, 0)
            self.threads.poll(count * n / 4)
            spread = 1 / self.square(i)
            coef = slopes[count] * spread
            without = self.loss + slopes[count] * coef
            for j in range(count):
                pull, square = pulls[j] + slopes[j] * coef, squares[j] + slopes[j] ** 2 * spread
                if pull * pull > (without - best) * square > 0 and (
                        square > self.candidates.least[self.columns[j]] ** 2):
                    best = without - pull * pull / square
                    leaving[0], joining[0] = i, self.columns[j]
        return leaving[0] >= 0
