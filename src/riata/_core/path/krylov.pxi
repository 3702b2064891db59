@cython.final
cdef class KrylovRidge(Owner):
    """Gaussian ridge without descent.

    With columns rescaled so that the penalty is lambda |u|^2 / 2, every lambda solves a shift of
    one system, so one Lanczos tridiagonalisation serves them all; it grows as smaller lambdas
    need. The Gram's product with each basis vector is kept, which gives any solution's gradient.
    """

    cdef Storage storage
    cdef WorkingSet work
    cdef isize size, limit, width  # Basis vectors with a product, the most allowed, their length.
    cdef double *basis
    cdef double *images
    cdef double *diagonal
    cdef double *below  # below[i] joins vectors i - 1 and i; below[0] is the first one's norm.
    cdef double *shares
    cdef double *pivots
    cdef double *stretch  # From u to the coefficients.
    cdef double *pull  # The gradient at zero.
    cdef double *zeros
    cdef double null_loss

    def __init__(self, Storage storage, isize limit):
        self.storage, self.work, self.limit = storage, storage.work, limit
        cdef isize capacity = self.work.capacity
        self.basis = self.doubles((limit + 1) * capacity)
        self.images = self.doubles(limit * capacity)
        self.diagonal, self.below = self.doubles(limit), self.doubles(limit + 1)
        self.shares, self.pivots = self.doubles(limit + 1), self.doubles(limit + 1)
        self.stretch, self.pull = self.doubles(capacity), self.doubles(capacity)
        self.zeros = self.filled(capacity + limit, 0)

    cdef int begin(self, ElasticNet penalty) except -1 nogil:
        """Start from the fit with every column in the working set, at zero."""
        cdef isize s
        cdef double l2
        self.width, self.null_loss = self.work.size, self.storage.loss
        for s in range(self.width):
            l2 = penalty.term(self.work.column[s], 1).l2
            self.stretch[s] = 1 / sqrt(l2) if l2 > 0 else 0  # Centred columns need no intercept.
            self.pull[s] = self.work.gradient[s]
            self.basis[s] = self.pull[s] * self.stretch[s]
        self.normalise()
        return 0

    cdef void normalise(self) noexcept nogil:
        cdef double *vector = self.basis + self.size * self.width
        cdef double norm = sqrt(simd.dot(vector, vector, self.width))
        cdef isize s
        self.below[self.size] = norm
        for s in range(self.width):
            vector[s] /= max(norm, TINY)

    cdef void combine(self, const double *vectors, isize count, double *out) noexcept nogil:
        """out += the first `count` vectors, in the amounts `shares`."""
        cdef Block block = Block(vectors, self.width, self.width, count, NULL, self.zeros)
        simd.dense[0][0].times(&block, self.shares, out)

    cdef int grow(self) except -1 nogil:
        cdef isize s, width = self.width
        cdef double *vector = self.basis + self.size * width
        cdef double *image = self.images + self.size * width
        cdef double *following = vector + width
        for s in range(width):
            following[s] = vector[s] * self.stretch[s]
        # The gradient is pull - Gram b. A long b keeps the subtraction from costing digits.
        cdef double length = 1e4 * sqrt(self.null_loss / simd.dot(following, following, width))
        for s in range(width):
            following[s] *= length
        self.storage.evaluate(following, image)
        for s in range(width):
            image[s] = (image[s] - self.pull[s]) / length
            following[s] = -image[s] * self.stretch[s]
        self.diagonal[self.size] = simd.dot(vector, following, width)
        self.storage.counter.add(Event.lanczos_steps)
        self.size += 1
        cdef Block block = Block(self.basis, width, width, self.size, NULL, self.zeros)
        for _ in range(2):  # Once leaves the basis short of orthogonal.
            fill(self.shares, self.size, 0)
            simd.dense[0][0].transpose_times(&block, following, self.shares, 0)
            for s in range(self.size):
                self.shares[s] = -self.shares[s]
            self.combine(self.basis, self.size, following)
        self.normalise()
        return self.storage.team.tick(self.size * width)

    cdef double project(self, double lam) noexcept nogil:
        """Solve in the basis, into `shares`; return the residual's share of the next vector."""
        cdef isize i
        cdef double right = self.below[0]
        for i in range(self.size):
            self.pivots[i] = self.diagonal[i] + lam - (
                self.below[i] ** 2 / self.pivots[i - 1] if i else 0)
            self.shares[i] = right / self.pivots[i]
            right = -self.below[i + 1] * self.shares[i]
        for i in range(self.size - 2, -1, -1):
            self.shares[i] -= self.below[i + 1] / self.pivots[i] * self.shares[i + 1]
        return fabs(right)

    cdef int solve(self, double lam) except -1 nogil:
        """Move the working set to the solution, and say whether it is within tolerance."""
        cdef isize s, width = self.width
        cdef double room
        cdef double *coef = self.work.coef
        cdef double *gradient = self.work.gradient
        while self.size < self.limit:
            room = INFINITY
            for s in range(width):
                if self.stretch[s] > 0:
                    room = min(room, max(self.work.term[s].allowed / 16, self.work.floor)
                               * self.stretch[s] / fabs(self.basis[self.size * width + s]))
            if not self.project(lam) > room:
                break
            self.grow()
        self.project(lam)
        fill(coef, width, 0)
        self.combine(self.basis, self.size, coef)
        for s in range(width):
            coef[s] *= self.stretch[s]
        copy(self.pull, gradient, width)
        self.combine(self.images, self.size, gradient)
        self.storage.loss = self.null_loss - (
            simd.dot(coef, self.pull, width) + simd.dot(coef, gradient, width)) / 2
        self.storage.team.tick(width * (20 + self.size))
        if not isfinite(self.storage.loss):
            fill(coef, width, 0)
            return False
        return self.work.excess(coef, gradient) <= 1
