"""What every plot shares."""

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
