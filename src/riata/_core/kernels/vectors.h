/* Loops over plain vectors, short enough that a BLAS call's overhead would show. */

static double dot(const double *x, const double *y, ptrdiff_t n)
{
    vec sum[4] = {0};
    ptrdiff_t i = 0;
    for (; i + 4 * LANES <= n; i += 4 * LANES)
        EACH(l, 4) sum[l] += load_double(x + i + l * LANES) * load_double(y + i + l * LANES);
    for (; i + LANES <= n; i += LANES)
        sum[0] += load_double(x + i) * load_double(y + i);
    double total = sum_lanes((sum[0] + sum[1]) + (sum[2] + sum[3]));
    for (; i < n; i++)
        total += x[i] * y[i];
    return total;
}

static void axpy(double a, const double *restrict x, double *restrict y, ptrdiff_t n)
{
    EACH(i, n) y[i] += a * x[i];
}

static void rotate(double c, double s, const double *restrict x, double *restrict y,
                   double *restrict out, ptrdiff_t n)
{
    EACH(i, n) {
        out[i] = c * x[i] + s * y[i];
        y[i] = c * y[i] - s * x[i];
    }
}

INLINE uint64_t bits_of(double x)
{
    uint64_t bits;
    memcpy(&bits, &x, sizeof bits);
    return bits;
}

INLINE double from_bits(uint64_t bits)
{
    double x;
    memcpy(&x, &bits, sizeof x);
    return x;
}

/* Adding this rounds a small double to an integer, and leaves that integer in the low bits. */
#define ROUNDER 0x1.8p52
