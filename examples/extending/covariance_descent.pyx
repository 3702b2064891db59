"""A new inner solver. Put it in `_core/inner`, and import it in `_core/inner/__init__.py` as the
first of the `DIRECT_SOLVERS`.
"""

cimport cython

from ..runtime.counter cimport Event
from ..tuning.path_values cimport tuning
from .active_set cimport ActiveSetCholesky


@cython.final
cdef class CovarianceDescent(ActiveSetCholesky):
    """Plain coordinate descent on the Hessian that its parent keeps."""

    name = "covariance descent"

    cdef int descend(self, const double *anchor, double budget) except -1 nogil:
        self.leave_anchor(anchor, 0)
        for _ in range(tuning.max_sweeps):
            self.counter.add(Event.sweeps, 1)
            self.threads.poll(self.last_cost())
            if self.sweep_groups() <= 1:
                break
        return 0
