from typing import Any

from .._data.dataset import require_one_output
from .._data.groups import read_groups
from .._door import read_data
from .._engine.subsets.best_model import CriterionSearch
from .._engine.subsets.exact import read_n_best
from .._results.selection import BestModel
from .._scoring.criteria import read_criterion
from .._support.arguments import count
from .._support.choices import CriterionName, FamilyName, Missing
from .._support.deadline import Deadline
from .._support.keywords import explains_keywords
from .._support.progress import Progress
from .._support.threads import thread_count, threads_of
from ..families import Family, _family_for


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
    family = _family_for(family, X)
    criterion = read_criterion(criterion)
    deadline = Deadline.after(time_limit)
    n_best = read_n_best(n_best)
    n_threads = thread_count(n_threads)
    options = {"weights": weights, "offset": offset, "intercept": intercept, "missing": missing}
    data, _ = read_data(X, y, family, "root", strata=strata, **options)
    require_one_output(data.spec, "best_model")
    grouping = read_groups(groups, data.spec.encoding)
    forced = grouping.named("force", force, data.spec.encoding)
    with Progress(progress, "best_model") as bar, threads_of(1, bar) as threads:
        most = data.n_columns if max_size is None else count("max_size", max_size, 0)
        search = CriterionSearch(
            criterion=criterion,
            max_size=most,
            n_best=n_best,
            groups=grouping,
            forced=forced,
            n_threads=n_threads,
            progress=bar,
            threads=threads,
        )
        return search.best_model(data, family, deadline)
