cimport cython

from ..runtime.basics cimport isize
from ..runtime.dispatch cimport simd
from ..runtime.memory cimport Scratch
from .gram_node cimport GramNode
from .node cimport Node


@cython.final
cdef class OrthogonalNode(Node):
    # A thread's nodes share these two, since one at a time uses them.
    cdef GramNode gram_node
    cdef Scratch scratch
    cdef isize n_free
    cdef int *column  # The free columns' places among the candidates.
    cdef double *residuals  # Of the free columns and then the response.
    cdef isize most_collinear  # The free column that keeps a Gram from serving, or -1.

    cdef void remove(self, isize j) noexcept nogil
    cdef double gain(self, isize j) noexcept nogil
    cdef double factor(self, double *vectors, double *triangle) except -1 nogil
    cdef double invert(self, const double *triangle, double *inverse) except -1 nogil

    cdef inline double *residual(self, isize j) noexcept nogil:
        return self.residuals + j * self.candidates.n_rows

    cdef inline double product(self, isize i, isize j) noexcept nogil:
        cdef isize n = self.candidates.n_rows
        return simd.dot(self.residuals + i * n, self.residuals + j * n, n)
