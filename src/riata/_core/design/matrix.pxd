from ..runtime.basics cimport isize


cdef class Matrix:
    cdef readonly isize n_rows, n_columns
