"""Searches all the rows and then each fold, and reports the best subsets of each size."""

from dataclasses import replace

import numpy as np

from ..._core.tuning import TUNING
from ..._results.predictor import Predictor
from ..._results.subsets import Subsets
from ..._scoring.folds import Folds
from ..._scoring.scores import FoldScore, pool_scores
from ..._support.deadline import Deadline
from ..._support.types import Floats
from ...families import Gaussian
from ..glm.reduced import SubsetFitter
from ..source import Source
from .searcher import FoldErrors, Found, Searcher


def best_subsets_by_size(
    searcher: Searcher, data: Source, folds: Folds | None, deadline: Deadline
) -> Subsets:
    splits = [] if folds is None else folds.splits
    # Each search gets an equal share of the time that is left.
    share = (1 if searcher.n_best == 1 else TUNING.time_share_for_search) / (1 + len(splits))
    found = searcher.search(data, deadline.share(share))
    searcher_in_folds = replace(searcher, n_best=1)
    if 0 < found.reached < np.inf:
        searcher_in_folds = replace(searcher_in_folds, max_size=int(found.reached))
    scored = [
        searcher_in_folds.score(data, split, deadline.share(1 / (len(splits) - i)))
        for i, split in enumerate(splits)
    ]
    return _report(data, searcher, found, folds, scored)


def _pooled(scored: list[FoldErrors], folds: Folds, largest: int) -> tuple[Floats, Floats]:
    """By size, the mean held-out error and its standard error; NaN where a fold had no time."""
    every = np.arange(largest + 1)  # A fold that lacks a size stands in its next smaller one.
    errors = [fold.errors[np.searchsorted(fold.sizes, every, "right") - 1] for fold in scored]
    mean, se = pool_scores([FoldScore(e, 0 * e) for e in errors], folds, "fold")
    is_unknown = every > min(fold.reached for fold in scored)
    mean[is_unknown] = se[is_unknown] = np.nan
    return mean, se


def _report(
    data: Source,
    searcher: Searcher,
    found: Found,
    folds: Folds | None,
    scored: list[FoldErrors],
) -> Subsets:
    candidates = found.candidates
    sizes = found.sizes
    rss = found.rss
    method = searcher.method
    # A group that is no candidate reads one of two more columns: never or always held.
    places = len(candidates.groups) + searcher.forced
    places[candidates.groups] = np.arange(len(candidates.groups))
    held = np.hstack([found.members, np.tile([False, True], (len(sizes), 1))])
    which = held.take(places[searcher.groups.of_column], axis=1)
    reduced = candidates.reduced(np.flatnonzero(which.any(axis=0)))
    proven = np.isinf(found.open_bounds).all()
    largest = int(sizes.max(initial=0))
    notes = []
    cv = None
    if not found.is_whole:
        n_listed = len(candidates.design.columns)
        notes.append(
            f"There was time to search only a shortlist of {n_listed} columns, "
            "and none for the fit on all of them, which Cp and the bounds need."
        )
    if found.reached < np.inf:
        notes.append(f"The time ran out before any size above {largest} was reached.")
    elif largest == candidates.rank < min(searcher.max_size or np.inf, data.n_columns):
        notes.append(f"Sizes stop at {largest}, the rank of X.")
    if folds is not None:
        cv = _pooled(scored, folds, largest)
        reached = min(fold.reached for fold in scored)
        if method == "exhaustive" and not all(fold.proven for fold in scored):
            notes.append("The searches in the folds ran out of time.")
        if reached < largest:
            notes.append(f"There was no time to cross-validate any size above {reached}.")
    spare = reduced.n_rows - candidates.rank - data.spec.intercept
    chosen_by = f"{method} search" + " (unfinished)" * (method == "exhaustive" and not proven)
    predictor = Predictor.of(data, Gaussian(), candidates.spread)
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
        _may_be_empty=not candidates.forced.any(),
        _notes=tuple(notes),
        _predictor=predictor,
        _fit=SubsetFitter(reduced, predictor, chosen_by),
    )
