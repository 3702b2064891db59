@cython.final
cdef class WorkingSet(Owner):
    """The columns that may be non-zero, each in a slot, and the current fit on them.

    The intercept, if there is one, has slot 0.
    """

    cdef isize size, capacity
    cdef isize lead  # 1 with an intercept: the first slot that holds a column of X.
    cdef int *column
    cdef Term *term
    cdef double *coef
    cdef double *gradient
    cdef double floor  # The gradient's rounding error.

    def __init__(self, isize n_columns, bint intercept):
        self.capacity, self.lead = n_columns + intercept, intercept
        self.column = self.ints(self.capacity)
        self.term = <Term *>self.take(self.capacity * sizeof(Term))
        self.coef, self.gradient = self.doubles(self.capacity), self.doubles(self.capacity)
        if intercept:
            self.append(n_columns)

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

    cdef double penalty_at(self, const double *coef) noexcept nogil:
        cdef isize s
        cdef double total = 0
        for s in range(self.size):
            total += (self.term[s].l1 + self.term[s].l2 * fabs(coef[s]) / 2) * fabs(coef[s])
        return total

    cdef double excess(self, const double *coef, const double *gradient) noexcept nogil:
        """The worst violation, as a multiple of what is allowed."""
        cdef isize s
        cdef double worst = 0
        for s in range(self.size):
            worst = max(worst, fabs(force(&self.term[s], coef[s], gradient[s]))
                        / max(self.term[s].allowed, self.floor))
        return worst

    cdef isize count_nonzero(self) noexcept nogil:
        cdef isize s, count = 0
        for s in range(self.lead, self.size):
            count += self.coef[s] != 0
        return count
