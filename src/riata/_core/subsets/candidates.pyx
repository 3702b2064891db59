"""The columns that a search chooses from."""

import numpy as np

cimport cython

from ..runtime.basics cimport isize


@cython.final
cdef class Candidates:
    """The columns to choose from, in groups that move whole, with the response after them.

    For least squares any matrix with the same inner products will do, such as a QR factor.
    """

    def __init__(self, const double[::1, :] data, const double[::1] least,
                 const int[::1] starts, const signed char[::1] forced):
        self.n_rows = len(data)
        self.n_columns = len(least)
        self.n_groups = len(forced)
        # A spare entry in each keeps the pointers valid where there is no column.
        least = np.pad(least, (0, 1))
        cdef const int[::1] group = np.pad(
            np.arange(len(forced), dtype=np.intc).repeat(np.diff(starts)), (0, 1))
        cdef const signed char[::1] status = np.pad(
            np.where(forced, IN, FREE).astype(np.byte), (0, 1))
        self.arrays = data, least, starts, group, status
        self.data = &data[0, 0]
        self.least_norm = &least[0]
        self.starts = &starts[0]
        self.group = &group[0]
        self.status = <const char *>&status[0]

    cdef isize list_columns(self, const char *status, char wanted, int *out) noexcept nogil:
        cdef isize j, count = 0
        for j in range(self.n_columns):
            if status[self.group[j]] == wanted:
                out[count] = j
                count += 1
        return count
