/* Columns rounded to 16 bits, which meet single precision. `codes` is at the first row to read,
 * and `n`, at most FINE_RUN, is a multiple of CODE_PADDING. */

INLINE void add_fine(const int16_t *codes, ptrdiff_t length, const int *columns, int width,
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
        EACH(k, 32 / SINGLES) {
            singles sum = load_singles(out + i + k * SINGLES);
            EACH(l, width) sum += load_shorts(line[l] + i + k * SINGLES) * factor[l];
            memcpy(out + i + k * SINGLES, &sum, sizeof sum);
        }
    }
}

static void fine_times(const int16_t *codes, ptrdiff_t length, const int *columns, ptrdiff_t count,
                       const float *coef, ptrdiff_t n, float *out)
{
    ptrdiff_t j = 0;
    memset(out, 0, n * sizeof *out);
    for (; j + 8 <= count; j += 8)
        add_fine(codes, length, columns + j, 8, j + 16 <= count ? 8 : 0, coef + j, n, out);
    for (; j < count; j++)
        add_fine(codes, length, columns + j, 1, 0, coef + j, n, out);
}

INLINE void dot_fine(const int16_t *codes, ptrdiff_t length, const int *columns, int width,
                     const float *v, ptrdiff_t n, double scale, double *out)
{
    const int16_t *line[8];
    singles sum[8];
    EACH(l, width) {
        line[l] = codes + columns[l] * length;
        sum[l] = (singles){0};
    }
    for (ptrdiff_t i = 0; i < n; i += SINGLES) {
        singles factor = load_singles(v + i);
        EACH(l, width) sum[l] += load_shorts(line[l] + i) * factor;
    }
    EACH(l, width) out[l] += scale * sum_singles(sum[l]);
}

static void fine_dots(const int16_t *codes, ptrdiff_t length, const int *columns, ptrdiff_t count,
                      const float *v, ptrdiff_t n, double scale, double *out)
{
    ptrdiff_t j = 0;
    for (; j + 8 <= count; j += 8)
        dot_fine(codes, length, columns + j, 8, v, n, scale, out + j);
    for (; j < count; j++)
        dot_fine(codes, length, columns + j, 1, v, n, scale, out + j);
}

static double to_singles(const double *restrict x, ptrdiff_t n, float *restrict out)
{
    const double unit = largest(x, n) + 1e-300, inverse = 1 / unit;
    EACH(i, n) {
        double scaled = x[i] * inverse;
        out[i] = (float)(fabs(scaled) > 1e-20 ? scaled : 0); /* Subnormal numbers are slow. */
    }
    return unit;
}

/* As many sums as the registers hold. */
enum { FINE_WIDTH = LANES == 8 ? 6 : 3 };

INLINE void multiply_fine(const int16_t *codes, ptrdiff_t length, const int *columns, int width,
                          ptrdiff_t ahead, const float *v, ptrdiff_t n, double *out)
{
    const int16_t *line[FINE_WIDTH], *next[FINE_WIDTH];
    singles sum[FINE_WIDTH][FINE_GROUP];
    EACH(l, width) {
        line[l] = codes + columns[l] * length;
        next[l] = codes + columns[l + ahead] * length;
        EACH(k, FINE_GROUP) sum[l][k] = (singles){0};
    }
    EACH(l, width) EACH(k, 4) PREFETCH(next[l] + 32 * k);
    for (ptrdiff_t i = 0; i < n; i += SINGLES)
        EACH(l, width) {
            singles values = load_shorts(line[l] + i);
            EACH(k, FINE_GROUP) sum[l][k] += values * load_singles(v + k * n + i);
        }
    EACH(l, width) EACH(k, FINE_GROUP) out[l * FINE_GROUP + k] = sum_singles(sum[l][k]);
}

static void fine_products(const int16_t *codes, ptrdiff_t length, const int *columns,
                          ptrdiff_t count, const float *v, ptrdiff_t n, double *out)
{
    ptrdiff_t j = 0;
    for (; j + FINE_WIDTH <= count; j += FINE_WIDTH)
        multiply_fine(codes, length, columns + j, FINE_WIDTH,
                      j + 2 * FINE_WIDTH <= count ? FINE_WIDTH : 0, v, n, out + j * FINE_GROUP);
    for (; j < count; j++)
        multiply_fine(codes, length, columns + j, 1, 0, v, n, out + j * FINE_GROUP);
}

static void decode(const int16_t *restrict codes, double step, double level,
                   const double *restrict w, ptrdiff_t n, double *restrict out)
{
    EACH(i, n) out[i] = (codes[i] * step + level) * w[i];
}
