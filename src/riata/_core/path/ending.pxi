cdef struct StopRule:
    # A path ends once dev_ratio has gained less than absolute + relative * dev_ratio in lag steps.
    int lag
    double absolute, relative
    # The points of this grid to each step of the default one, and at least 1. The rule is applied
    # at the default grid's spacing, so that a finer grid does not end sooner.
    double density


cdef enum Ending:
    GRID, SATURATED, FLAT, MAX_FEATURES

ENDINGS = "grid", "saturated", "flat", "max_features"


cdef int FIRST_ENDING = 4  # Steps of the default grid.


cdef Ending ending_of(const Point *points, isize size, StopRule rule) noexcept nogil:
    if rule.lag == 0:
        return GRID
    cdef isize step = <isize>((size - 1) / rule.density)
    if step < FIRST_ENDING or step == <isize>((size - 2) / rule.density):
        return GRID
    cdef const Point *last = points + size - 1
    cdef isize lag = min(<isize>ceil(rule.lag * rule.density), size - 1)
    if last.dev_ratio > 0.999:
        return SATURATED
    if (last.dev_ratio - (last - lag).dev_ratio
            < rule.absolute + rule.relative * last.dev_ratio):
        return FLAT
    return GRID


def first_ending(const double[::1] dev_ratios, isize first, stop_rule):
    """How many of these fits a path keeps, having kept `first` already, and why it ends."""
    cdef Owner memory = Owner()
    cdef Point *points = <Point *>memory.take(len(dev_ratios) * sizeof(Point))
    cdef StopRule rule
    cdef isize size
    rule.lag, rule.absolute, rule.relative, rule.density = stop_rule
    for size in range(1, len(dev_ratios) + 1):
        points[size - 1].dev_ratio = dev_ratios[size - 1]
        if size > first and ending_of(points, size, rule) != GRID:
            return size, ENDINGS[ending_of(points, size, rule)]
    return len(dev_ratios), "grid"
