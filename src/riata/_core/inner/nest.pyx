"""Minimisation over a level of a factor together with the levels that are nested in it.

A parent's column is the sum of its children's, so the loss barely changes if it rises as they fall.
Only the penalty has a slope that way, and one coordinate at a time crawls along it. But children
share no rows, so each one's best answer to the parent is known, and one variable is left.
"""

from libc.math cimport INFINITY, copysign, fabs

from ..penalty.term cimport is_free, kkt_residual, next_kink, prox, ridge_of
from ..tuning.path_values cimport tuning

# This fraction of the parent's curvature is always left, to outweigh single precision's rounding.
cdef double LEAST_CURVATURE = 1e-6


cdef double minimise_nest(Member *members, isize count) noexcept nogil:
    """It is Newton's method on a piecewise quadratic. A step ends where a child meets a kink,
    because only there does the curvature rise, so that every step leads downhill."""
    cdef isize i
    cdef Member *parent = members
    cdef double slope, curvature, residual, step, room, gain = 0
    parent.target = parent.coef
    slope = answer_parent(members, count, &curvature)
    for i in range(1, count):
        gain += (members[i].target - members[i].coef) ** 2 * members[i].square
    for _ in range(tuning.max_steps_in_nest):
        residual = kkt_residual(parent.term, parent.target, slope)
        if not fabs(residual) > tuning.min_ratio_to_step * parent.term.tolerance:
            break
        step = prox(parent.term, slope + curvature * parent.target,
                    1 / (curvature + ridge_of(parent.term))) - parent.target
        room = room_to_step(members, count, step)
        gain += fabs(residual) * min(room, fabs(step))
        if fabs(step) <= room:
            parent.target += step
        else:  # It goes on past the kink by a step that would be safe if no child gave way.
            step = copysign(room, step)
            parent.target = prox(parent.term, slope - curvature * step
                                 + parent.square * (parent.target + step), parent.inverse)
        slope = answer_parent(members, count, &curvature)
    return gain


cdef double answer_parent(Member *members, isize count, double *curvature) noexcept nogil:
    """Give each child its best value for the parent's target. Return the parent's slope there, and
    write its curvature while the children keep answering."""
    cdef isize i
    cdef Member *child
    cdef double step = members.target - members.coef
    cdef double slope = members.slope - members.square * step, given_way = 0
    for i in range(1, count):
        child = members + i
        child.target = prox(child.term, child.slope + child.square * child.coef
                            - child.product * step, child.inverse)
        slope -= child.product * (child.target - child.coef)
        given_way += is_free(child.term, child.target) * child.product ** 2 * child.inverse
    curvature[0] = max(members.square - given_way, LEAST_CURVATURE * members.square)
    return slope


cdef double room_to_step(const Member *members, isize count, double direction) noexcept nogil:
    """How far the parent can go this way before a free child meets a kink."""
    cdef isize i
    cdef const Member *child
    cdef double kink, room = INFINITY
    for i in range(1, count):
        child = members + i
        if is_free(child.term, child.target):
            kink = next_kink(child.term, child.target, -direction * child.product)
            room = min(room, fabs((kink - child.target) / (child.product * child.inverse)))
    return room
