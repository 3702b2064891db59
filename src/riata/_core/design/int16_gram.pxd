cimport cython
from libc.stdint cimport int16_t

from ..runtime.basics cimport isize
from .design cimport HessianRows
from .int16_passes cimport Int16Pass


@cython.final
cdef class Int16Gram(Int16Pass):
    # These are the arguments of the pass under way.
    cdef const double *weights
    cdef HessianRows rows

    cdef int add(self, const double *weights, HessianRows rows) except -1 nogil
    cdef void multiply(self, int part, int parts) noexcept nogil
    cdef void round_band(self, isize start, isize n_rows, int16_t *tile,
                         double *units) noexcept nogil
