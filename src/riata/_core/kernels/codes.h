/* Columns rounded to 8 bits: an eighth of the memory traffic, in integer arithmetic. */

INLINE double largest(const double *x, ptrdiff_t n)
{
    /* Magnitudes order as their bits do, and an integer maximum vectorises. */
    int64_t most = 0;
    EACH(i, n) {
        int64_t size = (int64_t)bits_of(fabs(x[i]));
        most = size > most ? size : most;
    }
    return from_bits((uint64_t)most);
}

INLINE double encode_as(int is_int16, double *restrict x, ptrdiff_t n, void *restrict codes)
{
    const double step = largest(x, n) / (is_int16 ? 32767 : 127);
    const double inverse = step > 1e-300 ? 1 / step : 0;
    EACH(i, n) {
        double rounded = x[i] * inverse + ROUNDER;
        if (is_int16)
            ((int16_t *)codes)[i] = (int16_t)bits_of(rounded);
        else
            ((int8_t *)codes)[i] = (int8_t)bits_of(rounded);
        x[i] -= (rounded - ROUNDER) * step;
    }
    return step;
}

static double encode(int is_int16, double *x, ptrdiff_t n, void *codes)
{
    return is_int16 ? encode_as(1, x, n, codes) : encode_as(0, x, n, codes);
}

static void coded_dots(const int8_t *codes, ptrdiff_t length, const int *columns, ptrdiff_t count,
                       const int16_t *v, double *out)
{
    enum { RUN = 4096, AHEAD = 8 }; /* 127 * CODE_RANGE * RUN fits in 32 bits */
    EACH(j, count) {
        const int8_t *column = codes + columns[j] * length;
        if (j + AHEAD < count && length <= RUN / 2)
            for (ptrdiff_t i = 0; i < length; i += 64)
                PREFETCH(codes + columns[j + AHEAD] * length + i);
        int64_t total = 0;
        for (ptrdiff_t start = 0; start < length; start += RUN) {
            ptrdiff_t run = (length - start < RUN ? length - start : RUN) & -CODE_PADDING;
            int32_t sum = 0;
            EACH(i, run) sum += (int16_t)column[start + i] * v[start + i];
            total += sum;
        }
        out[j] = (double)total;
    }
}
