@cython.final
cdef class GramNode(Node):
    """Least squares from the free columns' Gram given the groups that are IN, and its inverse.

    Including a column pivots the Gram, and dropping one pivots the inverse, in O(f^2). That
    squares the condition number, so every bound is lowered by `margin`.
    """

    cdef Perspective perspective
    cdef Threads threads
    cdef isize n_free, stride, capacity
    cdef double rss_in, rss_all, margin
    cdef double steered_price
    cdef double *gram
    cdef double *inverse
    # By free column.
    cdef int *column
    cdef double *cross  # With the response.
    cdef double *coef  # In the fit on all of them.
    cdef float *rows  # Four each: where the last relaxation ended.
    cdef double *pivot

    def __init__(self, Incumbents incumbents, Threads threads):
        Node.__init__(self, incumbents)
        self.threads = threads

    cdef Node another(self):
        return GramNode(self.incumbents, self.threads)

    cdef int reserve(self, isize stride) except -1 nogil:
        self.stride = stride
        if stride > self.capacity:
            self.release(self.gram)
            self.gram, self.capacity = NULL, 0
            self.gram, self.capacity = self.filled((2 * stride + 6) * stride, 0), stride
            self.work += 20.0 * stride * stride  # New pages are slow to touch.
            self.inverse = self.gram + stride * stride
            self.cross = self.inverse + stride * stride
            self.coef, self.pivot = self.cross + stride, self.cross + 2 * stride
            self.column = <int *>(self.pivot + stride)
            self.rows = <float *>(self.pivot + 2 * stride)
        return 0

    cdef inline int group_at(self, isize j) noexcept nogil:
        return self.candidates.group[self.column[j]]

    cdef int derive(self, Node parent, int group, bint joins) except -1 nogil:
        cdef isize j
        cdef bint copied = parent is self
        self.inherit(parent)
        if not copied:
            self.copy_vectors(<GramNode>parent)
        for j in range(self.n_free - 1, -1, -1):
            if self.group_at(j) == group:
                if copied:
                    self.remove(self, j, joins)
                else:
                    self.remove(<GramNode>parent, j, joins)
                copied = True
                if self.work > machine.cost_between_polls:  # A group may have thousands of columns.
                    self.threads.poll(self.work)
                    self.work = 0
        self.status[group] = IN if joins else OUT
        self.summarise()
        return 0

    cdef void summarise(self) noexcept nogil:
        self.largest = self.size + self.n_free - 1
        self.floor = max(self.floor, self.rss_all - self.margin)

    cdef int copy_vectors(self, GramNode parent) except -1 nogil:
        cdef isize count = parent.n_free
        self.reserve(parent.stride)
        if self.perspective is not parent.perspective:
            with gil:
                self.perspective = parent.perspective
        self.n_free, self.rss_in, self.rss_all = count, parent.rss_in, parent.rss_all
        self.margin, self.steered_price = parent.margin, parent.steered_price
        copy(parent.cross, self.cross, count)
        copy(parent.coef, self.coef, count)
        memcpy(self.column, parent.column, count * sizeof(int))
        memcpy(self.rows, parent.rows, 4 * count * sizeof(float))
        return 0

    cdef void remove(self, GramNode source, isize j, bint joins) noexcept nogil:
        """Settle free column j; the last one takes its place."""
        cdef isize last = self.n_free - 1
        cdef double gain = self.pivot_on(source.gram, j, joins, self.gram, self.cross)
        self.rss_in -= gain
        self.rss_all += self.pivot_on(source.inverse, j, not joins, self.inverse, self.coef)
        self.column[j] = self.column[last]
        memmove(self.rows + 4 * j, self.rows + 4 * last, 4 * sizeof(float))
        self.size += joins
        self.n_free = last
        self.work += last * last / 2 + 100

    cdef double pivot_on(self, const double *matrix, isize j, bint sweep, double *out,
                         double *vector) noexcept nogil:
        """Delete row and column j, first sweeping them out if asked; return the change in RSS."""
        cdef isize i, count = self.n_free, last = count - 1, stride = self.stride
        cdef double inverse = 1 / matrix[j * (stride + 1)] if sweep else 0, own = vector[j]
        if sweep or matrix != out:
            copy(matrix + j * stride, self.pivot, count)
            fill(self.pivot + count, min(<isize>SUBSET_PADDING, stride - count), 0)
            simd.eliminate(matrix, stride, count, self.pivot, inverse, out)
            simd.axpy(-own * inverse, self.pivot, vector, count)
        if j != last:
            copy(out + last * stride, out + j * stride, count)
            for i in range(last):
                out[i * stride + j] = out[i * stride + last]
            vector[j] = vector[last]
        return own * own * inverse

    cdef int offer_ends(self) except -1 nogil:
        offer_and_poll(self.incumbents, self.threads, self.size, self.rss_in - self.margin,
                       self.status, -1, -1)
        return self.incumbents.offer(self.size + self.n_free, self.rss_all - self.margin,
                                     self.status, True, -1, -1)

    cdef int enumerate(self, Window window) except -1 nogil:
        """Up to two more columns."""
        cdef isize i, j, stride = self.stride
        cdef int room = window.hi - self.size
        if room > 2 or not self.candidates.are_single():
            return False
        cdef double *diagonal = self.pivot
        cdef const double *row
        cdef double inverse, coef, rss, needed, pull, square
        for i in range(self.n_free):
            diagonal[i] = self.gram[i * (stride + 1)]
        for i in range(self.n_free):
            row, inverse = self.gram + i * stride, 1 / diagonal[i]
            coef = self.cross[i] * inverse
            rss = self.rss_in - self.margin - coef * self.cross[i]
            offer_and_poll(self.incumbents, self.threads, self.size + 1, rss, self.status,
                           self.column[i], -1)
            needed = rss - self.incumbents.to_beat[window.hi]
            for j in range(i if room == 2 else 0):
                pull, square = self.cross[j] - coef * row[j], diagonal[j] - row[j] ** 2 * inverse
                if not pull * pull <= needed * square:
                    offer_and_poll(self.incumbents, self.threads, window.hi,
                                   rss - pull * pull / square, self.status,
                                   self.column[i], self.column[j])
        self.work += self.n_free ** room
        return True

    cdef inline double drop_cost(self, isize j) noexcept nogil:
        return self.coef[j] * self.coef[j] / self.inverse[j * (self.stride + 1)]

    cdef isize dearest_to_drop(self) noexcept nogil:
        cdef isize j, dearest = 0
        cdef double cost, most = -1
        for j in range(self.n_free):
            cost = self.drop_cost(j)
            if cost > most:
                most, dearest = cost, j
        return dearest

    cdef int essential_group(self, double to_beat) noexcept nogil:
        cdef isize j = self.dearest_to_drop()
        return self.group_at(j) if self.rss_all - self.margin + self.drop_cost(j) >= to_beat else -1

    cdef bint can_tighten(self, Window window) noexcept nogil:
        # The bound knows nothing of groups, so it is weak when they are wide.
        return (window.hi - self.size > 3
                and 2 * self.candidates.n_groups > self.candidates.n_columns)

    cdef void tighten(self, Window *window) noexcept nogil:
        cdef const double *to_beat = self.incumbents.to_beat
        if not self.steered_price > 0:
            self.steered_price = max(
                1e-6 * self.rss_all, (min(to_beat[window.lo - 1], self.rss_in) - to_beat[window.hi])
                / (window.hi - window.lo + 1))
        self.perspective.tighten(self, window)

    cdef void learn_bound(self, double value, double price, Window *window) noexcept nogil:
        """Take in that RSS + price * (the columns added) >= value."""
        cdef double level = value + price * self.size
        if level - price * window.hi > self.level - self.price * window.hi:
            self.level, self.price = level, price
        while window.lo <= window.hi and not self.incumbents.could_improve(
                window.lo, level - price * window.lo):
            window.lo += 1
        while window.lo <= window.hi and not self.incumbents.could_improve(
                window.hi, level - price * window.hi):
            window.hi -= 1

    cdef Branch branch(self, bint tightened) noexcept nogil:
        """On the column that carries most in the relaxation, unless it is all but in already."""
        cdef isize j
        cdef const float *row
        cdef double length, share, score, best = -1
        cdef Branch choice = Branch(self.group_at(0 if tightened else self.dearest_to_drop()), True)
        for j in range(self.n_free if tightened else 0):
            row = self.rows + 4 * j
            length = row[0] ** 2 + row[1] ** 2 + row[2] ** 2 + row[3] ** 2
            share = row[0] ** 2 / (length + TINY)
            score = (length * self.gram[j * (self.stride + 1)]) ** 2 * (1.1 - share)
            if score > best:
                best, choice = score, Branch(self.group_at(j), share > 0.5)
        return choice

    cdef bint sizes_add_up(self) noexcept nogil:
        return True
