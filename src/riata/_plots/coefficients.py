"""The coefficients of one model, or of several side by side."""

from typing import TYPE_CHECKING, Any

import numpy as np

from .._support.arguments import count, flag
from .axes import axes_or_new, label_rows, legend

if TYPE_CHECKING:
    from .._results.model import Model


_ROW_HEIGHT = 0.16  # It is in inches.


def draw_coefficients(
    titles: list[str], listed: list[Model], ax: Any, top: int, standardize: bool
) -> Any:
    top = count("top", top, 1)
    standardize = flag("standardize", standardize)
    tables, bar_titles = [], []
    for title, model in zip(titles, listed, strict=True):
        scaled = (model.coef * model._predictor.spread**standardize)[..., model._used]
        tables += [dict(zip(model.selected, row, strict=True)) for row in np.atleast_2d(scaled)]
        prefix = f"{title}: " * (len(listed) > 1)
        bar_titles += (
            [title] if scaled.ndim == 1 else [prefix + k for k in model._predictor.output_names]
        )
    names = list(dict.fromkeys(name for table in tables for name in table))
    values = np.array([[table.get(name, 0.0) for name in names] for table in tables])
    shown = np.argsort(-np.abs(values).max(axis=0), kind="stable")[:top]
    shown = shown[np.argsort(values[:, shown].mean(axis=0), kind="stable")]

    row_height = _ROW_HEIGHT * (1 + 0.15 * (len(tables) - 1))
    ax = axes_or_new(ax, (7, max(2.5, 1 + row_height * len(shown))))
    rows = np.arange(len(shown))
    thickness = 0.8 / len(tables)
    bars = [
        ax.barh(rows + 0.4 - (k + 0.5) * thickness, model[shown], thickness)
        for k, model in enumerate(values)
    ]
    label_rows(ax, [names[j] for j in shown])
    ax.set_ylim(-0.7, max(len(shown), 1) - 0.3)
    ax.axvline(0, color="black", linewidth=0.6)
    ax.grid(color="0.92")
    ax.set_axisbelow(True)
    ax.tick_params(labeltop=len(shown) > 40)
    hidden = f" (the largest {len(shown)} of {len(names)})" * (len(shown) < len(names))
    ax.set_xlabel("Coefficient" + " per standard deviation" * standardize + hidden)
    if len(tables) > 1:
        legend(ax, bars, bar_titles)
    return ax
