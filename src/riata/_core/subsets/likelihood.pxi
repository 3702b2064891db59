# A row is saturated once its residual is below this share of a typical one, on the side where its
# loss falls for ever. It has then been fitted to its limit, as far as any criterion can tell.
cdef double SATURATED_SHARE = 1e-10
# Below this share of all the residuals' sum, a saturated row's pull is lost in the gradient's
# rounding error. Every step leaves it out, or would divide that error by next to nothing.
cdef double LOST_SHARE = 1e-15
# The least curvature that a step gives a row, as a share of its residual. Far on the wrong side a
# loss is linear, and a direction that only such rows have must not be taken for a dependent one.
cdef double LEAST_CURVATURE = 1e-13
# A fit is done once a step promises less than this share of its deviance, and less than this sum.
cdef double RELATIVE_GAIN = 1e-11, ABSOLUTE_GAIN = 1e-7
# A factor is kept while each step's promise is below this share of the last one's.
cdef double FAST_CONVERGENCE = 0.03
cdef double DEEP_CUT = 1e-2  # Of a step. An ordinary overshoot keeps more than this.
cdef int MOST_NEWTON_STEPS = 400, MOST_HALVINGS = 200

# fit_glm follows the same rules.
SATURATED_RESIDUAL = SATURATED_SHARE
LOST_RESIDUAL = LOST_SHARE
CURVATURE_FLOOR = LEAST_CURVATURE
DEEPLY_CUT_STEP = DEEP_CUT


@cython.final
cdef class Likelihood(Arena):
    """Newton's method for a generalised linear model on any of the columns, from a warm start.

    Coefficients are indexed by column, with the intercept last. Where columns separate some rows
    the deviance has no minimum, and this finds its infimum.

    A small Newton decrement alone proves nothing, since one outlying row can supply nearly all the
    curvature and lose it a step later. So a fit counts as converged only if its last step also
    gives a feasible point of the dual problem, with a small duality gap.
    """

    cdef Candidates candidates
    cdef Loss family
    cdef double total_weight
    cdef bint intercept
    cdef Threads threads
    cdef InformationFactor information
    cdef Cholesky factor
    cdef int *columns  # The chosen ones, after the intercept's if there is one.
    cdef isize count
    # Each column's place in an orthonormal basis; NULL if all the columns are independent.
    cdef double *coordinates
    cdef isize full_rank, n_coordinates
    cdef Scratch scratch
    # By chosen column.
    cdef double *values
    cdef double *gradient
    cdef double *step
    cdef double *origin  # Of the line search.
    # By row.
    cdef double *eta
    cdef double *residual
    cdef double *curvature
    cdef double *saturation  # The residual below which a row is saturated; -1 if it cannot be.
    cdef double loss, null_loss, typical_residual, lost_residual
    cdef double shortfall  # How far the last deviance may be above its infimum.

    def __init__(self, Candidates candidates, Loss family, double total_weight, bint intercept,
                 Threads threads):
        """The candidates' last column is of ones."""
        cdef isize i, n = candidates.n_rows, size = candidates.n_columns + 1
        self.candidates, self.family, self.threads = candidates, family, threads
        self.total_weight, self.intercept = total_weight, intercept
        self.information = InformationFactor(candidates, family, threads)
        self.factor = self.information.cholesky
        self.scratch = Scratch()
        self.columns = self.ints(size)
        self.values, self.gradient = self.doubles(size), self.doubles(size)
        self.step, self.origin = self.doubles(size), self.doubles(size)
        self.eta, self.saturation = self.doubles(n), self.doubles(n)
        self.residual, self.curvature = self.doubles(n), self.doubles(n)
        self.choose(candidates.status, True)
        self.start_cold()
        require_finite_start(self.loss)
        self.null_loss = self.loss
        for i in range(n):
            self.typical_residual += fabs(self.residual[i])
        self.lost_residual = LOST_SHARE * self.typical_residual
        for i in range(n):
            self.saturation[i] = -1
            if family.weights[i] > 0 and family.free_side(i):
                self.saturation[i] = max(
                    SATURATED_SHARE * self.typical_residual * family.weights[i], self.lost_residual)
        with nogil:
            self.find_dependencies()

    cdef Likelihood another(self, Threads threads):
        return Likelihood(self.candidates, self.family.for_another_thread(), self.total_weight,
                          self.intercept, threads)

    cdef int find_dependencies(self) except -1 nogil:
        # Cox's Hessian also knows which columns are constant within strata.
        cdef const double *weights = self.family.weights
        if self.family.couples_rows:
            weights = self.curvature
        copy(weights, self.information.weights, self.candidates.n_rows)
        self.family.freeze()
        if self.information.from_products(self.columns, self.count):
            return 0
        self.coordinates = self.doubles(self.count * self.count)
        self.information.from_columns(self.columns, self.count, self.residual, self.coordinates)
        self.full_rank, self.n_coordinates = self.factor.size, self.count
        if self.full_rank == self.count:
            self.release(self.coordinates)
            self.coordinates = NULL
        return 0

    cdef void choose(self, const char *status, bint with_free) noexcept nogil:
        cdef isize j
        self.count, self.columns[0] = self.intercept, self.candidates.n_columns
        for j in range(self.candidates.n_columns):
            if status[self.candidates.group[j]] == IN or (
                    with_free and status[self.candidates.group[j]] == FREE):
                self.columns[self.count] = j
                self.count += 1

    cdef int rank(self) except -1 nogil:
        """Of the chosen columns, beside the intercept. Only independent ones stay chosen."""
        if self.coordinates == NULL:
            return self.count - self.intercept
        cdef isize a, place, kept = 0, length = self.full_rank
        cdef double *vectors = self.scratch.of(self.count * length)
        for a in range(self.count):
            place = 0 if a < self.intercept else self.columns[a] + self.intercept
            copy(self.coordinates + place * self.n_coordinates, vectors + a * length, length)
        for a in range(self.count):
            if kept < length and project_out(
                    vectors + a * length, self.candidates.least[self.columns[a]],
                    vectors + (a + 1) * length, self.count - a - 1, length):
                self.columns[kept] = self.columns[a]
                kept += 1
                self.threads.poll(length * (self.count - a))
        self.count = kept
        return self.count - self.intercept

    cdef inline Submatrix block(self) noexcept nogil:
        return Submatrix(self.candidates.data, self.candidates.n_rows, self.candidates.n_rows,
                         self.count, self.columns, self.information.zeros)

    cdef int evaluate(self) except -1 nogil:
        cdef isize n = self.candidates.n_rows
        cdef Submatrix block = self.block()
        cdef Totals totals = Totals(0, 0, 0)
        self.family.start_eta(0, n, 0, self.eta)
        simd.dense[0][0].times(&block, self.values, self.eta)
        self.family.evaluate(0, n, self.eta, self.residual, self.curvature, &totals)
        self.loss = totals.loss - self.family.saturated_loss
        self.find_gradient()
        return self.threads.poll(n * (5 + self.count / 2))

    cdef void find_gradient(self) noexcept nogil:
        cdef Submatrix block = self.block()
        fill(self.gradient, self.count, 0)
        simd.dense[0][0].transpose_times(&block, self.residual, self.gradient, 0)

    cdef int start_cold(self) except -1 nogil:
        fill(self.values, self.count, 0)
        self.values[0] = self.family.first_guess[0] * self.intercept
        return self.evaluate()

    cdef double leave_out(self, double most) noexcept nogil:
        """Zero the saturated rows whose residuals are at most this, and return the sum of those
        residuals, which is about their loss."""
        cdef isize i
        cdef double size, total = 0
        for i in range(self.candidates.n_rows):
            size = fabs(self.residual[i])
            if size <= min(self.saturation[i], most):
                self.residual[i] = self.curvature[i] = 0
                total += size
        return total

    cdef bint has_saturated_rows(self) noexcept nogil:
        cdef isize i
        for i in range(self.candidates.n_rows):
            if 0 < fabs(self.residual[i]) <= self.saturation[i]:
                return True
        return False

    cdef int refactor(self, double most) except -1 nogil:
        """Without the saturated rows whose residuals are at most this."""
        cdef isize i
        cdef double *weights = self.information.weights
        self.family.freeze()
        self.shortfall = self.leave_out(most)
        if self.shortfall > 0:
            self.find_gradient()
        for i in range(self.candidates.n_rows):
            weights[i] = max(self.curvature[i], LEAST_CURVATURE * fabs(self.residual[i]))
        if not self.information.from_products(self.columns, self.count):
            self.information.from_columns(self.columns, self.count, self.residual, NULL)
        return 0

    cdef double newton_step(self) noexcept nogil:
        """Set `step`, and return the Newton decrement: twice the fall in loss that it promises."""
        cdef isize i
        cdef double *solved = self.origin
        for i in range(self.factor.size):
            solved[i] = self.gradient[self.factor.member[i]]
        self.factor.solve(solved)
        fill(self.step, self.count, 0)
        for i in range(self.factor.size):
            self.step[self.factor.member[i]] = solved[i]
        return simd.dot(self.step, self.gradient, self.count)

    cdef double rounding_error(self) noexcept nogil:
        """Of the loss."""
        cdef isize i
        cdef double size = 0
        for i in range(self.count):
            size += fabs(self.values[i])
        return 8 * DBL_EPSILON * (self.null_loss + fabs(self.family.saturated_loss)
                                  + self.typical_residual * size)

    cdef double duality_gap(self) noexcept nogil:
        """Twice the gap, to second order; infinite if the dual point is not safely feasible.

        The residual less the weights times the step's change in eta is orthogonal to every column,
        however old the weights are. It is feasible if no row that has a limit changes its sign.
        """
        cdef isize i, n = self.candidates.n_rows
        cdef Submatrix block = self.block()
        cdef const double *weights = self.information.weights
        cdef double *terms = self.eta
        cdef double change, size, term
        fill(terms, n, 0)
        simd.dense[0][0].times(&block, self.step, terms)
        for i in range(n):
            change, size = fabs(weights[i] * terms[i]), fabs(self.residual[i])
            term = change * change / (self.curvature[i] + LEAST_CURVATURE * size + TINY)
            terms[i] = INFINITY if self.saturation[i] > 0 and change > size / 2 else term
        return sum_of(terms, n)

    cdef bint is_short_step(self) noexcept nogil:
        """Whether no row's eta moves by half, so that Cox's Hessian holds along the step (Bach
        2010, on generalised self-concordance)."""
        cdef isize i, n = self.candidates.n_rows
        cdef Submatrix block = self.block()
        fill(self.eta, n, 0)
        simd.dense[0][0].times(&block, self.step, self.eta)
        for i in range(n):
            if self.information.weights[i] > 0 and not fabs(self.eta[i]) <= 0.5:
                return False
        return True

    cdef double search_line(self, int most_trials) except -1 nogil:
        """Halve the step until the loss does not rise. Return the share taken, which may be 0."""
        cdef double share = 1, ceiling = self.loss + self.rounding_error()
        copy(self.values, self.origin, self.count)
        for _ in range(most_trials):
            simd.axpy(share, self.step, self.values, self.count)
            self.evaluate()
            if self.loss <= ceiling:
                return share
            copy(self.origin, self.values, self.count)
            share /= 2
        self.evaluate()
        return 0

    cdef int descend(self) except -1 nogil:
        """Iterate from the last evaluation, and say whether the fit was shown to converge.

        Rows that a direction separates never settle. Once they are saturated they are left out:
        no loss is negative, so the minimum over the other rows is still a lower bound.
        """
        cdef double share, tolerance, promise, before = INFINITY
        cdef bint must_refactor = True, is_fresh = False
        cdef bint without_saturated = False, may_leave_out = True
        cdef double lost = self.lost_residual
        cdef double saturated = SATURATED_SHARE * self.typical_residual
        for _ in range(MOST_NEWTON_STEPS):
            if must_refactor:
                self.refactor(INFINITY if without_saturated else lost)
                must_refactor, is_fresh = False, True
            promise = self.newton_step()
            tolerance = max(min(RELATIVE_GAIN * self.loss, ABSOLUTE_GAIN / self.total_weight),
                            self.rounding_error() / 16)
            if promise <= tolerance and self.has_converged(tolerance, is_fresh):
                self.shortfall = 2 * self.total_weight * (
                    2 * self.shortfall + 4 * tolerance + self.rounding_error())
                return not self.information.hides_slope
            if not is_fresh and (promise <= tolerance or promise > FAST_CONVERGENCE * before):
                must_refactor = True
            elif (may_leave_out and not without_saturated and promise <= max(tolerance, saturated)
                  and self.has_saturated_rows()):
                must_refactor = without_saturated = True
            else:
                share = self.search_line(1 if without_saturated else MOST_HALVINGS)
                if share == 0 and not without_saturated:
                    return False
                # A step that fails or is cut deeply shows that a row was needed to steer by.
                may_leave_out = share > 0
                if 0 < share < DEEP_CUT:
                    lost = 0
                must_refactor = without_saturated or share < 1
                without_saturated &= may_leave_out
                before, is_fresh = promise, False
        return False

    cdef bint has_converged(self, double tolerance, bint is_fresh) noexcept nogil:
        if self.family.couples_rows:
            return is_fresh and self.is_short_step()
        return self.duality_gap() <= 4 * tolerance

    cdef double fit(self, double *coef) except? -1 nogil:
        """The deviance on the chosen columns, or NaN if the fit was not shown to converge.

        `coef` holds the start, and then the fit.
        """
        cdef isize i
        for i in range(self.count):
            self.values[i] = coef[self.columns[i]]
        self.evaluate()
        # The start was made for other columns, so it may be worse than none.
        cdef bint converged = self.loss <= self.null_loss and self.descend()
        if not converged:
            self.start_cold()
            converged = self.descend()
        fill(coef, self.candidates.n_columns + 1, 0)
        for i in range(self.count):
            coef[self.columns[i]] = self.values[i]
        return 2 * self.total_weight * max(self.loss, 0.0) if converged else NAN

    cdef int covariance(self, double *out) except -1 nogil:
        """The inverse of the last fit's Hessian, by column; zero for the columns not in it."""
        cdef isize i, j, size = self.candidates.n_columns + 1
        cdef const int *member = self.factor.member
        fill(out, size * size, 0)
        for j in range(self.factor.size):
            fill(self.step, self.factor.size, 0)
            self.step[j] = 1
            self.factor.solve(self.step)
            for i in range(self.factor.size):
                out[self.columns[member[j]] * size + self.columns[member[i]]] = self.step[i]
            self.threads.poll(self.factor.size ** 2)
        return 0
