from dataclasses import replace
from typing import Any

import numpy as np

from .. import _core
from .._dask.streamed import read_data
from .._data.dataset import require_one_output
from .._data.groups import read_groups
from .._engine.subsets.exact import SEARCHING_SHARE, read_n_best, search_exactly
from .._engine.subsets.judge import Judge
from .._engine.subsets.start import start_search
from .._results.criteria import criterion_name, read_criterion
from .._results.selection import BestModel
from .._support.arguments import count
from .._support.caller import warn
from .._support.choices import CriterionName, FamilyName, Missing
from .._support.deadline import Deadline
from .._support.keywords import explains_keywords
from .._support.progress import Progress
from .._support.threads import thread_count, threads_of
from ..families import Family, _family_for

_WORK_OF_A_FIT = 1e6  # In cycles, for the calls alone.


@explains_keywords
def best_model(
    X: Any,
    y: Any,
    *,
    criterion: CriterionName | float = "bic",
    family: FamilyName | Family | None = None,
    groups: Any = "terms",
    n_best: int = 1,
    max_size: int | None = None,
    force: Any = None,
    weights: Any = None,
    offset: Any = None,
    strata: Any = None,
    intercept: bool = True,
    missing: Missing = "error",
    time_limit: float | None = None,
    n_threads: int | None = None,
    progress: bool | None = None,
) -> BestModel:
    """Find the subset with the least information criterion, by branch and bound.

    Parameters
    ----------
    criterion : {"aic", "aicc", "bic", "ebic"}, or the penalty for each coefficient
    n_best : int
        How many models to keep: the best, and its `runners_up`.
    X, y, family, weights, offset, strata, intercept, missing, n_threads, progress
        As for `fit_path`.
    groups, max_size, force, time_limit
        As for `best_subsets`, but by default each term moves whole.

    Returns
    -------
    BestModel

    Examples
    --------
    >>> riata.best_model(X, labels, family="binomial").terms
    ['x0', 'x1', 'x2']
    """
    family, criterion, deadline = (
        _family_for(family, X),
        read_criterion(criterion),
        Deadline.after(time_limit),
    )
    n_best, n_threads = read_n_best(n_best), thread_count(n_threads)
    options = {"weights": weights, "offset": offset, "intercept": intercept, "missing": missing}
    data, _ = read_data(X, y, family, "root", strata=strata, **options)
    require_one_output(data.recipe, "best_model")
    grouping = read_groups(groups, data.recipe.encoding)
    forced = grouping.named("force", force, data.recipe.encoding)
    with Progress(progress, "best_model") as bar, threads_of(1, bar) as threads:
        most = data.n_columns if max_size is None else count("max_size", max_size, 0)
        searching = deadline if n_best == 1 else deadline.share(SEARCHING_SHARE)
        start = start_search(data, family, grouping, forced, most, searching, threads)
        judge, engine = Judge(start.pool, grouping, criterion), start.engine
        most = min(most, start.pool.rank)
        penalties = judge.penalties(most)
        penalties = penalties[: max(np.count_nonzero(np.isfinite(penalties)), 1)]
        incumbents = _core.Incumbents(
            engine.candidates,
            len(penalties) - 1,
            n_best,
            engine.noise,
            engine.likelihood is None,
            penalties,
            data.n_cases if family.has_dispersion else 0,
            None if family.misfit_is_logarithmic else judge,
        )
        bounds = search_exactly(start, incumbents, searching, n_threads, bar, threads)
        bounds = np.minimum(bounds, incumbents.unsolved_bounds())
        sizes, losses, members = incumbents.best()
        if len(sizes) == 0:
            raise ValueError(
                f"force names more columns than the {len(penalties) - 1} that are allowed"
            )
        open_sizes = np.flatnonzero(np.isfinite(bounds))
        unseen = penalties[open_sizes] + judge.misfit(
            np.maximum(bounds[open_sizes], 0) * engine.unit
        )
        scores = penalties[sizes] + judge.misfit(np.maximum(losses, engine.noise) * engine.unit)
        proven = len(open_sizes) == 0
        if proven and n_best == 1:
            members = start.pool.earliest_equivalent(members[0])[None]
        chosen_by = criterion_name(criterion) + ("" if proven else " (unfinished search)")
        models = (
            BestModel(
                **judge.fit(held, chosen_by, warns=rank == 0),
                criterion=float(score),
                proven=proven,
                lower_bound=float(unseen.min(initial=score)),
            )
            for rank, (held, score) in enumerate(zip(members, scores, strict=True))
        )
        first, rest = next(models), []
        with deadline.enforced(threads):
            for model in models:
                rest.append(model)
                threads.poll(_WORK_OF_A_FIT)
    if len(rest) < len(scores) - 1:
        warn(f"time_limit left time to fit only {1 + len(rest)} of the {len(scores)} best models")
    return replace(first, runners_up=tuple(rest))
