"""Functions that work on each row alone, and those that make short vectors."""

import functools
from collections.abc import Callable
from numbers import Real
from typing import Any

import numpy as np

from ...._support.types import Floats
from ..columns import Factor, level_name
from .operators import truth
from .values import (
    as_floats,
    as_numpy,
    as_text,
    flag,
    is_labelled,
    is_logical,
    number,
    recode,
    refuse_recycling,
    whole,
)

_LONGEST_SEQUENCE = 100_000
_STEP_SLACK = 1e-10  # A sequence includes an end that it misses by this share of a step.
_EXACT_LOGS = {2: np.log2, 10: np.log10}


def of_numbers(function: Callable[[Floats], Floats]) -> Callable[..., Floats]:
    return lambda x: function(as_floats(x))


def identity(x: Any) -> Any:
    return x if isinstance(x, Factor) else as_numpy(x)


def log(x: Any, base: Any = None) -> Floats:
    if base is None:
        return np.log(as_floats(x))
    if np.ndim(base) == 0 and base in _EXACT_LOGS:  # This makes log(1000, 10) exactly 3.
        return _EXACT_LOGS[base](as_floats(x))
    return np.log(as_floats(x)) / np.log(as_floats(base))


def round_(x: Any, digits: Any = 0) -> Floats:
    """The nearer of the two candidates as floats, and the even one if they tie, as in R 4."""
    x = as_floats(x)
    digits = whole("digits", digits, -300, 300)
    if digits == 0:
        return np.rint(x)
    size = np.abs(x)
    scale = 10.0**digits
    steps = np.floor(size * scale)
    below, above = steps / scale, np.ceil(size * scale) / scale
    down, up = size - below, above - size
    nearer = np.where((down < up) | ((down == up) & (steps % 2 == 0)), below, above)
    return np.copysign(np.where(steps < 1e15, nearer, size), x)  # A float has no more digits.


def pmin(x: Any, *others: Any, na_rm: Any = False) -> Floats:
    return _across(np.fmin if flag("na.rm", na_rm) else np.minimum, x, *others)


def pmax(x: Any, *others: Any, na_rm: Any = False) -> Floats:
    return _across(np.fmax if flag("na.rm", na_rm) else np.maximum, x, *others)


def _across(choose: np.ufunc, *values: Any) -> Floats:
    refuse_recycling(*values)
    return functools.reduce(choose, map(as_floats, values))


def ifelse(test: Any, yes: Any, no: Any) -> Any:
    refuse_recycling(test, yes, no)
    known = truth(test)
    if is_labelled(yes) or is_labelled(no):
        return _choose_labels(known, yes, no)
    if is_logical(yes) and is_logical(no) and not np.isnan(known).any():
        return np.where(known == 1, yes, no)
    return np.where(np.isnan(known), np.nan, np.where(known == 1, as_floats(yes), as_floats(no)))


def _choose_labels(known: Floats, yes: Any, no: Any) -> Factor:
    factors = [own for own in (yes, no) if isinstance(own, Factor) and own.declared]
    if any(all(isinstance(level, Real) for level in own.levels) for own in factors):
        raise TypeError(
            "a factor of numbers could give its codes or its labels: write as.numeric(f) or "
            "as.character(f)"
        )
    yes, no = as_text(yes), as_text(no)
    levels = sorted({*yes.levels, *no.levels})
    codes = np.select([known == 1, known == 0], [recode(yes, levels), recode(no, levels)], -1)
    return Factor(tuple(levels), codes, declared=False)[:]  # Taking rows drops unused text.


def cbind(*columns: Any, **named_columns: Any) -> Floats:
    given = [np.asarray(column, np.float64) for column in (*columns, *named_columns.values())]
    n_rows = max((len(column) for column in given if column.ndim), default=1)
    return np.column_stack([own if own.ndim else np.full(n_rows, own) for own in given])


def combine(*values: Any) -> Any:
    """R's `c`. Numbers among text become text."""
    parts = [np.ravel(value) for value in values]
    if any(map(is_labelled, parts)):
        parts = [np.array([*map(level_name, part.tolist())], str) for part in parts]
    return np.concatenate(parts) if parts else None


def seq(from_: Any, to: Any, by: Any = None, length_out: Any = None) -> Any:
    """R's `seq`, and its `from:to`."""
    start, stop = number("a sequence's start", from_), number("a sequence's end", to)
    if length_out is not None:
        if by is not None:
            raise ValueError("seq takes by or length.out, and not both")
        return np.linspace(start, stop, whole("length.out", length_out, 1, _LONGEST_SEQUENCE))
    step = np.copysign(1, stop - start) if by is None else number("by", by)
    if step == 0 or not 0 <= (stop - start) / step < _LONGEST_SEQUENCE:
        raise ValueError(f"a sequence must reach its end within {_LONGEST_SEQUENCE:,} steps")
    values = start + step * np.arange(int((stop - start) / step + _STEP_SLACK) + 1)
    return np.clip(values, min(start, stop), max(start, stop))
