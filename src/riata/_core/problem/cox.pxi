# Risks can span more than a double's range, and a risk set that rows enter late is a difference.
ctypedef long double wide


cdef struct Instant:
    # A distinct event time in one stratum.
    wide at_risk, dying  # Sums over the risk set and over the events.
    wide hazard, relief  # Cumulative; and what Efron's rule spares the events of the last step.
    wide second[3]  # sum over the tied events of weight * fraction^(0, 1, 2) / denominator^2


@cython.final
cdef class PartialLikelihood(Family):
    """Cox's loss, in linear time. Row i is at risk at the instants before[i] < t <= last[i], where
    -1 stands for the start of its stratum, or for never. `y` marks the events."""

    cdef object arguments
    cdef const int *before
    cdef const int *last
    cdef const int *opens  # By instant: whether it is the first of its stratum.
    cdef isize n_instants
    cdef bint efron
    cdef int *n_tied
    cdef double *tied_weight
    cdef wide *risk
    cdef wide *frozen_risk
    cdef double *expected
    cdef double *frozen_expected
    cdef Instant *instants
    cdef Instant *frozen
    cdef Instant *scratch

    def __init__(self, events, weights, offset, const int[::1] before, const int[::1] last,
                 const int[::1] opens, bint efron):
        Family.__init__(self, events, weights, offset)
        cdef isize i, t, n = self.n_rows, count = len(opens)
        self.arguments = events, weights, offset, before, last, opens, efron
        self.before, self.last, self.opens = &before[0], &last[0], &opens[0]
        self.n_instants, self.efron, self.couples_rows = count, efron, True
        self.n_tied, self.tied_weight = self.ints(count), self.filled(count, 0)
        self.risk, self.expected = <wide *>self.take(2 * n * sizeof(wide)), self.doubles(2 * n)
        self.frozen_risk, self.frozen_expected = self.risk + n, self.expected + n
        self.instants = <Instant *>self.take(3 * count * sizeof(Instant))
        self.frozen, self.scratch = self.instants + count, self.instants + 2 * count
        memset(self.n_tied, 0, count * sizeof(int))
        for i in range(n):
            if self.is_event(i):
                self.n_tied[last[i]] += 1
                self.tied_weight[last[i]] += self.weights[i]
        for t in range(count):
            for i in range(self.n_steps(t)):
                self.saturated_loss += self.tied_weight[t] / self.n_steps(t) * log(
                    self.tied_weight[t] * (1 - i / <double>self.n_steps(t)))

    @property
    def saturated(self):
        return self.saturated_loss

    def curved(self, vectors):
        """Each row of `vectors` times the Hessian at the last evaluation."""
        cdef double[:, ::1] out = np.array(vectors, np.float64, order="C")
        cdef isize i
        self.freeze()
        for i in range(len(out)):
            self.curve(&out[i, 0])
        return out.base

    def log_hazards(self, eta):
        """The logarithm of the cumulative hazard at each instant, for a row whose eta is 0."""
        self.derivatives(eta)
        cdef isize t
        return (np.array([<double>logl(self.instants[t].hazard) for t in range(self.n_instants)])
                - self.highest(readable(eta)))

    cdef Family twin(self):
        return PartialLikelihood(*self.arguments)

    cdef inline bint is_event(self, isize i) noexcept nogil:
        return self.y[i] > 0 and self.weights[i] > 0

    cdef inline int n_steps(self, isize t) noexcept nogil:
        return self.n_tied[t] if self.efron else min(self.n_tied[t], 1)

    cdef double highest(self, const double *eta) noexcept nogil:
        cdef isize i
        cdef double highest = -INFINITY
        for i in range(self.n_rows):
            if self.weights[i] > 0:
                highest = max(highest, eta[i])
        return highest

    cdef void sum_risks(self, const wide *risk, const double *factor, Instant *out) noexcept nogil:
        cdef isize i, t
        cdef wide value
        for t in range(self.n_instants):
            out[t].at_risk = out[t].dying = 0
        for i in range(self.n_rows):
            if self.last[i] >= 0:
                value = risk[i] * factor[i] if factor else risk[i]
                out[self.last[i]].at_risk += value
                out[self.last[i]].dying += value * self.y[i]
                if self.before[i] >= 0:
                    out[self.before[i]].at_risk -= value
        for t in range(self.n_instants - 2, -1, -1):
            if not self.opens[t + 1]:
                out[t].at_risk += out[t + 1].at_risk

    cdef inline wide exposure(self, isize i, const Instant *instants) noexcept nogil:
        if self.last[i] < 0:
            return 0
        cdef wide value = instants[self.last[i]].hazard - instants[self.last[i]].relief * self.y[i]
        return value - instants[self.before[i]].hazard if self.before[i] >= 0 else value

    cdef int evaluate(self, isize first, isize count, const double *eta, double *residual,
                      double *curvature, Totals *totals) except -1 nogil:
        cdef isize i, t
        cdef int step, n_steps
        cdef double shifted, fraction, weight, highest = self.highest(eta)
        cdef wide denominator, inverse, hazard = 0
        cdef Instant *instant
        for i in range(count):
            self.expected[i] = eta[i] - highest if self.weights[i] > 0 else 0
            totals.loss -= self.weights[i] * self.y[i] * self.expected[i]
        simd.exponentiate(self.expected, count)
        for i in range(count):
            shifted = eta[i] - highest if self.weights[i] > 0 else 0
            self.risk[i] = self.weights[i] * (self.expected[i] if shifted > -700 else expl(shifted))
        self.sum_risks(self.risk, NULL, self.instants)
        for t in range(self.n_instants):
            instant, n_steps = self.instants + t, self.n_steps(t)
            hazard = 0 if self.opens[t] else hazard
            instant.relief = instant.second[0] = instant.second[1] = instant.second[2] = 0
            for step in range(n_steps):
                fraction, weight = step / <double>n_steps, self.tied_weight[t] / n_steps
                denominator = max(instant.at_risk, instant.dying) - fraction * instant.dying
                totals.loss += weight * (log(denominator) if denominator > TINY
                                         else <double>logl(denominator))
                inverse = 1 / denominator
                hazard += weight * inverse
                instant.relief += weight * inverse * fraction
                inverse *= weight * inverse
                instant.second[0] += inverse
                instant.second[1] += inverse * fraction
                instant.second[2] += inverse * fraction * fraction
            instant.hazard = hazard
        for i in range(count):
            self.expected[i] = max(<double>(self.risk[i] * self.exposure(i, self.instants)), 0.0)
            residual[i] = self.weights[i] * self.y[i] - self.expected[i]
        copy(self.expected, curvature, count)
        totals.curvature += sum_of(curvature, count)
        return 0

    cdef void freeze(self) noexcept nogil:
        memcpy(self.frozen_risk, self.risk, self.n_rows * sizeof(wide))
        memcpy(self.frozen, self.instants, self.n_instants * sizeof(Instant))
        copy(self.expected, self.frozen_expected, self.n_rows)

    cdef void curve(self, double *vector) noexcept nogil:
        cdef isize i, t
        cdef wide hazard = 0
        cdef const wide *second
        cdef Instant *sums = self.scratch
        self.sum_risks(self.frozen_risk, vector, sums)
        for t in range(self.n_instants):
            second = self.frozen[t].second
            hazard = (0 if self.opens[t] else hazard) + (second[0] * sums[t].at_risk
                                                         - second[1] * sums[t].dying)
            sums[t].hazard = hazard
            sums[t].relief = second[1] * sums[t].at_risk - second[2] * sums[t].dying
        for i in range(self.n_rows):
            vector[i] = (self.frozen_expected[i] * vector[i]
                         - self.frozen_risk[i] * self.exposure(i, sums))

    cdef bint recedes(self, const double *before, const double *after) noexcept nogil:
        """Whether every event rose at least as much as each row at risk with it."""
        cdef isize i, t
        cdef double gain = 0, largest = 0, lead
        for t in range(self.n_instants):
            self.scratch[t].dying = INFINITY
        for i in range(self.n_rows):
            if self.weights[i] > 0:
                largest = max(largest, fabs(after[i] - before[i]))
            if self.is_event(i):
                self.scratch[self.last[i]].dying = min(self.scratch[self.last[i]].dying,
                                                       <wide>(after[i] - before[i]))
        for i in range(self.n_rows):
            t = self.last[i] if self.weights[i] > 0 else -1
            while t > self.before[i]:
                lead = self.scratch[t].dying - (after[i] - before[i])
                if lead < -1e-9 * largest:
                    return False
                gain = max(gain, lead) if self.n_tied[t] else gain
                t = -1 if self.opens[t] else t - 1
        return is_pure_gain(gain, 0)


def concordant_pairs(const isize[::1] order, const isize[::1] ranks, const double[::1] weights,
                     const signed char[::1] actions):
    """Harrell's weighted counts of concordant pairs (ties count half) and of all pairs.

    Row order[i] joins the risk set (action 1), is compared with it (0) or leaves it (-1). A Fenwick
    tree over the ranks of the predictions makes each O(log n).
    """
    cdef isize i, row, at, size = len(ranks) + 1
    cdef double[::1] tree = np.zeros(size), tied = np.zeros(size)
    cdef double below, present = 0, concordant = 0, pairs = 0
    with nogil:
        for i in range(order.shape[0]):
            row = order[i]
            if actions[i] == 0:
                at, below = ranks[row], tied[ranks[row]] / 2
                while at > 0:
                    below += tree[at]
                    at -= at & -at
                concordant += weights[row] * below
                pairs += weights[row] * present
            else:
                at = ranks[row] + 1
                present += actions[i] * weights[row]
                tied[ranks[row]] += actions[i] * weights[row]
                while at < size:
                    tree[at] += actions[i] * weights[row]
                    at += at & -at
    return concordant, pairs
