/* The inner loops of the exact subset search. Matrices are symmetric, with rows `stride` apart;
 * a stride is a multiple of SUBSET_PADDING, and a row may be read and written to its end. */

static void sweep_operator(const double *matrix, ptrdiff_t stride, ptrdiff_t size,
                           const double *pivot, double inverse, double *out)
{
    EACH(i, size) {
        const double factor = pivot[i] * inverse;
        for (ptrdiff_t j = 0; j < size; j += LANES)
            store(out + i * stride + j,
                  load_double(matrix + i * stride + j) - factor * load_double(pivot + j));
    }
}

/* -= the earlier rows of a factor, each times its multiplier, on `width` vectors from `start`. */
INLINE void reduce_row(const double *factor, ptrdiff_t stride, ptrdiff_t row,
                       const double *multiplier, ptrdiff_t start, int width, double *out)
{
    vec even[4], odd[4];
    EACH(l, width) {
        even[l] = load_double(out + start + l * LANES);
        odd[l] = (vec){0};
    }
    ptrdiff_t k = 0;
    for (; k + 2 <= row; k += 2)
        EACH(l, width) {
            even[l] -= multiplier[k] * load_double(factor + k * stride + start + l * LANES);
            odd[l] -= multiplier[k + 1] * load_double(factor + (k + 1) * stride + start + l * LANES);
        }
    if (k < row)
        EACH(l, width) even[l] -= multiplier[k] * load_double(factor + k * stride + start + l * LANES);
    EACH(l, width) store(out + start + l * LANES, even[l] + odd[l]);
}

static double inverse_form(const double *matrix, ptrdiff_t stride, ptrdiff_t size,
                           const double *shift, const double *vector, double *scratch)
{
    /* L D L', a row of L' at a time, with the vector as one more column. */
    double *inverse = scratch, *multiplier = scratch + stride, *factor = scratch + 2 * stride;
    double form = 0;
    EACH(i, size) {
        double *row = factor + i * stride;
        ptrdiff_t start = i / LANES * LANES;
        for (ptrdiff_t j = start; j <= size; j += LANES)
            store(row + j, load_double(matrix + i * stride + j));
        row[i] -= shift[i];
        row[size] = vector[i];
        EACH(k, i) multiplier[k] = factor[k * stride + i] * inverse[k];
        for (; start + 3 * LANES <= size; start += 4 * LANES)
            reduce_row(factor, stride, i, multiplier, start, 4, row);
        for (; start + LANES <= size; start += 2 * LANES)
            reduce_row(factor, stride, i, multiplier, start, 2, row);
        if (start <= size)
            reduce_row(factor, stride, i, multiplier, start, 1, row);
        if (!(row[i] > 1e-10 * matrix[i * stride + i]))
            return INFINITY;
        inverse[i] = 1 / row[i];
        form += row[size] * row[size] * inverse[i];
    }
    return form;
}

static void to_correlations(const double *restrict matrix, ptrdiff_t stride, ptrdiff_t size,
                            const float *restrict scale, float *restrict out)
{
    const ptrdiff_t padded = (size + SUBSET_PADDING - 1) & -SUBSET_PADDING;
    EACH(i, size) {
        for (ptrdiff_t j = 0; j < padded; j += SUBSET_PADDING)
            EACH(l, SUBSET_PADDING)
                out[i * stride + j + l] = (float)matrix[i * stride + j + l] * scale[j + l] * scale[i];
        out[i * stride + i] = 0;
    }
}

/* Takes a change in row j out of every row's partial product. */
INLINE void update_partials(const PerspectiveRelaxation *r, ptrdiff_t j, const float *change)
{
    const float *correlations = r->correlations + j * r->stride;
    for (ptrdiff_t k = 0; k < r->size; k += sizeof(floats) / sizeof(float)) {
        const floats along = load_floats(correlations + k);
        EACH(part, 4) {
            float *partial = r->partial + part * r->stride + k;
            const floats left = load_floats(partial) - change[part] * along;
            memcpy(partial, &left, sizeof left);
        }
    }
}

static void start_relaxation(PerspectiveRelaxation *state)
{
    const PerspectiveRelaxation r = *state;
    EACH(j, r.size) {
        float row[4];
        EACH(part, 4) row[part] = r.rows[part * r.stride + j];
        update_partials(&r, j, row);
    }
}

static void relaxation_pass(PerspectiveRelaxation *state, float l0_penalty, float slack)
{
    /* Successive over-relaxation: each row moves omega times its way to its minimiser. */
    const float omega = 1.7f;
    const float tiny = 1e-9f;          /* It keeps a row that dies from going subnormal. */
    const float least_square = 1e-12f; /* It keeps the root below from being zero. */
    const PerspectiveRelaxation r = *state;
    const ptrdiff_t stride = r.stride;
    EACH(j, r.size) {
        float old[4], w[4], change[4];
        EACH(part, 4) {
            old[part] = r.rows[part * stride + j];
            w[part] = (1 - slack) * r.partial[part * stride + j] + (slack * old[part] + tiny);
        }
        const float h = r.partial[j], hh = h * h;
        const float ww = w[1] * w[1] + w[2] * w[2] + (w[3] * w[3] + least_square);
        const float t = hh - l0_penalty - ww;
        const float root = sqrtf(t * t + 4 * hh * ww), inverse = 1 / root;
        /* With zeta = (1 + t / root) / 2, these are zeta + ww / root and 1 - zeta + hh / root. */
        const float along = omega * 0.5f + omega * (0.5f * t + ww) * inverse;
        const float across = omega * 0.5f + omega * (hh - 0.5f * t) * inverse;
        EACH(part, 4) {
            change[part] = (part ? w[part] * across : h * along) - omega * old[part];
            r.rows[part * stride + j] = old[part] + change[part];
        }
        r.dual[j] = 2 * l0_penalty * h / (hh + ww + l0_penalty + root);
        update_partials(&r, j, change);
    }
    /* Rows and partial products are zero past `size`, or else meet a zero. */
    enum { WIDTH = SUBSET_PADDING };
    float fit[WIDTH] = {0}, trace[WIDTH] = {0};
    float soft_size[WIDTH] = {0}, size_variance[WIDTH] = {0};
    for (ptrdiff_t j = 0; j < r.size; j += WIDTH)
        EACH(l, WIDTH) {
            const float *row = r.rows + j + l, *partial = r.partial + j + l;
            float rest = 1e-20f;
            for (int part = 1; part < 4; part++) {
                rest += row[part * stride] * row[part * stride];
                trace[l] += row[part * stride] * (row[part * stride] - partial[part * stride]);
            }
            const float z = row[0] * row[0] / (row[0] * row[0] + rest);
            fit[l] += row[0] * (row[0] - partial[0] - r.cross[j + l]);
            soft_size[l] += z;
            size_variance[l] += z * (1 - z);
        }
    state->fit = state->trace = state->soft_size = state->size_variance = 0;
    EACH(l, WIDTH) {
        state->fit += fit[l];
        state->trace += trace[l];
        state->soft_size += soft_size[l];
        state->size_variance += size_variance[l];
    }
}
