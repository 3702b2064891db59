cdef class Family:
    """A loss in the linear predictor: half the deviance, under weights that sum to 1."""

    cdef object arrays
    cdef const double *y
    cdef const double *weights
    cdef const double *offset
    cdef isize n_rows
    cdef double saturated_loss  # What `evaluate` gives a perfect fit.
    cdef readonly double start  # A first guess at the intercept.
    cdef bint quadratic  # If so, the curvature is the weights, and `evaluate` does not write it.

    def __init__(self, y, weights, offset, double start=0, double saturated_loss=0):
        self.arrays = y, weights, offset
        self.y, self.weights, self.n_rows = readable(y), readable(weights), len(weights)
        if offset is not None:
            self.offset = readable(offset)
        self.start, self.saturated_loss = start, saturated_loss

    def derivatives(self, const double[::1] eta):
        """The loss, and each row's negative gradient and curvature. eta includes the offset."""
        cdef double[::1] residual = np.empty(self.n_rows), curvature = np.empty(self.n_rows)
        cdef Totals totals = Totals(0, 0, 0)
        with nogil:
            copy(self.weights, &curvature[0], self.n_rows)
            self.evaluate(0, self.n_rows, &eta[0], &residual[0], &curvature[0], &totals)
        return totals.loss - self.saturated_loss, residual.base, curvature.base

    def is_recession(self, before, after):
        return self.recedes(readable(before), readable(after))

    cdef void begin(self, isize first, isize count, double intercept, double *eta) noexcept nogil:
        fill(eta + first, count, intercept)
        if self.offset != NULL:
            simd.axpy(1, self.offset + first, eta + first, count)

    cdef void evaluate(self, isize first, isize count, const double *eta, double *residual,
                       double *curvature, Totals *totals) noexcept nogil:
        """Write the negative gradient and the curvature for a run of rows, and add its totals."""
        pass

    cdef double free_side(self, isize row) noexcept nogil:
        """The sign of the direction in which this row's loss falls for ever, or 0."""
        return 0

    cdef bint recedes(self, const double *before, const double *after) noexcept nogil:
        """Whether a change in eta lowers some rows' loss for ever and raises no row's.

        That proves that the loss has no minimum.
        """
        cdef isize i
        cdef double change, side, gain = 0, harm = 0
        for i in range(self.n_rows):
            if self.weights[i] > 0:
                change, side = after[i] - before[i], self.free_side(i)
                gain = max(gain, side * change)
                harm = max(harm, -side * change if side else fabs(change))
        return gain > 1e-3 and harm <= 1e-9 * gain


@cython.final
cdef class SquaredError(Family):
    def __cinit__(self):
        self.quadratic = True

    cdef void evaluate(self, isize first, isize count, const double *eta, double *residual,
                       double *curvature, Totals *totals) noexcept nogil:
        simd.gaussian(eta + first, self.y + first, self.weights + first, count, residual + first,
                      totals)


@cython.final
cdef class Logistic(Family):
    cdef void evaluate(self, isize first, isize count, const double *eta, double *residual,
                       double *curvature, Totals *totals) noexcept nogil:
        simd.logistic(eta + first, self.y + first, self.weights + first, count, residual + first,
                      curvature + first, totals)

    cdef double free_side(self, isize row) noexcept nogil:
        return (self.y[row] == 1) - (self.y[row] == 0)
