# The Cholesky factor of a likelihood's Hessian on some of the candidates' columns. In both ways of
# making it, `weights` are the rows' curvatures, and a weight of 0 leaves a row out.

cimport cython

from ..linalg.cholesky cimport Cholesky
from ..loss.loss cimport Loss
from ..runtime.basics cimport isize
from ..runtime.memory cimport Arena, Scratch
from ..runtime.threads cimport Threads
from .candidates cimport Candidates


@cython.final
cdef class InformationFactor(Arena):
    cdef Candidates candidates
    cdef Loss loss
    cdef Threads threads
    cdef Cholesky cholesky  # Its members are places in the list of columns.
    cdef bint hides_slope  # The loss falls along a direction whose curvature is not known.
    cdef const double *weights
    cdef isize rows_per_tile
    cdef int *places  # It counts up from 0.
    cdef double *products
    cdef double *tile
    cdef double *vector
    cdef double *zeros
    cdef double *ones
    cdef Scratch basis

    # Factor the columns' products, and say whether the result can be trusted.
    cdef int from_products(self, const double *weights, const int *columns,
                           isize count) except -1 nogil
    # Orthogonalise the columns in the Hessian's inner product. Unless `coordinates` is NULL, it
    # gets `count` entries for each column: its place in the orthonormal basis.
    cdef int by_gram_schmidt(self, const double *weights, const int *columns, isize count,
                             const double *residual, double *coordinates) except -1 nogil

    cdef int add_weighted_products(self, const int *columns, isize count) except -1 nogil
    cdef int add_coupled_products(self, const int *columns, isize count) except -1 nogil
    cdef void multiply_coupled(self, const double *vector, double *out) noexcept nogil
    cdef double square(self, const double *vector) noexcept nogil
    cdef double load_column(self, int j, double *out) noexcept nogil
    cdef double coupled_square(self, const double *vector, double *image, double least,
                               const double *residual) noexcept nogil
