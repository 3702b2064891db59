cdef struct Candidate:
    double surplus
    int column


cdef int by_surplus(const void *left, const void *right) noexcept nogil:
    cdef const Candidate *a = <const Candidate *>left
    cdef const Candidate *b = <const Candidate *>right
    if a.surplus != b.surplus:
        return -1 if a.surplus > b.surplus else 1
    return a.column - b.column


@cython.final
cdef class Screen(Owner):
    """Proves the columns outside the working set optimal at zero, or nominates them.

    Three tests, each dearer than the last and run only on what it leaves:

    1. A column has norm 1, so its correlation with the residual can have grown by no more than
       the residual's direction has moved since that column was last looked at.
    2. The storage's estimate, with its margin.
    3. The exact product.

    A block of columns goes by its first, and its pull and threshold are taken over its breadth.
    """

    cdef RowStorage storage
    cdef ElasticNet penalty
    cdef isize n_columns, n_outside
    cdef double *bound  # On each column's correlation; -inf if it is not outside.
    cdef double *threshold
    cdef double *inverse_root  # Of each row's weight, or 0.
    cdef double *direction
    cdef double norm
    cdef int *columns
    cdef int *members
    cdef double *values
    cdef double *margins
    cdef Candidate *candidates
    cdef isize n_candidates
    cdef isize n_violators
    cdef double worst  # The largest violation by a column not nominated, as a share of its promise.

    def __init__(self, RowStorage storage, ElasticNet penalty):
        cdef isize j, p = penalty.n_columns, n = storage.n_rows
        cdef const double *weights = storage.family.weights
        self.storage, self.penalty, self.n_columns = storage, penalty, p
        self.bound, self.threshold = self.doubles(p), self.doubles(p)
        self.columns, self.values, self.margins = self.ints(p), self.doubles(p), self.doubles(p)
        self.members = self.ints(p)
        self.candidates = <Candidate *>self.take(p * sizeof(Candidate))
        self.direction, self.inverse_root = self.filled(n, 0), self.doubles(n)
        for j in range(n):
            self.inverse_root[j] = 1 / sqrt(weights[j]) if weights[j] > 0 else 0
        for j in range(p):
            self.bound[j], self.threshold[j] = -INFINITY, 0
            if penalty.is_live(j) and penalty.span(j):
                self.put_outside(j)
                self.threshold[j] = penalty.threshold(j) / penalty.breadth(j)

    cdef inline bint is_outside(self, isize j) noexcept nogil:
        return self.bound[j] > -INFINITY

    cdef inline void put_outside(self, isize j) noexcept nogil:
        self.bound[j] = INFINITY
        self.n_outside += self.penalty.span(j)

    cdef inline void put_inside(self, isize j) noexcept nogil:
        self.bound[j] = -INFINITY
        self.n_outside -= self.penalty.span(j)

    cdef double turn(self) noexcept nogil:
        """Move `direction` to the current residual's, and return how far that is."""
        cdef isize i
        cdef const double *residual = self.storage.residual
        cdef double value, square = 0, distance = 0
        for i in range(self.storage.n_rows):
            square += (residual[i] * self.inverse_root[i]) ** 2
        self.norm = max(sqrt(square), TINY)
        cdef double scale = 1 / self.norm
        for i in range(self.storage.n_rows):
            value = residual[i] * self.inverse_root[i] * scale
            distance += (value - self.direction[i]) ** 2
            self.direction[i] = value
        return sqrt(distance) + 1e-12

    cdef isize list_members(self, isize count) noexcept nogil:
        """Of the listed blocks."""
        cdef isize i, j, total = 0
        for i in range(count):
            j = self.columns[i]
            while j >= 0:
                self.members[total], total = j, total + 1
                j = self.penalty.next_in_block(j)
        return total

    cdef int measure(self, isize count, bint exactly) except -1 nogil:
        """Set the listed blocks' pulls and margins."""
        cdef isize i, j, span, at = 0
        cdef bint single = self.penalty.spans == NULL
        cdef isize total = count if single else self.list_members(count)
        cdef const int *members = self.columns if single else self.members
        self.storage.counter.add(Event.columns_measured if exactly else Event.columns_estimated,
                                 total)
        if exactly:
            fill(self.margins, total, 0)
            self.storage.column_dots(self.storage.residual, members, total, self.values)
        else:
            self.storage.estimate_dots(self.storage.residual, members, total, self.values,
                                       self.margins)
        for i in range(0 if single else count):
            j = self.columns[i]
            span = self.penalty.spans[j]
            self.values[i] = self.penalty.block_pull(j, self.values + at) / self.penalty.breadth(j)
            self.margins[i] = norm_of(self.margins + at, span) / self.penalty.breadth(j)
            at += span
        return 0

    cdef int measure_all(self, double *gradient) except -1 nogil:
        """Write the exact gradient of every column that is outside."""
        cdef isize j, count = 0
        self.turn()
        for j in range(self.n_columns):
            self.columns[count] = j
            count += self.is_outside(j)
        count = self.list_members(count)
        self.storage.column_dots(self.storage.residual, self.members, count, self.values)
        for j in range(count):
            gradient[self.members[j]] = self.values[j]
            if self.penalty.spans == NULL:
                self.bound[self.members[j]] = fabs(self.values[j]) / self.norm
        return 0

    cdef int scan(self, double lam, double entry, isize most) except -1 nogil:
        """Count the violators at `lam`, and nominate up to `most` of the columns that would
        leave zero at the smaller penalty `entry`."""
        cdef isize i, j, count = 0, doubtful = 0
        cdef double drift = self.turn(), scale = 1 / self.norm, level = entry * scale, size
        cdef const int *order = self.storage.order
        for i in range(self.n_columns):
            j = order[i] if order else i
            self.bound[j] += drift
            self.columns[count] = j
            count += self.bound[j] > level * self.threshold[j]
        self.storage.counter.add(Event.screenings)
        self.n_candidates = self.n_violators = 0
        self.measure(count, False)
        for i in range(count):
            j, size = self.columns[i], fabs(self.values[i]) + self.margins[i]
            self.bound[j] = size * scale
            if size <= entry * self.threshold[j]:
                continue
            if self.margins[i] != 0 and not size <= lam * self.threshold[j]:
                self.columns[doubtful] = j
                doubtful += 1
            else:
                self.consider(j, self.values[i], lam, entry)
        if doubtful:
            self.measure(doubtful, True)
        for i in range(doubtful):
            self.bound[self.columns[i]] = fabs(self.values[i]) * scale
            self.consider(self.columns[i], self.values[i], lam, entry)
        self.shortlist(lam, entry, most)
        return self.storage.team.tick(2 * self.n_columns)

    cdef inline void consider(self, isize j, double gradient, double lam,
                              double entry) noexcept nogil:
        cdef double pull = gradient if self.penalty.spans else self.penalty.pull(j, gradient)
        if pull > entry * self.threshold[j] + self.storage.work.floor:
            self.candidates[self.n_candidates] = Candidate(pull - lam * self.threshold[j], j)
            self.n_candidates += 1

    cdef void shortlist(self, double lam, double entry, isize most) noexcept nogil:
        cdef isize i, j
        cdef double surplus, floor = self.storage.work.floor
        if self.n_candidates > most:
            qsort(self.candidates, self.n_candidates, sizeof(Candidate), by_surplus)
        self.worst = 0
        for i in range(self.n_candidates):
            j, surplus = self.candidates[i].column, self.candidates[i].surplus
            if surplus > 0:
                surplus *= self.penalty.breadth(j)
                self.n_violators += surplus > max(self.penalty.term(j, lam).allowed,
                                                  floor * self.penalty.breadth(j))
                if i >= most:
                    self.worst = max(self.worst, kkt_share(self.penalty, j, lam, surplus, floor))
        self.n_candidates = min(self.n_candidates, most)


cdef inline double kkt_share(ElasticNet penalty, isize j, double lam, double violation,
                             double floor) noexcept nogil:
    """A violation as the promise measures it: at most `tol` once it is kept."""
    return violation / max(penalty.promised(j, lam), 64 * floor / penalty.tol)
