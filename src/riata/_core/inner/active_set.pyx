"""An active-set method with an updated Cholesky factor (Osborne, Presnell and Turlach 2000)."""

from libc.float cimport DBL_EPSILON
from libc.math cimport copysign, fabs

from ..datafit.datafit cimport Datafit
from ..design.design cimport HessianRows
from ..linalg.blas cimport mirror
from ..linalg.cholesky cimport DOUBTFUL_PIVOT, Symmetric, factoring_cost
from ..linalg.panel cimport panel_of_doubles, submatrix_of
from ..penalty.penalty cimport Penalty
from ..penalty.term cimport (Term, can_move, gradient_behind, has_kink, is_free, kkt_residual,
                             next_kink, ridge_of)
from ..runtime.basics cimport TINY, compact, copy, fill
from ..runtime.counter cimport Event
from ..runtime.dispatch cimport Submatrix, simd
from ..tuning.machine_values cimport machine
from ..tuning.path_values cimport tuning

cdef double PIVOT_ROUNDINGS = 64  # A pivot's error is within this many units in the last place.


cdef inline bint violates(ActiveSetCholesky self, isize s) noexcept nogil:
    cdef const Term *term = self.term + s
    return fabs(kkt_residual(term, self.coef[s], self.gradient[s])) > term.tolerance


cdef inline void move(ActiveSetCholesky self, isize slot, double direction, double step,
                      bint is_blocked) noexcept nogil:
    """Move one coefficient, but not past a kink. One that `is_blocked` lands on it exactly."""
    cdef double old = self.coef[slot], stop = next_kink(self.term + slot, old, direction)
    cdef double new = old + step * direction
    if is_blocked or (new > stop if direction > 0 else new < stop):
        new = stop
    self.change[slot] += new - old
    self.coef[slot] = new


cdef class ActiveSetCholesky(InnerSolver):
    """It holds the Hessian. Coordinate descent finds the support, and direct solves finish."""

    name = "cholesky"

    @staticmethod
    def accepts(Datafit datafit, Penalty penalty):
        return not penalty.has_groups()

    def __init__(self, Datafit datafit, Penalty penalty):
        InnerSolver.__init__(self, datafit, penalty)
        cdef isize capacity = self.working_set.capacity
        self.own = GrowingSquare()
        self.factor = Cholesky(capacity)
        self.listed = self.ints(capacity)
        self.change = self.doubles(capacity)
        self.values = self.doubles(capacity)
        self.zeros = self.doubles(capacity)
        self.residual = self.doubles(capacity)
        self.direction = self.doubles(capacity)
        self.image = self.doubles(capacity)
        self.solved = self.doubles(capacity)
        self.max_size_to_refactor = (tuning.max_size_to_refactor_quadratic if datafit.is_quadratic
                                     else tuning.max_size_to_refactor)
        if datafit.gram != NULL:
            self.hessian = datafit.gram[0]

    cdef double solve_cost(self) except -1 nogil:
        cdef double size = self.working_set.size
        cdef double cost = (tuning.active_set_entry_cost * size * size
                            + factoring_cost(size) / tuning.solves_per_factorization)
        if self.datafit.is_quadratic and self.working_set.latest_ridge() > 0:
            return cost * tuning.cost_with_stale_ridge
        return cost

    cdef double restart_cost(self) except -1 nogil:
        return self.datafit.hessian_cost() + factoring_cost(self.working_set.size)

    cdef double last_cost(self) except -1 nogil:
        return <double>self.working_set.size * self.working_set.size

    cdef double accuracy_for(self, double kkt_ratio) except -1 nogil:
        if self.datafit.is_quadratic:
            return tuning.direct_accuracy_quadratic
        return tuning.direct_accuracy

    cdef int extend(self) except -1 nogil:
        cdef isize s, size = self.working_set.size
        if self.size == 0:
            self.factor.clear()
            self.stale_cost = 0
        if self.datafit.gram == NULL:
            self.counter.add(Event.hessians, 1)
            self.own.reserve(size, self.size, self.working_set.capacity)
            for s in range(self.size, size):
                fill(self.own.data + s * self.own.stride, s + 1, 0)
            self.datafit.hessian(self.weights,
                                 HessianRows(self.size, self.own.data, self.own.stride))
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
        if self.spectra is not None:
            self.spectra.forget(0, count)
        return 0

    cdef double slope(self, isize slot) except? -1 nogil:
        return self.gradient[slot]

    cdef int write_block(self, isize first, isize count, double *out) except -1 nogil:
        cdef isize a
        for a in range(count):
            copy(self.column(first + a) + first, out + a * count, count)
        return 0

    cdef int shift(self, isize slot, double step) except -1 nogil:
        simd.axpy(-step, self.column(slot), self.gradient, self.size)
        return 0

    cdef int descend(self, const double *anchor, double budget) except -1 nogil:
        self.leave_anchor(anchor, 0)
        for _ in range(tuning.max_active_set_rounds):
            self.factor_support()
            self.solve_support()
            if not self.add_violators():
                break
        return 0

    cdef int add_violators(self) except -1 nogil:
        """Sweep over the slots outside the factor that are not solved, and count those that moved.

        They are listed first, since any other's move would push in one that is exactly tied.
        """
        cdef isize i, s, count = 0
        cdef int n_moved = 0
        for s in range(self.size):
            self.listed[count] = s
            count += self.factor.position[s] < 0 and violates(self, s)
        for i in range(count):
            s = self.listed[i]
            n_moved += violates(self, s) and self.update(s, self.gradient[s]) != 0
        self.counter.add(Event.sweeps, 1)
        self.threads.poll(self.size * (1 + machine.dense_dot_entry_cost * n_moved))
        return n_moved

    cdef int append(self, const int *slots, isize count, double least_pivot) except -1 nogil:
        if count and self.factor.size == 0:
            self.counter.add(Event.factorizations, 1)
        return self.factor.append(Symmetric(self.column(0), self.hessian.stride, self.ridge), slots,
                                  count, least_pivot, self.threads)

    cdef int factor_support(self) except -1 nogil:
        """Make the factor's members the free coefficients."""
        cdef isize i, s, count = 0, k = self.factor.size
        cdef double removal_cost = 0
        cdef bint is_stale = False
        for i in range(k):
            s = self.factor.member[i]
            is_stale |= self.factor.ridge[i] != self.ridge[s]
            if not is_free(self.term + s, self.coef[s]):
                removal_cost += k * (k - i) // 2
        # It factors afresh once that is cheaper than going on.
        if ((is_stale and k <= self.max_size_to_refactor)
                or self.stale_cost + removal_cost > factoring_cost(k)):
            self.factor.clear()
            self.stale_cost = 0
        self.drop_unfree()
        for s in range(self.size):
            self.listed[count] = s
            count += self.factor.position[s] < 0 and is_free(self.term + s, self.coef[s])
        if count == 0:
            return 0
        self.append(self.listed, count, DOUBTFUL_PIVOT)
        for s in range(self.size):
            if (self.factor.position[s] < 0 and is_free(self.term + s, self.coef[s])
                    and not self.append_doubtful(s)):
                self.exchange(s)
        return 0

    cdef int drop_unfree(self) except -1 nogil:
        cdef isize i, s
        for i in range(self.factor.size - 1, -1, -1):
            s = self.factor.member[i]
            if not is_free(self.term + s, self.coef[s]):
                self.counter.add(Event.factor_deletions, 1)
                self.factor.remove(i)
                self.threads.poll(self.factor.size * (self.factor.size - i))
        return 0

    cdef double longest_step(self, double limit, isize *blocker) noexcept nogil:
        """How far the members can go along `direction` before one, the blocker, meets a kink."""
        cdef isize i, s
        cdef double room
        blocker[0] = -1
        for i in range(self.factor.size):
            s = self.factor.member[i]
            room = next_kink(self.term + s, self.coef[s], self.direction[i]) - self.coef[s]
            if fabs(room) < limit * fabs(self.direction[i]):
                limit = room / self.direction[i]
                blocker[0] = i
        return limit

    cdef void advance(self, double step, isize blocker) noexcept nogil:
        cdef isize i
        for i in range(self.factor.size):
            move(self, self.factor.member[i], self.direction[i], step, i == blocker)

    cdef int append_doubtful(self, int slot) except -1 nogil:
        """Regress a slot's column on the members, into `direction`, and append it unless what is
        left is rounding error, which grows with the regression's coefficients. Say whether it was
        appended."""
        cdef isize i
        cdef double size = self.diagonal[slot]
        for i in range(self.factor.size):
            self.direction[i] = self.column(slot)[self.factor.member[i]]
        self.factor.solve(self.direction)
        for i in range(self.factor.size):
            size += self.direction[i] ** 2 * self.diagonal[self.factor.member[i]]
        self.pivot_error = PIVOT_ROUNDINGS * DBL_EPSILON * size
        self.append(&slot, 1, self.pivot_error / (self.diagonal[slot] + self.ridge[slot]))
        return self.factor.position[slot] >= 0

    cdef int exchange(self, int slot) except -1 nogil:
        """Deal with a free slot that `append_doubtful` has just found the members to span.

        Trading it against them leaves the fit alone, so the objective is linear that way. It goes
        downhill to the first kink. If that way is flat, it goes until the slot is zero, or instead
        an unpenalised member that the slot would replace with a better-conditioned column.
        """
        cdef isize i, s, blocker, leaver = slot
        cdef Term *term = self.term + slot
        cdef double slope = kkt_residual(term, self.coef[slot], self.gradient[slot])
        cdef double target = -self.coef[slot], leverage = tuning.min_leverage_to_exchange
        cdef double spread = 1, sign, own_room, step
        self.counter.add(Event.exchanges, 1)
        for i in range(self.factor.size):
            s = self.factor.member[i]
            slope -= self.direction[i] * kkt_residual(self.term + s, self.coef[s], self.gradient[s])
            spread += fabs(self.direction[i])
            if not has_kink(self.term + s) and fabs(self.direction[i]) > leverage:
                leverage = fabs(self.direction[i])
                leaver = s
                target = self.coef[s] / self.direction[i]
        if fabs(slope) > max(term.tolerance, spread * self.rounding_error):
            target = slope / self.pivot_error
            leaver = -1
        sign = copysign(1, target)
        own_room = fabs(next_kink(term, self.coef[slot], sign) - self.coef[slot])
        for i in range(self.factor.size):
            self.direction[i] *= -sign
        step = self.longest_step(min(fabs(target), own_room), &blocker)
        self.advance(step, blocker)
        move(self, slot, sign, step, step == own_room)
        if leaver >= 0 and step == fabs(target):
            self.change[leaver] -= self.coef[leaver]
            self.coef[leaver] = 0
        self.apply_change()
        self.drop_unfree()
        if is_free(term, self.coef[slot]):
            self.append_doubtful(slot)
        return 0

    cdef int solve_support(self) except -1 nogil:
        """Minimise over the members with their signs held, and drop any that meets a kink.

        This is conjugate gradients with the factor as preconditioner, which ends in one step when
        the factor's ridge is current. The two matrices differ by a diagonal, so no product with the
        Hessian is needed: `image` is the factored matrix times `direction`.
        """
        cdef isize i, s, k, blocker, kept
        cdef double product, previous = 0, carry, curvature, step
        cdef bint is_unsolved
        for i in range(self.factor.size):
            s = self.factor.member[i]
            self.residual[i] = kkt_residual(self.term + s, self.coef[s], self.gradient[s])
        for _ in range(self.factor.size + tuning.spare_conjugate_gradient_steps):
            k = self.factor.size
            is_unsolved = False
            for i in range(k):
                is_unsolved |= fabs(self.residual[i]) > self.term[self.factor.member[i]].tolerance
            if not is_unsolved:
                break
            copy(self.residual, self.solved, k)
            self.factor.solve(self.solved)
            product = simd.dot(self.residual, self.solved, k)
            if previous == 0:
                copy(self.solved, self.direction, k)
                copy(self.residual, self.image, k)
            else:
                self.stale_cost += k * k // machine.triangular_solve_speed
                carry = product / previous
                for i in range(k):
                    self.direction[i] = self.solved[i] + carry * self.direction[i]
                    self.image[i] = self.residual[i] + carry * self.image[i]
            for i in range(k):
                self.values[i] = self.image[i] + self.direction[i] * (
                    self.ridge[self.factor.member[i]] - self.factor.ridge[i])
            curvature = simd.dot(self.direction, self.values, k)
            previous = product
            if not (curvature > 0 and product > 0):
                break
            step = self.longest_step(product / curvature, &blocker)
            self.advance(step, blocker)
            simd.axpy(-step, self.values, self.residual, k)
            kept = 0
            for i in range(k):
                s = self.factor.member[i]
                self.residual[kept] = self.residual[i]
                kept += is_free(self.term + s, self.coef[s])
            if kept < k:
                self.drop_unfree()
                previous = 0
            self.threads.poll(k * (machine.slot_cost + k // machine.triangular_solve_speed))
        if 2 * self.factor.size > self.size:  # The other columns are then the fewer to read.
            self.apply_change_outside()
        else:
            self.apply_change()
        return 0

    cdef void apply_change(self) noexcept nogil:
        """Bring the gradient up to date."""
        cdef isize s, count = 0
        for s in range(self.size):
            self.listed[count] = s
            self.values[count] = -self.change[s]
            count += self.change[s] != 0
            self.change[s] = 0
        cdef Submatrix moved = submatrix_of(&self.hessian, 0, self.size, self.listed, count)
        self.hessian.kernels.times(&moved, self.values, self.gradient)

    cdef void apply_change_outside(self) noexcept nogil:
        """As `apply_change`, given the members' `residual`. Only the other columns are read."""
        cdef isize i, s, count = 0
        for s in range(self.size):
            self.listed[count] = s
            count += self.factor.position[s] < 0
        cdef Submatrix others = submatrix_of(&self.hessian, 0, self.size, self.listed, count)
        fill(self.values, count, 0)
        self.hessian.kernels.transpose_times(&others, self.change, self.values, 0)
        for i in range(count):
            self.gradient[self.listed[i]] -= self.values[i]
        for i in range(self.factor.size):
            s = self.factor.member[i]
            self.gradient[s] = gradient_behind(self.term + s, self.coef[s], self.residual[i])
        fill(self.change, self.size, 0)

    cdef int has_dependent_slots(self) except -1 nogil:
        cdef isize s, count = 0
        self.extend()
        self.size = self.working_set.size
        for s in range(self.size):
            self.ridge[s] = ridge_of(self.working_set.term + s)
            self.listed[count] = s
            count += can_move(self.working_set.term + s)
        self.factor.clear()
        self.append(self.listed, count, DOUBTFUL_PIVOT)
        for s in range(count):
            if (self.factor.position[self.listed[s]] < 0
                    and not self.append_doubtful(self.listed[s])):
                return True
        return False
