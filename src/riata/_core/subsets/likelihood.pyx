"""The searches' steps for the damped Newton loop, by a Cholesky factor that outlasts a step.

A small Newton decrement alone proves nothing, since one outlying row can supply nearly all the
curvature and lose it a step later. So a fit counts as converged only if its last step also gives a
feasible point of the dual problem, with a small duality gap. Where columns separate some rows the
deviance has no minimum, and the fit finds its infimum.
"""

cimport cython
from libc.math cimport INFINITY, NAN, fabs

from ..loss.loss cimport Loss
from ..newton.damped_newton cimport CONVERGED, LEAST_CURVATURE, SHORT_STEP, DampedNewton
from ..runtime.basics cimport TINY, copy, fill, isize, sum_of
from ..runtime.dispatch cimport Submatrix, Totals, simd
from ..runtime.memory cimport Scratch
from ..runtime.threads cimport Threads
from ..tuning.subsets_values cimport subsets
from .candidates cimport FREE, IN, Candidates, project_out
from .information cimport InformationFactor
from .search_counter cimport SearchCounter, SearchEvent

# A fit is done once its decrement is below this fraction of its objective, and below this sum over
# the rows. Neither can matter to a criterion.
cdef double RELATIVE_TOLERANCE = 1e-11
cdef double ABSOLUTE_TOLERANCE = 1e-7
# The decrement has more digits than the objective, so it may be asked to fall this far below the
# objective's rounding error.
cdef double TOLERANCE_IN_ROUNDINGS = 1.0 / 16
cdef double GAP_IN_TOLERANCES = 4  # An old factor gives a wider duality gap than decrement.


@cython.final
cdef class Likelihood(DampedNewton):
    def __init__(self, Candidates candidates, Loss loss, double total_weight, bint intercept,
                 Threads threads):
        """The candidates' last column is of ones."""
        DampedNewton.__init__(self, loss, subsets.max_steps_per_subset_fit,
                              subsets.decrement_ratio_to_keep_factor)
        cdef isize n = candidates.n_rows, size = candidates.n_columns + 1
        self.candidates = candidates
        self.threads = threads
        self.counter = SearchCounter()
        self.total_weight = total_weight
        self.intercept = intercept
        self.information = InformationFactor(candidates, loss, threads)
        self.cholesky = self.information.cholesky
        self.scratch = Scratch()
        self.columns = self.ints(size)
        self.values = self.doubles(size)
        self.gradient = self.doubles(size)
        self.step = self.doubles(size)
        self.origin = self.doubles(size)
        self.eta = self.doubles(n)
        self.residual = self.doubles(n)
        self.curvature = self.doubles(n)
        self.factored_weights = self.doubles(n)
        self.list_columns(candidates.status, True)
        self.start_cold()
        self.measure_start(self.objective, self.residual)
        with nogil:
            self.find_dependencies()

    cdef Likelihood another(self, Threads threads):
        return Likelihood(self.candidates, self.loss.for_another_thread(), self.total_weight,
                          self.intercept, threads)

    cdef void first_guess(self, double *coef) noexcept nogil:
        fill(coef, self.candidates.n_columns, 0)
        coef[self.candidates.n_columns] = self.loss.first_guess[0]

    cdef int find_dependencies(self) except -1 nogil:
        # Cox's Hessian also knows which columns are constant within strata.
        cdef const double *weights = self.loss.weights
        if self.loss.couples_rows:
            weights = self.curvature
        self.loss.freeze()
        if self.information.from_products(weights, self.columns, self.count):
            return 0
        self.coordinates = self.doubles(self.count * self.count)
        self.information.by_gram_schmidt(weights, self.columns, self.count, self.residual,
                                         self.coordinates)
        self.full_rank = self.cholesky.size
        self.n_coordinates = self.count
        if self.full_rank == self.count:
            self.release(self.coordinates)
            self.coordinates = NULL
        return 0

    cdef int choose(self, const char *status, bint with_free) except -1 nogil:
        self.list_columns(status, with_free)
        if self.coordinates != NULL:
            self.drop_dependent_columns()
        return self.count - self.intercept

    cdef void list_columns(self, const char *status, bint with_free) noexcept nogil:
        cdef isize j
        cdef char own
        self.columns[0] = self.candidates.n_columns
        self.count = self.intercept
        for j in range(self.candidates.n_columns):
            own = status[self.candidates.group[j]]
            if own == IN or (with_free and own == FREE):
                self.columns[self.count] = j
                self.count += 1

    cdef int drop_dependent_columns(self) except -1 nogil:
        cdef isize a, place, kept = 0, length = self.full_rank
        cdef double *vectors = self.scratch.of(self.count * length)
        for a in range(self.count):
            place = 0 if a < self.intercept else self.columns[a] + self.intercept
            copy(self.coordinates + place * self.n_coordinates, vectors + a * length, length)
        for a in range(self.count):
            if kept < length and project_out(
                    vectors + a * length, self.candidates.least_norm[self.columns[a]],
                    vectors + (a + 1) * length, self.count - a - 1, length):
                self.columns[kept] = self.columns[a]
                kept += 1
                self.threads.poll(length * (self.count - a))
        self.count = kept
        return 0

    cdef double fit(self, double *coef) except? -1 nogil:
        cdef isize i
        self.counter.add(SearchEvent.newton_fits)
        for i in range(self.count):
            self.values[i] = coef[self.columns[i]]
        self.evaluate()
        # The start was made for other columns, so it may be worse than none.
        cdef bint converged = self.objective <= self.null_objective and self.converges()
        if not converged:
            self.counter.add(SearchEvent.cold_restarts)
            self.start_cold()
            converged = self.converges()
        fill(coef, self.candidates.n_columns + 1, 0)
        for i in range(self.count):
            coef[self.columns[i]] = self.values[i]
        if not converged:
            self.counter.add(SearchEvent.failed_fits)
            return NAN
        self.shortfall = 2 * self.total_weight * (
            2 * self.left_out_loss + GAP_IN_TOLERANCES * self.tolerance + self.rounding_error())
        return 2 * self.total_weight * max(self.objective, 0.0)

    cdef int converges(self) except -1 nogil:
        """Iterate from the last evaluation, and say whether the fit was shown to converge."""
        return self.minimise() == CONVERGED and not self.information.hides_slope

    cdef int covariance(self, double *out) except -1 nogil:
        cdef isize i, j, size = self.candidates.n_columns + 1, rank = self.cholesky.size
        cdef const int *member = self.cholesky.member
        fill(out, size * size, 0)
        for j in range(rank):
            fill(self.step, rank, 0)
            self.step[j] = 1
            self.cholesky.solve(self.step)
            for i in range(rank):
                out[self.columns[member[j]] * size + self.columns[member[i]]] = self.step[i]
            self.threads.poll(rank * rank)
        return 0

    cdef int start_cold(self) except -1 nogil:
        fill(self.values, self.count, 0)
        self.values[0] = self.loss.first_guess[0] * self.intercept
        return self.evaluate()

    cdef int evaluate(self) except -1 nogil:
        cdef isize n = self.candidates.n_rows
        cdef Submatrix chosen = self.chosen()
        cdef Totals totals = Totals(0, 0, 0)
        self.loss.start_eta(0, n, 0, self.eta)
        simd.dense[0][0].times(&chosen, self.values, self.eta)
        self.loss.evaluate(0, n, self.eta, self.residual, self.curvature, &totals)
        self.objective = totals.loss - self.loss.saturated_loss
        self.find_gradient()
        return self.threads.poll(n * (subsets.subset_fit_row_cost + self.count // 2))

    cdef void find_gradient(self) noexcept nogil:
        cdef Submatrix chosen = self.chosen()
        fill(self.gradient, self.count, 0)
        simd.dense[0][0].transpose_times(&chosen, self.residual, self.gradient, 0)

    cdef double current_objective(self) except? -1 nogil:
        return self.objective

    cdef double coef_norm(self) except? -1 nogil:
        cdef isize i
        cdef double total = 0
        for i in range(self.count):
            total += fabs(self.values[i])
        return total

    cdef int uses_saturated_rows(self) except -1 nogil:
        cdef isize i
        for i in range(self.candidates.n_rows):
            if 0 < fabs(self.residual[i]) <= self.saturation[i]:
                return True
        return False

    cdef double leave_out(self, double cutoff) noexcept nogil:
        """Zero the saturated rows whose residuals are at most this, and return the sum of those
        residuals, which is about their loss."""
        cdef isize i
        cdef double size, total = 0
        for i in range(self.candidates.n_rows):
            size = fabs(self.residual[i])
            if size <= min(self.saturation[i], cutoff):
                self.residual[i] = 0
                self.curvature[i] = 0
                total += size
        return total

    cdef int factor(self, double cutoff) except -1 nogil:
        cdef isize i
        cdef double *weights = self.factored_weights
        self.counter.add(SearchEvent.factorizations)
        if cutoff == INFINITY:
            self.counter.add(SearchEvent.saturated_factorizations)
        self.loss.freeze()
        self.left_out_loss = self.leave_out(cutoff)
        if self.left_out_loss > 0:
            self.find_gradient()
        for i in range(self.candidates.n_rows):
            weights[i] = max(self.curvature[i], LEAST_CURVATURE * fabs(self.residual[i]))
        if not self.information.from_products(weights, self.columns, self.count):
            self.counter.add(SearchEvent.gram_schmidt_fallbacks)
            self.information.by_gram_schmidt(weights, self.columns, self.count, self.residual, NULL)
        return 0

    cdef double find_step(self) except? -1 nogil:
        cdef isize i
        cdef double *solved = self.origin
        self.counter.add(SearchEvent.newton_steps)
        for i in range(self.cholesky.size):
            solved[i] = self.gradient[self.cholesky.member[i]]
        self.cholesky.solve(solved)
        fill(self.step, self.count, 0)
        for i in range(self.cholesky.size):
            self.step[self.cholesky.member[i]] = solved[i]
        copy(self.values, self.origin, self.count)
        self.tolerance = max(
            min(RELATIVE_TOLERANCE * self.objective, ABSOLUTE_TOLERANCE / self.total_weight),
            TOLERANCE_IN_ROUNDINGS * self.rounding_error())
        return simd.dot(self.step, self.gradient, self.count)

    cdef double negligible_decrement(self) except? -1 nogil:
        return self.tolerance

    cdef double try_step(self, double fraction) except? -1 nogil:
        copy(self.origin, self.values, self.count)
        simd.axpy(fraction, self.step, self.values, self.count)
        self.evaluate()
        return self.objective

    cdef int reject_step(self) except -1 nogil:
        copy(self.origin, self.values, self.count)
        return self.evaluate()

    cdef int has_converged(self, double decrement, double previous,
                           bint is_fresh_factor) except -1 nogil:
        if not decrement <= self.tolerance:
            return False
        if self.loss.couples_rows:
            return is_fresh_factor and self.is_short_step()
        return self.duality_gap() <= GAP_IN_TOLERANCES * self.tolerance

    cdef double *step_in_eta(self) noexcept nogil:
        """Return the step's change in eta, which is written over eta."""
        cdef Submatrix chosen = self.chosen()
        fill(self.eta, self.candidates.n_rows, 0)
        simd.dense[0][0].times(&chosen, self.step, self.eta)
        return self.eta

    cdef double duality_gap(self) noexcept nogil:
        """Return twice the gap, to second order, or infinity if the dual point is not safely
        feasible.

        The residual less the weights times the step's change in eta is orthogonal to every column,
        however old the weights are. It is feasible if no row that has a limit changes its sign.
        """
        cdef isize i, n = self.candidates.n_rows
        cdef const double *weights = self.factored_weights
        cdef double *terms = self.step_in_eta()
        cdef double change, size, term
        for i in range(n):
            change = fabs(weights[i] * terms[i])
            size = fabs(self.residual[i])
            term = change * change / (self.curvature[i] + LEAST_CURVATURE * size + TINY)
            terms[i] = INFINITY if self.saturation[i] > 0 and change > size / 2 else term
        return sum_of(terms, n)

    cdef bint is_short_step(self) noexcept nogil:
        cdef isize i
        cdef const double *change = self.step_in_eta()
        for i in range(self.candidates.n_rows):
            if self.factored_weights[i] > 0 and not fabs(change[i]) <= SHORT_STEP:
                return False
        return True
