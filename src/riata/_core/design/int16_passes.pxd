cimport cython

from ..loss.loss cimport Loss
from ..runtime.basics cimport isize
from ..runtime.dispatch cimport Totals
from ..runtime.memory cimport Arena, Scratch
from ..runtime.threads cimport Threads
from .design cimport Iterate, RowValues, Slots
from .quantized cimport Int16Matrix


cdef extern from * nogil:
    # This fraction is added to a Hessian's diagonal, to outweigh its rounding.
    const double JITTER "1e-6"


cdef class Int16Pass(Arena):
    cdef Int16Matrix matrix
    cdef const Slots *slots  # They are those of the design that owns this.
    cdef Threads threads
    cdef Scratch scratch
    cdef isize part_size  # Of each thread's stretch of `scratch`.

    cdef inline double step_of(self, isize j) noexcept nogil:
        """A standardised column is its codes times this, plus `level_of`."""
        return self.matrix.columns[j].step * self.slots.inverse[j]

    cdef inline double level_of(self, isize j) noexcept nogil:
        return (self.matrix.centre[j] - self.slots.centre[j]) * self.slots.inverse[j]

    cdef void attach(self, const Slots *slots) noexcept nogil


@cython.final
cdef class Int16Products(Int16Pass):
    # These are the arguments of the pass under way.
    cdef const double *vectors
    cdef isize first, count, stride
    cdef double *out

    cdef int add(self, const double *vectors, isize first, isize count, double *out,
                 isize stride) except -1 nogil
    cdef void multiply(self, int part, int parts) noexcept nogil


@cython.final
cdef class Int16Gradient(Int16Pass):
    cdef double *earlier  # By row: the residual before the step, and then its change.
    cdef double *levels  # By output: the step's constant part.
    cdef isize *starts  # By output: where its slots begin in the lists below.
    cdef int *listed  # The slots past the intercepts, in the order of their outputs.
    cdef int *columns
    cdef double *moves  # Their steps, in units of the codes.
    cdef float *steps  # The same, in multiples of `unit`.
    cdef double unit
    # These are the arguments of the pass under way.
    cdef void *loss
    cdef RowValues values
    cdef isize n_outputs
    cdef bint moves_eta, measures

    cdef int evaluate(self, Loss loss, const Slots *slots, Iterate last, const double *coef,
                      RowValues values, Totals *totals, double *gradient) except -1 nogil
    cdef int list_by_output(self) except -1 nogil
    cdef void code_step(self, const double *before, const double *after) noexcept nogil
    cdef void run_bands(self, int part, int parts) noexcept nogil
    cdef void move(self, isize output, isize start, isize count) noexcept nogil
    cdef double measure(self, isize output, isize start, isize count, double *dots) noexcept nogil
