from ..runtime.dispatch cimport ClassRows
from .row_descent cimport RowDescent


cdef class ClassDescent(RowDescent):
    # These are by row of one class.
    cdef double *scaled_weight
    cdef double *opened  # `vector`, as it was when the class was opened.
    cdef double *inverse_root  # By row of every class.

    cdef void scale_weights(self) noexcept nogil
    cdef ClassRows rows_of(self, int block, double *image) noexcept nogil
