/* Loops for several outputs. Where a row's outputs lie side by side, each entry of a sparse column
 * serves them all at once. */

INLINE void dot_outputs(const int *rows, const double *values, ptrdiff_t count, const double *v,
                        ptrdiff_t width, int n_vectors, double *out)
{
    vec sum[4] = {0};
    EACH(e, count) EACH(l, n_vectors)
        sum[l] += values[e] * load_double(v + rows[e] * width + l * LANES);
    EACH(l, n_vectors) store(out + l * LANES, sum[l]);
}

static void outputs_dot(const int *rows, const double *values, ptrdiff_t count, const double *v,
                        ptrdiff_t width, double *out)
{
    ptrdiff_t k = 0;
    for (; k + 4 * LANES <= width; k += 4 * LANES)
        dot_outputs(rows, values, count, v + k, width, 4, out + k);
    switch ((width - k) / LANES) {
    case 3: dot_outputs(rows, values, count, v + k, width, 3, out + k); break;
    case 2: dot_outputs(rows, values, count, v + k, width, 2, out + k); break;
    case 1: dot_outputs(rows, values, count, v + k, width, 1, out + k);
    }
}

static void outputs_add(const int *rows, const double *values, ptrdiff_t count, const double *coef,
                        ptrdiff_t width, double *v)
{
    EACH(e, count) {
        double *row = v + rows[e] * width;
        for (ptrdiff_t k = 0; k < width; k += LANES)
            store(row + k, load_double(row + k) + values[e] * load_double(coef + k));
    }
}

/* As many sums as the registers hold. */
enum { PRODUCT_HEIGHT = LANES == 8 ? 8 : 4, PRODUCT_VECTORS = LANES == 8 ? 3 : 2 };
/* The rounding errors of equal terms add up, so a sum of more than this loses a sixth digit. */
enum { PRODUCT_RUN = 64 };

INLINE void multiply_rows(const WeightedRows *x, ptrdiff_t a, ptrdiff_t b, int n_vectors,
                          float *out, ptrdiff_t stride)
{
    floats sum[PRODUCT_HEIGHT][PRODUCT_VECTORS], right[PRODUCT_VECTORS];
    for (ptrdiff_t start = 0; start == 0 || start < x->count; start += PRODUCT_RUN) {
        const ptrdiff_t stop = start + PRODUCT_RUN < x->count ? start + PRODUCT_RUN : x->count;
        EACH(h, PRODUCT_HEIGHT) EACH(l, n_vectors) sum[h][l] = (floats){0};
        for (ptrdiff_t i = start; i < stop; i++) {
            const float *row = x->data + x->rows[i] * x->stride;
            EACH(l, n_vectors) right[l] = load_floats(row + b + l * FLOATS) * x->weights[i];
            EACH(h, PRODUCT_HEIGHT) EACH(l, n_vectors) sum[h][l] += row[a + h] * right[l];
        }
        EACH(h, PRODUCT_HEIGHT) EACH(l, n_vectors) {
            float *target = out + h * stride + l * FLOATS;
            floats value = start ? sum[h][l] + load_floats(target) : sum[h][l];
            memcpy(target, &value, sizeof value);
        }
    }
}

static void row_products(const WeightedRows *x, ptrdiff_t a, ptrdiff_t n_a, ptrdiff_t b,
                         ptrdiff_t n_b, float *out, ptrdiff_t stride)
{
    for (ptrdiff_t j = 0, width; j < n_b; j += width * FLOATS) {
        width = (n_b - j + FLOATS - 1) / FLOATS;
        width = width < PRODUCT_VECTORS ? width : PRODUCT_VECTORS;
        for (ptrdiff_t i = a == b ? j : 0; i < n_a; i += PRODUCT_HEIGHT) {
            float *corner = out + i * stride + j;
            if (width == PRODUCT_VECTORS)
                multiply_rows(x, a + i, b + j, PRODUCT_VECTORS, corner, stride);
            else if (width == 2)
                multiply_rows(x, a + i, b + j, 2, corner, stride);
            else
                multiply_rows(x, a + i, b + j, 1, corner, stride);
        }
    }
}

/* The rest serve block coordinate descent. A step d in a row's outputs has the image
 * root (d - sum(root^2 d)), where root^2 are the classes' probabilities; without them it is d. */

static void block_dot_sparse(const Quad *quad, const Quad *stop, const OutputRows *rows, double *out)
{
    const OutputRows r = *rows;
    for (ptrdiff_t k = 0; k < r.width; k += LANES) {
        vec sum[4] = {0};
        for (const Quad *q = quad; q < stop; q++)
            EACH(l, 4) {
                ptrdiff_t at = q->row[l] * r.width + k;
                vec image = load_double(r.image + at);
                sum[l] += (double)q->value[l] * (r.root ? image * load_double(r.root + at) : image);
            }
        store(out + k, (sum[0] + sum[1]) + (sum[2] + sum[3]));
    }
}

static void block_add_sparse(const Quad *quad, const Quad *stop, const OutputRows *rows,
                             const double *step)
{
    const OutputRows r = *rows;
    for (; quad < stop; quad++)
        EACH(l, 4) {
            const ptrdiff_t at = quad->row[l] * r.width;
            const double value = quad->value[l];
            vec sum = {0};
            for (ptrdiff_t k = 0; r.root && k < r.width; k += LANES) {
                vec root = load_double(r.root + at + k);
                sum += root * root * load_double(step + k);
            }
            const double mean = r.root ? sum_lanes(sum) : 0;
            for (ptrdiff_t k = 0; k < r.width; k += LANES) {
                vec move = value * (load_double(step + k) - mean);
                move = r.root ? move * load_double(r.root + at + k) : move;
                store(r.image + at + k, load_double(r.image + at + k) + move);
            }
        }
}

static void block_dot_dense(const float *x, ptrdiff_t n, const OutputRows *rows, double *out)
{
    const OutputRows r = *rows;
    EACH(k, r.width) {
        const double *image = r.image + k * n;
        if (!r.root) {
            out[k] = dot_mixed(x, image, n);
            continue;
        }
        vec sum[OUTPUT_PADDING / LANES] = {0};
        for (ptrdiff_t i = 0; i < n; i += OUTPUT_PADDING)
            EACH(l, OUTPUT_PADDING / LANES) {
                ptrdiff_t at = i + l * LANES;
                sum[l] += load_float(x + at) * load_double(r.root + k * n + at)
                          * load_double(image + at);
            }
        out[k] = 0;
        EACH(l, OUTPUT_PADDING / LANES) out[k] += sum_lanes(sum[l]);
    }
}

static void block_add_dense(const float *x, ptrdiff_t n, const OutputRows *rows, const double *step)
{
    const OutputRows r = *rows;
    if (!r.root) {
        EACH(k, r.width) axpy_mixed(step[k], x, r.image + k * n, n);
        return;
    }
    double mean[LOSS_RUN];
    EACH_RUN(start, run, n) {
        EACH(i, run) mean[i] = 0;
        EACH(k, r.width) {
            const double *root = r.root + k * n + start;
            EACH(i, run) mean[i] += root[i] * root[i] * step[k];
        }
        EACH(k, r.width) {
            const double *root = r.root + k * n + start, own = step[k];
            double *restrict image = r.image + k * n + start;
            EACH(i, run) image[i] += x[start + i] * root[i] * (own - mean[i]);
        }
    }
}
