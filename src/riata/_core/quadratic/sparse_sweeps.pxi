cdef enum:
    LONGEST_RUN = 32

# The columns of a run miss one another's moves of the mean, so their squared means must be small.
cdef double MOST_LAG = 0.1


@cython.final
cdef class SparseSweeps(SweptQuadratic):
    cdef SparseStorage storage
    cdef Quad *pack
    cdef isize capacity
    cdef isize *starts
    cdef double *mean  # By slot: of the uncentred column, times the root of its output's mass.
    cdef float *blank
    cdef int *run_length  # By a run's first slot.
    cdef int *last_slot  # By row.

    def __init__(self, RowStorage storage, SparseStorage single):
        SweptQuadratic.__init__(self, storage)
        self.storage, self.mean = single, self.doubles(self.work.capacity)
        self.blank = <float *>self.filled(self.n_rows // 2 + 1, 0)
        self.starts = <isize *>self.take((self.work.capacity + 1) * sizeof(isize))
        self.starts[self.work.lead] = 0
        self.run_length, self.last_slot = self.ints(self.work.capacity), self.ints(self.n_rows + 1)

    cdef int load(self, isize first) except -1 nogil:
        cdef isize s, j, at, row, count, size = self.work.size, used = self.starts[first]
        cdef isize needed = self.storage.n_entries() * self.n_outputs // 4 + size + 1
        cdef Columns x = self.storage.pack
        cdef double value, root, mean, square
        if needed > self.capacity:
            self.capacity = 2 * needed
            self.pack = <Quad *>self.enlarge(self.pack, used * sizeof(Quad),
                                             self.capacity * sizeof(Quad))
        for s in range(first, size):
            j, count, mean, square = s // self.n_outputs, 0, 0, 0
            for at in range(x.starts[j], x.starts[j + 1]):
                row = x.rows[at] + self.output[s] * self.height
                root = self.root[row]
                value = x.values[at] * root
                mean += value * root
                square += value * value
                put_entry(self.pack + used, count, row, value)
                count += root > 0
            used += pad_entries(self.pack + used, count, self.n_rows)
            root = sqrt(self.mass[self.output[s]])
            self.starts[s + 1], self.mean[s] = used, mean / root if self.centres else 0
            self.tilt[s] = self.mean[s] / root - self.storage.shift[j]
            self.diagonal[s] = max(square - self.mean[s] * self.mean[s], 1e-6 * square, TINY)
        self.sweep_cost = 8.0 * used + 25.0 * size
        # Columns that rarely meet share little, and short ones are only quick in memory's order.
        self.shuffled = (4.0 * used / size) ** 2 > 2 * self.n_rows
        self.find_runs(first)
        return self.team.tick(3 * self.sweep_cost)

    cdef double sweep(self) noexcept nogil:
        """A short column's update is mostly waiting, for the one before it and for itself. Those
        of a run share no row, so each stage can be done for them all before the next."""
        if self.shuffled:
            return SweptQuadratic.sweep(self)
        cdef double steps[LONGEST_RUN]
        cdef isize i, s, count, first = self.work.lead
        cdef double old, worst = 0
        while first < self.size:
            count = self.run_length[first]
            for i in range(count):
                steps[i] = self.short_slope(first + i)
            for i in range(count):
                s, old = first + i, self.coef[first + i]
                self.coef[s] = minimiser(&self.term[s], steps[i] + self.pace[s].curvature * old,
                                         self.pace[s].inverse)
                steps[i] = self.coef[s] - old
                worst = max(worst, fabs(steps[i]) * self.pace[s].strictness)
            for i in range(count):
                if steps[i] != 0:
                    self.short_shift(first + i, steps[i])
            first += count
        return worst

    cdef void find_runs(self, isize first) noexcept nogil:
        cdef isize i, s, row, start = first
        cdef double lag = 0
        cdef bint meets
        memset(self.last_slot, -1, (self.n_rows + 1) * sizeof(int))
        for s in range(first, self.work.size):
            meets = False
            for i in range(4 * self.starts[s], 4 * self.starts[s + 1]):
                row = self.pack[i >> 2].row[i & 3]
                meets |= (self.last_slot[row] >= start) & (row < self.n_rows)
                self.last_slot[row] = s
            lag += self.mean[s] * self.mean[s] / self.diagonal[s]
            if meets or lag > MOST_LAG or s - start == LONGEST_RUN:
                start, lag = s, self.mean[s] * self.mean[s] / self.diagonal[s]
            self.run_length[start] = s - start + 1

    cdef double slope(self, isize slot) noexcept nogil:
        return self.short_slope(slot)

    cdef void shift(self, isize slot, double step) noexcept nogil:
        self.short_shift(slot, step)

    cdef inline double short_slope(self, isize slot) noexcept nogil:
        cdef double centred = self.gradient[slot] + self.mean[slot] * self.level[self.output[slot]]
        return centred - self.unit * quads_dot(self.pack + self.starts[slot],
                                               self.pack + self.starts[slot + 1], self.image)

    cdef double entry(self, isize a, isize b) noexcept nogil:
        if self.output[a] != self.output[b]:
            return 0
        quads_add(self.pack + self.starts[a], self.pack + self.starts[a + 1], 1, self.blank)
        cdef double dot = quads_dot(self.pack + self.starts[b], self.pack + self.starts[b + 1],
                                    self.blank)
        quads_add(self.pack + self.starts[a], self.pack + self.starts[a + 1], -1, self.blank)
        return dot - self.mean[a] * self.mean[b]

    cdef inline void short_shift(self, isize slot, double step) noexcept nogil:
        quads_add(self.pack + self.starts[slot], self.pack + self.starts[slot + 1],
                  step * self.inverse_unit, self.image)
        self.level[self.output[slot]] += step * self.mean[slot]
