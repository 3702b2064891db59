cdef struct SparseDotPass:
    const Columns *x
    const double *vector
    const int *columns  # NULL for a run of columns from `first`.
    isize first, count
    double *out


cdef void sparse_dots(void *context, int part, int parts) noexcept nogil:
    cdef SparseDotPass *task = <SparseDotPass *>context
    cdef isize i, stop = share(task.count, part + 1, parts)
    for i in range(share(task.count, part, parts), stop):
        if task.columns:
            fetch(task.x, task.columns[min(i + 8, stop - 1)])
        task.out[i] = sparse_dot(task.x, task.columns[i] if task.columns else task.first + i,
                                 task.vector)


@cython.final
cdef class SparseStorage(RowStorage):
    """Packs the working set's columns, scaled, and centres them implicitly:
    (x - centre) . v = x . v - centre sum(v)."""

    cdef SparseMatrix matrix
    cdef Columns pack  # By slot; the intercept's is empty.
    cdef double *shift  # By slot: the scaled centre.
    cdef isize capacity
    cdef RowBands bands
    cdef Scratch scratch

    def __init__(self, SparseMatrix matrix, Sketch sketch, Family family, centre, inverse,
                 bint intercept, Team team):
        RowStorage.__init__(self, sketch, family, centre, inverse, intercept, team)
        self.matrix, self.order = matrix, matrix.by_length
        self.bands, self.scratch = RowBands(self.work.capacity), Scratch()
        self.shift = self.doubles(self.work.capacity)
        self.pack.n_rows = self.n_rows
        self.pack.starts = <isize *>self.take((self.work.capacity + 1) * sizeof(isize))
        self.pack.starts[0] = self.pack.starts[1] = 0

    cdef inline isize n_entries(self) noexcept nogil:
        return self.pack.starts[self.work.size]

    cdef int admit(self, isize first) except -1 nogil:
        cdef isize s, i, j, used = self.pack.starts[first], size = self.work.size
        cdef const Columns *x = &self.matrix.x
        for s in range(first, size):
            self.pack.starts[s + 1] = self.pack.starts[s] + length(x, self.work.column[s])
        if self.n_entries() > self.capacity:
            self.capacity = min(4 * self.n_entries(), x.starts[self.matrix.n_columns])
            self.pack.rows = <int *>self.enlarge(self.pack.rows, used * sizeof(int),
                                                 self.capacity * sizeof(int))
            self.pack.values = <double *>self.enlarge(self.pack.values, used * sizeof(double),
                                                      self.capacity * sizeof(double))
        for s in range(first, size):
            fetch(x, self.work.column[min(s + 8, size - 1)])
            j, used = self.work.column[s], self.pack.starts[s]
            self.shift[s] = self.centre[j] * self.inverse[j]
            for i in range(length(x, j)):
                self.pack.rows[used + i] = x.rows[x.starts[j] + i]
                self.pack.values[used + i] = x.values[x.starts[j] + i] * self.inverse[j]
        return 0

    cdef void retain(self, const int *kept, isize count) noexcept nogil:
        cdef isize s, start, size, used = 0
        compact(self.shift, kept, count)
        for s in range(count):
            start, size = self.pack.starts[kept[s]], length(&self.pack, kept[s])
            memmove(self.pack.rows + used, self.pack.rows + start, size * sizeof(int))
            memmove(self.pack.values + used, self.pack.values + start, size * sizeof(double))
            self.pack.starts[s] = used
            used += size
        self.pack.starts[count] = used

    cdef double pass_cost(self) noexcept nogil:
        return 1.5 * self.n_entries() + 10.0 * self.work.size

    cdef double products_cost(self) noexcept nogil:
        cdef double entries = self.n_entries()
        if self.family.couples_rows:
            return self.work.size * (self.pass_cost() + 10.0 * self.n_rows)
        return entries * (10 + entries / self.n_rows) + self.work.size ** 2

    cdef int add_slots(self, const double *coef, isize first, isize stop,
                       double *eta) except -1 nogil:
        cdef isize s, at, lead = max(self.work.lead, first)
        cdef Columns pack = self.pack
        cdef double value = simd.dot(coef + lead, self.shift + lead, stop - lead)
        value = (coef[0] if first < lead else 0) - value
        for at in range(self.n_rows):
            eta[at] += value
        for s in range(lead, stop):
            value = coef[s]
            if value != 0:
                for at in range(pack.starts[s], pack.starts[s + 1]):
                    eta[pack.rows[at]] += value * pack.values[at]
        return 0

    cdef void write_columns(self, isize first, isize count, double factor,
                            double *out) noexcept nogil:
        cdef isize a, at
        fill(out, count * self.n_rows, 0)
        for a in range(count):
            for at in range(self.pack.starts[first + a], self.pack.starts[first + a + 1]):
                out[a * self.n_rows + self.pack.rows[at]] = factor * self.pack.values[at]

    cdef int dots(self, SparseDotPass task, double cost) except -1 nogil:
        self.team.run(sparse_dots, &task, self.team.parts_for(cost))
        return self.team.tick(cost + 4 * self.n_rows)

    cdef int range_dots(self, const double *vector, isize first, isize stop,
                        double *out) except -1 nogil:
        cdef isize count = stop - first
        self.dots(SparseDotPass(&self.pack, vector, NULL, first, count, out + first),
                  2 * (self.pack.starts[stop] - self.pack.starts[first]))
        simd.axpy(-sum_of(vector, self.n_rows), self.shift + first, out + first, count)
        return 0

    cdef int column_dots(self, const double *vector, const int *columns, isize count,
                         double *out) except -1 nogil:
        cdef isize i, p = self.matrix.n_columns
        cdef double total = sum_of(vector, self.n_rows)
        self.dots(SparseDotPass(&self.matrix.x, vector, columns, 0, count, out),
                  count * (20 + 2.0 * self.matrix.x.starts[p] / p))
        for i in range(count):
            out[i] = (out[i] - self.centre[columns[i]] * total) * self.inverse[columns[i]]
        return 0

    cdef int products(self, const double *weights, isize first, double *out,
                      isize stride) except -1 nogil:
        cdef isize a, b, i, band, work, lead = self.work.lead, size = self.work.size
        self.bands.rewind(&self.pack, size)
        for band in range((self.n_rows + BAND - 1) // BAND):
            work = 4 * size
            for i in range(self.bands.read(band * BAND)):
                if weights[band * BAND + i] > 0:
                    work += self.bands.add_products(i, weights[band * BAND + i], first, out, stride)
            self.team.tick(work)
        # From raw products to centred ones. The weights sum to 1.
        cdef double *mean = self.scratch.of(size)
        self.slot_dots(weights, lead, mean)
        if lead and first == 0:
            out[0] = 1
        for a in range(max(first, lead), size):
            if lead:
                out[a * stride] = mean[a]
            for b in range(lead, a + 1):
                out[a * stride + b] -= (self.shift[a] * (mean[b] + self.shift[b])
                                        + self.shift[b] * mean[a])
        return 0
