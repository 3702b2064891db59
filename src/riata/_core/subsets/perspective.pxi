@cython.final
cdef class Perspective(Arena):
    """The perspective bound, which docs/subsets.md states and proves.

    For any s and price such that Q = A - diag(s^2 / price) is positive definite,

        RSS(I + S) >= RSS(I) - (c - s)' Q^-1 (c - s) - price |S|.

    A rough single-precision relaxation looks for a good s. Only `certify` proves anything.
    """

    cdef Relaxation state
    cdef isize capacity
    cdef float *scale  # By column: 1 / its norm.
    cdef double *less
    cdef double *vector
    cdef double *scratch
    cdef double unit  # Of the response, in which the relaxation's numbers are near 1.

    def __init__(self, isize stride):
        self.capacity = stride
        cdef float *floats = <float *>self.allocate((stride + 11) * stride * sizeof(float))
        self.scale, self.state.cross, self.state.dual = floats, floats + stride, floats + 2 * stride
        self.state.rows, self.state.pull = floats + 3 * stride, floats + 7 * stride
        self.state.coupling = floats + 11 * stride
        self.less, self.vector = self.doubles(stride), self.doubles(stride)
        self.scratch = self.doubles((stride + 2) * stride)

    cdef void load(self, GramNode node) noexcept nogil:
        cdef isize j, part, stride = node.stride, size = node.n_free
        cdef Relaxation *state = &self.state
        cdef float *row
        cdef float norm, spare
        state.size, state.stride, self.unit = size, stride, sqrt(node.rss_all / 1000)
        memset(self.scale, 0, 11 * self.capacity * sizeof(float))
        for j in range(size):
            norm, row, spare = sqrt(node.gram[j * (stride + 1)]), state.rows + j, 0
            self.scale[j] = 1 / norm
            state.cross[j] = state.pull[j] = node.cross[j] * self.scale[j] / self.unit
            for part in range(4):
                row[part * stride] = node.rows[4 * j + part] * norm / <float>self.unit
                spare += row[part * stride] ** 2 if part else 0
            if not spare + row[0] ** 2 < 1e12:
                row[0] = row[stride] = row[2 * stride] = row[3 * stride] = spare = 0
            if spare < 0.01:  # Zero is a fixed point, though rarely the best.
                for part in range(1, 4):
                    row[part * stride] += jitter(4 * node.column[j] + part)
        simd.rescale(node.gram, stride, size, self.scale, state.coupling)
        simd.start_relaxation(state)

    cdef void save(self, GramNode node) noexcept nogil:
        cdef isize j, part
        for j in range(node.n_free):
            for part in range(4):
                node.rows[4 * j + part] = (self.state.rows[part * node.stride + j] * self.scale[j]
                                           * <float>self.unit)

    cdef double certify(self, GramNode node, double price) noexcept nogil:
        """A lower bound on RSS + price * (the columns added); -inf if Q is not definite."""
        cdef isize j
        cdef double dual, inverse = 1 / price
        for j in range(node.n_free):
            dual = self.state.dual[j] * self.unit / self.scale[j]
            self.less[j], self.vector[j] = dual * dual * inverse, node.cross[j] - dual
        if node.n_free > machine.max_size_for_lapack_eigen:
            return node.rss_in - node.margin - self.inverse_form_in_steps(node)
        node.work += node.n_free ** 3 / 30 + 40 * node.n_free
        return node.rss_in - node.margin - simd.inverse_form(
            node.gram, node.stride, node.n_free, self.less, self.vector, self.scratch)

    cdef double inverse_form_in_steps(self, GramNode node) noexcept nogil:
        """As the kernel's, by a blocked Cholesky factorisation with the vector as a last row.

        It is infinite, which proves nothing, if the search is stopped meanwhile.
        """
        cdef int stride = node.stride, size = node.n_free, first = 0, count, below, info = 0
        cdef isize j, step = stride + 1
        cdef double one = 1, minus_one = -1
        cdef double *panel
        copy(node.gram, self.scratch, node.stride * size)
        for j in range(size):
            self.scratch[j * step] -= self.less[j]
            self.scratch[j * node.stride + size] = self.vector[j]
        self.scratch[size * step] = 0
        while first < size:
            panel, count = self.scratch + first * step, min(CHOLESKY_BLOCK, size - first)
            below = size + 1 - first - count
            lapack.dpotrf(b"L", &count, panel, &stride, &info)
            for j in range(first, first + count):
                if info or not self.scratch[j * step] ** 2 > LEAST_PIVOT * node.gram[j * step]:
                    return INFINITY
            blas.dtrsm(b"R", b"L", b"T", b"N", &below, &count, &one, panel, &stride, panel + count,
                       &stride)
            blas.dsyrk(b"L", b"N", &below, &count, &minus_one, panel + count, &stride, &one,
                       panel + count * step, &stride)
            first += count
            if node.threads.interrupted(0, <double>below * below * count / 8):
                return INFINITY
        return -self.scratch[size * step]

    cdef void tighten(self, GramNode node, Window *window) noexcept nogil:
        cdef const double *to_beat = node.incumbents.to_beat
        cdef Relaxation *state = &self.state
        self.load(node)
        cdef double unit = self.unit * self.unit, price = node.steered_price / unit
        cdef double slack = LEAST_SLACK, margin, last_margin = INFINITY, chord, surplus, value
        cdef int sweep, next_try = 1, wait = 2, fewest, most
        for sweep in range(80):
            if node.threads.interrupted(0, node.work):
                break  # The search's next poll raises.
            simd.relax(state, price, slack)
            node.work = (100 + node.n_free / 2) * node.n_free
            fewest, most = window.lo - node.size, window.hi - node.size
            chord = price
            if most > fewest:
                chord = (to_beat[window.lo] - to_beat[window.hi]) / (most - fewest) / unit
            # By how much the relaxation clears the incumbents, at the harder end of the window.
            value = node.rss_in / unit + state.fit + (1 - LEAST_SLACK) * state.spare
            margin = value + min(price * (state.count - fewest) - to_beat[window.lo] / unit,
                                 price * (state.count - most) - to_beat[window.hi] / unit)
            surplus = state.count - clip(state.count, fewest, most)
            if sweep >= 2 and not 0 <= (
                    value + chord * (state.count - fewest) - to_beat[window.lo] / unit
                    if surplus == 0 else margin + price * surplus ** 2 / (state.doubt + 0.5)):
                break  # Not even the best price would clear them.
            if margin > 0 and sweep >= next_try and fabs(margin - last_margin) < 0.25 * margin:
                node.learn_bound(self.certify(node, price * unit), price * unit, window)
                if window.lo > window.hi:
                    return
                next_try, wait = sweep + wait, wait + 1 + wait // 3
                slack = min(2 * slack, 0.4, LEAST_SLACK + 0.5 * margin / (state.spare + 1e-9))
            elif margin > 0:
                slack = min(slack, LEAST_SLACK + 0.6 * margin / (state.spare + 1e-9))
            last_margin = margin
            price = max(price * self.nudge(most), min(price * self.nudge(fewest), chord))
        node.steered_price = price * unit
        self.save(node)

    cdef inline double nudge(self, int wanted) noexcept nogil:
        """The factor by which the price should move, for about this many columns to come in."""
        return expf(clip(0.15 * (self.state.count - wanted) / (self.state.doubt + 0.5), -0.3, 0.3))


cdef double LEAST_SLACK = 0.05  # How far inside the definite matrices the relaxation aims.
cdef double LEAST_PIVOT = 1e-10  # Of its diagonal entry. A smaller one may be rounding error.
cdef int CHOLESKY_BLOCK = 96  # Columns: enough for BLAS to reach its speed.


cdef inline float jitter(uint64_t key) noexcept nogil:
    """A fixed, scattered number in (-0.1, 0.1)."""
    key = (key + 1) * 0x9E3779B97F4A7C15ULL
    key = (key ^ key >> 31) * 0xBF58476D1CE4E5B9ULL
    return (key >> 40) * (0.2 / 16777216) - 0.1
