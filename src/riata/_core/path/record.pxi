cdef struct Point:
    isize stop  # The end of its entries.
    double dev_ratio, kkt


@cython.final
cdef class Record(Owner):
    """The solutions along a path, in the caller's units, holding only what is non-zero."""

    cdef Entry *entries
    cdef isize size, capacity, n_entries, entry_capacity
    cdef Point *points

    cdef int add(self, WorkingSet work, ElasticNet penalty, double dev_ratio,
                 double kkt) except -1 nogil:
        cdef isize s, start = self.n_entries
        cdef double value
        if self.size == self.capacity:
            self.capacity = 2 * self.capacity + 128
            self.points = <Point *>self.enlarge(self.points, self.size * sizeof(Point),
                                                self.capacity * sizeof(Point))
        if start + work.size > self.entry_capacity:
            self.entry_capacity = 4 * (start + work.size) + 1024
            self.entries = <Entry *>self.enlarge(self.entries, start * sizeof(Entry),
                                                 self.entry_capacity * sizeof(Entry))
        for s in range(work.size):
            if work.coef[s] != 0:
                value = work.coef[s]
                if s >= work.lead:
                    value = penalty.unscaled(work.column[s], value)
                self.entries[self.n_entries] = Entry(work.column[s], value)
                self.n_entries += 1
        self.points[self.size] = Point(self.n_entries, dev_ratio, kkt)
        self.size += 1
        return 0

    cdef tuple export(self, isize p, int n_outputs):
        """The columns ever used; their coefficients (L, K, columns), and the intercepts (L, K);
        and rows of dev_ratio and kkt."""
        cdef isize i, j, k, at = 0, count = 0
        cdef Owner memory = Owner()
        cdef int *place = memory.ints(p + 1)
        memset(place, 0, p * sizeof(int))
        place[p] = 1
        for i in range(self.n_entries):
            j = self.entries[i].index // n_outputs
            count += place[j] == 0
            place[j] = 1
        cdef int[::1] columns = np.empty(count, np.intc)
        cdef double[:, :, ::1] coefs = np.zeros((self.size, n_outputs, count))
        cdef double[:, ::1] intercepts = np.zeros((self.size, n_outputs))
        cdef double[:, ::1] table = np.empty((2, self.size))
        count = 0
        for i in range(p):
            if place[i]:
                columns[count], place[i] = i, count
                count += 1
        for i in range(self.size):
            while at < self.points[i].stop:
                j, k = self.entries[at].index // n_outputs, self.entries[at].index % n_outputs
                if j == p:
                    intercepts[i, k] = self.entries[at].value
                else:
                    coefs[i, k, place[j]] = self.entries[at].value
                at += 1
            table[0, i], table[1, i] = self.points[i].dev_ratio, self.points[i].kkt
        return columns.base, coefs.base, intercepts.base, table.base
