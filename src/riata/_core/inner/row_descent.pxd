from ..runtime.basics cimport isize
from ..runtime.memory cimport Scratch
from .coordinate_descent cimport CoordinateDescent


cdef class RowDescent(CoordinateDescent):
    cdef isize height  # Each output has this many rows.
    cdef Scratch scratch
    cdef double *root_weight  # By row.

    cdef int load_intercepts(self) except -1 nogil
    cdef void invert_roots(self, double *out) noexcept nogil
    cdef int load_dense(self, const int *slots, isize count) except -1 nogil
    cdef int load_sparse(self, isize slot) except -1 nogil
    cdef void describe(self, isize slot, double square, double product) noexcept nogil
