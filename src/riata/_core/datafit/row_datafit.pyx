"""The datafit of rows in memory."""

cimport cython
from libc.float cimport DBL_EPSILON
from libc.math cimport fabs

from ..design.design cimport Design, HessianRows, Iterate, RowValues
from ..loss.loss cimport Change, Loss, is_recession
from ..runtime.basics cimport copy
from ..runtime.counter cimport Event
from ..runtime.dispatch cimport Totals
from ..tuning.path_values cimport tuning
from .datafit cimport Datafit

cdef double LOSS_ROUNDINGS = 16  # A loss's error is within this many units in the last place.


@cython.final
cdef class RowDatafit(Datafit):
    """Any loss on any design."""

    cdef RowValues values
    cdef double *marked_eta

    def __init__(self, Design design, Loss loss):
        Datafit.__init__(self, design.n_columns, loss.first_intercepts[:design.slots.n_intercepts],
                         loss.n_outputs, design.threads, design.counter)
        self.design = design
        self.loss = loss
        self.n_rows = loss.n_rows
        self.is_quadratic = loss.is_quadratic
        self.value_error = LOSS_ROUNDINGS * DBL_EPSILON * fabs(loss.saturated_loss)
        self.steers_by_bound = (loss.curvature_bound_is_close and self.n_rows
                                > tuning.min_rows_per_column_for_bound * design.n_columns)
        self.values.eta = self.doubles(self.n_rows)
        self.values.residual = self.doubles(self.n_rows)
        if self.is_quadratic:
            self.values.curvature = <double *>loss.weights
        else:
            self.values.curvature = self.doubles(self.n_rows)
        self.eta = self.values.eta
        self.residual = self.values.residual
        self.curvature = self.values.curvature

    cdef int evaluate(self, const double *coef, double *gradient) except -1 nogil:
        cdef Totals totals = Totals(0, 0, 0)
        self.counter.add(Event.passes, 1)
        self.design.evaluate(self.loss, coef, self.values, &totals, gradient)
        self.keep(&totals)
        return 0

    cdef bint estimate_pays(self) noexcept nogil:
        return self.design.estimate_pays()

    cdef int estimate(self, Iterate last, const double *coef, double *gradient) except -1 nogil:
        """`eta` and `residual` must be those of `last`."""
        cdef Totals totals = Totals(0, 0, 0)
        self.counter.add(Event.quantized_passes, 1)
        self.design.estimate(self.loss, &self.design.slots, last, coef, self.values, &totals,
                             gradient)
        self.keep(&totals)
        return 0

    cdef void keep(self, const Totals *totals) noexcept nogil:
        self.value = totals.loss - self.loss.saturated_loss
        self.total_curvature = totals.curvature

    cdef bint stop_approximating(self) noexcept nogil:
        cdef bint did = self.design.stop_approximating() | self.steers_by_bound
        self.steers_by_bound = False
        return did

    cdef int update_parameters(self) except -1 nogil:
        return self.loss.update_parameters(self.values.eta)

    cdef int freeze(self) except -1 nogil:
        self.frozen_curvature = self.total_curvature
        self.loss.freeze()
        return 0

    cdef int hessian(self, const double *weights, HessianRows rows) except -1 nogil:
        return self.design.hessian(self.loss, weights, self.frozen_curvature, self.steers_by_bound,
                                   rows)

    cdef int mark(self) except -1 nogil:
        if self.marked_eta == NULL:
            self.marked_eta = self.doubles(self.n_rows)
        copy(self.values.eta, self.marked_eta, self.n_rows)
        return 0

    cdef int has_receded(self) except -1 nogil:
        cdef Change change = self.loss.measure_change(self.marked_eta, self.values.eta)
        return is_recession(change.toward, change.against)

    cdef double pass_cost(self) except -1 nogil:
        return self.design.pass_cost()

    cdef double hessian_cost(self) except -1 nogil:
        return self.design.hessian_cost(self.loss.couples_rows)
