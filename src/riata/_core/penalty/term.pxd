# One coefficient's penalty at one lambda, and everything that a solver may ask of it. These are
# inline because they are the body of coordinate descent. No other folder reads a Term's weights.
#
# Gradients are negative ones, which point downhill.

from libc.math cimport INFINITY, copysign, fabs

from ..runtime.basics cimport clip, isize
from ..runtime.dispatch cimport Line


cdef struct Term:
    # The penalty is l1 |b| + l2 b^2 / 2, for b within [lower, upper].
    double l1, l2, lower, upper
    double tolerance  # The KKT residual at which the coefficient counts as solved.
    # The slots from this one on that share one norm in place of |b|, or 0 inside such a group.
    # Groups have no bounds.
    int group_size


cdef inline Term unpenalised_term() noexcept nogil:
    return Term(l1=0, l2=0, lower=-INFINITY, upper=INFINITY, tolerance=0, group_size=1)


cdef inline Term zero_term() noexcept nogil:
    """It holds its coefficient at zero."""
    return Term(l1=0, l2=0, lower=0, upper=0, tolerance=INFINITY, group_size=1)


cdef inline Term without_penalty(Term term, double tolerance_factor) noexcept nogil:
    """It keeps only its bounds."""
    return Term(l1=0, l2=0, lower=term.lower, upper=term.upper,
                tolerance=term.tolerance / tolerance_factor, group_size=1)


cdef inline Term closed_at_zero(Term term) noexcept nogil:
    """As `zero_term`, but it keeps its tolerance."""
    term.lower = term.upper = 0
    return term


cdef inline Term rescaled(Term term, double factor, double added_ridge,
                          double tolerance) noexcept nogil:
    """The term of a model whose loss has been multiplied by `factor`."""
    term.l1 *= factor
    term.l2 = term.l2 * factor + added_ridge
    term.tolerance = tolerance
    return term


cdef inline double ridge_of(const Term *term) noexcept nogil:
    """The penalty's curvature away from zero."""
    return term.l2


cdef inline double kink_of(const Term *term) noexcept nogil:
    """The weight of |b|, which a group's slots do not have."""
    return term.l1 if term.group_size == 1 else 0


cdef inline bint has_kink(const Term *term) noexcept nogil:
    return term.l1 > 0


cdef inline bint can_move(const Term *term) noexcept nogil:
    return term.lower < term.upper


cdef inline bint is_unbounded(const Term *term) noexcept nogil:
    return term.lower == -INFINITY and term.upper == INFINITY


cdef inline double within_bounds(const Term *term, double coef) noexcept nogil:
    return clip(coef, term.lower, term.upper)


cdef inline double prox(const Term *term, double gradient_at_zero,
                        double inverse_curvature) noexcept nogil:
    """The best value of one coefficient with the others held, by soft thresholding. The curvature
    is the loss's plus `ridge_of` the term."""
    return clip((gradient_at_zero - clip(gradient_at_zero, -term.l1, term.l1)) * inverse_curvature,
                term.lower, term.upper)


cdef inline double kkt_residual(const Term *term, double coef, double gradient) noexcept nogil:
    """The steepest descent that the bounds allow. It is 0 at the optimum."""
    cdef double smooth = gradient - term.l2 * coef
    cdef double net = smooth - (copysign(term.l1, coef) if coef != 0
                                else clip(smooth, -term.l1, term.l1))
    if coef >= term.upper:
        net = min(net, 0.0)
    if coef <= term.lower:
        net = max(net, 0.0)
    return net


cdef inline double gradient_behind(const Term *term, double coef, double residual) noexcept nogil:
    """The loss's gradient that gives a free coefficient this KKT residual."""
    return residual + term.l2 * coef + copysign(term.l1, coef)


cdef inline bint is_free(const Term *term, double coef) noexcept nogil:
    """Whether the coefficient has left zero, and is at no bound, so that its penalty is smooth."""
    return coef != 0 and term.lower < coef < term.upper


cdef inline double next_kink(const Term *term, double coef, double direction) noexcept nogil:
    """Where a free coefficient that moves in this direction meets zero's kink or a bound."""
    if term.l1 > 0 and (coef > 0) != (direction > 0):
        return 0
    return term.upper if direction > 0 else term.lower


cdef inline double single_value(const Term *term, double coef) noexcept nogil:
    return term.l2 * coef * coef / 2 + term.l1 * fabs(coef)


cdef inline double short_of_kink(const Term *term, double coef, double target) noexcept nogil:
    """How near a free coefficient gets to the target before it meets a kink."""
    cdef double kink = next_kink(term, coef, target - coef)
    return min(target, kink) if target > coef else max(target, kink)


# These take a run of slots, with whole groups. They are defined in term.pyx.
cdef double penalty_value(const Term *term, const double *coef, isize size) noexcept nogil
cdef void kkt_residuals(const Term *term, const double *coef, const double *gradient, isize size,
                        double *out) noexcept nogil
cdef double worst_kkt_ratio(const Term *term, const double *coef, const double *gradient,
                            isize size, double least_tolerance, double *room) noexcept nogil
cdef void add_norms_along(const Term *term, const double *coef, const double *earlier, isize size,
                          Line *line) noexcept nogil
cdef double room_for_norms(const Term *term, const double *coef, const double *earlier,
                           isize size) noexcept nogil
cdef void times_curvature(const Term *term, const double *coef, const double *direction, isize size,
                          double *out) noexcept nogil

# These shorten a list of slots, with whole groups, and return its length.
# Keep those that have moved since `earlier`, and now rest at zero or at a bound.
cdef isize keep_stopped(const Term *term, const double *coef, const double *earlier, int *slots,
                        isize count) noexcept nogil
# Keep the single coefficients that have gone past a kink since `earlier`.
cdef isize keep_past_kinks(const Term *term, const double *coef, const double *earlier, int *slots,
                           isize count) noexcept nogil

# These take one group.
cdef double group_kkt_residuals(const Term *term, const double *coef, const double *gradient,
                                double *out) noexcept nogil
cdef void group_prox(const Term *term, const double *eigenvalues, const double *eigenvectors,
                     const double *coef, const double *gradient, double *room,
                     double *out) noexcept nogil
cdef void add_group_hessian(const Term *term, const double *coef, double *out,
                            isize stride) noexcept nogil
