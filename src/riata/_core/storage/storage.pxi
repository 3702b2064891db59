cdef class Storage(Owner):
    """One fit's view of its data: the loss and its derivatives in the standardised columns."""

    cdef WorkingSet work
    cdef Team team
    cdef WorkCounter counter
    cdef isize n_rows  # Zero if the rows are gone.
    cdef isize n_outputs
    cdef bint quadratic
    cdef double loss, total_curvature  # At the last evaluation.
    cdef double cancellation  # The rounding error of a loss that is a small difference.

    def __cinit__(self):
        self.counter = WorkCounter()

    cdef int evaluate(self, const double *coef, double *gradient) except -1 nogil:
        """Find the loss, and its negative gradient on the working set."""
        return 0

    cdef int admit(self, isize first) except -1 nogil:
        """Take note of the slots from `first` on."""
        return 0

    cdef void retain(self, const int *kept, isize count) noexcept nogil:
        pass

    cdef void freeze(self) noexcept nogil:
        """Fix the Hessian at the last evaluation."""
        pass

    cdef int hessian(self, const double *weights, isize first, double *out,
                     isize stride) except -1 nogil:
        """out[a * stride + b] += the frozen Hessian over the total curvature, for slots a >= first
        and b <= a. `weights` is its diagonal in eta, or bounds that."""
        return 0

    cdef int mark(self) except -1 nogil:
        """Remember the last evaluation, for `recedes`."""
        return 0

    cdef int recedes(self) except -1 nogil:
        """Whether the loss would fall for ever along the step from the marked to the last."""
        return False

    cdef double pass_cost(self) noexcept nogil:
        """The work of reading the working set once."""
        return 0

    cdef double products_cost(self) noexcept nogil:
        return 0


@cython.final
cdef class GramStorage(Storage):
    """Squared error from second moments alone. Every column is in the working set."""

    cdef object arrays
    cdef Panel gram
    cdef const double *cross
    cdef double response_square
    cdef int *support
    cdef double *values

    def __init__(self, const double[:, ::1] moments, const int[::1] order, Team team):
        """The mean products of the standardised columns, in any `order`, and the response."""
        cdef isize j, p = len(moments) - 1
        self.arrays, self.team, self.quadratic, self.total_curvature = moments, team, True, 1
        self.n_outputs = 1
        self.gram = panel_of_doubles(&moments[0, 0], p, p, p + 1, self.filled(p, 0))
        self.cross, self.response_square = &moments[p, 0], moments[p, p]
        self.support, self.values = self.ints(p), self.doubles(p)
        self.work = WorkingSet(p, 0)
        for j in range(p):
            self.work.append(j if order is None else order[j])

    cdef int evaluate(self, const double *coef, double *gradient) except -1 nogil:
        cdef isize j, count = 0, p = self.work.size
        self.counter.add(Event.passes)
        for j in range(p):
            self.support[count], self.values[count] = j, -coef[j]
            count += coef[j] != 0
        cdef Block block = block_of(&self.gram, 0, p, self.support, count)
        copy(self.cross, gradient, p)
        self.gram.kernels.times(&block, self.values, gradient)
        self.loss = (self.response_square - simd.dot(coef, self.cross, p)
                     - simd.dot(coef, gradient, p)) / 2
        return self.team.tick(p * count / 2)


cdef struct EstimatePass:
    void *sketch
    CodedVector vector
    const int *columns
    isize count
    const double *centre
    const double *inverse
    double *estimates
    double *margins


cdef void estimate_from_sketch(void *context, int part, int parts) noexcept nogil:
    cdef EstimatePass *task = <EstimatePass *>context
    cdef isize start = share(task.count, part, parts), stop = share(task.count, part + 1, parts)
    (<Sketch>task.sketch).dots(&task.vector, task.columns + start, stop - start, task.centre,
                               task.inverse, task.estimates + start, task.margins + start)


cdef class RowStorage(Storage):
    """Data that is still in rows, under any family. A fold is a view: its other rows weigh 0."""

    cdef object arrays
    cdef Family family
    cdef Sketch sketch
    cdef bint steers_by_sketch  # Whether steps and Hessians may be found from a FineSketch.
    cdef bint steers_by_bound  # Whether a Hessian that couples the rows gives way to its bound.
    cdef void *codes
    cdef const double *centre
    cdef const double *inverse
    cdef const int *order  # In which the columns are quickest to read, or NULL.
    cdef isize first_row, n_window  # The rows that `add_slots` and `range_dots` may keep to.
    cdef double *eta
    cdef double *residual
    cdef double *curvature
    cdef double *marked_eta
    cdef double frozen_curvature

    def __init__(self, Sketch sketch, Family family, centre, inverse, bint intercept, Team team):
        self.arrays, self.family, self.team = (centre, inverse), family, team
        self.n_rows, self.quadratic = family.n_rows, family.quadratic
        self.n_outputs, self.n_window = family.n_outputs, self.n_rows
        self.steers_by_bound = family.bound_is_close and self.n_rows > 3 * len(centre)
        self.cancellation = 16 * DBL_EPSILON * fabs(family.saturated_loss)
        self.centre, self.inverse = readable(centre), readable(inverse)
        self.work = WorkingSet(len(centre), intercept * family.n_outputs)
        self.eta, self.residual = self.doubles(self.n_rows), self.doubles(self.n_rows)
        self.curvature = <double *>family.weights if self.quadratic else self.doubles(self.n_rows)
        self.sketch, self.codes = sketch, self.take((self.n_rows + CODE_PADDING) * sizeof(float))
        copy(family.starts, self.work.coef, self.work.lead)

    cdef int evaluate(self, const double *coef, double *gradient) except -1 nogil:
        cdef isize k, n = self.n_rows // self.family.n_outputs
        cdef Totals totals = Totals(0, 0, 0)
        self.counter.add(Event.passes)
        self.family.begin(0, self.n_rows, 0, self.eta)
        self.add_slots(coef, 0, self.work.size, self.eta)
        self.family.evaluate(0, self.n_rows, self.eta, self.residual, self.curvature, &totals)
        self.finish(&totals, gradient)
        for k in range(self.work.lead if self.work.lead > 1 else 0):
            gradient[k] = sum_of(self.residual + k * n, n)
        return self.slot_dots(self.residual, self.work.lead, gradient)

    cdef int add_slots(self, const double *coef, isize first, isize stop,
                       double *eta) except -1 nogil:
        """eta += these slots' columns times their coefficients."""
        return 0

    cdef isize slots_in_cache(self) noexcept nogil:
        """How many slots are worth reading at a time, if each is to be read again."""
        return self.work.size

    cdef isize rows_in_cache(self) noexcept nogil:
        """Likewise. Only a storage that gives fewer than all keeps to a window."""
        return self.n_rows

    cdef void freeze(self) noexcept nogil:
        self.frozen_curvature = self.total_curvature
        self.family.freeze()

    cdef int hessian(self, const double *weights, isize first, double *out,
                     isize stride) except -1 nogil:
        if not self.family.couples_rows or self.steers_by_bound:
            return self.products(weights, first, out, stride)
        cdef isize a, start, count, n = self.n_rows, height = max(min(2**21 // n, 64), 1)
        cdef double *vectors = self.doubles(height * n)
        start = first
        while start < self.work.size:
            count = min(height, self.work.size - start)
            self.write_columns(start, count, 1 / self.frozen_curvature, vectors)
            for a in range(count):
                self.family.curve(vectors + a * n)
            self.many_dots(vectors, start, count, out + start * stride, stride)
            self.team.tick(count * n * (30 + start / 16.0))
            start += count
        self.release(vectors)
        return 0

    cdef int mark(self) except -1 nogil:
        if self.marked_eta == NULL:
            self.marked_eta = self.doubles(self.n_rows)
        copy(self.eta, self.marked_eta, self.n_rows)
        return 0

    cdef int recedes(self) except -1 nogil:
        return self.family.recedes(self.marked_eta, self.eta)

    cdef void write_columns(self, isize first, isize count, double factor,
                            double *out) noexcept nogil:
        """Some slots' columns times a factor, to within a constant each."""
        pass

    cdef int many_dots(self, const double *vectors, isize first, isize count, double *out,
                       isize stride) except -1 nogil:
        """out[a * stride + s] = vector a . slot s, for s <= first + a; `out` starts at 0."""
        cdef isize a
        for a in range(count):
            self.slot_dots(vectors + a * self.n_rows, 0, out + a * stride)
        return 0

    cdef void finish(self, const Totals *totals, double *gradient) noexcept nogil:
        self.loss = totals.loss - self.family.saturated_loss
        self.total_curvature = totals.curvature
        if self.work.lead:
            gradient[0] = totals.residual

    cdef int column_dots(self, const double *vector, const int *columns, isize count,
                         double *out) except -1 nogil:
        """The products of a vector with any standardised columns."""
        return 0

    cdef int slot_dots(self, const double *vector, isize first, double *out) except -1 nogil:
        """out[s] = vector . column in slot s, for s >= first >= lead."""
        return self.range_dots(vector, first, self.work.size, out)

    cdef int range_dots(self, const double *vector, isize first, isize stop,
                        double *out) except -1 nogil:
        return 0

    cdef int estimate_dots(self, const double *vector, const int *columns, isize count,
                           double *estimates, double *margins) except -1 nogil:
        """As `column_dots`, but each may be wrong by up to its margin."""
        if self.sketch is None:
            fill(margins, count, 0)
            return self.column_dots(vector, columns, count, estimates)
        cdef EstimatePass task = EstimatePass(
            <void *>self.sketch, self.sketch.coded(vector, self.codes), columns, count, self.centre,
            self.inverse, estimates, margins)
        cdef double cost = count * self.sketch.column_cost
        self.team.run(estimate_from_sketch, &task, self.team.parts_for(cost))
        return self.team.tick(cost)

    cdef int products(self, const double *weights, isize first, double *out,
                      isize stride) except -1 nogil:
        """out[a * stride + b] += the weighted product of slots a >= first and b <= a."""
        return 0
