"""Finds factors that are nested in others, as pupils are in schools, from where X has entries.

A factor is taken to be a run of adjacent columns of which no two share a row. A level's parent is
the smallest column that has all its rows, and whose rows the factor's other levels fill up.
"""

cimport cython

from ..runtime.memory cimport Arena
from ..tuning.path_values cimport tuning
from .csc cimport column_length


cdef int find_parents(const Csc *x, const CompressedRows *by_rows, isize n_columns,
                      int *parents) except -1:
    cdef NestFinder finder = NestFinder(n_columns)
    cdef isize j, start = 0
    finder.x = x
    finder.by_rows = by_rows
    with nogil:
        finder.find_neighbours()
        for j in range(1, n_columns + 1):
            if j == n_columns or finder.neighbours[j] >= start:
                finder.place_factor(start, j, parents)
                start = j
    return 0


@cython.final
cdef class NestFinder(Arena):
    cdef const Csc *x
    cdef const CompressedRows *by_rows
    cdef isize n_columns
    # These are by column.
    cdef int *neighbours  # The last earlier column that shares a row with it, or -1.
    cdef int *factors  # The first column of the factor that `covered` is for.
    cdef double *covered  # The entries of that factor's levels that lie within it.
    cdef int *is_parent  # Of the levels of an earlier factor.
    cdef int *containers

    def __init__(self, isize n_columns):
        cdef isize j
        self.n_columns = n_columns
        self.neighbours = self.ints(n_columns)
        self.factors = self.ints(n_columns)
        self.is_parent = self.ints(n_columns)
        self.containers = self.ints(n_columns)
        self.covered = self.doubles(n_columns)
        for j in range(n_columns):
            self.neighbours[j] = self.factors[j] = -1
            self.is_parent[j] = False

    cdef void find_neighbours(self) noexcept nogil:
        cdef isize row, at
        cdef const int *columns = self.by_rows.columns
        for row in range(self.x.n_rows):
            for at in range(row_start(self.by_rows, row) + 1, row_start(self.by_rows, row + 1)):
                if columns[at] < self.n_columns:
                    self.neighbours[columns[at]] = max(self.neighbours[columns[at]],
                                                       columns[at - 1])

    cdef void place_factor(self, isize start, isize stop, int *parents) noexcept nogil:
        cdef isize i, level, size, least
        cdef int j
        for level in range(start, stop):
            for i in range(self.list_containers(level)):
                j = self.containers[i]
                if self.factors[j] != start:
                    self.factors[j] = start
                    self.covered[j] = 0
                self.covered[j] += column_length(self.x, level)
        for level in range(start, stop):
            parents[level] = -1
            least = <isize>(tuning.max_share_of_parent * self.x.n_rows)
            for i in range(self.list_containers(level)):
                j = self.containers[i]
                size = column_length(self.x, j)
                if (size < least and not self.is_parent[j]
                        and self.covered[j] >= tuning.min_share_in_children * size):
                    parents[level] = j
                    least = size
        for level in range(start, stop):
            if parents[level] >= 0:
                self.is_parent[parents[level]] = True

    cdef isize list_containers(self, isize level) noexcept nogil:
        """List the larger columns that have every row of a sample of this one's. Of two that are
        as large, the earlier counts as larger. A mistake costs only time."""
        cdef isize i, at, row, n_kept, count = 0, size = column_length(self.x, level)
        cdef isize n_sampled = min(size, tuning.rows_to_test_nesting)
        cdef int j
        for i in range(n_sampled):
            row = self.x.rows[self.x.starts[level] + i * size // n_sampled]
            n_kept = 0
            for at in range(row_start(self.by_rows, row), row_start(self.by_rows, row + 1)):
                j = self.by_rows.columns[at]
                if (self.is_listed(j, n_kept, count) if i else
                        j < self.n_columns and column_length(self.x, j) + (j < level) > size):
                    self.containers[n_kept] = j
                    n_kept += 1
            count = n_kept
            if count == 0:
                break
        return count

    cdef inline bint is_listed(self, int j, isize first, isize stop) noexcept nogil:
        while first < stop and self.containers[first] < j:
            first += 1
        return first < stop and self.containers[first] == j
