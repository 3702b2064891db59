# An affine combination of fits has nearly the same combination of their gradients. So a better
# point to expand the loss about, with its gradient, can be had without a pass over the data:
# by extrapolation along the path, and by Anderson mixing at one lambda.

cdef enum:
    MEMORY = 4


cdef class Fits(Owner):
    """The last few evaluated fits, newest first."""

    cdef WorkingSet work
    cdef int count
    cdef double *coef[MEMORY]
    cdef double *gradient[MEMORY]
    cdef double *extra[MEMORY]

    def __init__(self, WorkingSet work, isize extra_size):
        self.work = work
        for i in range(MEMORY):
            self.coef[i] = self.doubles(work.capacity)
            self.gradient[i] = self.doubles(work.capacity)
            self.extra[i] = self.doubles(extra_size)

    cdef void remember(self, int most) noexcept nogil:
        cdef int i
        self.count = min(self.count + 1, most)
        for i in range(self.count - 1, 0, -1):
            self.coef[i], self.coef[i - 1] = self.coef[i - 1], self.coef[i]
            self.gradient[i], self.gradient[i - 1] = self.gradient[i - 1], self.gradient[i]
            self.extra[i], self.extra[i - 1] = self.extra[i - 1], self.extra[i]
        copy(self.work.coef, self.coef[0], self.work.size)
        copy(self.work.gradient, self.gradient[0], self.work.size)

    cdef void combine(self, const double *shares, int count, double *coef,
                      double *gradient) noexcept nogil:
        """The newest fit plus shares[i] of the way to fit i, for 0 < i < count."""
        cdef isize s
        cdef int i
        copy(self.coef[0], coef, self.work.size)
        copy(self.gradient[0], gradient, self.work.size)
        for i in range(1, count):
            for s in range(self.work.size):
                coef[s] += shares[i] * (self.coef[i][s] - self.coef[0][s])
                gradient[s] += shares[i] * (self.gradient[i][s] - self.gradient[0][s])


@cython.final
cdef class Trend(Fits):
    """The solutions at the last lambdas. `extra` holds their residuals, from which a column
    that joins the working set later gets its past gradients."""

    cdef double log_lambda[MEMORY]

    cdef void record(self, double lam, RowStorage growing) noexcept nogil:
        """`growing` is given while columns may still join."""
        cdef int i
        self.remember(3)
        for i in range(self.count - 1, 0, -1):
            self.log_lambda[i] = self.log_lambda[i - 1]
        self.log_lambda[0] = log(lam)
        if growing is not None:
            copy(growing.residual, self.extra[0], growing.n_rows)

    cdef int admit(self, RowStorage storage, isize first) except -1 nogil:
        cdef int i
        for i in range(self.count):
            fill(self.coef[i] + first, self.work.size - first, 0)
            storage.slot_dots(self.extra[i], first, self.gradient[i])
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

    cdef bint predict(self, double lam, int points, double *coef, double *gradient) noexcept nogil:
        """Extrapolate by a polynomial in log(lambda), unless that would reach too far."""
        cdef double shares[MEMORY]
        cdef const double *past = self.log_lambda
        cdef double target = log(lam)
        cdef int i, j
        points = min(points, self.count)
        if points < 2 or not 0 < past[0] - target < 0.5:
            return False
        for i in range(1, points):
            shares[i] = 1
            for j in range(points):
                if j != i:
                    shares[i] *= (target - past[j]) / (past[i] - past[j])
            if not fabs(shares[i]) < 8:
                return False
        self.combine(shares, points, coef, gradient)
        return True


@cython.final
cdef class Mixer(Fits):
    """The iterates at this lambda. `extra` holds their signed violations."""

    cdef void record(self) noexcept nogil:
        self.remember(MEMORY)
        all_forces(self.work.term, self.work.coef, self.work.gradient, self.work.size,
                   self.extra[0])

    cdef bint mix(self, double *coef, double *gradient) noexcept nogil:
        """Find the combination whose violations are least in the 2-norm."""
        cdef double products[MEMORY][MEMORY]
        cdef double system[MEMORY][MEMORY]  # The normal equations; column 0 is their right side.
        cdef double shares[MEMORY]
        cdef int i, j, k, count = self.count
        for i in range(count):
            for j in range(i + 1):
                products[i][j] = products[j][i] = simd.dot(self.extra[i], self.extra[j],
                                                           self.work.size)
        for i in range(1, count):
            system[i][0] = products[0][0] - products[i][0]
            for j in range(1, count):
                system[i][j] = products[i][j] - products[j][0] + system[i][0]
        for k in range(1, count):
            if not system[k][k] > 1e-8 * (products[k][k] + products[0][0]):
                count = k
                break
            for i in range(k + 1, count):
                for j in range(count):
                    if j != k:
                        system[i][j] -= system[i][k] / system[k][k] * system[k][j]
        for k in range(count - 1, 0, -1):
            shares[k] = system[k][0]
            for j in range(k + 1, count):
                shares[k] -= system[k][j] * shares[j]
            shares[k] /= system[k][k]
            if not fabs(shares[k]) < 2:
                return False
        self.combine(shares, count, coef, gradient)
        return count > 1
