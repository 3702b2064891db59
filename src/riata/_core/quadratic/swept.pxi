cdef double OVER_RELAXATION = 1.25


cdef struct Pace:
    # What a sweep needs of one slot, so that it never divides.
    double curvature, inverse, strictness


cdef class SweptQuadratic(Quadratic):
    """Never forms the Hessian A'A, but sweeps over the weighted columns A, keeping A times the
    step. Single precision will do for both, since its errors are relative to the step.

    Each column is centred under the frozen weights, which parts it from the intercept.
    """

    cdef isize n_rows
    cdef double *root  # Of each row's weight.
    cdef double *tilt  # By slot: the standardised column's weighted mean.
    cdef double *earlier_coef
    cdef Pace *pace
    cdef float *image
    cdef float *earlier_image
    cdef float *image_step
    cdef double unit, inverse_unit  # Of `image`, which keeps it in range.
    cdef double level, earlier_level  # What implicit centring adds to `image`.
    cdef double sweep_cost
    cdef bint shuffled
    cdef int *order
    cdef uint64_t random

    def __init__(self, RowStorage storage):
        Quadratic.__init__(self, storage)
        self.n_rows = storage.n_rows
        self.root, self.tilt = self.doubles(self.n_rows), self.doubles(self.work.capacity)
        self.earlier_coef = self.doubles(self.work.capacity)
        self.order = self.ints(self.work.capacity)
        self.pace = <Pace *>self.take(self.work.capacity * sizeof(Pace))
        self.image = <float *>self.take((self.n_rows + 1) * sizeof(float))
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
        return self.load(max(self.size, self.work.lead))

    cdef double sweep(self) noexcept nogil:
        return 0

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
        cdef isize s, n = self.n_rows
        cdef double step, coef, level_step = self.level - self.earlier_level
        cdef float *image_step = self.image_step
        for s in range(n):
            image_step[s] = self.image[s] - self.earlier_image[s]
        cdef double square = self.unit * self.unit, slope, curvature
        slope = self.level * level_step - square * simd.dot_single(self.image, image_step, n)
        curvature = square * simd.dot_single(image_step, image_step, n) - level_step ** 2
        for s in range(self.work.lead, self.size):
            coef, step = self.coef[s], self.coef[s] - self.earlier_coef[s]
            slope += step * (self.gradient[s] - self.term[s].l2 * coef
                             - copysign(self.term[s].l1, coef if coef != 0 else step))
            curvature += self.term[s].l2 * step * step
        return slope / curvature if slope > 0 and curvature > 0 else 0

    cdef void coast(self, double momentum) noexcept nogil:
        cdef isize i
        cdef double value
        cdef float single, factor = momentum
        for i in range(self.work.lead, self.size):
            value = self.coef[i]
            self.coef[i] += momentum * (value - self.earlier_coef[i])
            self.earlier_coef[i] = value
        for i in range(self.n_rows):
            single = self.image[i]
            self.image[i] += factor * (single - self.earlier_image[i])
            self.earlier_image[i] = single
        value = self.level
        self.level += momentum * (value - self.earlier_level)
        self.earlier_level = value

    cdef int descend(self, const double *anchor, double budget) except -1 nogil:
        cdef isize s, lead = self.work.lead, count = 0
        cdef double worst, curvature
        self.unit = TINY
        for s in range(lead, self.size):
            if lead:
                self.gradient[s] -= self.tilt[s] * self.gradient[0]
            self.unit = max(self.unit, fabs(self.gradient[s]), fabs(self.coef[s] - anchor[s]))
            curvature = self.diagonal[s] / (1 if self.shuffled else OVER_RELAXATION)
            self.pace[s] = Pace(curvature, 1 / (curvature + self.term[s].l2),
                                (curvature + self.term[s].l2) / self.term[s].allowed)
        self.inverse_unit, self.level, self.earlier_level = 1 / self.unit, 0, 0
        memset(self.image, 0, (self.n_rows + 1) * sizeof(float))
        memset(self.earlier_image, 0, self.n_rows * sizeof(float))
        copy(self.coef, self.earlier_coef, self.size)
        self.leave_anchor(anchor, lead)
        self.coast(0)
        while True:
            if self.shuffled:
                self.shuffle()
            worst = self.sweep()
            count += 1
            self.spent += self.sweep_cost
            self.team.tick(self.sweep_cost + self.n_rows)
            if worst <= 1 or self.spent > budget or count == 1000:
                break
            self.coast(min(self.best_momentum(), 2.0))
        if lead:
            self.coef[0] = anchor[0] + self.gradient[0]
            for s in range(lead, self.size):
                self.coef[0] -= self.tilt[s] * (self.coef[s] - anchor[s])
        return 0


@cython.final
cdef class DenseSweeps(SweptQuadratic):
    cdef DenseStorage storage
    cdef Scratch scratch
    cdef float *pack
    cdef isize capacity, stride

    def __init__(self, DenseStorage storage):
        SweptQuadratic.__init__(self, storage)
        self.storage, self.scratch, self.shuffled = storage, Scratch(), True
        self.stride = (self.n_rows + 15) // 16 * 16

    cdef int load(self, isize first) except -1 nogil:
        cdef isize i, s, start, count, n = self.n_rows, size = self.work.size
        cdef double *columns = self.scratch.of(16 * n)
        cdef double *column
        cdef float *packed
        cdef double tilt
        if size > self.capacity:
            self.capacity = min(2 * size, self.work.capacity)
            self.pack = <float *>self.enlarge(self.pack, self.size * self.stride * sizeof(float),
                                              self.capacity * self.stride * sizeof(float))
        for start in range(first, size, 16):
            count = min(16, size - start)
            self.storage.gather(&self.storage.panel, self.storage.place + start, count,
                                self.storage.scale + start, columns, n)
            for s in range(start, start + count):
                column, packed = columns + (s - start) * n, self.pack + s * self.stride
                tilt = self.tilt[s] = simd.dot(column, self.weights, n) if self.work.lead else 0
                for i in range(n):
                    packed[i] = (column[i] - tilt) * self.root[i]
                self.diagonal[s] = max(simd.dot_single(packed, packed, n), TINY)
            self.team.tick(2 * count * n)
        self.sweep_cost = size * (30 + n / 5.0)
        return 0

    cdef double sweep(self) noexcept nogil:
        return sweep(self)

    cdef inline double slope(self, isize slot) noexcept nogil:
        return self.gradient[slot] - self.unit * simd.dot_single(
            self.pack + slot * self.stride, self.image, self.n_rows)

    cdef void shift(self, isize slot, double step) noexcept nogil:
        simd.axpy_single(step * self.inverse_unit, self.pack + slot * self.stride, self.image,
                         self.n_rows)


@cython.final
cdef class SparseSweeps(SweptQuadratic):
    cdef SparseStorage storage
    cdef Quad *pack
    cdef isize capacity
    cdef isize *starts
    cdef double *mean  # By slot: of the scaled but uncentred column.

    def __init__(self, SparseStorage storage):
        SweptQuadratic.__init__(self, storage)
        self.storage, self.mean = storage, self.doubles(self.work.capacity)
        self.starts = <isize *>self.take((self.work.capacity + 1) * sizeof(isize))
        self.starts[self.work.lead] = 0

    cdef int load(self, isize first) except -1 nogil:
        cdef isize s, at, count, size = self.work.size, used = self.starts[first]
        cdef isize needed = self.storage.n_entries() // 4 + size + 1
        cdef Columns x = self.storage.pack
        cdef double value, root, mean, square
        if needed > self.capacity:
            self.capacity = 2 * needed
            self.pack = <Quad *>self.enlarge(self.pack, used * sizeof(Quad),
                                             self.capacity * sizeof(Quad))
        for s in range(first, size):
            count, mean, square = 0, 0, 0
            for at in range(x.starts[s], x.starts[s + 1]):
                root = self.root[x.rows[at]]
                value = x.values[at] * root
                mean += value * root
                square += value * value
                put_entry(self.pack + used, count, x.rows[at], value)
                count += root > 0
            used += pad_entries(self.pack + used, count, self.n_rows)
            self.starts[s + 1], self.mean[s] = used, mean if self.work.lead else 0
            self.tilt[s] = self.mean[s] - self.storage.shift[s]
            self.diagonal[s] = max(square - self.mean[s] * self.mean[s], 1e-6 * square, TINY)
        self.sweep_cost = 8.0 * used + 25.0 * size
        # Columns that rarely meet share little, and short ones are only quick in memory's order.
        self.shuffled = (4.0 * used / size) ** 2 > 2 * self.n_rows
        return self.team.tick(2 * self.sweep_cost)

    cdef double sweep(self) noexcept nogil:
        return sweep(self)

    cdef inline double slope(self, isize slot) noexcept nogil:
        return self.gradient[slot] + self.mean[slot] * self.level - self.unit * quads_dot(
            self.pack + self.starts[slot], self.pack + self.starts[slot + 1], self.image)

    cdef void shift(self, isize slot, double step) noexcept nogil:
        quads_add(self.pack + self.starts[slot], self.pack + self.starts[slot + 1],
                  step * self.inverse_unit, self.image)
        self.level += step * self.mean[slot]


ctypedef fused Sweeps:
    DenseSweeps
    SparseSweeps


cdef double sweep(Sweeps model) noexcept nogil:
    """Update each coefficient once, and return the worst violation met, over what is allowed."""
    cdef isize i, s
    cdef double old, new, worst = 0
    cdef const Pace *pace = model.pace
    for i in range(model.work.lead, model.size):
        s = model.order[i] if model.shuffled else i
        old = model.coef[s]
        new = minimiser(&model.term[s], model.slope(s) + pace[s].curvature * old, pace[s].inverse)
        if old != 0 or new != 0:  # The first test is known early, so a wrong guess is cheap.
            model.coef[s] = new
            model.shift(s, new - old)
            worst = max(worst, fabs(new - old) * pace[s].strictness)
    return worst
