cdef class Quadratic(Owner):
    """The penalised second-order model of the loss on the working set, and its minimiser.

    Its Hessian is frozen at `refresh`, and normalised to weights that sum to 1. It only steers:
    whether a fit is optimal is decided by the storage's exact gradient.
    """

    cdef WorkingSet work
    cdef Team team
    cdef WorkCounter counter
    cdef isize n_solves
    cdef isize size  # The slots that the Hessian covers so far.
    cdef const double *weights
    cdef Term *term
    cdef double *coef
    cdef double *gradient
    cdef double *diagonal
    cdef BlockUpdates blocks  # If the penalty has groups.
    cdef double rounding  # Of the gradient.
    cdef double spent  # The work of the last `minimise`.

    def __init__(self, Storage storage):
        self.work, self.team = storage.work, storage.team
        self.counter = storage.counter
        self.term = <Term *>self.take(self.work.capacity * sizeof(Term))
        self.gradient = self.doubles(self.work.capacity)
        self.diagonal = self.doubles(self.work.capacity)

    cdef void refresh(self, const double *weights) noexcept nogil:
        self.weights, self.size = weights, 0

    cdef int extend(self) except -1 nogil:
        """Bring the Hessian up to the whole working set."""
        return 0

    cdef int retain(self, const int *kept, isize count) except -1 nogil:
        """Follow the working set as it closes up."""
        self.size = 0
        return 0

    cdef double slope(self, isize slot) noexcept nogil:
        """The model's negative gradient."""
        return self.gradient[slot]

    cdef double entry(self, isize a, isize b) noexcept nogil:
        """Of the Hessian."""
        return 0

    cdef void shift(self, isize slot, double step) noexcept nogil:
        """Update the gradient for a change in one coefficient."""
        pass

    cdef int descend(self, const double *anchor, double budget) except -1 nogil:
        return 0

    cdef int minimise(self, const double *anchor, const double *gradient, double scale,
                      double damping, double accuracy, double budget,
                      double *out) except -1 nogil:
        """Minimise the model that has this gradient at `anchor` and `scale` times the Hessian,
        plus `damping` times half the squared distance from the anchor.

        Stop at `accuracy` times the allowed violations, or when work passes `budget`.
        """
        cdef isize s
        cdef Term term
        cdef double inverse = 1 / scale
        if self.size < self.work.size:
            if self.blocks is not None:
                self.blocks.forget(self.size, self.work.size)
            self.extend()
            self.size = self.work.size
        self.n_solves += 1
        self.coef, self.spent, self.rounding = out, 0, self.work.floor * inverse
        for s in range(self.size):
            term = self.work.term[s]
            # The anchor is a guess: start from it only on the current fit's side of each kink.
            out[s] = clip(anchor[s], term.lower, term.upper)
            if not is_free(&term, self.work.coef[s]):
                out[s] = self.work.coef[s]
            elif term.l1 > 0 and (out[s] > 0) != (self.work.coef[s] > 0):
                out[s] = 0
            term.l1, term.l2 = term.l1 * inverse, term.l2 * inverse
            term.allowed = max(term.allowed * accuracy * inverse, self.rounding / 2)
            self.term[s], self.gradient[s] = term, gradient[s] * inverse
            if damping and s >= self.work.lead:
                self.term[s].l2 += damping * inverse
                self.gradient[s] += damping * inverse * anchor[s]
        return self.descend(anchor, budget)

    cdef void leave_anchor(self, const double *anchor, isize first) noexcept nogil:
        cdef isize s
        for s in range(first, self.size):
            if self.coef[s] != anchor[s]:
                self.shift(s, self.coef[s] - anchor[s])

    cdef inline double update(self, isize s, double slope) noexcept nogil:
        """Minimise over one coefficient, and return the step."""
        cdef double old = self.coef[s]
        self.coef[s] = minimiser(&self.term[s], slope + self.diagonal[s] * old,
                                 1 / (self.diagonal[s] + self.term[s].l2))
        if self.coef[s] != old:
            self.shift(s, self.coef[s] - old)
        return self.coef[s] - old

    cdef double sweep_groups(self, isize first, const int *order=NULL) except -1 nogil:
        """Update each group once, and return the worst violation met, over what is allowed."""
        cdef isize i, s
        cdef double step, worst = 0
        for i in range(first, self.size):
            s = order[i] if order else i
            if self.term[s].span > 1:
                worst = max(worst, self.blocks.update(self, s))
            elif self.term[s].span:
                step = fabs(self.update(s, self.slope(s))) * (self.diagonal[s] + self.term[s].l2)
                worst = max(worst, step / self.term[s].allowed)
        return worst
