@cython.final
cdef class WorkingSet(Owner):
    """The columns that may be non-zero, each in a slot, and the current fit on them.

    The intercepts, if there are any, have the first slots.
    """

    cdef isize size, capacity
    cdef isize lead  # The number of intercepts.
    cdef int *column
    cdef Term *term
    cdef double *coef
    cdef double *gradient
    cdef double *forces  # From the last call of `excess`.
    cdef double floor  # The gradient's rounding error.

    def __init__(self, isize n_columns, isize n_intercepts):
        self.capacity, self.lead = n_columns + n_intercepts, n_intercepts
        self.forces = self.doubles(self.capacity)
        self.column = self.ints(self.capacity)
        self.term = <Term *>self.take(self.capacity * sizeof(Term))
        self.coef, self.gradient = self.doubles(self.capacity), self.doubles(self.capacity)
        for k in range(n_intercepts):
            self.append(n_columns + k)

    cdef void append(self, int column) noexcept nogil:
        self.column[self.size], self.coef[self.size] = column, 0
        self.size += 1

    cdef void retain(self, const int *kept, isize count) noexcept nogil:
        cdef isize s
        for s in range(count):
            self.column[s], self.term[s] = self.column[kept[s]], self.term[kept[s]]
        compact(self.coef, kept, count)
        compact(self.gradient, kept, count)
        self.size = count

    cdef void price(self, ElasticNet penalty, double lam, isize first) noexcept nogil:
        cdef isize s
        for s in range(first, self.size):
            self.term[s] = penalty.term(self.column[s], lam)
            if not penalty.by_norm:
                continue
            if penalty.span(self.column[s]):  # A group's slots share what its norm is allowed.
                self.term[s].allowed /= penalty.breadth(self.column[s])
            else:
                self.term[s].allowed = self.term[s - 1].allowed

    cdef double penalty_at(self, const double *coef) noexcept nogil:
        cdef isize s
        cdef double total = 0
        for s in range(self.size):
            total += self.term[s].l2 * coef[s] * coef[s] / 2 + self.term[s].l1 * (
                fabs(coef[s]) if self.term[s].span == 1 else norm_of(coef + s, self.term[s].span))
        return total

    cdef double excess(self, const double *coef, const double *gradient) noexcept nogil:
        """The worst violation, as a multiple of what is allowed. A NaN counts as infinite."""
        cdef isize s
        cdef double worst = 0
        all_forces(self.term, coef, gradient, self.size, self.forces)
        for s in range(self.size):
            worst = max(worst, fabs(self.forces[s]) / max(self.term[s].allowed, self.floor))
        return worst if isfinite(sum_of(gradient, self.size)) else INFINITY

    cdef isize count_nonzero(self, isize n_outputs) noexcept nogil:
        """The columns of X that any output uses."""
        cdef isize s, k, count = 0
        cdef bint used
        for s in range(self.lead // n_outputs, self.size // n_outputs):
            used = False
            for k in range(n_outputs):
                used |= self.coef[s * n_outputs + k] != 0
            count += used
        return count
