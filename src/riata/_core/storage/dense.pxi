cdef isize CACHE_BYTES = 400 * 1024  # Of X, read twice in a row.


cdef struct DotPass:
    Panel panel
    const double *vector
    const int *columns
    isize count
    double *out


cdef void dense_dots(void *context, int part, int parts) noexcept nogil:
    cdef DotPass *task = <DotPass *>context
    cdef isize start = share(task.count, part, parts), stop = share(task.count, part + 1, parts)
    cdef Panel panel = task.panel if task.columns else columns_of(&task.panel, start, stop)
    cdef Block block = block_of(&panel, 0, panel.n_rows,
                                task.columns + start if task.columns else NULL, stop - start)
    fill(task.out + start, stop - start, 0)
    panel.kernels.transpose_times(&block, task.vector, task.out + start, 0)


cdef void dense_evaluation(void *storage, int part, int parts) noexcept nogil:
    (<DenseStorage>storage).evaluate_rows(part, parts)


cdef void dense_products(void *storage, int part, int parts) noexcept nogil:
    (<DenseStorage>storage).multiply_rows(part, parts)


@cython.final
cdef class DenseStorage(RowStorage):
    """Reads a dense matrix in place. Row-major data has its working set packed into columns,
    for as long as that takes a small share of the matrix's memory."""

    cdef DenseMatrix matrix
    cdef Panel source, panel  # `panel` holds the working set: it is the source or the pack.
    cdef int *place  # By slot: the column of `panel`.
    cdef double *pack
    cdef isize pack_capacity
    cdef double *scale  # By slot.
    cdef double *ones
    cdef Scratch scratch
    cdef FineProducts fine
    # The arguments of the pass under way.
    cdef int *support
    cdef double *values
    cdef isize support_size, part_size, first, stride
    cdef double intercept
    cdef const double *weights
    cdef double *out

    def __init__(self, DenseMatrix matrix, Sketch sketch, Family family, centre, inverse,
                 bint intercept, Team team):
        RowStorage.__init__(self, sketch, family, centre, inverse, intercept, team)
        cdef isize n = self.n_rows, p = matrix.n_columns, step = (n + 7) // 8 * 8
        self.matrix, self.scratch = matrix, Scratch()
        self.source = self.panel = matrix.less(self.centre)
        self.place, self.scale = self.ints(p + 1), self.doubles(p + 1)
        self.support, self.values = self.ints(p), self.doubles(p)
        self.ones = self.filled(min(n, 2048), 1)
        if isinstance(sketch, FineSketch):
            self.fine, self.steers_by_sketch = FineProducts(self), True
        if self.source.by_rows:
            self.pack_capacity = min(p, max(p * matrix.array.itemsize // 32, 2**18 // n))
            self.pack = self.doubles(self.pack_capacity * step)
            self.panel = panel_of_doubles(self.pack, n, self.pack_capacity, step,
                                          self.filled(self.pack_capacity, 0))

    cdef void gather(self, const Panel *panel, const int *columns, isize count,
                     const double *scale, double *out, isize step) noexcept nogil:
        """Write whole columns, centred and scaled, `step` apart."""
        cdef isize start
        cdef Block block
        for start in range(0, self.n_rows, 2048):
            block = block_of(panel, start, min(2048, self.n_rows - start), columns, count)
            panel.kernels.gather(&block, NULL, self.ones, scale, out + start, 1, step)

    cdef int admit(self, isize first) except -1 nogil:
        cdef isize s, count, lead = self.work.lead, size = self.work.size
        if self.pack != NULL and size - lead > self.pack_capacity:
            self.release(self.pack)
            self.pack, self.panel, first = NULL, self.source, lead
        for s in range(first, size):
            self.place[s] = s - lead if self.pack else self.work.column[s]
            self.scale[s] = self.inverse[self.work.column[s]]
            if self.steers_by_sketch:  # An outlier may have cost a column its digits.
                self.steers_by_sketch = self.fine.step_of(self.work.column[s]) < 0.02
        if self.pack != NULL:
            for s in range(first, size, 32):
                count = min(32, size - s)
                fill(self.values, count, 1)
                self.gather(&self.source, self.work.column + s, count, self.values,
                            self.pack + (s - lead) * self.panel.stride, self.panel.stride)
                self.team.tick(8 * count * self.n_rows)
        return 0

    cdef void retain(self, const int *kept, isize count) noexcept nogil:
        cdef isize s, lead = self.work.lead
        compact(self.scale, kept, count)
        for s in range(lead, count):
            if self.pack == NULL:
                self.place[s] = self.place[kept[s]]
            elif kept[s] != s:
                copy(self.pack + (kept[s] - lead) * self.panel.stride,
                     self.pack + (s - lead) * self.panel.stride, self.n_rows)

    cdef inline isize width(self) noexcept nogil:
        """The number of columns that a pass reads: rows are only read whole."""
        return self.panel.n_columns if self.panel.by_rows else self.work.size - self.work.lead

    cdef double pass_cost(self) noexcept nogil:
        return (self.n_rows + 60) * self.width() / 4.0

    cdef double products_cost(self) noexcept nogil:
        cdef double per_entry = 1 + self.work.size / (50.0 if self.steers_by_sketch else 20.0)
        return self.n_rows * self.work.size * (per_entry + 10 * self.family.couples_rows)

    cdef void set_coefficients(self, const double *coef, isize first, isize stop) noexcept nogil:
        cdef isize s, lead = max(self.work.lead, first), width = self.width()
        self.intercept = coef[0] if first < lead else 0
        if self.panel.by_rows:
            self.support_size = width
            fill(self.values, width, 0)
            for s in range(lead, stop):
                self.values[self.place[s]] = coef[s] * self.scale[s]
        else:
            self.support_size = 0
            for s in range(lead, stop):
                self.support[self.support_size] = self.place[s]
                self.values[self.support_size] = coef[s] * self.scale[s]
                self.support_size += coef[s] != 0

    cdef int add_slots(self, const double *coef, isize first, isize stop,
                       double *eta) except -1 nogil:
        cdef isize i
        self.set_coefficients(coef, first, stop)
        for i in range(self.n_window if first == 0 else 0):
            eta[self.first_row + i] += self.intercept
        self.predict_rows(self.first_row, self.n_window, eta)
        return self.team.tick(self.n_window * self.support_size / 4.0)

    cdef isize rows_in_cache(self) noexcept nogil:
        return max(CACHE_BYTES // (8 * self.width()), 32) if self.panel.by_rows else self.n_rows

    cdef isize slots_in_cache(self) noexcept nogil:
        if self.panel.by_rows:
            return self.work.size
        return max(CACHE_BYTES // (8 * self.n_rows) // 4 * 4, 4)

    cdef void predict_rows(self, isize start, isize count, double *eta) noexcept nogil:
        cdef Block block = block_of(&self.panel, start, count,
                                    NULL if self.panel.by_rows else self.support, self.support_size)
        self.panel.kernels.times(&block, self.values, eta + start)

    cdef int evaluate(self, const double *coef, double *gradient) except -1 nogil:
        if not self.family.by_bands:
            return RowStorage.evaluate(self, coef, gradient)
        cdef isize s, part, lead = self.work.lead, width = self.width()
        self.counter.add(Event.passes)
        self.set_coefficients(coef, 0, self.work.size)
        cdef double cost = 2 * self.pass_cost() + 4 * self.n_rows
        cdef int parts = min(self.team.parts_for(cost), 1 + self.n_rows // 256)
        self.part_size = (width + 3 + 15) // 8 * 8  # The dots, then the Totals.
        cdef double *sums = self.scratch.of(parts * self.part_size)
        fill(sums, parts * self.part_size, 0)
        self.team.run(dense_evaluation, <void *>self, parts)
        for part in range(1, parts):
            simd.axpy(1, sums + part * self.part_size, sums, width + 3)
        for s in range(lead, self.work.size):
            gradient[s] = sums[self.place[s] if self.panel.by_rows else s - lead] * self.scale[s]
        self.finish(<Totals *>(sums + width), gradient)
        return self.team.tick(cost)

    cdef void evaluate_rows(self, int part, int parts) noexcept nogil:
        """Predict, score and differentiate a band of rows while it is still in the cache."""
        cdef isize start = share(self.n_rows, part, parts), width = self.width(), count
        cdef isize stop = share(self.n_rows, part + 1, parts)
        cdef bint by_rows = self.panel.by_rows
        cdef isize height = min(CACHE_BYTES // (8 * width + 64) // 16 * 16, 2048)
        cdef double *sums = self.scratch.data + part * self.part_size
        cdef Block block
        if by_rows:
            height = max(min(height, 3200 // width // 16 * 16), 16)
        elif height < 64:  # Pieces of columns this short would be slower than two passes.
            height = stop - start
        while start < stop:
            count = min(height, stop - start)
            self.family.begin(start, count, self.intercept, self.eta)
            self.predict_rows(start, count, self.eta)
            self.family.evaluate(start, count, self.eta, self.residual, self.curvature,
                                 <Totals *>(sums + width))
            block = block_of(&self.panel, start, count,
                             NULL if by_rows else self.place + self.work.lead, width)
            self.panel.kernels.transpose_times(&block, self.residual + start, sums,
                                               min(count, stop - start - count))
            start += count

    cdef int dots(self, const Panel *panel, const double *vector, const int *columns, isize count,
                  double *out) except -1 nogil:
        cdef isize i
        cdef DotPass task = DotPass(panel[0], vector + self.first_row, columns, count, out)
        task.panel.data += self.first_row * panel.row_bytes
        task.panel.n_rows = self.n_window
        if panel.by_rows and 12 * count > panel.n_columns:  # Every cache line is read anyway.
            task.columns, task.count = NULL, panel.n_columns
            task.out = self.scratch.of(task.count)
        cdef double cost = self.n_window * task.count * (
            4 if panel.by_rows and task.columns else 0.4)
        self.team.run(dense_dots, &task, self.team.parts_for(cost))
        if task.out != out:
            for i in range(count):
                out[i] = task.out[columns[i]]
        return self.team.tick(cost)

    cdef int column_dots(self, const double *vector, const int *columns, isize count,
                         double *out) except -1 nogil:
        cdef isize i
        self.dots(&self.source, vector, columns, count, out)
        for i in range(count):
            out[i] *= self.inverse[columns[i]]
        return 0

    cdef int range_dots(self, const double *vector, isize first, isize stop,
                        double *out) except -1 nogil:
        cdef isize s
        self.dots(&self.panel, vector, self.place + first, stop - first, out + first)
        for s in range(first, stop):
            out[s] *= self.scale[s]
        return 0

    cdef void write_columns(self, isize first, isize count, double factor,
                            double *out) noexcept nogil:
        cdef isize a
        for a in range(count):
            self.values[a] = factor * self.scale[first + a]
        self.gather(&self.panel, self.place + first, count, self.values, out, self.n_rows)

    cdef int many_dots(self, const double *vectors, isize first, isize count, double *out,
                       isize stride) except -1 nogil:
        if self.steers_by_sketch:
            return self.fine.add(NULL, vectors, first, count, out, stride)
        cdef isize start = 0, n_slots = first + count, height = tile_rows(n_slots)
        cdef double *scratch = self.scratch.of(height * n_slots)
        cdef Block block
        cdef Tile tile
        while start < self.n_rows:
            block = block_of(&self.panel, start, min(height, self.n_rows - start), self.place,
                             n_slots)
            tile = tile_for(&self.panel, scratch, block.n_rows, n_slots)
            self.panel.kernels.gather(&block, NULL, self.ones, self.scale, scratch, tile.row_step,
                                      tile.column_step)
            gemm(b"N" if self.panel.by_rows else b"T", b"N", n_slots, count, block.n_rows, 1,
                 scratch, n_slots if self.panel.by_rows else block.n_rows, vectors + start,
                 self.n_rows, out, stride)
            start += height
        return 0

    cdef int products(self, const double *weights, isize first, double *out,
                      isize stride) except -1 nogil:
        if self.steers_by_sketch:
            return self.fine.add(weights, NULL, first, self.work.size - first,
                                 out + first * stride, stride)
        cdef isize a, part, size = self.work.size, height = min(tile_rows(size), self.n_rows)
        cdef isize tile_size = (size + 1) * height
        cdef int parts = min(self.team.parts_for(self.products_cost() * (size - first) / size),
                             1 + self.n_rows // 256)
        self.weights, self.first, self.stride = weights, first, stride
        self.out, self.part_size = out + first * stride, tile_size + (size - first) * size
        cdef double *scratch = self.scratch.of(tile_size + (parts - 1) * self.part_size)
        self.team.run(dense_products, <void *>self, parts)
        for part in range(1, parts):
            for a in range(size - first):
                simd.axpy(1, scratch + (part - 1) * self.part_size + tile_size + a * size,
                          self.out + a * stride, first + a + 1)
        return 0

    cdef void multiply_rows(self, int part, int parts) noexcept nogil:
        cdef isize i, size = self.work.size, lead = self.work.lead, stride = self.stride
        cdef isize start = share(self.n_rows, part, parts), added = size - self.first
        cdef isize stop = share(self.n_rows, part + 1, parts)
        cdef double *root = self.scratch.data + part * self.part_size
        cdef double *out = self.out
        cdef Block block
        cdef Tile tile
        if part > 0:  # A helper's own sums lie just before its tile.
            out, stride = root - added * size, size
            fill(out, added * size, 0)
        while start < stop:
            block = block_of(&self.panel, start, min(tile_rows(size), stop - start),
                             self.place + lead, size - lead)
            tile = tile_for(&self.panel, root + block.n_rows, block.n_rows, size)
            for i in range(block.n_rows):
                root[i] = sqrt(self.weights[start + i])
                tile.data[i * tile.row_step] = root[i]  # The intercept's column, or overwritten.
            self.panel.kernels.gather(&block, NULL, root, self.scale + lead,
                                      tile.data + lead * tile.column_step, tile.row_step,
                                      tile.column_step)
            add_products(&tile, self.first, out, stride)
            start += block.n_rows
            if self.team.interrupted(part, block.n_rows * size * (1 + added / 16.0)):
                return
