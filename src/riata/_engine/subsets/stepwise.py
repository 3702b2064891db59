"""Adds or drops one group of columns at a time, while that lowers a criterion."""

from collections.abc import Iterator
from typing import Any, NamedTuple

import numpy as np

from ..._core import Threads
from ..._results.selection import Step, Steps, Stepwise
from ..._scoring.criteria import criterion_name
from ..._support.caller import ConvergenceWarning, warn
from ..._support.progress import Progress
from ..._support.types import Bools
from ..source import StepwiseState
from .judge import Judge
from .pool import Pool

_LEAST_GAIN = 1e-7  # In the criterion; less is rounding error.


def search_stepwise(
    judge: Judge, start: Bools | None, direction: str, progress: Progress, threads: Threads
) -> Stepwise:
    """`start` marks the caller's groups to begin with, if the caller named any."""
    pool = judge.pool
    held = pool.forced.copy() if start is None else start[pool.groups] | pool.forced
    begun = None
    if start is None and direction != "forward":
        begun = _start_from_all(judge, threads)
        if begun is not None:
            held[:] = True
        elif direction == "backward":
            raise ValueError("direction='backward' needs more rows than columns, or a start")
    steps: list[Step] = []
    with progress.task(lambda: len(steps) / len(held)):
        for step in _walk(judge, begun or _start(pool, held, threads), held, direction):
            steps.append(step)
    name = criterion_name(judge.criterion)
    fields = judge.fit(held, f"stepwise search on {name}")
    return Stepwise(**fields, criterion=steps[-1].criterion, steps=Steps(tuple(steps), name))


class _Start(NamedTuple):
    walker: StepwiseState
    unit: float  # These two are as in `Engine`.
    noise: float


def _start(pool: Pool, held: Bools, threads: Threads) -> _Start:
    """A walker that holds these groups."""
    if (own := pool.data.own_walker(pool.family, pool.columns_of, held, threads)) is not None:
        return _Start(own, unit=1.0, noise=0.0)
    engine = pool.engine(threads)
    engine.walker.hold(held)
    return _Start(engine.walker, engine.unit, engine.noise)


def _start_from_all(judge: Judge, threads: Threads) -> _Start | None:
    """None if the rows are too few to judge the fit on all the terms by.

    A table of counts may have a coefficient for every row. Its terms are few, though they may
    have more columns than it has rows, so the rank decides.
    """
    pool = judge.pool
    n_rows, lead = pool.data.n_weighted, int(pool.design.intercept)
    most = n_rows if pool.data.can_saturate(pool.family) else n_rows - 1
    if len(pool.groups) + lead > most:
        return None
    begun = _start(pool, np.ones(len(pool.groups), np.bool_), threads)
    size = begun.walker.size
    return begun if size + lead <= most and np.isfinite(judge.penalties(size)[-1]) else None


def _walk(judge: Judge, begun: _Start, held: Bools, direction: str) -> Iterator[Step]:
    """Take the best step until none helps, changing `held` to match."""
    pool = judge.pool
    walker, unit, noise = begun
    penalties = judge.penalties(len(pool.design.columns))
    variables = [judge.groups.variables[g] for g in pool.groups]
    parents = [
        (parent, child)
        for child, whole in enumerate(variables)
        if len(whole) > 1
        for parent, part in enumerate(variables)
        if part < whole
    ]

    def score(losses: Any, sizes: Any) -> Any:
        """A fit that did not converge has a loss of NaN, and is never preferred."""
        if np.isnan(losses).any():
            warn("a fit did not converge, so the search passed over it", ConvergenceWarning)
        scores = penalties[sizes] + judge.misfit(np.maximum(losses, noise) * unit)
        return np.where(np.isnan(scores), np.inf, scores)

    def step(action: str, term: str | None) -> Step:
        df_residual = pool.data.n_cases - walker.size - pool.design.intercept
        criterion = float(score(walker.loss, walker.size))
        return Step(action, term, df_residual, walker.loss * unit, criterion)

    yield (last := step("start", None))
    while True:
        movable = np.where(held, ~pool.forced & (direction != "forward"), direction != "backward")
        for parent, child in parents:
            if held[parent] == held[child]:
                movable[parent if held[child] else child] = False
        moves = np.flatnonzero(movable)
        if len(moves) == 0:
            return
        losses, sizes = map(np.array, zip(*walker.trials(moves.tolist()), strict=True))
        scores = score(losses, sizes)
        idle = moves[held[moves] & (sizes == walker.size)]  # The other terms span these.
        if len(idle) == 0 and not scores.min() < last.criterion - _LEAST_GAIN:
            return
        group = int(idle[-1] if len(idle) else moves[scores.argmin()])
        walker.toggle(group)
        held[group] = not held[group]
        yield (
            last := step("add" if held[group] else "drop", judge.groups.labels[pool.groups[group]])
        )
