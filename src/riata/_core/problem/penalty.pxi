cdef struct Term:
    # One coefficient's share of the problem: l1 |b| + l2 b^2 / 2, within [lower, upper].
    double l1, l2, lower, upper
    double allowed  # The violation at which it counts as solved.


cdef inline double clip(double value, double lower, double upper) noexcept nogil:
    return min(max(value, lower), upper)


cdef inline double minimiser(const Term *term, double gradient_at_zero,
                             double inverse_curvature) noexcept nogil:
    """The best value of one coefficient with the others held. Gradients point downhill."""
    return clip((gradient_at_zero - clip(gradient_at_zero, -term.l1, term.l1)) * inverse_curvature,
                term.lower, term.upper)


cdef inline double force(const Term *term, double coef, double gradient) noexcept nogil:
    """The steepest feasible descent: 0 at the optimum, and its size is the KKT violation."""
    cdef double smooth = gradient - term.l2 * coef
    cdef double net = smooth - (copysign(term.l1, coef) if coef != 0
                                else clip(smooth, -term.l1, term.l1))
    if coef >= term.upper:
        net = min(net, 0.0)
    if coef <= term.lower:
        net = max(net, 0.0)
    return net


cdef inline bint is_free(const Term *term, double coef) noexcept nogil:
    """Whether the penalty is smooth around this coefficient, which has left zero."""
    return coef != 0 and term.lower < coef < term.upper


cdef inline double edge(const Term *term, double coef, double direction) noexcept nogil:
    """Where a free coefficient that moves in this direction meets a kink or a bound."""
    if term.l1 > 0 and (coef > 0) != (direction > 0):
        return 0
    return term.upper if direction > 0 else term.lower


@cython.final
cdef class ElasticNet(Owner):
    """The penalty and the bounds of each column, for columns scaled to norm 1.

    `inverse` scales the caller's columns (0 drops one), and `unit` converts a coefficient of a
    scaled column to the one that is penalised. Column p is the intercept.
    """

    cdef isize n_columns
    cdef object arrays
    cdef const double *inverse
    cdef const double *unit
    cdef const double *factor
    cdef const double *lower
    cdef const double *upper
    cdef double l1_ratio, l2_ratio, tol
    # At the fit with no penalised column: the lasso's lambda_max, and the largest gradient.
    cdef double lasso_max, steepest

    def __init__(self, inverse, unit, factor, lower, upper, double l1_ratio, double ridge_scale,
                 double tol):
        self.arrays = inverse, unit, factor, lower, upper
        self.n_columns = len(inverse)
        self.inverse, self.unit, self.factor = readable(inverse), readable(unit), readable(factor)
        self.lower, self.upper = readable(lower), readable(upper)
        self.l1_ratio, self.l2_ratio, self.tol = l1_ratio, (1 - l1_ratio) / ridge_scale, tol

    cdef inline bint is_live(self, isize j) noexcept nogil:
        return self.inverse[j] != 0 and self.lower[j] < self.upper[j]

    cdef inline bint is_penalised(self, isize j) noexcept nogil:
        return j < self.n_columns and self.factor[j] > 0

    cdef bint is_plain_ridge(self) noexcept nogil:
        cdef isize j
        for j in range(self.n_columns if self.l1_ratio == 0 else 0):
            if self.is_live(j) and (self.factor[j] == 0 or isfinite(self.lower[j])
                                    or isfinite(self.upper[j])):
                return False
        return self.l1_ratio == 0

    cdef inline double weight(self, isize j) noexcept nogil:
        return self.factor[j] * self.unit[j]

    cdef inline double threshold(self, isize j) noexcept nogil:
        """The gradient that moves column j from zero, per unit of lambda."""
        return self.l1_ratio * self.weight(j)

    cdef inline double pull(self, isize j, double gradient) noexcept nogil:
        """The size of a gradient at zero, unless a bound holds against it."""
        return max(gradient if self.upper[j] > 0 else 0.0, -gradient if self.lower[j] < 0 else 0.0)

    cdef inline double promised(self, isize j, double lam) noexcept nogil:
        """The violation of column j that `tol` is a share of."""
        return min(lam, self.lasso_max) * (self.unit[j] if j < self.n_columns else 1)

    cdef inline Term term(self, isize j, double lam) noexcept nogil:
        """Column j's term. An infinite lambda holds the penalised columns at zero."""
        cdef Term term = Term(0, 0, -INFINITY, INFINITY, 0)
        if j < self.n_columns:
            if not self.is_live(j) or (lam == INFINITY and self.factor[j] > 0):
                return Term(0, 0, 0, 0, INFINITY)
            term.lower = self.lower[j] / self.inverse[j]
            term.upper = self.upper[j] / self.inverse[j]
        if lam == INFINITY or self.lasso_max == 0:
            term.allowed = 0
        else:
            # Stricter than the promise where a column's scale or factor would make it idle.
            term.allowed = self.steepest
            if self.is_penalised(j):
                term.allowed = min(term.allowed, self.promised(j, lam) * min(self.factor[j], 1.0))
            else:
                term.allowed = min(term.allowed * min(lam / self.lasso_max, 1.0),
                                   self.promised(j, lam))
            term.allowed *= 0.95 * self.tol
        if self.is_penalised(j):
            term.l1 = lam * self.threshold(j)
            term.l2 = lam * self.l2_ratio * self.weight(j) * self.unit[j]
        return term

    cdef inline double unscaled(self, isize j, double coef) noexcept nogil:
        """A coefficient in the caller's units; one at a bound gets that bound exactly."""
        if coef >= self.upper[j] / self.inverse[j]:
            return self.upper[j]
        if coef <= self.lower[j] / self.inverse[j]:
            return self.lower[j]
        return clip(coef * self.inverse[j], self.lower[j], self.upper[j])
