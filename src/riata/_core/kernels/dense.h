/* Passes over a dense matrix of ELEMENTs, computed in double precision. Included once per type.
 *
 * A "line" is a contiguous column or row. Multiplying by the matrix and by its transpose are
 * the same two loops in either order, with their roles exchanged; only the centre differs, which
 * is one number along a column and a vector along a row. Lines go four at a time so that the
 * other operand is loaded once for all four. */

#define LOAD(x) JOIN(load, ELEMENT)(x)
#define CENTRED(l, i) \
    (by_rows ? LOAD(line[l] + i) - load_double(along + i) : LOAD(line[l] + i) - centre[l])
#define TYPED(name) JOIN(name, ELEMENT)

INLINE const ELEMENT *TYPED(line)(const Submatrix *x, int by_rows, ptrdiff_t l, double *centre)
{
    ptrdiff_t index = !by_rows && x->columns ? x->columns[l] : l;
    *centre = by_rows ? 0 : x->centre[index];
    return (const ELEMENT *)x->data + index * x->stride;
}

INLINE void TYPED(dot_lines)(const Submatrix *x, int by_rows, ptrdiff_t first, int width,
                             const double *v, double *out, ptrdiff_t ahead)
{
    const ptrdiff_t length = by_rows ? x->n_columns : x->n_rows;
    const double *along = x->centre;
    const ELEMENT *line[4];
    double centre[4];
    vec sum[4];
    EACH(l, width) {
        line[l] = TYPED(line)(x, by_rows, first + l, &centre[l]);
        sum[l] = (vec){0};
    }
    ptrdiff_t i = 0;
    for (; i + LANES <= length; i += LANES) {
        vec factor = load_double(v + i);
        if (by_rows)
            EACH(l, width) PREFETCH(line[l] + i + 16 * x->stride);
        else if (i < ahead)
            EACH(l, width) PREFETCH(line[l] + length + i);
        EACH(l, width) sum[l] += CENTRED(l, i) * factor;
    }
    if (i > 0 && i < length) {
        const ptrdiff_t last = length - LANES;
        vec factor = load_double(v + last) * last_lanes(length - i);
        EACH(l, width) sum[l] += CENTRED(l, last) * factor;
        i = length;
    }
    double total[4];
    EACH(l, width) total[l] = sum_lanes(sum[l]);
    for (; i < length; i++)
        EACH(l, width) total[l] += (line[l][i] - (by_rows ? along[i] : centre[l])) * v[i];
    EACH(l, width) out[first + l] += total[l];
}

INLINE void TYPED(add_lines)(const Submatrix *x, int by_rows, ptrdiff_t first, int width,
                             const double *v, double *out, ptrdiff_t ahead)
{
    const ptrdiff_t length = by_rows ? x->n_columns : x->n_rows;
    const ptrdiff_t next_block = first + width <= ahead ? x->n_rows * x->stride : 0;
    const double *along = x->centre;
    const ELEMENT *line[4];
    double centre[4], factor[4];
    EACH(l, width) {
        line[l] = TYPED(line)(x, by_rows, first + l, &centre[l]);
        factor[l] = v[first + l];
    }
    ptrdiff_t i = 0;
    for (; i + LANES <= length; i += LANES) {
        vec sum = load_double(out + i);
        if (next_block)
            EACH(l, width) PREFETCH(line[l] + next_block + i);
        EACH(l, width) sum += CENTRED(l, i) * factor[l];
        store(out + i, sum);
    }
    for (; i < length; i++) {
        double sum = out[i];
        EACH(l, width) sum += (line[l][i] - (by_rows ? along[i] : centre[l])) * factor[l];
        out[i] = sum;
    }
}

#define IN_FOURS(loop, by_rows, v, out, ahead)                    \
    ptrdiff_t count = by_rows ? x->n_rows : x->n_columns, l = 0; \
    for (; l + 4 <= count; l += 4)                                \
        TYPED(loop)(x, by_rows, l, 4, v, out, ahead);             \
    for (; l < count; l++)                                        \
        TYPED(loop)(x, by_rows, l, 1, v, out, ahead)

static void TYPED(columns_times)(const Submatrix *x, const double *coef, double *out)
{
    IN_FOURS(add_lines, 0, coef, out, 0);
}

INLINE double TYPED(listed)(const Submatrix *x, ptrdiff_t row, ptrdiff_t j)
{
    return ((const ELEMENT *)x->data)[row * x->stride + x->columns[j]] - x->centre[x->columns[j]];
}

static void TYPED(rows_times)(const Submatrix *x, const double *coef, double *out)
{
    IN_FOURS(dot_lines, 1, coef, out, 0);
}

static void TYPED(columns_transpose_times)(const Submatrix *x, const double *v, double *out,
                                           ptrdiff_t ahead)
{
    IN_FOURS(dot_lines, 0, v, out, ahead);
}

static void TYPED(rows_transpose_times)(const Submatrix *x, const double *v, double *out,
                                        ptrdiff_t ahead)
{
    if (x->columns) {
        EACH(i, x->n_rows) EACH(j, x->n_columns) out[j] += TYPED(listed)(x, i, j) * v[i];
        return;
    }
    IN_FOURS(add_lines, 1, v, out, ahead);
}

static void TYPED(columns_summarise)(const Submatrix *x, const double *w, double *sum,
                                     double *squares, double *sizes)
{
    const ptrdiff_t n = x->n_rows;
    EACH(j, x->n_columns) {
        double centre;
        const ELEMENT *column = TYPED(line)(x, 0, j, &centre);
        vec first[2] = {0}, second[2] = {0}, absolute[2] = {0};
        ptrdiff_t i = 0;
        for (; i + 2 * LANES <= n; i += 2 * LANES)
            EACH(half, 2) {
                vec value = LOAD(column + i + half * LANES) - centre;
                vec weighted = value * load_double(w + i + half * LANES);
                first[half] += weighted;
                second[half] += weighted * value;
                absolute[half] += magnitude(weighted);
            }
        double totals[3] = {sum_lanes(first[0] + first[1]), sum_lanes(second[0] + second[1]),
                            sum_lanes(absolute[0] + absolute[1])};
        for (; i < n; i++) {
            double value = column[i] - centre, weighted = value * w[i];
            totals[0] += weighted;
            totals[1] += weighted * value;
            totals[2] += fabs(weighted);
        }
        sum[j] += totals[0];
        squares[j] += totals[1];
        sizes[j] += totals[2];
    }
}

static void TYPED(rows_summarise)(const Submatrix *x, const double *w, double *restrict sum,
                                  double *restrict squares, double *restrict sizes)
{
    const double *restrict centre = x->centre;
    EACH(i, x->n_rows) {
        const ELEMENT *restrict row = (const ELEMENT *)x->data + i * x->stride;
        const double weight = w[i];
        EACH(j, x->n_columns) {
            double value = row[j] - centre[j], weighted = value * weight;
            sum[j] += weighted;
            squares[j] += weighted * value;
            sizes[j] += fabs(weighted);
        }
    }
}

static void TYPED(columns_gather)(const Submatrix *x, const int *rows, const double *row_scale,
                                  const double *column_scale, double *out, ptrdiff_t row_step,
                                  ptrdiff_t column_step)
{
    (void)row_step;
    EACH(j, x->n_columns) {
        double centre, scale = column_scale[j];
        const ELEMENT *restrict column = TYPED(line)(x, 0, j, &centre);
        double *restrict target = out + j * column_step;
        if (rows)
            EACH(i, x->n_rows) target[i] = (column[rows[i]] - centre) * scale * row_scale[i];
        else
            EACH(i, x->n_rows) target[i] = (column[i] - centre) * scale * row_scale[i];
    }
}

static void TYPED(rows_gather)(const Submatrix *x, const int *rows, const double *row_scale,
                               const double *column_scale, double *out, ptrdiff_t row_step,
                               ptrdiff_t column_step)
{
    const double *restrict centre = x->centre;
    const ELEMENT *data = x->data;
    ptrdiff_t i = 0;
    if (row_step == 1 && !rows) /* Transposing: fill a whole cache line of each column at once. */
        for (; i + 8 <= x->n_rows; i += 8)
            EACH(j, x->n_columns) {
                const ptrdiff_t column = x->columns ? x->columns[j] : j;
                const ELEMENT *source = data + i * x->stride + column;
                const double shift = centre[column], scale = column_scale[j];
                if (i + 16 <= x->n_rows && (x->columns || j % 8 == 0))
                    EACH(k, 8) PREFETCH(source + (k + 8) * x->stride);
                double values[8];
                EACH(k, 8) values[k] = (source[k * x->stride] - shift) * scale * row_scale[i + k];
                memcpy(out + j * column_step + i, values, sizeof values);
            }
    for (; i < x->n_rows; i++) {
        const ptrdiff_t source = rows ? rows[i] : i;
        const ELEMENT *restrict row = data + source * x->stride;
        double *restrict target = out + i * row_step, scale = row_scale[i];
        if (x->columns)
            EACH(j, x->n_columns)
                target[j * column_step] = TYPED(listed)(x, source, j) * column_scale[j] * scale;
        else
            EACH(j, x->n_columns)
                target[j * column_step] = (row[j] - centre[j]) * column_scale[j] * scale;
    }
}

#undef CENTRED
#undef IN_FOURS
#undef LOAD
#undef TYPED
