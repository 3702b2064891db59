cimport cython

from ..datafit.datafit cimport Datafit
from ..design.design cimport Iterate
from ..inner.inner_solver cimport InnerSolver
from ..penalty.penalty cimport Penalty
from ..runtime.basics cimport isize
from ..runtime.memory cimport Arena


@cython.final
cdef class SolverChoice(Arena):
    cdef Datafit datafit
    cdef Penalty penalty
    cdef InnerSolver direct
    cdef InnerSolver iterative  # It is None if none accepts the problem.
    cdef InnerSolver fallback  # It takes over from an approximate one, and then holds that.
    cdef bint iterates  # The iterative solver is the one in use.
    cdef bint has_hessian  # The solver in use has one that it may keep.
    cdef bint has_crawled  # The iterative solver has failed to finish a fit.
    cdef double *weights
    cdef double caution  # How much closer than it would like the iterative solver must aim.
    cdef double wasted_by_age, wasted_by_iterating

    cdef InnerSolver emptied(self, InnerSolver solver)
    cdef int prepare(self) except -1 nogil
    cdef int choose(self) except -1 nogil
    cdef double step_cost(self, InnerSolver solver) except -1 nogil
    cdef bint has_room_for_direct(self) except -1 nogil
    cdef void switch(self, bint iterates) noexcept nogil
    cdef int minimise(self, Iterate anchor, double kkt_ratio, double damping,
                      double *out) except -1 nogil
    cdef bint gains_from_good_start(self) noexcept nogil
    cdef void discard_hessian(self) noexcept nogil
    cdef void review(self, double before, double after, bint was_fresh) noexcept nogil
    cdef bint steers_by_bound(self) noexcept nogil
    cdef double last_step_cost(self) except -1 nogil
    cdef double restart_cost(self) except -1 nogil
    cdef int renew_if_cheap(self, double kkt_ratio) except -1 nogil
    cdef int charge_for_age(self) except -1 nogil
    cdef bint drop_approximate_solver(self) noexcept nogil
    cdef void stop_iterating(self) noexcept nogil
    cdef void stop_approximating(self) noexcept nogil
    cdef int retain(self, const int *kept, isize count) except -1 nogil
    cdef int has_dependent_slots(self) except -1 nogil

    cdef inline bint is_approximate(self) noexcept nogil:
        return self.iterates and self.iterative.is_approximate
