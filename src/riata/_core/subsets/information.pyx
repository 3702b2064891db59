"""Factors a likelihood's Hessian on a subset of the columns."""

cimport cython
from libc.math cimport fabs, sqrt

from ..linalg.blas cimport mirror
from ..linalg.cholesky cimport DOUBTFUL_PIVOT, Cholesky, Symmetric
from ..linalg.panel cimport Tile, add_products, tile_cost
from ..loss.loss cimport Loss
from ..runtime.basics cimport TINY, copy, fill, isize, sum_of
from ..runtime.dispatch cimport Submatrix, simd
from ..runtime.memory cimport Scratch
from ..runtime.threads cimport Threads
from ..tuning.machine_values cimport machine
from ..tuning.subsets_values cimport subsets
from .candidates cimport Candidates

# Cox's Hessian is a difference of two terms. Below this fraction of one, it is rounding error.
cdef double LOST_IN_DIFFERENCE = 1e-13
# Below this fraction of the first term, a diagonal entry has too few digits for Cholesky's method.
cdef double BLURRED_BY_DIFFERENCE = 1e-4
# A direction whose curvature is lost counts as finished only if its slope is below this.
cdef double LEVEL_SLOPE = 1e-10


@cython.final
cdef class InformationFactor(Arena):
    """It comes from the columns' products where those keep enough digits, and otherwise from
    modified Gram-Schmidt (Bjorck 1967), which does not square the condition number. A column that
    the earlier ones span is left out.
    """

    def __init__(self, Candidates candidates, Loss loss, Threads threads):
        cdef isize j, size = candidates.n_columns + 1
        self.candidates = candidates
        self.loss = loss
        self.threads = threads
        self.cholesky = Cholesky(size)
        self.basis = Scratch()
        self.places = self.ints(size)
        for j in range(size):
            self.places[j] = j
        self.rows_per_tile = subsets.rows_per_information_tile
        self.products = self.doubles(size * size)
        self.tile = self.doubles((size + 1) * self.rows_per_tile)
        self.vector = self.doubles(max(candidates.n_rows, size))
        self.zeros = self.filled(size, 0)
        self.ones = self.filled(size, 1)

    cdef int from_products(self, const double *weights, const int *columns,
                           isize count) except -1 nogil:
        self.weights = weights
        fill(self.products, count * count, 0)
        self.cholesky.clear()
        self.hides_slope = False
        if not self.loss.couples_rows:
            self.add_weighted_products(columns, count)
        elif not self.add_coupled_products(columns, count):
            return False
        mirror(self.products, count, 0, count)
        self.cholesky.append(Symmetric(self.products, count, NULL), self.places, count,
                             DOUBTFUL_PIVOT, self.threads)
        return self.cholesky.size == count

    cdef int add_weighted_products(self, const int *columns, isize count) except -1 nogil:
        cdef isize i, height, start = 0, n = self.candidates.n_rows
        cdef Submatrix submatrix
        cdef Tile tile
        while start < n:
            height = min(self.rows_per_tile, n - start)
            submatrix = Submatrix(self.candidates.data + start, n, height, count, columns,
                                  self.zeros)
            tile = Tile(self.tile + self.rows_per_tile, height, count, 1, height)
            for i in range(height):
                self.tile[i] = sqrt(self.weights[start + i])
            simd.dense[0][0].gather(&submatrix, NULL, self.tile, self.ones, tile.data, 1, height)
            add_products(&tile, 0, self.products, count)
            self.threads.poll(tile_cost(height, count, count))
            start += height
        return 0

    cdef int add_coupled_products(self, const int *columns, isize count) except -1 nogil:
        cdef isize a, n = self.candidates.n_rows
        cdef const double *column
        cdef Submatrix submatrix
        for a in range(count):
            column = self.candidates.column(columns[a])
            self.multiply_coupled(column, self.vector)
            submatrix = Submatrix(self.candidates.data, n, n, a + 1, columns, self.zeros)
            simd.dense[0][0].transpose_times(&submatrix, self.vector, self.products + a * count, 0)
            if not self.products[a * (count + 1)] > BLURRED_BY_DIFFERENCE * self.square(column):
                return False
            self.threads.poll(n * (subsets.coupled_product_row_cost + a * machine.dense_entry_cost))
        return True

    cdef void multiply_coupled(self, const double *vector, double *out) noexcept nogil:
        cdef isize i, n = self.candidates.n_rows
        for i in range(n):
            out[i] = vector[i] if self.weights[i] > 0 else 0
        self.loss.hessian_product(self.weights, out)
        for i in range(n):
            out[i] = out[i] if self.weights[i] > 0 else 0

    cdef double square(self, const double *vector) noexcept nogil:
        """The weighted sum of squares."""
        cdef isize i
        cdef double total = 0
        for i in range(self.candidates.n_rows):
            total += self.weights[i] * vector[i] * vector[i]
        return total

    cdef int by_gram_schmidt(self, const double *weights, const int *columns, isize count,
                             const double *residual, double *coordinates) except -1 nogil:
        cdef isize a, i, rank, n = self.candidates.n_rows, most = min(count, n)
        cdef bint is_coupled = self.loss.couples_rows
        cdef double *basis = self.basis.of((most + 1) * n * (1 + is_coupled))
        # These are the basis's images under the Hessian. A diagonal one scales the rows instead.
        cdef double *images = basis + (most + 1) * n * is_coupled
        cdef double *own
        cdef double *row = self.products  # This is the factor's next row.
        cdef double least, square
        self.weights = weights
        self.cholesky.clear()
        self.hides_slope = False
        if not is_coupled:
            for i in range(n):
                self.vector[i] = sqrt(self.weights[i])
        for a in range(count):
            rank = self.cholesky.size
            own = basis + rank * n
            least = self.candidates.least_norm[columns[a]] ** 2 * self.load_column(columns[a], own)
            fill(row, count, 0)
            for i in range(rank):
                row[i] = simd.dot(images + i * n, own, n)
                simd.axpy(-row[i], basis + i * n, own, n)
            if is_coupled:
                square = self.coupled_square(own, images + rank * n, least, residual)
            else:
                square = simd.dot(own, own, n)
            if square > least and rank < most:
                row[rank] = sqrt(square)
                scale_by(own, n, 1 / row[rank])
                if is_coupled:
                    scale_by(images + rank * n, n, 1 / row[rank])
                self.cholesky.append_row(a, row)
            if coordinates != NULL:
                copy(row, coordinates + a * count, count)
            self.threads.poll(n * (rank + 4))
        return 0

    cdef double load_column(self, int j, double *out) noexcept nogil:
        """Write a column as Gram-Schmidt takes it, and return its weighted sum of squares."""
        cdef isize i, n = self.candidates.n_rows
        cdef const double *column = self.candidates.column(j)
        if not self.loss.couples_rows:
            for i in range(n):
                out[i] = column[i] * self.vector[i]
            return simd.dot(out, out, n)
        # A shift changes nothing in a partial likelihood, but would cost the products digits.
        cdef double mean = simd.dot(self.weights, column, n) / max(sum_of(self.weights, n), TINY)
        for i in range(n):
            out[i] = column[i] - mean
        return self.square(column)

    cdef double coupled_square(self, const double *vector, double *image, double least,
                               const double *residual) noexcept nogil:
        """The curvature along a vector. If rounding error could account for it, that is 0 where
        the loss is level, and otherwise the least that could be told from 0."""
        cdef isize i, n = self.candidates.n_rows
        self.multiply_coupled(vector, image)
        cdef double square = simd.dot(vector, image, n), first_term = self.square(vector)
        if square > LOST_IN_DIFFERENCE * first_term:
            return square
        if first_term <= least or (fabs(simd.dot(vector, residual, n))
                                   <= LEVEL_SLOPE * sqrt(first_term)):
            return 0
        self.hides_slope = True
        for i in range(n):
            image[i] = LOST_IN_DIFFERENCE * self.weights[i] * vector[i]
        return LOST_IN_DIFFERENCE * first_term


cdef inline void scale_by(double *values, isize count, double factor) noexcept nogil:
    cdef isize i
    for i in range(count):
        values[i] *= factor
