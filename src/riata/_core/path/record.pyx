"""The solutions along a path, and the rule by which it ends early."""

import numpy as np

cimport cython
from libc.math cimport ceil
from libc.string cimport memset

cdef enum:
    USUAL_LENGTH = 128  # Most paths are no longer, so they never grow their record.
    # The rest are glmnet's, so that a path ends where its does.
    FIRST_ENDING = 4  # Steps of the default grid.

cdef double SATURATION = 0.999  # Of the deviance.


@cython.final
cdef class PathRecord(Arena):
    """It holds only what is not zero, in the caller's units."""

    cdef int add(self, WorkingSet working_set, Penalty penalty, double dev_ratio,
                 double kkt) except -1 nogil:
        cdef isize s, start = self.n_coefficients
        cdef double value
        if self.size == self.capacity:
            self.capacity = 2 * self.capacity + USUAL_LENGTH
            self.solutions = <Solution *>self.enlarge(self.solutions, self.size * sizeof(Solution),
                                                      self.capacity * sizeof(Solution))
        if start + working_set.size > self.coefficient_capacity:
            self.coefficient_capacity = 2 * (start + working_set.size + USUAL_LENGTH)
            self.coefficients = <Coefficient *>self.enlarge(
                self.coefficients, start * sizeof(Coefficient),
                self.coefficient_capacity * sizeof(Coefficient))
        for s in range(working_set.size):
            value = working_set.coef[s]
            if value != 0:
                if s >= working_set.n_intercepts:
                    value = penalty.in_callers_units(working_set.variable[s], value)
                self.coefficients[self.n_coefficients] = Coefficient(working_set.variable[s], value)
                self.n_coefficients += 1
        self.solutions[self.size] = Solution(self.n_coefficients, dev_ratio, kkt)
        self.size += 1
        return 0

    def dev_ratios(self):
        return np.array([self.solutions[i].dev_ratio for i in range(self.size)])

    def export(self, isize p, int n_outputs, isize start, isize stop):
        """Of the L solutions from `start` to `stop`: the columns that any uses; their coefficients
        (L, K, columns); the intercepts (L, K); and rows of dev_ratio and kkt."""
        cdef isize i, j, k, count = 0, size = stop - start
        cdef isize at = self.solutions[start - 1].stop if start else 0
        cdef Arena memory = Arena()
        cdef int *place = memory.ints(p + 1)
        memset(place, 0, p * sizeof(int))
        place[p] = 1
        for i in range(at, self.solutions[stop - 1].stop if stop else 0):
            j = self.coefficients[i].variable // n_outputs
            count += place[j] == 0
            place[j] = 1
        cdef int[::1] columns = np.empty(count, np.intc)
        cdef double[:, :, ::1] coefs = np.zeros((size, n_outputs, count))
        cdef double[:, ::1] intercepts = np.zeros((size, n_outputs))
        cdef double[:, ::1] table = np.empty((2, size))
        count = 0
        for j in range(p):
            if place[j]:
                columns[count] = j
                place[j] = count
                count += 1
        for i in range(size):
            while at < self.solutions[start + i].stop:
                j = self.coefficients[at].variable // n_outputs
                k = self.coefficients[at].variable % n_outputs
                if j == p:
                    intercepts[i, k] = self.coefficients[at].value
                else:
                    coefs[i, k, place[j]] = self.coefficients[at].value
                at += 1
            table[0, i] = self.solutions[start + i].dev_ratio
            table[1, i] = self.solutions[start + i].kkt
        return columns.base, coefs.base, intercepts.base, table.base


@cython.final
cdef class StopRule:
    """A path ends once dev_ratio has gained less than absolute + relative * dev_ratio in lag steps.

    `density` is the number of this grid's points to each step of the default one, and at least 1.
    The rule is applied at the default grid's spacing, so that a finer grid does not end sooner.
    """

    def __init__(self, int lag, double absolute, double relative, double density):
        self.lag = lag
        self.absolute = absolute
        self.relative = relative
        self.density = density

    cdef Ending ending(self, const Solution *solutions, isize size) noexcept nogil:
        cdef isize step = <isize>((size - 1) / self.density)
        if step < FIRST_ENDING or step == <isize>((size - 2) / self.density):
            return GRID
        cdef const Solution *last = solutions + size - 1
        cdef isize lag = min(<isize>ceil(self.lag * self.density), size - 1)
        if last.dev_ratio > SATURATION:
            return SATURATED
        if last.dev_ratio - (last - lag).dev_ratio < self.absolute + self.relative * last.dev_ratio:
            return FLAT
        return GRID

    def first_ending(self, const double[::1] dev_ratios, isize first):
        """How many of these fits a path keeps, having kept `first` already, and why it ends."""
        cdef Arena memory = Arena()
        cdef Solution *solutions = <Solution *>memory.allocate(len(dev_ratios) * sizeof(Solution))
        cdef isize size
        for size in range(1, len(dev_ratios) + 1):
            solutions[size - 1].dev_ratio = dev_ratios[size - 1]
            if size > first and self.ending(solutions, size) != GRID:
                return size, name_of(self.ending(solutions, size))
        return len(dev_ratios), name_of(GRID)


cdef str name_of(Ending ending):
    return ("grid", "saturated", "flat", "max_features")[<int>ending]
