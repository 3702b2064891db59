cpdef enum Event:
    passes, quantized_passes, sweeps, newton_steps, factorizations
    hessians, quantized_hessians, factor_deletions, exchanges, group_newton_steps, lanczos_steps
    screenings, columns_estimated, columns_measured, columns_added, columns_removed
    extrapolations, anderson_steps, backtracks, rejected_steps, damped_steps, doublings
    returns_to_exact, returns_to_cholesky, intermediate_fits


@cython.final
cdef class WorkCounter:
    cdef isize counts[32]

    cdef inline void add(self, Event event, isize count=1) noexcept nogil:
        self.counts[<int>event] += count

    def as_dict(self):
        return {event.name: self.counts[<int>event] for event in Event}
