/* Both solves with a Cholesky factor, four columns at a time. For a few hundred rows, a BLAS call
 * spends most of its time outside its loops. */

INLINE void forward(const double *lower, ptrdiff_t stride, ptrdiff_t n, int width, double *x)
{
    double solved[4];
    EACH(l, width) {
        double value = x[l], inverse = 1 / lower[l * stride + l];
        EACH(m, l) value -= lower[m * stride + l] * solved[m];
        x[l] = solved[l] = value * inverse;
    }
    ptrdiff_t i = width;
    for (; i < n && (n - i) % LANES; i++) /* The odd rows first keeps each vector in its place. */
        EACH(l, width) x[i] -= lower[l * stride + i] * solved[l];
    for (; i < n; i += LANES) {
        vec sum = load_double(x + i);
        EACH(l, width) sum -= load_double(lower + l * stride + i) * solved[l];
        store(x + i, sum);
    }
}

INLINE void backward(const double *lower, ptrdiff_t stride, ptrdiff_t n, int width, double *x)
{
    vec sum[4] = {0};
    double left[4];
    ptrdiff_t i = n; /* From the far end: the nearest values were the last to be known. */
    for (; i - LANES >= width + 4; i -= LANES)
        EACH(l, width)
            sum[l] += load_double(lower + l * stride + i - LANES) * load_double(x + i - LANES);
    EACH(l, width) left[l] = x[l] - sum_lanes(sum[l]);
    while (i-- > width)
        EACH(l, width) left[l] -= lower[l * stride + i] * x[i];
    for (int l = width - 1; l >= 0; l--) {
        x[l] = left[l] * (1 / lower[l * stride + l]);
        EACH(m, l) left[m] -= lower[m * stride + l] * x[l];
    }
}

static void solve_factored(const double *lower, ptrdiff_t stride, ptrdiff_t n, double *x)
{
    ptrdiff_t j = 0;
    for (; j + 4 <= n; j += 4)
        forward(lower + j * (stride + 1), stride, n - j, 4, x + j);
    for (; j < n; j++)
        forward(lower + j * (stride + 1), stride, n - j, 1, x + j);
    for (; j % 4; j--)
        backward(lower + (j - 1) * (stride + 1), stride, n - j + 1, 1, x + j - 1);
    for (; j > 0; j -= 4)
        backward(lower + (j - 4) * (stride + 1), stride, n - j + 4, 4, x + j - 4);
}
