"""A criterion against size, and the grid of which columns each subset holds."""

from typing import TYPE_CHECKING, Any

import numpy as np

from .._scoring.criteria import criterion_name
from .axes import axes_or_new, label_rows, legend

if TYPE_CHECKING:
    from .._results.subsets import Subsets


_NAMES = {
    "adj_r2": "Adjusted R²",
    "cp": "Cp",
    "cv": "Cross-validated mse",
    "1se": "Cross-validated mse",
}


def draw_criterion(
    titles: list[str], listed: list[Subsets], ax: Any, criterion: str | float
) -> Any:
    curves = [search._scores(criterion)[1:] for search in listed]
    ax = axes_or_new(ax)
    lines = []
    sign = -1 if criterion == "adj_r2" else 1
    for search, scores in zip(listed, curves, strict=True):
        sizes, best = np.unique(search.sizes, return_index=True)
        lines += ax.plot(sizes, sign * scores[best], marker="o", markersize=3, linewidth=1.2)
        colour = lines[-1].get_color()
        others = np.delete(np.arange(len(scores)), best)
        ax.plot(search.sizes[others], sign * scores[others], ".", color=colour, alpha=0.35)
        if criterion in ("cv", "1se") and search.cv_se is not None:
            ax.errorbar(
                sizes, scores[best], search.cv_se[best], fmt="none", ecolor=colour, alpha=0.35
            )
        if np.isfinite(scores).any():
            row = np.nanargmin(scores)
            ax.plot(search.sizes[row], sign * scores[row], "o", ms=11, mfc="none", color=colour)
    ax.xaxis.get_major_locator().set_params(integer=True)
    ax.set(xlabel="Size", ylabel=_NAMES.get(str(criterion)) or criterion_name(criterion))
    if len(listed) > 1:
        legend(ax, lines, titles)
    return ax


def plot_which(subsets: Subsets, ax: Any) -> Any:
    if len(subsets.sizes) == 0:
        raise ValueError("there is no subset to plot")
    used = np.flatnonzero(subsets.which.any(axis=0))
    held = subsets.which[:, used]
    order = np.lexsort([-held.sum(axis=0), held.argmax(axis=0)])[:150]
    ax = axes_or_new(ax, (7, max(2.5, 1 + 0.16 * len(order))))
    ax.pcolormesh(
        np.arange(len(held) + 1) - 0.5,
        np.arange(len(order) + 1) - 0.5,
        held[:, order].T,
        cmap="Blues",
        vmin=-0.05,
        vmax=1.25,
        edgecolors="white",
        linewidth=0.5 * (len(held) <= 100),
    )
    ax.invert_yaxis()
    label_rows(ax, subsets._predictor.encoding.names(used[order]))
    sizes, firsts = np.unique(subsets.sizes, return_index=True)
    step = 1 + len(sizes) // 21
    ax.set_xticks(firsts[::step], labels=map(str, sizes[::step]))
    hidden = f" (the first {len(order)} of {len(used)} columns to enter)" * (len(order) < len(used))
    ax.set_xlabel("Size" + hidden)
    return ax
