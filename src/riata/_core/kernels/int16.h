/* Columns rounded to 16 bits, which meet single precision. `codes` is at the first row to read,
 * and `n`, at most INT16_RUN, is a multiple of CODE_PADDING. */

INLINE void add_int16(const int16_t *codes, ptrdiff_t length, const int *columns, int width,
                     ptrdiff_t ahead, const float *coef, ptrdiff_t n, float *restrict out)
{
    const int16_t *line[8], *next[8];
    float factor[8];
    EACH(l, width) {
        line[l] = codes + columns[l] * length;
        next[l] = codes + columns[l + ahead] * length;
        factor[l] = coef[l];
    }
    for (ptrdiff_t i = 0; i < n; i += 32) {
        EACH(l, width) PREFETCH(next[l] + i);
        EACH(k, 32 / FLOATS) {
            floats sum = load_floats(out + i + k * FLOATS);
            EACH(l, width) sum += load_shorts(line[l] + i + k * FLOATS) * factor[l];
            memcpy(out + i + k * FLOATS, &sum, sizeof sum);
        }
    }
}

static void int16_times(const int16_t *codes, ptrdiff_t length, const int *columns, ptrdiff_t count,
                       const float *coef, ptrdiff_t n, float *out)
{
    ptrdiff_t j = 0;
    memset(out, 0, n * sizeof *out);
    for (; j + 8 <= count; j += 8)
        add_int16(codes, length, columns + j, 8, j + 16 <= count ? 8 : 0, coef + j, n, out);
    for (; j < count; j++)
        add_int16(codes, length, columns + j, 1, 0, coef + j, n, out);
}

INLINE void dot_int16(const int16_t *codes, ptrdiff_t length, const int *columns, int width,
                     const float *v, ptrdiff_t n, double scale, double *out)
{
    const int16_t *line[8];
    floats sum[8];
    EACH(l, width) {
        line[l] = codes + columns[l] * length;
        sum[l] = (floats){0};
    }
    for (ptrdiff_t i = 0; i < n; i += FLOATS) {
        floats factor = load_floats(v + i);
        EACH(l, width) sum[l] += load_shorts(line[l] + i) * factor;
    }
    EACH(l, width) out[l] += scale * sum_floats(sum[l]);
}

static void int16_dots(const int16_t *codes, ptrdiff_t length, const int *columns, ptrdiff_t count,
                      const float *v, ptrdiff_t n, double scale, double *out)
{
    ptrdiff_t j = 0;
    for (; j + 8 <= count; j += 8)
        dot_int16(codes, length, columns + j, 8, v, n, scale, out + j);
    for (; j < count; j++)
        dot_int16(codes, length, columns + j, 1, v, n, scale, out + j);
}

static double to_floats(const double *restrict x, ptrdiff_t n, float *restrict out)
{
    const double unit = largest(x, n) + 1e-300, inverse = 1 / unit;
    EACH(i, n) {
        double scaled = x[i] * inverse;
        out[i] = (float)(fabs(scaled) > 1e-20 ? scaled : 0); /* Subnormal numbers are slow. */
    }
    return unit;
}

/* As many sums as the registers hold. */
enum { INT16_WIDTH = LANES == 8 ? 6 : 3 };

INLINE void multiply_int16(const int16_t *codes, ptrdiff_t length, const int *columns, int width,
                          ptrdiff_t ahead, const float *v, ptrdiff_t n, double *out)
{
    const int16_t *line[INT16_WIDTH], *next[INT16_WIDTH];
    floats sum[INT16_WIDTH][INT16_BATCH];
    EACH(l, width) {
        line[l] = codes + columns[l] * length;
        next[l] = codes + columns[l + ahead] * length;
        EACH(k, INT16_BATCH) sum[l][k] = (floats){0};
    }
    EACH(l, width) EACH(k, 4) PREFETCH(next[l] + 32 * k);
    for (ptrdiff_t i = 0; i < n; i += FLOATS)
        EACH(l, width) {
            floats values = load_shorts(line[l] + i);
            EACH(k, INT16_BATCH) sum[l][k] += values * load_floats(v + k * n + i);
        }
    EACH(l, width) EACH(k, INT16_BATCH) out[l * INT16_BATCH + k] = sum_floats(sum[l][k]);
}

static void int16_products(const int16_t *codes, ptrdiff_t length, const int *columns,
                          ptrdiff_t count, const float *v, ptrdiff_t n, double *out)
{
    ptrdiff_t j = 0;
    for (; j + INT16_WIDTH <= count; j += INT16_WIDTH)
        multiply_int16(codes, length, columns + j, INT16_WIDTH,
                      j + 2 * INT16_WIDTH <= count ? INT16_WIDTH : 0, v, n, out + j * INT16_BATCH);
    for (; j < count; j++)
        multiply_int16(codes, length, columns + j, 1, 0, v, n, out + j * INT16_BATCH);
}

static double reweigh(const int16_t *restrict codes, float step, float level,
                      const float *restrict root, ptrdiff_t n, int16_t *restrict out)
{
    float values[INT16_RUN];
    floats squares = {0};
    for (ptrdiff_t i = 0; i < n; i += FLOATS) {
        floats value = (load_shorts(codes + i) * step + level) * load_floats(root + i);
        squares += value * value;
        memcpy(values + i, &value, sizeof value);
    }
    /* With this norm, no entry or product of two columns can overflow. */
    const float unit = sqrtf(sum_floats(squares)) / 32000 + 1e-20f, inverse = 1 / unit;
    EACH(i, n) out[i] = (int16_t)(int32_t)(values[i] * inverse + copysignf(0.5f, values[i]));
    return unit;
}

/* As many sums as the registers hold. */
enum { GRAM_HEIGHT = LANES == 8 ? 4 : 2 };

static void int16_gram(const int16_t *left, ptrdiff_t n_left, const int16_t *right,
                       ptrdiff_t n_right, ptrdiff_t n, int32_t *out, ptrdiff_t stride)
{
    n = n / CODE_PADDING * CODE_PADDING; /* This tells the compiler that no loop has a tail. */
    for (ptrdiff_t b = 0; b < n_right; b += INT16_BATCH)
        for (ptrdiff_t a = 0; a < n_left; a += GRAM_HEIGHT) {
            int32_t sum[GRAM_HEIGHT][INT16_BATCH] = {{0}};
            EACH(i, n) EACH(h, GRAM_HEIGHT) EACH(l, INT16_BATCH)
                sum[h][l] += left[(a + h) * n + i] * right[(b + l) * n + i];
            EACH(h, GRAM_HEIGHT) memcpy(out + (a + h) * stride + b, sum[h], sizeof sum[h]);
        }
}
