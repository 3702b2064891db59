"""The values that pass between a formula's functions, and the checks of their options.

A value is a constant, an array of numbers, an array of booleans or a `Factor`. What R would call NA
is NaN, or a factor's code -1. A logical value that has an NA is an array of 0, 1 and NaN.
"""

from collections.abc import Sequence
from numbers import Real
from typing import Any

import numpy as np

from ...._support.types import Floats, Ints
from ..columns import Factor, as_factor, from_array, level_name, places_among

MOST_PIECES = 1000  # More pieces of a basis or a cut are a slip, and would exhaust memory.


def as_numpy(value: Any) -> Any:
    """A value as NumPy sees it. Integers become floats, which do not wrap around."""
    if not isinstance(value, (Factor, np.ndarray)):
        return value
    array = np.asarray(value)
    return array.astype(np.float64) if array.dtype.kind in "iuf" else array


def is_labelled(value: Any) -> bool:
    """Whether it is a factor or text."""
    return isinstance(value, Factor) or np.asarray(value).dtype.kind in "OSUT"


def is_logical(value: Any) -> bool:
    return not isinstance(value, Factor) and np.asarray(value).dtype == np.bool_


def refuse_labels(*values: Any) -> None:
    """R does no arithmetic on a factor, since either its labels or its codes could be meant."""
    for value in values:
        if isinstance(value, Factor) and value.declared:
            raise TypeError(
                "a factor is not a number: write as.numeric(f) for its codes, or "
                "as.numeric(as.character(f)) for its labels"
            )
        if is_labelled(value):
            raise TypeError("text is not a number")


def refuse_recycling(*values: Any) -> None:
    """R lays a vector down a matrix's columns, and NumPy lays it along the rows."""
    if {1, 2} <= {1 if isinstance(value, Factor) else np.ndim(value) for value in values}:
        raise ValueError("it mixes several columns with one: write an interaction, as in a:b")


def as_floats(value: Any) -> Floats:
    array = np.asarray(value)
    if array.dtype.kind not in "biuf":
        raise TypeError("text is not a number")
    return array.astype(np.float64, copy=False)


def as_vector(value: Any) -> Floats:
    array = as_floats(value)
    if array.ndim == 0 or array.shape[1:] not in ((), (1,)):
        raise ValueError("x must be one column")
    return array.ravel()


def require_finite(name: str, values: Floats) -> Floats:
    if not np.isfinite(values).all():
        raise ValueError(f"{name} must be finite, but holds {values[~np.isfinite(values)][0]}")
    return values


def as_levels(value: Any) -> Factor:
    """Any value as a factor. A constant becomes a factor of one row."""
    if isinstance(value, Factor):
        return value
    array = np.atleast_1d(value)
    if array.shape[1:] not in ((), (1,)):
        raise ValueError("several columns cannot be one factor")
    return as_factor(from_array("a formula's value", array.ravel()))


def as_text(value: Any) -> Factor:
    """R's `as.character`."""
    made = as_levels(value)
    names = ["FALSE", "TRUE"] if is_logical(value) else [*map(level_name, made.levels)]
    return Factor(tuple(names), made.codes, declared=False).sorted()


def recode(factor: Factor, levels: Sequence[Any]) -> Ints:
    """Each row's place among `levels`, or -1."""
    return np.array([*places_among(factor.levels, levels), -1], np.intp)[factor.codes]


def first_stray(factor: Factor, codes: Ints) -> Any:
    """The level of the first row that `recode` found no place for, or None."""
    strays = factor.codes[(codes < 0) & (factor.codes >= 0)]
    return factor.levels[strays[0]] if len(strays) else None


def ranks(value: Any, levels: Sequence[Any]) -> Floats:
    """Each row's place among `levels`, which must hold them all, counted from 1."""
    made = as_levels(value)
    codes = recode(made, levels)
    if (stray := first_stray(made, codes)) is not None:
        raise ValueError(f"{stray!r} is not among the levels {list(levels)[:10]}")
    return np.where(codes < 0, np.nan, codes + 1)


def flag(name: str, value: Any) -> bool:
    if not (isinstance(value, (Real, np.bool_)) and value in (0, 1)):
        raise ValueError(f"{name} must be TRUE or FALSE")
    return bool(value)


def number(name: str, value: Any) -> float:
    if is_labelled(value) or np.size(value) != 1:
        raise ValueError(f"{name} must be one number")
    return float(require_finite(name, as_floats(value).ravel())[0])


def whole(name: str, value: Any, least: int, most: int = MOST_PIECES) -> int:
    given = number(name, value)
    if not (given.is_integer() and least <= given <= most):
        raise ValueError(f"{name} must be a whole number from {least} to {most}, not {given:g}")
    return int(given)
