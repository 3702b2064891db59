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
        """Update each coefficient once. Return the worst violation met, over what is allowed."""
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
            self.counter.add(Event.sweeps)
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
