"""The functions that a formula may call, with the meanings that R gives their names.

One that takes `_state` learns from the training rows, and keeps what it learnt there.
"""

import functools
import inspect
from collections.abc import Callable
from typing import Any

import numpy as np

from ..._support.extras import require
from ..._support.types import Floats
from .columns import Factor, as_factor, from_array, level_name
from .survival import surv

_MOST_PIECES = 1000


def stateful(function: Callable[..., Any]) -> Callable[..., Any]:
    vars(function)["__is_stateful_transform__"] = True  # formulaic marks its own this way.
    return function


def factor(x: Any, levels: Any = None) -> Factor:
    made = as_factor(x if isinstance(x, Factor) else from_array("factor()", np.asarray(x)))
    if levels is None:
        return made
    places = {level_name(level): place for place, level in enumerate(levels)}
    if unlisted := [level for level in made.levels if level_name(level) not in places]:
        used = [made.levels[code] for code in np.unique(made.codes)]
        if stray := [level for level in unlisted if level in used]:
            raise ValueError(f"the level {stray[0]!r} is not among the levels listed")
    codes = np.array([places.get(level_name(level), -1) for level in made.levels])
    return Factor(tuple(np.asarray(levels).tolist()), codes[made.codes], True)


@stateful
def relevel(x: Any, ref: Any, *, _state: dict[str, Any]) -> Factor:
    made = factor(x)
    names = [level_name(level) for level in made.levels]
    if not _state and level_name(ref) not in names:
        raise ValueError(f"{ref!r} is not a level")
    _state["checked"] = True
    return made.relevelled(sorted(range(len(names)), key=lambda i: names[i] != level_name(ref)))


@stateful
def cut(x: Floats, breaks: Any, right: bool = True, *, _state: dict[str, Any]) -> Factor:
    """Intervals between breaks. A count cuts the range evenly, and widens it by 0.1% each way."""
    training = not _state
    if training:
        if np.ndim(breaks) == 0:
            if breaks < 2 or np.ptp(x) == 0:
                raise ValueError("cut needs two intervals or more, and values that differ")
            breaks = np.linspace(x.min(), x.max(), int(breaks) + 1)
            breaks[[0, -1]] += np.array([-1e-3, 1e-3]) * np.ptp(x)
        _state["breaks"] = np.unique(np.asarray(breaks, float)).tolist()
    edges = _state["breaks"]
    digits = next(d for d in range(3, 18) if len({f"{e:.{d}g}" for e in edges}) == len(edges))
    opening, closing = "(]" if right else "[)"
    levels = [
        f"{opening}{edges[i]:.{digits}g},{edges[i + 1]:.{digits}g}{closing}"
        for i in range(len(edges) - 1)
    ]
    codes = np.searchsorted(edges, x, "left" if right else "right") - 1
    outside = (codes < 0) | (codes == len(levels))
    if outside.any():
        if training:
            raise ValueError(f"{x[outside][0]:g} is outside the breaks")
        codes[outside] = len(levels)
        levels.append(f"{x[outside][0]:g}, outside the breaks")
    return Factor(tuple(levels), codes, True)


def _log(x: Floats, base: float = np.e) -> Floats:
    return np.log(x) / np.log(base)


def _side_by_side(*columns: Any) -> Floats:
    return np.column_stack(columns).astype(np.float64)


def check_call(function: Any, arguments: tuple[Any, ...], keywords: dict[str, Any]) -> None:
    if isinstance(function, np.ufunc) and len(arguments) > function.nin:  # The next is its output.
        raise TypeError(f"{function.__name__} takes {function.nin} argument(s)")
    if any(function is transforms()[name] for name in ("bs", "cc", "cr", "cut", "poly")):
        given = inspect.signature(function).bind_partial(*arguments, **keywords).arguments
        for name in ("breaks", "degree", "df"):
            if np.ndim(size := given.get(name, 0)) == 0 and (size or 0) > _MOST_PIECES:
                raise ValueError(f"{name} may be at most {_MOST_PIECES}")


@functools.cache
def transforms() -> dict[str, Any]:
    theirs = require("formulaic.transforms").TRANSFORMS
    plain = "abs ceil cos exp expm1 floor log10 log1p log2 max mean median min round sign sin sqrt"
    return {
        **{name: theirs[name] for name in ("cc", "center", "cr", "poly", "scale")},
        "bs": stateful(functools.partial(theirs["bs"], extrapolation="extend")),  # As R's does.
        **{name: getattr(np, name) for name in [*plain.split(), "quantile", "sum", "tan"]},
        **{"np": np, "pi": np.pi, "Inf": np.inf, "TRUE": True, "FALSE": False},
        **{"C": factor, "factor": factor, "relevel": relevel, "cut": cut},
        **{"I": lambda x: x, "offset": lambda x: x, "cbind": _side_by_side},
        **{"Surv": stateful(surv), "strata": factor},
        **{
            "log": _log,
            "ceiling": np.ceil,
        },
        "pmin": lambda *values: functools.reduce(np.minimum, values),
        "pmax": lambda *values: functools.reduce(np.maximum, values),
        "as_numeric": lambda x: np.asarray(x, np.float64),
        "c": lambda *values: np.array(values),
        "ifelse": np.where,
        "sd": lambda x: np.std(x, ddof=1),
    }
