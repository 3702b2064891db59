/* The loops of coordinate descent. Its columns are in single precision, and its state in double. */

static double dot_mixed(const float *x, const double *y, ptrdiff_t n)
{
    vec sum[4] = {0};
    ptrdiff_t i = 0;
    for (; i + 4 * LANES <= n; i += 4 * LANES)
        EACH(l, 4) sum[l] += load_float(x + i + l * LANES) * load_double(y + i + l * LANES);
    for (; i + LANES <= n; i += LANES)
        sum[0] += load_float(x + i) * load_double(y + i);
    double total = sum_lanes((sum[0] + sum[1]) + (sum[2] + sum[3]));
    for (; i < n; i++)
        total += x[i] * y[i];
    return total;
}

static void axpy_mixed(double a, const float *restrict x, double *restrict y, ptrdiff_t n)
{
    EACH(i, n) y[i] += a * x[i];
}

static void rounded_roots(const double *restrict x, ptrdiff_t n, double *restrict out)
{
    EACH(i, n) out[i] = (float)sqrt(x[i] > 2 * LEAST_PACKED * LEAST_PACKED ? x[i] : 0);
}

static void pack_dense(const double *restrict x, double centre, const double *restrict scale,
                       ptrdiff_t n, float *restrict out)
{
    EACH(i, n) {
        double value = (x[i] - centre) * scale[i];
        out[i] = (float)(fabs(value) > LEAST_PACKED ? value : 0);
    }
}

static void axpy_weighted(double a, const float *restrict x, const double *restrict w,
                          double *restrict y, ptrdiff_t n)
{
    EACH(i, n) y[i] += a * x[i] * w[i];
}

static double square_weighted(const float *x, const double *w, ptrdiff_t n, double *product)
{
    vec sum[2] = {0}, squares[2] = {0};
    ptrdiff_t i = 0;
    for (; i + 2 * LANES <= n; i += 2 * LANES)
        EACH(l, 2) {
            vec value = load_float(x + i + l * LANES);
            vec weighted = value * load_double(w + i + l * LANES);
            sum[l] += weighted;
            squares[l] += weighted * value;
        }
    double square = sum_lanes(squares[0] + squares[1]);
    *product = sum_lanes(sum[0] + sum[1]);
    for (; i < n; i++) {
        *product += x[i] * w[i];
        square += x[i] * w[i] * x[i];
    }
    return square;
}

static double square_mixed(const float *x, ptrdiff_t n)
{
    vec sum[2] = {0};
    ptrdiff_t i = 0;
    for (; i + 2 * LANES <= n; i += 2 * LANES)
        EACH(l, 2) sum[l] += load_float(x + i + l * LANES) * load_float(x + i + l * LANES);
    double total = sum_lanes(sum[0] + sum[1]);
    for (; i < n; i++)
        total += (double)x[i] * x[i];
    return total;
}

static void go_on(double *restrict x, double *restrict earlier, double momentum, ptrdiff_t n)
{
    EACH(i, n) {
        double value = x[i];
        x[i] += momentum * (value - earlier[i]);
        earlier[i] = value;
    }
}

static void square_along(const double *x, const double *earlier, ptrdiff_t n, Line *line)
{
    vec rise[2] = {0}, curvature[2] = {0};
    ptrdiff_t i = 0;
    for (; i + 2 * LANES <= n; i += 2 * LANES)
        EACH(l, 2) {
            vec value = load_double(x + i + l * LANES);
            vec step = value - load_double(earlier + i + l * LANES);
            rise[l] += value * step;
            curvature[l] += step * step;
        }
    line->fall -= sum_lanes(rise[0] + rise[1]);
    line->curvature += sum_lanes(curvature[0] + curvature[1]);
    for (; i < n; i++) {
        line->fall -= x[i] * (x[i] - earlier[i]);
        line->curvature += (x[i] - earlier[i]) * (x[i] - earlier[i]);
    }
}

static void slots_along(const SlotTerms *terms, const double *x, const double *earlier, Line *line)
{
    double fall[LOSS_RUN], curvature[LOSS_RUN];
    const SlotTerms t = *terms;
    EACH_RUN(start, run, t.size) {
        EACH(k, run) {
            ptrdiff_t s = start + k;
            double step = x[s] - earlier[s], side = x[s] != 0 ? x[s] : step;
            fall[k] = step * (t.gradient[s] - copysign(t.l1[s], side) - t.l2[s] * x[s]);
            curvature[k] = step * step * (t.l2[s] + t.diagonal_share * t.diagonal[s]);
        }
        line->fall += total(fall, run);
        line->curvature += total(curvature, run);
    }
}

static ptrdiff_t list_sign_changes(const double *x, const double *earlier, ptrdiff_t n, int *out)
{
    unsigned char changes[LOSS_RUN + 8];
    ptrdiff_t count = 0;
    EACH_RUN(start, run, n) {
        EACH(k, run) {
            double now = x[start + k], before = earlier[start + k];
            changes[k] = ((now > 0) ^ (before > 0)) | ((now < 0) ^ (before < 0));
        }
        memset(changes + run, 0, 8);
        for (ptrdiff_t k = 0; k < run; k += 8) { /* They are rare, so eight are tested at once. */
            uint64_t any;
            memcpy(&any, changes + k, 8);
            EACH(l, any ? 8 : 0)
                if (changes[k + l])
                    out[count++] = (int)(start + k + l);
        }
    }
    return count;
}

static void open_class(const ClassRows *rows, double *restrict out, double *restrict copy)
{
    const ClassRows c = *rows;
    EACH(i, c.n_rows)
        out[i] = copy[i] = c.weight[i] * c.share[i] * c.inverse_root[i] * (c.eta[i] - c.mean[i]);
}

static void close_class(const ClassRows *rows, const double *now, const double *before)
{
    const ClassRows c = *rows;
    double *restrict eta = c.eta, *restrict mean = c.mean;
    EACH(i, c.n_rows) {
        double step = (now[i] - before[i]) * c.inverse_root[i];
        eta[i] += step;
        mean[i] += step * c.share[i];
    }
}

static void class_along(const ClassRows *now, const ClassRows *earlier, Line *line)
{
    double rise[LOSS_RUN], curvature[LOSS_RUN];
    const ClassRows a = *now, b = *earlier;
    EACH_RUN(start, run, a.n_rows) {
        EACH(k, run) {
            ptrdiff_t i = start + k;
            double value = a.eta[i] - a.mean[i], step = value - (b.eta[i] - b.mean[i]);
            double weighted = a.weight[i] * a.share[i] * step;
            rise[k] = weighted * value;
            curvature[k] = weighted * step;
        }
        line->fall -= total(rise, run);
        line->curvature += total(curvature, run);
    }
}
