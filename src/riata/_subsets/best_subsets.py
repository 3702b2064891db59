import time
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
from .._support.progress import Progress
from .._support.threads import team_of, thread_count
from .._support.types import Bools, Floats, Ints
from ..families import Gaussian
from .exact import read_deadline, read_n_best, search_exactly
from .pool import Pool
from .screening import forward_shortlist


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
        Seconds, after which exhaustive search returns the best found, with `proven` false.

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
    deadline = read_deadline(time_limit)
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

        def turn(left: int) -> float:  # Each search gets an equal share of the time that is left.
            return time.monotonic() + (deadline - time.monotonic()) / left

        found = searcher.search(data, turn(1 + len(splits)))
        searcher = replace(searcher, n_best=1)
        scored = [searcher.score(data, s, turn(len(splits) - i)) for i, s in enumerate(splits)]
    return _report(data, searcher, found, made, scored)


class _Found(NamedTuple):
    pool: Pool
    sizes: Ints
    rss: Floats
    members: Bools
    open_bounds: Floats  # By size: on the RSS of what the search has not ruled out.
    least_rss: float
    zero: float  # An RSS below this is rounding error.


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

    def search(self, data: Data, deadline: float) -> _Found:
        n, p, shortlist = data.n_weighted, data.n_columns, None
        if self.method == "backward" and p + data.recipe.intercept > data.n_weighted:
            raise ValueError(
                f"method='backward' needs more rows than the {p} columns; try 'forward'"
            )
        max_size = min(self.max_size or p, p)
        if (
            self.method == "forward"
            and isinstance(data, Dataset)
            and len(self.forced) == p
            and p > min(n, 2000)
            and 2 * max_size < p + n
        ):
            forced = np.flatnonzero(self.forced[self.groups.of_column])
            shortlist = forward_shortlist(data, forced, max_size, self.n_best)
        pool = Pool.of(data, Gaussian(), self.groups, self.forced, shortlist)
        least_rss = pool.least_loss * data.total_weight * (shortlist is None)
        engine, max_size = pool.engine(self.team), min(max_size, pool.rank)
        exhaustive = self.method == "exhaustive"
        incumbents = native.Incumbents(
            engine.candidates, max_size, self.n_best, engine.noise, exhaustive
        )
        if exhaustive:
            shared = deadline, self.n_threads, self.progress, self.team
            bounds = search_exactly(pool, engine, incumbents, *shared) * engine.unit
        else:
            bounds, greedy = np.zeros(max_size + 1), native.Greedy(engine.walker, incumbents)
            with self.progress.task(lambda: 0.5):
                if self.method == "backward":
                    greedy.backward(swaps=False, from_all=True)
                else:
                    greedy.forward(swaps=False)
                if self.method == "replace":
                    greedy.forward(swaps=True)
        sizes, losses, members = incumbents.best()
        if len(sizes) == 0:
            raise ValueError(f"max_size is {max_size}, but force names more columns than that")
        rows, zero = sizes > 0, engine.noise * engine.unit
        return _Found(
            pool, sizes[rows], losses[rows] * engine.unit, members[rows], bounds, least_rss, zero
        )

    def score(self, data: Data, split: Split, deadline: float) -> tuple[Ints, Floats, bool]:
        """The sizes found without a fold, their errors on it, and whether they were proven."""
        if isinstance(data, Dataset):
            found = self.search(
                replace(data, weights=split.training_weights(data.weights)), deadline
            )
        else:
            found = self.search(data.without(split), deadline)
        subsets = [np.empty(0, np.intp), *map(found.pool.columns_of, found.members)]
        columns = np.unique(np.concatenate(subsets)).astype(np.intc)
        reduced = found.pool.reduced(columns)
        intercepts, coefs = map(np.array, zip(*map(reduced.centred_fit, subsets), strict=True))
        if isinstance(data, Dataset):
            rows, matrix = split.test[data.weights[split.test] > 0], native_matrix(data.X)
            eta = linear_predictor(
                matrix, rows, columns, reduced.centre, coefs[:, columns], self.team
            )
            squares = (data.target[rows] - eta - intercepts[:, None]) ** 2
            errors = squares @ data.weights[rows] / (data.weights[rows].sum() or 1)
        else:
            errors = data.parts[split.label].squared_errors(reduced.centre, coefs, intercepts)
        return np.r_[0, found.sizes], errors, bool(np.isinf(found.open_bounds).all())


def _report(
    data: Data,
    searcher: _Searcher,
    found: _Found,
    folds: Folds | None,
    scored: list[tuple[Ints, Floats, bool]],
) -> Subsets:
    pool, sizes, rss, method = found.pool, found.sizes, found.rss, searcher.method
    held = np.zeros((len(sizes), len(searcher.forced)), np.bool_)
    held[:, pool.groups] = found.members
    which = (held | searcher.forced)[:, searcher.groups.of_column]
    reduced = pool.reduced(np.flatnonzero(which.any(axis=0)))
    proven = np.isinf(found.open_bounds).all()
    largest, notes, cv = int(sizes.max(initial=0)), [], None
    if largest == pool.rank < min(searcher.max_size or np.inf, data.n_columns):
        notes.append(f"Sizes stop at {largest}, the rank of X.")
    if folds is not None:
        every = np.arange(largest + 1)  # A fold that lacks a size stands in its next smaller one.
        errors = [own[np.searchsorted(at, every, "right") - 1] for at, own, _ in scored]
        cv = pool_scores([FoldScore(e, 0 * e) for e in errors], folds, "fold")
        if method == "exhaustive" and not all(finished for _, _, finished in scored):
            notes.append("The searches in the folds ran out of time.")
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
