"""What every plot shares."""

from collections.abc import Callable, Mapping
from typing import Any

import numpy as np

from .._support.extras import require
from .._support.types import Floats, Ints

AS_TEXT = {"parse_math": False, "usetex": False}  # Users' names are never markup.


def axes_or_new(ax: Any, size: tuple[float, float] = (7, 4.5)) -> Any:
    if ax is not None:
        return ax
    return require("matplotlib.pyplot").subplots(figsize=size, layout="constrained")[1]


def shortened(name: str) -> str:
    name = " ".join(name.split())
    return name if len(name) <= 32 else f"{name[:18]}…{name[-13:]}"


def count_along_top(ax: Any, x: Floats, counts: Ints) -> None:
    """The number of non-zero coefficients, at evenly spaced places."""
    places = np.unique(np.abs(x - np.linspace(x.min(), x.max(), 9)[:, None]).argmin(axis=1))
    places = places[np.argsort(x[places])]
    apart = np.diff(x[places], prepend=-np.inf) > np.ptp(x) / 20
    top = ax.secondary_xaxis("top")
    top.set_xticks(x[places[apart]], labels=map(str, counts[places[apart]]))
    top.set_xlabel("Non-zero coefficients")


def log_lambdas(lambdas: Floats) -> tuple[Ints, Floats]:
    """The points that have a logarithm, from the largest penalty down, and that logarithm."""
    order = np.argsort(-lambdas, kind="stable")
    order = order[lambdas[order] > 0]
    if len(order) == 0:
        raise ValueError("the path has no positive lambda to plot against")
    return order, np.log(lambdas[order])


def titled[Item](
    argument: str, results: Any, kind: type[Item], title: Callable[[Item], str]
) -> tuple[list[str], list[Item]]:
    """One result, a list of them, or a mapping from titles to them."""
    is_mapping = isinstance(results, Mapping)
    listed = list(
        results.values() if is_mapping else results if np.iterable(results) else [results]
    )
    if not listed or not all(isinstance(result, kind) for result in listed):
        raise ValueError(f"{argument} must be one {kind.__name__} or several")
    return list(map(str, results) if is_mapping else map(title, listed)), listed


def label_rows(ax: Any, names: list[str]) -> None:
    """Name the rows at 0, 1, ..., in letters that fit."""
    room = ax.get_position().height * ax.figure.get_figheight() * 72 / max(len(names), 1)
    labels = list(map(shortened, names))
    ax.set_yticks(range(len(names)), labels=labels, fontsize=min(9, 0.9 * room), **AS_TEXT)


def legend(ax: Any, handles: list[Any], titles: list[str]) -> None:
    # Titles are set afterwards, since matplotlib hides one that starts with an underscore.
    for text, title in zip(
        ax.legend(handles, ["-"] * len(titles)).get_texts(), titles, strict=True
    ):
        text.set(text=title, **AS_TEXT)
