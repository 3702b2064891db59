cimport cython

from ..runtime.basics cimport isize
from ..runtime.dispatch cimport PerspectiveRelaxation
from ..runtime.memory cimport Arena
from .node cimport Node, Window


cdef enum:
    RELAXATION_RANK = 4  # The kernels give each column a row of this many numbers.


cdef struct FreeColumns:
    # A node's free columns and its response, given the groups that are IN.
    isize count, stride
    double *gram
    double *cross  # The columns' products with the response.
    int *column  # Their places among the candidates.
    double rss_in  # The RSS without any of them.
    double rss_all  # The RSS with all of them.
    double margin  # The rounding error that any RSS found from the Gram may have.


cdef struct WarmStart:
    # This is where the last relaxation of a node, or of its ancestors, ended.
    float *rows  # Each free column has RELAXATION_RANK numbers.
    double l0_penalty  # It is 0 until there has been one.


@cython.final
cdef class PerspectiveBound(Arena):
    cdef PerspectiveRelaxation relaxation
    cdef isize capacity  # The largest stride that it serves.
    cdef double unit  # That of the response in the relaxation.
    # These are by free column.
    cdef float *inverse_norm
    cdef double *shift  # What the certificate takes from the Gram's diagonal.
    cdef double *vector
    cdef double *scratch

    # Narrow the window, and tell the node of any bound that is proven on the way. Unless the window
    # is closed, `start` is left at the relaxation's solution.
    cdef void tighten(self, Node node, const FreeColumns *free, WarmStart *start,
                      Window *window) noexcept nogil

    cdef void load(self, const FreeColumns *free, const float *rows) noexcept nogil
    cdef void save(self, const FreeColumns *free, float *rows) noexcept nogil
    cdef double l0_factor(self, int wanted) noexcept nogil
    cdef double certify(self, Node node, const FreeColumns *free, double l0_penalty) noexcept nogil
    cdef double blocked_inverse_form(self, Node node, const FreeColumns *free) noexcept nogil
