# BLAS, with its arguments by value. Its dimensions have 32 bits. The data layer refuses more than
# 2**31 - 1 rows or columns, and no dimension here is a product of the two.

from scipy.linalg.cython_blas cimport dgemm, dsyrk, dtrsm, dtrsv

from ..runtime.basics cimport isize
from ..runtime.memory cimport FLOATS_PER_LINE
from ..tuning.machine_values cimport machine


cdef inline void gemm(char left, char right, int m, int n, int depth, double alpha,
                      const double *a, int lda, const double *b, int ldb, double *c,
                      int ldc) noexcept nogil:
    """c += alpha op(a) op(b)"""
    cdef double one = 1
    if m and n and depth:
        dgemm(&left, &right, &m, &n, &depth, &alpha, <double *>a, &lda, <double *>b, &ldb, &one, c,
              &ldc)


cdef inline void syrk(char transpose, int n, int depth, double alpha, const double *a, int lda,
                      double *c, int ldc) noexcept nogil:
    """c += alpha op(a) op(a)', in the upper triangle."""
    cdef double one = 1
    if n and depth:
        dsyrk(b"U", &transpose, &n, &depth, &alpha, <double *>a, &lda, &one, c, &ldc)


cdef inline void solve_lower_columns(int n, int count, const double *lower, int stride,
                                     double *x) noexcept nogil:
    """x = lower^-1 x, for `count` contiguous columns."""
    cdef double one = 1
    cdef int step = 1
    cdef isize j
    if n == 0:
        return
    if count >= machine.min_columns_for_dtrsm:
        dtrsm(b"L", b"L", b"N", b"N", &n, &count, &one, <double *>lower, &stride, x, &n)
        return
    for j in range(count):
        dtrsv(b"L", b"N", b"N", &n, <double *>lower, &stride, x + j * n, &step)


cdef inline void mirror(double *matrix, isize stride, isize first, isize size) noexcept nogil:
    """Copy entry [a * stride + b] to [b * stride + a], for a >= first and b < a."""
    cdef isize a, b, stop, start = first
    while start < size:  # It goes in bands, so that the writes fill cache lines.
        stop = min(start + FLOATS_PER_LINE, size)
        for b in range(stop):
            for a in range(max(start, b + 1), stop):
                matrix[b * stride + a] = matrix[a * stride + b]
        start = stop
