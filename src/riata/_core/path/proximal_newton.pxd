cimport cython

from ..datafit.datafit cimport Datafit
from ..datafit.working_set cimport WorkingSet
from ..design.design cimport Iterate
from ..runtime.basics cimport isize
from ..runtime.memory cimport Arena
from .acceleration cimport AndersonAcceleration, PathExtrapolation
from .solver_choice cimport SolverChoice


@cython.final
cdef class ProximalNewton(Arena):
    cdef Datafit datafit
    cdef WorkingSet working_set
    cdef SolverChoice solvers
    # These are None where the datafit has a Gram, whose model is exact and is solved directly.
    cdef PathExtrapolation extrapolation
    cdef AndersonAcceleration anderson
    # These are by slot.
    cdef double *guess
    cdef double *guess_gradient
    cdef double *trial
    cdef double *trial_gradient

    cdef double estimate_failures  # A count of them that decays.
    cdef bint first_step_missed  # At the last lambda, one step was not enough.
    cdef bint limits_steps  # There is no penalty to keep a step short.
    cdef double separable_loss  # Below this, such a fit may have separated the rows.

    # These describe the solve under way.
    cdef double lam
    cdef bint may_recede  # Nothing but bounds keeps the coefficients finite.
    cdef double kkt_ratio, least_ratio, objective
    cdef int stalls  # The steps in a row that have made no progress.
    cdef bint is_estimate  # The last evaluation was not exact.
    cdef bint is_damped

    cdef int evaluate(self) except -1 nogil
    cdef int jump(self) except -1 nogil
    cdef void expect_no_penalty(self, double null_loss) noexcept nogil
    cdef int solve(self, double lam, bint is_new_lambda) except -1 nogil
    cdef void record_solution(self, double lam, bint may_grow) noexcept nogil
    cdef bint was_zero(self, isize slot) noexcept nogil
    cdef int extend(self, isize first) except -1 nogil
    cdef int retain(self, const int *kept, isize count) except -1 nogil
    cdef int has_dependent_slots(self) except -1 nogil

    cdef void measure(self) noexcept nogil
    cdef double objective_at(self, const double *coef) noexcept nogil
    cdef int take_step(self, bint is_first) except -1 nogil
    cdef int review_model(self, int iteration) except -1 nogil
    cdef bint make_guess(self, bint along_path) noexcept nogil
    cdef int find_trial(self, Iterate anchor) except -1 nogil
    cdef int evaluate_trial(self, bint is_first, bint is_guessed) except -1 nogil
    cdef bint judge_estimates(self, double kkt_ratio) noexcept nogil
    cdef int backtrack(self, double ceiling) except -1 nogil
    cdef int reject(self) except -1 nogil
    cdef void accept(self) noexcept nogil
    cdef int try_doubling(self) except -1 nogil
    cdef int refuse_recession(self) except -1 nogil
