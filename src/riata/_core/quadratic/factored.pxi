cdef class FactoredQuadratic(Quadratic):
    """Holds the Hessian. Coordinate descent finds the support, and direct solves finish on it."""

    cdef Storage source  # Of the Hessian, unless that is a Gram which was there already.
    cdef Square own
    cdef Panel hessian
    cdef Cholesky factor
    cdef double stale_work  # Spent because the factor's ridge is out of date.
    cdef isize always_exact  # A factor this small is never left with an old ridge.
    cdef double noise  # The rounding error of the last doubtful pivot.
    cdef int *slots
    cdef double *change  # By slot, since the gradient was last brought up to date.
    cdef double *values
    cdef double *zeros
    # By member of the factor.
    cdef double *residual
    cdef double *direction
    cdef double *image
    cdef double *solved

    def __init__(self, Storage storage):
        Quadratic.__init__(self, storage)
        cdef isize capacity = self.work.capacity
        self.factor, self.own, self.slots = Cholesky(capacity), Square(), self.ints(capacity)
        self.change, self.values = self.doubles(capacity), self.doubles(capacity)
        self.zeros, self.residual = self.doubles(capacity), self.doubles(capacity)
        self.direction, self.image = self.doubles(capacity), self.doubles(capacity)
        self.solved, self.always_exact = self.doubles(capacity), 128 if storage.quadratic else 16
        if isinstance(storage, GramStorage):
            self.hessian = (<GramStorage>storage).gram
        else:
            self.source = storage

    cdef inline const double *column(self, isize slot) noexcept nogil:
        return <const double *>self.hessian.data + slot * self.hessian.stride

    cdef int extend(self) except -1 nogil:
        cdef isize s, size = self.work.size
        if self.size == 0:
            self.factor.clear()
            self.stale_work = 0
        if self.source is not None:
            self.counter.add(Event.hessians)
            self.own.reserve(size, self.size, self.work.capacity)
            for s in range(self.size, size):
                fill(self.own.data + s * self.own.stride, s + 1, 0)
            self.source.hessian(self.weights, self.size, self.own.data, self.own.stride)
            mirror(self.own.data, self.own.stride, self.size, size)
            self.hessian = panel_of_doubles(self.own.data, size, size, self.own.stride, self.zeros)
        for s in range(self.size, size):
            self.diagonal[s] = max(self.column(s)[s], TINY)
            self.zeros[s] = self.change[s] = 0
        return 0

    cdef int retain(self, const int *kept, isize count) except -1 nogil:
        cdef isize a, b
        cdef const double *source
        while count and kept[count - 1] >= self.size:
            count -= 1
        self.factor.retain(kept, count, self.size)
        for a in range(count):
            source = self.column(kept[a])
            for b in range(count):
                self.own.data[a * self.own.stride + b] = source[kept[b]]
        compact(self.diagonal, kept, count)
        self.size = count
        if self.blocks is not None:
            self.blocks.forget(0, count)
        return 0

    cdef double entry(self, isize a, isize b) noexcept nogil:
        return self.column(a)[b]

    cdef void shift(self, isize slot, double step) noexcept nogil:
        simd.axpy(-step, self.column(slot), self.gradient, self.size)

    cdef int descend(self, const double *anchor, double budget) except -1 nogil:
        self.leave_anchor(anchor, 0)
        for _ in range(200):  # A handful, unless rounding error makes it cycle.
            self.factor_support()
            self.solve_support()
            if not self.bring_in():
                break
        return 0

    cdef inline bint violates(self, isize s) noexcept nogil:
        return fabs(force(&self.term[s], self.coef[s], self.gradient[s])) > self.term[s].allowed

    cdef int bring_in(self) except -1 nogil:
        """Sweep over the slots outside the factor that violate, and count those that moved.

        They are listed first: one that is exactly tied would be pushed in by any other's move.
        """
        cdef isize i, s, count = 0
        cdef int moved = 0
        for s in range(self.size):
            self.slots[count] = s
            count += self.factor.position[s] < 0 and self.violates(s)
        for i in range(count):
            s = self.slots[i]
            moved += self.violates(s) and self.update(s, self.gradient[s]) != 0
        self.counter.add(Event.sweeps)
        self.team.tick(self.size * (4 + moved / 2))
        return moved

    cdef int append(self, const int *slots, isize count, double least) except -1 nogil:
        if count and self.factor.size == 0:
            self.counter.add(Event.factorizations)
        return self.factor.append(self.column(0), self.hessian.stride, self.term, slots, count,
                                  least, self.team)

    cdef int factor_support(self) except -1 nogil:
        """Make the factor's members the free coefficients."""
        cdef isize i, s, count = 0, k = self.factor.size
        cdef double removal = 0
        cdef bint stale = False
        for i in range(k):
            s = self.factor.member[i]
            stale |= self.factor.ridge[i] != self.term[s].l2
            if not is_free(&self.term[s], self.coef[s]):
                removal += k * (k - i) / 2
        # Factor afresh once that is cheaper than going on.
        if (stale and k <= self.always_exact) or self.stale_work + removal > factoring_cost(k):
            self.factor.clear()
            self.stale_work = 0
        self.drop_unfree()
        for s in range(self.size):
            self.slots[count] = s
            count += self.factor.position[s] < 0 and is_free(&self.term[s], self.coef[s])
        self.append(self.slots, count, DOUBTFUL)
        for s in range(self.size if count else 0):
            if (self.factor.position[s] < 0 and is_free(&self.term[s], self.coef[s])
                    and not self.append_doubtful(s)):
                self.counter.add(Event.exchanges)
                self.exchange(s)
        return 0

    cdef int drop_unfree(self) except -1 nogil:
        cdef isize i, s
        for i in range(self.factor.size - 1, -1, -1):
            s = self.factor.member[i]
            if not is_free(&self.term[s], self.coef[s]):
                self.counter.add(Event.factor_deletions)
                self.factor.remove(i)
                self.team.tick(self.factor.size * (self.factor.size - i))
        return 0

    cdef double reach(self, double limit, isize *blocker) noexcept nogil:
        """How far the members can go along `direction` before one meets an edge."""
        cdef isize i, s
        cdef double room
        blocker[0] = -1
        for i in range(self.factor.size):
            s = self.factor.member[i]
            room = edge(&self.term[s], self.coef[s], self.direction[i]) - self.coef[s]
            if fabs(room) < limit * fabs(self.direction[i]):
                limit, blocker[0] = room / self.direction[i], i
        return limit

    cdef void move(self, isize slot, double direction, double step, bint blocked) noexcept nogil:
        cdef double old = self.coef[slot], stop = edge(&self.term[slot], old, direction)
        cdef double new = old + step * direction
        if blocked or (new > stop if direction > 0 else new < stop):
            new = stop
        self.change[slot] += new - old
        self.coef[slot] = new

    cdef void advance(self, double step, isize blocker) noexcept nogil:
        cdef isize i
        for i in range(self.factor.size):
            self.move(self.factor.member[i], self.direction[i], step, i == blocker)

    cdef int append_doubtful(self, int slot) except -1 nogil:
        """Regress a slot's column on the members, into `direction`, and append it unless what is
        left is rounding error, which grows with the regression's coefficients. Say which."""
        cdef isize i
        cdef double size = self.diagonal[slot]
        for i in range(self.factor.size):
            self.direction[i] = self.column(slot)[self.factor.member[i]]
        self.factor.solve(self.direction)
        for i in range(self.factor.size):
            size += self.direction[i] ** 2 * self.diagonal[self.factor.member[i]]
        self.noise = 64 * DBL_EPSILON * size
        self.append(&slot, 1, self.noise / (self.diagonal[slot] + self.term[slot].l2))
        return self.factor.position[slot] >= 0

    cdef int exchange(self, int slot) except -1 nogil:
        """Handle a free slot that `append_doubtful` has just found the members to span.

        Trading it against them leaves the fit alone, so the objective is linear that way. Go
        downhill to the first edge. If it is flat, go until the slot is zero, or instead an
        unpenalised member that it would replace with a better-conditioned column.
        """
        cdef isize i, s, blocker, leaver = slot
        cdef Term *term = &self.term[slot]
        cdef double slope = force(term, self.coef[slot], self.gradient[slot])
        cdef double target = -self.coef[slot], leverage = 2, spread = 1, sign, own_room, step
        for i in range(self.factor.size):
            s = self.factor.member[i]
            slope -= self.direction[i] * force(&self.term[s], self.coef[s], self.gradient[s])
            spread += fabs(self.direction[i])
            if self.term[s].l1 == 0 and fabs(self.direction[i]) > leverage:
                leverage, leaver = fabs(self.direction[i]), s
                target = self.coef[s] / self.direction[i]
        if fabs(slope) > max(term.allowed, spread * self.rounding):
            target, leaver = slope / self.noise, -1
        sign = copysign(1, target)
        own_room = fabs(edge(term, self.coef[slot], sign) - self.coef[slot])
        for i in range(self.factor.size):
            self.direction[i] *= -sign
        step = self.reach(min(fabs(target), own_room), &blocker)
        self.advance(step, blocker)
        self.move(slot, sign, step, step == own_room)
        if leaver >= 0 and step == fabs(target):
            self.change[leaver] -= self.coef[leaver]
            self.coef[leaver] = 0
        self.apply_change()
        self.drop_unfree()
        if is_free(term, self.coef[slot]):
            self.append_doubtful(slot)
        return 0

    cdef int solve_support(self) except -1 nogil:
        """Minimise over the members with their signs held, dropping any that meets an edge.

        This is conjugate gradients with the factor as preconditioner, which ends in one step
        when the factor's ridge is current. The two matrices differ by a diagonal, so no product
        with the Hessian is needed: `image` is the factored matrix times `direction`.
        """
        cdef isize i, s, k, blocker, kept
        cdef double product, previous = 0, carry, curvature, step
        cdef bint unsolved
        for i in range(self.factor.size):
            s = self.factor.member[i]
            self.residual[i] = force(&self.term[s], self.coef[s], self.gradient[s])
        for _ in range(self.factor.size + 100):
            k, unsolved = self.factor.size, False
            for i in range(k):
                unsolved |= fabs(self.residual[i]) > self.term[self.factor.member[i]].allowed
            if not unsolved:
                break
            copy(self.residual, self.solved, k)
            self.factor.solve(self.solved)
            product = simd.dot(self.residual, self.solved, k)
            if previous == 0:
                copy(self.solved, self.direction, k)
                copy(self.residual, self.image, k)
            else:
                self.stale_work += k * k / 3
                carry = product / previous
                for i in range(k):
                    self.direction[i] = self.solved[i] + carry * self.direction[i]
                    self.image[i] = self.residual[i] + carry * self.image[i]
            for i in range(k):
                self.values[i] = self.image[i] + self.direction[i] * (
                    self.term[self.factor.member[i]].l2 - self.factor.ridge[i])
            curvature, previous = simd.dot(self.direction, self.values, k), product
            if not (curvature > 0 and product > 0):
                break
            step = self.reach(product / curvature, &blocker)
            self.advance(step, blocker)
            simd.axpy(-step, self.values, self.residual, k)
            kept = 0
            for i in range(k):
                s = self.factor.member[i]
                self.residual[kept] = self.residual[i]
                kept += is_free(&self.term[s], self.coef[s])
            if kept < k:
                self.drop_unfree()
                previous = 0
            self.team.tick(k * (20 + k / 2))
        if 2 * self.factor.size > self.size:
            self.apply_change_outside()
        else:
            self.apply_change()
        return 0

    cdef void apply_change(self) noexcept nogil:
        cdef isize s, count = 0
        for s in range(self.size):
            self.slots[count], self.values[count] = s, -self.change[s]
            count += self.change[s] != 0
            self.change[s] = 0
        cdef Block block = block_of(&self.hessian, 0, self.size, self.slots, count)
        self.hessian.kernels.times(&block, self.values, self.gradient)

    cdef void apply_change_outside(self) noexcept nogil:
        """As `apply_change`, given the members' `residual`: only the other columns are read."""
        cdef isize i, s, count = 0
        for s in range(self.size):
            self.slots[count] = s
            count += self.factor.position[s] < 0
        cdef Block block = block_of(&self.hessian, 0, self.size, self.slots, count)
        fill(self.values, count, 0)
        self.hessian.kernels.transpose_times(&block, self.change, self.values, 0)
        for i in range(count):
            self.gradient[self.slots[i]] -= self.values[i]
        for i in range(self.factor.size):
            s = self.factor.member[i]
            self.gradient[s] = (self.residual[i] + self.term[s].l2 * self.coef[s]
                                + copysign(self.term[s].l1, self.coef[s]))
        fill(self.change, self.size, 0)

    cdef int has_dependent_slots(self) except -1 nogil:
        cdef isize s, count = 0
        self.extend()
        self.size = self.work.size
        for s in range(self.size):
            self.slots[count], self.term[s] = s, self.work.term[s]
            count += self.term[s].lower < self.term[s].upper
        self.factor.clear()
        self.append(self.slots, count, DOUBTFUL)
        for s in range(count):
            if self.factor.position[self.slots[s]] < 0 and not self.append_doubtful(self.slots[s]):
                return True
        return False


cdef inline double factoring_cost(double size) noexcept nogil:
    return size * size * (3 + size / 40)
