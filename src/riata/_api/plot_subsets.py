from collections.abc import Mapping, Sequence
from typing import Any

from .._plots.axes import titled
from .._plots.subsets import draw_criterion
from .._results.subsets import Subsets
from .._support.choices import SubsetCriterion


def plot_subsets(
    searches: Subsets | Sequence[Subsets] | Mapping[str, Subsets],
    ax: Any = None,
    *,
    criterion: SubsetCriterion | float = "bic",
) -> Any:
    """Plot a criterion against size for one search or several, ringing each one's best.

    `criterion` is "rss", or any that `Subsets.best` takes. Returns the matplotlib Axes.

    Examples
    --------
    >>> searches = [riata.best_subsets(X, y, method=m) for m in ("forward", "exhaustive")]
    >>> ax = riata.plot_subsets(searches, criterion="cp")
    """
    titles, listed = titled("searches", searches, Subsets, lambda search: search.method)
    return draw_criterion(titles, listed, ax, criterion)
