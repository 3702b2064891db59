from typing import Any, Literal

from .._data.dataset import require_one_output
from .._data.groups import read_groups
from .._door import read_data
from .._engine.subsets.best_subsets import best_subsets_by_size
from .._engine.subsets.exact import read_n_best
from .._engine.subsets.searcher import Searcher
from .._results.subsets import Subsets
from .._scoring.folds import FoldPlan
from .._support.arguments import choice, count
from .._support.choices import Missing
from .._support.deadline import Deadline
from .._support.keywords import explains_keywords
from .._support.progress import Progress
from .._support.threads import thread_count, threads_of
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
    require_one_output(data.spec, "best_subsets")
    encoding = data.spec.encoding
    grouping = read_groups(groups, encoding)
    n_searches = 1 if made is None else 1 + len(made.splits)
    with Progress(progress, "best_subsets", n_searches) as bar, threads_of(1, bar) as threads:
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
        return best_subsets_by_size(searcher, data, made, deadline)
