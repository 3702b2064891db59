"""The safe node for least squares, which moves by modified Gram-Schmidt."""

cimport cython
from libc.float cimport DBL_EPSILON
from libc.math cimport INFINITY, sqrt
from libc.string cimport memcpy, memmove

from ..runtime.basics cimport copy, fill, isize
from ..runtime.dispatch cimport simd
from ..runtime.memory cimport Scratch
from ..runtime.threads cimport Threads
from ..tuning.machine_values cimport machine
from ..tuning.subsets_values cimport subsets
from .candidates cimport FREE, IN, NO_GROUP, OUT, project_out
from .gram_node cimport FactoredColumns, GramNode
from .incumbents cimport Incumbents, offer_and_poll
from .node cimport Branch, Node, Window
from .search_counter cimport SearchCounter, SearchEvent


cdef extern from * nogil:
    # An RSS from a Gram is off by at most this many rounding errors of the RSS without the free
    # columns, for each of those columns and for each unit of their variance inflation factors.
    const double GRAM_ROUNDINGS "16.0"
    # An RSS that is found as a difference is lowered by this fraction of its first term.
    const double CANCELLATION "1e-13"


@cython.final
cdef class OrthogonalNode(Node):
    """Least squares from the free columns' residuals given the groups that are IN.

    It is slow, but right for dependent columns, p > n and near-perfect fits. So it branches on
    whatever makes the problem ill-conditioned, and hands over to a GramNode once that is gone.
    """

    def __init__(self, Incumbents incumbents, Threads threads, SearchCounter counter,
                 OrthogonalNode relative=None):
        """It shares its buffers with `relative`, which is on the same thread."""
        Node.__init__(self, incumbents, threads, counter)
        cdef isize p = self.candidates.n_columns
        self.kind = SearchEvent.orthogonal_nodes
        self.column = self.ints(p + 1)
        self.residuals = self.doubles((p + 1) * self.candidates.n_rows)
        if relative is None:
            self.gram_node = GramNode(incumbents, threads, counter)
            self.scratch = Scratch()
        else:
            self.gram_node = relative.gram_node
            self.scratch = relative.scratch

    cdef Node another(self):
        return OrthogonalNode(self.incumbents, self.threads, self.counter, self)

    cdef int build(self) except -1 nogil:
        cdef isize j
        self.size = 0
        self.n_free = self.candidates.n_columns
        copy(self.candidates.data, self.residuals, (self.n_free + 1) * self.candidates.n_rows)
        for j in range(self.n_free):
            self.column[j] = j
        for j in range(self.candidates.n_groups):
            if self.status[j] != FREE:
                self.derive(self, j, self.status[j] == IN)
        self.is_redundant = False
        self.largest = self.size + self.n_free
        return 0

    cdef int derive(self, Node parent, int group, bint joins) except -1 nogil:
        cdef isize j, n = self.candidates.n_rows
        cdef int size_before = parent.size
        if parent is not self:
            self.inherit(parent)
            self.n_free = (<OrthogonalNode>parent).n_free
            memcpy(self.column, (<OrthogonalNode>parent).column, self.n_free * sizeof(int))
            copy((<OrthogonalNode>parent).residuals, self.residuals, (self.n_free + 1) * n)
            self.cost += 4 * n * self.n_free
        for j in range(self.n_free - 1, -1, -1):
            if self.candidates.group[self.column[j]] != group:
                continue
            if joins:
                self.size += project_out(self.residual(j),
                                         self.candidates.least_norm[self.column[j]],
                                         self.residuals, self.n_free + 1, n)
                self.threads.poll(n * self.n_free)
            self.remove(j)
        self.status[group] = IN if joins else OUT
        self.is_redundant = joins and self.size == size_before
        self.largest = self.size + self.n_free
        return 0

    cdef void remove(self, isize j) noexcept nogil:
        """The last free column takes the place of column j, and the response moves up."""
        cdef isize n = self.candidates.n_rows
        self.n_free -= 1
        self.column[j] = self.column[self.n_free]
        memmove(self.residual(j), self.residual(self.n_free), n * sizeof(double))
        copy(self.residual(self.n_free + 1), self.residual(self.n_free), n)

    cdef int offer_ends(self) except -1 nogil:
        return offer_and_poll(self.incumbents, self.threads, self.size,
                              self.product(self.n_free, self.n_free), self.status, NO_GROUP,
                              NO_GROUP)

    cdef double gain(self, isize j) noexcept nogil:
        """Return the fall in RSS from one more column, or -1 if it is spanned already."""
        cdef double square = self.product(j, j)
        if not square > self.candidates.least_norm[self.column[j]] ** 2:
            return -1
        return self.product(j, self.n_free) ** 2 / square

    cdef int enumerate(self, Window window) except -1 nogil:
        """The RSS with one more column has a closed form."""
        if window.hi - self.size > 1 or not self.candidates.are_ungrouped():
            return False
        cdef isize j
        cdef double gain, rss = self.product(self.n_free, self.n_free) * (1 - CANCELLATION)
        for j in range(self.n_free):
            gain = self.gain(j)
            if gain >= 0:
                offer_and_poll(self.incumbents, self.threads, window.hi, max(rss - gain, 0.0),
                               self.status, self.column[j], NO_GROUP)
        self.cost += self.n_free * self.candidates.n_rows
        return True

    cdef void *quicker_form(self) except? NULL nogil:
        """Hand over to the GramNode if a Gram can carry the digits. Finding that out also gives the
        superset bound, and the column to branch on."""
        cdef isize f = self.n_free, n = self.candidates.n_rows, width = f + 1
        self.most_collinear = -1
        if f + self.size > n:
            return NULL
        cdef double *vectors = self.scratch.of(width * (n + 2 * width))
        cdef double *triangle = vectors + width * n
        cdef double *inverse = triangle + width * width
        cdef double rss_all = self.factor(vectors, triangle)
        self.bound.superset = max(self.bound.superset, rss_all)
        if self.most_collinear >= 0:
            return NULL
        cdef double error = GRAM_ROUNDINGS * DBL_EPSILON * (self.invert(triangle, inverse) + f)
        cdef double rss_in = self.product(f, f)
        if not (error * rss_in < subsets.max_gram_margin * rss_all
                and rss_all > self.incumbents.noise):
            if error < subsets.min_error_to_blame_column:
                self.most_collinear = -1  # The strongest column should go first.
            return NULL
        cdef FactoredColumns columns = FactoredColumns(
            count=f, column=self.column, residuals=self.residuals, triangle=triangle,
            inverse=inverse, rss_in=rss_in, rss_all=rss_all, margin=error * rss_in)
        self.gram_node.take_over(self, &columns)
        self.counter.add(SearchEvent.gram_handovers)
        return <void *>self.gram_node

    cdef double factor(self, double *vectors, double *triangle) except -1 nogil:
        """Write the QR triangle of the residuals by rows, and return the RSS on all the free
        columns. Note the first one that those before it span."""
        cdef isize i, j, f = self.n_free, n = self.candidates.n_rows, width = f + 1
        cdef double *pivot
        cdef double norm
        copy(self.residuals, vectors, width * n)
        fill(triangle, width * width, 0)
        for j in range(f):
            self.threads.poll(n * (f - j))
            pivot = vectors + j * n
            norm = sqrt(simd.dot(pivot, pivot, n))
            if not norm > self.candidates.least_norm[self.column[j]]:
                if self.most_collinear < 0:
                    self.most_collinear = j
                continue
            triangle[j * width + j] = norm
            for i in range(j + 1, width):
                triangle[j * width + i] = simd.dot(pivot, vectors + i * n, n) / norm
                simd.axpy(-triangle[j * width + i] / norm, pivot, vectors + i * n, n)
        return simd.dot(vectors + f * n, vectors + f * n, n)

    cdef double invert(self, const double *triangle, double *inverse) except -1 nogil:
        """Write the triangle's inverse by rows, and return the sum of the variance inflation
        factors. Note the column that has the largest."""
        cdef isize i, j, f = self.n_free, width = f + 1
        cdef double inflation, total = 0, worst = 0
        for j in range(f - 1, -1, -1):
            self.threads.poll(machine.dense_entry_cost * (f - j) * (f - j))
            fill(inverse + j * f, f, 0)
            inverse[j * f + j] = 1 / triangle[j * width + j]
            for i in range(j + 1, f):
                simd.axpy(-triangle[j * width + i] * inverse[j * f + j], inverse + i * f + i,
                          inverse + j * f + i, f - i)
            inflation = simd.dot(inverse + j * f, inverse + j * f, f) * self.product(j, j)
            total += inflation
            if inflation > worst:
                worst = inflation
                self.most_collinear = j
        return total

    cdef int choose_branch(self, bint is_tightened, Branch *branch) except -1 nogil:
        """Take the column that keeps a Gram from serving, or else the one that gains most."""
        cdef isize j, chosen = max(self.most_collinear, 0)
        cdef double gain, best = -INFINITY
        if self.most_collinear < 0:
            for j in range(self.n_free):
                gain = self.gain(j)
                if gain > best:
                    best = gain
                    chosen = j
        self.cost += self.n_free * self.candidates.n_rows
        branch[0] = Branch(self.candidates.group[self.column[chosen]], True)
        return 0
