"""The design of a dense X."""

cimport cython
from libc.math cimport sqrt

from ..linalg.blas cimport gemm
from ..linalg.panel cimport (MAX_TILE_ROWS, Panel, Tile, add_products, columns_of, panel_of_doubles,
                             submatrix_of, tile_cost, tile_for, tile_rows)
from ..loss.loss cimport Loss
from ..runtime.basics cimport compact, copy, fill, isize, round_down, round_up
from ..runtime.counter cimport Event
from ..runtime.dispatch cimport Submatrix, Totals, simd
from ..runtime.memory cimport CACHE_LINE, DOUBLES_PER_LINE, FLOATS_PER_LINE, Scratch
from ..runtime.threads cimport Threads, part_start
from ..tuning.machine_values cimport machine
from ..tuning.path_values cimport tuning
from .dense_matrix cimport DenseMatrix
from .design cimport (MAX_WRITTEN, N_TOTALS, Design, HessianRows, Iterate, RowRange, RowValues,
                      Slots)
from .int16_gram cimport Int16Gram
from .int16_passes cimport Int16Gradient, Int16Products
from .quantized cimport Int16Matrix, QuantizedMatrix

cdef enum:
    KERNEL_WIDTH = 4  # The columns that the kernels read side by side.


cdef struct DotPass:
    Panel panel
    const double *vector
    const int *columns
    isize count
    double *out


cdef void dots_part(void *context, int part, int parts) noexcept nogil:
    cdef DotPass *task = <DotPass *>context
    cdef isize start = part_start(task.count, part, parts)
    cdef isize stop = part_start(task.count, part + 1, parts)
    cdef Panel panel = task.panel if task.columns else columns_of(&task.panel, start, stop)
    cdef Submatrix columns = submatrix_of(
        &panel, 0, panel.n_rows, task.columns + start if task.columns else NULL, stop - start)
    fill(task.out + start, stop - start, 0)
    panel.kernels.transpose_times(&columns, task.vector, task.out + start, 0)


cdef void evaluate_part(void *design, int part, int parts) noexcept nogil:
    (<DenseDesign>design).evaluate_rows(part, parts)


cdef void multiply_part(void *design, int part, int parts) noexcept nogil:
    (<DenseDesign>design).multiply_rows(part, parts)


@cython.final
cdef class DenseDesign(Design):
    """Reads a dense matrix in place.

    Row-major data has its slots packed into columns, for as long as that takes a small part of the
    matrix's memory.
    """

    cdef DenseMatrix matrix
    cdef Panel source
    cdef Panel panel  # It holds the slots, and is the source or the pack.
    cdef int *place  # By slot: the column of `panel`.
    cdef double *scale  # By slot.
    cdef double *pack
    cdef isize pack_capacity
    cdef double *ones
    cdef Scratch scratch
    cdef bint approximates  # Steps and Hessians may come from the 16-bit copy.
    cdef bint rounds_products  # That includes `weighted_products`.
    cdef Int16Gram int16_gram
    cdef Int16Products int16_products
    cdef Int16Gradient int16_gradient
    # These are the arguments of the pass under way.
    cdef int *support
    cdef double *coef
    cdef isize support_size, part_size
    cdef double intercept
    cdef void *loss
    cdef RowValues values
    cdef const double *weights
    cdef HessianRows hessian_rows

    def __init__(self, DenseMatrix matrix, QuantizedMatrix quantized, centre, inverse,
                 bint intercept, Threads threads):
        Design.__init__(self, matrix.n_rows, quantized, centre, inverse, intercept, threads)
        cdef isize n = self.n_rows, p = matrix.n_columns
        cdef isize affordable = <isize>(tuning.max_pack_fraction * p * matrix.itemsize
                                        / sizeof(double))
        cdef Int16Matrix steering = None if quantized is None else quantized.for_steering()
        self.matrix = matrix
        self.source = self.panel = matrix.centred(self.slots.centre)
        self.place = self.ints(p + 1)
        self.scale = self.doubles(p + 1)
        self.support = self.ints(max(p, <isize>MAX_WRITTEN))
        self.coef = self.doubles(max(p, <isize>MAX_WRITTEN))
        self.ones = self.filled(min(n, <isize>MAX_TILE_ROWS), 1)
        self.scratch = Scratch()
        if steering is not None:
            self.approximates = self.rounds_products = True
            self.int16_gram = Int16Gram(steering, threads)
            self.int16_gram.attach(&self.slots)
            self.int16_products = Int16Products(steering, threads)
            self.int16_products.attach(&self.slots)
            self.int16_gradient = Int16Gradient(steering, threads)
        self.make_pack(max(affordable, tuning.free_pack_entries // n))

    cdef int make_pack(self, isize n_columns) except -1:
        cdef isize stride = round_up(self.n_rows, DOUBLES_PER_LINE)
        if self.source.by_rows:
            self.pack_capacity = min(self.n_columns, n_columns)
            self.pack = <double *>self.enlarge(self.pack, 0,
                                               self.pack_capacity * stride * sizeof(double))
            self.panel = panel_of_doubles(self.pack, self.n_rows, self.pack_capacity, stride,
                                          self.filled(self.pack_capacity, 0))
        return 0

    cdef int expect_outputs(self) except -1:
        """Each output uses only some columns, and rows can only be read whole. And blocks of the
        Hessian that were each rounded in their own way would not make a semidefinite whole."""
        self.rounds_products = False
        return self.make_pack(self.n_columns)

    cdef void gather(self, const Panel *panel, const int *columns, isize count,
                     const double *scale, RowRange rows, double *out, isize stride) noexcept nogil:
        """Write these rows of some columns, centred and scaled, `stride` apart."""
        cdef isize start = 0
        cdef Submatrix band
        while start < rows.count:
            band = submatrix_of(panel, rows.first + start,
                                min(<isize>MAX_TILE_ROWS, rows.count - start), columns, count)
            panel.kernels.gather(&band, NULL, self.ones, scale, out + start, 1, stride)
            start += MAX_TILE_ROWS

    cdef int load(self, isize first) except -1 nogil:
        cdef isize s, j, count, n_intercepts = self.slots.n_intercepts, size = self.slots.size
        if self.pack != NULL and size - n_intercepts > self.pack_capacity:
            self.release(self.pack)
            self.pack = NULL
            self.panel = self.source
            first = n_intercepts
        for s in range(first, size):
            j = self.slots.column[s]
            self.place[s] = s - n_intercepts if self.pack else j
            self.scale[s] = self.slots.inverse[j]
            if self.approximates:
                self.approximates = self.int16_gram.step_of(j) < tuning.max_int16_step
        while self.pack != NULL and first < size:
            count = min(machine.gather_columns, size - first)
            fill(self.coef, count, 1)
            self.gather(&self.source, self.slots.column + first, count, self.coef,
                        RowRange(0, self.n_rows),
                        self.pack + (first - n_intercepts) * self.panel.stride, self.panel.stride)
            self.threads.poll(machine.scattered_entry_cost * count * self.n_rows)
            first += count
        return 0

    cdef int close_up(self, const int *kept, isize count) except -1 nogil:
        cdef isize s, n_intercepts = self.slots.n_intercepts
        compact(self.scale, kept, count)
        for s in range(n_intercepts, count):
            if self.pack == NULL:
                self.place[s] = self.place[kept[s]]
            elif kept[s] != s:
                copy(self.pack + (kept[s] - n_intercepts) * self.panel.stride,
                     self.pack + (s - n_intercepts) * self.panel.stride, self.n_rows)
        return 0

    cdef inline isize width(self) noexcept nogil:
        """The number of columns that a pass reads. Rows are only read whole."""
        if self.panel.by_rows:
            return self.panel.n_columns
        return self.slots.size - self.slots.n_intercepts

    cdef double pass_cost(self) except -1 nogil:
        return (self.n_rows * machine.dense_entry_cost + machine.dense_column_cost) * self.width()

    cdef double hessian_cost(self, bint couples_rows) except -1 nogil:
        cdef double speed = machine.dense_hessian_speed
        if self.approximates and self.rounds_products:
            speed = machine.float_hessian_speed if couples_rows else machine.int16_hessian_speed
        cdef double per_entry = 1 + self.slots.size / speed
        return self.n_rows * self.slots.size * (per_entry + machine.coupled_row_cost * couples_rows)

    cdef double rounded_products_cost(self) except -1 nogil:
        if not self.approximates:
            return self.hessian_cost(False)
        return self.n_rows * self.slots.size * (1 + self.slots.size / machine.int16_hessian_speed)

    cdef isize rows_in_cache(self) noexcept nogil:
        if not self.panel.by_rows:
            return self.n_rows
        return max(machine.cache_bytes // (<isize>sizeof(double) * self.width()),
                   machine.min_rows_in_cache)

    cdef isize slots_in_cache(self) noexcept nogil:
        if self.panel.by_rows:
            return self.slots.size
        cdef isize fitting = machine.cache_bytes // (<isize>sizeof(double) * self.n_rows)
        return max(round_down(fitting, KERNEL_WIDTH), <isize>KERNEL_WIDTH)

    cdef void set_coefficients(self, const double *coef, isize first, isize stop) noexcept nogil:
        """Put those of some slots in the form that `predict_rows` reads."""
        cdef isize s, start = max(self.slots.n_intercepts, first)
        self.intercept = coef[0] if first < start else 0
        if self.panel.by_rows:
            self.support_size = self.width()
            fill(self.coef, self.support_size, 0)
            for s in range(start, stop):
                self.coef[self.place[s]] = coef[s] * self.scale[s]
        else:
            self.support_size = 0
            for s in range(start, stop):
                self.support[self.support_size] = self.place[s]
                self.coef[self.support_size] = coef[s] * self.scale[s]
                self.support_size += coef[s] != 0

    cdef void predict_rows(self, isize start, isize count, double *eta) noexcept nogil:
        cdef Submatrix band = submatrix_of(
            &self.panel, start, count, NULL if self.panel.by_rows else self.support,
            self.support_size)
        self.panel.kernels.times(&band, self.coef, eta + start)

    cdef int add_product(self, const double *coef, isize first, isize stop, RowRange rows,
                         double *eta) except -1 nogil:
        cdef isize i
        self.set_coefficients(coef, first, stop)
        if first == 0:
            for i in range(rows.first, rows.first + rows.count):
                eta[i] += self.intercept
        self.predict_rows(rows.first, rows.count, eta)
        return self.threads.poll(machine.dense_entry_cost * rows.count * self.support_size)

    cdef int evaluate(self, Loss loss, const double *coef, RowValues values, Totals *totals,
                      double *gradient) except -1 nogil:
        if not loss.is_rowwise:
            return Design.evaluate(self, loss, coef, values, totals, gradient)
        cdef isize s, part, n_intercepts = self.slots.n_intercepts, width = self.width()
        cdef double cost = 2 * self.pass_cost() + machine.loss_row_cost * self.n_rows
        cdef int parts = self.parts_by_rows(cost)
        self.set_coefficients(coef, 0, self.slots.size)
        self.loss = <void *>loss
        self.values = values
        # Each thread sums its products with the columns, and then a Totals.
        self.part_size = round_up(width + N_TOTALS, DOUBLES_PER_LINE) + DOUBLES_PER_LINE
        cdef double *sums = self.scratch.of(parts * self.part_size)
        fill(sums, parts * self.part_size, 0)
        self.threads.run(evaluate_part, <void *>self, parts)
        for part in range(1, parts):
            simd.axpy(1, sums + part * self.part_size, sums, width + N_TOTALS)
        totals[0] = (<Totals *>(sums + width))[0]
        if n_intercepts:
            gradient[0] = totals.residual
        for s in range(n_intercepts, self.slots.size):
            gradient[s] = self.scale[s] * sums[
                self.place[s] if self.panel.by_rows else s - n_intercepts]
        return self.threads.poll(cost)

    cdef int parts_by_rows(self, double cost) noexcept nogil:
        return min(self.threads.parts_for(cost), 1 + self.n_rows // machine.min_rows_per_thread)

    cdef void evaluate_rows(self, int part, int parts) noexcept nogil:
        """Predict, score and differentiate each band of rows while it is still in the cache."""
        cdef isize start = part_start(self.n_rows, part, parts)
        cdef isize stop = part_start(self.n_rows, part + 1, parts)
        cdef isize count, width = self.width(), height = self.band_height(stop - start)
        cdef double *sums = self.scratch.data + part * self.part_size
        cdef const int *columns = NULL if self.panel.by_rows else (self.place
                                                                   + self.slots.n_intercepts)
        cdef Submatrix band
        while start < stop:
            count = min(height, stop - start)
            (<Loss>self.loss).start_eta(start, count, self.intercept, self.values.eta)
            self.predict_rows(start, count, self.values.eta)
            (<Loss>self.loss).evaluate(start, count, self.values.eta, self.values.residual,
                                       self.values.curvature, <Totals *>(sums + width))
            band = submatrix_of(&self.panel, start, count, columns, width)
            self.panel.kernels.transpose_times(&band, self.values.residual + start, sums,
                                               min(count, stop - start - count))
            start += count

    cdef isize band_height(self, isize n_rows) noexcept nogil:
        cdef isize width = self.width()
        cdef isize height = machine.cache_bytes // (<isize>sizeof(double) * width + CACHE_LINE)
        height = min(round_down(height, FLOATS_PER_LINE), <isize>MAX_TILE_ROWS)
        if self.panel.by_rows:
            height = min(height, round_down(machine.row_major_band_entries // width,
                                            FLOATS_PER_LINE))
            return max(height, <isize>FLOATS_PER_LINE)
        return height if height >= machine.min_band_rows else n_rows

    cdef bint reads_every_column(self) except -1 nogil:
        return self.panel.by_rows

    cdef bint estimate_pays(self) noexcept nogil:
        cdef isize width = self.slots.size - self.slots.n_intercepts
        return (self.approximates and width >= tuning.min_columns_to_estimate
                and width * self.n_rows > tuning.min_entries_to_estimate)

    cdef int estimate(self, Loss loss, const Slots *slots, Iterate last, const double *coef,
                      RowValues values, Totals *totals, double *gradient) except -1 nogil:
        return self.int16_gradient.evaluate(loss, slots, last, coef, values, totals, gradient)

    cdef bint stop_approximating(self) noexcept nogil:
        cdef bint did = self.approximates
        self.approximates = False
        return did

    cdef int dots(self, const Panel *panel, const double *vector, const int *columns, isize count,
                  RowRange rows, double *out) except -1 nogil:
        cdef isize i
        cdef DotPass task = DotPass(panel[0], vector + rows.first, columns, count, out)
        task.panel.data += rows.first * panel.row_bytes
        task.panel.n_rows = rows.count
        if panel.by_rows and machine.columns_per_scattered_read * count > panel.n_columns:
            task.columns = NULL
            task.count = panel.n_columns
            task.out = self.scratch.of(task.count)
        cdef double cost = rows.count * task.count * (
            machine.scattered_entry_cost if panel.by_rows and task.columns
            else machine.dense_dot_entry_cost)
        self.threads.run(dots_part, &task, self.threads.parts_for(cost))
        if task.out != out:
            for i in range(count):
                out[i] = task.out[columns[i]]
        return self.threads.poll(cost)

    cdef int column_dots(self, const double *vector, const int *columns, isize count,
                         double *out) except -1 nogil:
        cdef isize i
        self.dots(&self.source, vector, columns, count, RowRange(0, self.n_rows), out)
        for i in range(count):
            out[i] *= self.slots.inverse[columns[i]]
        return 0

    cdef int slot_dots(self, const double *vector, isize first, double *out) except -1 nogil:
        cdef isize s
        self.dots(&self.panel, vector, self.place + first, self.slots.size - first,
                  RowRange(0, self.n_rows), out + first)
        for s in range(first, self.slots.size):
            out[s] *= self.scale[s]
        return 0

    cdef void list_slots(self, const int *slots, isize count) noexcept nogil:
        """Put their places in `support`, and their scales in `coef`."""
        cdef isize a
        for a in range(count):
            self.support[a] = self.place[slots[a]]
            self.coef[a] = self.scale[slots[a]]

    cdef int listed_dots(self, const double *vector, const int *slots, isize count, RowRange rows,
                         double *out) except -1 nogil:
        cdef isize a
        self.list_slots(slots, count)
        self.dots(&self.panel, vector, self.support, count, rows, out)
        for a in range(count):
            out[a] *= self.coef[a]
        return 0

    cdef int write_columns(self, const int *slots, isize count, RowRange rows,
                           double *out) except -1 nogil:
        self.list_slots(slots, count)
        self.gather(&self.panel, self.support, count, self.coef, rows, out, rows.count)
        return 0

    cdef double size_of_data(self) except -1 nogil:
        return <double>sizeof(double) * self.n_rows * self.n_columns

    cdef int many_dots(self, const double *vectors, isize first, isize count, double *out,
                       isize stride) except -1 nogil:
        if self.approximates:
            self.counter.add(Event.quantized_hessians, 1)
            return self.int16_products.add(vectors, first, count, out, stride)
        cdef isize start = 0, n_slots = first + count, height = tile_rows(n_slots)
        cdef double *scratch = self.scratch.of(height * n_slots)
        cdef Submatrix band
        cdef Tile tile
        while start < self.n_rows:
            band = submatrix_of(&self.panel, start, min(height, self.n_rows - start), self.place,
                                n_slots)
            tile = tile_for(&self.panel, scratch, band.n_rows, n_slots)
            self.panel.kernels.gather(&band, NULL, self.ones, self.scale, scratch, tile.row_step,
                                      tile.column_step)
            gemm(b"N" if self.panel.by_rows else b"T", b"N", n_slots, count, band.n_rows, 1,
                 scratch, n_slots if self.panel.by_rows else band.n_rows, vectors + start,
                 self.n_rows, out, stride)
            start += height
        return 0

    cdef int rounded_products(self, const double *weights, HessianRows rows) except -1 nogil:
        if not self.approximates:
            return self.weighted_products(weights, rows)
        self.counter.add(Event.quantized_hessians, 1)
        rows.out += rows.first * rows.stride
        return self.int16_gram.add(weights, rows)

    cdef int weighted_products(self, const double *weights, HessianRows rows) except -1 nogil:
        cdef isize a, part, size = self.slots.size, added = size - rows.first
        if self.approximates and self.rounds_products:
            return self.rounded_products(weights, rows)
        rows.out += rows.first * rows.stride
        cdef isize tile_size = (size + 1) * min(tile_rows(size), self.n_rows)
        cdef int parts = self.parts_by_rows(self.hessian_cost(False) * added / size)
        self.weights = weights
        self.hessian_rows = rows
        self.part_size = tile_size + added * size
        cdef double *scratch = self.scratch.of(tile_size + (parts - 1) * self.part_size)
        self.threads.run(multiply_part, <void *>self, parts)
        for part in range(1, parts):
            for a in range(added):
                simd.axpy(1, scratch + (part - 1) * self.part_size + tile_size + a * size,
                          rows.out + a * rows.stride, rows.first + a + 1)
        return 0

    cdef void multiply_rows(self, int part, int parts) noexcept nogil:
        cdef HessianRows rows = self.hessian_rows
        cdef isize i, size = self.slots.size, n_intercepts = self.slots.n_intercepts
        cdef isize start = part_start(self.n_rows, part, parts), added = size - rows.first
        cdef isize stop = part_start(self.n_rows, part + 1, parts)
        cdef double *root = self.scratch.data + part * self.part_size
        cdef Submatrix band
        cdef Tile tile
        if part > 0:  # A helper's own sums lie just before its tile.
            rows.out = root - added * size
            rows.stride = size
            fill(rows.out, added * size, 0)
        while start < stop:
            band = submatrix_of(&self.panel, start, min(tile_rows(size), stop - start),
                                self.place + n_intercepts, size - n_intercepts)
            tile = tile_for(&self.panel, root + band.n_rows, band.n_rows, size)
            for i in range(band.n_rows):
                root[i] = sqrt(self.weights[start + i])
                tile.data[i * tile.row_step] = root[i]  # Without an intercept it is overwritten.
            self.panel.kernels.gather(&band, NULL, root, self.scale + n_intercepts,
                                      tile.data + n_intercepts * tile.column_step, tile.row_step,
                                      tile.column_step)
            add_products(&tile, rows.first, rows.out, rows.stride)
            start += band.n_rows
            if self.threads.interrupted(part, tile_cost(band.n_rows, size, added)):
                return
