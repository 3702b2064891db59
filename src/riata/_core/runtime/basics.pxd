# Small inline helpers for every module.

from libc.math cimport sqrt
from libc.string cimport memcpy

from .dispatch cimport simd

ctypedef Py_ssize_t isize


cdef extern from * nogil:
    const double TINY "1e-300"  # It stands in for a divisor of zero.


cdef inline int not_implemented(object part, const char *method) except -1 with gil:
    """The body of every abstract method, so that a subclass cannot forget one silently."""
    raise NotImplementedError(f"{type(part).__name__} does not implement {method.decode()}")


cdef inline double clip(double value, double lower, double upper) noexcept nogil:
    return min(max(value, lower), upper)


cdef inline isize round_up(isize count, isize multiple) noexcept nogil:
    return (count + multiple - 1) // multiple * multiple


cdef inline isize round_down(isize count, isize multiple) noexcept nogil:
    return count // multiple * multiple


cdef inline void fill(double *values, isize count, double value) noexcept nogil:
    cdef isize i
    for i in range(count):
        values[i] = value


cdef inline void copy(const double *source, double *target, isize count) noexcept nogil:
    memcpy(target, source, count * sizeof(double))


cdef inline void compact(double *values, const int *kept, isize count) noexcept nogil:
    """Close up the entries at the increasing positions `kept`."""
    cdef isize i
    for i in range(count):
        values[i] = values[kept[i]]


cdef inline double sum_of(const double *values, isize count) noexcept nogil:
    return simd.total(values, count)


cdef inline double norm_of(const double *values, isize count) noexcept nogil:
    """The Euclidean norm of a vector that is too short for a kernel to pay."""
    cdef isize i
    cdef double square = 0
    for i in range(count):
        square += values[i] * values[i]
    return sqrt(square)
