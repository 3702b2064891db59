cimport cython

from ..datafit.datafit cimport Datafit
from ..datafit.working_set cimport WorkingSet
from ..runtime.basics cimport isize
from ..runtime.memory cimport Arena


cdef enum:
    MEMORY = 4  # Anderson acceleration gains little from more iterates than this.
    PATH_MEMORY = 3  # A higher degree than a quadratic's would magnify the solutions' errors.


cdef class History(Arena):
    cdef WorkingSet working_set
    cdef int count
    cdef double *coef[MEMORY]
    cdef double *gradient[MEMORY]
    cdef double *extra[MEMORY]

    cdef void remember(self, int most) noexcept nogil
    cdef void combine(self, const double *amounts, int count, double *coef,
                      double *gradient) noexcept nogil

    cdef inline void forget(self) noexcept nogil:
        self.count = 0


@cython.final
cdef class PathExtrapolation(History):
    cdef Datafit datafit
    cdef double log_lambda[MEMORY]
    cdef double amounts[MEMORY]  # These made the last prediction, from so many points.
    cdef int n_points
    cdef int n_with_eta  # The newest solutions whose linear predictors were kept.

    cdef void record(self, double lam, bint may_grow) noexcept nogil
    cdef int extend(self, isize first) except -1 nogil
    cdef bint was_zero(self, isize slot) noexcept nogil
    cdef void retain(self, const int *kept, isize count) noexcept nogil
    cdef bint predict(self, double lam, int n_points, double *coef, double *gradient) noexcept nogil
    cdef bint predict_rows(self) noexcept nogil


@cython.final
cdef class AndersonAcceleration(History):
    cdef void record(self) noexcept nogil
    cdef bint predict(self, double *coef, double *gradient) noexcept nogil
