cimport cython

from ..runtime.basics cimport isize
from ..runtime.memory cimport Arena
from .csc cimport Csc
from .matrix cimport Matrix


cdef enum:
    BAND = 1024  # The rows that are transposed at a time. Their entries then stay in the cache.


cdef struct Entry:
    int column
    double value


@cython.final
cdef class RowBands(Arena):
    cdef Csc matrix
    cdef isize count, capacity
    cdef isize *cursors
    cdef isize starts[BAND + 2]  # Row i of the band is entries[starts[i]:starts[i + 1]].
    cdef Entry *entries

    cdef void rewind(self, const Csc *matrix, isize count) noexcept nogil
    cdef isize read(self, isize first_row) except -1 nogil

    cdef inline void add_row(self, isize i, double factor, isize count,
                             double *out) noexcept nogil:
        """out += factor * the first `count` entries of row i."""
        cdef const Entry *entry = self.entries + self.starts[i]
        cdef isize b
        for b in range(count):
            out[entry[b].column] += factor * entry[b].value

    cdef inline isize add_products(self, isize i, double weight, isize first, double *out,
                                   isize stride) noexcept nogil:
        """out[a * stride + b] += weight x_a x_b for a >= first and b <= a. It returns the number of
        entries that it read."""
        cdef const Entry *entry = self.entries + self.starts[i]
        cdef isize a = self.starts[i + 1] - self.starts[i], n_read = a
        while a > 0 and entry[a - 1].column >= first:
            self.add_row(i, weight * entry[a - 1].value, a, out + entry[a - 1].column * stride)
            n_read += a
            a -= 1
        return n_read


cdef class SparseMatrix(Matrix):
    cdef object arrays
    cdef Csc x
    cdef const int *by_length  # Loops over columns in this order end where the processor expects.
