"""What each transform keeps of the training rows. `docs/saving.md` says what the fields mean.

These are part of the format: a change to one needs a new format, and a step that upgrades the old.
"""

from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np

from .._data.frames.functions.splines import EXTRAPOLATIONS
from .._data.frames.functions.values import MOST_PIECES
from .checks import (
    Check,
    Sizes,
    array,
    demand,
    each,
    flag,
    label,
    number,
    one_of,
    optional,
    size,
    text,
)

# They are the inner ones, and each boundary once more than the degree.
_MOST_KNOTS = 3 * MOST_PIECES + 2


class _Layout(NamedTuple):
    fields: dict[str, Check]
    rule: Callable[[dict[str, Any]], Any] = lambda state: True  # It must hold among the fields.


def _finite(shape: str) -> Check:
    def check(value: Any, sizes: Sizes) -> Any:
        demand(array(shape)(value, sizes).size and np.isfinite(value).all(), "finite numbers")

    return check


def _poly_agrees(state: dict[str, Any]) -> bool:
    degree, alpha, norm2 = state["degree"], state["alpha"], state["norm2"]
    if alpha is None or norm2 is None:
        return alpha is norm2 and degree <= MOST_PIECES
    return norm2.shape[1] == degree + 1 and (norm2 > 0).all()


def _bs_agrees(state: dict[str, Any]) -> bool:
    n_knots = len(state["knots"])
    degree = state["degree"]
    return degree <= MOST_PIECES and 2 * degree + 2 <= n_knots <= _MOST_KNOTS


def _ns_agrees(state: dict[str, Any]) -> bool:
    knots, coefficients = state["knots"], state["coefficients"]
    return 8 <= len(knots) == len(coefficients) + 4 and (np.diff(knots) >= 0).all()


def _cut_agrees(state: dict[str, Any]) -> bool:
    breaks, labels = state["breaks"], state["labels"]
    is_labelled_once = labels is None or len(labels) == len(breaks) - 1
    return is_labelled_once and _increases(breaks)


def _increases(values: Any) -> bool:
    return len(values) > 1 and (values[1:] > values[:-1]).all()


_extrapolation = one_of(*EXTRAPOLATIONS)
_SCALE = _Layout({"center": _finite("m"), "scale": _finite("m")}, lambda own: own["scale"].all())
_CODES = _Layout({"levels": optional(each(list, text))})
_FACTOR = _Layout(
    {
        "levels": optional(each(list, label, "l")),
        "labels": optional(each(list, label, "l")),
        "ordered": flag,
    },
    lambda state: state["labels"] is None or state["levels"] is not None,
)
_CUBIC = _Layout(
    {
        "knots": _finite("k"),
        "values": _finite("km"),
        "curvatures": _finite("km"),
        "cyclic": flag,
        "extrapolation": _extrapolation,
    },
    lambda state: _increases(state["knots"]),
)
ORDERING = "a comparison"
_LAYOUTS = {
    **dict.fromkeys(["C", "as_ordered", "factor", "ordered"], _FACTOR),
    **dict.fromkeys(["as_integer", "as_numeric", ORDERING], _CODES),
    **dict.fromkeys(["cc", "cr"], _CUBIC),
    **dict.fromkeys(["center", "scale"], _SCALE),
    "Surv": _Layout(
        {"censored": size("_"), "origin": number},
        lambda state: state["censored"] <= 1 and abs(state["origin"]) < np.inf,
    ),
    "bs": _Layout(
        {
            "knots": _finite("_"),
            "degree": size("_"),
            "intercept": flag,
            "extrapolation": _extrapolation,
        },
        _bs_agrees,
    ),
    "cut": _Layout(
        {
            "breaks": array("_"),
            "right": flag,
            "include_lowest": flag,
            "labels": optional(each(list, label)),
            "ordered": flag,
        },
        _cut_agrees,
    ),
    "ns": _Layout({"knots": _finite("_"), "coefficients": _finite("__")}, _ns_agrees),
    "poly": _Layout(
        {
            "degree": size("d", 1),
            "alpha": optional(_finite("vd")),
            "norm2": optional(_finite("v_")),
        },
        _poly_agrees,
    ),
    "relevel": _Layout({"first": text}),
}


def require_state(name: str | None, state: Any) -> None:
    """`name` is a function's, or `ORDERING`."""
    if name not in _LAYOUTS:
        raise ValueError("it has a state for a call that learns nothing")
    fields, rule = _LAYOUTS[name]
    if not (isinstance(state, dict) and state.keys() == fields.keys()):
        raise ValueError(f"the state of {name} must have the fields {', '.join(fields)}")
    sizes: Sizes = {}
    for field, check in fields.items():
        try:
            check(state[field], sizes)
        except ValueError as error:
            raise ValueError(f"in the state of {name}, {field} {error}") from None
    if not rule(state):
        raise ValueError(f"the fields in the state of {name} do not agree")
