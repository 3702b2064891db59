from dataclasses import replace
from typing import Any, Literal

import numpy as np

from .._dask.streamed import Data, FoldPlan, read_data
from .._data.dataset import require_one_output
from .._data.groups import read_groups
from .._engine.glm.reduced import SubsetFitter
from .._engine.subsets.exact import SEARCHING_SHARE, read_n_best
from .._engine.subsets.searcher import Found, Scored, Searcher
from .._results.predictor import Predictor
from .._results.subsets import Subsets
from .._scoring.folds import Folds
from .._scoring.scores import FoldScore, pool_scores
from .._support.arguments import choice, count
from .._support.choices import Missing
from .._support.deadline import Deadline
from .._support.keywords import explains_keywords
from .._support.progress import Progress
from .._support.threads import thread_count, threads_of
from .._support.types import Floats
from ..families import Gaussian


@explains_keywords
def best_subsets(
    X: Any,
    y: Any,
    *,
    method: Literal["exhaustive", "forward", "backward", "replace"] = "exhaustive",
    max_size: int | None = None,
    n_best: int = 1,
    force: Any = None,
    groups: Any = "columns",
    weights: Any = None,
    offset: Any = None,
    intercept: bool = True,
    missing: Missing = "error",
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
    with Progress(progress, "best_subsets", 1 + len(splits)) as bar, threads_of(1, bar) as threads:
        searcher = Searcher(
            method=method,
            max_size=None if max_size is None else count("max_size", max_size, 1),
            n_best=read_n_best(n_best),
            groups=grouping,
            forced=grouping.named("force", force, encoding),
            n_threads=thread_count(n_threads),
            progress=bar,
            threads=threads,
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


def _pooled(scored: list[Scored], folds: Folds, largest: int) -> tuple[Floats, Floats]:
    """By size, the mean held-out error and its standard error; NaN where a fold had no time."""
    every = np.arange(largest + 1)  # A fold that lacks a size stands in its next smaller one.
    errors = [fold.errors[np.searchsorted(fold.sizes, every, "right") - 1] for fold in scored]
    mean, se = pool_scores([FoldScore(e, 0 * e) for e in errors], folds, "fold")
    is_unknown = every > min(fold.reached for fold in scored)
    mean[is_unknown] = se[is_unknown] = np.nan
    return mean, se


def _report(
    data: Data,
    searcher: Searcher,
    found: Found,
    folds: Folds | None,
    scored: list[Scored],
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
    has_variance = spare > 0 and found.least_rss > found.zero
    return Subsets(
        method=method,
        sizes=sizes,
        which=which,
        rss=rss,
        proven=proven,
        lower_bound=np.minimum(rss, np.maximum(found.open_bounds[sizes], found.least_rss)),
        n_rows=reduced.n_rows,
        tss=reduced.tss,
        _variance=found.least_rss / spare if has_variance else np.nan,
        _log_likelihoods=reduced.log_likelihood(np.maximum(np.r_[reduced.tss, rss], found.zero)),
        _cv=cv,
        _may_be_empty=not pool.forced.any(),
        _notes=tuple(notes),
        _predictor=predictor,
        _fit=SubsetFitter(reduced, predictor, chosen_by),
    )
