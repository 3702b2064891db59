cdef struct CodedVector:
    void *codes
    double step, norm, error, total


cdef class Sketch(Owner):
    """A coarse copy of the columns less a centre, with the size of each one's error.

    With x = x' + e and v = v' + f, |x.v - x'.v'| <= |e| |v| + |x'| |f|. So a dot product from
    the copy, which is several times quicker, comes with a proven margin.
    """

    cdef object centre_array
    cdef const double *centre
    cdef isize n_rows
    cdef double *measures  # (p, 3): the value of code 1, |e|, and a bound on |x'|
    cdef double column_cost

    cdef void encode(self, const double *vector, CodedVector *out) noexcept nogil:
        """Set the codes, their step and their error."""
        pass

    cdef void coded_dots(self, const void *codes, const int *columns, isize count,
                         double *out) noexcept nogil:
        pass

    cdef CodedVector coded(self, const double *vector, void *room) noexcept nogil:
        cdef CodedVector out = CodedVector(room, 0, sqrt(simd.dot(vector, vector, self.n_rows)), 0,
                                           sum_of(vector, self.n_rows))
        self.encode(vector, &out)
        return out

    cdef void dots(self, const CodedVector *vector, const int *columns, isize count,
                   const double *centre, const double *scale, double *estimates,
                   double *margins) noexcept nogil:
        """Estimate ((x - centre) scale) . vector for each listed column x."""
        cdef isize i, j
        cdef const double *measures
        self.coded_dots(vector.codes, columns, count, estimates)
        for i in range(count):
            j = columns[i]
            measures = self.measures + 3 * j
            estimates[i] = scale[j] * (estimates[i] * measures[0] * vector.step
                                       + (self.centre[j] - centre[j]) * vector.total)
            margins[i] = scale[j] * (measures[1] * vector.norm + measures[2] * vector.error)


cdef struct SketchPass:
    Panel panel
    isize length
    bint is_fine
    int8_t *codes
    double *measures
    const double *ones  # The scales of both the rows and a batch of columns.
    double *scratch
    void *team


cdef inline isize sketch_width(const Panel *panel) noexcept nogil:
    return 128 if panel.by_rows and panel.n_rows <= 1024 else 32 if panel.by_rows else 1


cdef void encode_columns(void *context, int part, int parts) noexcept nogil:
    cdef SketchPass *task = <SketchPass *>context
    cdef isize n = task.panel.n_rows, p = task.panel.n_columns, j, width = sketch_width(&task.panel)
    cdef isize start = share(p, part, parts), stop = share(p, part + 1, parts)
    cdef isize step = task.length + 8
    cdef double *scratch = task.scratch + part * width * step
    cdef double *column
    cdef double *measures
    cdef Panel panel
    cdef Block block
    fill(scratch, width * step, 0)
    while start < stop:
        panel = columns_of(&task.panel, start, min(start + width, stop))
        block = block_of(&panel, 0, n, NULL, panel.n_columns)
        panel.kernels.gather(&block, NULL, task.ones, task.ones, scratch, 1, step)
        for j in range(panel.n_columns):
            column, measures = scratch + j * step, task.measures + 3 * (start + j)
            measures[2] = sqrt(simd.dot(column, column, task.length))
            measures[0] = simd.encode(task.is_fine, column, task.length,
                                      task.codes + ((start + j) * task.length << task.is_fine))
            measures[1] = sqrt(simd.dot(column, column, task.length))
            measures[2] += measures[1]
        start += width
        if (<Team>task.team).interrupted(part, n * width):
            return


cdef inline isize padded(isize n_rows) noexcept nogil:
    return (n_rows + CODE_PADDING - 1) // CODE_PADDING * CODE_PADDING


cdef class DenseSketch(Sketch):
    """In 8 bits: an eighth of the memory traffic."""

    cdef isize length
    cdef int8_t *codes

    def __init__(self, DenseMatrix matrix, centre, Team team, bint is_fine=False):
        self.centre_array, self.centre = centre, readable(centre)
        self.n_rows, self.column_cost = matrix.n_rows, 10 + matrix.n_rows / 16.0
        self.length = padded(self.n_rows)
        self.codes = <int8_t *>self.take(self.length * matrix.n_columns << is_fine)
        self.measures = self.doubles(3 * matrix.n_columns)
        cdef Owner memory = Owner()
        cdef Panel panel = matrix.less(self.centre)
        cdef int parts = team.parts_for(self.n_rows * matrix.n_columns)
        cdef isize width = sketch_width(&panel)
        cdef SketchPass task = SketchPass(
            panel, self.length, is_fine, self.codes, self.measures,
            memory.filled(max(self.length, width), 1),
            memory.doubles(parts * width * (self.length + 8)), <void *>team)
        with nogil:
            team.run(encode_columns, &task, parts)

    cdef void encode(self, const double *vector, CodedVector *out) noexcept nogil:
        cdef isize i
        cdef int16_t *codes = <int16_t *>out.codes
        cdef double scaled, errors = 0, largest = TINY
        for i in range(self.n_rows):
            largest = max(largest, fabs(vector[i]))
        cdef double inverse = CODE_RANGE / largest
        for i in range(self.n_rows):
            scaled = vector[i] * inverse
            codes[i] = <int16_t>(scaled + copysign(0.5, scaled))
            errors += (scaled - codes[i]) ** 2
        memset(codes + self.n_rows, 0, (self.length - self.n_rows) * sizeof(int16_t))
        out.step, out.error = 1 / inverse, sqrt(errors) / inverse

    cdef void coded_dots(self, const void *codes, const int *columns, isize count,
                         double *out) noexcept nogil:
        simd.coded_dots(self.codes, self.length, columns, count, <const int16_t *>codes, out)


@cython.final
cdef class FineSketch(DenseSketch):
    """In 16 bits, which is close enough to steer by, and to screen tall data with."""

    def __init__(self, DenseMatrix matrix, centre, Team team):
        DenseSketch.__init__(self, matrix, centre, team, True)
        for j in range(matrix.n_columns):  # The rounding of a run's sum, counted as the column's.
            self.measures[3 * j + 1] += FINE_RUN * FLT_EPSILON * self.measures[3 * j + 2]

    cdef inline const int16_t *at_row(self, isize row) noexcept nogil:
        return <const int16_t *>self.codes + row

    cdef void add_dots(self, const double *vector, isize start, isize n_rows, const int *columns,
                       isize count, double scale, double *out) noexcept nogil:
        """For one run of rows."""
        cdef float singles[FINE_RUN]
        scale *= simd.to_singles(vector, n_rows, singles)
        memset(singles + n_rows, 0, (padded(n_rows) - n_rows) * sizeof(float))
        simd.fine_dots(self.at_row(start), self.length, columns, count, singles, padded(n_rows),
                       scale, out)

    cdef void encode(self, const double *vector, CodedVector *out) noexcept nogil:
        out.codes, out.step = <void *>vector, 1

    cdef void coded_dots(self, const void *codes, const int *columns, isize count,
                         double *out) noexcept nogil:
        cdef isize start = 0
        fill(out, count, 0)
        while start < self.n_rows:
            self.add_dots(<const double *>codes + start, start,
                          min(<isize>FINE_RUN, self.n_rows - start), columns, count, 1, out)
            start += FINE_RUN


@cython.final
cdef class SparseSketch(Sketch):
    """In single precision, uncentred, and stored in the order in which a scan reads it."""

    cdef Quad *quads
    cdef isize *spans  # (p, 2)

    def __init__(self, SparseMatrix matrix):
        cdef isize i, j, at, used = 0, p = matrix.n_columns
        cdef const Columns *x = &matrix.x
        cdef double largest, norm, value
        self.n_rows, self.column_cost = matrix.n_rows, 10 + x.starts[p] / <double>p
        self.centre, self.measures = self.filled(p, 0), self.doubles(3 * p)
        self.quads = <Quad *>self.take((x.starts[p] // 4 + p) * sizeof(Quad))
        self.spans = <isize *>self.take(2 * p * sizeof(isize))
        with nogil:
            for i in range(p):
                j, largest, norm = matrix.by_length[i], TINY, 0
                fetch(x, matrix.by_length[min(i + 8, p - 1)])
                for at in range(x.starts[j], x.starts[j + 1]):
                    largest = max(largest, fabs(x.values[at]))
                for at in range(x.starts[j], x.starts[j + 1]):
                    value = x.values[at] * (1 / largest)
                    put_entry(self.quads + used, at - x.starts[j], x.rows[at], value)
                    norm += value * value
                self.spans[2 * j] = used
                used += pad_entries(self.quads + used, length(x, j), self.n_rows)
                self.spans[2 * j + 1], norm = used, sqrt(norm) * largest
                # The rounding of both factors and of the sum, all counted as the column's.
                self.measures[3 * j], self.measures[3 * j + 2] = largest, norm
                self.measures[3 * j + 1] = norm * FLT_EPSILON * (4 + length(x, j) // 4)

    cdef void encode(self, const double *vector, CodedVector *out) noexcept nogil:
        out.step = simd.to_singles(vector, self.n_rows, <float *>out.codes)
        (<float *>out.codes)[self.n_rows] = 0

    cdef void coded_dots(self, const void *codes, const int *columns, isize count,
                         double *out) noexcept nogil:
        cdef isize i, line
        cdef const isize *span
        cdef const Quad *ahead
        for i in range(count):
            ahead = self.quads + self.spans[2 * columns[min(i + 24, count - 1)]]
            for line in range(4):
                prefetch(ahead + 2 * line)
            span = self.spans + 2 * columns[i]
            out[i] = quads_dot(self.quads + span[0], self.quads + span[1], <const float *>codes)
