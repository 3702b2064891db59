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
from .candidates import CandidateColumns
from .criterion import InformationCriterion

_LEAST_GAIN = 1e-7  # A smaller fall in the criterion is rounding error.


def search_stepwise(
    criterion: InformationCriterion,
    start: Bools | None,
    direction: str,
    progress: Progress,
    threads: Threads,
) -> Stepwise:
    """`start` marks the caller's groups to begin with, if the caller named any."""
    candidates = criterion.candidates
    held = (
        candidates.forced.copy() if start is None else start[candidates.groups] | candidates.forced
    )
    begun = None
    if start is None and direction != "forward":
        begun = _start_from_all(criterion, threads)
        if begun is not None:
            held[:] = True
        elif direction == "backward":
            raise ValueError("direction='backward' needs more rows than columns, or a start")
    steps: list[Step] = []
    with progress.task(lambda: len(steps) / len(held)):
        for step in _walk(criterion, begun or _start(candidates, held, threads), held, direction):
            steps.append(step)
    name = criterion_name(criterion.rule)
    fields = criterion.fit(held, f"stepwise search on {name}")
    return Stepwise(**fields, criterion=steps[-1].criterion, steps=Steps(tuple(steps), name))


class _Start(NamedTuple):
    state: StepwiseState
    unit: float  # These two are as in `CompiledSearch`.
    noise: float


def _start(candidates: CandidateColumns, held: Bools, threads: Threads) -> _Start:
    """The state of a search that holds these groups."""
    if (
        own := candidates.data.stepwise_state(
            candidates.family, candidates.columns_of, held, threads
        )
    ) is not None:
        return _Start(own, unit=1.0, noise=0.0)
    compiled = candidates.compile(threads)
    compiled.state.hold(held)
    return _Start(compiled.state, compiled.unit, compiled.noise)


def _start_from_all(criterion: InformationCriterion, threads: Threads) -> _Start | None:
    """None if the rows are too few to judge the fit on all the terms by.

    A table of counts may have a coefficient for every row. Its terms are few, though they may
    have more columns than it has rows, so the rank decides.
    """
    candidates = criterion.candidates
    n_rows = candidates.data.n_weighted
    lead = int(candidates.design.intercept)
    most = n_rows if candidates.data.can_saturate(candidates.family) else n_rows - 1
    if len(candidates.groups) + lead > most:
        return None
    begun = _start(candidates, np.ones(len(candidates.groups), np.bool_), threads)
    size = begun.state.size
    return begun if size + lead <= most and np.isfinite(criterion.penalties(size)[-1]) else None


def _walk(
    criterion: InformationCriterion, begun: _Start, held: Bools, direction: str
) -> Iterator[Step]:
    """Take the best step until none helps, changing `held` to match."""
    candidates = criterion.candidates
    state, unit, noise = begun
    penalties = criterion.penalties(len(candidates.design.columns))
    variables = [criterion.groups.variables[g] for g in candidates.groups]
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
        scores = penalties[sizes] + criterion.misfit(np.maximum(losses, noise) * unit)
        return np.where(np.isnan(scores), np.inf, scores)

    def step(action: str, term: str | None) -> Step:
        df_residual = candidates.data.n_cases - state.size - candidates.design.intercept
        value = float(score(state.loss, state.size))
        return Step(
            action=action,
            term=term,
            df_residual=df_residual,
            deviance=state.loss * unit,
            criterion=value,
        )

    yield (last := step("start", None))
    while True:
        movable = np.where(
            held, ~candidates.forced & (direction != "forward"), direction != "backward"
        )
        for parent, child in parents:
            if held[parent] == held[child]:
                movable[parent if held[child] else child] = False
        moves = np.flatnonzero(movable)
        if len(moves) == 0:
            return
        losses, sizes = map(np.array, zip(*state.trials(moves.tolist()), strict=True))
        scores = score(losses, sizes)
        idle = moves[held[moves] & (sizes == state.size)]  # The other terms span these.
        if len(idle) == 0 and not scores.min() < last.criterion - _LEAST_GAIN:
            return
        group = int(idle[-1] if len(idle) else moves[scores.argmin()])
        state.toggle(group)
        held[group] = not held[group]
        yield (
            last := step(
                "add" if held[group] else "drop", criterion.groups.labels[candidates.groups[group]]
            )
        )
