"""What all designs share. `design.pxd` describes the interface."""

from libc.string cimport memset

from ..runtime.basics cimport fill, not_implemented, sum_of
from ..runtime.memory cimport readable
from ..runtime.threads cimport part_start
from ..tuning.machine_values cimport machine
from .quantized cimport CodedVector, room_to_code


cdef struct EstimatePass:
    void *quantized
    CodedVector vector
    const int *columns
    isize count
    const double *centre
    const double *inverse
    double *estimates
    double *margins


cdef void estimate_part(void *context, int part, int parts) noexcept nogil:
    cdef EstimatePass *task = <EstimatePass *>context
    cdef isize start = part_start(task.count, part, parts)
    cdef isize stop = part_start(task.count, part + 1, parts)
    (<QuantizedMatrix>task.quantized).estimate_dots(
        &task.vector, task.columns + start, stop - start, task.centre, task.inverse,
        task.estimates + start, task.margins + start)


cdef void sort_by_output(const int *variables, isize first, isize stop, int n_outputs,
                         isize *starts, int *out) noexcept nogil:
    cdef isize i, k
    memset(starts, 0, (n_outputs + 2) * sizeof(isize))
    for i in range(first, stop):
        starts[variables[i] % n_outputs + 2] += 1
    for k in range(n_outputs):
        starts[k + 2] += starts[k + 1]
    for i in range(first, stop):
        k = variables[i] % n_outputs + 1
        out[starts[k]] = i
        starts[k] += 1


cdef class Design(Arena):
    def __init__(self, isize n_rows, QuantizedMatrix quantized, centre, inverse,
                 isize n_intercepts, Threads threads, isize n_outputs=1):
        self.arrays = centre, inverse
        self.threads = threads
        self.counter = WorkCounter()
        self.quantized = quantized
        self.n_rows = n_rows
        self.n_columns = len(inverse) * n_outputs
        self.slots = Slots(size=n_intercepts, n_intercepts=n_intercepts,
                           column=self.ints(self.n_columns + n_intercepts),
                           centre=readable(centre), inverse=readable(inverse))
        if quantized is not None:
            self.coded_vector = self.allocate(room_to_code(n_rows))

    cdef int load(self, isize first) except -1 nogil:
        return not_implemented(self, "load")

    cdef int close_up(self, const int *kept, isize count) except -1 nogil:
        return not_implemented(self, "close_up")

    cdef int add_product(self, const double *coef, isize first, isize stop, RowRange rows,
                         double *eta) except -1 nogil:
        return not_implemented(self, "add_product")

    cdef int slot_dots(self, const double *vector, isize first, double *out) except -1 nogil:
        return not_implemented(self, "slot_dots")

    cdef int listed_dots(self, const double *vector, const int *slots, isize count, RowRange rows,
                         double *out) except -1 nogil:
        return not_implemented(self, "listed_dots")

    cdef int column_dots(self, const double *vector, const int *columns, isize count,
                         double *out) except -1 nogil:
        return not_implemented(self, "column_dots")

    cdef int weighted_products(self, const double *weights, HessianRows rows) except -1 nogil:
        return not_implemented(self, "weighted_products")

    cdef int write_columns(self, const int *slots, isize count, RowRange rows,
                           double *out) except -1 nogil:
        return not_implemented(self, "write_columns")

    cdef double size_of_data(self) except -1 nogil:
        return not_implemented(self, "size_of_data")

    cdef double pass_cost(self) except -1 nogil:
        return not_implemented(self, "pass_cost")

    cdef double hessian_cost(self, bint couples_rows) except -1 nogil:
        return not_implemented(self, "hessian_cost")

    cdef int evaluate(self, Loss loss, const double *coef, RowValues values, Totals *totals,
                      double *gradient) except -1 nogil:
        cdef isize k, height = self.n_rows // loss.n_outputs
        loss.start_eta(0, self.n_rows, 0, values.eta)
        self.add_product(coef, 0, self.slots.size, RowRange(0, self.n_rows), values.eta)
        loss.evaluate(0, self.n_rows, values.eta, values.residual, values.curvature, totals)
        if self.slots.n_intercepts == 1:
            gradient[0] = totals.residual
        else:
            for k in range(self.slots.n_intercepts):
                gradient[k] = sum_of(values.residual + k * height, height)
        return self.slot_dots(values.residual, self.slots.n_intercepts, gradient)

    cdef int hessian(self, Loss loss, const double *weights, double total, bint by_bound,
                     HessianRows rows) except -1 nogil:
        if by_bound or not loss.couples_rows:
            return self.weighted_products(weights, rows)
        cdef isize a, i, count, start = rows.first, n = self.n_rows
        cdef isize batch = min(max(machine.hessian_batch_entries // n, 1),
                               machine.max_hessian_batch)
        cdef double *vectors = self.doubles(batch * n)
        cdef int *slots = self.ints(batch)
        while start < self.slots.size:
            count = min(batch, self.slots.size - start)
            for a in range(count):
                slots[a] = start + a
            self.write_columns(slots, count, RowRange(0, n), vectors)
            for i in range(count * n):
                vectors[i] *= 1 / total
            for a in range(count):
                loss.hessian_product(weights, vectors + a * n)
            self.many_dots(vectors, start, count, rows.out + start * rows.stride, rows.stride)
            self.threads.poll(
                count * n * (machine.hessian_product_row_cost + start * machine.blas_product_cost))
            start += count
        self.release(vectors)
        self.release(slots)
        return 0

    cdef int rounded_products(self, const double *weights, HessianRows rows) except -1 nogil:
        return self.weighted_products(weights, rows)

    cdef double rounded_products_cost(self) except -1 nogil:
        return self.hessian_cost(False)

    cdef int many_dots(self, const double *vectors, isize first, isize count, double *out,
                       isize stride) except -1 nogil:
        cdef isize a
        for a in range(count):
            self.slot_dots(vectors + a * self.n_rows, 0, out + a * stride)
        return 0

    cdef int estimate_dots(self, const double *vector, const int *columns, isize count,
                           double *estimates, double *margins) except -1 nogil:
        if self.quantized is None:
            fill(margins, count, 0)
            return self.column_dots(vector, columns, count, estimates)
        cdef CodedVector coded
        self.quantized.code(vector, self.coded_vector, &coded)
        cdef EstimatePass task = EstimatePass(
            quantized=<void *>self.quantized, vector=coded, columns=columns, count=count,
            centre=self.slots.centre, inverse=self.slots.inverse, estimates=estimates,
            margins=margins)
        cdef double cost = count * self.quantized.column_cost
        self.threads.run(estimate_part, &task, self.threads.parts_for(cost))
        return self.threads.poll(cost)

    cdef isize slots_in_cache(self) noexcept nogil:
        return self.slots.size

    cdef isize rows_in_cache(self) noexcept nogil:
        return self.n_rows

    cdef bint estimate_pays(self) noexcept nogil:
        return False

    cdef int estimate(self, Loss loss, const Slots *slots, Iterate last, const double *coef,
                      RowValues values, Totals *totals, double *gradient) except -1 nogil:
        return not_implemented(self, "estimate")

    cdef bint stop_approximating(self) noexcept nogil:
        return False

    cdef int expect_outputs(self) except -1:
        return 0

    cdef bint reads_every_column(self) except -1 nogil:
        return False

    cdef SparseColumns sparse_columns(self) noexcept nogil:
        return SparseColumns(NULL, NULL, NULL)

    cdef double sparse_hessian_cost(self) noexcept nogil:
        return -1

    cdef int sparse_products(self, isize slot, const double *weights,
                             SparseVector *out) except -1 nogil:
        return not_implemented(self, "sparse_products")

    cdef const int *parents(self) noexcept nogil:
        return NULL

    cdef Design per_output(self):
        return self

    cdef isize slot_per_output(self, isize slot) noexcept nogil:
        return slot

    cdef int append(self, const int *columns, isize count) except -1 nogil:
        cdef isize i, first = self.slots.size
        for i in range(count):
            self.slots.column[first + i] = columns[i]
        self.slots.size += count
        return self.load(first)

    cdef int retain(self, const int *kept, isize count) except -1 nogil:
        cdef isize s
        for s in range(self.slots.n_intercepts, count):
            self.slots.column[s] = self.slots.column[kept[s]]
        self.slots.size = count
        return self.close_up(kept, count)
