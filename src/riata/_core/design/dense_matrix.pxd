cimport cython

from ..linalg.panel cimport Panel
from ..runtime.basics cimport isize
from .matrix cimport Matrix


@cython.final
cdef class DenseMatrix(Matrix):
    cdef object array
    cdef Panel layout
    cdef isize itemsize

    cdef inline Panel centred(self, const double *centre) noexcept nogil:
        cdef Panel panel = self.layout
        panel.centre = centre
        return panel
