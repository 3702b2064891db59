"""The risk sets of a Cox model whose rows may enter late."""

cimport cython
from libc.math cimport frexp

from ..runtime.basics cimport copy, fill
from ..runtime.dispatch cimport simd


@cython.final
cdef class LateEntry(Arena):
    """Sums over the rows' spans of instants, where some rows join their risk sets late.

    Taking a row out of a running sum again would cancel every digit of a smaller risk. So a span is
    cut at the one point where it crosses the middle of an aligned stretch of instants, and sums run
    only towards middles: each level of stretch sizes costs one pass over the instants. This is a
    disjoint sparse table.

    A cell is an instant at one level, and level 0 is for spans of one instant. Each cell counts in
    the unit of the highest risk that its run has gathered, so that nothing underflows that matters.
    """

    cdef int index(self, const Subject *subjects, isize n, const int *opens,
                   isize n_instants) except -1:
        cdef isize i, t, first, level
        self.subjects = subjects
        self.n_subjects = n
        self.n_instants = n_instants
        self.n_levels = 1 + bit_length(n_instants)
        self.n_cells = self.n_levels * n_instants
        self.table = self.doubles(self.n_cells)
        self.scales = self.doubles(2 * self.n_cells)
        self.frozen_scales = self.doubles(2 * self.n_cells)
        self.cells = <isize *>self.allocate(2 * n * sizeof(isize))
        cdef int *opening = self.ints(n_instants)
        for t in range(n_instants):
            opening[t] = t if opens[t] else opening[t - 1]
        for i in range(n):
            t = subjects[i].last
            first = subjects[i].before + 1 if subjects[i].before >= 0 else opening[t]
            level = bit_length(first ^ t)
            self.cells[i] = level * n_instants + t
            self.cells[n + i] = level * n_instants + first if first < t else -1
        self.release(opening)
        return 0

    cdef void set_log_risks(self, const double *eta, double *log_unit,
                            double *log_risks) noexcept nogil:
        """From eta by subject, set each instant's unit, and each subject's risk in the units of its
        two cells."""
        cdef isize i, k, t, level, n = self.n_subjects, count = self.n_instants
        cdef double *units = self.table
        fill(units, self.n_cells, NO_RISK)
        for k in range(2):
            for i in range(n):
                if self.cells[k * n + i] >= 0:
                    units[self.cells[k * n + i]] = max(units[self.cells[k * n + i]], eta[i])
        fill(log_unit, count, NO_RISK)
        for level in range(self.n_levels):
            raise_along_runs(units + level * count, self.scales + level * count, count,
                             (1 << level) // 2)
            for t in range(count):
                log_unit[t] = max(log_unit[t], units[level * count + t])
        for level in range(self.n_levels):
            for t in range(count):
                self.scales[self.n_cells + level * count + t] = (units[level * count + t]
                                                                 - log_unit[t])
        simd.exponentiate(self.scales, 2 * self.n_cells)
        for k in range(2):
            for i in range(n):
                t = self.cells[k * n + i]
                log_risks[k * n + i] = eta[i] - units[t] if t >= 0 else 0

    cdef void freeze(self) noexcept nogil:
        copy(self.scales, self.frozen_scales, 2 * self.n_cells)

    cdef void sum_risks(self, const double *risks, const double *vector, const double *scales,
                        Instant *out) noexcept nogil:
        """Add to each instant's `at_risk` and `dying`."""
        cdef isize i, t, level, half, n = self.n_subjects, count = self.n_instants
        cdef const double *bins
        cdef const double *carry
        cdef const double *in_instant
        cdef double factor, run
        fill(self.table, self.n_cells, 0)
        for i in range(n):
            factor = self.subjects[i].weight * (vector[i] if vector else 1)
            self.table[self.cells[i]] += risks[i] * factor
            if self.cells[n + i] >= 0:
                self.table[self.cells[n + i]] += risks[n + i] * factor
            if self.subjects[i].is_event:
                out[self.subjects[i].last].dying += self.last_risk(i, risks, scales) * factor
        for level in range(self.n_levels):
            half = (1 << level) // 2
            bins = self.table + level * count
            carry = scales + level * count
            in_instant = scales + self.n_cells + level * count
            run = 0
            for t in range(count):
                run = 0 if t & half else run * carry[t] * (half > 0) + bins[t]
                out[t].at_risk += run * in_instant[t]
            run = 0
            for t in range(count - 1, -1, -1):
                run = run * carry[t] + bins[t] if t & half else 0
                out[t].at_risk += run * in_instant[t]

    cdef void sum_hazards(self, const double *scales, const Instant *steps) noexcept nogil:
        """Sum the steps from each cell to the middle of its stretch, in the cell's unit."""
        cdef isize level, t, half, count = self.n_instants
        cdef double *sums
        cdef const double *carry
        cdef const double *in_instant
        cdef double run
        for level in range(self.n_levels):
            half = (1 << level) // 2
            sums = self.table + level * count
            carry = scales + level * count
            in_instant = scales + self.n_cells + level * count
            run = 0
            for t in range(count):
                sums[t] = run + steps[t].step * in_instant[t]
                run = sums[t] * carry[t] if t & half else 0
            run = 0
            for t in range(count - 1, -1, -1):
                if not t & half:
                    sums[t] = run + steps[t].step * in_instant[t]
                run = 0 if t & half or not half else sums[t] * carry[t]


cdef void raise_along_runs(double *units, double *log_carry, isize count,
                           isize half) noexcept nogil:
    """Make one level's units the running maxima towards the middles of its stretches."""
    cdef isize t
    cdef double run = NO_RISK
    for t in range(count):
        if t & half or not half:
            run = NO_RISK
            log_carry[t] = 0
        else:
            units[t] = max(units[t], run)
            log_carry[t] = run - units[t]
            run = units[t]
    run = NO_RISK
    for t in range(count - 1, -1, -1):
        if t & half:
            units[t] = max(units[t], run)
            log_carry[t] = run - units[t]
            run = units[t]
        else:
            run = NO_RISK


cdef inline isize bit_length(isize value) noexcept nogil:
    cdef int exponent
    frexp(value, &exponent)
    return exponent
