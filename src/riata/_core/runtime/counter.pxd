cimport cython

from .basics cimport isize


# These are the keys of `Work.events`.
cpdef enum Event:
    passes  # Exact evaluations of the loss and its gradient.
    quantized_passes  # Evaluations from the 16-bit copy.
    sweeps  # Cycles of coordinate descent.
    extra_turns  # Updates between sweeps, of the coordinates that still moved.
    newton_steps  # Quadratic models that were minimised.
    factorizations  # Cholesky factors that were started afresh.
    hessians  # Hessians that were built, or extended to new columns.
    quantized_hessians  # Products that were taken for them from the 16-bit copy.
    factor_deletions  # Columns that were rotated out of a Cholesky factor.
    exchanges  # Columns that the factor spanned, and that were traded against its members.
    group_spectra  # Groups whose block of the Hessian was decomposed.
    group_newton_steps  # Newton steps that finished block coordinate descent.
    lanczos_steps  # Vectors that were added to ridge's Krylov basis.
    screenings  # Checks of the columns outside the working set.
    columns_estimated  # Columns that those checks could not clear by the residual's drift.
    columns_measured  # Columns that they could not clear by the quantized copy either.
    columns_added  # To the working set.
    columns_removed  # From it.
    extrapolations  # Steps that started from an extrapolation along the path.
    anderson_steps  # Steps that started from Anderson's combination of iterates.
    backtracks  # Halvings of a step.
    rejected_steps  # Steps that were given up for a fresh Hessian.
    damped_steps  # Steps of a relaxed refit that Levenberg's damping shortened.
    doublings  # Of a relaxed refit's coefficients, once they separate the rows.
    returns_to_exact  # Times that a fit stopped steering by an approximation.
    returns_to_cholesky  # Times that an iterative solver was given up for a direct one.
    intermediate_fits  # At penalties that only bridge a wide gap between two of the caller's.


@cython.final
cdef class WorkCounter:
    cdef isize counts[<int>Event.intermediate_fits + 1]

    cdef inline void add(self, Event event, isize count) noexcept nogil:
        self.counts[<int>event] += count
