# Cox's Hessian is a difference of two terms. Below this share of the first, it is rounding error.
cdef double LOST_IN_DIFFERENCE = 1e-13
# Below this share of the first term, a diagonal entry has too few digits for Cholesky's method.
cdef double BLURRED_BY_DIFFERENCE = 1e-4
# A direction whose curvature is lost counts as finished only if its slope is below this.
cdef double LEVEL_SLOPE = 1e-10
cdef isize ROWS_PER_TILE = 256


@cython.final
cdef class InformationFactor(Arena):
    """The Cholesky factor of a likelihood's Hessian on some of the candidates' columns.

    It comes from the columns' products where those keep enough digits, and otherwise from modified
    Gram-Schmidt (Bjorck 1967), which does not square the condition number. A column that the
    earlier ones span is left out.
    """

    cdef Candidates candidates
    cdef Loss family
    cdef Threads threads
    cdef Cholesky cholesky
    cdef int *slots
    cdef double *weights  # The rows' curvatures as they were factored. Weight 0 leaves a row out.
    cdef double *products
    cdef double *tile
    cdef double *vector
    cdef double *zeros
    cdef double *ones
    cdef Scratch basis
    cdef bint hides_slope  # The loss falls along a direction whose curvature is not known.

    def __init__(self, Candidates candidates, Loss family, Threads threads):
        cdef isize j, size = candidates.n_columns + 1
        self.candidates, self.family, self.threads = candidates, family, threads
        self.cholesky, self.basis = Cholesky(size), Scratch()
        self.slots = self.ints(size)
        for j in range(size):
            self.slots[j] = j
        self.weights = self.doubles(candidates.n_rows)
        self.products = self.doubles(size * size)
        self.tile = self.doubles((size + 1) * ROWS_PER_TILE)
        self.vector = self.doubles(max(candidates.n_rows, size))
        self.zeros, self.ones = self.filled(size, 0), self.filled(size, 1)

    cdef int from_products(self, const int *columns, isize count) except -1 nogil:
        """Factor the Hessian under `weights`, and say whether the result can be trusted."""
        fill(self.products, count * count, 0)
        self.cholesky.clear()
        self.hides_slope = False
        if not self.family.couples_rows:
            self.add_weighted_products(columns, count)
        elif not self.add_coupled_products(columns, count):
            return False
        mirror(self.products, count, 0, count)
        self.cholesky.append(Symmetric(self.products, count, NULL), self.slots, count,
                             DOUBTFUL_PIVOT, self.threads)
        return self.cholesky.size == count

    cdef int add_weighted_products(self, const int *columns, isize count) except -1 nogil:
        cdef isize i, height, start = 0, n = self.candidates.n_rows
        cdef Submatrix block
        cdef Tile tile
        while start < n:
            height = min(ROWS_PER_TILE, n - start)
            block = Submatrix(self.candidates.data + start, n, height, count, columns, self.zeros)
            tile = Tile(self.tile + ROWS_PER_TILE, height, count, 1, height)
            for i in range(height):
                self.tile[i] = sqrt(self.weights[start + i])
            simd.dense[0][0].gather(&block, NULL, self.tile, self.ones, tile.data, 1, height)
            add_products(&tile, 0, self.products, count)
            self.threads.poll(height * count * (1 + count / 16.0))
            start += height
        return 0

    cdef int add_coupled_products(self, const int *columns, isize count) except -1 nogil:
        cdef isize a, n = self.candidates.n_rows
        cdef const double *column
        cdef Submatrix block
        for a in range(count):
            column = self.candidates.column(columns[a])
            self.multiply_coupled(column, self.vector)
            block = Submatrix(self.candidates.data, n, n, a + 1, columns, self.zeros)
            simd.dense[0][0].transpose_times(&block, self.vector, self.products + a * count, 0)
            if not self.products[a * (count + 1)] > BLURRED_BY_DIFFERENCE * self.square(column):
                return False
            self.threads.poll(n * (30 + a / 4.0))
        return True

    cdef void multiply_coupled(self, const double *vector, double *out) noexcept nogil:
        cdef isize i, n = self.candidates.n_rows
        for i in range(n):
            out[i] = vector[i] if self.weights[i] > 0 else 0
        self.family.hessian_product(self.weights, out)
        for i in range(n):
            out[i] = out[i] if self.weights[i] > 0 else 0

    cdef double square(self, const double *vector) noexcept nogil:
        """The weighted sum of squares."""
        cdef isize i
        cdef double total = 0
        for i in range(self.candidates.n_rows):
            total += self.weights[i] * vector[i] * vector[i]
        return total

    cdef int from_columns(self, const int *columns, isize count, const double *residual,
                          double *coordinates) except -1 nogil:
        """Factor the Hessian under `weights` by orthogonalising the columns in its inner product.

        Unless `coordinates` is NULL, it gets `count` entries for each column: its place in the
        orthonormal basis.
        """
        cdef isize a, i, rank, n = self.candidates.n_rows, most = min(count, n)
        cdef bint is_coupled = self.family.couples_rows
        cdef double *basis = self.basis.of((most + 1) * n * (1 + is_coupled))
        # Each basis vector's image under the Hessian. Other families' rows are scaled instead.
        cdef double *images = basis + (most + 1) * n * is_coupled
        cdef double *own
        cdef double *shares = self.products
        cdef double least, square
        self.cholesky.clear()
        self.hides_slope = False
        if not is_coupled:
            for i in range(n):
                self.vector[i] = sqrt(self.weights[i])
        for a in range(count):
            rank = self.cholesky.size
            own = basis + rank * n
            least = self.candidates.least[columns[a]] ** 2 * self.load_column(columns[a], own)
            fill(shares, count, 0)
            for i in range(rank):
                shares[i] = simd.dot(images + i * n, own, n)
                simd.axpy(-shares[i], basis + i * n, own, n)
            if is_coupled:
                square = self.coupled_square(own, images + rank * n, least, residual)
            else:
                square = simd.dot(own, own, n)
            if square > least and rank < most:
                shares[rank] = sqrt(square)
                scale_by(own, n, 1 / shares[rank])
                if is_coupled:
                    scale_by(images + rank * n, n, 1 / shares[rank])
                self.cholesky.append_row(a, shares)
            if coordinates != NULL:
                copy(shares, coordinates + a * count, count)
            self.threads.poll(n * (rank + 4))
        return 0

    cdef double load_column(self, int j, double *out) noexcept nogil:
        """Write a column as `from_columns` works on it, and return its weighted sum of squares."""
        cdef isize i, n = self.candidates.n_rows
        cdef const double *column = self.candidates.column(j)
        if not self.family.couples_rows:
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
