/* Loops over short sparse rows. Neighbouring rows often share a column, so a sum over rows is kept
 * in two copies, side by side, which take turns. */

/* The usual lengths get loops of their own, which the compiler unrolls. */
#define BY_LENGTH(x, loop, ...)                          \
    switch (x->starts || x->values ? 0 : x->length) {    \
    case 2: loop(*x, 2, 0, __VA_ARGS__); break;          \
    case 3: loop(*x, 3, 0, __VA_ARGS__); break;          \
    case 4: loop(*x, 4, 0, __VA_ARGS__); break;          \
    case 5: loop(*x, 5, 0, __VA_ARGS__); break;          \
    case 6: loop(*x, 6, 0, __VA_ARGS__); break;          \
    default:                                             \
        if (x->values)                                   \
            loop(*x, 0, 1, __VA_ARGS__);                 \
        else                                             \
            loop(*x, 0, 0, __VA_ARGS__);                 \
    }
#define EACH_ENTRY(at, row)                                                                      \
    for (ptrdiff_t size = length ? length : x.starts ? x.starts[row + 1] - x.starts[row] : x.length, \
                   at = !length && x.starts ? x.starts[row] : row * size, k = 0;                 \
         k < size; k++, at++)

INLINE void times_rows(const CompressedRows x, int length, int has_values, ptrdiff_t first,
                       ptrdiff_t count, const double *coef, double *restrict out)
{
    for (ptrdiff_t row = first; row < first + count; row++) {
        double sum = out[row];
        EACH_ENTRY(at, row) {
            sum += has_values ? x.values[at] * coef[x.columns[at]] : coef[x.columns[at]];
            KEEP_SCALAR();
        }
        out[row] = sum;
    }
}

static void rows_times(const CompressedRows *x, ptrdiff_t first, ptrdiff_t count, const double *coef,
                       double *out)
{
    BY_LENGTH(x, times_rows, first, count, coef, out)
}

INLINE void add_rows(const CompressedRows x, int length, int has_values, ptrdiff_t first,
                     ptrdiff_t count, const double *v, double *sums)
{
    for (ptrdiff_t row = first; row < first + count; row++) {
        double factor = v[row], *copy = sums + row % 2;
        EACH_ENTRY(at, row) copy[2 * (ptrdiff_t)x.columns[at]] += has_values ? x.values[at] * factor : factor;
    }
}

static void rows_add(const CompressedRows *x, ptrdiff_t first, ptrdiff_t count, const double *v,
                     double *sums)
{
    BY_LENGTH(x, add_rows, first, count, v, sums)
}

INLINE void add_listed_rows(const CompressedRows x, int length, int has_values, const int *rows,
                            const double *factors, ptrdiff_t count, const double *v, double *sums,
                            double *total)
{
    enum { AHEAD = 12 };
    double sum = 0;
    EACH(i, count) {
        const ptrdiff_t row = rows[i], next = rows[i + AHEAD < count ? i + AHEAD : i];
        double factor = factors[i] * v[row], *copy = sums + i % 2;
        PREFETCH(v + next);
        PREFETCH(x.starts ? (const void *)(x.starts + next) : x.columns + next * x.length);
        sum += factor;
        EACH_ENTRY(at, row) copy[2 * (ptrdiff_t)x.columns[at]] += has_values ? x.values[at] * factor : factor;
    }
    *total = sum;
}

static double listed_rows_add(const CompressedRows *x, const int *rows, const double *factors,
                              ptrdiff_t count, const double *v, double *sums)
{
    double total;
    BY_LENGTH(x, add_listed_rows, rows, factors, count, v, sums, &total)
    return total;
}

#undef BY_LENGTH
#undef EACH_ENTRY
