cimport cython

from ..loss.loss cimport Loss
from ..runtime.basics cimport isize
from ..runtime.dispatch cimport WeightedRows
from ..runtime.memory cimport Arena, Scratch
from .design cimport Design, HessianRows, RowRange


@cython.final
cdef class ClassHessian(Arena):
    cdef Loss loss
    cdef Design inner
    cdef isize n_classes, n_rows
    cdef int *listed  # The old slots by class, and then the new ones. Each run of them is a block.
    cdef isize *starts  # By block.
    cdef double *least  # By class: the curvature that a row must have to count.
    cdef double kept_share  # Of the rows, over the pairs of classes, in the last Hessian.
    cdef double n_kept, n_offered
    cdef Scratch tile_room, column_room, product_room
    # These are of the band of rows in hand.
    cdef WeightedRows tile
    cdef int *rows
    cdef float *weights

    cdef double cost(self, double size) noexcept nogil
    cdef int add(self, Design design, const double *curvature, double total,
                 HessianRows rows) except -1 nogil
    cdef void list_blocks(self, Design design, isize first) noexcept nogil
    cdef int load_tile(self, Design design, RowRange band) except -1 nogil
    cdef void choose_rows(self, isize k, isize other, const double *curvature, double total,
                          RowRange band) noexcept nogil
    cdef double add_strip(self, isize a, const double *curvature, double total, RowRange band,
                          HessianRows rows) except -1 nogil
