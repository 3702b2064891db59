from ..runtime.basics cimport isize
from ..runtime.memory cimport Scratch
from .class_hessian cimport ClassHessian
from .design cimport Design, HessianRows, RowRange
from ..loss.loss cimport Loss


cdef class StackedDesign(Design):
    cdef Design inner
    cdef int n_outputs
    cdef bint shares_products  # Every output's block of the Hessian is the same, and no two meet.
    cdef ClassHessian class_hessian  # It is None unless the Hessian may be approximate.
    cdef int *inner_slot  # By column of X, or -1.
    cdef int *slot_at  # By the inner design's slot and then by output: the slot here, or -1.
    cdef isize *starts  # By output.
    # These are by place in a list.
    cdef int *listed
    cdef int *places
    cdef double *values
    cdef double *margins
    cdef Scratch scratch

    cdef void index_slots(self, isize first) noexcept nogil
    cdef RowRange rows_from(self, isize first) noexcept nogil
    cdef isize end_of_run(self, isize start) noexcept nogil
    cdef int dots_by_output(self, const double *vector, const int *variables, isize count,
                            double *out, double *margins) except -1 nogil
    cdef double exact_hessian_cost(self) except -1 nogil
    cdef bint approximation_pays(self) except -1 nogil
    cdef int exact_hessian(self, Loss loss, double total, HessianRows rows) except -1 nogil
