from ..runtime.basics cimport isize
from ..runtime.dispatch cimport CompressedRows
from .csc cimport Csc


# Write each column's parent, or -1. The children of one parent share no row with each other.
cdef int find_parents(const Csc *x, const CompressedRows *by_rows, isize n_columns,
                      int *parents) except -1


cdef inline isize row_start(const CompressedRows *x, isize row) noexcept nogil:
    return x.starts[row] if x.starts else row * x.length
