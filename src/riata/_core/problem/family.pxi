cdef struct Verdict:
    # Of a change in eta: the most that it does for ever for one row, and against one.
    double gain, harm


cpdef bint is_pure_gain(double gain, double harm) noexcept nogil:
    """If so, the loss has no minimum."""
    return gain > 1e-3 and harm <= 1e-9 * gain


cpdef int require_finite_start(double loss) except -1 nogil:
    if not isfinite(loss):
        with gil:
            raise ValueError("the loss is not finite where the fit starts: check the offset, "
                             "and whether the link needs an intercept")
    return 0


cdef class Family(Owner):
    """A loss in the linear predictor: half the deviance, under weights that sum to 1.

    With K outputs, the arrays hold each output's rows in turn, and the weights K times over.
    """

    cdef object arrays
    cdef const double *y
    cdef const double *weights
    cdef const double *offset
    cdef const double *starts  # A first guess at each intercept.
    cdef isize n_rows, n_outputs
    cdef double saturated_loss  # What `evaluate` gives a perfect fit.
    cdef bint quadratic  # If so, the curvature is the weights, and `evaluate` does not write it.
    cdef bint by_bands  # Whether any thread may evaluate any run of rows.
    cdef bint couples_rows  # If so, the curvature only bounds the Hessian, which `curve` applies.
    cdef bint bound_is_close  # Given several rows to each column.

    def __init__(self, y, weights, offset, start=0.0, double saturated_loss=0):
        starts = np.array(start, np.float64, ndmin=1)
        self.arrays = y, weights, offset, starts
        self.y, self.weights, self.n_rows = readable(y), readable(weights), len(weights)
        if offset is not None:
            self.offset = readable(offset)
        self.starts, self.n_outputs = readable(starts), len(starts)
        self.saturated_loss = saturated_loss

    @property
    def first_intercepts(self):
        return self.arrays[3]

    def derivatives(self, const double[::1] eta):
        """The loss, and each row's negative gradient and curvature. eta includes the offset."""
        cdef double[::1] residual = np.empty(self.n_rows), curvature = np.empty(self.n_rows)
        cdef Totals totals = Totals(0, 0, 0)
        with nogil:
            copy(self.weights, &curvature[0], self.n_rows)
            self.evaluate(0, self.n_rows, &eta[0], &residual[0], &curvature[0], &totals)
        return totals.loss - self.saturated_loss, residual.base, curvature.base

    @property
    def free_sides(self):
        """For each row, the sign of the direction in which its loss falls for ever, or 0."""
        cdef double[::1] sides = np.empty(self.n_rows)
        cdef isize i
        for i in range(self.n_rows):
            sides[i] = self.free_side(i) if self.weights[i] > 0 else 0
        return sides.base

    @property
    def saturated(self):
        return self.saturated_loss

    def gain_and_harm(self, before, after):
        cdef Verdict verdict = self.verdict(readable(before), readable(after))
        return verdict.gain, verdict.harm

    cdef Family twin(self):
        """The same loss, for another thread."""
        return self

    cdef void begin(self, isize first, isize count, double intercept, double *eta) noexcept nogil:
        fill(eta + first, count, intercept)
        if self.offset != NULL:
            simd.axpy(1, self.offset + first, eta + first, count)

    cdef int evaluate(self, isize first, isize count, const double *eta, double *residual,
                      double *curvature, Totals *totals) except -1 nogil:
        """Write the negative gradient and the curvature for a run of rows, and add its totals."""
        return 0

    cdef void freeze(self) noexcept nogil:
        """Keep what `curve` and `coupling` need of the last evaluation."""
        pass

    cdef void curve(self, double *vector) noexcept nogil:
        """Multiply by the frozen Hessian in eta."""
        pass

    cdef double coupling(self, isize a, isize b, double *weights) noexcept nogil:
        """Write the frozen Hessian's entries between two outputs, unsigned; return their sign."""
        copy(self.weights, weights, self.n_rows // self.n_outputs)
        return a == b

    cdef double free_side(self, isize row) noexcept nogil:
        """The sign of the direction in which this row's loss falls for ever, or 0."""
        return 0

    cdef bint recedes(self, const double *before, const double *after) noexcept nogil:
        """Whether a change in eta lowers some rows' loss for ever and raises no row's."""
        cdef Verdict verdict = self.verdict(before, after)
        return is_pure_gain(verdict.gain, verdict.harm)

    cdef Verdict verdict(self, const double *before, const double *after) noexcept nogil:
        cdef isize i
        cdef double change, side, gain = 0, harm = 0
        for i in range(self.n_rows):
            if self.weights[i] > 0:
                change, side = after[i] - before[i], self.free_side(i)
                gain = max(gain, side * change)
                harm = max(harm, -side * change if side else fabs(change))
        return Verdict(gain, harm)


@cython.final
cdef class SquaredError(Family):
    def __cinit__(self):
        self.quadratic = self.by_bands = True

    cdef int evaluate(self, isize first, isize count, const double *eta, double *residual,
                      double *curvature, Totals *totals) except -1 nogil:
        simd.gaussian(eta + first, self.y + first, self.weights + first, count, residual + first,
                      totals)
        return 0


@cython.final
cdef class Logistic(Family):
    def __cinit__(self):
        self.by_bands = True

    cdef int evaluate(self, isize first, isize count, const double *eta, double *residual,
                      double *curvature, Totals *totals) except -1 nogil:
        simd.logistic(eta + first, self.y + first, self.weights + first, count, residual + first,
                      curvature + first, totals)
        return 0

    cdef double free_side(self, isize row) noexcept nogil:
        return (self.y[row] == 1) - (self.y[row] == 0)


@cython.final
cdef class LogLinear(Family):
    """Poisson's exp(eta) - y eta, or else Gamma's y exp(-eta) + eta."""

    cdef bint is_gamma

    def __init__(self, bint is_gamma, *arguments):
        Family.__init__(self, *arguments)
        self.is_gamma, self.by_bands = is_gamma, True

    cdef int evaluate(self, isize first, isize count, const double *eta, double *residual,
                      double *curvature, Totals *totals) except -1 nogil:
        simd.log_linear(self.is_gamma, eta + first, self.y + first, self.weights + first, count,
                        residual + first, curvature + first, totals)
        return 0

    cdef double free_side(self, isize row) noexcept nogil:
        return -(self.y[row] == 0)


@cython.final
cdef class Callback(Family):
    """A loss whose rows are computed in Python, all at once."""

    cdef object function, kept, sides_array
    cdef const double *sides

    def __init__(self, function, sides, y, weights, *arguments):
        """`function(y, eta)` gives each row's loss, negative gradient and curvature."""
        Family.__init__(self, y, weights, *arguments)
        self.function, self.sides_array, self.sides = function, sides, readable(sides)
        self.kept = slice(None) if weights.all() else np.flatnonzero(weights)

    cdef int evaluate(self, isize first, isize count, const double *eta, double *residual,
                      double *curvature, Totals *totals) except -1 nogil:
        fill(residual, count, 0)
        fill(curvature, count, 0)
        with gil:
            y, weights = self.arrays[0][self.kept], self.arrays[1][self.kept]
            with np.errstate(all="ignore"):
                losses, slopes, curvatures = self.function(
                    y, np.array(<double[:count]><double *>eta)[self.kept])
                totals.loss += weights @ losses
                np.asarray(<double[:count]>residual)[self.kept] = weights * slopes
                np.asarray(<double[:count]>curvature)[self.kept] = weights * curvatures
        totals.residual += sum_of(residual, count)
        totals.curvature += sum_of(curvature, count)
        return 0

    cdef double free_side(self, isize row) noexcept nogil:
        return self.sides[row]


@cython.final
cdef class Softmax(Family):
    """The multinomial loss. Its curvature is twice the Hessian's diagonal, which bounds it."""

    cdef isize n
    cdef double *chances
    cdef double *frozen
    cdef double *highest
    cdef double *totals

    def __init__(self, *arguments):
        Family.__init__(self, *arguments)
        self.n = self.n_rows // self.n_outputs
        self.chances, self.frozen = self.doubles(self.n_rows), self.doubles(self.n_rows)
        self.highest, self.totals = self.doubles(self.n), self.doubles(self.n)

    cdef int evaluate(self, isize first, isize count, const double *eta, double *residual,
                      double *curvature, Totals *totals) except -1 nogil:
        cdef isize i, k, n = self.n
        cdef const double *weights = self.weights
        cdef double *chances = self.chances
        cdef double *highest = self.highest
        cdef double *total = self.totals
        copy(eta, highest, n)
        for k in range(1, self.n_outputs):
            for i in range(n):
                highest[i] = max(highest[i], eta[k * n + i])
        for k in range(self.n_outputs):
            for i in range(n):
                chances[k * n + i] = eta[k * n + i] - highest[i] if weights[i] > 0 else 0
        for i in range(count):
            residual[i] = weights[i] * self.y[i]
        totals.loss -= simd.dot(residual, chances, count)
        simd.exponentiate(chances, count)
        fill(total, n, 0)
        for k in range(self.n_outputs):
            simd.axpy(1, chances + k * n, total, n)
        for i in range(n):
            totals.loss += weights[i] * log(total[i])
            total[i] = 1 / total[i]
        for k in range(self.n_outputs):
            for i in range(k * n, (k + 1) * n):
                chances[i] *= total[i - k * n]
                residual[i] -= weights[i] * chances[i]
                curvature[i] = 2 * weights[i] * chances[i] * (1 + DBL_EPSILON - chances[i])
        totals.curvature += sum_of(curvature, count)
        return 0

    cdef void freeze(self) noexcept nogil:
        copy(self.chances, self.frozen, self.n_rows)

    cdef double coupling(self, isize a, isize b, double *weights) noexcept nogil:
        cdef isize i, k, n = self.n
        fill(weights, n, 0)
        for k in range(self.n_outputs):  # The others' sum keeps the digits that 1 - p would lose.
            if (k != a) if a == b else (k == b):
                simd.axpy(1, self.frozen + k * n, weights, n)
        for i in range(n):
            weights[i] *= self.weights[i] * self.frozen[a * n + i]
        return 1 if a == b else -1

    cdef Verdict verdict(self, const double *before, const double *after) noexcept nogil:
        cdef isize i, k, at
        cdef double change, most, least, own, gain = 0, harm = 0
        for i in range(self.n):
            most, least, own = -INFINITY, INFINITY, INFINITY
            for k in range(self.n_outputs if self.weights[i] > 0 else 0):
                at = k * self.n + i
                change = after[at] - before[at]
                most, least = max(most, change), min(least, change)
                own = min(own, change) if self.y[at] > 0 else own
            gain, harm = max(gain, most - least), max(harm, most - own)
        return Verdict(gain, harm)
