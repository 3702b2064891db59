cimport cython

from ..runtime.basics cimport isize
from ..runtime.memory cimport Arena


cdef extern from * nogil:
    const double NO_RISK "(-1e300)"  # The logarithm of the unit where no row is at risk.


cdef struct Subject:
    # A row that has weight, and is at risk at the instants before < t <= last. -1 stands for the
    # start of its stratum.
    int row, before, last, is_event
    double weight


cdef struct Instant:
    # A distinct event time in one stratum. Risks can span more than a double's range, so each
    # instant counts them in its own unit: exp of the highest eta that is at risk.
    double carry  # The next instant's unit in this one's; 0 at the end of a stratum.
    double at_risk, dying  # Sums over the risk set and over the events.
    double step, hazard  # The hazard at this instant, and up to it.
    double relief  # What Efron's rule spares the events of that step.
    # The sum over the tied events of weight * fraction^(0, 1, 2) / denominator^2.
    double second[3]


@cython.final
cdef class LateEntry(Arena):
    cdef const Subject *subjects
    cdef isize n_subjects, n_instants, n_levels, n_cells
    cdef isize *cells  # For each subject, those of its last instant; and then of its first, or -1.
    cdef double *table
    # For each cell, the unit of the one before it in its run, in its own unit; and then for each
    # cell, its unit in its instant's.
    cdef double *scales
    cdef double *frozen_scales

    cdef int index(self, const Subject *subjects, isize n, const int *opens,
                   isize n_instants) except -1
    cdef void set_log_risks(self, const double *eta, double *log_unit,
                            double *log_risks) noexcept nogil
    cdef void freeze(self) noexcept nogil
    cdef void sum_risks(self, const double *risks, const double *vector, const double *scales,
                        Instant *out) noexcept nogil
    cdef void sum_hazards(self, const double *scales, const Instant *steps) noexcept nogil

    cdef inline double last_risk(self, isize i, const double *risks,
                                 const double *scales) noexcept nogil:
        """A subject's risk in the unit of its last instant."""
        return risks[i] * scales[self.n_cells + self.cells[i]]

    cdef inline double exposure(self, isize i, const double *risks, const double *scales,
                                double relief) noexcept nogil:
        """After `sum_hazards`, a subject's risk times the hazard over its span less `relief`."""
        cdef isize first = self.cells[self.n_subjects + i]
        cdef double total = risks[i] * self.table[self.cells[i]]
        if first >= 0:
            total += risks[self.n_subjects + i] * self.table[first]
        return total - self.last_risk(i, risks, scales) * relief
