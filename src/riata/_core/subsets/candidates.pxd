# The columns that a search chooses from, and the steps of Gram-Schmidt that its parts share.

cimport cython

from ..runtime.basics cimport isize
from ..runtime.dispatch cimport simd


cdef enum:
    # A group has one of these statuses. Only IN counts as chosen.
    OUT
    IN
    FREE

cdef enum:
    NO_GROUP = -1


@cython.final
cdef class Candidates:
    cdef object arrays
    cdef isize n_rows, n_columns, n_groups
    cdef const double *data
    # These are by column.
    cdef const double *least_norm  # A smaller norm, given the other columns, is rounding error.
    cdef const int *group
    # These are by group.
    cdef const int *starts  # Group g has the columns starts[g]:starts[g + 1].
    cdef const char *status  # It is IN for the forced groups, and FREE for the rest.

    # Write the columns whose groups have the wanted status, and return their number.
    cdef isize list_columns(self, const char *status, char wanted, int *out) noexcept nogil

    cdef inline const double *column(self, isize j) noexcept nogil:
        return self.data + j * self.n_rows

    cdef inline int width(self, isize group) noexcept nogil:
        return self.starts[group + 1] - self.starts[group]

    cdef inline bint is_forced(self, isize group) noexcept nogil:
        return self.status[group] == IN

    cdef inline bint are_ungrouped(self) noexcept nogil:
        return self.n_groups == self.n_columns


cdef inline bint project_out(double *pivot, double least_norm, double *others, isize count,
                             isize n_rows) noexcept nogil:
    """Take one step of modified Gram-Schmidt (Bjorck 1967), if the pivot's norm is above
    `least_norm`. Say whether it was."""
    cdef isize j
    cdef double square = simd.dot(pivot, pivot, n_rows), inverse = 1 / square
    if not square > least_norm * least_norm:
        return False
    for j in range(count):
        if others + j * n_rows != pivot:
            simd.axpy(-inverse * simd.dot(pivot, others + j * n_rows, n_rows), pivot,
                      others + j * n_rows, n_rows)
    return True
