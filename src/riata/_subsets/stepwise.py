from collections.abc import Iterator
from typing import Any

import numpy as np

from .._blocks.streamed import Streamed, read_data
from .._core.native import Team, Walker
from .._data.dataset import require_one_output
from .._data.groups import read_groups
from .._data.qr import DEPENDENT
from .._regression.blocks import BlockFitter
from .._results.criteria import criterion_name, read_criterion
from .._results.selection import Step, Steps, Stepwise
from .._support.arguments import choice
from .._support.progress import Progress
from .._support.threads import team_of
from .._support.types import Bools
from ..families import Family, Gaussian, _resolve
from .block_walker import BlockWalker
from .judge import Judge
from .pool import Pool

_LEAST_GAIN = 1e-7  # In the criterion; less is rounding error.


def stepwise(
    X: Any,
    y: Any,
    *,
    criterion: str | float = "aic",
    family: str | Family = "gaussian",
    groups: Any = "terms",
    direction: str = "both",
    start: Any = None,
    force: Any = None,
    weights: Any = None,
    offset: Any = None,
    strata: Any = None,
    intercept: bool = True,
    missing: str = "error",
    progress: bool | None = None,
) -> Stepwise:
    """Add or drop one term at a time while that lowers a criterion, as R's `stepAIC` does.

    A term stays while an interaction holds it, and an interaction enters only after its terms.

    Parameters
    ----------
    criterion, family, groups, force, weights, offset, strata, intercept, missing, progress
        As for `best_model`. X, or the formula, gives all the terms that may enter.
    direction : {"both", "forward", "backward"}
    start : names or positions of terms or columns, or text such as "a + b", optional
        By default none for a forward search, or if there are too few rows for all; else all.

    Returns
    -------
    Stepwise

    Examples
    --------
    >>> riata.stepwise(X, labels, family="binomial", criterion="bic").terms
    ['x0', 'x1', 'x2']
    """
    family, criterion = _resolve(family), read_criterion(criterion)
    choice("direction", direction, ("both", "forward", "backward"))
    options = {"weights": weights, "offset": offset, "intercept": intercept, "missing": missing}
    data, _ = read_data(X, y, family, "root", strata=strata, **options)
    require_one_output(data.recipe, "stepwise")
    encoding = data.recipe.encoding
    grouping = read_groups(groups, encoding)
    forced = grouping.named("force", force, encoding)
    if isinstance(start, str) and start not in grouping.labels:
        start = [name.strip() for name in start.split("~")[-1].split("+") if name.strip() != "1"]
    held = grouping.named("start", start, encoding)
    if start is None and direction != "forward":
        held[:] = encoding.n_columns + data.recipe.intercept < data.n_weighted
        if direction == "backward" and not held.any():
            raise ValueError("direction='backward' needs more rows than columns, or a start")
    with Progress(progress, "stepwise") as bar, team_of(1, bar) as team:
        pool = Pool.of(data, family, grouping, forced)
        judge, held = Judge(pool, grouping, criterion), (held | forced)[pool.groups]
        steps: list[Step] = []
        with bar.task(lambda: len(steps) / len(held)):
            for step in _walk(judge, held, direction, team):
                steps.append(step)
        name = criterion_name(criterion)
        fields = judge.fit(held, f"stepwise search on {name}")
    return Stepwise(**fields, criterion=steps[-1].criterion, steps=Steps(tuple(steps), name))


def _start(pool: Pool, held: Bools, team: Team) -> tuple[Walker | BlockWalker, float, float]:
    """A walker that holds these groups, with its `Engine`'s unit and noise."""
    if isinstance(pool.data, Streamed) and not isinstance(pool.family, Gaussian):
        fitter = BlockFitter(pool.data, pool.family, DEPENDENT)
        return BlockWalker(fitter, pool.columns_of, held, team), 1.0, 0.0
    engine = pool.engine(team)
    for group in np.flatnonzero(held).tolist():
        engine.walker.toggle(group)
    return engine.walker, engine.unit, engine.noise


def _walk(judge: Judge, held: Bools, direction: str, team: Team) -> Iterator[Step]:
    """Take the best step until none helps, changing `held` to match."""
    pool, (walker, unit, noise) = judge.pool, _start(judge.pool, held, team)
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
        return penalties[sizes] + judge.misfit(np.maximum(losses, noise) * unit)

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
