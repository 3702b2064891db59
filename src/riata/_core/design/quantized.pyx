"""Copies of X in fewer bits, whose dot products come with a proven margin of error."""

import numpy as np

cimport cython
from libc.float cimport DBL_EPSILON, FLT_EPSILON
from libc.math cimport copysign, fabs, sqrt
from libc.string cimport memset

from ..linalg.panel cimport Panel, columns_of, submatrix_of
from ..runtime.basics cimport TINY, fill, not_implemented, sum_of
from ..runtime.dispatch cimport CODE_RANGE, INT16_RUN, Quad, Submatrix, quads_dot, simd
from ..runtime.memory cimport CACHE_LINE, DOUBLES_PER_LINE, prefetch, readable, writable
from ..runtime.threads cimport Threads, part_start
from ..tuning.machine_values cimport machine
from .csc cimport COLUMNS_AHEAD, QUAD, Csc, column_length, pad_entries, prefetch_column, put_entry
from .dense_matrix cimport DenseMatrix
from .sparse_matrix cimport SparseMatrix


cdef class QuantizedMatrix(Arena):
    """A rounded copy of X's columns less a centre, with the size of each one's error.

    With x = x' + e and v = v' + f, |x.v - x'.v'| <= |e| |v| + |x'| |f|. So a dot product from the
    copy, which is several times quicker, comes with a proven margin.
    """

    cdef int encode(self, const double *vector, CodedVector *out) except -1 nogil:
        return not_implemented(self, "encode")

    cdef int coded_dots(self, const void *codes, const int *columns, isize count,
                        double *out) except -1 nogil:
        return not_implemented(self, "coded_dots")

    cdef Int16Matrix for_steering(self):
        """This copy, if it has the digits for Newton's steps and Hessians; otherwise None."""
        return None

    cdef int code(self, const double *vector, void *room, CodedVector *out) except -1 nogil:
        out[0] = CodedVector(codes=room, step=0, norm=sqrt(simd.dot(vector, vector, self.n_rows)),
                             error=0, total=sum_of(vector, self.n_rows))
        return self.encode(vector, out)

    cdef int estimate_dots(self, const CodedVector *vector, const int *columns, isize count,
                           const double *centre, const double *scale, double *estimates,
                           double *margins) except -1 nogil:
        """Estimate ((x - centre) scale) . vector for each listed column x."""
        cdef isize i, j
        cdef const ColumnCode *column
        self.coded_dots(vector.codes, columns, count, estimates)
        for i in range(count):
            j = columns[i]
            column = self.columns + j
            estimates[i] = scale[j] * (estimates[i] * column.step * vector.step
                                       + (self.centre[j] - centre[j]) * vector.total)
            margins[i] = scale[j] * (column.error * vector.norm + column.norm * vector.error)
        return 0

    def dots_and_margins(self, vector, centre, scale):
        """Python's access to `estimate_dots`, for all the columns, by which it is tested alone."""
        cdef const int[::1] columns = np.arange(len(centre), dtype=np.intc)
        cdef Arena memory = Arena()
        cdef CodedVector coded
        estimates, margins = np.empty((2, len(columns)))
        self.code(readable(vector), memory.allocate(room_to_code(self.n_rows)), &coded)
        self.estimate_dots(&coded, &columns[0], len(columns), readable(centre), readable(scale),
                           writable(estimates), writable(margins))
        return estimates, margins


cdef struct EncodingPass:
    Panel panel
    isize length, width  # A padded column's rows, and the columns that are gathered at a time.
    bint is_int16
    int8_t *codes
    ColumnCode *columns
    double *centre  # It starts as that of the panel.
    const double *ones  # The scales of both the rows and a batch of columns.
    double *scratch
    void *threads


cdef void encode_columns(void *context, int part, int parts) noexcept nogil:
    cdef EncodingPass *task = <EncodingPass *>context
    cdef isize j, n = task.panel.n_rows, p = task.panel.n_columns
    cdef isize start = part_start(p, part, parts), stop = part_start(p, part + 1, parts)
    cdef isize stride = task.length + DOUBLES_PER_LINE
    cdef double *scratch = task.scratch + part * task.width * stride
    cdef double mean
    cdef double *values
    cdef ColumnCode *column
    cdef Panel panel
    cdef Submatrix batch
    fill(scratch, task.width * stride, 0)
    while start < stop:
        panel = columns_of(&task.panel, start, min(start + task.width, stop))
        batch = submatrix_of(&panel, 0, n, NULL, panel.n_columns)
        panel.kernels.gather(&batch, NULL, task.ones, task.ones, scratch, 1, stride)
        for j in range(panel.n_columns):
            values = scratch + j * stride
            column = task.columns + start + j
            column.norm = sqrt(simd.dot(values, values, task.length))
            column.step = simd.encode(task.is_int16, values, task.length,
                                      task.codes + ((start + j) * task.length << task.is_int16))
            column.norm += sqrt(simd.dot(values, values, task.length))
            # Equal values round alike, so in a column of mostly zeros the errors share a mean.
            mean = sum_of(values, n) / n
            task.centre[start + j] += mean
            simd.axpy(-mean, task.ones, values, n)
            column.error = (sqrt(simd.dot(values, values, n))
                            + DBL_EPSILON * sqrt(n) * fabs(task.centre[start + j]))
        start += task.width
        if (<Threads>task.threads).interrupted(part, n * task.width):
            return


cdef isize gathering_width(const Panel *panel) noexcept nogil:
    if not panel.by_rows:
        return 1
    if panel.n_rows <= machine.max_rows_for_wide_gather:
        return machine.wide_gather_columns
    return machine.gather_columns


cdef class Int8Matrix(QuantizedMatrix):
    """A dense X in 8 bits, which is an eighth of the memory traffic."""

    def __init__(self, DenseMatrix matrix, centre, Threads threads, bint is_int16=False):
        self.centre_array = np.array(centre)
        self.centre = readable(self.centre_array)
        self.n_rows = matrix.n_rows
        self.n_columns = matrix.n_columns
        self.column_cost = machine.sparse_column_cost + machine.coded_entry_cost * self.n_rows
        self.length = padded(self.n_rows)
        self.codes = <int8_t *>self.allocate(self.length * matrix.n_columns << is_int16)
        self.columns = <ColumnCode *>self.allocate(matrix.n_columns * sizeof(ColumnCode))
        cdef Arena memory = Arena()
        cdef Panel panel = matrix.centred(readable(centre))
        cdef int parts = threads.parts_for(self.n_rows * matrix.n_columns)
        cdef isize width = gathering_width(&panel)
        cdef EncodingPass task = EncodingPass(
            panel=panel, length=self.length, width=width, is_int16=is_int16, codes=self.codes,
            columns=self.columns, centre=writable(self.centre_array),
            ones=memory.filled(max(self.length, width), 1),
            scratch=memory.doubles(parts * width * (self.length + DOUBLES_PER_LINE)),
            threads=<void *>threads)
        with nogil:
            threads.run(encode_columns, &task, parts)

    cdef int encode(self, const double *vector, CodedVector *out) except -1 nogil:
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
        out.step = 1 / inverse
        out.error = sqrt(errors) / inverse
        return 0

    cdef int coded_dots(self, const void *codes, const int *columns, isize count,
                        double *out) except -1 nogil:
        simd.coded_dots(self.codes, self.length, columns, count, <const int16_t *>codes, out)
        return 0


@cython.final
cdef class Int16Matrix(Int8Matrix):
    """A dense X in 16 bits, which is close enough to steer by, and to screen tall data with."""

    def __init__(self, DenseMatrix matrix, centre, Threads threads):
        cdef isize j
        Int8Matrix.__init__(self, matrix, centre, threads, True)
        for j in range(matrix.n_columns):  # The rounding of a run's sum counts as the column's.
            self.columns[j].error += INT16_RUN * FLT_EPSILON * self.columns[j].norm

    cdef Int16Matrix for_steering(self):
        return self

    cdef void add_dots(self, const double *vector, isize start, isize n_rows, const int *columns,
                       isize count, double scale, double *out) noexcept nogil:
        """out += scale times the vector's products with the codes of one run of rows."""
        cdef float floats[INT16_RUN]
        scale *= simd.to_floats(vector, n_rows, floats)
        memset(floats + n_rows, 0, (padded(n_rows) - n_rows) * sizeof(float))
        simd.int16_dots(self.at_row(start), self.length, columns, count, floats, padded(n_rows),
                        scale, out)

    cdef int encode(self, const double *vector, CodedVector *out) except -1 nogil:
        out.codes = <void *>vector
        out.step = 1
        return 0

    cdef int coded_dots(self, const void *codes, const int *columns, isize count,
                        double *out) except -1 nogil:
        cdef isize start = 0
        fill(out, count, 0)
        while start < self.n_rows:
            self.add_dots(<const double *>codes + start, start,
                          min(<isize>INT16_RUN, self.n_rows - start), columns, count, 1, out)
            start += INT16_RUN
        return 0


cdef enum:
    # A product rounds both its factors, and the sum of a quad's four lanes rounds twice more.
    ROUNDINGS_BESIDE_SUM = 4
    PACKED_COLUMNS_AHEAD = 24  # Packed columns are read so quickly that fetching must start sooner.


@cython.final
cdef class Float32SparseMatrix(QuantizedMatrix):
    """A sparse X in single precision, uncentred, and stored in the order that screening reads."""

    cdef Quad *quads
    cdef isize *spans  # Each column's first quad, and the one after its last.

    def __init__(self, SparseMatrix matrix):
        cdef isize i, j, at, used = 0, p = matrix.n_columns
        cdef const Csc *x = &matrix.x
        cdef double largest, norm, value
        self.n_rows = matrix.n_rows
        self.n_columns = matrix.n_columns
        self.column_cost = machine.sparse_column_cost + x.starts[p] / <double>p
        self.centre = self.filled(p, 0)
        self.columns = <ColumnCode *>self.allocate(p * sizeof(ColumnCode))
        self.quads = <Quad *>self.allocate((x.starts[p] // QUAD + p) * sizeof(Quad))
        self.spans = <isize *>self.allocate(2 * p * sizeof(isize))
        with nogil:
            for i in range(p):
                j = matrix.by_length[i]
                prefetch_column(x, matrix.by_length[min(i + COLUMNS_AHEAD, p - 1)])
                largest = TINY
                for at in range(x.starts[j], x.starts[j + 1]):
                    largest = max(largest, fabs(x.values[at]))
                norm = 0
                for at in range(x.starts[j], x.starts[j + 1]):
                    value = x.values[at] * (1 / largest)
                    put_entry(self.quads + used, at - x.starts[j], x.rows[at], value)
                    norm += value * value
                norm = sqrt(norm) * largest
                self.spans[2 * j] = used
                used += pad_entries(self.quads + used, column_length(x, j), self.n_rows)
                self.spans[2 * j + 1] = used
                # All the rounding, of the vector and of the sum too, counts as the column's.
                self.columns[j] = ColumnCode(
                    step=largest,
                    error=norm * FLT_EPSILON * (ROUNDINGS_BESIDE_SUM + column_length(x, j) // QUAD),
                    norm=norm)

    cdef int encode(self, const double *vector, CodedVector *out) except -1 nogil:
        out.step = simd.to_floats(vector, self.n_rows, <float *>out.codes)
        (<float *>out.codes)[self.n_rows] = 0
        return 0

    cdef int coded_dots(self, const void *codes, const int *columns, isize count,
                        double *out) except -1 nogil:
        cdef isize i, line
        cdef const isize *span
        cdef const Quad *ahead
        for i in range(count):
            ahead = self.quads + self.spans[2 * columns[min(i + PACKED_COLUMNS_AHEAD, count - 1)]]
            for line in range(4):
                prefetch(<const char *>ahead + line * CACHE_LINE)
            span = self.spans + 2 * columns[i]
            out[i] = quads_dot(self.quads + span[0], self.quads + span[1], <const float *>codes)
        return 0
