"""The fast node for least squares, which moves by the sweep operator (Goodnight 1979)."""

cimport cython
from libc.string cimport memcpy, memmove, memset

from ..linalg.blas cimport mirror
from ..runtime.basics cimport TINY, copy, fill, isize, round_up
from ..runtime.dispatch cimport SUBSET_PADDING, simd
from ..runtime.threads cimport Threads
from ..tuning.machine_values cimport machine
from ..tuning.subsets_values cimport subsets
from .candidates cimport IN, NO_GROUP, OUT
from .incumbents cimport Incumbents, Subset, offer_and_poll
from .node cimport Branch, Node, Window
from .perspective cimport RELAXATION_RANK, PerspectiveBound
from .search_counter cimport SearchCounter, SearchEvent


@cython.final
cdef class GramNode(Node):
    """Least squares from the free columns' Gram given the groups that are IN, and its inverse.

    Including a column sweeps the Gram, and dropping one sweeps the inverse, in O(f^2) for f free
    columns. A Gram squares the condition number, so every bound is lowered by a margin.
    """

    def __init__(self, Incumbents incumbents, Threads threads, SearchCounter counter):
        Node.__init__(self, incumbents, threads, counter)
        self.kind = SearchEvent.gram_nodes

    cdef Node another(self):
        return GramNode(self.incumbents, self.threads, self.counter)

    cdef int reserve(self, isize stride) except -1 nogil:
        self.free.stride = stride
        if stride <= self.capacity:
            return 0
        self.release(self.free.gram)
        self.free.gram = NULL  # The allocation may fail.
        self.capacity = 0
        self.free.gram = self.filled((2 * stride + 6) * stride, 0)
        self.capacity = stride
        self.cost += subsets.fresh_gram_entry_cost * stride * stride
        self.inverse = self.free.gram + stride * stride
        self.free.cross = self.inverse + stride * stride
        self.coef = self.free.cross + stride
        self.pivot = self.coef + stride
        self.free.column = <int *>(self.pivot + stride)
        self.warm_start.rows = <float *>(self.pivot + 2 * stride)
        return 0

    cdef int take_over(self, Node node, const FactoredColumns *columns) except -1 nogil:
        # A certificate needs one more column, for its vector.
        cdef isize stride = round_up(columns.count + 1, SUBSET_PADDING)
        if self.perspective is None or self.perspective.capacity < stride:
            with gil:
                self.perspective = PerspectiveBound(stride)
        self.reserve(self.perspective.capacity)
        self.inherit(node)
        self.fill_matrices(columns)
        self.free.rss_in = columns.rss_in
        self.free.rss_all = columns.rss_all
        self.free.margin = columns.margin
        memset(self.warm_start.rows, 0, RELAXATION_RANK * columns.count * sizeof(float))
        self.warm_start.l0_penalty = 0
        self.update_bound()
        return 0

    cdef int fill_matrices(self, const FactoredColumns *columns) except -1 nogil:
        cdef isize i, j, f = columns.count, n = self.candidates.n_rows, stride = self.free.stride
        cdef const double *residuals = columns.residuals
        cdef const double *inverse = columns.inverse
        self.free.count = f
        for j in range(f):
            self.threads.poll(j * (n + f - j) // 2)
            self.free.column[j] = columns.column[j]
            self.free.cross[j] = simd.dot(residuals + j * n, residuals + f * n, n)
            self.coef[j] = 0
            for i in range(j, f):
                self.coef[j] += inverse[j * f + i] * columns.triangle[i * (f + 1) + f]
            for i in range(j + 1):
                self.free.gram[j * stride + i] = simd.dot(residuals + i * n, residuals + j * n, n)
                self.inverse[j * stride + i] = simd.dot(inverse + j * f + j, inverse + i * f + j,
                                                        f - j)
        mirror(self.free.gram, stride, 0, f)
        mirror(self.inverse, stride, 0, f)
        return 0

    cdef int derive(self, Node parent, int group, bint joins) except -1 nogil:
        cdef isize j
        cdef void *source = <void *>parent  # The first sweep also copies the parent's matrices.
        if parent is not self:
            self.inherit(parent)
            self.copy_vectors(<GramNode>parent)
        for j in range(self.free.count - 1, -1, -1):
            if self.group_at(j) == group:
                self.fix_column(<GramNode>source, j, joins)
                source = <void *>self
                if self.cost > machine.cost_between_polls:  # A group may have thousands of columns.
                    self.threads.poll(self.take_cost())
        self.status[group] = IN if joins else OUT
        self.update_bound()
        return 0

    cdef void update_bound(self) noexcept nogil:
        self.largest = self.size + self.free.count - 1
        self.bound.superset = max(self.bound.superset, self.free.rss_all - self.free.margin)

    cdef int copy_vectors(self, GramNode parent) except -1 nogil:
        cdef isize count = parent.free.count
        self.reserve(parent.free.stride)
        if self.perspective is not parent.perspective:
            with gil:
                self.perspective = parent.perspective
        self.free.count = count
        self.free.rss_in = parent.free.rss_in
        self.free.rss_all = parent.free.rss_all
        self.free.margin = parent.free.margin
        self.warm_start.l0_penalty = parent.warm_start.l0_penalty
        copy(parent.free.cross, self.free.cross, count)
        copy(parent.coef, self.coef, count)
        memcpy(self.free.column, parent.free.column, count * sizeof(int))
        memcpy(self.warm_start.rows, parent.warm_start.rows,
               RELAXATION_RANK * count * sizeof(float))
        return 0

    cdef void fix_column(self, GramNode source, isize j, bint joins) noexcept nogil:
        """Put free column j in or out. The last one takes its place."""
        cdef isize last = self.free.count - 1
        cdef float *rows = self.warm_start.rows
        self.free.rss_in -= self.delete(source.free.gram, j, joins, self.free.gram, self.free.cross)
        self.free.rss_all += self.delete(source.inverse, j, not joins, self.inverse, self.coef)
        self.free.column[j] = self.free.column[last]
        memmove(rows + RELAXATION_RANK * j, rows + RELAXATION_RANK * last,
                RELAXATION_RANK * sizeof(float))
        self.size += joins
        self.free.count = last
        self.cost += last * last // 2 + subsets.sweep_operator_overhead

    cdef double delete(self, const double *matrix, isize j, bint sweeps, double *out,
                       double *vector) noexcept nogil:
        """Delete row and column j, first sweeping on them if asked. Return the change in RSS."""
        cdef isize i, count = self.free.count, last = count - 1, stride = self.free.stride
        cdef double inverse = 1 / matrix[j * (stride + 1)] if sweeps else 0, own = vector[j]
        if sweeps or matrix != out:
            copy(matrix + j * stride, self.pivot, count)
            fill(self.pivot + count, min(<isize>SUBSET_PADDING, stride - count), 0)
            simd.sweep_operator(matrix, stride, count, self.pivot, inverse, out)
            simd.axpy(-own * inverse, self.pivot, vector, count)
        if j != last:
            copy(out + last * stride, out + j * stride, count)
            for i in range(last):
                out[i * stride + j] = out[i * stride + last]
            vector[j] = vector[last]
        return own * own * inverse

    cdef int offer_ends(self) except -1 nogil:
        cdef isize full_size = self.size + self.free.count
        cdef double full_rss = self.free.rss_all - self.free.margin
        offer_and_poll(self.incumbents, self.threads, self.size,
                       self.free.rss_in - self.free.margin, self.status, NO_GROUP, NO_GROUP)
        if self.incumbents.wants(full_size, full_rss):
            self.incumbents.offer(full_size, full_rss,
                                  Subset(self.status, True, NO_GROUP, NO_GROUP))
        return 0

    cdef int enumerate(self, Window window) except -1 nogil:
        """The RSS with one or two more columns has a closed form."""
        cdef isize i, j, count = self.free.count, stride = self.free.stride
        cdef int room = window.hi - self.size
        if room > 2 or not self.candidates.are_ungrouped():
            return False
        cdef double *diagonal = self.pivot
        cdef const double *cross = self.free.cross
        cdef const double *row
        cdef double inverse, coef, rss, needed, product, square
        for i in range(count):
            diagonal[i] = self.free.gram[i * (stride + 1)]
        for i in range(count):
            row = self.free.gram + i * stride
            inverse = 1 / diagonal[i]
            coef = cross[i] * inverse
            rss = self.free.rss_in - self.free.margin - coef * cross[i]
            offer_and_poll(self.incumbents, self.threads, self.size + 1, rss, self.status,
                           self.free.column[i], NO_GROUP)
            if room < 2:
                continue
            needed = rss - self.incumbents.to_beat[window.hi]
            for j in range(i):
                product = cross[j] - coef * row[j]
                square = diagonal[j] - row[j] ** 2 * inverse
                if not product * product <= needed * square:
                    offer_and_poll(self.incumbents, self.threads, window.hi,
                                   rss - product * product / square, self.status,
                                   self.free.column[i], self.free.column[j])
        self.cost += count ** room
        return True

    cdef isize dearest_to_drop(self) noexcept nogil:
        cdef isize j, dearest = 0
        cdef double rise, most = -1
        for j in range(self.free.count):
            rise = self.rise_if_dropped(j)
            if rise > most:
                most = rise
                dearest = j
        return dearest

    cdef int essential_group(self, double to_beat) noexcept nogil:
        cdef isize j = self.dearest_to_drop()
        if self.free.rss_all - self.free.margin + self.rise_if_dropped(j) >= to_beat:
            return self.group_at(j)
        return NO_GROUP

    cdef bint can_tighten(self, Window window) noexcept nogil:
        return (window.hi - self.size >= subsets.min_room_for_perspective
                and subsets.max_mean_width_for_perspective * self.candidates.n_groups
                > self.candidates.n_columns)

    cdef void tighten(self, Window *window) noexcept nogil:
        self.perspective.tighten(self, &self.free, &self.warm_start, window)

    cdef int choose_branch(self, bint is_tightened, Branch *branch) except -1 nogil:
        """Take the column that carries most in the relaxation, unless it is all but in already."""
        cdef isize j
        cdef const float *row
        cdef double square, indicator, score, best = -1
        if not is_tightened:
            branch[0] = Branch(self.group_at(self.dearest_to_drop()), True)
            return 0
        branch[0] = Branch(self.group_at(0), True)
        for j in range(self.free.count):
            row = self.warm_start.rows + RELAXATION_RANK * j
            square = row[0] ** 2 + row[1] ** 2 + row[2] ** 2 + row[3] ** 2
            indicator = row[0] ** 2 / (square + TINY)
            score = ((square * self.free.gram[j * (self.free.stride + 1)]) ** 2
                     * (subsets.branching_offset - indicator))
            if score > best:
                best = score
                branch.group = self.group_at(j)
                branch.joins_first = indicator > subsets.min_indicator_to_join_first
        return 0

    cdef bint sizes_add_up(self) noexcept nogil:
        return True
