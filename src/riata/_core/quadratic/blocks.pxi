cdef double ENTRY_WORK = 500  # An entry of a Hessian may be a product of two columns.


@cython.final
cdef class BlockUpdates(Owner):
    """Exact minimisation over one group of slots under the penalty l1 |b| + l2 |b|^2 / 2.

    In the eigenvectors of the group's Hessian, that is a search for one number: the norm of b.
    Each group's eigenvectors are found when it first moves, and kept until the Hessian changes.
    """

    cdef isize *place  # By a group's first slot: where its eigenvalues and vectors are, or -1.
    cdef double *store
    cdef isize used, capacity
    cdef Scratch scratch, eigen_scratch

    def __init__(self, isize n_slots):
        self.place, self.scratch = <isize *>self.take(n_slots * sizeof(isize)), Scratch()
        self.eigen_scratch = Scratch()

    cdef void forget(self, isize first, isize size) noexcept nogil:
        memset(self.place + first, -1, (size - first) * sizeof(isize))
        if first == 0:
            self.used = 0

    cdef const double *decomposition(self, Quadratic model, isize first,
                                     int span) except NULL nogil:
        cdef isize a, b, size = span * (span + 1)
        if self.place[first] >= 0:
            return self.store + self.place[first]
        if self.used + size > self.capacity:
            self.capacity = 2 * (self.used + size)
            self.store = <double *>self.enlarge(self.store, self.used * sizeof(double),
                                                self.capacity * sizeof(double))
        cdef double *values = self.store + self.used
        for a in range(span):
            for b in range(a, span):
                values[(a + 1) * span + b] = model.entry(first + a, first + b)
            model.team.tick(ENTRY_WORK * (span - a))
        symmetric_eigen(values + span, span, values, self.eigen_scratch, model.team)
        for a in range(span):
            values[a] = max(values[a], 1e-7 * values[span - 1], TINY)
        self.place[first], self.used = self.used, self.used + size
        return values

    cdef double update(self, Quadratic model, isize first) except -1 nogil:
        """Return the violation that the group had, over what is allowed."""
        cdef const Term *term = &model.term[first]
        cdef isize a, b, span = term.span
        cdef double *coef = model.coef + first
        cdef double *slope = self.scratch.of(3 * span)
        cdef double *target = slope + span
        cdef double *new = target + span
        for a in range(span):
            slope[a] = model.slope(first + a)
        cdef double violation = group_forces(term, coef, slope, new) / (term.allowed * sqrt(span))
        if violation < 0.1:
            return violation
        cdef const double *values = self.decomposition(model, first, span)
        cdef const double *vector
        for a in range(span):  # The gradient at zero, in the eigenvectors.
            vector, target[a] = values + (a + 1) * span, 0
            for b in range(span):
                target[a] += vector[b] * (slope[b] + values[a] * coef[b])
        cdef double share, norm = solution_norm(values, target, term, norm_of(coef, span))
        fill(new, span, 0)
        for a in range(span if norm > 0 else 0):
            share = target[a] * norm / ((values[a] + term.l2) * norm + term.l1)
            for b in range(span):
                new[b] += share * values[(a + 1) * span + b]
        for a in range(span):
            if new[a] != coef[a]:
                model.shift(first + a, new[a] - coef[a])
                coef[a] = new[a]
        return violation


cdef double solution_norm(const double *values, const double *target, const Term *term,
                          double guess) noexcept nogil:
    """The root h of sum (target / ((values + l2) h + l1))^2 = 1, or 0 if there is none.

    The sum's inverse square root is concave and nearly linear, so Newton's method is quick.
    """
    cdef isize a
    cdef double total, slope, inverse, step
    cdef double least = (norm_of(target, term.span) - term.l1) / (values[term.span - 1] + term.l2)
    if not least > 0:
        return 0
    cdef double norm = max(guess, least)
    for _ in range(100):
        total = slope = 0
        for a in range(term.span):
            inverse = 1 / ((values[a] + term.l2) * norm + term.l1)
            total += (target[a] * inverse) ** 2
            slope += (target[a] * inverse) ** 2 * inverse * (values[a] + term.l2)
        step = total * (sqrt(total) - 1) / slope
        norm = max(norm + step, least)
        if not fabs(step) > 1e-6 * norm:
            break
    return norm
