@cython.final
cdef class ElasticNet(Owner):
    """The penalty and the bounds of each column, for columns scaled to norm 1.

    `inverse` scales the caller's columns (0 drops one), and `unit` converts a coefficient of a
    scaled column to the one that is penalised. Columns from p on are intercepts.

    Columns may form blocks, which enter the working set whole: `spans` gives the size at a block's
    first column and 0 at the rest, and `following` links them. With `by_norm`, the penalty on a
    block is on its norm.
    """

    cdef isize n_columns
    cdef object arrays
    cdef const double *inverse
    cdef const double *unit
    cdef const double *factor
    cdef const double *lower
    cdef const double *upper
    cdef const int *spans
    cdef const int *following
    cdef bint by_norm
    cdef double l1_ratio, l2_ratio, tol
    # At the fit with no penalised column: the lasso's lambda_max, and the largest gradient.
    cdef double lasso_max, steepest

    def __init__(self, inverse, unit, factor, lower, upper, double l1_ratio, double ridge_scale,
                 double tol, const int[::1] spans=None, const int[::1] following=None,
                 bint by_norm=False):
        self.arrays = inverse, unit, factor, lower, upper, spans, following
        if spans is not None:
            self.spans, self.following, self.by_norm = &spans[0], &following[0], by_norm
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

    cdef inline isize span(self, isize j) noexcept nogil:
        return self.spans[j] if self.spans != NULL and j < self.n_columns else 1

    cdef inline isize next_in_block(self, isize j) noexcept nogil:
        return self.following[j] if self.spans != NULL else -1

    cdef inline double breadth(self, isize j) noexcept nogil:
        """By how much a block's pull can exceed that of one column."""
        return sqrt(self.span(j)) if self.by_norm else 1

    cdef inline double block_pull(self, isize j, const double *gradient) noexcept nogil:
        """As `pull`, for the block that starts at column j, whose gradients are side by side."""
        cdef isize i
        cdef double most = 0
        if self.by_norm and self.spans[j] > 1:
            return norm_of(gradient, self.spans[j])
        for i in range(self.span(j)):
            most = max(most, self.pull(j, gradient[i]))
        return most

    cdef inline double promised(self, isize j, double lam) noexcept nogil:
        """The violation of column j that `tol` is a share of."""
        return min(lam, self.lasso_max) * (self.unit[j] if j < self.n_columns else 1)

    cdef inline Term term(self, isize j, double lam) noexcept nogil:
        """Column j's term. An infinite lambda holds the penalised columns at zero."""
        cdef Term term = Term(0, 0, -INFINITY, INFINITY, 0, 1)
        if j < self.n_columns:
            if not self.is_live(j) or (lam == INFINITY and self.factor[j] > 0):
                return Term(0, 0, 0, 0, INFINITY, 1)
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
            if self.by_norm and term.l1 > 0:
                term.span = self.spans[j]
        return term

    cdef inline double unscaled(self, isize j, double coef) noexcept nogil:
        """A coefficient in the caller's units; one at a bound gets that bound exactly."""
        if coef >= self.upper[j] / self.inverse[j]:
            return self.upper[j]
        if coef <= self.lower[j] / self.inverse[j]:
            return self.lower[j]
        return clip(coef * self.inverse[j], self.lower[j], self.upper[j])
