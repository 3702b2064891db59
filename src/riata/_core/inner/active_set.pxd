from ..linalg.cholesky cimport Cholesky
from ..linalg.panel cimport Panel
from ..runtime.basics cimport isize
from ..runtime.memory cimport GrowingSquare
from .inner_solver cimport InnerSolver


cdef class ActiveSetCholesky(InnerSolver):
    cdef GrowingSquare own  # It holds the Hessian, unless the datafit has a Gram.
    cdef Panel hessian
    cdef Cholesky factor
    cdef double stale_cost  # What has been spent because the factor's ridge is out of date.
    cdef isize max_size_to_refactor  # A factor this small is never left with an old ridge.
    cdef double pivot_error  # The rounding error of the last doubtful pivot.
    # These are by slot.
    cdef int *listed
    cdef double *change  # Since the gradient was last brought up to date.
    cdef double *values
    cdef double *zeros
    # These are by member of the factor.
    cdef double *residual
    cdef double *direction
    cdef double *image
    cdef double *solved

    cdef int add_violators(self) except -1 nogil
    cdef int append(self, const int *slots, isize count, double least_pivot) except -1 nogil
    cdef int factor_support(self) except -1 nogil
    cdef int drop_unfree(self) except -1 nogil
    cdef double longest_step(self, double limit, isize *blocker) noexcept nogil
    cdef void advance(self, double step, isize blocker) noexcept nogil
    cdef int append_doubtful(self, int slot) except -1 nogil
    cdef int exchange(self, int slot) except -1 nogil
    cdef int solve_support(self) except -1 nogil
    cdef void apply_change(self) noexcept nogil
    cdef void apply_change_outside(self) noexcept nogil

    cdef inline const double *column(self, isize slot) noexcept nogil:
        return <const double *>self.hessian.data + slot * self.hessian.stride
