cdef struct Panel:
    # A dense matrix less its centre: the caller's array, or packed columns of it.
    const char *data
    isize n_rows, n_columns, stride, row_bytes
    bint by_rows
    const DenseKernels *kernels
    const double *centre


cdef inline Block block_of(const Panel *panel, isize start, isize n_rows, const int *columns,
                           isize count) noexcept nogil:
    return Block(panel.data + start * panel.row_bytes, panel.stride, n_rows, count, columns,
                 panel.centre)


cdef inline Panel columns_of(const Panel *panel, isize start, isize stop) noexcept nogil:
    cdef Panel part = panel[0]
    part.data += start * (panel.row_bytes // panel.stride if panel.by_rows
                          else panel.row_bytes * panel.stride)
    part.centre += start
    part.n_columns = stop - start
    return part


cdef inline Panel panel_of_doubles(const double *data, isize n_rows, isize n_columns,
                                   isize stride, const double *zeros) noexcept nogil:
    return Panel(<const char *>data, n_rows, n_columns, stride, sizeof(double), False,
                 &simd.dense[0][0], zeros)


cdef struct Tile:
    # Gathered rows, laid out as their source is, so that gathering never transposes.
    double *data
    isize n_rows, n_columns, row_step, column_step


cdef inline isize tile_rows(isize n_columns) noexcept nogil:
    """Few enough rows to stay in cache, and enough for BLAS to reach its speed."""
    return min(max(256, 49152 // n_columns // 16 * 16), 2048)


cdef inline Tile tile_for(const Panel *panel, double *data, isize n_rows,
                          isize n_columns) noexcept nogil:
    # One column is laid out alike in both orders, and BLAS must be told its whole length.
    if panel.by_rows and n_columns > 1:
        return Tile(data, n_rows, n_columns, n_columns, 1)
    return Tile(data, n_rows, n_columns, 1, n_rows)


cdef void add_products(const Tile *tile, isize first, double *out, isize stride) noexcept nogil:
    """out[(a - first) * stride + b] += column a . column b, for a >= first and b <= a."""
    cdef bint by_columns = tile.row_step == 1
    cdef char left = b"T" if by_columns else b"N"
    cdef isize step = tile.column_step if by_columns else tile.row_step
    cdef const double *later = tile.data + first * tile.column_step
    gemm(left, b"N" if by_columns else b"T", first, tile.n_columns - first, tile.n_rows, 1,
         tile.data, step, later, step, out, stride)
    syrk(left, tile.n_columns - first, tile.n_rows, 1, later, step, out + first, stride)


cdef struct SummaryPass:
    Panel panel
    const double *weights
    double *sums  # (3, p)
    void *team


cdef void summarise_dense(void *context, int part, int parts) noexcept nogil:
    cdef SummaryPass *task = <SummaryPass *>context
    cdef isize p = task.panel.n_columns, stop = share(p, part + 1, parts), start, n
    cdef isize width = 1024 if task.panel.by_rows else 16  # The running sums stay in cache.
    cdef Panel panel
    cdef Block block
    start, n = share(p, part, parts), task.panel.n_rows
    while start < stop:
        panel = columns_of(&task.panel, start, min(start + width, stop))
        block = block_of(&panel, 0, n, NULL, panel.n_columns)
        panel.kernels.summarise(&block, task.weights, task.sums + start, task.sums + p + start,
                                task.sums + 2 * p + start)
        start += width
        if (<Team>task.team).interrupted(part, n * panel.n_columns):
            return


cdef struct MomentPass:
    Panel panel
    const int *rows
    const isize *bounds
    const double *weights
    const double *response
    const double *ones
    isize n_parts, n_responses, tile_size
    double *scratch
    double *sums
    void *team


cdef void add_rows(const MomentPass *task, const int *rows, isize count, double *scratch,
                   double *sums) noexcept nogil:
    cdef isize i, r, p = task.panel.n_columns, width = p + task.n_responses + 1
    cdef Tile tile = tile_for(&task.panel, scratch + count, count, width)
    cdef double *root = scratch
    cdef double *extra
    for i in range(count):
        root[i] = sqrt(task.weights[rows[i]])
        extra = tile.data + i * tile.row_step + p * tile.column_step
        for r in range(task.n_responses):
            extra[r * tile.column_step] = root[i] * task.response[rows[i] * task.n_responses + r]
        extra[task.n_responses * tile.column_step] = root[i]
    cdef bint unbroken = rows[count - 1] - rows[0] == count - 1
    cdef Block block = block_of(&task.panel, rows[0] if unbroken else 0, count, NULL, p)
    if unbroken:
        rows = NULL
    task.panel.kernels.gather(&block, rows, root, task.ones, tile.data, tile.row_step,
                              tile.column_step)
    add_products(&tile, 0, sums, width)


cdef void dense_moments(void *context, int thread, int threads) noexcept nogil:
    """Take a tile from each part in turn: interleaved folds then share their cache lines."""
    cdef MomentPass *task = <MomentPass *>context
    cdef isize width = task.panel.n_columns + task.n_responses + 1, height = tile_rows(width)
    cdef isize part, count, done = 0
    cdef bint busy = True
    while busy:
        busy = False
        part = thread
        while part < task.n_parts:
            count = min(height, task.bounds[part + 1] - task.bounds[part] - done)
            if count > 0:
                busy = True
                add_rows(task, task.rows + task.bounds[part] + done, count,
                         task.scratch + thread * task.tile_size, task.sums + part * width * width)
                if (<Team>task.team).interrupted(thread, count * width * (1 + width / 16.0)):
                    return
            part += threads
        done += height


@cython.final
cdef class DenseMatrix(Matrix):
    """A float32 or float64 array whose rows or columns are contiguous, read in place."""

    cdef object array
    cdef Panel layout

    def __init__(self, array):
        self.array = array
        self.n_rows, self.n_columns = array.shape
        cdef bint single = array.itemsize == 4
        cdef bint by_rows = array.strides[0] != array.itemsize
        cdef const float[:, :] singles
        cdef const double[:, :] doubles
        if single:
            singles = array
            self.layout.data = <const char *>&singles[0, 0]
        else:
            doubles = array
            self.layout.data = <const char *>&doubles[0, 0]
        self.layout.n_rows, self.layout.n_columns = array.shape
        self.layout.stride = array.strides[0 if by_rows else 1] // array.itemsize
        self.layout.row_bytes = array.strides[0]
        self.layout.by_rows = by_rows
        self.layout.kernels = &simd.dense[single][by_rows]

    cdef Panel less(self, const double *centre) noexcept nogil:
        cdef Panel panel = self.layout
        panel.centre = centre
        return panel

    def summarise(self, weights, Team team):
        # Measured from the heaviest row, a constant column is exactly zero, and the variance
        # cancels by at most a factor of n.
        anchor = self.array[weights.argmax()].astype(np.float64)
        sums = np.zeros((3, self.n_columns))
        cdef SummaryPass task = SummaryPass(self.less(readable(anchor)), readable(weights),
                                            writable(sums.ravel()), <void *>team)
        with nogil:
            team.run(summarise_dense, &task, team.parts_for(self.n_rows * self.n_columns / 2))
        return anchor + sums[0], sums[1] - sums[0] ** 2, sums[2] == 0

    def moments(self, const int[::1] rows, const isize[::1] bounds, weights,
                const double[:, ::1] response, shift, Team team):
        cdef isize n_parts = len(bounds) - 1, width = self.n_columns + response.shape[1] + 1
        cdef int threads = min(n_parts, team.parts_for(len(rows) * width * (1 + width / 16.0)))
        cdef Owner memory = Owner()
        cdef isize tile_size = min(tile_rows(width), len(rows)) * (width + 1)
        sums = np.zeros((n_parts, width, width))
        cdef MomentPass task = MomentPass(
            self.less(readable(shift)), &rows[0], &bounds[0], readable(weights), &response[0, 0],
            memory.filled(width, 1), n_parts, response.shape[1], tile_size,
            memory.doubles(threads * tile_size), writable(sums.ravel()), <void *>team)
        with nogil:
            team.run(dense_moments, &task, threads)
            mirror_each(task.sums, n_parts, width)
        return sums

    def times_vector(self, centre, coef, Team team):
        """(X - centre) @ coef. Every entry is multiplied, so one that is not finite shows."""
        cdef Panel panel = self.less(readable(centre))
        cdef const double *factors = readable(coef)
        cdef double[::1] out = np.zeros(self.n_rows)
        cdef isize start = 0
        cdef Block block
        with nogil:
            while start < self.n_rows:
                block = block_of(&panel, start, min(2048, self.n_rows - start), NULL,
                                 self.n_columns)
                panel.kernels.times(&block, factors, &out[start])
                start += 2048
                team.tick(block.n_rows * self.n_columns / 2.0)
        return out.base

    def times(self, const int[::1] rows, const int[::1] columns, centre,
              const double[:, ::1] coefs, Team team):
        cdef isize k = len(columns), count = len(coefs), start = 0, size
        cdef isize height = min(tile_rows(k), len(rows))
        cdef Owner memory = Owner()
        cdef Panel panel = self.less(readable(centre))
        cdef const double *ones = memory.filled(max(k, height), 1)
        cdef double *scratch = memory.doubles(height * k)
        cdef double[:, ::1] out = np.zeros((count, len(rows)))
        cdef Block block
        cdef Tile tile
        with nogil:
            while start < rows.shape[0]:
                size = min(height, rows.shape[0] - start)
                block = block_of(&panel, 0, size, &columns[0], k)
                tile = tile_for(&panel, scratch, size, k)
                panel.kernels.gather(&block, &rows[start], ones, ones, scratch, tile.row_step,
                                     tile.column_step)
                gemm(b"T" if panel.by_rows else b"N", b"N", size, count, k, 1, scratch,
                     k if panel.by_rows else size, &coefs[0, 0], k, &out[0, start], out.shape[1])
                start += size
                team.tick(size * k * (2 + count / 8.0))
        return out.base
