cimport cython

from ..runtime.basics cimport isize
from .node cimport Node
from .perspective cimport FreeColumns, PerspectiveBound, WarmStart


cdef struct FactoredColumns:
    # A node's free columns and then its response, given the groups that are IN, and their QR.
    isize count  # Of the free columns.
    const int *column  # Their places among the candidates.
    const double *residuals
    const double *triangle  # Its rows have count + 1 entries, of which the response's is last.
    const double *inverse  # That of the triangle without the response. Its rows have `count`.
    double rss_in, rss_all, margin  # These are as in FreeColumns.


@cython.final
cdef class GramNode(Node):
    cdef PerspectiveBound perspective  # A node shares it with its descendants.
    cdef FreeColumns free
    cdef WarmStart warm_start
    cdef isize capacity  # The largest stride that there is memory for.
    cdef double *inverse  # That of the Gram.
    # These are by free column.
    cdef double *coef  # In the fit on all of them.
    cdef double *pivot

    # Stand for the same subsets as a node of another kind, whose free columns these are.
    cdef int take_over(self, Node node, const FactoredColumns *columns) except -1 nogil

    cdef int reserve(self, isize stride) except -1 nogil
    cdef int fill_matrices(self, const FactoredColumns *columns) except -1 nogil
    cdef int copy_vectors(self, GramNode parent) except -1 nogil
    cdef void update_bound(self) noexcept nogil
    cdef void fix_column(self, GramNode source, isize j, bint joins) noexcept nogil
    cdef double delete(self, const double *matrix, isize j, bint sweeps, double *out,
                       double *vector) noexcept nogil
    cdef isize dearest_to_drop(self) noexcept nogil

    cdef inline int group_at(self, isize j) noexcept nogil:
        return self.candidates.group[self.free.column[j]]

    cdef inline double rise_if_dropped(self, isize j) noexcept nogil:
        return self.coef[j] * self.coef[j] / self.inverse[j * (self.free.stride + 1)]
