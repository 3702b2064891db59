"""Momentum for coordinate descent, by an exact line search that is projected onto the kinks."""

from ..penalty.term cimport keep_past_kinks, keep_stopped, next_kink, room_for_norms, short_of_kink
from ..runtime.basics cimport isize
from ..runtime.dispatch cimport Line, simd
from ..tuning.path_values cimport tuning

# A line has at least this fraction of the curvature that the diagonal gives it. Where the model is
# flat, a search would otherwise follow rounding error.
cdef double LEAST_CURVATURE = 1e-9


cdef int accelerate(DescentState state) except -1 nogil:
    cdef Line line
    cdef double momentum = 0
    forget_stopped(state)
    measure_line(state, &line)
    if line.fall > 0 and line.curvature > 0:
        momentum = line.fall / line.curvature
    if momentum > tuning.max_momentum:  # So long a step must not cross a kink.
        momentum = min(momentum, max(tuning.max_momentum, room_to_go_on(state)))
    if state.spectra is not None:
        momentum = min(momentum, room_for_norms(state.term, state.coef, state.earlier_coef,
                                                state.size))
    state.go_on(momentum)
    if not stop_at_kinks(state):
        return 0
    # What is left of the step may overshoot, which is seen from where it began.
    state.swap_with_earlier()
    measure_line(state, &line)
    if -2 * line.fall > line.curvature:
        state.swap_with_earlier()
    else:
        state.go_on(min(line.fall, 0.0) / line.curvature if line.curvature > 0 else 0)
    return 0


cdef isize list_suspects(DescentState state) noexcept nogil:
    """List the slots that may have met a kink since the earlier point."""
    cdef isize s
    if state.has_only_signs:
        return simd.list_sign_changes(state.coef, state.earlier_coef, state.size, state.listed)
    for s in range(state.size):
        state.listed[s] = s
    return state.size


cdef int forget_stopped(DescentState state) except -1 nogil:
    """Take out of the direction whatever has just come to rest at a kink."""
    cdef isize i, s
    cdef isize count = keep_stopped(state.term, state.coef, state.earlier_coef, state.listed,
                                    list_suspects(state))
    if count == 0:
        return 0
    for i in range(count):
        s = state.listed[i]
        state.pending[i] = state.coef[s] - state.earlier_coef[s]
        state.earlier_coef[s] = state.coef[s]
    state.swap_with_earlier()
    state.apply_pending(count)
    state.swap_with_earlier()
    return 0


cdef int stop_at_kinks(DescentState state) except -1 nogil:
    """Bring back each coefficient that has gone past one, and say whether any had."""
    cdef isize i, s
    cdef isize count = keep_past_kinks(state.term, state.coef, state.earlier_coef, state.listed,
                                       list_suspects(state))
    for i in range(count):
        s = state.listed[i]
        state.pending[i] = -state.coef[s]
        state.coef[s] = short_of_kink(state.term + s, state.earlier_coef[s], state.coef[s])
        state.pending[i] += state.coef[s]
    state.apply_pending(count)
    return count > 0


cdef int measure_line(DescentState state, Line *line) except -1 nogil:
    line[0] = state.slots_along(state.earlier_coef, LEAST_CURVATURE)
    return state.add_quadratic(line)


cdef double room_to_go_on(DescentState state) noexcept nogil:
    """The momentum at which the first single coefficient meets a kink."""
    cdef isize s
    cdef double step, kink, room = tuning.max_clear_momentum
    for s in range(state.size):
        step = state.coef[s] - state.earlier_coef[s]
        if step != 0 and state.term[s].group_size == 1:
            kink = next_kink(state.term + s, state.coef[s], step)
            room = min(room, (kink - state.coef[s]) / step)
    return room
