cimport cython

from ..datafit.datafit cimport Datafit
from ..datafit.working_set cimport WorkingSet
from ..runtime.basics cimport isize
from ..runtime.memory cimport Arena


@cython.final
cdef class LanczosRidge(Arena):
    cdef Datafit datafit
    cdef WorkingSet working_set
    cdef isize size, limit  # The basis vectors that have a product, and the most that may.
    cdef isize width  # Their length.
    cdef double *basis
    cdef double *images
    cdef double *diagonal
    cdef double *below  # Entry i joins vectors i - 1 and i, and entry 0 is the first one's norm.
    cdef double *amounts
    cdef double *pivots
    cdef double *stretch  # It turns u into the coefficients.
    cdef double *null_gradient
    cdef double *coef
    cdef double *gradient
    cdef double *zeros
    cdef double null_loss

    cdef int solve(self, double lam) except -1 nogil
    cdef void normalise(self) noexcept nogil
    cdef void combine(self, const double *vectors, double *out) noexcept nogil
    cdef int grow(self) except -1 nogil
    cdef double project(self, double lam) noexcept nogil
