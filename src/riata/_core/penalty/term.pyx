"""The penalty's value, KKT residuals and proximal operator, for runs of slots and for groups."""

import numpy as np

from libc.math cimport sqrt

from ..runtime.basics cimport TINY, fill, norm_of
from ..runtime.dispatch cimport simd
from ..runtime.memory cimport readable, writable
from ..tuning.path_values cimport tuning


cdef double penalty_value(const Term *term, const double *coef, isize size) noexcept nogil:
    cdef isize s
    cdef double total = 0
    for s in range(size):
        if term[s].group_size == 1:
            total += single_value(term + s, coef[s])
        else:
            total += (term[s].l2 * coef[s] * coef[s] / 2
                      + term[s].l1 * norm_of(coef + s, term[s].group_size))
    return total


cdef void kkt_residuals(const Term *term, const double *coef, const double *gradient, isize size,
                        double *out) noexcept nogil:
    cdef isize s
    for s in range(size):
        if term[s].group_size == 1:
            out[s] = kkt_residual(term + s, coef[s], gradient[s])
        elif term[s].group_size:
            group_kkt_residuals(term + s, coef + s, gradient + s, out + s)


cdef double worst_kkt_ratio(const Term *term, const double *coef, const double *gradient,
                            isize size, double least_tolerance, double *room) noexcept nogil:
    """The worst KKT residual over its tolerance. A group's is the root mean square of its slots'.
    `room` holds one value for each slot."""
    cdef isize s
    cdef double residual, worst = 0
    for s in range(size):
        if term[s].group_size == 1:
            residual = fabs(kkt_residual(term + s, coef[s], gradient[s]))
        elif term[s].group_size:
            residual = (group_kkt_residuals(term + s, coef + s, gradient + s, room)
                        / sqrt(term[s].group_size))
        else:
            continue
        worst = max(worst, residual / max(term[s].tolerance, least_tolerance))
    return worst


cdef void add_norms_along(const Term *term, const double *coef, const double *earlier, isize size,
                          Line *line) noexcept nogil:
    """Add the derivatives of the groups' norms, going on the way that `coef` came from `earlier`.
    """
    cdef isize s, i
    cdef double norm, radial, square
    for s in range(size):
        if term[s].group_size > 1:
            norm = norm_of(coef + s, term[s].group_size)
            radial = square = 0
            for i in range(s, s + term[s].group_size):
                radial += coef[i] * (coef[i] - earlier[i])
                square += (coef[i] - earlier[i]) ** 2
            line.fall -= term[s].l1 * (radial / norm if norm > 0 else sqrt(square))
            if norm > 0:
                line.curvature += term[s].l1 * (square - (radial / norm) ** 2) / norm


cdef void times_curvature(const Term *term, const double *coef, const double *direction, isize size,
                          double *out) noexcept nogil:
    """Multiply a direction by the penalty's Hessian at `coef`, in which a kink counts for nothing.
    """
    cdef isize s, i
    cdef double norm, radial
    for s in range(size):
        out[s] = ridge_of(term + s) * direction[s]
    for s in range(size):
        norm = norm_of(coef + s, term[s].group_size) if term[s].group_size > 1 else 0
        if norm > 0:
            radial = simd.dot(coef + s, direction + s, term[s].group_size) / norm
            for i in range(s, s + term[s].group_size):
                out[i] += term[s].l1 / norm * (direction[i] - radial * coef[i] / norm)


cdef double room_for_norms(const Term *term, const double *coef, const double *earlier,
                           isize size) noexcept nogil:
    """The momentum at which the first group has come half of the way to zero. Short of that, a
    norm's curvature is less than twice what it was, so a step by the quadratic leads downhill."""
    cdef isize s, i
    cdef double radial, room = INFINITY
    for s in range(size):
        if term[s].group_size > 1 and term[s].l1 > 0:
            radial = 0
            for i in range(s, s + term[s].group_size):
                radial += coef[i] * (coef[i] - earlier[i])
            if radial < 0:
                room = min(room, norm_of(coef + s, term[s].group_size) ** 2 / (-2 * radial))
    return room


cdef isize keep_stopped(const Term *term, const double *coef, const double *earlier, int *slots,
                        isize count) noexcept nogil:
    cdef isize i, s, n_kept = 0
    cdef bint is_stopped = False
    for i in range(count):
        s = slots[i]
        if term[s].group_size == 1:  # Each test is a coin's toss, so none is a branch.
            is_stopped = (coef[s] == 0) | (coef[s] <= term[s].lower) | (coef[s] >= term[s].upper)
        elif term[s].group_size:
            is_stopped = norm_of(coef + s, term[s].group_size) == 0
        slots[n_kept] = s
        n_kept += is_stopped & (coef[s] != earlier[s])
    return n_kept


cdef isize keep_past_kinks(const Term *term, const double *coef, const double *earlier, int *slots,
                           isize count) noexcept nogil:
    cdef isize i, s, n_kept = 0
    for i in range(count):
        s = slots[i]
        slots[n_kept] = s
        n_kept += (term[s].group_size == 1) & (
            ((coef[s] * copysign(term[s].l1, earlier[s]) < 0) | (coef[s] < term[s].lower)
             | (coef[s] > term[s].upper)))
    return n_kept


cdef double group_kkt_residuals(const Term *term, const double *coef, const double *gradient,
                                double *out) noexcept nogil:
    """As `kkt_residual`, for each of a group's coefficients. It returns their norm."""
    cdef isize i
    cdef double norm = norm_of(coef, term.group_size), kept = 1, shrinkage = 0
    if norm > 0:
        shrinkage = term.l2 + term.l1 / norm
    else:
        kept = max(1 - term.l1 / max(norm_of(gradient, term.group_size), TINY), 0.0)
    for i in range(term.group_size):
        out[i] = kept * gradient[i] - shrinkage * coef[i]
    return norm_of(out, term.group_size)


cdef void group_prox(const Term *term, const double *eigenvalues, const double *eigenvectors,
                     const double *coef, const double *gradient, double *room,
                     double *out) noexcept nogil:
    """Minimise over one group a quadratic that has this gradient at `coef`, plus the penalty.

    In the eigenvectors of the quadratic's Hessian, that is a search for one number, which is the
    norm of the answer (Qin, Scheinberg and Goldfarb 2013). `room` holds one value for each slot.
    Without `eigenvectors`, the Hessian is diagonal.
    """
    cdef isize a, size = term.group_size
    cdef double *at_zero = room
    cdef double amount
    for a in range(size):
        if eigenvectors:
            at_zero[a] = (simd.dot(eigenvectors + a * size, gradient, size)
                          + eigenvalues[a] * simd.dot(eigenvectors + a * size, coef, size))
        else:
            at_zero[a] = gradient[a] + eigenvalues[a] * coef[a]
    cdef double norm = solution_norm(eigenvalues, at_zero, term, norm_of(coef, size))
    fill(out, size, 0)
    if not norm > 0:
        return
    for a in range(size):
        amount = at_zero[a] * norm / ((eigenvalues[a] + term.l2) * norm + term.l1)
        if eigenvectors:
            simd.axpy(amount, eigenvectors + a * size, out, size)
        else:
            out[a] = amount


cdef double solution_norm(const double *eigenvalues, const double *at_zero, const Term *term,
                          double guess) noexcept nogil:
    """The root h of sum (at_zero / ((eigenvalues + l2) h + l1))^2 = 1, or 0 if there is none.

    The sum's inverse square root is concave and nearly linear, so Newton's method is quick.
    """
    cdef isize a, size = term.group_size
    cdef double total, slope, inverse, step, largest = 0
    for a in range(size):
        largest = max(largest, eigenvalues[a])
    cdef double least = (norm_of(at_zero, size) - term.l1) / (largest + term.l2)
    if not least > 0:
        return 0
    cdef double norm = max(guess, least)
    for _ in range(tuning.max_group_norm_steps):
        total = slope = 0
        for a in range(size):
            inverse = 1 / ((eigenvalues[a] + term.l2) * norm + term.l1)
            total += (at_zero[a] * inverse) ** 2
            slope += (at_zero[a] * inverse) ** 2 * inverse * (eigenvalues[a] + term.l2)
        step = total * (sqrt(total) - 1) / slope
        norm = max(norm + step, least)
        if not fabs(step) > tuning.last_group_norm_step * norm:
            break
    return norm


cdef void add_group_hessian(const Term *term, const double *coef, double *out,
                            isize stride) noexcept nogil:
    """Add the Hessian of l1 times the norm of a group that is not zero."""
    cdef isize a, b
    cdef double norm = norm_of(coef, term.group_size)
    for a in range(term.group_size):
        for b in range(term.group_size):
            out[a * stride + b] += term.l1 / norm * ((a == b) - coef[a] / norm * coef[b] / norm)


def minimise_group(hessian, coef, gradient, double l1, double l2):
    """Python's access to `group_prox`, by which it is tested alone."""
    cdef Term term = Term(l1=l1, l2=l2, lower=-INFINITY, upper=INFINITY, tolerance=0,
                          group_size=len(coef))
    values, vectors = np.linalg.eigh(hessian)
    vectors = vectors.T.flatten()
    room, out = np.empty((2, len(coef)))
    group_prox(&term, readable(values), readable(vectors), readable(coef), readable(gradient),
               writable(room), writable(out))
    return out
