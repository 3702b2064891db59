from ..runtime.basics cimport isize
from .coordinate_descent cimport CoordinateDescent


cdef class BlockDescent(CoordinateDescent):
    cdef bint has_classes

    cdef double update_column(self, isize first) except -1 nogil
    cdef void centre_classes(self, isize first) noexcept nogil
