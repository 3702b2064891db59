from collections.abc import Iterator
from typing import Any, NamedTuple

import numpy as np

from .._core import Threads, Walker
from .._dask.block_fitter import BlockFitter
from .._dask.block_walker import BlockWalker
from .._dask.streamed import Streamed, read_data
from .._data.dataset import Dataset, require_one_output
from .._data.groups import read_groups
from .._data.qr import DEPENDENT
from .._engine.subsets.judge import Judge
from .._engine.subsets.pool import Pool
from .._results.criteria import criterion_name, read_criterion
from .._results.selection import Step, Steps, Stepwise
from .._support.arguments import choice
from .._support.caller import ConvergenceWarning, warn
from .._support.choices import CriterionName, Direction, FamilyName, Missing
from .._support.keywords import explains_keywords
from .._support.progress import Progress
from .._support.threads import threads_of
from .._support.types import Bools
from ..families import ExponentialFamily, Family, Gaussian, _family_for

_LEAST_GAIN = 1e-7  # In the criterion; less is rounding error.


@explains_keywords
def stepwise(
    X: Any,
    y: Any,
    *,
    criterion: CriterionName | float = "aic",
    family: FamilyName | Family | None = None,
    groups: Any = "terms",
    direction: Direction = "both",
    start: Any = None,
    force: Any = None,
    weights: Any = None,
    offset: Any = None,
    strata: Any = None,
    intercept: bool = True,
    missing: Missing = "error",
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
        By default none for a forward search, or if there are too few rows for all; else all. For
        counts, as many coefficients as rows are not too many.

    Returns
    -------
    Stepwise

    Examples
    --------
    >>> riata.stepwise(X, labels, family="binomial", criterion="bic").terms
    ['x0', 'x1', 'x2']
    """
    family, criterion = _family_for(family, X), read_criterion(criterion)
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
    with Progress(progress, "stepwise") as bar, threads_of(1, bar) as threads:
        pool = Pool.of(data, family, grouping, forced)
        judge, held = Judge(pool, grouping, criterion), (held | forced)[pool.groups]
        begun = None
        if start is None and direction != "forward":
            begun = _start_from_all(judge, threads)
            if begun is not None:
                held[:] = True
            elif direction == "backward":
                raise ValueError("direction='backward' needs more rows than columns, or a start")
        steps: list[Step] = []
        with bar.task(lambda: len(steps) / len(held)):
            for step in _walk(judge, begun or _start(pool, held, threads), held, direction):
                steps.append(step)
        name = criterion_name(criterion)
        fields = judge.fit(held, f"stepwise search on {name}")
    return Stepwise(**fields, criterion=steps[-1].criterion, steps=Steps(tuple(steps), name))


class _Start(NamedTuple):
    walker: Walker | BlockWalker
    unit: float  # These two are as in `Engine`.
    noise: float


def _start(pool: Pool, held: Bools, threads: Threads) -> _Start:
    """A walker that holds these groups."""
    if isinstance(pool.data, Streamed) and not isinstance(pool.family, Gaussian):
        fitter = BlockFitter(pool.data, pool.family, DEPENDENT)
        return _Start(BlockWalker(fitter, pool.columns_of, held, threads), 1.0, 0.0)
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
    most = n_rows if _may_saturate(pool) else n_rows - 1
    if len(pool.groups) + lead > most:
        return None
    begun = _start(pool, np.ones(len(pool.groups), np.bool_), threads)
    size = begun.walker.size
    return begun if size + lead <= most and np.isfinite(judge.penalties(size)[-1]) else None


def _may_saturate(pool: Pool) -> bool:
    """Whether a perfect fit has a finite likelihood, and is not complete separation."""
    data, family = pool.data, pool.family
    if not isinstance(family, ExponentialFamily) or family.has_dispersion:
        return False
    if not isinstance(data, Dataset):
        return data.classes is None
    return not family.free_sides(data.y[data.weights > 0]).all()


def _walk(judge: Judge, begun: _Start, held: Bools, direction: str) -> Iterator[Step]:
    """Take the best step until none helps, changing `held` to match."""
    pool, (walker, unit, noise) = judge.pool, begun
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
