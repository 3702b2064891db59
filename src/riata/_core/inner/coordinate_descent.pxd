from libc.stdint cimport uint64_t

from ..design.design cimport Design
from ..runtime.basics cimport isize
from .inner_solver cimport InnerSolver


cdef enum:
    PADDING = 32  # This many zeros after a dense column spare its loops a scalar tail.


cdef struct StepCache:
    # What a sweep needs of one slot, so that it never divides.
    double curvature, inverse
    double ratio_per_step  # It turns a step into a KKT residual over its tolerance.


cdef class CoordinateDescent(InnerSolver):
    cdef Design design  # Of one output.
    cdef isize n_rows, n_outputs, height  # Each output has `height` of the rows.
    cdef bint centres, centres_outputs
    cdef double expected_sweeps, sweep_cost, spent
    # These are by slot.
    cdef int *output
    cdef double *weighted_mean  # Of the standardised column.
    cdef double *earlier_coef
    cdef StepCache *cache
    cdef int *order
    # These are by output.
    cdef double *mass  # Its part of the weight.
    cdef double *level  # What implicit centring adds to `image`.
    cdef double *earlier_level
    # These are by row.
    cdef double *root_weight
    cdef float *image  # The weighted columns times the step, in multiples of `unit`.
    cdef float *earlier_image
    cdef float *image_step
    cdef double unit, inverse_unit
    cdef bint shuffles, has_left_fixed_order
    cdef uint64_t random

    # Abstract. Pack the slots from `first` on, and set their weighted means and diagonals.
    cdef int load(self, isize first) except -1 nogil

    cdef double sweep(self) except -1 nogil
    cdef void shuffle(self) noexcept nogil
    cdef double momentum(self) noexcept nogil
    cdef void go_on(self, double momentum) noexcept nogil
    cdef int begin(self, const double *anchor) except -1 nogil
    cdef void settle_intercepts(self, const double *anchor) noexcept nogil
    cdef void centre_outputs(self) noexcept nogil
