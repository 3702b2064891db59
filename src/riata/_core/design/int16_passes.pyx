"""Hessians and gradients from the 16-bit copy of X, at a quarter of the memory traffic.

They only steer a fit. Neither ever decides that it is optimal.
"""

cimport cython
from libc.stdint cimport int16_t
from libc.string cimport memset

from ..runtime.basics cimport copy, fill, round_down, round_up, sum_of
from ..runtime.dispatch cimport CODE_PADDING, INT16_BATCH, INT16_RUN, simd
from ..runtime.memory cimport DOUBLES_PER_LINE
from ..tuning.machine_values cimport machine
from .design cimport N_TOTALS, sort_by_output
from .quantized cimport padded

cdef enum:
    PRODUCT_RUN = 1024  # A few vectors of this many rows stay in the nearest cache.


cdef class Int16Pass(Arena):
    def __init__(self, Int16Matrix matrix, Threads threads):
        self.matrix = matrix
        self.threads = threads
        self.scratch = Scratch()

    cdef void attach(self, const Slots *slots) noexcept nogil:
        self.slots = slots


cdef void multiply_part(void *hessian, int part, int parts) noexcept nogil:
    (<Int16Products>hessian).multiply(part, parts)


@cython.final
cdef class Int16Products(Int16Pass):
    """Rows of a Hessian that couples the rows, in single precision."""

    cdef int add(self, const double *vectors, isize first, isize count, double *out,
                 isize stride) except -1 nogil:
        """out[a * stride + b] += vector a . slot b, for a < count and b <= first + a."""
        cdef isize a
        cdef double cost = self.matrix.n_rows * count * (
            1 + 2 * (first + count / 2.0) / machine.float_hessian_speed)
        cdef int parts = min(self.threads.parts_for(cost), (count + INT16_BATCH - 1) // INT16_BATCH)
        self.vectors = vectors
        self.first = first
        self.count = count
        self.out = out
        self.stride = stride
        self.part_size = INT16_BATCH * PRODUCT_RUN + INT16_BATCH * padded(first + count)
        self.scratch.of(parts * self.part_size)
        self.threads.run(multiply_part, <void *>self, parts)
        for a in range(count):
            out[a * stride + first + a] *= 1 + JITTER
        return 0

    cdef void multiply(self, int part, int parts) noexcept nogil:
        """The threads take batches of vectors in turn, a run of rows at a time."""
        cdef isize a, b, j, n_rows, batch, size, width, start = 0
        cdef isize n_intercepts = self.slots.n_intercepts
        cdef const int *columns = self.slots.column + n_intercepts
        cdef double *room = self.scratch.data + part * self.part_size
        cdef float *floats = <float *>room
        cdef double *dots = room + INT16_BATCH * PRODUCT_RUN
        cdef double *row
        cdef double units[INT16_BATCH]
        cdef double totals[INT16_BATCH]
        cdef const double *values
        while start < self.matrix.n_rows:
            n_rows = min(<isize>PRODUCT_RUN, self.matrix.n_rows - start)
            batch = part * INT16_BATCH
            while batch < self.count:
                size = min(<isize>INT16_BATCH, self.count - batch)
                width = self.first + batch + size - n_intercepts
                memset(floats, 0, INT16_BATCH * PRODUCT_RUN * sizeof(float))
                for a in range(size):
                    values = self.vectors + (batch + a) * self.matrix.n_rows + start
                    totals[a] = sum_of(values, n_rows)
                    units[a] = simd.to_floats(values, n_rows, floats + a * padded(n_rows))
                simd.int16_products(self.matrix.at_row(start), self.matrix.length, columns, width,
                                    floats, padded(n_rows), dots)
                for a in range(size):
                    row = self.out + (batch + a) * self.stride
                    row[0] += totals[a] * n_intercepts
                    for b in range(self.first + batch + a + 1 - n_intercepts):
                        j = columns[b]
                        row[n_intercepts + b] += (
                            units[a] * self.step_of(j) * dots[b * INT16_BATCH + a]
                            + totals[a] * self.level_of(j))
                batch += parts * INT16_BATCH
                if self.threads.interrupted(
                        part, n_rows * size * (1 + 2 * width / machine.float_hessian_speed)):
                    return
            start += PRODUCT_RUN


cdef void run_part(void *gradient, int part, int parts) noexcept nogil:
    (<Int16Gradient>gradient).run_bands(part, parts)


cdef inline isize n_columns(const Slots *slots) noexcept nogil:
    return slots.size - slots.n_intercepts


@cython.final
cdef class Int16Gradient(Int16Pass):
    """Finds only the change since the last evaluation, so its errors are small parts of a step."""

    cdef int evaluate(self, Loss loss, const Slots *slots, Iterate last, const double *coef,
                      RowValues values, Totals *totals, double *gradient) except -1 nogil:
        cdef isize a, j, k, width = n_columns(slots), outputs = loss.n_outputs
        cdef isize n = self.matrix.n_rows
        cdef double change
        cdef double cost = n * (outputs * machine.loss_row_cost + width * machine.int16_entry_cost)
        self.attach(slots)
        self.loss = <void *>loss
        self.values = values
        self.n_outputs = outputs
        self.list_by_output()
        self.code_step(last.coef, coef)

        # Each thread sums its products with the columns, its changes in the residual, and a Totals.
        cdef int parts = min(self.threads.parts_for(cost), 1 + n // machine.min_int16_band_rows)
        self.part_size = round_up(width + outputs + N_TOTALS, DOUBLES_PER_LINE) + DOUBLES_PER_LINE
        cdef double *sums = self.scratch.of(parts * self.part_size)
        cdef Totals *summed = <Totals *>(sums + width + outputs)
        fill(sums, parts * self.part_size, 0)
        self.moves_eta = True
        self.measures = loss.is_rowwise and outputs == 1  # One pass then does it all.
        self.threads.run(run_part, <void *>self, parts)
        if not self.measures:
            loss.evaluate(0, loss.n_rows, values.eta, values.residual, values.curvature, summed)
            self.moves_eta = False
            self.measures = True
            self.threads.run(run_part, <void *>self, parts)
        for a in range(1, parts):
            simd.axpy(1, sums + a * self.part_size, sums, self.part_size)
        totals[0] = summed[0]

        for k in range(outputs):
            change = sums[width + k]
            if slots.n_intercepts:
                gradient[k] = last.gradient[k] + change
            for a in range(self.starts[k], self.starts[k + 1]):
                j = self.columns[a]
                gradient[self.listed[a]] = (last.gradient[self.listed[a]]
                                            + sums[a] * self.step_of(j) + change * self.level_of(j))
        return self.threads.poll(cost)

    cdef int list_by_output(self) except -1 nogil:
        cdef isize a, outputs = self.n_outputs, capacity = outputs * self.matrix.n_columns
        if self.earlier == NULL:
            self.earlier = self.doubles(outputs * self.matrix.n_rows)
            self.levels = self.doubles(outputs)
            self.starts = <isize *>self.allocate((outputs + 2) * sizeof(isize))
            self.listed = self.ints(capacity)
            self.columns = self.ints(capacity)
            self.moves = self.doubles(capacity)
            self.steps = self.floats(capacity)
        sort_by_output(self.slots.column, self.slots.n_intercepts, self.slots.size, outputs,
                       self.starts, self.listed)
        for a in range(n_columns(self.slots)):
            self.columns[a] = self.slots.column[self.listed[a]] // <int>outputs
        return 0

    cdef void code_step(self, const double *before, const double *after) noexcept nogil:
        """Write the change in the coefficients as multiples of the codes, and a constant."""
        cdef isize a, k
        cdef double step
        for k in range(self.n_outputs):
            self.levels[k] = after[k] - before[k] if self.slots.n_intercepts else 0
            for a in range(self.starts[k], self.starts[k + 1]):
                step = after[self.listed[a]] - before[self.listed[a]]
                self.levels[k] += step * self.level_of(self.columns[a])
                self.moves[a] = step * self.step_of(self.columns[a])
        self.unit = simd.to_floats(self.moves, n_columns(self.slots), self.steps)

    cdef void run_bands(self, int part, int parts) noexcept nogil:
        cdef isize n = self.matrix.n_rows, width = n_columns(self.slots), outputs = self.n_outputs
        cdef isize k, count, n_strips = padded(n) // CODE_PADDING
        cdef isize start = n_strips * part // parts * CODE_PADDING
        cdef isize stop = min(n_strips * (part + 1) // parts * CODE_PADDING, n)
        cdef isize n_read = min(width, self.matrix.n_columns)
        cdef isize height = machine.cache_bytes // (<isize>sizeof(int16_t) * n_read)
        cdef double *sums = self.scratch.data + part * self.part_size
        height = min(max(height, machine.min_int16_band_rows), <isize>INT16_RUN)
        while start < stop:
            count = min(round_down(height, CODE_PADDING), stop - start)
            if self.moves_eta:
                for k in range(outputs):
                    self.move(k, start, count)
            if self.moves_eta and self.measures:
                (<Loss>self.loss).evaluate(start, count, self.values.eta, self.values.residual,
                                           self.values.curvature, <Totals *>(sums + width + 1))
            if self.measures:
                for k in range(outputs):
                    sums[width + k] += self.measure(k, start, count, sums + self.starts[k])
            start += count

    cdef void move(self, isize output, isize start, isize count) noexcept nogil:
        """Add the step to a band of eta, and remember its residual."""
        cdef float change[INT16_RUN]
        cdef isize i, first = output * self.matrix.n_rows + start, at = self.starts[output]
        cdef double *eta = self.values.eta + first
        cdef double unit = self.unit, level = self.levels[output]
        simd.int16_times(self.matrix.at_row(start), self.matrix.length, self.columns + at,
                         self.starts[output + 1] - at, self.steps + at, padded(count), change)
        for i in range(count):
            eta[i] += level + unit * change[i]
        copy(self.values.residual + first, self.earlier + first, count)

    cdef double measure(self, isize output, isize start, isize count, double *dots) noexcept nogil:
        """Add the products of the residual's change with the codes, and return its sum."""
        cdef isize first = output * self.matrix.n_rows + start
        cdef double *fall = self.earlier + first
        simd.axpy(-1, self.values.residual + first, fall, count)
        self.matrix.add_dots(fall, start, count, self.columns + self.starts[output],
                             self.starts[output + 1] - self.starts[output], -1, dots)
        return -sum_of(fall, count)
