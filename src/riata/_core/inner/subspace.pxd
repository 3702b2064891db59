cimport cython

from ..runtime.basics cimport isize
from ..runtime.memory cimport Arena


cdef enum:
    MAX_DIRECTIONS = 32


@cython.final
cdef class Subspace(Arena):
    cdef isize length, stride
    cdef int size, n_recent, n_kept  # It holds at most the last two together.
    cdef isize n_added[2]  # Of each kind, since it was last cleared.
    cdef int place[2][MAX_DIRECTIONS]
    cdef float *directions
    cdef float *images
    cdef double *zeros
    cdef double gram[MAX_DIRECTIONS][MAX_DIRECTIONS]

    cdef void clear(self) noexcept nogil
    cdef void add(self, const double *direction, const double *image, const double *bent,
                  bint is_kept) noexcept nogil
    cdef void correct_images(self, isize place, isize source, double factor) noexcept nogil
    cdef void minimise(self, const double *slopes, double *direction, double *image) noexcept nogil
    cdef void multiply(self, const float *columns, const double *vector, double *out) noexcept nogil
