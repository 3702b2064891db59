from dataclasses import dataclass, replace
from typing import Any, NamedTuple

import numpy as np

from .._blocks.streamed import Data, FoldPlan, read_data
from .._core import native
from .._data.dataset import Dataset, require_one_output
from .._data.groups import Groups, read_groups
from .._data.matrix import linear_predictor, native_matrix
from .._regression.reduced import SubsetFitter
from .._results.predictor import Predictor
from .._results.subsets import Subsets
from .._scoring.folds import Folds, Split
from .._scoring.scores import FoldScore, pool_scores
from .._support.arguments import choice, count
from .._support.deadline import Deadline
from .._support.progress import Progress
from .._support.threads import team_of, thread_count
from .._support.types import Bools, Floats, Ints
from ..families import Gaussian
from .exact import SEARCHING_SHARE, read_n_best, search_exactly
from .pool import Engine, Pool
from .screening import forward_shortlist
from .start import start_search

_ALWAYS_SCORED = 10  # A fold's smallest subsets, however late it is.


def best_subsets(
    X: Any,
    y: Any,
    *,
    method: str = "exhaustive",
    max_size: int | None = None,
    n_best: int = 1,
    force: Any = None,
    groups: Any = "columns",
    weights: Any = None,
    offset: Any = None,
    intercept: bool = True,
    missing: str = "error",
    folds: Any = None,
    seed: Any = 0,
    time_limit: float | None = None,
    n_threads: int | None = None,
    progress: bool | None = None,
) -> Subsets:
    """Find the subsets of each size with the least residual sum of squares.

    Parameters
    ----------
    X, y, weights, offset, intercept, missing, n_threads, progress
        As for `fit_path`.
    method : {"exhaustive", "forward", "backward", "replace"}
        Only the first proves its answer. The last is forward search with swaps.
    max_size : int, optional
        A size counts coefficients, forced ones too, but not the intercept.
    n_best : int
        How many subsets to keep of each size.
    force : names or positions of columns or terms, optional
        To be in every subset.
    groups : "columns", "terms", a label for each column, or a mapping from names to labels
        What moves in and out whole.
    folds, seed : optional
        As for `cv_path`. The search is redone in each fold, for `best("cv")` and `best("1se")`.
    time_limit : float, optional
        Seconds, after which exhaustive search returns the best found, with `proven` false. The
        larger sizes may then be missing. X is read in any case, once more for each fold.

    Returns
    -------
    Subsets

    Examples
    --------
    >>> riata.best_subsets(X, y).best("ebic").selected
    ['x0', 'x1', 'x2']
    """
    choice("method", method, ("exhaustive", "forward", "backward", "replace"))
    if time_limit is not None and method != "exhaustive":
        raise ValueError("time_limit applies only to method='exhaustive'")
    deadline = Deadline.after(time_limit)
    options = {"weights": weights, "offset": offset, "intercept": intercept, "missing": missing}
    plan = None if folds is None else FoldPlan(folds, 1, seed)
    data, made = read_data(X, y, Gaussian(), "root", plan, **options)
    require_one_output(data.recipe, "best_subsets")
    grouping, encoding = read_groups(groups, data.recipe.encoding), data.recipe.encoding
    splits = [] if made is None else made.splits
    with Progress(progress, "best_subsets", 1 + len(splits)) as bar, team_of(1, bar) as team:
        searcher = _Searcher(
            method,
            None if max_size is None else count("max_size", max_size, 1),
            read_n_best(n_best),
            grouping,
            grouping.named("force", force, encoding),
            thread_count(n_threads),
            bar,
            team,
        )
        # Each search gets an equal share of the time that is left.
        share = (1 if searcher.n_best == 1 else SEARCHING_SHARE) / (1 + len(splits))
        found = searcher.search(data, deadline.share(share))
        searcher_in_folds = replace(searcher, n_best=1)
        if 0 < found.reached < np.inf:
            searcher_in_folds = replace(searcher_in_folds, max_size=int(found.reached))
        scored = [
            searcher_in_folds.score(data, split, deadline.share(1 / (len(splits) - i)))
            for i, split in enumerate(splits)
        ]
    return _report(data, searcher, found, made, scored)


class _Found(NamedTuple):
    pool: Pool
    sizes: Ints
    rss: Floats
    members: Bools
    open_bounds: Floats  # By size: on the RSS of what the search has not ruled out.
    least_rss: float
    zero: float  # An RSS below this is rounding error.
    is_whole: bool  # False if there was time only for a shortlist of the columns.
    reached: float  # The time ran out before any size above this.


class _Scored(NamedTuple):
    sizes: Ints
    errors: Floats  # On the fold's own rows.
    proven: bool
    reached: float


@dataclass(frozen=True)
class _Searcher:
    method: str
    max_size: int | None
    n_best: int
    groups: Groups
    forced: Bools
    n_threads: int
    progress: Progress
    team: native.Team

    def search(self, data: Data, deadline: Deadline) -> _Found:
        max_size = min(self.max_size or data.n_columns, data.n_columns)
        if self.method == "exhaustive":
            return self._search_exactly(data, max_size, deadline)
        n, p, shortlist = data.n_weighted, data.n_columns, None
        if self.method == "backward" and p + data.recipe.intercept > data.n_weighted:
            raise ValueError(
                f"method='backward' needs more rows than the {p} columns; try 'forward'"
            )
        if (
            self.method == "forward"
            and isinstance(data, Dataset)
            and len(self.forced) == p
            and p > min(n, 2000)
            and 2 * max_size < p + n
        ):
            forced = np.flatnonzero(self.forced[self.groups.of_column])
            shortlist = np.sort(forward_shortlist(data, forced, max_size, self.n_best, deadline))
        pool = Pool.of(data, Gaussian(), self.groups, self.forced, shortlist)
        engine = pool.engine(self.team)
        incumbents = self._incumbents(engine, min(max_size, pool.rank))
        greedy = native.Greedy(engine.walker, incumbents)
        with self.progress.task(lambda: 0.5):
            if self.method == "backward":
                greedy.backward(swaps=False, from_all=True)
            else:
                greedy.forward(swaps=False)
            if self.method == "replace":
                greedy.forward(swaps=True)
        bounds = np.zeros(incumbents.max_size + 1)
        return _collect(pool, engine, incumbents, bounds, has_all_columns=shortlist is None)

    def _search_exactly(self, data: Data, max_size: int, deadline: Deadline) -> _Found:
        start = start_search(
            data, Gaussian(), self.groups, self.forced, max_size, deadline, self.team
        )
        incumbents = self._incumbents(start.engine, min(max_size, start.pool.rank))
        bounds = search_exactly(
            start, incumbents, deadline, self.n_threads, self.progress, self.team
        )
        found = _collect(
            start.pool, start.engine, incumbents, bounds, has_all_columns=start.is_whole
        )
        largest = int(found.sizes.max(initial=0))
        lacks_sizes = (
            np.isfinite(bounds[largest + 1 :]).any() if start.is_whole else largest < max_size
        )
        return found._replace(is_whole=start.is_whole, reached=largest if lacks_sizes else np.inf)

    def _incumbents(self, engine: Engine, max_size: int) -> native.Incumbents:
        verify = self.method == "exhaustive"
        return native.Incumbents(engine.candidates, max_size, self.n_best, engine.noise, verify)

    def score(self, data: Data, split: Split, deadline: Deadline) -> _Scored:
        """Search without a fold, and test on it."""
        training: Data
        if isinstance(data, Dataset):
            training = replace(data, weights=split.training_weights(data.weights))
        else:
            training = data.without(split)
        found = self.search(training, deadline.share(SEARCHING_SHARE))
        subsets = [np.empty(0, np.intp), *map(found.pool.columns_of, found.members)]
        columns = np.unique(np.concatenate(subsets)).astype(np.intc)
        reduced = found.pool.reduced(columns)
        fits: list[tuple[float, Floats]] = []
        for subset in subsets:
            if len(fits) > _ALWAYS_SCORED and deadline.has_passed():
                break
            fits.append(reduced.centred_fit(subset))
        intercepts, coefs = map(np.array, zip(*fits, strict=True))
        if isinstance(data, Dataset):
            rows, matrix = split.test[data.weights[split.test] > 0], native_matrix(data.X)
            eta = linear_predictor(
                matrix, rows, columns, reduced.centre, coefs[:, columns], self.team
            )
            squares = (data.target[rows] - eta - intercepts[:, None]) ** 2
            errors = squares @ data.weights[rows] / (data.weights[rows].sum() or 1)
        else:
            errors = data.parts[split.label].squared_errors(reduced.centre, coefs, intercepts)
        sizes = np.r_[0, found.sizes][: len(fits)]
        return _Scored(
            sizes=sizes,
            errors=errors,
            proven=bool(np.isinf(found.open_bounds).all()),
            reached=found.reached if len(fits) == len(subsets) else sizes[-1],
        )


def _collect(
    pool: Pool,
    engine: Engine,
    incumbents: native.Incumbents,
    bounds: Floats,
    has_all_columns: bool,
) -> _Found:
    sizes, losses, members = incumbents.best()
    if len(sizes) == 0:
        raise ValueError(
            f"max_size is {incumbents.max_size}, but force names more columns than that"
        )
    rows = sizes > 0
    return _Found(
        pool=pool,
        sizes=sizes[rows],
        rss=losses[rows] * engine.unit,
        members=members[rows],
        open_bounds=bounds * engine.unit,
        least_rss=pool.least_loss * pool.data.total_weight if has_all_columns else 0.0,
        zero=engine.noise * engine.unit,
        is_whole=True,
        reached=np.inf,
    )


def _pooled(scored: list[_Scored], folds: Folds, largest: int) -> tuple[Floats, Floats]:
    """By size, the mean held-out error and its standard error; NaN where a fold had no time."""
    every = np.arange(largest + 1)  # A fold that lacks a size stands in its next smaller one.
    errors = [fold.errors[np.searchsorted(fold.sizes, every, "right") - 1] for fold in scored]
    mean, se = pool_scores([FoldScore(e, 0 * e) for e in errors], folds, "fold")
    is_unknown = every > min(fold.reached for fold in scored)
    mean[is_unknown] = se[is_unknown] = np.nan
    return mean, se


def _report(
    data: Data,
    searcher: _Searcher,
    found: _Found,
    folds: Folds | None,
    scored: list[_Scored],
) -> Subsets:
    pool, sizes, rss, method = found.pool, found.sizes, found.rss, searcher.method
    # A group that is not in the pool reads one of two more columns: never held, or always.
    places = len(pool.groups) + searcher.forced
    places[pool.groups] = np.arange(len(pool.groups))
    held = np.hstack([found.members, np.tile([False, True], (len(sizes), 1))])
    which = held.take(places[searcher.groups.of_column], axis=1)
    reduced = pool.reduced(np.flatnonzero(which.any(axis=0)))
    proven = np.isinf(found.open_bounds).all()
    largest, notes, cv = int(sizes.max(initial=0)), [], None
    if not found.is_whole:
        notes.append(
            f"There was time to search only a shortlist of {len(pool.design.columns)} columns, "
            "and none for the fit on all of them, which Cp and the bounds need."
        )
    if found.reached < np.inf:
        notes.append(f"The time ran out before any size above {largest} was reached.")
    elif largest == pool.rank < min(searcher.max_size or np.inf, data.n_columns):
        notes.append(f"Sizes stop at {largest}, the rank of X.")
    if folds is not None:
        cv, reached = _pooled(scored, folds, largest), min(fold.reached for fold in scored)
        if method == "exhaustive" and not all(fold.proven for fold in scored):
            notes.append("The searches in the folds ran out of time.")
        if reached < largest:
            notes.append(f"There was no time to cross-validate any size above {reached}.")
    spare = reduced.n_rows - pool.rank - data.recipe.intercept
    chosen_by = f"{method} search" + " (unfinished)" * (method == "exhaustive" and not proven)
    predictor = Predictor.of(data, Gaussian(), pool.spread)
    return Subsets(
        method,
        sizes,
        which,
        rss,
        proven,
        np.minimum(rss, np.maximum(found.open_bounds[sizes], found.least_rss)),
        reduced.n_rows,
        reduced.tss,
        found.least_rss / spare if spare > 0 and found.least_rss > found.zero else np.nan,
        reduced.log_likelihood(np.maximum(np.append(reduced.tss, rss), found.zero)),
        cv,
        not pool.forced.any(),
        tuple(notes),
        predictor,
        SubsetFitter(reduced, predictor, chosen_by),
    )
