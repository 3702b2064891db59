"""Block coordinate descent on a known Hessian, for the group lasso (Yuan and Lin 2006)."""

cimport cython

from ..datafit.datafit cimport Datafit
from ..linalg.cholesky cimport Symmetric, factoring_cost
from ..linalg.panel cimport submatrix_of
from ..penalty.penalty cimport Penalty
from ..penalty.term cimport add_group_hessian, has_kink, kkt_residuals, worst_kkt_ratio
from ..runtime.basics cimport copy, fill, isize, norm_of
from ..runtime.counter cimport Event
from ..runtime.dispatch cimport Line, Submatrix, simd
from ..runtime.memory cimport GrowingSquare
from ..tuning.machine_values cimport machine
from ..tuning.path_values cimport tuning
from .active_set cimport ActiveSetCholesky

# This fraction of the diagonal is added to Newton's system, which is singular for a wide support.
# A pivot below the second fraction is left out all the same.
cdef double JITTER = 1e-12, LEAST_PIVOT = 1e-13
# A step stops this far along the way to where a group would be zero, since it has a kink there.
cdef double SHORT_OF_ZERO = 0.9999


@cython.final
cdef class GroupCholesky(ActiveSetCholesky):
    """Sweeps find the support. Once they have cost as much as a factorisation would, a Newton step
    on the support goes past their stall."""

    name = "group cholesky"

    cdef GrowingSquare system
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

    cdef int descend(self, const double *anchor, double budget) except -1 nogil:
        cdef isize s, support, n_newton_steps = 0
        cdef bint has_groups = False
        cdef double sweep_cost, spent = 0
        for s in range(self.size):
            has_groups |= self.term[s].group_size > 1
        if not has_groups:
            return ActiveSetCholesky.descend(self, anchor, budget)
        self.factor.clear()
        self.leave_anchor(anchor, 0)
        copy(self.coef, self.earlier_coef, self.size)
        copy(self.gradient, self.earlier_gradient, self.size)
        while True:
            self.sweep_groups()
            self.counter.add(Event.sweeps, 1)
            if worst_kkt_ratio(self.term, self.coef, self.gradient, self.size, 0, self.values) <= 1:
                return 0
            support = self.list_support()
            sweep_cost = self.size * (tuning.group_slot_cost + support * machine.dense_entry_cost)
            spent += sweep_cost
            self.threads.poll(sweep_cost)
            if spent <= (tuning.group_sweeps_per_factorization * factoring_cost(support)
                         + tuning.group_newton_slot_cost * self.size):
                self.go_on(self.momentum())
            elif n_newton_steps == tuning.max_active_set_rounds:
                return 0
            else:
                self.take_newton_step(support)
                self.go_on(0)
                spent = 0
                n_newton_steps += 1

    cdef double momentum(self) noexcept nogil:
        cdef isize s
        cdef Line line = self.slots_along(self.earlier_coef, 0)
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

    cdef int take_newton_step(self, isize count) except -1 nogil:
        """One step on the listed slots, as far as the objective falls."""
        cdef isize i, s, size
        cdef double radial, limit = 1
        self.counter.add(Event.group_newton_steps, 1)
        self.factor_system(count)
        kkt_residuals(self.term, self.coef, self.gradient, self.size, self.values)
        for i in range(self.factor.size):
            self.solved[i] = self.values[self.listed[self.factor.member[i]]]
        self.factor.solve(self.solved)
        fill(self.direction, self.size, 0)
        for i in range(self.factor.size):
            self.direction[self.listed[self.factor.member[i]]] = self.solved[i]
        self.factor.clear()
        for s in range(self.size):  # No group may go through zero.
            size = self.term[s].group_size
            radial = simd.dot(self.coef + s, self.direction + s, size)
            if radial < 0 and has_kink(self.term + s):
                limit = min(limit, -norm_of(self.coef + s, size) ** 2 / radial)
        return self.search_line(limit)

    cdef int factor_system(self, isize count) except -1 nogil:
        """Factor the Hessian of the model and the penalty on the listed slots."""
        cdef isize i, j, s
        cdef int *order = <int *>self.image
        self.system.reserve(count, 0, self.working_set.capacity)
        cdef double *system = self.system.data
        cdef isize stride = self.system.stride
        for i in range(count):
            order[i] = i
            for j in range(count):
                system[i * stride + j] = self.column(self.listed[i])[self.listed[j]]
        for i in range(count):
            s = self.listed[i]
            self.system_ridge[i] = self.ridge[s] + JITTER * self.diagonal[s]
            if self.term[s].group_size > 1:
                add_group_hessian(self.term + s, self.coef + s, system + i * (stride + 1), stride)
        self.counter.add(Event.factorizations, 1)
        return self.factor.append(Symmetric(system, stride, self.system_ridge), order, count,
                                  LEAST_PIVOT, self.threads)

    cdef int search_line(self, double step) except -1 nogil:
        """Go along `direction`, and halve the step until it no longer overshoots."""
        cdef isize s, size = self.size
        cdef Submatrix whole = submatrix_of(&self.hessian, 0, size, NULL, size)
        fill(self.image, size, 0)
        self.hessian.kernels.times(&whole, self.direction, self.image)
        kkt_residuals(self.term, self.coef, self.gradient, size, self.values)
        cdef double fall = simd.dot(self.values, self.direction, size)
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
