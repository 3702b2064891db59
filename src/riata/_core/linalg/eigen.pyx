"""Symmetric eigendecompositions that an interrupt can stop."""

import numpy as np

cimport cython
from libc.math cimport copysign, fabs, isfinite, sqrt
from scipy.linalg cimport cython_blas as blas
from scipy.linalg cimport cython_lapack as lapack

from ..runtime.basics cimport copy, fill, isize
from ..runtime.memory cimport Arena
from ..tuning.machine_values cimport machine
from .blas cimport gemm
from .householder cimport apply_reflections, tridiagonalise


def eigen_in_place(double[::1, :] matrix not None, Threads threads):
    """As `symmetric_eigen`, and return the eigenvalues."""
    cdef double[::1] values = np.empty(matrix.shape[0])
    cdef Scratch scratch = Scratch()
    if values.shape[0]:
        with nogil:
            symmetric_eigen(&matrix[0, 0], values.shape[0], &values[0], scratch, threads)
    return values.base


cdef int symmetric_eigen(double *matrix, int size, double *values, Scratch scratch,
                         Threads threads) except -1 nogil:
    """Read the lower triangle, and leave the eigenvectors as columns, by increasing eigenvalue."""
    cdef int room, whole_room = 3 + 5 * size, info = 0
    cdef double *work
    cdef double largest = lapack.dlansy(b"M", b"L", &size, matrix, &size, values)
    if not isfinite(largest):
        with gil:
            raise FloatingPointError("a matrix that is to be decomposed is not finite")
    if size > machine.max_size_for_lapack_eigen:
        with gil:
            return Eigensolver(size, threads).solve(matrix, values, largest or 1)
    room = 1 + 70 * size + 2 * size * size  # This is LAPACK's least, and room for its batches.
    work = scratch.of(room + whole_room)
    lapack.dsyevd(b"V", b"L", &size, matrix, &size, values, work, &room, <int *>(work + room),
                  &whole_room, &info)
    require_converged(info)
    return threads.poll(<double>size * size * size)


cdef int require_converged(int info) except -1 nogil:
    if info:
        with gil:
            raise FloatingPointError("an eigendecomposition did not converge")
    return 0


@cython.final
cdef class Eigensolver(Arena):
    """The method of LAPACK's dsyevd, in steps between which an interrupt is heard.

    It reduces the matrix to a tridiagonal one, and solves that by Cuppen's divide and conquer, with
    the eigenvectors of Gu and Eisenstat (1995).
    """

    cdef Threads threads
    cdef int size
    cdef double *values  # At first they are the tridiagonal matrix's diagonal.
    cdef double *beside  # Its entries beside the diagonal.
    cdef double *vectors
    cdef int *order
    cdef Scratch scratch

    def __init__(self, int size, Threads threads):
        self.threads = threads
        self.size = size
        self.scratch = Scratch()
        self.beside = self.doubles(size)
        self.order = self.ints(5 * size)
        self.vectors = self.filled(<isize>size * size, 0)

    cdef int solve(self, double *matrix, double *values, double unit) except -1:
        """LAPACK's tolerances take the largest entry, `unit`, to be 1."""
        cdef int size = self.size, count, first, last = size - 1
        cdef isize j, n_entries = <isize>size * size
        cdef double *factors = self.doubles(size)
        self.values = values
        with nogil:
            for j in range(n_entries):
                matrix[j] /= unit
            tridiagonalise(matrix, size, values, self.beside, factors, self.scratch, self.threads)
            self.divide(0, size)
            while last > 0:
                count = min(last, machine.reflections_at_once)
                first = last - count
                apply_reflections(b"N", matrix + <isize>first * (size + 1) + 1, factors + first,
                                  count, self.vectors + first + 1, size - first - 1, size, size,
                                  self.scratch, self.threads)
                last = first
            copy(self.vectors, matrix, n_entries)
            for j in range(size):
                values[j] *= unit
        return 0

    cdef int divide(self, isize first, int size) except -1 nogil:
        """Decompose the tridiagonal matrix's block that starts at `first`."""
        cdef int half = size // 2, room, whole_room = 3 + 5 * size, info = 0
        cdef double *work
        if size <= machine.max_size_for_lapack_eigen:
            room = 1 + 4 * size + size * size
            work = self.scratch.of(room + whole_room)
            lapack.dstedc(b"I", &size, self.values + first, self.beside + first,
                          self.vectors + first * (self.size + 1), &self.size, work, &room,
                          <int *>(work + room), &whole_room, &info)
            require_converged(info)
            return self.threads.poll(machine.dense_entry_cost * size * size * size)
        cdef double coupling = self.beside[first + half - 1]
        self.values[first + half - 1] -= fabs(coupling)
        self.values[first + half] -= fabs(coupling)
        self.divide(first, half)
        self.divide(first + half, size - half)
        return self.merge(first, size, half, coupling)

    cdef int merge(self, isize first, int size, int half, double coupling) except -1 nogil:
        """Two solved halves differ from the whole by a matrix of rank one."""
        cdef isize j, stride = self.size
        cdef int n_moved = 0, n_fixed, up = 1, down = -1
        cdef bint forwards = True
        cdef double *values = self.values + first
        cdef double *vectors = self.vectors + first * (stride + 1)
        cdef double *update = self.scratch.of(<isize>size * (3 + size + machine.columns_at_once))
        cdef double *poles = update + size
        cdef double *weights = poles + size
        cdef double *halves = weights + size  # The halves' eigenvectors, without their zeros.
        cdef int *places = self.order + size
        cdef int *counts = self.order + 4 * size
        cdef int info = 0
        for j in range(size):
            update[j] = vectors[j * stride + (half - 1 if j < half else half)]
            self.order[j] = 1 + (j if j < half else j - half)
        # This sets aside, at the end, the eigenpairs that the update leaves as they are.
        lapack.dlaed2(&n_moved, &size, &half, values, vectors, &self.size, self.order, &coupling,
                      update, poles, weights, halves, self.order + 2 * size, places,
                      self.order + 3 * size, counts, &info)
        if n_moved == 0:
            return 0
        self.solve_secular(n_moved, poles, weights, coupling, values, vectors, update)
        self.rotate(vectors, size, half, n_moved, halves, places, counts)
        n_fixed = size - n_moved
        lapack.dlamrg(&n_moved, &n_fixed, values, &up, &down, self.order)
        lapack.dlapmt(&forwards, &up, &size, values, &up, self.order)
        lapack.dlapmt(&forwards, &size, &size, vectors, &self.size, self.order)
        return 0

    cdef int solve_secular(self, int size, double *poles, double *weights, double coupling,
                           double *values, double *vectors, double *exact) except -1 nogil:
        """The eigenpairs of diag(poles) + coupling weights weights'."""
        cdef isize i, j, stride = self.size
        cdef int number, info = 0
        cdef double *gaps  # From one root to each pole.
        cdef double inverse
        fill(exact, size, 1)
        for j in range(size):
            gaps = vectors + j * stride
            number = j + 1
            lapack.dlaed4(&size, &number, poles, weights, gaps, &coupling, values + j, &info)
            require_converged(info)
            for i in range(size):
                exact[i] *= gaps[i] if i == j else gaps[i] / (poles[i] - poles[j])
            self.threads.poll(machine.secular_root_cost * size)
        if size <= 2:  # dlaed4 has then given the eigenvectors themselves.
            return 0
        # The computed roots are exact for these weights, which keeps the vectors orthogonal.
        for i in range(size):
            exact[i] = copysign(sqrt(-exact[i]), weights[i])
        for j in range(size):
            gaps = vectors + j * stride
            for i in range(size):
                gaps[i] = exact[i] / gaps[i]
            number = 1
            inverse = 1 / blas.dnrm2(&size, gaps, &number)
            for i in range(size):
                gaps[i] *= inverse
            self.threads.poll(machine.division_cost * size)
        return 0

    cdef int rotate(self, double *vectors, isize size, isize half, isize n_moved, double *halves,
                    const int *places, const int *counts) except -1 nogil:
        """Multiply the secular equation's eigenvectors by the halves'.

        dlaed2 has sorted and counted those: in the upper half alone, in both, and in the lower.
        """
        cdef isize i, j, width, start = 0, stride = self.size
        cdef isize n_upper = counts[0] + counts[1], n_lower = counts[1] + counts[2]
        cdef isize step = machine.columns_at_once // (1 + size // machine.rows_per_rotation)
        cdef double *sorted = halves + size * size
        cdef double *out
        while start < n_moved:
            width = min(step, n_moved - start)
            out = vectors + start * stride
            for j in range(width):
                for i in range(n_moved):
                    sorted[j * n_moved + i] = out[j * stride + places[i] - 1]
                fill(out + j * stride, size, 0)
            gemm(b"N", b"N", half, width, n_upper, 1, halves, half, sorted, n_moved, out, stride)
            gemm(b"N", b"N", size - half, width, n_lower, 1, halves + half * n_upper, size - half,
                 sorted + counts[0], n_moved, out + half, stride)
            start += width
            self.threads.poll(machine.blas_product_cost * size * n_moved * width)
        return 0
