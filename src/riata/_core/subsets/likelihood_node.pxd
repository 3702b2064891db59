cimport cython

from ..runtime.basics cimport isize
from .likelihood cimport Likelihood
from .node cimport Node


@cython.final
cdef class LikelihoodNode(Node):
    cdef Likelihood likelihood
    cdef int rank  # That of all the groups that are left.
    cdef bint has_grown  # The groups that are IN have not been offered yet.
    cdef isize n_coefs
    # A model is the coefficients of the fit on all the groups that are left, and their covariance.
    cdef isize model_length
    cdef double *model
    cdef double *trial_model

    cdef int fit_superset(self) except -1 nogil
    cdef int report(self, int size, double deviance, bint with_free) except -1 nogil
    cdef void drop_group(self, double *model, int group) noexcept nogil
