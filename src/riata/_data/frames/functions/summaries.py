"""Summaries of the training rows, and the scaling that rests on them."""

from collections.abc import Callable
from typing import Any

import numpy as np

from ...._support.types import Floats
from .stateful import State, Stateful
from .values import as_floats, as_vector, flag, is_logical, number, require_finite, whole

# These are NumPy's names for the types 1 to 9 of Hyndman and Fan (1996).
_QUANTILE_TYPES = (
    *("inverted_cdf", "averaged_inverted_cdf", "closest_observation", "interpolated_inverted_cdf"),
    *("hazen", "weibull", "linear", "median_unbiased", "normal_unbiased"),
)


def _pooled(*values: Any, na_rm: Any) -> Floats:
    pool = np.concatenate([as_floats(value).ravel() for value in values])
    if flag("na.rm", na_rm):
        pool = pool[~np.isnan(pool)]
    if len(pool) == 0:
        raise ValueError("there is no value to summarise")
    return pool


def of_all_arguments(summary: Callable[[Floats], Any]) -> Callable[..., Any]:
    """R's `min(z, 0)` is the least of z and 0, where NumPy's second argument is an axis."""
    return lambda x, *others, na_rm=False: summary(_pooled(x, *others, na_rm=na_rm))


def mean(x: Any, trim: Any = 0, na_rm: Any = False) -> Any:
    pool = _pooled(x, na_rm=na_rm)
    share = number("trim", trim)
    if share >= 0.5:
        return np.median(pool)
    if share > 0 and not np.isnan(pool).any():
        n_trimmed = int(len(pool) * share)
        pool = np.sort(pool)[n_trimmed : len(pool) - n_trimmed]
    # With extended precision, as in R, a row that equals the mean is not above it by rounding.
    return np.float64(pool.mean(dtype=np.longdouble))


def median(x: Any, na_rm: Any = False) -> Any:
    return np.median(_pooled(x, na_rm=na_rm))


def var(x: Any, *, na_rm: Any = False) -> Any:
    return sd(as_vector(x), na_rm) ** 2


def sd(x: Any, na_rm: Any = False) -> Any:
    pool = _pooled(x, na_rm=na_rm)
    return pool.std(ddof=1) if len(pool) > 1 else np.nan


def quantile(
    x: Any,
    probs: Any = (0, 0.25, 0.5, 0.75, 1),
    na_rm: Any = False,
    names: Any = True,
    type: Any = 7,
) -> Any:
    pool = require_finite("x", _pooled(x, na_rm=na_rm))
    probs = as_floats(probs)
    flag("names", names)
    if probs.ndim > 1 or not ((probs >= 0) & (probs <= 1)).all():
        raise ValueError("probs must be from 0 to 1")
    method: Any = _QUANTILE_TYPES[whole("type", type, 1, 9) - 1]
    if method != "linear":
        return np.quantile(pool, probs, method=method)
    # NumPy rounds otherwise, which would put a row that lies on a break on the wrong side of it.
    position = 1 + (len(pool) - 1) * probs
    below, above = np.sort(pool)[np.array([np.floor(position), np.ceil(position)], np.intp) - 1]
    weight = position % 1
    return np.where(below == above, below, (1 - weight) * below + weight * above)[()]


def _learn_scale(x: Any, center: Any = True, scale: Any = True, ddof: Any = 1) -> State:
    table = require_finite("x", as_floats(x)).reshape(len(x), -1)
    width = table.shape[1]
    shift = table.mean(axis=0) * flag("center", center) if is_logical(center) else center
    shift = _for_each_column("center", shift, width)
    if not is_logical(scale):
        divisor = _for_each_column("scale", scale, width)
    elif flag("scale", scale):
        divisor = np.sqrt(((table - shift) ** 2).sum(axis=0) / (len(x) - number("ddof", ddof)))
        if is_logical(center) and center:  # A constant's mean is rounded, so its spread is not 0.
            divisor[np.ptp(table, axis=0) == 0] = 0
    else:
        divisor = np.ones(width)
    if not (np.isfinite(divisor) & (divisor != 0)).all():
        raise ValueError("its scale is 0 or not finite, as for a constant column")
    return {"center": shift, "scale": divisor}


def _for_each_column(name: str, given: Any, width: int) -> Floats:
    values = require_finite(name, as_floats(given).ravel())
    if len(values) not in (1, width):
        raise ValueError(f"{name} must be TRUE, FALSE, or one number for each column")
    return np.resize(values, width)


def _apply_scale(x: Any, *, center: Floats, scale: Floats) -> Floats:
    return (as_floats(x) - center) / scale


scale = Stateful(_learn_scale, _apply_scale)
center = Stateful(lambda x: _learn_scale(x, scale=False), _apply_scale)
