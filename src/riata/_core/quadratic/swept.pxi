cdef double OVER_RELAXATION = 1.25
cdef isize PADDING = 32  # Zeros after a dense column spare its loops a scalar tail.


cdef struct Pace:
    # What a sweep needs of one slot, so that it never divides.
    double curvature, inverse, strictness


cdef class SweptQuadratic(Quadratic):
    """Never forms the Hessian A'A, but sweeps over the weighted columns A, keeping A times the
    step. Single precision will do for both, since its errors are relative to the step.

    Each column is centred under the frozen weights, which parts it from the intercept.
    """

    cdef isize n_rows, n_outputs, height  # Each output has `height` of the rows.
    cdef bint centres
    cdef int *output  # By slot.
    cdef double *mass  # By output: its share of the weight.
    cdef double *root  # Of each row's weight.
    cdef double *tilt  # By slot: the standardised column's weighted mean.
    cdef double *earlier_coef
    cdef Pace *pace
    cdef float *image
    cdef float *earlier_image
    cdef float *image_step
    cdef double unit, inverse_unit  # Of `image`, which keeps it in range.
    cdef double *level  # By output: what implicit centring adds to `image`.
    cdef double *earlier_level
    cdef double sweep_cost
    cdef bint shuffled, any_order
    cdef int *order
    cdef uint64_t random

    def __init__(self, RowStorage storage):
        Quadratic.__init__(self, storage)
        self.n_rows, self.n_outputs = storage.n_rows, storage.family.n_outputs
        self.height = self.n_rows // self.n_outputs
        self.centres = self.work.lead or storage.family.couples_rows  # Cox's loss ignores a shift.
        self.output, self.mass = self.ints(self.work.capacity), self.doubles(3 * self.n_outputs)
        self.level, self.earlier_level = self.mass + self.n_outputs, self.mass + 2 * self.n_outputs
        self.root, self.tilt = self.doubles(self.n_rows), self.doubles(self.work.capacity)
        self.earlier_coef = self.doubles(self.work.capacity)
        self.order = self.ints(self.work.capacity)
        self.pace = <Pace *>self.take(self.work.capacity * sizeof(Pace))
        self.image = <float *>self.take((self.n_rows + PADDING) * sizeof(float))
        self.earlier_image = <float *>self.take((self.n_rows + 1) * sizeof(float))
        self.image_step = <float *>self.take(self.n_rows * sizeof(float))

    cdef int load(self, isize first) except -1 nogil:
        """Pack the slots from `first` on, and set their tilts and diagonals."""
        return 0

    cdef int extend(self) except -1 nogil:
        cdef isize i
        if self.size == 0:
            for i in range(self.n_rows):
                self.root[i] = sqrt(self.weights[i])
            for i in range(self.n_outputs):
                self.mass[i] = max(sum_of(self.weights + i * self.height, self.height), TINY)
        for i in range(self.size, self.work.size):
            self.output[i] = i % self.n_outputs
        return self.load(max(self.size, self.work.lead))

    cdef double sweep(self) noexcept nogil:
        """Update each coefficient once, and return the worst violation met, over what is allowed."""
        cdef isize i, s
        cdef double old, new, worst = 0
        for i in range(self.work.lead, self.size):
            s = self.order[i] if self.shuffled else i
            old = self.coef[s]
            new = minimiser(&self.term[s], self.slope(s) + self.pace[s].curvature * old,
                            self.pace[s].inverse)
            if old != 0 or new != 0:  # The first test is known early, so a wrong guess is cheap.
                self.coef[s] = new
                self.shift(s, new - old)
                worst = max(worst, fabs(new - old) * self.pace[s].strictness)
        return worst

    cdef void shuffle(self) noexcept nogil:
        """In a fixed order, descent on columns that share a factor is slower by far."""
        cdef isize s, other, lead = self.work.lead
        for s in range(lead, self.size):
            self.random = self.random * 6364136223846793005ULL + 1442695040888963407ULL
            other = lead + ((self.random >> 32) * <uint64_t>(s - lead + 1) >> 32)
            self.order[s] = s
            self.order[s], self.order[other] = self.order[other], s

    cdef double best_momentum(self) noexcept nogil:
        """How far the model falls on the line from the last sweep's result through this one's."""
        cdef isize s, n = self.n_rows, lead = self.work.lead
        cdef float *image_step = self.image_step
        cdef double step, square = self.unit * self.unit
        cdef Bend bend = penalty_along(self.term + lead, self.coef + lead, self.earlier_coef + lead,
                                       self.size - lead)
        for s in range(n):
            image_step[s] = self.image[s] - self.earlier_image[s]
        bend.fall -= square * simd.dot_single(self.image, image_step, n)
        bend.curvature += square * simd.dot_single(image_step, image_step, n)
        for s in range(self.n_outputs):
            step = self.level[s] - self.earlier_level[s]
            bend.fall += self.level[s] * step
            bend.curvature -= step * step
        for s in range(lead, self.size):
            bend.fall += (self.coef[s] - self.earlier_coef[s]) * self.gradient[s]
        return momentum_for(bend)

    cdef void coast(self, double momentum) noexcept nogil:
        """Go on in the direction of the last sweep."""
        cdef isize i, lead = self.work.lead
        cdef float single, factor = momentum
        go_on(self.coef + lead, self.earlier_coef + lead, self.size - lead, momentum)
        go_on(self.level, self.earlier_level, self.n_outputs, momentum)
        for i in range(self.n_rows):
            single = self.image[i]
            self.image[i] += factor * (single - self.earlier_image[i])
            self.earlier_image[i] = single

    cdef int descend(self, const double *anchor, double budget) except -1 nogil:
        cdef isize s, lead = self.work.lead, count = 0
        cdef double worst, curvature
        cdef bint shuffled
        self.unit = TINY
        for s in range(lead, self.size):
            if lead:
                self.gradient[s] -= self.tilt[s] * self.gradient[self.output[s]]
            self.unit = max(self.unit, fabs(self.gradient[s]), fabs(self.coef[s] - anchor[s]))
            curvature = self.diagonal[s] / (1 if self.shuffled else OVER_RELAXATION)
            self.pace[s] = Pace(curvature, 1 / (curvature + self.term[s].l2),
                                (curvature + self.term[s].l2) / self.term[s].allowed)
        self.inverse_unit = 1 / self.unit
        fill(self.level, 2 * self.n_outputs, 0)
        memset(self.image, 0, (self.n_rows + PADDING) * sizeof(float))
        memset(self.earlier_image, 0, self.n_rows * sizeof(float))
        copy(self.coef, self.earlier_coef, self.size)
        self.leave_anchor(anchor, lead)
        self.coast(0)
        while True:
            # Groups gain more from momentum in a fixed order, until that proves slow.
            self.any_order |= self.blocks is None or count > 50
            shuffled = self.shuffled and self.any_order
            if shuffled:
                self.shuffle()
            if self.blocks is None:
                worst = self.sweep()
            else:
                worst = self.sweep_groups(lead, self.order if shuffled else NULL)
            count += 1
            self.spent += self.sweep_cost
            self.team.tick(self.sweep_cost + self.n_rows)
            if worst <= 1 or self.spent > budget or count == 1000:
                break
            self.coast(self.best_momentum())
        for s in range(lead):
            self.coef[s] = anchor[s] + self.gradient[s] / self.mass[s]
        for s in range(lead, self.size if lead else 0):
            self.coef[self.output[s]] -= self.tilt[s] * (self.coef[s] - anchor[s])
        return 0


@cython.final
cdef class DenseSweeps(SweptQuadratic):
    cdef DenseStorage storage
    cdef Scratch scratch
    cdef float *pack
    cdef isize capacity, stride

    def __init__(self, RowStorage storage, DenseStorage single):
        SweptQuadratic.__init__(self, storage)
        self.storage, self.scratch, self.shuffled = single, Scratch(), True
        self.stride = (self.height + PADDING - 1) // PADDING * PADDING

    cdef inline float *column(self, isize slot) noexcept nogil:
        return self.pack + slot * self.stride

    cdef int load(self, isize first) except -1 nogil:
        cdef isize i, s, start, count, rows, n = self.height, size = self.work.size
        cdef isize outputs = self.n_outputs
        cdef double *columns = self.scratch.of(16 * n)
        cdef double *column
        cdef float *packed
        cdef double tilt
        if size > self.capacity:
            self.capacity = min(2 * size, self.work.capacity)
            self.pack = <float *>self.enlarge(self.pack, self.size * self.stride * sizeof(float),
                                              self.capacity * self.stride * sizeof(float))
        for start in range(first // outputs, size // outputs, 16):
            count = min(16, size // outputs - start)
            self.storage.write_columns(start, count, 1, columns)
            for s in range(start * outputs, (start + count) * outputs):
                column, packed = columns + (s // outputs - start) * n, self.column(s)
                rows, tilt = self.output[s] * n, 0
                if self.centres:
                    tilt = simd.dot(column, self.weights + rows, n) / self.mass[self.output[s]]
                self.tilt[s] = tilt
                for i in range(n):
                    packed[i] = (column[i] - tilt) * self.root[rows + i]
                memset(packed + n, 0, (self.stride - n) * sizeof(float))
                self.diagonal[s] = max(simd.dot_single(packed, packed, self.stride), TINY)
            self.team.tick(2 * count * n)
        self.sweep_cost = size * (30 + n / 5.0)
        return 0

    cdef double slope(self, isize slot) noexcept nogil:
        return self.gradient[slot] - self.unit * simd.dot_single(
            self.column(slot), self.image + self.output[slot] * self.height, self.stride)

    cdef void shift(self, isize slot, double step) noexcept nogil:
        simd.axpy_single(step * self.inverse_unit, self.column(slot),
                         self.image + self.output[slot] * self.height, self.stride)

    cdef double entry(self, isize a, isize b) noexcept nogil:
        if self.output[a] != self.output[b]:
            return 0
        return simd.dot_single(self.column(a), self.column(b), self.stride)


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
