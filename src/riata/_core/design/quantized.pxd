cimport cython
from libc.stdint cimport int8_t, int16_t

from ..runtime.basics cimport isize, round_up
from ..runtime.dispatch cimport CODE_PADDING
from ..runtime.memory cimport Arena


cdef struct ColumnCode:
    double step  # The value of the code 1.
    double error  # The norm of the column's rounding errors.
    double norm  # A bound on the norm of the rounded column.


cdef struct CodedVector:
    void *codes
    double step, norm, error, total


cdef class QuantizedMatrix(Arena):
    cdef object centre_array
    cdef const double *centre
    cdef isize n_rows, n_columns
    cdef ColumnCode *columns
    cdef double column_cost

    # Abstract. Set the vector's codes, their step and their error.
    cdef int encode(self, const double *vector, CodedVector *out) except -1 nogil
    # Abstract. The products of a vector's codes with those of the listed columns.
    cdef int coded_dots(self, const void *codes, const int *columns, isize count,
                        double *out) except -1 nogil

    cdef Int16Matrix for_steering(self)
    cdef int code(self, const double *vector, void *room, CodedVector *out) except -1 nogil
    cdef int estimate_dots(self, const CodedVector *vector, const int *columns, isize count,
                           const double *centre, const double *scale, double *estimates,
                           double *margins) except -1 nogil


cdef class Int8Matrix(QuantizedMatrix):
    cdef isize length  # Of a padded column.
    cdef int8_t *codes


@cython.final
cdef class Int16Matrix(Int8Matrix):
    cdef void add_dots(self, const double *vector, isize start, isize n_rows, const int *columns,
                       isize count, double scale, double *out) noexcept nogil

    cdef inline const int16_t *at_row(self, isize row) noexcept nogil:
        return <const int16_t *>self.codes + row


cdef inline isize padded(isize n_rows) noexcept nogil:
    return round_up(n_rows, CODE_PADDING)


cdef inline isize room_to_code(isize n_rows) noexcept nogil:
    """The bytes that `code` may write."""
    return (n_rows + CODE_PADDING) * sizeof(float)
