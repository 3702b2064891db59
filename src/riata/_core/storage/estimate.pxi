cdef void estimate_bands(void *estimator, int part, int parts) noexcept nogil:
    (<Estimator>estimator).run_bands(part, parts)


@cython.final
cdef class Estimator(Owner):
    """An evaluation from the 16-bit sketch, at a quarter of the memory traffic.

    It finds only the change since the last evaluation, so its errors are small shares of one step.
    That is enough to steer by. It never decides that a fit is optimal.
    """

    cdef RowStorage rows, single  # The second has a slot for each column, if there are K outputs.
    cdef FineSketch sketch
    cdef Scratch scratch
    cdef double *earlier  # The residual before the step, and then its change.
    cdef double *levels  # By output: the step's constant part.
    cdef double *moves
    cdef float *steps  # (K, columns), in `unit`s of the codes.
    cdef double unit
    cdef isize part_size
    cdef bint moving, measuring  # What the bands are to do.

    def __init__(self, RowStorage rows, RowStorage single):
        self.rows, self.single, self.sketch, self.scratch = rows, single, single.sketch, Scratch()
        self.earlier, self.levels = self.doubles(rows.n_rows), self.doubles(rows.n_outputs)
        self.moves = self.doubles(rows.work.capacity)
        self.steps = <float *>self.take(rows.work.capacity * sizeof(float))

    cdef inline isize width(self) noexcept nogil:
        return self.single.work.size - self.single.work.lead

    cdef bint pays(self) noexcept nogil:
        """Not if the columns are in the cache anyway."""
        return (self.single.steers_by_sketch and self.width() >= 12
                and 8 * self.width() * self.single.n_rows > 2 * CACHE_BYTES)

    cdef int evaluate(self, const double *coef, double *gradient) except -1 nogil:
        """The last evaluation must have been of the working set's own fit."""
        cdef isize a, j, k, s, width = self.width(), outputs = self.rows.n_outputs
        cdef isize lead = self.rows.work.lead
        cdef const int *columns = self.single.work.column + self.single.work.lead
        cdef double step, cost = outputs * self.single.n_rows * (4 + width / 6.0)
        for k in range(outputs):
            self.levels[k] = coef[k] - self.rows.work.coef[k] if lead else 0
            for a in range(width):
                j, s = columns[a], lead + a * outputs + k
                step = (coef[s] - self.rows.work.coef[s]) * self.single.inverse[j]
                self.levels[k] += step * (self.sketch.centre[j] - self.single.centre[j])
                self.moves[k * width + a] = step * self.sketch.measures[3 * j]
        self.rows.counter.add(Event.quantized_passes)
        self.unit = simd.to_singles(self.moves, outputs * width, self.steps)

        cdef int parts = min(self.rows.team.parts_for(cost), 1 + self.single.n_rows // 512)
        self.part_size = (outputs * (width + 1) + 3 + 15) // 8 * 8  # Dots, sums, and the Totals.
        cdef double *sums = self.scratch.of(parts * self.part_size)
        cdef Totals *totals = <Totals *>(sums + outputs * (width + 1))
        fill(sums, parts * self.part_size, 0)
        self.moving, self.measuring = True, self.is_fused()
        self.rows.team.run(estimate_bands, <void *>self, parts)
        if not self.measuring:
            self.rows.family.evaluate(0, self.rows.n_rows, self.rows.eta, self.rows.residual,
                                      self.rows.curvature, totals)
            self.moving, self.measuring = False, True
            self.rows.team.run(estimate_bands, <void *>self, parts)
        for a in range(1, parts):
            simd.axpy(1, sums + a * self.part_size, sums, self.part_size)
        self.rows.finish(totals, gradient)

        for k in range(outputs):
            step = sums[outputs * width + k]
            if lead:
                gradient[k] = self.rows.work.gradient[k] + step
            for a in range(width):
                j, s = columns[a], lead + a * outputs + k
                gradient[s] = self.rows.work.gradient[s] + self.single.inverse[j] * (
                    sums[k * width + a] * self.sketch.measures[3 * j]
                    + step * (self.sketch.centre[j] - self.single.centre[j]))
        return self.rows.team.tick(cost)

    cdef inline bint is_fused(self) noexcept nogil:
        return self.rows.family.by_bands and self.rows.n_outputs == 1

    cdef void run_bands(self, int part, int parts) noexcept nogil:
        cdef isize n = self.single.n_rows, width = self.width(), outputs = self.rows.n_outputs
        cdef isize k, count, bands = (n + CODE_PADDING - 1) // CODE_PADDING
        cdef isize start = bands * part // parts * CODE_PADDING
        cdef isize stop = min(bands * (part + 1) // parts * CODE_PADDING, n)
        cdef isize height = min(max(CACHE_BYTES // (2 * width), 512), <isize>FINE_RUN)
        cdef double *sums = self.scratch.data + part * self.part_size
        while start < stop:
            count = min(height // CODE_PADDING * CODE_PADDING, stop - start)
            for k in range(outputs if self.moving else 0):
                self.move(k, start, count)
            if self.is_fused():
                self.rows.family.evaluate(start, count, self.rows.eta, self.rows.residual,
                                          self.rows.curvature, <Totals *>(sums + width + 1))
            for k in range(outputs if self.measuring else 0):
                sums[outputs * width + k] += self.measure(k, start, count, sums + k * width)
            start += count

    cdef void move(self, isize output, isize start, isize count) noexcept nogil:
        cdef float change[FINE_RUN]
        cdef isize i, first = output * self.single.n_rows + start
        cdef double *eta = self.rows.eta + first
        cdef double unit = self.unit, level = self.levels[output]
        simd.fine_times(self.sketch.at_row(start), self.sketch.length,
                        self.single.work.column + self.single.work.lead, self.width(),
                        self.steps + output * self.width(), padded(count), change)
        for i in range(count):
            eta[i] += level + unit * change[i]
        copy(self.rows.residual + first, self.earlier + first, count)

    cdef double measure(self, isize output, isize start, isize count, double *dots) noexcept nogil:
        """Add the residual's change's products with the codes, and return its sum."""
        cdef isize first = output * self.single.n_rows + start
        cdef double *fall = self.earlier + first
        simd.axpy(-1, self.rows.residual + first, fall, count)
        self.sketch.add_dots(fall, start, count, self.single.work.column + self.single.work.lead,
                             self.width(), -1, dots)
        return -sum_of(fall, count)
