"""A Cholesky factor that is updated as columns come and go (Golub and Van Loan, section 6.5)."""

import numpy as np

cimport cython
from libc.math cimport sqrt
from libc.string cimport memmove, memset

from ..runtime.basics cimport copy
from ..runtime.dispatch cimport simd
from ..runtime.memory cimport readable, writable
from .blas cimport mirror, solve_lower_columns, syrk


cdef inline double ridge_at(const Symmetric *matrix, isize column) noexcept nogil:
    return matrix.ridge[column] if matrix.ridge != NULL else 0


@cython.final
cdef class Cholesky(Arena):
    """L L' is a symmetric matrix on the members. With k of them, a change costs O(k^2)."""

    def __init__(self, isize capacity):
        self.capacity = capacity
        self.lower = GrowingSquare()
        self.scratch = Scratch()
        self.member = self.ints(capacity)
        self.position = self.ints(capacity)
        self.ridge = self.doubles(capacity)
        memset(self.position, -1, capacity * sizeof(int))

    cdef void clear(self) noexcept nogil:
        cdef isize i
        for i in range(self.size):
            self.position[self.member[i]] = -1
        self.size = 0

    cdef void solve(self, double *vector) noexcept nogil:
        """Multiply a vector, which is in the members' order, by the inverse of L L'."""
        simd.solve_factored(self.lower.data, self.lower.stride, self.size, vector)

    cdef int append(self, Symmetric matrix, const int *columns, isize count, double least_pivot,
                    Threads threads) except -1 nogil:
        """Add these columns, but for any whose pivot is below this fraction of its diagonal."""
        cdef isize width
        self.lower.reserve(self.size + count, self.size, self.capacity)
        while count > 0:
            width = min(self.size // machine.members_per_batch_column, machine.max_cholesky_batch)
            width = min(count, max(machine.min_cholesky_batch, width))
            self.append_batch(matrix, columns, width, least_pivot)
            threads.poll(2 * machine.blas_product_cost * width * (self.size + width) ** 2)
            columns += width
            count -= width
        return 0

    cdef int append_batch(self, Symmetric matrix, const int *columns, isize count,
                          double least_pivot) except -1 nogil:
        """Border the factor, and then factor the Schur complement in the corner."""
        cdef isize a, b, i, old = self.size, stride = self.lower.stride
        cdef double *border = self.scratch.of((old + count + 1) * count)
        cdef double *corner = border + old * count
        cdef int *taken = <int *>(corner + count * count)
        cdef const double *column
        cdef double *row
        cdef double pivot, ridge, diagonal
        for a in range(count):
            column = matrix.entries + columns[a] * matrix.stride
            for i in range(old):
                border[a * old + i] = column[self.member[i]]
            for b in range(a + 1):
                corner[a * count + b] = column[columns[b]]
            corner[a * count + a] += ridge_at(&matrix, columns[a])
        solve_lower_columns(old, count, self.lower.data, stride, border)
        syrk(b"T", count, old, -1, border, old, corner, count)
        mirror(corner, count, 0, count)
        for a in range(count):
            row = corner + a * count
            ridge = ridge_at(&matrix, columns[a])
            diagonal = matrix.entries[columns[a] * (matrix.stride + 1)] + ridge
            if not row[a] > least_pivot * diagonal:
                continue
            pivot = 1 / sqrt(row[a])
            for b in range(a, count):
                row[b] *= pivot
            for b in range(a + 1, count):
                simd.axpy(-row[b], row + b, corner + b * count + b, count - b)
            taken[self.size - old] = a
            self.member[self.size] = columns[a]
            self.ridge[self.size] = ridge
            self.position[columns[a]] = self.size
            self.size += 1
        for i in range(old):
            row = self.lower.data + i * stride + old
            for a in range(self.size - old):
                row[a] = border[taken[a] * old + i]
        for a in range(self.size - old):
            row = self.lower.data + (old + a) * stride + old
            for b in range(a, self.size - old):
                row[b] = corner[taken[a] * count + taken[b]]
        return 0

    cdef int append_row(self, int column, const double *row) except -1 nogil:
        """Add a column whose row of L is known."""
        cdef isize i
        self.lower.reserve(self.size + 1, self.size, self.capacity)
        for i in range(self.size + 1):
            self.lower.data[i * self.lower.stride + self.size] = row[i]
        self.member[self.size] = column
        self.ridge[self.size] = 0
        self.position[column] = self.size
        self.size += 1
        return 0

    cdef int remove(self, isize place) except -1 nogil:
        """Delete a member's row. Givens rotations fold its column into the columns after it."""
        cdef isize j, stride = self.lower.stride, size = self.size - 1
        cdef double *data = self.lower.data
        cdef double *spill = self.scratch.of(self.size)
        cdef double diagonal, norm
        copy(data + place * stride + place + 1, spill + place, size - place)
        for j in range(place):
            memmove(data + j * stride + place, data + j * stride + place + 1,
                    (size - place) * sizeof(double))
        self.position[self.member[place]] = -1
        for j in range(place, size):
            diagonal = data[(j + 1) * (stride + 1)]
            norm = sqrt(diagonal * diagonal + spill[j] * spill[j])
            simd.rotate(diagonal / norm, spill[j] / norm, data + (j + 1) * (stride + 1), spill + j,
                        data + j * (stride + 1), size - j)
            self.member[j] = self.member[j + 1]
            self.ridge[j] = self.ridge[j + 1]
            self.position[self.member[j]] = j
        self.size = size
        return 0

    cdef int retain(self, const int *kept, isize count, isize old_count) except -1 nogil:
        """Follow a matrix that keeps only some of its columns, and closes up."""
        cdef isize j, found = 0
        for j in range(old_count):
            if found < count and kept[found] == j:
                found += 1
            elif self.position[j] >= 0:
                self.remove(self.position[j])
        for j in range(count):
            self.position[j] = self.position[kept[j]]
            if self.position[j] >= 0:
                self.member[self.position[j]] = j
        memset(self.position + count, -1, (old_count - count) * sizeof(int))
        return 0

    # Python's access to the methods above, by which they are tested alone.

    @property
    def members(self):
        return [self.member[i] for i in range(self.size)]

    def add(self, matrix, ridge, const int[::1] columns):
        cdef Symmetric whole = Symmetric(readable(matrix.ravel()), len(matrix), readable(ridge))
        self.append(whole, &columns[0], len(columns), DOUBTFUL_PIVOT, Threads())

    def delete(self, int column):
        self.remove(self.position[column])

    def keep(self, const int[::1] kept, isize old_count):
        self.retain(&kept[0], len(kept), old_count)

    def solved(self, vector):
        vector = np.array(vector, np.float64)
        self.solve(writable(vector))
        return vector
