# Compressed sparse columns, in double precision and packed in single precision.

from ..runtime.basics cimport isize
from ..runtime.dispatch cimport Quad
from ..runtime.memory cimport DOUBLES_PER_LINE, FLOATS_PER_LINE, prefetch


cdef enum:
    QUAD = 4  # The entries in a Quad.
    COLUMNS_AHEAD = 8  # A column that is fetched this early has arrived when it is needed.


cdef struct Csc:
    # Each column's row indices increase.
    isize n_rows
    isize *starts
    int *rows
    double *values


cdef inline isize column_length(const Csc *x, isize j) noexcept nogil:
    return x.starts[j + 1] - x.starts[j]


cdef inline isize first_entry_from(const Csc *x, isize j, isize row) noexcept nogil:
    """Where the column's entries reach this row, by bisection."""
    cdef isize middle, low = x.starts[j], high = x.starts[j + 1]
    while low < high:
        middle = (low + high) // 2
        if x.rows[middle] < row:
            low = middle + 1
        else:
            high = middle
    return low


cdef inline void prefetch_column(const Csc *x, isize j) noexcept nogil:
    cdef isize at = x.starts[j]
    prefetch(x.rows + at)
    prefetch(x.rows + at + FLOATS_PER_LINE)
    prefetch(x.values + at)
    prefetch(x.values + at + DOUBLES_PER_LINE)
    prefetch(x.values + at + 2 * DOUBLES_PER_LINE)


cdef inline double sparse_dot(const Csc *x, isize j, const double *vector) noexcept nogil:
    cdef isize at = x.starts[j], stop = x.starts[j + 1]
    cdef double even = 0, odd = 0
    while at + 1 < stop:
        even += x.values[at] * vector[x.rows[at]]
        odd += x.values[at + 1] * vector[x.rows[at + 1]]
        at += 2
    if at < stop:
        even += x.values[at] * vector[x.rows[at]]
    return even + odd


cdef inline void put_entry(Quad *quads, size_t index, int row, double value) noexcept nogil:
    quads[index // QUAD].row[index % QUAD] = row
    quads[index // QUAD].value[index % QUAD] = value


cdef inline isize pad_entries(Quad *quads, size_t count, int spare_row) noexcept nogil:
    """Fill the last quad with zeros on a row past the end, and return the number of quads."""
    while count % QUAD:
        put_entry(quads, count, spare_row, 0)
        count += 1
    return count // QUAD
