cimport cython

from ..runtime.basics cimport isize
from ..runtime.memory cimport Arena, GrowingSquare, Scratch
from ..runtime.threads cimport Threads
from ..tuning.machine_values cimport machine


cdef extern from * nogil:
    # A pivot below this fraction of its diagonal entry may be only rounding error.
    const double DOUBTFUL_PIVOT "1e-7"


cdef struct Symmetric:
    # The matrix `entries` + diag(`ridge`), whose columns are `stride` apart. `ridge` may be NULL.
    const double *entries
    isize stride
    const double *ridge


@cython.final
cdef class Cholesky(Arena):
    cdef GrowingSquare lower
    cdef Scratch scratch
    cdef isize size, capacity
    cdef int *member  # The matrix's column at each place in the factor.
    cdef int *position  # The place of each of the matrix's columns, or -1.
    cdef double *ridge  # What was added to each member's diagonal entry.

    cdef void clear(self) noexcept nogil
    cdef void solve(self, double *vector) noexcept nogil
    cdef int append(self, Symmetric matrix, const int *columns, isize count, double least_pivot,
                    Threads threads) except -1 nogil
    cdef int append_batch(self, Symmetric matrix, const int *columns, isize count,
                          double least_pivot) except -1 nogil
    cdef int append_row(self, int column, const double *row) except -1 nogil
    cdef int remove(self, isize place) except -1 nogil
    cdef int retain(self, const int *kept, isize count, isize old_count) except -1 nogil


cdef inline double factoring_cost(double size) noexcept nogil:
    return size * size * (machine.cholesky_entry_cost + size / machine.cholesky_speed)
