# The interface of a datafit, which is the loss as a function of the working set's coefficients.
# It is all that the path solver knows of the data. Rows in memory make one from a design and a
# loss. Second moments, and rows that are elsewhere, make one without either.

from ..design.design cimport Design, HessianRows, Iterate
from ..linalg.panel cimport Panel
from ..loss.loss cimport Loss
from ..runtime.basics cimport isize
from ..runtime.counter cimport WorkCounter
from ..runtime.memory cimport Arena
from ..runtime.threads cimport Threads
from .working_set cimport WorkingSet


cdef class Datafit(Arena):
    cdef WorkingSet working_set
    cdef Threads threads
    cdef WorkCounter counter
    cdef isize n_outputs
    cdef bint is_quadratic
    cdef const Panel *gram  # The Hessian of every variable, if it is known and fixed; else NULL.
    cdef double gradient_scale  # The size of the terms that cancel in a gradient.

    # These are of the last evaluation.
    cdef double value, total_curvature
    cdef double value_error  # The rounding error of a value that is a small difference.

    # These are there only if the rows are. Otherwise the working set holds every variable.
    cdef isize n_rows  # It is 0 if they are not.
    cdef Design design
    cdef Loss loss
    cdef double *eta  # These three are of the last evaluation.
    cdef double *residual
    cdef const double *curvature
    cdef bint steers_by_bound  # A Hessian that couples the rows gives way to its diagonal bound.
    cdef double frozen_curvature  # The total, when the Hessian was frozen.

    # Abstract. Find the value, and write the negative gradient by slot.
    cdef int evaluate(self, const double *coef, double *gradient) except -1 nogil

    # These are abstract unless there is a `gram`.

    # Fix the Hessian at the last evaluation.
    cdef int freeze(self) except -1 nogil
    # Add the frozen Hessian over its total curvature. If there are rows, `weights` is their
    # curvature over that total.
    cdef int hessian(self, const double *weights, HessianRows rows) except -1 nogil
    # Remember the last evaluation, and later say whether the step from there to the last is a
    # direction of recession.
    cdef int mark(self) except -1 nogil
    cdef int has_receded(self) except -1 nogil
    # The costs of reading the working set once, and of its Hessian.
    cdef double pass_cost(self) except -1 nogil
    cdef double hessian_cost(self) except -1 nogil

    # A datafit may offer these. They are as in Design and Loss.
    cdef bint estimate_pays(self) noexcept nogil
    cdef int estimate(self, Iterate last, const double *coef, double *gradient) except -1 nogil
    cdef bint stop_approximating(self) noexcept nogil
    cdef int update_parameters(self) except -1 nogil

    # These are for callers.

    # Evaluate the working set's own fit.
    cdef int refresh(self) except -1 nogil
    # Make this the working set's fit.
    cdef void move_to(self, const double *coef, const double *gradient,
                      double value) noexcept nogil
    cdef void update_rounding_error(self) noexcept nogil
    # Take up the working set's slots from `first` on, and find their gradients.
    cdef int extend(self, isize first) except -1 nogil
    cdef int retain(self, const int *kept, isize count) except -1 nogil

    cdef inline bint has_rows(self) noexcept nogil:
        return self.n_rows > 0
