cdef struct Point:
    isize stop  # The end of its entries.
    double intercept, dev_ratio, kkt


@cython.final
cdef class Record(Owner):
    """The solutions along a path, in the caller's units, holding only what is non-zero."""

    cdef Entry *entries
    cdef isize size, capacity, n_entries, entry_capacity
    cdef Point *points

    cdef int add(self, WorkingSet work, ElasticNet penalty, double dev_ratio,
                 double kkt) except -1 nogil:
        cdef isize s, start = self.n_entries
        if self.size == self.capacity:
            self.capacity = 2 * self.capacity + 128
            self.points = <Point *>self.enlarge(self.points, self.size * sizeof(Point),
                                                self.capacity * sizeof(Point))
        if start + work.size > self.entry_capacity:
            self.entry_capacity = 4 * (start + work.size) + 1024
            self.entries = <Entry *>self.enlarge(self.entries, start * sizeof(Entry),
                                                 self.entry_capacity * sizeof(Entry))
        for s in range(work.lead, work.size):
            if work.coef[s] != 0:
                self.entries[self.n_entries] = Entry(
                    work.column[s], penalty.unscaled(work.column[s], work.coef[s]))
                self.n_entries += 1
        self.points[self.size] = Point(self.n_entries, work.coef[0] if work.lead else 0,
                                       dev_ratio, kkt)
        self.size += 1
        return 0

    cdef tuple export(self, isize n_columns):
        """The columns ever used, their coefficients, and rows of intercept, dev_ratio and kkt."""
        cdef isize i, at = 0, count = 0
        cdef Owner memory = Owner()
        cdef int *place = memory.ints(n_columns)
        memset(place, 0, n_columns * sizeof(int))
        for i in range(self.n_entries):
            count += place[self.entries[i].index] == 0
            place[self.entries[i].index] = 1
        cdef int[::1] columns = np.empty(count, np.intc)
        cdef double[:, ::1] coefs = np.zeros((self.size, count))
        cdef double[:, ::1] table = np.empty((3, self.size))
        count = 0
        for i in range(n_columns):
            if place[i]:
                columns[count], place[i] = i, count
                count += 1
        for i in range(self.size):
            while at < self.points[i].stop:
                coefs[i, place[self.entries[at].index]] = self.entries[at].value
                at += 1
            table[0, i], table[1, i] = self.points[i].intercept, self.points[i].dev_ratio
            table[2, i] = self.points[i].kkt
        return columns.base, coefs.base, table.base
