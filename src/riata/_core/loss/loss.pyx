"""What all losses share. `loss.pxd` describes the interface."""

import numpy as np

from libc.math cimport fabs, isfinite

from ..runtime.basics cimport copy, fill, not_implemented
from ..runtime.dispatch cimport simd
from ..runtime.memory cimport readable, writable
from ..runtime.threads cimport Threads
from ..tuning.machine_values cimport machine

# A Newton step moves a separated row by about 1, and one near a true minimum by far less than this.
cdef double LEAST_RECESSION = 1e-3


cpdef bint is_recession(double toward, double against) noexcept nogil:
    """Whether a `Change` is a direction of recession, along which the loss falls for ever, so that
    it has no minimum (Geyer 2009)."""
    return toward > LEAST_RECESSION and against <= NEGLIGIBLE_SETBACK * toward


cpdef int require_finite_start(double loss) except -1 nogil:
    if not isfinite(loss):
        with gil:
            raise ValueError("the loss is not finite where the fit starts: check the offset, "
                             "and whether the link needs an intercept")
    return 0


cdef class Loss(Arena):
    def __init__(self, y, weights, offset, start=0.0, double saturated_loss=0):
        """`start` is a first guess at the intercept, or at each output's."""
        first_guess = np.array(start, np.float64, ndmin=1)
        self.arrays = y, weights, offset, first_guess
        self.y = readable(y)
        self.weights = readable(weights)
        if offset is not None:
            self.offset = readable(offset)
        self.first_guess = readable(first_guess)
        self.n_rows = len(weights)
        self.n_outputs = len(first_guess)
        self.saturated_loss = saturated_loss

    cdef int evaluate(self, isize first, isize count, const double *eta, double *residual,
                      double *curvature, Totals *totals) except -1 nogil:
        return not_implemented(self, "evaluate")

    cdef void freeze(self) noexcept nogil:
        pass

    cdef void hessian_product(self, const double *curvature, double *vector) noexcept nogil:
        cdef isize i
        for i in range(self.n_rows):
            vector[i] *= curvature[i]

    cdef double hessian_between(self, isize a, isize b, double *entries) noexcept nogil:
        """This is right for several outputs under squared error."""
        copy(self.weights, entries, self.n_rows // self.n_outputs)
        return a == b

    cdef double free_side(self, isize row) noexcept nogil:
        return 0

    cdef Change measure_change(self, const double *before, const double *after) noexcept nogil:
        cdef isize i
        cdef double move, side, toward = 0, against = 0
        for i in range(self.n_rows):
            if self.weights[i] > 0:
                move = after[i] - before[i]
                side = self.free_side(i)
                toward = max(toward, side * move)
                against = max(against, -side * move if side else fabs(move))
        return Change(toward, against)

    cdef int update_parameters(self, const double *eta) except -1 nogil:
        return False

    cdef Loss for_another_thread(self):
        return self

    cdef void start_eta(self, isize first, isize count, double intercept,
                        double *eta) noexcept nogil:
        fill(eta + first, count, intercept)
        if self.offset != NULL:
            simd.axpy(1, self.offset + first, eta + first, count)

    # Python's access to the methods above.

    @property
    def first_intercepts(self):
        return self.arrays[3]

    @property
    def free_sides(self):
        """Each row's `free_side`, or 0 if it has no weight."""
        sides = np.empty(self.n_rows)
        cdef double *out = writable(sides)
        cdef isize i
        for i in range(self.n_rows):
            out[i] = self.free_side(i) if self.weights[i] > 0 else 0
        return sides

    def derivatives(self, const double[::1] eta):
        """The loss, and each row's residual and curvature. eta includes the offset."""
        cdef double[::1] residual = np.empty(self.n_rows), curvature = np.empty(self.n_rows)
        cdef Totals totals = Totals(0, 0, 0)
        with nogil:
            copy(self.weights, &curvature[0], self.n_rows)
            self.evaluate(0, self.n_rows, &eta[0], &residual[0], &curvature[0], &totals)
        return totals.loss - self.saturated_loss, residual.base, curvature.base

    def hessian_products(self, curvature, vectors, Threads threads):
        """Each row of `vectors` times the last evaluation's Hessian. That gave `curvature`."""
        cdef double[:, ::1] out = np.array(vectors, np.float64, order="C")
        cdef const double *diagonal = readable(curvature)
        cdef isize i
        self.freeze()
        for i in range(len(out)):
            self.hessian_product(diagonal, &out[i, 0])
            threads.poll(machine.hessian_product_row_cost * self.n_rows)
        return out.base

    def hessian_entries(self, isize a, isize b):
        """The Hessian's entries between two of several outputs at the last evaluation, by row."""
        entries = np.empty(self.n_rows // self.n_outputs)
        self.freeze()
        return self.hessian_between(a, b, writable(entries)) * entries

    def change_between(self, before, after):
        cdef Change change = self.measure_change(readable(before), readable(after))
        return change.toward, change.against
