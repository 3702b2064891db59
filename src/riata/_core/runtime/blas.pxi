# BLAS by value. Its dimensions are 32-bit: the data layer refuses more than 2**31 - 1 rows or
# columns, and no dimension here is a product of the two.

cdef inline void gemm(char left, char right, int m, int n, int depth, double alpha,
                      const double *a, int lda, const double *b, int ldb, double *c,
                      int ldc) noexcept nogil:
    """c += alpha op(a) op(b)"""
    cdef double one = 1
    if m and n and depth:
        blas.dgemm(&left, &right, &m, &n, &depth, &alpha, <double *>a, &lda, <double *>b, &ldb,
                   &one, c, &ldc)


cdef inline void syrk(char transpose, int n, int depth, double alpha, const double *a, int lda,
                      double *c, int ldc) noexcept nogil:
    """c += alpha op(a) op(a)', in the upper triangle."""
    cdef double one = 1
    if n and depth:
        blas.dsyrk(b"U", &transpose, &n, &depth, &alpha, <double *>a, &lda, &one, c, &ldc)


cdef inline void solve_lower(char transpose, int n, const double *lower, int stride,
                             double *x) noexcept nogil:
    cdef int step = 1
    if n:
        blas.dtrsv(b"L", &transpose, b"N", &n, <double *>lower, &stride, x, &step)


cdef inline void solve_lower_columns(int n, int count, const double *lower, int stride,
                                     double *x) noexcept nogil:
    """x = lower^-1 x, for `count` contiguous columns."""
    cdef double one = 1
    cdef isize j
    if count <= 3:  # dtrsm first repacks the whole triangle.
        for j in range(count):
            solve_lower(b"N", n, lower, stride, x + j * n)
    elif n:
        blas.dtrsm(b"L", b"L", b"N", b"N", &n, &count, &one, <double *>lower, &stride, x, &n)
