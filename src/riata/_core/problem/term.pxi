cdef struct Term:
    # One coefficient's share of the problem: l1 |b| + l2 b^2 / 2, within [lower, upper].
    double l1, l2, lower, upper
    double allowed  # The violation at which it counts as solved.
    # The slots from this one on that share one norm in place of |b|; 0 inside such a group.
    # Groups have no bounds.
    int span


cdef inline double clip(double value, double lower, double upper) noexcept nogil:
    return min(max(value, lower), upper)


cdef inline double minimiser(const Term *term, double gradient_at_zero,
                             double inverse_curvature) noexcept nogil:
    """The best value of one coefficient with the others held. Gradients point downhill."""
    return clip((gradient_at_zero - clip(gradient_at_zero, -term.l1, term.l1)) * inverse_curvature,
                term.lower, term.upper)


cdef inline double force(const Term *term, double coef, double gradient) noexcept nogil:
    """The steepest feasible descent: 0 at the optimum, and its size is the KKT violation."""
    cdef double smooth = gradient - term.l2 * coef
    cdef double net = smooth - (copysign(term.l1, coef) if coef != 0
                                else clip(smooth, -term.l1, term.l1))
    if coef >= term.upper:
        net = min(net, 0.0)
    if coef <= term.lower:
        net = max(net, 0.0)
    return net


cdef inline bint is_free(const Term *term, double coef) noexcept nogil:
    """Whether the penalty is smooth around this coefficient, which has left zero."""
    return coef != 0 and term.lower < coef < term.upper


cdef inline double edge(const Term *term, double coef, double direction) noexcept nogil:
    """Where a free coefficient that moves in this direction meets a kink or a bound."""
    if term.l1 > 0 and (coef > 0) != (direction > 0):
        return 0
    return term.upper if direction > 0 else term.lower


cdef inline double norm_of(const double *values, isize count) noexcept nogil:
    cdef isize i
    cdef double square = 0
    for i in range(count):
        square += values[i] * values[i]
    return sqrt(square)


cdef double group_forces(const Term *term, const double *coef, const double *gradient,
                         double *out) noexcept nogil:
    """As `force`, for a group; returns their norm."""
    cdef isize i
    cdef double norm = norm_of(coef, term.span), kept = 1, pull = 0
    if norm > 0:
        pull = term.l2 + term.l1 / norm
    else:
        kept = max(1 - term.l1 / max(norm_of(gradient, term.span), TINY), 0.0)
    for i in range(term.span):
        out[i] = kept * gradient[i] - pull * coef[i]
    return norm_of(out, term.span)


cdef void all_forces(const Term *term, const double *coef, const double *gradient, isize size,
                     double *out) noexcept nogil:
    cdef isize s
    for s in range(size):
        if term[s].span == 1:
            out[s] = force(term + s, coef[s], gradient[s])
        elif term[s].span:
            group_forces(term + s, coef + s, gradient + s, out + s)


cdef struct Bend:
    # How fast a function falls along a line, and its second derivative there.
    double fall, curvature


cdef Bend penalty_along(const Term *term, const double *coef, const double *earlier,
                        isize size) noexcept nogil:
    """Of the penalty at `coef`, going on the way that it came from `earlier`."""
    cdef isize s, i
    cdef double step, norm, radial, square
    cdef Bend bend = Bend(0, 0)
    for s in range(size):
        step = coef[s] - earlier[s]
        bend.fall -= step * term[s].l2 * coef[s]
        bend.curvature += term[s].l2 * step * step
        if term[s].span == 1:
            bend.fall -= step * copysign(term[s].l1, coef[s] if coef[s] != 0 else step)
        elif term[s].span:
            norm, radial, square = norm_of(coef + s, term[s].span), 0, 0
            for i in range(s, s + term[s].span):
                radial += coef[i] * (coef[i] - earlier[i])
                square += (coef[i] - earlier[i]) ** 2
            bend.fall -= term[s].l1 * (radial / norm if norm > 0 else sqrt(square))
            if norm > 0:
                bend.curvature += term[s].l1 * (square - (radial / norm) ** 2) / norm
    return bend


cdef inline double momentum_for(Bend bend) noexcept nogil:
    return min(bend.fall / bend.curvature, 2.0) if bend.fall > 0 and bend.curvature > 0 else 0


cdef inline void go_on(double *values, double *earlier, isize size, double momentum) noexcept nogil:
    cdef isize i
    cdef double value
    for i in range(size):
        value = values[i]
        values[i] += momentum * (value - earlier[i])
        earlier[i] = value
