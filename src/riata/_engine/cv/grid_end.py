"""Decides from the held-out score where cross-validation's grid ends.

A path's own rules end it once the share of deviance explained is near 1 or has all but stopped
rising. Neither says that prediction has stopped improving: a weak column can wait behind a strong
one, behind a large penalty factor, or behind a near copy. So the fit to all the rows looks ahead,
which is cheap beside the folds, and the folds follow only if it finds something left to explain.
"""

import math

import numpy as np

from ..._support.caller import warn
from ..._support.deadline import Deadline
from ..._support.types import Floats
from ..path.grid import largest_lambda
from ..path.problem import Problem
from ..path.solver import Solver

_STRETCH = 0.25  # The penalty falls to this share of itself in one look ahead.
_LOWEST = 1e-16  # Below this share of the largest, a penalty is rounding error.
_MATERIAL_FALL = 1e-3  # It is a share of the deviance that is left, or of the score.
_ROUNDING = 1e-14  # A smaller share of the null deviance is mostly rounding error.
# A fall by less than this share of the score, over a stretch, is no improvement.
_SCORE_FALL = 1e-4
_OVERFIT = 0.9  # If the deviance falls to this share and the score gains nothing, that was noise.


def extend_path(problem: Problem, solver: Solver, losses: Floats, deadline: Deadline) -> bool:
    """Solve further down the grid if that could lower the held-out `losses`; say whether it could.

    There is one loss for each fit so far.
    """
    grid = problem.grid(solver)
    done = len(losses)
    if grid is None or grid.size == 1 or not solver.can_go_on:
        return False
    stretch = math.ceil(grid.steps_over(_STRETCH))
    longest = grid.size if problem.settings.lambda_min_ratio else int(grid.steps_over(_LOWEST)) + 1
    reach = grid.size + math.ceil(grid.steps_over(solver.least_relative_penalty))
    if _is_falling(losses, stretch):
        reach = max(reach, done + stretch)
    elif _is_overfitting(solver, losses):
        return False
    reach = min(reach, longest)
    while (size := len(solver.lambdas)) < reach and solver.can_go_on:
        lambdas = grid.points(size, min(size + stretch, reach))
        problem.run(solver, lambdas, deadline, max_features=problem.settings.max_features)
        if len(solver.lambdas) > done and _has_fallen(solver.unexplained, done - 1, -1):
            return True
    return False


def gains_past(losses: Floats, length: int) -> bool:
    """Whether the fits past the first `length` score enough better to be worth reporting."""
    within = losses[:length].min()
    return bool(losses.min() < within - _MATERIAL_FALL * abs(within))


def warn_if_best_is_beyond(problem: Problem, solver: Solver, losses: Floats) -> None:
    """Where the caller fixed the grid's ends, say if the best penalty may lie outside them."""
    settings = problem.settings
    done = len(losses)
    if done < 2 or (settings.lambdas is None and settings.lambda_min_ratio is None):
        return
    first, last = solver.lambdas[0], solver.lambdas[done - 1]
    if settings.lambdas is not None and _is_falling(losses[::-1], done):
        if first < largest_lambda(solver.native.lasso_max, solver.l1_ratio):
            warn(f"lambdas: the best score is at the largest, {first:g}, so try larger ones too")
    elif last > 0 and solver.can_go_on and _is_falling(losses, done):
        if len(solver.lambdas) == done:
            solver.run(np.array([_STRETCH * last]), max_features=settings.max_features)
        if _has_fallen(solver.unexplained, done - 1, -1):
            name = "lambda_min_ratio" if settings.lambdas is None else "lambdas"
            warn(
                f"{name}: the best score is at the smallest lambda, {last:g}, and the fit is still "
                f"improving there; go lower, or leave {name} out"
            )


def _is_falling(losses: Floats, steps: int) -> bool:
    """Whether the last loss is the least, and has gained on the one that many steps before."""
    earlier = losses[max(len(losses) - 1 - steps, 0)]
    is_least = losses[-1] < losses[:-1].min(initial=np.inf)
    return bool(is_least and losses[-1] < earlier - _SCORE_FALL * abs(earlier))


def _is_overfitting(solver: Solver, losses: Floats) -> bool:
    unexplained = solver.unexplained
    last = len(losses) - 1
    is_still_falling = _has_fallen(unexplained, last - 1, last)
    return is_still_falling and bool(unexplained[last] < _OVERFIT * unexplained[losses.argmin()])


def _has_fallen(unexplained: Floats, start: int, stop: int) -> bool:
    """Where rounding error hides the answer it says yes, so that the held-out score decides."""
    return bool(unexplained[stop] < max((1 - _MATERIAL_FALL) * unexplained[start], _ROUNDING))
