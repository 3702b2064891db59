cimport cython

from ..runtime.basics cimport isize
from ..runtime.dispatch cimport Quad, quads_add_mixed, quads_dot_mixed, simd
from ..runtime.memory cimport Arena


cdef struct Span:
    # Where one column is.
    isize start
    int n_quads
    bint is_dense  # If so, it has a value for every row, and no indices.


@cython.final
cdef class PackedColumns(Arena):
    cdef Quad *quads
    cdef const double *row_weights  # If there are any, a dense column is added times these.
    cdef isize height, used, capacity

    cdef Quad *make_room(self, isize n_entries) except NULL nogil
    cdef Span finish(self, isize n_entries) noexcept nogil
    cdef int add_dense(self, const double *values, double centre, const double *scale,
                       Span *out) except -1 nogil
    cdef double cost(self, Span span) noexcept nogil

    cdef inline void clear(self) noexcept nogil:
        self.used = 0

    cdef inline float *dense(self, Span span) noexcept nogil:
        return <float *>(self.quads + span.start)

    cdef inline double dot(self, Span span, const double *vector) noexcept nogil:
        """The vector has a spare entry past `height`, which must be finite."""
        cdef const Quad *first = self.quads + span.start
        if span.is_dense:
            return simd.dot_mixed(<const float *>first, vector, self.height)
        return quads_dot_mixed(first, first + span.n_quads, vector)

    cdef inline void add(self, Span span, double factor, double *vector) noexcept nogil:
        cdef const Quad *first = self.quads + span.start
        if span.is_dense and self.row_weights:
            simd.axpy_weighted(factor, <const float *>first, self.row_weights, vector, self.height)
        elif span.is_dense:
            simd.axpy_mixed(factor, <const float *>first, vector, self.height)
        else:
            quads_add_mixed(first, first + span.n_quads, factor, vector)
