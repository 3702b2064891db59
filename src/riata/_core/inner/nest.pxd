from ..penalty.term cimport Term
from ..runtime.basics cimport isize


cdef struct Member:
    # One coefficient of a nest. The first is the parent's.
    const Term *term
    double coef, slope  # The slope is the model's, downhill, before any member has moved.
    double square, product  # Its column's weighted products with itself and with the parent's.
    double inverse  # Of its curvature, with the penalty's.
    double target


# Set each member's `target`, and return about twice the model's fall.
cdef double minimise_nest(Member *members, isize count) noexcept nogil
