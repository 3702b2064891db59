cdef struct Instant:
    # A distinct event time in one stratum. Risks can span more than a double's range, so each
    # instant counts them in its own unit: exp of the highest eta that lasts this long.
    double carry  # The next instant's unit in this one's; 0 at the end of a stratum.
    double at_risk, dying  # Sums over the risk set and over the events.
    double step, hazard  # The hazard at this instant, and up to it.
    double relief  # What Efron's rule spares the events of that step.
    double second[3]  # sum over the tied events of weight * fraction^(0, 1, 2) / denominator^2


@cython.final
cdef class LateEntry(Owner):
    """Sums over the spans of rows that join their risk sets late.

    Taking those rows out of a running sum again would cancel every digit of a smaller risk. So a
    span is cut at the one point where it crosses the middle of an aligned block of instants, and
    sums run only towards middles: each level of block sizes costs one pass over the instants.
    """

    cdef isize n_instants, n_levels
    cdef double *table  # By level and instant. Level 0 is for spans of one instant.

    def __init__(self, isize n_instants):
        self.n_instants, self.n_levels = n_instants, 1 + bit_length(n_instants)
        self.table = self.filled(self.n_levels * n_instants, 0)

    cdef inline double *level_of(self, isize first, isize last) noexcept nogil:
        return self.table + bit_length(first ^ last) * self.n_instants

    cdef void clear(self) noexcept nogil:
        fill(self.table, self.n_levels * self.n_instants, 0)

    cdef inline void add(self, isize first, isize last, double at_first,
                         double at_last) noexcept nogil:
        """A risk, given in the unit of each end."""
        cdef double *level = self.level_of(first, last)
        level[last] += at_last
        level[first] += at_first if first < last else 0

    cdef inline double total(self, isize first, isize last, double at_first,
                             double at_last) noexcept nogil:
        """After `accumulate`, a risk times the hazard over its span."""
        cdef const double *level = self.level_of(first, last)
        return at_last * level[last] + (at_first * level[first] if first < last else 0)

    cdef void spread(self, const Instant *units, Instant *out) noexcept nogil:
        """Add what was added to each instant's `at_risk`."""
        cdef isize level, t, half
        cdef const double *bins
        cdef double run = 0
        for level in range(self.n_levels):
            bins, half = self.table + level * self.n_instants, (1 << level) // 2
            for t in range(self.n_instants):
                if not t & half:
                    run = run / units[t - 1].carry if half and t % half and run != 0 else 0
                    run += bins[t]
                    out[t].at_risk += run
            run = 0
            for t in range(self.n_instants - 1, -1, -1):
                run = run * units[t].carry + bins[t] if t & half else 0
                out[t].at_risk += run

    cdef void accumulate(self, const Instant *units, const Instant *steps) noexcept nogil:
        """Sum the steps from each instant to the middle of its block."""
        cdef isize level, t, half
        cdef double *sums
        cdef double run
        for level in range(self.n_levels):
            sums, half, run = self.table + level * self.n_instants, (1 << level) // 2, 0
            for t in range(self.n_instants):
                run = sums[t] = run * units[t - 1].carry + steps[t].step if t & half else 0
            run = 0
            for t in range(self.n_instants - 1, -1, -1):
                if not t & half:
                    run = run / units[t].carry if half and (t + 1) % half and units[t].carry else 0
                    run = sums[t] = run + steps[t].step


cdef inline isize bit_length(isize value) noexcept nogil:
    cdef int exponent
    frexp(value, &exponent)
    return exponent
