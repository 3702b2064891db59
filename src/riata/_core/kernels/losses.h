/* Each family's loss and its first two derivatives, over a run of rows. libm's exp and log do
 * not vectorise, so they are written here as branch-free series. A row of weight zero adds
 * exactly nothing, whatever it holds. */

/* The polynomial with 4 `n_steps` coefficients, highest first. Four short chains of Horner's rule
 * overlap in the processor, where one long one would leave it waiting. */
INLINE double polynomial(const double *coefficients, int n_steps, double x)
{
    const double square = x * x, fourth = square * square;
    double part[4];
    EACH(l, 4) part[l] = coefficients[l];
    EACH(step, n_steps - 1) EACH(l, 4) part[l] = part[l] * fourth + coefficients[4 * step + 4 + l];
    return (part[0] * x + part[1]) * square + (part[2] * x + part[3]);
}

/* exp(x) for x <= 700, to about an ulp; arguments below -700 count as that. */
INLINE double bounded_exp(double x)
{
    static const double inverse_factorial[] = {
        1. / 6227020800, 1. / 479001600, 1. / 39916800, 1. / 3628800, 1. / 362880, 1. / 40320,
        1. / 5040, 1. / 720, 1. / 120, 1. / 24, 1. / 6, 1. / 2};
    const double log2_e = 0x1.71547652b82fep0, ln2_high = 0x1.62e42fee00000p-1,
                 ln2_low = 0x1.a39ef35793c76p-33;
    x = x < -700 ? -700 : x;
    double rounded = x * log2_e + ROUNDER, power = rounded - ROUNDER;
    double rest = (x - power * ln2_high) - power * ln2_low;
    double series = 1 + (rest + rest * rest * polynomial(inverse_factorial, 3, rest));
    return series * from_bits((bits_of(rounded) + 1023) << 52);
}

/* log(1 + x) for 0 <= x <= 1, as 2 atanh(x / (2 + x)). */
INLINE double log1p_of_fraction(double x)
{
    static const double series[] = {2. / 31, 2. / 29, 2. / 27, 2. / 25, 2. / 23, 2. / 21,
                                    2. / 19, 2. / 17, 2. / 15, 2. / 13, 2. / 11, 2. / 9,
                                    2. / 7,  2. / 5,  2. / 3,  2};
    double ratio = x / (2 + x);
    return polynomial(series, 4, ratio * ratio) * ratio;
}

INLINE double total(const double *x, ptrdiff_t n)
{
    vec lanes[4] = {0}; /* An addition waits for the one before it. */
    ptrdiff_t i = 0;
    for (; i + 4 * LANES <= n; i += 4 * LANES)
        EACH(l, 4) lanes[l] += load_double(x + i + l * LANES);
    for (; i + LANES <= n; i += LANES)
        lanes[0] += load_double(x + i);
    double sum = sum_lanes((lanes[0] + lanes[1]) + (lanes[2] + lanes[3]));
    for (; i < n; i++)
        sum += x[i];
    return sum;
}

/* Sums are taken apart from the elementwise loop, which they would stop from vectorising. */
enum { LOSS_RUN = 256 };
#define EACH_RUN(start, run, n)                                                         \
    for (ptrdiff_t start = 0, run; (run = n - start < LOSS_RUN ? n - start : LOSS_RUN) > 0; \
         start += LOSS_RUN)

static void gaussian(const double *restrict eta, const double *restrict y,
                     const double *restrict w, ptrdiff_t n, double *restrict residual,
                     Totals *totals)
{
    double loss[LOSS_RUN];
    EACH_RUN(start, run, n) {
        EACH(k, run) {
            ptrdiff_t i = start + k;
            double error = y[i] - eta[i];
            error = w[i] > 0 ? error : 0;
            residual[i] = w[i] * error;
            loss[k] = residual[i] * error;
        }
        totals->loss += total(loss, run) / 2;
        totals->residual += total(residual + start, run);
        totals->curvature += total(w + start, run);
    }
}

/* The sum of w log(1 + x), for a run of x from 0 to 1 that is 0 wherever w is. It overwrites x. If
 * the weights that are not 0 are equal, as they are in most fits, one logarithm serves for all. */
INLINE double sum_log1p(double *restrict x, const double *restrict w, ptrdiff_t run)
{
    const double weight = largest(w, run);
    int64_t is_uneven = 0;
    EACH(k, run) is_uneven |= (w[k] != 0) & (w[k] != weight);
    if (is_uneven) {
        EACH(k, run) x[k] = w[k] * log1p_of_fraction(x[k]);
        return total(x, run);
    }
    /* Each holds a product less 1, so that small terms keep their digits. */
    while (run > 1) {
        const ptrdiff_t half = run / 2;
        const double *restrict other = x + (run -= half);
        EACH(k, half) x[k] += other[k] + x[k] * other[k];
    }
    return weight * log1p(x[0]);
}

static void logistic(const double *restrict eta, const double *restrict y,
                     const double *restrict w, ptrdiff_t n, double *restrict residual,
                     double *restrict curvature, Totals *totals)
{
    double loss[LOSS_RUN], odds_of[LOSS_RUN];
    EACH_RUN(start, run, n) {
        EACH(k, run) {
            double odds = bounded_exp(-fabs(eta[start + k]));
            odds_of[k] = w[start + k] > 0 ? odds : 0;
        }
        EACH(k, run) {
            ptrdiff_t i = start + k;
            double link = eta[i], share = y[i];
            link = w[i] > 0 ? link : 0;
            /* In terms of the less likely class, so that neither tail loses its digits. */
            double odds = odds_of[k], likely = 1 / (1 + odds);
            double unlikely = odds * likely, against = link > 0 ? 1 - share : share;
            residual[i] = w[i] * (link > 0 ? unlikely - against : against - unlikely);
            curvature[i] = w[i] * likely * unlikely;
            loss[k] = w[i] * against * fabs(link);
        }
        totals->loss += total(loss, run) + sum_log1p(odds_of, w + start, run);
        totals->residual += total(residual + start, run);
        totals->curvature += total(curvature + start, run);
    }
}

static void exponentiate(double *x, ptrdiff_t n)
{
    EACH(i, n) x[i] = bounded_exp(x[i]);
}

/* log(x) for x >= 1. */
INLINE double log_of_large(double x)
{
    const uint64_t exponent = bits_of(x) >> 52, fraction = bits_of(x) & ((1ULL << 52) - 1);
    const double power = from_bits(bits_of(ROUNDER) + exponent) - (ROUNDER + 1023);
    return power * 0x1.62e42fefa39efp-1 + log1p_of_fraction(from_bits(fraction | bits_of(1)) - 1);
}

static void softmax(const double *restrict eta, const double *restrict y, const double *restrict w,
                    ptrdiff_t n, ptrdiff_t n_classes, double *restrict p, double *restrict residual,
                    double *restrict curvature, Totals *totals)
{
    double highest[LOSS_RUN], sum[LOSS_RUN], loss[LOSS_RUN], bend[LOSS_RUN];
    EACH_RUN(start, run, n) {
        EACH(i, run) highest[i] = eta[start + i], sum[i] = loss[i] = bend[i] = 0;
        EACH(k, n_classes) EACH(i, run) {
            double link = eta[k * n + start + i];
            highest[i] = link > highest[i] ? link : highest[i];
        }
        EACH(k, n_classes) EACH(i, run) {
            ptrdiff_t at = k * n + start + i;
            double link = eta[at] - highest[i];
            link = w[start + i] > 0 ? link : 0;
            p[at] = bounded_exp(link);
            sum[i] += p[at];
            loss[i] -= y[at] * link;
        }
        EACH(i, run) {
            /* Adding 0 * sum keeps a NaN, which the logarithm's own arithmetic would lose. */
            loss[i] = w[start + i] * (loss[i] + log_of_large(sum[i]) + 0 * sum[i]);
            sum[i] = 1 / sum[i];
        }
        EACH(k, n_classes) EACH(i, run) {
            ptrdiff_t at = k * n + start + i;
            p[at] *= sum[i];
            residual[at] = w[start + i] * (y[at] - p[at]);
            curvature[at] = w[start + i] * p[at] * (1 + DBL_EPSILON - p[at]);
            bend[i] += curvature[at];
        }
        totals->loss += total(loss, run);
        totals->curvature += total(bend, run);
    }
}

static void log_linear(int is_gamma, const double *restrict eta, const double *restrict y,
                       const double *restrict w, ptrdiff_t n, double *restrict residual,
                       double *restrict curvature, Totals *totals)
{
    const double sign = is_gamma ? -1 : 1, gamma = is_gamma;
    double loss[LOSS_RUN], growth[LOSS_RUN];
    EACH_RUN(start, run, n) {
        EACH(k, run) growth[k] = sign * eta[start + k] < 700 ? sign * eta[start + k] : 700;
        exponentiate(growth, run);
        EACH(k, run) {
            ptrdiff_t i = start + k;
            double link = sign * eta[i], value = y[i];
            link = w[i] > 0 ? link : 0;
            double curved = w[i] * (gamma > 0 ? value : 1) * growth[k];
            double linear = w[i] * (gamma > 0 ? 1 : value);
            residual[i] = sign * (linear - curved);
            curvature[i] = curved;
            loss[k] = curved - linear * link;
        }
        totals->loss += total(loss, run);
        totals->residual += total(residual + start, run);
        totals->curvature += total(curvature + start, run);
    }
}
