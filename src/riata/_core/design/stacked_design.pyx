"""The design of several outputs."""

import numpy as np

cimport cython

from ..loss.loss cimport Loss
from ..runtime.basics cimport fill, isize, sum_of
from ..runtime.dispatch cimport Totals
from ..runtime.memory cimport Scratch
from .design cimport Design, HessianRows, Iterate, RowRange, RowValues


@cython.final
cdef class StackedDesign(Design):
    """K outputs on one design, presented as one output on K copies of its rows.

    Its column j K + k is column j's for output k. A column's K copies are added together, so slot
    s here is output s % K of the inner design's slot s // K. Its passes always run over all the
    rows and to the last slot. It builds its Hessian itself, so it has no `weighted_products`, and
    its columns are read through `per_output`.
    """

    cdef Design inner
    cdef isize n_outputs
    cdef bint shares_products  # Every output's block of the Hessian is the same, and no two meet.
    cdef double *values
    cdef double *margins
    cdef int *listed
    cdef double *weights
    cdef Scratch scratch

    def __init__(self, Design inner, Loss loss):
        cdef isize count = loss.n_outputs, capacity = inner.n_columns + inner.slots.n_intercepts
        inverse = np.repeat(inner.arrays[1], count)
        Design.__init__(self, count * inner.n_rows, None, inverse, inverse,
                        count * inner.slots.n_intercepts, inner.threads)
        self.inner = inner
        self.counter = inner.counter
        self.n_outputs = count
        self.shares_products = loss.is_quadratic
        self.values = self.doubles(capacity)
        self.margins = self.doubles(capacity)
        self.listed = self.ints(capacity)
        self.weights = self.doubles(inner.n_rows)
        self.scratch = Scratch()

    cdef Design per_output(self):
        return self.inner

    cdef isize list_inner(self, const int *own, isize count) noexcept nogil:
        """List the inner design's numbers for these columns or slots, and say how many."""
        cdef isize i
        for i in range(count // self.n_outputs):
            self.listed[i] = own[i * self.n_outputs] // self.n_outputs
        return count // self.n_outputs

    cdef int load(self, isize first) except -1 nogil:
        cdef isize count = self.list_inner(self.slots.column + first, self.slots.size - first)
        return self.inner.append(self.listed, count)

    cdef int close_up(self, const int *kept, isize count) except -1 nogil:
        return self.inner.retain(self.listed, self.list_inner(kept, count))

    cdef double pass_cost(self) except -1 nogil:
        return self.n_outputs * self.inner.pass_cost()

    cdef double hessian_cost(self, bint couples_rows) except -1 nogil:
        cdef double count = self.n_outputs
        return self.inner.hessian_cost(False) * (count if self.shares_products
                                                 else count * (count + 1) / 2)

    cdef inline RowRange rows_from(self, isize first) noexcept nogil:
        """Rows go a few at a time, so that all the outputs read them from the cache."""
        return RowRange(first, min(self.inner.rows_in_cache(), self.inner.n_rows - first))

    cdef inline isize end_of_run(self, isize start) noexcept nogil:
        """Slots do too."""
        return min(start + self.inner.slots_in_cache(), self.inner.slots.size)

    cdef int add_product(self, const double *coef, isize first, isize stop, RowRange rows,
                         double *eta) except -1 nogil:
        cdef isize k, s, start, n = self.inner.n_rows
        rows = self.rows_from(0)
        while rows.count:
            start = 0
            while start < self.inner.slots.size:
                stop = self.end_of_run(start)
                for k in range(self.n_outputs):
                    for s in range(start, stop):
                        self.values[s] = coef[s * self.n_outputs + k]
                    self.inner.add_product(self.values, start, stop, rows, eta + k * n)
                start = stop
            rows = self.rows_from(rows.first + rows.count)
        return 0

    cdef int range_dots(self, const double *vector, isize first, isize stop, RowRange rows,
                        double *out) except -1 nogil:
        cdef isize k, s, start, n = self.inner.n_rows
        fill(out + first, stop - first, 0)
        rows = self.rows_from(0)
        while rows.count:
            start = first // self.n_outputs
            while start < self.inner.slots.size:
                stop = self.end_of_run(start)
                for k in range(self.n_outputs):
                    self.inner.range_dots(vector + k * n, start, stop, rows, self.values)
                    for s in range(start, stop):
                        out[s * self.n_outputs + k] += self.values[s]
                start = stop
            rows = self.rows_from(rows.first + rows.count)
        return 0

    cdef inline void interleave(self, const double *values, isize count, isize output,
                                double *out) noexcept nogil:
        cdef isize i
        for i in range(count):
            out[i * self.n_outputs + output] = values[i]

    cdef int column_dots(self, const double *vector, const int *columns, isize count,
                         double *out) except -1 nogil:
        cdef isize k
        count = self.list_inner(columns, count)
        for k in range(self.n_outputs):
            self.inner.column_dots(vector + k * self.inner.n_rows, self.listed, count, self.values)
            self.interleave(self.values, count, k, out)
        return 0

    cdef int estimate_dots(self, const double *vector, const int *columns, isize count,
                           double *estimates, double *margins) except -1 nogil:
        cdef isize k
        count = self.list_inner(columns, count)
        for k in range(self.n_outputs):
            self.inner.estimate_dots(vector + k * self.inner.n_rows, self.listed, count,
                                     self.values, self.margins)
            self.interleave(self.values, count, k, estimates)
            self.interleave(self.margins, count, k, margins)
        return 0

    cdef bint estimate_pays(self) noexcept nogil:
        return self.inner.estimate_pays()

    cdef int estimate(self, Loss loss, Iterate last, const double *coef, RowValues values,
                      Totals *totals, double *gradient) except -1 nogil:
        return self.inner.estimate(loss, last, coef, values, totals, gradient)

    cdef bint stop_approximating(self) noexcept nogil:
        return self.inner.stop_approximating()

    cdef int hessian(self, Loss loss, const double *weights, double total, bint by_bound,
                     HessianRows rows) except -1 nogil:
        cdef isize i, a, b, k, other, count = self.n_outputs, size = self.inner.slots.size
        cdef isize n = self.inner.n_rows, start = rows.first // count
        cdef double *products = self.scratch.of(size * size)
        cdef double sign, factor, value
        for k in range(count):
            for other in range(k + 1):
                sign = loss.hessian_between(k, other, self.weights)
                factor = sum_of(self.weights, n)
                if not sign * factor:
                    continue
                if k == 0 or not self.shares_products:
                    for i in range(n):
                        self.weights[i] /= factor
                    fill(products + start * size, (size - start) * size, 0)
                    self.inner.weighted_products(self.weights, HessianRows(start, products, size))
                factor *= sign / total
                for a in range(start, size):
                    for b in range(a + 1):
                        value = factor * products[a * size + b]
                        rows.out[(a * count + k) * rows.stride + b * count + other] = value
                        if b < a:
                            rows.out[(a * count + other) * rows.stride + b * count + k] = value
        return 0
