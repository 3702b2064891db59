# The interface of Newton's method without a penalty. A subclass brings the linear algebra and the
# test of convergence. The objective is the loss less that of a perfect fit.

from ..loss.loss cimport Loss
from ..runtime.memory cimport Arena


cdef extern from * nogil:
    # A row is saturated once its residual is below this fraction of a typical one, on the side
    # where its loss falls for ever. No criterion can tell it from its limit.
    const double SATURATED_RESIDUAL "1e-10"
    # Below this fraction of all the residuals' sum, a saturated row is lost in the gradient's
    # rounding error. Every step leaves it out, or would divide that error by next to nothing.
    const double LOST_RESIDUAL "1e-15"
    # A step gives a row at least this much curvature for its residual. Far on the wrong side a loss
    # is linear, and a direction that only such rows have must not be taken for a dependent one.
    const double LEAST_CURVATURE "1e-13"
    # Cox's Hessian holds along a step that moves no row's eta by more than this (Bach 2010, on
    # generalised self-concordance).
    const double SHORT_STEP "0.5"
    # An ordinary overshoot keeps more than this fraction of its step.
    const double DEEP_CUT "1e-2"
    # This many shorten any finite step that a likelihood gives to less than rounding error.
    const int MAX_HALVINGS "200"


cdef enum Ending:
    CONVERGED
    SEPARATED  # The coefficients, scaled up for ever, would leave no loss at all.
    STALLED


cdef class DampedNewton(Arena):
    cdef Loss loss
    cdef int max_steps
    # A factor is kept while each decrement is below this fraction of the last. At 0, none is.
    cdef double reuse_ratio
    cdef readonly double null_objective
    cdef double typical_residual  # The sum of the residuals' sizes at the start.
    cdef double *saturation  # By row: the residual below which it is saturated, or -1.

    # Take the scale of the problem from the fit without columns. It comes before `minimise`.
    cdef int measure_start(self, double objective, const double *residual) except -1 nogil
    # Iterate from the current point, and return an Ending.
    cdef int minimise(self) except -1 nogil
    cdef double search_line(self, int max_trials) except -1 nogil
    # This is the objective's, at the current point.
    cdef double rounding_error(self) except? -1 nogil

    # Abstract. These describe the current point. The second is the sum of the coefficients' sizes.
    cdef double current_objective(self) except? -1 nogil
    cdef double coef_norm(self) except? -1 nogil
    # Abstract. Factor the Hessian without the saturated rows whose residuals are at most `cutoff`.
    cdef int factor(self, double cutoff) except -1 nogil
    # Abstract. Solve for the step, and return the Newton decrement: twice the fall it promises.
    cdef double find_step(self) except? -1 nogil
    # Abstract. `previous` is the decrement of the last step that was taken, or infinite.
    cdef int has_converged(self, double decrement, double previous,
                           bint is_fresh_factor) except -1 nogil
    # Abstract. Say whether any saturated row still counts in the step.
    cdef int uses_saturated_rows(self) except -1 nogil
    # Abstract. Return the objective at this fraction of the step from where it was found.
    cdef double try_step(self, double fraction) except? -1 nogil
    # Abstract. Go back to where the step was found.
    cdef int reject_step(self) except -1 nogil

    # Move to the last trial, or further while the objective stays under `ceiling`, and return the
    # fraction that was taken. By default the trial is taken to be the current point already.
    cdef double accept_step(self, double fraction, double ceiling) except -1 nogil
    # Return a decrement that is too small to be worth a step. By default there is none.
    cdef double negligible_decrement(self) except? -1 nogil
    # Say whether to stop for complete separation. By default the fit goes on to the infimum.
    cdef int is_separated(self) except -1 nogil
