"""One column of a frame: numbers, or a factor."""

import re
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from decimal import Decimal
from numbers import Real
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray

from ..._support.types import Bools, Ints

_NUMBER = re.compile(r"\s*[-+(]?[$€£¥]?\s*(\d[\d,.' ]*|\.\d+)([eE][-+]?\d+)?\s*[%)$€£]?\s*")


@dataclass(frozen=True, eq=False)
class Factor:
    levels: tuple[Any, ...]
    codes: Ints  # -1 where missing.
    declared: bool  # By the caller's own choice, and not just because it holds text.
    ordered: bool = False  # Whether the caller declared that the levels rank, lowest first.

    def __len__(self) -> int:
        return len(self.codes)

    def __getitem__(self, rows: Any) -> "Factor":
        part = replace(self, codes=self.codes[rows])
        return part if self.declared else part._without_unused_levels()

    def __array__(self, dtype: Any = None, copy: Any = None) -> NDArray[Any]:
        numeric = all(isinstance(level, Real) for level in self.levels)
        levels = [*self.levels, *([np.nan] if (self.codes < 0).any() else [])]
        table = np.array(levels) if numeric else np.fromiter(levels, object, len(levels))
        return np.asarray(table[self.codes], dtype)

    def _without_unused_levels(self) -> "Factor":
        used = np.flatnonzero(np.bincount(self.codes + 1, minlength=len(self.levels) + 1)[1:])
        return self.relevelled(used.tolist())

    def relevelled(self, order: list[int]) -> "Factor":
        places = np.full(len(self.levels) + 1, -1, np.int32)
        places[order] = np.arange(len(order))
        return replace(self, levels=tuple(self.levels[i] for i in order), codes=places[self.codes])

    def sorted(self) -> "Factor":
        key = level_name if len({isinstance(v, str) for v in self.levels}) > 1 else lambda v: v
        return self.relevelled(sorted(range(len(self.levels)), key=lambda i: key(self.levels[i])))


Column: TypeAlias = Factor | NDArray[Any]


def level_name(level: Any) -> str:
    """The same for 6, 6.0 and "6", which is how one level arrives from different readers."""
    if isinstance(level, (float, np.floating)) and float(level).is_integer():
        return str(int(level))
    return str(level)


def places_among(found: Iterable[Any], levels: Sequence[Any]) -> list[int]:
    """Where each of `found` is among the levels of a fit, or -1."""
    places = {level_name(level): place for place, level in enumerate(levels)}
    places |= {level: place for place, level in enumerate(levels)}
    return [places.get(level, places.get(level_name(level), -1)) for level in found]


def is_missing(value: Any) -> bool:
    try:
        return value is None or bool(value != value)
    except TypeError:  # pandas.NA
        return True


def missing_rows(column: Column) -> Bools:
    if isinstance(column, Factor):
        return column.codes < 0
    return np.isnan(column)


def from_distinct(name: str, values: list[Any], codes: Ints) -> Column:
    """A column of Python objects, given as its distinct values and each row's place among them."""
    if values and all(isinstance(value, (bool, np.bool_)) for value in values):
        return Factor((False, True), np.array([*map(int, values), -1], np.int8)[codes], True)
    if all(isinstance(value, (Real, Decimal)) for value in values):
        return np.array([*map(float, values), np.nan])[codes]
    for value in values:
        if not isinstance(value, (str, Real)):
            raise unusable(name, type(value).__name__)
    return Factor(tuple(values), codes, False).sorted()


def from_array(name: str, values: NDArray[Any]) -> Column:
    if values.dtype.kind in "iuf":
        return values
    if values.dtype.kind == "b":
        return Factor((False, True), values.astype(np.int8), True)
    if values.dtype.kind not in "OUT":
        raise unusable(name, values.dtype)
    places: dict[Any, int] = {}
    codes = [-1 if is_missing(v) else places.setdefault(v, len(places)) for v in values.tolist()]
    return from_distinct(name, list(places), np.array(codes, np.intp))


def as_factor(column: Column) -> Factor:
    if isinstance(column, Factor):
        return replace(column, declared=True)
    levels = np.unique(column[~np.isnan(column)])
    codes = np.where(np.isnan(column), -1, np.searchsorted(levels, column))
    return Factor(tuple(levels.tolist()), codes, True)


def as_numbers(name: str, column: Column) -> NDArray[np.float64]:
    values = np.asarray(column)
    if values.dtype.kind not in "biuf":
        raise ValueError(f"column {name!r} must hold numbers, as it did in the fit, but holds text")
    return values.astype(np.float64, copy=False)


def unusable(name: str, kind: object) -> ValueError:
    return ValueError(
        f"column {name!r} holds {kind}, which is neither a number nor a label: convert it, or "
        "leave it out"
    )


def refuse_doubtful_text(name: str, factor: Factor) -> None:
    """Text that was probably never meant as a factor."""
    if factor.declared:
        return
    advice = "If it is a factor, say so with a categorical type or with factor() in a formula"
    counts = np.bincount(factor.codes, minlength=len(factor.levels))
    numeric = np.array([bool(_NUMBER.fullmatch(level_name(level))) for level in factor.levels])
    if 2 * counts[numeric].sum() > len(factor):
        odd = [level for level, fits in zip(factor.levels, numeric, strict=True) if not fits]
        raise ValueError(
            f"column {name!r} is text, such as {(odd or factor.levels)[0]!r}, but mostly looks "
            f"like numbers: convert it. {advice}"
        )
    if len(factor.levels) > max(0.9 * len(factor), 1):
        raise ValueError(
            f"column {name!r} has {len(factor.levels)} levels in {len(factor)} rows, like a name "
            f"or an id: leave it out. {advice}"
        )
