from ..runtime.basics cimport isize
from ..runtime.memory cimport Scratch
from .coordinate_descent cimport CoordinateDescent


cdef class RowDescent(CoordinateDescent):
    cdef isize height  # Each output has this many rows.
    cdef Scratch scratch
    cdef double *root_weight  # By row.
    # These are of the sum of the first few columns, each scaled to norm 1 and signed.
    cdef isize n_summed
    cdef double *column_sum
    cdef double sum_overlap, sum_square  # The square is that of the centred sum.

    cdef bint has_common_factor(self) noexcept nogil
    cdef int load_intercepts(self) except -1 nogil
    cdef void invert_roots(self, double *out) noexcept nogil
    cdef int load_dense(self, const int *slots, isize count) except -1 nogil
    cdef int load_sparse(self, isize slot) except -1 nogil
    cdef void describe(self, isize slot, double square, double product) noexcept nogil
