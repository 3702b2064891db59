cdef enum:
    BAND = 1024  # Rows transposed at a time.


cdef struct Entry:
    int index
    double value


cdef struct Columns:
    # Compressed columns, with increasing row indices.
    isize n_rows
    isize *starts
    int *rows
    double *values


cdef inline isize length(const Columns *x, isize j) noexcept nogil:
    return x.starts[j + 1] - x.starts[j]


cdef inline void fetch(const Columns *x, isize j) noexcept nogil:
    cdef isize at = x.starts[j]
    prefetch(x.rows + at)
    prefetch(x.rows + at + 16)
    prefetch(x.values + at)
    prefetch(x.values + at + 8)
    prefetch(x.values + at + 16)


cdef inline double sparse_dot(const Columns *x, isize j, const double *vector) noexcept nogil:
    cdef isize at = x.starts[j], stop = x.starts[j + 1]
    cdef double even = 0, odd = 0
    while at + 1 < stop:
        even += x.values[at] * vector[x.rows[at]]
        odd += x.values[at + 1] * vector[x.rows[at + 1]]
        at += 2
    if at < stop:
        even += x.values[at] * vector[x.rows[at]]
    return even + odd


@cython.final
cdef class RowBands(Owner):
    """Reads compressed columns row by row, transposing a band at a time."""

    cdef Columns matrix
    cdef isize count, capacity
    cdef isize *cursors
    cdef isize starts[BAND + 2]  # Row i of the band is entries[starts[i]:starts[i + 1]].
    cdef Entry *entries

    def __init__(self, isize most_columns):
        self.cursors = <isize *>self.take(most_columns * sizeof(isize))

    cdef void rewind(self, const Columns *matrix, isize count) noexcept nogil:
        self.matrix, self.count = matrix[0], count
        memcpy(self.cursors, matrix.starts, count * sizeof(isize))

    cdef isize read(self, isize first_row) except -1 nogil:
        """Load the next band, which starts at `first_row`, and return its height."""
        cdef isize height = min(<isize>BAND, self.matrix.n_rows - first_row), i, j, at, stop
        cdef const int *rows = self.matrix.rows
        cdef const double *values = self.matrix.values
        cdef isize *starts = self.starts
        memset(starts, 0, sizeof(self.starts))
        for j in range(self.count):
            at, stop = self.cursors[j], self.matrix.starts[j + 1]
            while at < stop and rows[at] < first_row + height:
                starts[rows[at] - first_row + 2] += 1
                at += 1
        for i in range(height):
            starts[i + 2] += starts[i + 1]
        if starts[height + 1] > self.capacity:
            self.capacity = 2 * starts[height + 1]
            self.entries = <Entry *>self.enlarge(self.entries, 0, self.capacity * sizeof(Entry))
        for j in range(self.count):
            at, stop = self.cursors[j], self.matrix.starts[j + 1]
            while at < stop and rows[at] < first_row + height:
                i = rows[at] - first_row + 1
                self.entries[starts[i]] = Entry(j, values[at])
                starts[i] += 1
                at += 1
            self.cursors[j] = at
        return height

    cdef inline void add_row(self, isize i, double factor, isize count,
                             double *out) noexcept nogil:
        """out += factor * the first `count` entries of row i."""
        cdef const Entry *entry = self.entries + self.starts[i]
        cdef isize b
        for b in range(count):
            out[entry[b].index] += factor * entry[b].value

    cdef inline isize add_products(self, isize i, double weight, isize first, double *out,
                                   isize stride) noexcept nogil:
        """out[a * stride + b] += weight x_a x_b for a >= first and b <= a; returns the work."""
        cdef const Entry *entry = self.entries + self.starts[i]
        cdef isize a = self.starts[i + 1] - self.starts[i], work = 4 * a
        while a > 0 and entry[a - 1].index >= first:
            self.add_row(i, weight * entry[a - 1].value, a, out + entry[a - 1].index * stride)
            work += 2 * a
            a -= 1
        return work


@cython.final
cdef class SparseMatrix(Matrix):
    """Compressed columns with sorted, distinct row indices. It never subtracts a centre from an
    entry, so a column whose mean dwarfs its spread must be shifted before it gets here."""

    cdef object arrays
    cdef Columns x
    cdef const int *by_length  # Loops over columns in this order end where the processor expects.

    def __init__(self, csc):
        self.n_rows, self.n_columns = csc.shape
        cdef const isize[::1] starts = np.ascontiguousarray(csc.indptr, np.intp)
        cdef const int[::1] rows = np.ascontiguousarray(csc.indices if csc.nnz else [0], np.intc)
        cdef const double[::1] values = np.ascontiguousarray(csc.data if csc.nnz else [0], float)
        # Sorted only within runs of columns, so that what is kept by column stays in cache.
        quads = np.minimum((np.diff(starts) + 3) // 4, 15)
        keys = (np.arange(self.n_columns) // 1024 * 16 + quads).astype(np.uint16)
        cdef const int[::1] by_length = keys.argsort(kind="stable").astype(np.intc)
        self.arrays, self.by_length = (starts, rows, values, by_length), &by_length[0]
        self.x = Columns(self.n_rows, <isize *>&starts[0], <int *>&rows[0], <double *>&values[0])

    def summarise(self, const double[::1] weights, Team team):
        cdef double[:, ::1] out = np.empty((3, self.n_columns))
        cdef isize j, at, stored, n_weighted = np.count_nonzero(weights)
        cdef double weight, mean, spread, covered, lowest, highest
        with nogil:
            for j in range(self.n_columns):
                mean = spread = covered = stored = 0
                lowest, highest = INFINITY, -INFINITY
                for at in range(self.x.starts[j], self.x.starts[j + 1]):
                    weight = weights[self.x.rows[at]]
                    mean += weight * self.x.values[at]
                    if weight > 0:
                        stored += 1
                        covered += weight
                        lowest = min(lowest, self.x.values[at])
                        highest = max(highest, self.x.values[at])
                for at in range(self.x.starts[j], self.x.starts[j + 1]):
                    weight = weights[self.x.rows[at]]
                    spread += weight * (self.x.values[at] - mean) * (self.x.values[at] - mean)
                if stored < n_weighted:
                    spread += max(1 - covered, 0.0) * mean * mean
                    lowest, highest = min(lowest, 0.0), max(highest, 0.0)
                out[0, j] = lowest if lowest == highest and isfinite(mean) else mean
                out[1, j], out[2, j] = spread, lowest == highest
                team.tick(20 + 8 * length(&self.x, j))
        return out.base[0], out.base[1], out.base[2] == 1

    def moments(self, const int[::1] rows, const isize[::1] bounds, const double[::1] weights,
                const double[:, ::1] response, shift, Team team):
        assert not shift.any()
        cdef isize p = self.n_columns, n_responses = response.shape[1], n_parts = len(bounds) - 1
        cdef isize width = p + n_responses + 1, band, start, i, row, a, b, work
        labels = np.full(self.n_rows, -1, np.intc)
        labels[rows] = np.repeat(np.arange(n_parts, dtype=np.intc), np.diff(bounds))
        cdef const int[::1] part_of = labels
        cdef double[:, :, ::1] sums = np.zeros((n_parts, width, width))
        cdef RowBands bands = RowBands(p)
        cdef double *out
        cdef double factor
        with nogil:
            bands.rewind(&self.x, p)
            for band in range((self.n_rows + BAND - 1) // BAND):
                start = band * BAND
                work = 4 * p
                for i in range(bands.read(start)):
                    row = start + i
                    if part_of[row] < 0:
                        continue
                    out = &sums[part_of[row], 0, 0]
                    work += bands.add_products(i, weights[row], 0, out, width)
                    for a in range(n_responses + 1):
                        factor = weights[row] * (response[row, a] if a < n_responses else 1)
                        bands.add_row(i, factor, bands.starts[i + 1] - bands.starts[i],
                                      out + (p + a) * width)
                        for b in range(a + 1):
                            out[(p + a) * width + p + b] += factor * (
                                response[row, b] if b < n_responses else 1)
                team.tick(work)
            mirror_each(&sums[0, 0, 0], n_parts, width)
        return sums.base

    def times(self, const int[::1] rows, const int[::1] columns, centre, coefs, Team team):
        cdef const double[:, ::1] by_column = np.ascontiguousarray(coefs.T)
        cdef isize count = len(coefs), j, at
        places = np.full(self.n_rows, -1, np.intc)
        places[rows] = np.arange(len(rows), dtype=np.intc)
        cdef const int[::1] place = places
        cdef double[:, ::1] out = np.tile(-(coefs @ centre[columns]), (len(rows), 1))
        with nogil:
            for j in range(columns.shape[0]):
                for at in range(self.x.starts[columns[j]], self.x.starts[columns[j] + 1]):
                    if place[self.x.rows[at]] >= 0:
                        simd.axpy(self.x.values[at], &by_column[j, 0],
                                  &out[place[self.x.rows[at]], 0], count)
                team.tick(length(&self.x, columns[j]) * (4 + count / 4.0))
        return out.base.T


cdef inline void put_entry(Quad *quads, size_t index, int row, double value) noexcept nogil:
    quads[index // 4].row[index % 4], quads[index // 4].value[index % 4] = row, value


cdef inline isize pad_entries(Quad *quads, size_t count, int spare_row) noexcept nogil:
    """Fill the last quad with zeros on a row past the end, and return the number of quads."""
    while count % 4:
        put_entry(quads, count, spare_row, 0)
        count += 1
    return count // 4
