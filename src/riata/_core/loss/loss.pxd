# The interface of a loss: half the deviance, as a function of the linear predictor eta, under
# weights that sum to 1. A residual is a row's negative gradient in eta.
#
# With K outputs, every array holds each output's rows in turn, and the weights K times over.

from ..runtime.basics cimport isize
from ..runtime.dispatch cimport Totals
from ..runtime.memory cimport Arena


cdef extern from * nogil:
    # A move against a row that is below this fraction of the others' moves is rounding error.
    const double NEGLIGIBLE_SETBACK "1e-9"


cdef struct Change:
    # What a change in eta does to the rows.
    double toward  # The largest move of a row in the direction where its loss keeps falling.
    double against  # The largest move of a row in any other direction.


cdef class Loss(Arena):
    cdef object arrays
    cdef const double *y
    cdef const double *weights
    cdef const double *offset
    cdef const double *first_guess  # At each intercept.
    cdef isize n_rows, n_outputs
    cdef readonly double saturated_loss  # What `evaluate` gives a perfect fit.

    # A subclass sets those of these that hold.
    cdef bint is_quadratic  # The curvature is the weights, and `evaluate` does not write it.
    cdef bint is_rowwise  # Any thread may evaluate any run of rows, without the GIL.
    cdef readonly bint couples_rows  # The curvature only bounds a Hessian that is not diagonal.
    cdef bint curvature_bound_is_close  # That bound will do, given several rows to each column.
    cdef bint ignores_shift  # Adding a constant to eta changes nothing.
    # If the outputs are classes, `freeze` keeps their probabilities p here. A row's Hessian is then
    # its weight times diag(p) - p p', and the curvature is the diagonal of that.
    cdef const double *shares

    # Abstract. Write the residual and the curvature of a run of rows, and add to the totals.
    cdef int evaluate(self, isize first, isize count, const double *eta, double *residual,
                      double *curvature, Totals *totals) except -1 nogil

    # A loss whose Hessian is not diagonal overrides these three. `freeze` keeps what the other two
    # need of the last evaluation.
    cdef void freeze(self) noexcept nogil
    # Multiply a vector by the Hessian in eta. `curvature` is that of the frozen evaluation.
    cdef void hessian_product(self, const double *curvature, double *vector) noexcept nogil
    # Write the sizes of the Hessian's entries between two outputs, by row, and return their sign.
    cdef double hessian_between(self, isize a, isize b, double *entries) noexcept nogil

    # A loss that can fall for ever overrides one of these, so that separation is noticed. The
    # first is the sign of the direction in which a row's loss does so, or 0.
    cdef double free_side(self, isize row) noexcept nogil
    cdef Change measure_change(self, const double *before, const double *after) noexcept nogil

    # A loss with parameters of its own, such as a scale, estimates them here from a solution's
    # eta. It says whether they changed by enough that the fit must be solved again.
    cdef int update_parameters(self, const double *eta) except -1 nogil

    # A loss that keeps state between calls returns a copy of itself.
    cdef Loss for_another_thread(self)

    # Set a run of eta to the intercept plus the offset.
    cdef void start_eta(self, isize first, isize count, double intercept,
                        double *eta) noexcept nogil


cpdef bint is_recession(double toward, double against) noexcept nogil
cpdef int require_finite_start(double loss) except -1 nogil
