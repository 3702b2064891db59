"""The perspective bound, which docs/subsets.md states and proves.

For any s and any L0 penalty lambda such that Q = A - diag(s^2 / lambda) is positive definite,

    RSS(I + S) >= RSS(I) - (c - s)' Q^-1 (c - s) - lambda |S|.

This is dual to the perspective relaxation (Frangioni and Gentile 2006; Dong, Chen and Linderoth
2015). A rough single-precision solver of its semidefinite form, in low-rank factors (Burer and
Monteiro 2003), looks for a good s. Only `certify` proves anything.
"""

cimport cython
from libc.math cimport INFINITY, expf, fabs, sqrt
from libc.stdint cimport uint64_t
from libc.string cimport memset
from scipy.linalg.cython_blas cimport dsyrk, dtrsm
from scipy.linalg.cython_lapack cimport dpotrf

from ..runtime.basics cimport clip, copy, isize
from ..runtime.dispatch cimport PerspectiveRelaxation, simd
from ..tuning.subsets_values cimport subsets
from .node cimport Node, Window, is_empty
from .search_counter cimport SearchEvent


cdef extern from * nogil:
    # A pivot below this fraction of its diagonal entry may be rounding error, and certifies
    # nothing. The kernel `inverse_form` has the same rule.
    const double LEAST_PIVOT "1e-10"
    const double TINY_TRACE "1e-9"  # It keeps a trace of zero from being divided by.


cdef enum:
    # The norms, the products with the response, the duals, the rows and their partial products.
    N_VECTORS = 3 + 2 * RELAXATION_RANK


@cython.final
cdef class PerspectiveBound(Arena):
    def __init__(self, isize stride):
        cdef float *floats = self.floats((stride + N_VECTORS) * stride)
        self.capacity = stride
        self.inverse_norm = floats
        self.relaxation.cross = floats + stride
        self.relaxation.dual = floats + 2 * stride
        self.relaxation.rows = floats + 3 * stride
        self.relaxation.partial = self.relaxation.rows + RELAXATION_RANK * stride
        self.relaxation.correlations = floats + N_VECTORS * stride
        self.shift = self.doubles(stride)
        self.vector = self.doubles(stride)
        self.scratch = self.doubles((stride + 2) * stride)

    cdef void tighten(self, Node node, const FreeColumns *free, WarmStart *start,
                      Window *window) noexcept nogil:
        cdef const double *to_beat = node.incumbents.to_beat
        cdef PerspectiveRelaxation *relaxation = &self.relaxation
        if not start.l0_penalty > 0:
            start.l0_penalty = max(
                subsets.min_first_l0_penalty * free.rss_all,
                (min(to_beat[window.lo - 1], free.rss_in) - to_beat[window.hi])
                / (window.hi - window.lo + 1))
        self.load(free, start.rows)
        cdef double unit = self.unit * self.unit, penalty = start.l0_penalty / unit
        cdef double least_slack = subsets.min_definite_slack, slack = least_slack
        cdef double chord, value, size, surplus, lead, best_lead, last_lead = INFINITY
        cdef isize n_passes, next_try = 1, wait = subsets.passes_between_certificates
        cdef int fewest, most
        for n_passes in range(subsets.max_relaxation_passes):
            if node.threads.interrupted(0, node.take_cost()):
                break  # The search's next poll raises.
            simd.relaxation_pass(relaxation, penalty, slack)
            node.add_cost((subsets.relaxation_column_cost + free.count // 2) * free.count)
            node.counter.add(SearchEvent.relaxation_passes)

            fewest = window.lo - node.size
            most = window.hi - node.size
            chord = penalty  # This is the slope of the losses to beat.
            if most > fewest:
                chord = (to_beat[window.lo] - to_beat[window.hi]) / (most - fewest) / unit
            size = relaxation.soft_size
            value = free.rss_in / unit + relaxation.fit + (1 - least_slack) * relaxation.trace
            # The lead is by how much it clears the incumbents, at the harder end of the window.
            lead = value + min(penalty * (size - fewest) - to_beat[window.lo] / unit,
                               penalty * (size - most) - to_beat[window.hi] / unit)
            surplus = size - clip(size, fewest, most)
            if surplus == 0:
                best_lead = value + chord * (size - fewest) - to_beat[window.lo] / unit
            else:
                best_lead = lead + penalty * surplus ** 2 / (relaxation.size_variance
                                                             + subsets.size_variance_floor)
            if n_passes >= subsets.min_passes_to_give_up and not best_lead >= 0:
                break  # Not even the best penalty would clear them.

            if (lead > 0 and n_passes >= next_try
                    and fabs(lead - last_lead) < subsets.settled_lead_change * lead):
                node.learn_bound(self.certify(node, free, penalty * unit), penalty * unit, window)
                if is_empty(window[0]):
                    return
                next_try = n_passes + wait
                wait += 1 + wait // subsets.certificate_backoff
                slack = min(subsets.definite_slack_growth * slack, subsets.max_definite_slack,
                            least_slack + subsets.lead_spent_after_certificate * lead
                            / (relaxation.trace + TINY_TRACE))
            elif lead > 0:
                slack = min(slack, least_slack + subsets.lead_spent_before_certificate * lead
                            / (relaxation.trace + TINY_TRACE))
            last_lead = lead
            penalty = max(penalty * self.l0_factor(most),
                          min(penalty * self.l0_factor(fewest), chord))
        start.l0_penalty = penalty * unit
        self.save(free, start.rows)

    cdef double l0_factor(self, int wanted) noexcept nogil:
        """The factor by which the penalty should move, for about this many columns to come in."""
        cdef double step = (subsets.l0_step_fraction * (self.relaxation.soft_size - wanted)
                            / (self.relaxation.size_variance + subsets.size_variance_floor))
        return expf(clip(step, -subsets.max_l0_step, subsets.max_l0_step))

    cdef void load(self, const FreeColumns *free, const float *rows) noexcept nogil:
        """Set up the relaxation from these rows, with every column scaled to norm 1."""
        cdef isize j, k, stride = free.stride
        cdef PerspectiveRelaxation *relaxation = &self.relaxation
        cdef float *row
        cdef float norm, tail  # The tail is the sum of squares of a row without its first number.
        relaxation.size = free.count
        relaxation.stride = stride
        self.unit = sqrt(free.rss_all / subsets.relaxation_rss)
        memset(self.inverse_norm, 0, N_VECTORS * self.capacity * sizeof(float))
        for j in range(free.count):
            norm = sqrt(free.gram[j * (stride + 1)])
            self.inverse_norm[j] = 1 / norm
            relaxation.cross[j] = free.cross[j] * self.inverse_norm[j] / self.unit
            relaxation.partial[j] = relaxation.cross[j]
            row = relaxation.rows + j
            tail = 0
            for k in range(RELAXATION_RANK):
                row[k * stride] = rows[RELAXATION_RANK * j + k] * norm / <float>self.unit
                if k > 0:
                    tail += row[k * stride] ** 2
            if not tail + row[0] ** 2 < subsets.max_warm_start_square:
                tail = 0
                for k in range(RELAXATION_RANK):
                    row[k * stride] = 0
            if tail < subsets.min_warm_start_square:
                for k in range(1, RELAXATION_RANK):
                    row[k * stride] += jitter(RELAXATION_RANK * free.column[j] + k)
        simd.to_correlations(free.gram, stride, free.count, self.inverse_norm,
                             relaxation.correlations)
        simd.start_relaxation(relaxation)

    cdef void save(self, const FreeColumns *free, float *rows) noexcept nogil:
        cdef isize j, k
        for j in range(free.count):
            for k in range(RELAXATION_RANK):
                rows[RELAXATION_RANK * j + k] = (self.relaxation.rows[k * free.stride + j]
                                                 * self.inverse_norm[j] * <float>self.unit)

    cdef double certify(self, Node node, const FreeColumns *free, double l0_penalty) noexcept nogil:
        """Return a lower bound on RSS + l0_penalty * (the columns added), in double precision.
        It is -inf if Q is not definite."""
        cdef isize j
        cdef double dual, form, inverse = 1 / l0_penalty
        node.counter.add(SearchEvent.certificates)
        for j in range(free.count):
            dual = self.relaxation.dual[j] * self.unit / self.inverse_norm[j]
            self.shift[j] = dual * dual * inverse
            self.vector[j] = free.cross[j] - dual
        if free.count > subsets.max_size_for_certificate_kernel:
            node.counter.add(SearchEvent.blocked_certificates)
            form = self.blocked_inverse_form(node, free)
        else:
            node.add_cost(free.count * (free.count * free.count / subsets.certificate_speed
                                        + subsets.certificate_column_cost))
            form = simd.inverse_form(free.gram, free.stride, free.count, self.shift, self.vector,
                                     self.scratch)
        if form == INFINITY:
            node.counter.add(SearchEvent.failed_certificates)
        return free.rss_in - free.margin - form

    cdef double blocked_inverse_form(self, Node node, const FreeColumns *free) noexcept nogil:
        """Do as the kernel does, by a blocked Cholesky factorisation with the vector as a last row.

        The result is infinite, which proves nothing, if the search is stopped meanwhile.
        """
        cdef int stride = free.stride, size = free.count, first = 0, count, below, info = 0
        cdef isize j, diagonal = stride + 1
        cdef double one = 1, minus_one = -1
        cdef double *panel
        copy(free.gram, self.scratch, free.stride * size)
        for j in range(size):
            self.scratch[j * diagonal] -= self.shift[j]
            self.scratch[j * free.stride + size] = self.vector[j]
        self.scratch[size * diagonal] = 0
        while first < size:
            panel = self.scratch + first * diagonal
            count = min(subsets.certificate_block_size, size - first)
            below = size + 1 - first - count
            dpotrf(b"L", &count, panel, &stride, &info)
            if info:
                return INFINITY
            for j in range(first, first + count):
                if not self.scratch[j * diagonal] ** 2 > LEAST_PIVOT * free.gram[j * diagonal]:
                    return INFINITY
            dtrsm(b"R", b"L", b"T", b"N", &below, &count, &one, panel, &stride, panel + count,
                  &stride)
            dsyrk(b"L", b"N", &below, &count, &minus_one, panel + count, &stride, &one,
                  panel + count * diagonal, &stride)
            first += count
            if node.threads.interrupted(0, <double>below * below * count / 8):
                return INFINITY
        return -self.scratch[size * diagonal]


cdef inline float jitter(uint64_t key) noexcept nogil:
    """Hash a key to a fixed, scattered number in (-0.1, 0.1), with SplitMix64's multipliers."""
    key = (key + 1) * 0x9E3779B97F4A7C15ULL
    key = (key ^ key >> 31) * 0xBF58476D1CE4E5B9ULL
    return (key >> 40) * (0.2 / 16777216) - 0.1  # The top 24 bits have 16777216 values.
