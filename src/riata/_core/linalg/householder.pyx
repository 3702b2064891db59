"""LAPACK's blocked Householder algorithms, with a poll for interrupts between their steps.

All matrices are in column order.
"""

from scipy.linalg cimport cython_blas as blas
from scipy.linalg cimport cython_lapack as lapack

from ..runtime.basics cimport isize
from ..tuning.machine_values cimport machine


cdef int apply_reflections(char transpose, double *vectors, double *factors, int count,
                           double *target, int n_rows, int n_columns, int stride, Scratch scratch,
                           Threads threads) except -1 nogil:
    """target = op(Q) target, where Q is the product of `count` reflections from dgeqrf."""
    cdef isize start = 0
    cdef int width
    cdef double *triangle = scratch.of(count * (count + machine.columns_at_once))
    lapack.dlarft(b"F", b"C", &n_rows, &count, vectors, &stride, factors, triangle, &count)
    while start < n_columns:
        width = min(machine.columns_at_once, n_columns - start)
        lapack.dlarfb(b"L", &transpose, b"F", b"C", &n_rows, &width, &count, vectors, &stride,
                      triangle, &count, target + start * stride, &stride, triangle + count * count,
                      &width)
        start += width
        threads.poll(4 * machine.blas_product_cost * n_rows * width * count)
    return 0


def triangulate(double[::1, :] matrix not None, Threads threads):
    """Overwrite the matrix's upper triangle with the R of its QR decomposition."""
    cdef int n_rows = matrix.shape[0], n_columns = matrix.shape[1], first = 0, count, height, info
    cdef int room = machine.reflections_at_once * machine.reflections_at_once
    cdef Scratch scratch = Scratch()
    cdef double *factors = scratch.doubles(machine.reflections_at_once)
    cdef double *panel
    with nogil:
        while first < min(n_rows, n_columns):
            panel = &matrix[first, first]
            height = n_rows - first
            count = min(machine.reflections_at_once, height, n_columns - first)
            lapack.dgeqrf(&height, &count, panel, &n_rows, factors, scratch.of(room), &room, &info)
            first += count
            if first < n_columns:
                apply_reflections(b"T", panel, factors, count, panel + <isize>count * n_rows,
                                  height, n_columns - first, n_rows, scratch, threads)


cdef int tridiagonalise(double *matrix, int size, double *diagonal, double *beside,
                        double *factors, Scratch scratch, Threads threads) except -1 nogil:
    """As dsytrd, on the lower triangle, which is left holding the reflections."""
    cdef int count = machine.tridiagonal_batch
    if size > machine.max_size_for_whole_batch:
        count //= 2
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
        threads.poll(2 * machine.dense_entry_cost * rest * rest * count)
    lapack.dsytd2(b"L", &rest, matrix + first * step, &size, diagonal + first, beside + first,
                  factors + first, &info)
    return 0
