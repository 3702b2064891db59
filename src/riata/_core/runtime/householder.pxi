# LAPACK's blocked Householder algorithms, with a poll between blocks. All is in column order.

cdef int REFLECTIONS_AT_ONCE = 96  # Enough for BLAS to reach its speed.
cdef int COLUMNS_AT_ONCE = 1024  # Of a product: about 0.1 s at 10,000 rows.


cdef int apply_reflections(char transpose, double *vectors, double *factors, int count,
                           double *target, int n_rows, int n_columns, int stride, Scratch scratch,
                           Team team) except -1 nogil:
    """target = op(Q) target, where Q is the product of `count` reflections from dgeqrf."""
    cdef isize start = 0
    cdef int width
    cdef double *triangle = scratch.of(count * (count + COLUMNS_AT_ONCE))
    lapack.dlarft(b"F", b"C", &n_rows, &count, vectors, &stride, factors, triangle, &count)
    while start < n_columns:
        width = min(COLUMNS_AT_ONCE, n_columns - start)
        lapack.dlarfb(b"L", &transpose, b"F", b"C", &n_rows, &width, &count, vectors, &stride,
                      triangle, &count, target + start * stride, &stride, triangle + count * count,
                      &width)
        start += width
        team.tick(<double>n_rows * width * count / 4)
    return 0


def triangulate(double[::1, :] matrix not None, Team team):
    """Overwrite the matrix's upper triangle with the R of its QR decomposition."""
    cdef int n_rows = matrix.shape[0], n_columns = matrix.shape[1], first = 0, count, height, info
    cdef int room = REFLECTIONS_AT_ONCE * REFLECTIONS_AT_ONCE
    cdef Scratch scratch = Scratch()
    cdef double *factors = scratch.doubles(REFLECTIONS_AT_ONCE)
    cdef double *panel
    with nogil:
        while first < min(n_rows, n_columns):
            panel, height = &matrix[first, first], n_rows - first
            count = min(REFLECTIONS_AT_ONCE, height, n_columns - first)
            lapack.dgeqrf(&height, &count, panel, &n_rows, factors, scratch.of(room), &room, &info)
            first += count
            if first < n_columns:
                apply_reflections(b"T", panel, factors, count, panel + <isize>count * n_rows,
                                  height, n_columns - first, n_rows, scratch, team)


cdef int tridiagonalise(double *matrix, int size, double *diagonal, double *beside,
                        double *factors, Scratch scratch, Team team) except -1 nogil:
    """As dsytrd, on the lower triangle, which is left holding the reflections."""
    cdef int count = 32 if size <= 5000 else 16  # Each column costs a pass over the matrix.
    cdef int rest = size, later, info
    cdef isize j, first = 0, step = size + 1
    cdef double one = 1, minus_one = -1
    cdef double *update = scratch.of(<isize>size * count)
    while rest > count:
        later = rest - count
        lapack.dlatrd(b"L", &rest, &count, matrix + first * step, &size, beside + first,
                      factors + first, update, &size)
        blas.dsyr2k(b"L", b"N", &later, &count, &minus_one, matrix + first * step + count, &size,
                    update + count, &size, &one, matrix + (first + count) * step, &size)
        for j in range(first, first + count):
            diagonal[j] = matrix[j * step]
        first += count
        rest = later
        team.tick(<double>rest * rest * count / 2)
    lapack.dsytd2(b"L", &rest, matrix + first * step, &size, diagonal + first, beside + first,
                  factors + first, &info)
    return 0
