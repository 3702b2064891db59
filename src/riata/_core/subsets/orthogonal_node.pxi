@cython.final
cdef class OrthogonalNode(Node):
    """Least squares from the free columns' residuals given the groups that are IN.

    It is slow, but right for dependent columns, p > n and near-perfect fits. So it branches on
    whatever makes the problem ill-conditioned, and hands over to a GramNode once that is gone.
    """

    cdef GramNode gram_node
    cdef Threads threads
    cdef Scratch scratch
    cdef isize n_free
    cdef int *column
    cdef double *residuals  # Of the free columns and then the response.
    cdef isize troublemaker  # A free column to branch on, or -1.

    def __init__(self, Incumbents incumbents, Threads threads):
        Node.__init__(self, incumbents)
        self.threads = threads
        cdef isize p = self.candidates.n_columns
        self.column = self.ints(p + 1)
        self.residuals = self.doubles((p + 1) * self.candidates.n_rows)
        self.gram_node, self.scratch = GramNode(incumbents, threads), Scratch()

    cdef Node another(self):
        cdef OrthogonalNode node = OrthogonalNode(self.incumbents, self.threads)
        node.gram_node, node.scratch = self.gram_node, self.scratch  # One at a time uses them.
        return node

    cdef inline double *residual(self, isize j) noexcept nogil:
        return self.residuals + j * self.candidates.n_rows

    cdef inline double product(self, isize i, isize j) noexcept nogil:
        return simd.dot(self.residual(i), self.residual(j), self.candidates.n_rows)

    cdef int start(self) except -1 nogil:
        cdef isize j
        self.size, self.n_free = 0, self.candidates.n_columns
        copy(self.candidates.data, self.residuals, (self.n_free + 1) * self.candidates.n_rows)
        for j in range(self.n_free):
            self.column[j] = j
        for j in range(self.candidates.n_groups):
            if self.status[j] != FREE:
                self.derive(self, j, self.status[j] == IN)
        self.redundant, self.largest = False, self.size + self.n_free
        return 0

    cdef int derive(self, Node parent, int group, bint joins) except -1 nogil:
        cdef isize j, n = self.candidates.n_rows
        cdef int before = parent.size
        self.inherit(parent)
        if parent is not self:
            self.n_free = (<OrthogonalNode>parent).n_free
            memcpy(self.column, (<OrthogonalNode>parent).column, self.n_free * sizeof(int))
            copy((<OrthogonalNode>parent).residuals, self.residuals, (self.n_free + 1) * n)
            self.work += 4 * n * self.n_free
        for j in range(self.n_free - 1, -1, -1):
            if self.candidates.group[self.column[j]] == group:
                if joins:
                    self.size += project_out(self.residual(j),
                                             self.candidates.least[self.column[j]],
                                             self.residuals, self.n_free + 1, n)
                    self.threads.poll(n * self.n_free)
                self.n_free -= 1
                self.column[j] = self.column[self.n_free]
                memmove(self.residual(j), self.residual(self.n_free), n * sizeof(double))
                copy(self.residual(self.n_free + 1), self.residual(self.n_free), n)
        self.status[group] = IN if joins else OUT
        self.redundant, self.largest = joins and self.size == before, self.size + self.n_free
        return 0

    cdef int offer_ends(self) except -1 nogil:
        return offer_and_poll(self.incumbents, self.threads, self.size,
                              self.product(self.n_free, self.n_free), self.status, -1, -1)

    cdef double gain(self, isize j) noexcept nogil:
        """Of one more column, or -1 if it is spanned already."""
        cdef double square = self.product(j, j)
        if not square > self.candidates.least[self.column[j]] ** 2:
            return -1
        return self.product(j, self.n_free) ** 2 / square

    cdef int enumerate(self, Window window) except -1 nogil:
        """One more column."""
        cdef isize j
        cdef double gain, rss = self.product(self.n_free, self.n_free) * (1 - 1e-13)
        if window.hi - self.size > 1 or not self.candidates.are_single():
            return False
        for j in range(self.n_free):
            gain = self.gain(j)
            if gain >= 0:
                offer_and_poll(self.incumbents, self.threads, window.hi, max(rss - gain, 0.0),
                               self.status, self.column[j], -1)
        self.work += self.n_free * self.candidates.n_rows
        return True

    cdef void *quicker_form(self) except? NULL nogil:
        """Factor the free columns, which also gives the floor and the troublemaker."""
        cdef isize i, j, f = self.n_free, n = self.candidates.n_rows, width = f + 1
        self.troublemaker = -1
        if f + self.size > n:
            return NULL
        cdef double *work = self.scratch.of(width * (n + 2 * width))
        cdef double *factor = work + width * n  # Row j is at j * width.
        cdef double *pivot
        cdef double norm
        copy(self.residuals, work, width * n)
        fill(factor, width * width, 0)
        for j in range(f):
            self.threads.poll(n * (f - j))
            pivot = work + j * n
            norm = sqrt(simd.dot(pivot, pivot, n))
            if not norm > self.candidates.least[self.column[j]]:
                self.troublemaker = j if self.troublemaker < 0 else self.troublemaker
                continue
            factor[j * width + j] = norm
            for i in range(j + 1, width):
                factor[j * width + i] = simd.dot(pivot, work + i * n, n) / norm
                simd.axpy(-factor[j * width + i] / norm, pivot, work + i * n, n)
        cdef double rss_all = simd.dot(work + f * n, work + f * n, n)
        self.floor = max(self.floor, rss_all)
        if self.troublemaker >= 0 or not self.hand_over(factor, factor + width * width, rss_all):
            return NULL
        return <void *>self.gram_node

    cdef int hand_over(self, const double *factor, double *inverse, double rss_all) except -1 nogil:
        """Fill the GramNode from the triangular factor, if a Gram can carry the digits."""
        cdef isize i, j, f = self.n_free, width = f + 1
        cdef isize stride = (f + SUBSET_PADDING) // SUBSET_PADDING * SUBSET_PADDING
        cdef double inflation, total = 0, worst = 0, rss_in = self.product(f, f)
        for j in range(f - 1, -1, -1):  # Row j of the factor's inverse.
            self.threads.poll((f - j) * (f - j) / 4)
            fill(inverse + j * f, f, 0)
            inverse[j * f + j] = 1 / factor[j * width + j]
            for i in range(j + 1, f):
                simd.axpy(-factor[j * width + i] * inverse[j * f + j], inverse + i * f + i,
                          inverse + j * f + i, f - i)
            inflation = simd.dot(inverse + j * f, inverse + j * f, f) * self.product(j, j)
            total += inflation
            if inflation > worst:
                worst, self.troublemaker = inflation, j
        cdef double error = 16 * DBL_EPSILON * (total + f)
        if not (error * rss_in < 1e-5 * rss_all and rss_all > self.incumbents.noise):
            if error < 1e-7:  # The fit is too good, so the strongest column should go first.
                self.troublemaker = -1
            return False
        self.gram_node.reserve(stride)
        if self.gram_node.perspective is None or self.gram_node.perspective.capacity < stride:
            with gil:
                self.gram_node.perspective = Perspective(stride)
        self.gram_node.stride = stride = self.gram_node.perspective.capacity
        self.gram_node.inherit(self)
        self.fill_gram(self.gram_node, factor, inverse)
        self.gram_node.rss_in, self.gram_node.rss_all = rss_in, rss_all
        self.gram_node.margin, self.gram_node.steered_price = error * rss_in, 0
        self.gram_node.summarise()
        return True

    cdef int fill_gram(self, GramNode node, const double *factor,
                       const double *inverse) except -1 nogil:
        cdef isize i, j, f = self.n_free
        node.n_free = f
        for j in range(f):
            self.threads.poll(j * (self.candidates.n_rows + f - j) / 2)
            node.column[j], node.cross[j], node.coef[j] = self.column[j], self.product(j, f), 0
            for i in range(j, f):
                node.coef[j] += inverse[j * f + i] * factor[i * (f + 1) + f]
            for i in range(j + 1):
                node.gram[j * node.stride + i] = self.product(i, j)
                node.inverse[j * node.stride + i] = simd.dot(inverse + j * f + j,
                                                             inverse + i * f + j, f - j)
        mirror(node.gram, node.stride, 0, f)
        mirror(node.inverse, node.stride, 0, f)
        memset(node.rows, 0, 4 * f * sizeof(float))
        return 0

    cdef Branch branch(self, bint tightened) noexcept nogil:
        cdef isize j, chosen = max(self.troublemaker, 0)
        cdef double gain, best = -INFINITY
        for j in range(self.n_free if self.troublemaker < 0 else 0):
            gain = self.gain(j)
            if gain > best:
                best, chosen = gain, j
        self.work += self.n_free * self.candidates.n_rows
        return Branch(self.candidates.group[self.column[chosen]], True)
