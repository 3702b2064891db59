"""Coordinate descent on sparse columns, which are centred implicitly."""

cimport cython
from libc.math cimport fabs, sqrt
from libc.string cimport memset

from ..datafit.datafit cimport Datafit
from ..design.csc cimport QUAD, Csc, Quad, pad_entries, put_entry, quads_add, quads_dot
from ..design.design cimport SparseColumns
from ..penalty.penalty cimport Penalty
from ..penalty.term cimport prox
from ..runtime.basics cimport TINY, isize
from ..tuning.path_values cimport tuning
from .coordinate_descent cimport CoordinateDescent

cdef enum:
    LONGEST_RUN = 32  # The processor cannot overlap more updates than this.

# A centred column keeps this fraction of its square at least, since the rest is rounding error.
cdef double LEAST_VARIANCE = 1e-6


@cython.final
cdef class SparseCoordinateDescent(CoordinateDescent):
    name = "sparse coordinate descent"

    cdef Quad *pack
    cdef isize capacity
    # These are by slot.
    cdef isize *starts
    cdef double *mean  # Of the uncentred column, times the root of its output's mass.
    cdef int *run_length  # It is kept at a run's first slot.
    # These are by row.
    cdef float *blank
    cdef int *last_slot

    @staticmethod
    def accepts(Datafit datafit, Penalty penalty):
        return datafit.has_rows() and datafit.design.per_output().sparse_columns().scaled != NULL

    def __init__(self, Datafit datafit, Penalty penalty):
        CoordinateDescent.__init__(self, datafit, penalty)
        cdef isize capacity = self.working_set.capacity
        self.expected_sweeps = tuning.easy_sweeps
        self.starts = <isize *>self.allocate((capacity + 1) * sizeof(isize))
        self.starts[self.working_set.n_intercepts] = 0
        self.mean = self.doubles(capacity)
        self.run_length = self.ints(capacity)
        self.last_slot = self.ints(self.n_rows + 1)

    cdef int load(self, isize first) except -1 nogil:
        cdef SparseColumns columns = self.design.sparse_columns()
        cdef Csc x = columns.scaled[0]
        cdef isize s, j, at, row, count, size = self.working_set.size, used = self.starts[first]
        cdef isize needed = x.starts[self.design.slots.size] * self.n_outputs // QUAD + size + 1
        cdef double value, root, mean, square
        if needed > self.capacity:
            self.capacity = 2 * needed
            self.pack = <Quad *>self.enlarge(self.pack, used * sizeof(Quad),
                                             self.capacity * sizeof(Quad))
        for s in range(first, size):
            j = s // self.n_outputs
            count = 0
            mean = square = 0
            for at in range(x.starts[j], x.starts[j + 1]):
                row = x.rows[at] + self.output[s] * self.height
                root = self.root_weight[row]
                value = x.values[at] * root
                mean += value * root
                square += value * value
                put_entry(self.pack + used, count, row, value)
                count += root > 0
            used += pad_entries(self.pack + used, count, self.n_rows)
            root = sqrt(self.mass[self.output[s]])
            self.starts[s + 1] = used
            self.mean[s] = mean / root if self.centres else 0
            self.weighted_mean[s] = self.mean[s] / root - columns.shift[j]
            self.diagonal[s] = max(square - self.mean[s] * self.mean[s], LEAST_VARIANCE * square,
                                   TINY)
        self.sweep_cost = tuning.sweep_quad_cost * used + tuning.sparse_sweep_slot_cost * size
        # Columns that rarely meet share little, and short ones are only quick in memory's order.
        self.shuffles = ((<double>QUAD * used / size) ** 2
                         > tuning.min_overlap_to_shuffle * self.n_rows)
        self.find_runs(first)
        return self.threads.poll(tuning.passes_to_pack * self.sweep_cost)

    cdef double sweep(self) except -1 nogil:
        """A short column's update is mostly waiting, for the one before it and for itself. Those
        of a run share no row, so each stage can be done for them all before the next."""
        if self.shuffles:
            return CoordinateDescent.sweep(self)
        cdef double steps[LONGEST_RUN]
        cdef isize i, s, count, first = self.working_set.n_intercepts
        cdef double old, worst = 0
        while first < self.size:
            count = self.run_length[first]
            for i in range(count):
                steps[i] = self.inline_slope(first + i)
            for i in range(count):
                s = first + i
                old = self.coef[s]
                self.coef[s] = prox(self.term + s, steps[i] + self.cache[s].curvature * old,
                                    self.cache[s].inverse)
                steps[i] = self.coef[s] - old
                worst = max(worst, fabs(steps[i]) * self.cache[s].ratio_per_step)
            for i in range(count):
                if steps[i] != 0:
                    self.inline_shift(first + i, steps[i])
            first += count
        return worst

    cdef void find_runs(self, isize first) noexcept nogil:
        cdef isize s, row, start = first
        cdef size_t i
        cdef double lag = 0
        cdef bint meets
        memset(self.last_slot, -1, (self.n_rows + 1) * sizeof(int))
        for s in range(first, self.working_set.size):
            meets = False
            for i in range(<size_t>(QUAD * self.starts[s]), <size_t>(QUAD * self.starts[s + 1])):
                row = self.pack[i // QUAD].row[i % QUAD]
                meets |= (self.last_slot[row] >= start) & (row < self.n_rows)
                self.last_slot[row] = s
            lag += self.mean[s] * self.mean[s] / self.diagonal[s]
            if meets or lag > tuning.max_run_lag or s - start == LONGEST_RUN:
                start = s
                lag = self.mean[s] * self.mean[s] / self.diagonal[s]
            self.run_length[start] = s - start + 1

    cdef double slope(self, isize slot) except? -1 nogil:
        return self.inline_slope(slot)

    cdef int shift(self, isize slot, double step) except -1 nogil:
        self.inline_shift(slot, step)
        return 0

    cdef inline double inline_slope(self, isize slot) noexcept nogil:
        cdef double centred = self.gradient[slot] + self.mean[slot] * self.level[self.output[slot]]
        return centred - self.unit * quads_dot(self.pack + self.starts[slot],
                                               self.pack + self.starts[slot + 1], self.image)

    cdef inline void inline_shift(self, isize slot, double step) noexcept nogil:
        quads_add(self.pack + self.starts[slot], self.pack + self.starts[slot + 1],
                  step * self.inverse_unit, self.image)
        self.level[self.output[slot]] += step * self.mean[slot]

    cdef double entry(self, isize a, isize b) except? -1 nogil:
        if self.output[a] != self.output[b]:
            return 0
        if self.blank == NULL:
            self.blank = self.floats(self.n_rows + 1)
            memset(self.blank, 0, (self.n_rows + 1) * sizeof(float))
        quads_add(self.pack + self.starts[a], self.pack + self.starts[a + 1], 1, self.blank)
        cdef double dot = quads_dot(self.pack + self.starts[b], self.pack + self.starts[b + 1],
                                    self.blank)
        quads_add(self.pack + self.starts[a], self.pack + self.starts[a + 1], -1, self.blank)
        return dot - self.mean[a] * self.mean[b]
