@cython.final
cdef class GroupedQuadratic(FactoredQuadratic):
    """Holds the Hessian, for a penalty on groups. Block descent finds the support; when it has
    cost as much as a factorisation would, a Newton step on the support goes past its stall."""

    cdef Square system
    cdef double *earlier_coef
    cdef double *earlier_gradient
    cdef Term *no_terms

    def __init__(self, Storage storage):
        FactoredQuadratic.__init__(self, storage)
        cdef isize capacity = self.work.capacity
        self.blocks = BlockUpdates(capacity)
        self.system, self.no_terms = Square(), <Term *>self.take(capacity * sizeof(Term))
        self.earlier_coef, self.earlier_gradient = self.doubles(capacity), self.doubles(capacity)

    cdef int descend(self, const double *anchor, double budget) except -1 nogil:
        cdef isize s, support, n_finishes = 0
        cdef bint has_groups = False
        cdef double spent = 0
        for s in range(self.size):
            has_groups |= self.term[s].span > 1
        if not has_groups:
            return FactoredQuadratic.descend(self, anchor, budget)
        self.factor.clear()
        self.leave_anchor(anchor, 0)
        copy(self.coef, self.earlier_coef, self.size)
        copy(self.gradient, self.earlier_gradient, self.size)
        while True:
            self.sweep_groups(0)
            self.counter.add(Event.sweeps)
            if self.is_solved():
                break
            support = self.list_support()
            spent += self.size * (40 + support / 4.0)
            self.team.tick(self.size * (40 + support / 4.0))
            if spent > 2 * factoring_cost(support) + 100 * self.size:
                if n_finishes == 200:
                    break
                self.counter.add(Event.group_newton_steps)
                self.counter.add(Event.factorizations)
                self.finish(support)
                self.coast(0)
                spent, n_finishes = 0, n_finishes + 1
            else:
                self.coast(self.best_momentum())
        return 0

    cdef bint is_solved(self) noexcept nogil:
        cdef isize s
        all_forces(self.term, self.coef, self.gradient, self.size, self.values)
        for s in range(self.size):
            if fabs(self.values[s]) > self.term[s].allowed:
                return False
        return True

    cdef double best_momentum(self) noexcept nogil:
        cdef isize s
        cdef Bend bend = penalty_along(self.term, self.coef, self.earlier_coef, self.size)
        cdef double step
        for s in range(self.size):
            step = self.coef[s] - self.earlier_coef[s]
            bend.fall += step * self.gradient[s]
            bend.curvature += step * (self.earlier_gradient[s] - self.gradient[s])
        return momentum_for(bend)

    cdef void coast(self, double momentum) noexcept nogil:
        go_on(self.coef, self.earlier_coef, self.size, momentum)
        go_on(self.gradient, self.earlier_gradient, self.size, momentum)

    cdef isize list_support(self) noexcept nogil:
        cdef isize s = 0, a, count = 0
        while s < self.size:
            if norm_of(self.coef + s, self.term[s].span) > 0:
                for a in range(self.term[s].span):
                    self.slots[count] = s + a
                    count += 1
            s += self.term[s].span
        return count

    cdef int finish(self, isize count) except -1 nogil:
        """One Newton step on the listed slots, as far as the objective falls."""
        cdef isize i, j, s, span
        cdef double norm, radial, limit = 1
        cdef int *order = <int *>self.image
        self.system.reserve(count, 0, self.work.capacity)
        cdef double *system = self.system.data
        cdef isize stride = self.system.stride
        for i in range(count):
            order[i] = i
            for j in range(count):
                system[i * stride + j] = self.column(self.slots[i])[self.slots[j]]
        for i in range(count):
            s, span = self.slots[i], self.term[self.slots[i]].span
            norm = norm_of(self.coef + s, span)
            self.no_terms[i].l2 = self.term[s].l2 + 1e-12 * self.diagonal[s]
            for j in range(span * span if span > 1 else 0):
                system[(i + j // span) * stride + i + j % span] += self.term[s].l1 / norm * (
                    (j // span == j % span)
                    - self.coef[s + j // span] / norm * self.coef[s + j % span] / norm)
        self.factor.append(system, stride, self.no_terms, order, count, 1e-13, self.team)
        all_forces(self.term, self.coef, self.gradient, self.size, self.values)
        for i in range(self.factor.size):
            self.solved[i] = self.values[self.slots[self.factor.member[i]]]
        self.factor.solve(self.solved)
        fill(self.direction, self.size, 0)
        for i in range(self.factor.size):
            self.direction[self.slots[self.factor.member[i]]] = self.solved[i]
        self.factor.clear()
        for s in range(self.size):  # No group goes through zero.
            span = self.term[s].span
            radial = simd.dot(self.coef + s, self.direction + s, span)
            if radial < 0 and self.term[s].l1 > 0:
                limit = min(limit, -norm_of(self.coef + s, span) ** 2 / radial)
        return self.search_line(limit)

    cdef int search_line(self, double step) except -1 nogil:
        """Go along `direction`, halving the step until it no longer overshoots."""
        cdef isize s, size = self.size
        cdef Block block = block_of(&self.hessian, 0, size, NULL, size)
        fill(self.image, size, 0)
        self.hessian.kernels.times(&block, self.direction, self.image)
        all_forces(self.term, self.coef, self.gradient, size, self.values)
        cdef double fall = simd.dot(self.values, self.direction, size)
        for _ in range(40):
            for s in range(size):
                self.solved[s] = self.coef[s] + 0.9999 * step * self.direction[s]
                self.residual[s] = self.gradient[s] - 0.9999 * step * self.image[s]
            all_forces(self.term, self.solved, self.residual, size, self.values)
            if simd.dot(self.values, self.direction, size) > -0.1 * fall:
                copy(self.solved, self.coef, size)
                copy(self.residual, self.gradient, size)
                break
            step /= 2
        return 0
