from ..runtime.basics cimport isize
from ..runtime.memory cimport Scratch
from .csc cimport Csc
from .design cimport Design, HessianRows
from .sparse_matrix cimport RowBands, SparseMatrix


cdef struct DotPass:
    const Csc *x
    const double *vector
    const int *columns  # It is NULL for a run of columns from `first`.
    isize first, count
    double *out


cdef class SparseDesign(Design):
    cdef SparseMatrix matrix
    cdef Csc pack  # By slot. The intercept's column is empty.
    cdef double *shift  # By slot: the scaled centre.
    cdef isize capacity
    cdef RowBands bands
    cdef Scratch scratch

    cdef int dots(self, DotPass task, double cost) except -1 nogil
    cdef int uncentred_products(self, const double *weights, HessianRows rows) except -1 nogil

    cdef inline isize n_entries(self) noexcept nogil:
        return self.pack.starts[self.slots.size]
