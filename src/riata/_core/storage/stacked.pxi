@cython.final
cdef class StackedStorage(RowStorage):
    """K outputs on one matrix, presented as one output on K copies of its rows.

    Variable j K + k is column j's coefficient for output k. A column's K variables are admitted
    together, so slot s here is output s % K of slot s // K in `single`. Its own passes are only
    ever asked to run to the last slot.
    """

    cdef RowStorage single
    cdef double *values
    cdef double *margins
    cdef int *listed
    cdef double *weights
    cdef Scratch scratch

    def __init__(self, RowStorage single, Family family, inverse):
        """`inverse` is by variable."""
        cdef isize capacity = single.work.capacity
        RowStorage.__init__(self, None, family, inverse, inverse, single.work.lead, single.team)
        self.single, self.scratch = single, Scratch()
        self.counter = single.counter
        self.values, self.margins = self.doubles(capacity), self.doubles(capacity)
        self.listed, self.weights = self.ints(capacity), self.doubles(single.n_rows)

    cdef int admit(self, isize first) except -1 nogil:
        cdef isize s, count = self.n_outputs
        for s in range(first // count, self.work.size // count):
            self.single.work.append(self.work.column[s * count] // count)
        return self.single.admit(first // count)

    cdef void retain(self, const int *kept, isize count) noexcept nogil:
        cdef isize s
        count //= self.n_outputs
        for s in range(count):
            self.listed[s] = kept[s * self.n_outputs] // self.n_outputs
        self.single.work.retain(self.listed, count)
        self.single.retain(self.listed, count)

    cdef double pass_cost(self) noexcept nogil:
        return self.n_outputs * self.single.pass_cost()

    cdef double products_cost(self) noexcept nogil:
        cdef double count = self.n_outputs
        return self.single.products_cost() * (count if self.quadratic else count * (count + 1) / 2)

    cdef int add_slots(self, const double *coef, isize first, isize stop,
                       double *eta) except -1 nogil:
        cdef isize k, s, start, size = self.single.work.size, n = self.single.n_rows
        self.single.n_window = 0
        while self.next_window():
            start = 0
            while start < size:
                for k in range(self.n_outputs):
                    for s in range(start, self.run_end(start)):
                        self.values[s] = coef[s * self.n_outputs + k]
                    self.single.add_slots(self.values, start, self.run_end(start), eta + k * n)
                start = self.run_end(start)
        return 0

    cdef bint next_window(self) noexcept nogil:
        """Rows too go a few at a time. After the last of them, the window is whole again."""
        cdef isize n = self.single.n_rows, first = self.single.first_row + self.single.n_window
        self.single.first_row = first % n
        self.single.n_window = min(self.single.rows_in_cache(), n - first) if first < n else n
        return first < n

    cdef inline isize run_end(self, isize start) noexcept nogil:
        """Slots go a few at a time, so that all the outputs read them from the cache."""
        return min(start + self.single.slots_in_cache(), self.single.work.size)

    cdef inline void interleave(self, const double *values, isize count, isize output,
                                double *out) noexcept nogil:
        cdef isize i
        for i in range(count):
            out[i * self.n_outputs + output] = values[i]

    cdef int range_dots(self, const double *vector, isize first, isize stop,
                        double *out) except -1 nogil:
        cdef isize k, s, start
        fill(out + first, stop - first, 0)
        self.single.n_window = 0
        while self.next_window():
            start = first // self.n_outputs
            while start < self.single.work.size:
                stop = self.run_end(start)
                for k in range(self.n_outputs):
                    self.single.range_dots(vector + k * self.single.n_rows, start, stop,
                                           self.values)
                    for s in range(start, stop):
                        out[s * self.n_outputs + k] += self.values[s]
                start = stop
        return 0

    cdef isize list_columns(self, const int *variables, isize count) noexcept nogil:
        cdef isize i
        for i in range(count // self.n_outputs):
            self.listed[i] = variables[i * self.n_outputs] // self.n_outputs
        return count // self.n_outputs

    cdef int column_dots(self, const double *vector, const int *columns, isize count,
                         double *out) except -1 nogil:
        cdef isize k
        count = self.list_columns(columns, count)
        for k in range(self.n_outputs):
            self.single.column_dots(vector + k * self.single.n_rows, self.listed, count,
                                    self.values)
            self.interleave(self.values, count, k, out)
        return 0

    cdef int estimate_dots(self, const double *vector, const int *columns, isize count,
                           double *estimates, double *margins) except -1 nogil:
        cdef isize k
        count = self.list_columns(columns, count)
        for k in range(self.n_outputs):
            self.single.estimate_dots(vector + k * self.single.n_rows, self.listed, count,
                                      self.values, self.margins)
            self.interleave(self.values, count, k, estimates)
            self.interleave(self.margins, count, k, margins)
        return 0

    cdef int hessian(self, const double *weights, isize first, double *out,
                     isize stride) except -1 nogil:
        cdef isize i, a, b, k, other, count = self.n_outputs, size = self.single.work.size
        cdef isize n = self.single.n_rows, start = first // count
        cdef double *block = self.scratch.of(size * size)
        cdef double sign, total, value
        for k in range(count):
            for other in range(k + 1):
                sign = self.family.coupling(k, other, self.weights)
                total = sum_of(self.weights, n)
                if not sign * total:
                    continue
                if k == 0 or not self.quadratic:
                    for i in range(n):
                        self.weights[i] /= total
                    fill(block + start * size, (size - start) * size, 0)
                    self.single.products(self.weights, start, block, size)
                total *= sign / self.frozen_curvature
                for a in range(start, size):
                    for b in range(a + 1):
                        value = total * block[a * size + b]
                        out[(a * count + k) * stride + b * count + other] = value
                        if b < a:
                            out[(a * count + other) * stride + b * count + k] = value
        return 0
