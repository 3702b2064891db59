"""Better points to expand the loss about, which cost no pass over the data.

An affine combination of fits has nearly the same combination of their gradients.
"""

cimport cython
from libc.math cimport fabs, log

from ..penalty.term cimport kkt_residuals
from ..runtime.basics cimport compact, copy, fill
from ..runtime.dispatch cimport simd
from ..tuning.path_values cimport tuning

# An iterate adds nothing if the others leave less than this fraction of its squared residual.
cdef double LEAST_PIVOT = 1e-8


cdef class History(Arena):
    """The last few evaluated fits, newest first, each with an `extra` vector."""

    def __init__(self, WorkingSet working_set, isize extra_size):
        self.working_set = working_set
        for i in range(MEMORY):
            self.coef[i] = self.doubles(working_set.capacity)
            self.gradient[i] = self.doubles(working_set.capacity)
            self.extra[i] = self.doubles(extra_size)

    cdef void remember(self, int most) noexcept nogil:
        """Add the working set's fit, and keep at most this many."""
        cdef int i
        self.count = min(self.count + 1, most)
        for i in range(self.count - 1, 0, -1):
            self.coef[i], self.coef[i - 1] = self.coef[i - 1], self.coef[i]
            self.gradient[i], self.gradient[i - 1] = self.gradient[i - 1], self.gradient[i]
            self.extra[i], self.extra[i - 1] = self.extra[i - 1], self.extra[i]
        copy(self.working_set.coef, self.coef[0], self.working_set.size)
        copy(self.working_set.gradient, self.gradient[0], self.working_set.size)

    cdef void combine(self, const double *amounts, int count, double *coef,
                      double *gradient) noexcept nogil:
        """The newest fit plus amounts[i] of the way to fit i, for 0 < i < count."""
        cdef isize s, size = self.working_set.size
        cdef int i
        copy(self.coef[0], coef, size)
        copy(self.gradient[0], gradient, size)
        for i in range(1, count):
            for s in range(size):
                coef[s] += amounts[i] * (self.coef[i][s] - self.coef[0][s])
                gradient[s] += amounts[i] * (self.gradient[i][s] - self.gradient[0][s])


@cython.final
cdef class PathExtrapolation(History):
    """The solutions at the last lambdas. `extra` holds their residuals, from which a column that
    joins the working set later gets its past gradients, and then their linear predictors."""

    def __init__(self, Datafit datafit):
        History.__init__(self, datafit.working_set, 2 * datafit.n_rows)
        self.datafit = datafit

    cdef void record(self, double lam, bint may_grow) noexcept nogil:
        """Add the solution at `lam`. Say whether columns may still join the working set."""
        cdef int i
        cdef isize n = self.datafit.n_rows
        self.remember(PATH_MEMORY)
        for i in range(self.count - 1, 0, -1):
            self.log_lambda[i] = self.log_lambda[i - 1]
        self.log_lambda[0] = log(lam)
        self.n_with_eta = self.n_with_eta + 1 if self.datafit.estimate_pays() else 0
        if may_grow or self.n_with_eta:
            copy(self.datafit.residual, self.extra[0], n)
        if self.n_with_eta:
            copy(self.datafit.eta, self.extra[0] + n, n)

    cdef int extend(self, isize first) except -1 nogil:
        """Take up the working set's slots from `first` on."""
        cdef int i
        for i in range(self.count):
            fill(self.coef[i] + first, self.working_set.size - first, 0)
            self.datafit.design.slot_dots(self.extra[i], first, self.gradient[i])
        return 0

    cdef bint was_zero(self, isize slot) noexcept nogil:
        cdef int i
        for i in range(self.count):
            if self.coef[i][slot] != 0:
                return False
        return True

    cdef void retain(self, const int *kept, isize count) noexcept nogil:
        cdef int i
        for i in range(self.count):
            compact(self.coef[i], kept, count)
            compact(self.gradient[i], kept, count)

    cdef bint predict(self, double lam, int n_points, double *coef,
                      double *gradient) noexcept nogil:
        """Extrapolate by Lagrange's polynomial in log(lambda), unless that would reach too far."""
        cdef double *amounts = self.amounts
        cdef const double *past = self.log_lambda
        cdef double target = log(lam)
        cdef int i, j
        n_points = min(n_points, self.count)
        if n_points < 2 or not 0 < past[0] - target < tuning.max_extrapolation:
            return False
        for i in range(1, n_points):
            amounts[i] = 1
            for j in range(n_points):
                if j != i:
                    amounts[i] *= (target - past[j]) / (past[i] - past[j])
            if not fabs(amounts[i]) < tuning.max_extrapolation_weight:
                return False
        self.combine(amounts, n_points, coef, gradient)
        self.n_points = n_points
        return True

    cdef bint predict_rows(self) noexcept nogil:
        """Move the datafit's rows from the newest solution to the last prediction, if theirs were
        kept. That prediction's gradient is then exactly that of their residuals."""
        cdef int i
        cdef isize n = self.datafit.n_rows
        cdef double own = 0
        if self.n_with_eta < self.n_points:
            return False
        for i in range(1, self.n_points):
            own -= self.amounts[i]
        for i in range(self.n_points):
            simd.axpy(self.amounts[i] if i else own, self.extra[i], self.datafit.residual, n)
            simd.axpy(self.amounts[i] if i else own, self.extra[i] + n, self.datafit.eta, n)
        return True


@cython.final
cdef class AndersonAcceleration(History):
    """The iterates at this lambda (Anderson 1965). `extra` holds their KKT residuals."""

    def __init__(self, WorkingSet working_set):
        History.__init__(self, working_set, working_set.capacity)

    cdef void record(self) noexcept nogil:
        self.remember(MEMORY)
        kkt_residuals(self.working_set.term, self.working_set.coef, self.working_set.gradient,
                      self.working_set.size, self.extra[0])

    cdef bint predict(self, double *coef, double *gradient) noexcept nogil:
        """Find the combination whose KKT residuals have the least 2-norm."""
        cdef double products[MEMORY][MEMORY]
        cdef double system[MEMORY][MEMORY]  # The normal equations. Column 0 is their right side.
        cdef double amounts[MEMORY]
        cdef int i, j, k, count = self.count
        for i in range(count):
            for j in range(i + 1):
                products[i][j] = products[j][i] = simd.dot(self.extra[i], self.extra[j],
                                                           self.working_set.size)
        for i in range(1, count):
            system[i][0] = products[0][0] - products[i][0]
            for j in range(1, count):
                system[i][j] = products[i][j] - products[j][0] + system[i][0]
        for k in range(1, count):
            if not system[k][k] > LEAST_PIVOT * (products[k][k] + products[0][0]):
                count = k
                break
            for i in range(k + 1, count):
                for j in range(count):
                    if j != k:
                        system[i][j] -= system[i][k] / system[k][k] * system[k][j]
        for k in range(count - 1, 0, -1):
            amounts[k] = system[k][0]
            for j in range(k + 1, count):
                amounts[k] -= system[k][j] * amounts[j]
            amounts[k] /= system[k][k]
            if not fabs(amounts[k]) < tuning.max_anderson_weight:
                return False
        self.combine(amounts, count, coef, gradient)
        return count > 1
