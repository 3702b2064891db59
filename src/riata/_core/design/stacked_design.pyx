"""The design of several outputs."""

from libc.string cimport memset

from ..runtime.basics cimport fill, sum_of
from ..runtime.counter cimport Event
from ..runtime.dispatch cimport Totals
from ..tuning.path_values cimport tuning
from .design cimport Iterate, RowValues, Slots, sort_by_output


cdef class StackedDesign(Design):
    """K outputs on one design, presented as one output on K copies of its rows.

    Its column j K + k is column j's for output k, and any of them may have a slot. The inner design
    has one for each column that some output uses. Its passes always run over all the rows and
    slots. It builds its Hessian itself, and its columns are read through `per_output`.
    """

    def __init__(self, Design inner, Loss loss):
        cdef isize count = loss.n_outputs, capacity = inner.n_columns + inner.slots.n_intercepts
        centre, inverse = inner.arrays
        Design.__init__(self, count * inner.n_rows, None, centre, inverse,
                        count * inner.slots.n_intercepts, inner.threads, count)
        self.inner = inner
        inner.expect_outputs()
        self.counter = inner.counter
        self.n_outputs = count
        self.shares_products = loss.is_quadratic
        if loss.shares != NULL:
            self.class_hessian = ClassHessian(self, loss)
        self.inner_slot = self.ints(inner.n_columns)
        self.slot_at = self.ints(capacity * count)
        self.starts = <isize *>self.allocate((count + 2) * sizeof(isize))
        self.listed = self.ints(capacity)
        self.places = self.ints(capacity * count)
        self.values = self.doubles(capacity)
        self.margins = self.doubles(capacity)
        self.scratch = Scratch()
        memset(self.inner_slot, -1, inner.n_columns * sizeof(int))
        for k in range(self.slots.n_intercepts):
            self.slot_at[k] = k

    cdef Design per_output(self):
        return self.inner

    cdef isize slot_per_output(self, isize slot) noexcept nogil:
        if slot < self.slots.n_intercepts:
            return 0
        return self.inner_slot[self.slots.column[slot] // self.n_outputs]

    cdef int load(self, isize first) except -1 nogil:
        cdef isize s, j, count = 0, size = self.inner.slots.size
        for s in range(first, self.slots.size):
            j = self.slots.column[s] // self.n_outputs
            if self.inner_slot[j] < 0:
                self.inner_slot[j] = size + count
                self.listed[count] = j
                count += 1
        memset(self.slot_at + size * self.n_outputs, -1, count * self.n_outputs * sizeof(int))
        self.index_slots(first)
        return self.inner.append(self.listed, count)

    cdef void index_slots(self, isize first) noexcept nogil:
        cdef isize s
        for s in range(first, self.slots.size):
            self.slot_at[self.slot_per_output(s) * self.n_outputs
                         + self.slots.column[s] % self.n_outputs] = s

    cdef int close_up(self, const int *kept, isize count) except -1 nogil:
        cdef isize s, n_kept = 0, first = self.inner.slots.n_intercepts
        cdef int *is_used = self.places
        for s in range(self.inner.slots.size):
            is_used[s] = False
        for s in range(count):
            is_used[self.slot_per_output(s)] = True
        for s in range(self.inner.slots.size):
            if s >= first:
                self.inner_slot[self.inner.slots.column[s]] = n_kept if is_used[s] else -1
            self.listed[n_kept] = s
            n_kept += is_used[s]
        memset(self.slot_at + first * self.n_outputs, -1,
               (n_kept - first) * self.n_outputs * sizeof(int))
        self.index_slots(self.slots.n_intercepts)
        return self.inner.retain(self.listed, n_kept)

    cdef double size_of_data(self) except -1 nogil:
        return self.inner.size_of_data()

    cdef double pass_cost(self) except -1 nogil:
        return self.inner.pass_cost() * self.slots.size / max(self.inner.slots.size, 1)

    cdef RowRange rows_from(self, isize first) noexcept nogil:
        """Rows go a few at a time, so that all the outputs read them from the cache."""
        return RowRange(first, min(self.inner.rows_in_cache(), self.inner.n_rows - first))

    cdef isize end_of_run(self, isize start) noexcept nogil:
        """Slots do too."""
        return min(start + self.inner.slots_in_cache(), self.inner.slots.size)

    cdef int add_product(self, const double *coef, isize first, isize stop, RowRange rows,
                         double *eta) except -1 nogil:
        cdef isize k, s, own, start, n = self.inner.n_rows
        rows = self.rows_from(0)
        while rows.count:
            start = 0
            while start < self.inner.slots.size:
                stop = self.end_of_run(start)
                for k in range(self.n_outputs):
                    for s in range(start, stop):
                        own = self.slot_at[s * self.n_outputs + k]
                        self.values[s] = coef[own] if own >= 0 else 0
                    self.inner.add_product(self.values, start, stop, rows, eta + k * n)
                start = stop
            rows = self.rows_from(rows.first + rows.count)
        return 0

    cdef int slot_dots(self, const double *vector, isize first, double *out) except -1 nogil:
        cdef isize i, k, s, start, stop, count, n = self.inner.n_rows
        cdef RowRange rows = self.rows_from(0)
        fill(out + first, self.slots.size - first, 0)
        while rows.count:
            start = 0
            while start < self.inner.slots.size:
                stop = self.end_of_run(start)
                for k in range(self.n_outputs):
                    count = 0
                    for s in range(start, stop):
                        self.listed[count] = s
                        self.places[count] = self.slot_at[s * self.n_outputs + k]
                        count += self.places[count] >= first
                    if count:
                        self.inner.listed_dots(vector + k * n, self.listed, count, rows,
                                               self.values)
                    for i in range(count):
                        out[self.places[i]] += self.values[i]
                start = stop
            rows = self.rows_from(rows.first + rows.count)
        return 0

    cdef int dots_by_output(self, const double *vector, const int *variables, isize count,
                            double *out, double *margins) except -1 nogil:
        """They are exact, unless there is room for `margins`."""
        cdef isize i, k, size
        cdef const int *places
        sort_by_output(variables, 0, count, self.n_outputs, self.starts, self.places)
        for k in range(self.n_outputs):
            places = self.places + self.starts[k]
            size = self.starts[k + 1] - self.starts[k]
            for i in range(size):
                self.listed[i] = variables[places[i]] // self.n_outputs
            if size and margins:
                self.inner.estimate_dots(vector, self.listed, size, self.values, self.margins)
            elif size:
                self.inner.column_dots(vector, self.listed, size, self.values)
            for i in range(size):
                out[places[i]] = self.values[i]
                if margins:
                    margins[places[i]] = self.margins[i]
            vector += self.inner.n_rows
        return 0

    cdef int column_dots(self, const double *vector, const int *columns, isize count,
                         double *out) except -1 nogil:
        return self.dots_by_output(vector, columns, count, out, NULL)

    cdef int estimate_dots(self, const double *vector, const int *columns, isize count,
                           double *estimates, double *margins) except -1 nogil:
        return self.dots_by_output(vector, columns, count, estimates, margins)

    cdef bint estimate_pays(self) noexcept nogil:
        return self.inner.estimate_pays()

    cdef int estimate(self, Loss loss, const Slots *slots, Iterate last, const double *coef,
                      RowValues values, Totals *totals, double *gradient) except -1 nogil:
        return self.inner.estimate(loss, slots, last, coef, values, totals, gradient)

    cdef bint stop_approximating(self) noexcept nogil:
        cdef bint did = self.inner.stop_approximating() | (self.class_hessian is not None)
        with gil:
            self.class_hessian = None
        return did

    cdef double exact_hessian_cost(self) except -1 nogil:
        cdef double count = self.n_outputs
        return self.inner.hessian_cost(False) * (1 if self.shares_products
                                                 else count * (count + 1) / 2)

    cdef bint approximation_pays(self) except -1 nogil:
        return (self.class_hessian is not None
                and self.exact_hessian_cost() > max(self.class_hessian.cost(self.slots.size),
                                                    tuning.min_cost_to_approximate_hessian))

    cdef double hessian_cost(self, bint couples_rows) except -1 nogil:
        if self.approximation_pays():
            return self.class_hessian.cost(self.slots.size)
        return self.exact_hessian_cost()

    cdef int hessian(self, Loss loss, const double *weights, double total, bint by_bound,
                     HessianRows rows) except -1 nogil:
        if not self.approximation_pays():
            return self.exact_hessian(loss, total, rows)
        self.counter.add(Event.quantized_hessians, 1)
        return self.class_hessian.add(self, weights, total, rows)

    cdef int exact_hessian(self, Loss loss, double total, HessianRows rows) except -1 nogil:
        """Each pair of outputs has its own weights, under which the inner design multiplies."""
        cdef isize i, a, b, k, other, count = self.n_outputs, size = self.inner.slots.size
        cdef isize n = self.inner.n_rows, start = size
        cdef double *products = self.scratch.of(size * size + n)
        cdef double *weights = products + size * size
        cdef double sign, factor
        for a in range(rows.first, self.slots.size):
            start = min(start, self.slot_per_output(a))
        for k in range(count):
            for other in range(k + 1):
                sign = loss.hessian_between(k, other, weights)
                factor = sum_of(weights, n)
                if not sign * factor:
                    continue
                if k == 0 or not self.shares_products:
                    for i in range(n):
                        weights[i] /= factor
                    fill(products + start * size, (size - start) * size, 0)
                    self.inner.weighted_products(weights, HessianRows(start, products, size))
                factor *= sign / total
                for a in range(start, size):
                    for b in range(a + 1):
                        put(rows, self.slot_at[a * count + k], self.slot_at[b * count + other],
                            factor * products[a * size + b])
                        put(rows, self.slot_at[a * count + other], self.slot_at[b * count + k],
                            factor * products[a * size + b])
        return 0


cdef inline void put(HessianRows rows, isize a, isize b, double value) noexcept nogil:
    """Set the entry between two slots, if both exist and it is wanted."""
    if min(a, b) >= 0 and max(a, b) >= rows.first:
        rows.out[max(a, b) * rows.stride + min(a, b)] = value
