"""Block coordinate descent on a known Hessian, for the group lasso (Yuan and Lin 2006)."""

cimport cython
from libc.math cimport INFINITY

from ..datafit.datafit cimport Datafit
from ..linalg.cholesky cimport Symmetric, factoring_cost
from ..linalg.panel cimport Panel, columns_of, submatrix_of
from ..penalty.penalty cimport Penalty
from ..penalty.term cimport (add_group_hessian, has_kink, kkt_residuals, times_curvature,
                             worst_kkt_ratio)
from ..runtime.basics cimport TINY, copy, fill, isize, norm_of
from ..runtime.counter cimport Event
from ..runtime.dispatch cimport Line, Submatrix, simd
from ..runtime.memory cimport GrowingSquare
from ..tuning.machine_values cimport machine
from ..tuning.path_values cimport tuning
from .active_set cimport ActiveSetCholesky

# This fraction of the diagonal counts as curvature, since a wide support has flat directions that
# end only at a kink. A slot without a kink gets none, and is left out if its pivot is below the
# second fraction: a step that way, as in all the classes' intercepts, would follow rounding error.
cdef double JITTER = 1e-9, LEAST_PIVOT = 1e-10
# A step stops this far along the way to where a group would be zero, since it has a kink there.
cdef double SHORT_OF_ZERO = 0.9999


@cython.final
cdef class GroupCholesky(ActiveSetCholesky):
    """Sweeps find the support. Once they have cost as much as a factorisation would, a Newton step
    on the support follows each. Its factor serves later lambdas too, until its age has cost as much
    as a new one."""

    name = "group cholesky"

    cdef GrowingSquare system  # By slot. A row is written as it joins the factor.
    cdef bint had_groups  # In the last solve.
    cdef double *system_ridge
    cdef double *earlier_coef
    cdef double *earlier_gradient

    @staticmethod
    def accepts(Datafit datafit, Penalty penalty):
        return penalty.has_groups()

    def __init__(self, Datafit datafit, Penalty penalty):
        ActiveSetCholesky.__init__(self, datafit, penalty)
        self.gains_from_good_start = True
        self.system = GrowingSquare()
        self.system_ridge = self.doubles(self.working_set.capacity)
        self.earlier_coef = self.doubles(self.working_set.capacity)
        self.earlier_gradient = self.doubles(self.working_set.capacity)

    cdef double solve_cost(self) except -1 nogil:
        cdef double size = self.working_set.size
        return (tuning.group_entry_cost * size * size
                + factoring_cost(size) / tuning.solves_per_factorization)

    cdef double accuracy_for(self, double kkt_ratio) except -1 nogil:
        if self.working_set.size <= tuning.max_size_for_exact_groups:
            return ActiveSetCholesky.accuracy_for(self, kkt_ratio)
        if self.datafit.is_quadratic:
            return tuning.group_accuracy
        return max(tuning.group_accuracy, kkt_ratio * tuning.group_forcing)

    cdef int shift_all(self, isize first, isize count, const double *steps) except -1 nogil:
        cdef isize a
        for a in range(count):
            self.values[a] = -steps[a]
        cdef Panel group = columns_of(&self.hessian, first, first + count)
        cdef Submatrix columns = submatrix_of(&group, 0, self.size, NULL, count)
        self.hessian.kernels.times(&columns, self.values, self.gradient)
        return 0

    cdef int descend(self, const double *anchor, double budget) except -1 nogil:
        cdef isize s, support, n_factors = 0
        cdef bint has_groups = False, is_renewed
        cdef double cost, effort, total_effort = 0
        for s in range(self.size):
            has_groups |= self.term[s].group_size > 1
        if has_groups != self.had_groups:  # The two methods factor different matrices.
            self.factor.clear()
        self.had_groups = has_groups
        if not has_groups:
            return ActiveSetCholesky.descend(self, anchor, budget)
        self.leave_anchor(anchor, 0)
        copy(self.coef, self.earlier_coef, self.size)
        copy(self.gradient, self.earlier_gradient, self.size)
        while n_factors < tuning.max_active_set_rounds:
            self.sweep_groups()
            self.counter.add(Event.sweeps, 1)
            if worst_kkt_ratio(self.term, self.coef, self.gradient, self.size, 0, self.values) <= 1:
                break
            support = self.list_support()
            effort = tuning.sweeps_per_group_step if self.factor.size else 1
            cost = effort * self.size * (tuning.group_slot_cost
                                         + support * machine.dense_entry_cost)
            self.threads.poll(cost)
            total_effort += effort
            self.stale_cost += cost * (total_effort > tuning.sweeps_with_fresh_factor)
            is_renewed = self.stale_cost > (factoring_cost(support)
                                            + tuning.group_newton_slot_cost * self.size)
            if is_renewed:
                self.factor.clear()
                self.stale_cost = total_effort = 0
                n_factors += 1
            if is_renewed or self.factor.size:
                self.factor_listed(support)
                self.take_newton_step()
            self.go_on(0 if is_renewed else self.momentum())
        return 0

    cdef double momentum(self) noexcept nogil:
        cdef isize s
        cdef Line line = self.slots_along(self.earlier_coef, JITTER)
        cdef double step
        for s in range(self.size):
            step = self.coef[s] - self.earlier_coef[s]
            line.curvature += step * (self.earlier_gradient[s] - self.gradient[s])
        if not (line.fall > 0 and line.curvature > 0):
            return 0
        return min(line.fall / line.curvature, tuning.max_momentum)

    cdef void go_on(self, double momentum) noexcept nogil:
        simd.go_on(self.coef, self.earlier_coef, momentum, self.size)
        simd.go_on(self.gradient, self.earlier_gradient, momentum, self.size)

    cdef isize list_support(self) noexcept nogil:
        cdef isize s = 0, a, count = 0
        while s < self.size:
            if norm_of(self.coef + s, self.term[s].group_size) > 0:
                for a in range(self.term[s].group_size):
                    self.listed[count] = s + a
                    count += 1
            s += self.term[s].group_size
        return count

    cdef int take_newton_step(self) except -1 nogil:
        """One step on the factor's members that are not zero, as far as the objective falls."""
        cdef isize i, s, size
        cdef double radial, limit = INFINITY
        self.counter.add(Event.group_newton_steps, 1)
        kkt_residuals(self.term, self.coef, self.gradient, self.size, self.values)
        for i in range(self.factor.size):
            s = self.factor.member[i]
            self.solved[i] = self.values[s] * (self.coef[s] != 0)
        self.factor.solve(self.solved)
        fill(self.direction, self.size, 0)
        for i in range(self.factor.size):
            s = self.factor.member[i]
            self.direction[s] = self.solved[i] * (self.coef[s] != 0)
        for s in range(self.size):  # No group may go through zero.
            size = self.term[s].group_size
            radial = simd.dot(self.coef + s, self.direction + s, size)
            if radial < 0 and has_kink(self.term + s):
                limit = min(limit, -norm_of(self.coef + s, size) ** 2 / radial)
        return self.search_line(limit)

    cdef int factor_listed(self, isize count) except -1 nogil:
        """Add the listed groups that the factor lacks, with the penalty's Hessian as it is now."""
        cdef isize i = 0, a, s, size, n_new = 0
        self.system.reserve(self.size, 0, self.working_set.capacity)
        cdef double *system = self.system.data
        cdef isize stride = self.system.stride
        while i < count:
            s = self.listed[i]
            size = self.term[s].group_size
            i += size
            if self.has_members(s, size):
                continue
            for a in range(s, s + size):
                copy(self.column(a), system + a * stride, self.size)
                self.system_ridge[a] = self.ridge[a] + JITTER * self.diagonal[a] * has_kink(
                    self.term + a)
                self.listed[n_new] = a
                n_new += 1
            if size > 1:
                add_group_hessian(self.term + s, self.coef + s, system + s * (stride + 1), stride)
        self.counter.add(Event.factorizations, self.factor.size == 0)
        return self.factor.append(Symmetric(system, stride, self.system_ridge), self.listed, n_new,
                                  LEAST_PIVOT, self.threads)

    cdef bint has_members(self, isize first, isize count) noexcept nogil:
        cdef isize s
        for s in range(first, first + count):
            if self.factor.position[s] >= 0:
                return True
        return False

    cdef int search_line(self, double limit) except -1 nogil:
        """Take Newton's step along `direction`, and halve it until it no longer overshoots."""
        cdef isize s, size = self.size
        cdef Submatrix whole = submatrix_of(&self.hessian, 0, size, NULL, size)
        fill(self.image, size, 0)
        self.hessian.kernels.times(&whole, self.direction, self.image)
        times_curvature(self.term, self.coef, self.direction, size, self.solved)
        cdef double fall = simd.dot(self.values, self.direction, size)
        cdef double curvature = (simd.dot(self.image, self.direction, size)
                                 + simd.dot(self.solved, self.direction, size))
        cdef double step = min(limit, fall / max(curvature, fall / tuning.max_momentum, TINY))
        for _ in range(tuning.max_backtracks):
            for s in range(size):
                self.solved[s] = self.coef[s] + SHORT_OF_ZERO * step * self.direction[s]
                self.residual[s] = self.gradient[s] - SHORT_OF_ZERO * step * self.image[s]
            kkt_residuals(self.term, self.solved, self.residual, size, self.values)
            if simd.dot(self.values, self.direction, size) > -tuning.max_overshoot * fall:
                copy(self.solved, self.coef, size)
                copy(self.residual, self.gradient, size)
                break
            step /= 2
        return 0
