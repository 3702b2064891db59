cdef enum:
    OUT, IN, FREE  # A group's status. Only IN counts as chosen.


@cython.final
cdef class Candidates:
    """The columns to choose from, in groups that move whole, with the response after them.

    For least squares any matrix with the same inner products will do, such as a QR factor.
    """

    cdef object arrays
    cdef isize n_rows, n_columns, n_groups
    cdef const double *data
    cdef const double *least  # By column: a smaller norm, given the others, is rounding error.
    cdef const int *starts  # Group g has the columns starts[g]:starts[g + 1].
    cdef const int *group  # By column.
    cdef const char *status  # IN for the forced groups, and FREE for the rest.

    def __init__(self, const double[::1, :] data, const double[::1] least,
                 const int[::1] starts, const signed char[::1] forced):
        self.n_rows, self.n_columns, self.n_groups = len(data), len(least), len(forced)
        # A spare entry in each keeps the pointers valid where there is no column.
        least = np.pad(least, (0, 1))
        cdef const int[::1] group = np.pad(
            np.arange(len(forced), dtype=np.intc).repeat(np.diff(starts)), (0, 1))
        cdef const signed char[::1] status = np.pad(
            np.where(forced, IN, FREE).astype(np.byte), (0, 1))
        self.arrays = data, least, starts, group, status
        self.data, self.least, self.starts = &data[0, 0], &least[0], &starts[0]
        self.group, self.status = &group[0], <const char *>&status[0]

    cdef inline const double *column(self, isize j) noexcept nogil:
        return self.data + j * self.n_rows

    cdef inline int width(self, isize group) noexcept nogil:
        return self.starts[group + 1] - self.starts[group]

    cdef inline bint are_single(self) noexcept nogil:
        return self.n_groups == self.n_columns

    cdef isize list_columns(self, const char *status, char wanted, int *out) noexcept nogil:
        cdef isize j, count = 0
        for j in range(self.n_columns):
            if status[self.group[j]] == wanted:
                out[count] = j
                count += 1
        return count


cdef bint project_out(double *pivot, double least, double *others, isize count,
                      isize n_rows) noexcept nogil:
    """One step of modified Gram-Schmidt, unless the pivot's norm is at most `least`."""
    cdef isize j
    cdef double square = simd.dot(pivot, pivot, n_rows), inverse = 1 / square
    if not square > least * least:
        return False
    for j in range(count):
        if others + j * n_rows != pivot:
            simd.axpy(-inverse * simd.dot(pivot, others + j * n_rows, n_rows), pivot,
                      others + j * n_rows, n_rows)
    return True


cdef double residual_square(double *columns, const int *which, isize count, const double *least,
                            isize n_rows, int *rank) noexcept nogil:
    """The RSS of the last of count + 1 columns on the others, which are overwritten."""
    cdef isize j
    for j in range(count):
        rank[0] += project_out(columns + j * n_rows, least[which[j]], columns + (j + 1) * n_rows,
                               count - j, n_rows)
    return simd.dot(columns + count * n_rows, columns + count * n_rows, n_rows)
