"""One column of a frame: numbers, or a factor."""

import string
import unicodedata
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from decimal import Decimal
from numbers import Real
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ..._support.types import Ints

# A spreadsheet shows these as plain spaces, or not at all.
_NO_BREAK_SPACES = str.maketrans("\u00a0\u2007\u202f", "   ")
_PADDING = string.whitespace + "\0\x85\u2028\u2029\u205f\u3000\ufeff"
_PADDING += "".join(map(chr, range(0x2000, 0x200C)))  # These are spaces of set widths.


@dataclass(frozen=True, eq=False)
class Factor:
    levels: tuple[Any, ...]
    codes: Ints  # A missing value has -1.
    declared: bool  # It is true if the caller made it a factor, and false if it merely holds text.
    ordered: bool = False  # It is true if the caller declared that the levels rank, lowest first.

    def __len__(self) -> int:
        return len(self.codes)

    def __getitem__(self, rows: Any) -> Factor:
        part = replace(self, codes=self.codes[rows])
        return part if self.declared else part.without_unused_levels()

    def __array__(self, dtype: Any = None, copy: Any = None) -> NDArray[Any]:
        numeric = all(isinstance(level, Real) for level in self.levels)
        levels = [*self.levels, *([np.nan] if (self.codes < 0).any() else [])]
        table = np.array(levels) if numeric else np.fromiter(levels, object, len(levels))
        return np.asarray(table[self.codes], dtype)

    def without_unused_levels(self) -> Factor:
        used = np.flatnonzero(np.bincount(self.codes[self.codes >= 0]))
        return self.relevelled(used.tolist())

    def relevelled(self, order: list[int]) -> Factor:
        places = np.full(len(self.levels) + 1, -1, np.int32)
        places[order] = np.arange(len(order))
        return replace(self, levels=tuple(self.levels[i] for i in order), codes=places[self.codes])

    def tidied(self) -> Factor:
        """With one level for each text that `tidy` leaves. Only the levels are looked at."""
        texts = tuple(map(tidy, self.levels))
        if texts == self.levels:
            return self
        places = {text: place for place, text in enumerate(dict.fromkeys(texts))}
        recoded = np.array([*map(places.__getitem__, texts), -1], np.int32)
        merged = replace(self, levels=tuple(places), codes=recoded[self.codes])
        return merged if self.declared else merged.sorted()

    def sorted(self) -> Factor:
        key = level_name if len({isinstance(v, str) for v in self.levels}) > 1 else lambda v: v
        return self.relevelled(sorted(range(len(self.levels)), key=lambda i: key(self.levels[i])))


type Column = Factor | NDArray[Any]


def tidy(level: Any) -> Any:
    """Text without surrounding spaces, in Unicode's composed form (NFC)."""
    if not isinstance(level, str):
        return level
    if not level.isascii():
        level = unicodedata.normalize("NFC", level).translate(_NO_BREAK_SPACES)
    return level.strip(_PADDING)


def level_name(level: Any) -> str:
    """The same for 6, 6.0 and "6", which is how one level arrives from different readers."""
    if isinstance(level, (float, np.floating)) and float(level).is_integer():
        return str(int(level))
    return str(level)


def places_among(found: Iterable[Any], levels: Sequence[Any]) -> list[int]:
    """Where each of `found` is among the levels of a fit, or -1. An exact match comes first."""
    exact = {level_name(level): place for place, level in enumerate(levels)}
    near = {tidy(name): place for name, place in reversed(exact.items())}
    near |= {name: place for name, place in exact.items() if name in near}
    exact |= {level: place for place, level in enumerate(levels)}
    places = []
    for level in found:
        name = level_name(level)
        places.append(exact.get(level, exact.get(name, near.get(tidy(name), -1))))
    return places


def is_missing(value: Any) -> bool:
    try:
        return value is None or value is np.ma.masked or bool(value != value)
    except TypeError:  # It is pandas.NA.
        return True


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
    if values.dtype.kind not in "OSUT":
        raise unusable(name, values.dtype)
    distinct, codes = distinct_objects(name, values)
    if values.dtype.kind == "S":  # NumPy's readers give a structured array's text so.
        distinct = [text.decode(errors="backslashreplace") for text in distinct]
    return from_distinct(name, distinct, codes)


def distinct_objects(name: str, values: NDArray[Any]) -> tuple[list[Any], Ints]:
    """The distinct values that are not missing, and each row's place among them or -1."""
    items = values.tolist()
    try:
        places = dict.fromkeys(items, -1)
    except TypeError:
        if not any(item is np.ma.masked for item in items):
            raise unusable(name, "collections") from None
        items = [None if item is np.ma.masked else item for item in items]
        return distinct_objects(name, np.fromiter(items, object, len(items)))
    distinct = [value for value in places if not is_missing(value)]
    places |= {value: place for place, value in enumerate(distinct)}
    return distinct, np.fromiter(map(places.__getitem__, items), np.intp, len(items))


def as_factor(column: Column) -> Factor:
    if isinstance(column, Factor):
        return replace(column, declared=True)
    levels = np.unique(column[~np.isnan(column)])
    codes = np.where(np.isnan(column), -1, np.searchsorted(levels, column))
    return Factor(tuple(levels.tolist()), codes, True)


def as_numbers(name: str, column: Column) -> NDArray[np.float64]:
    values = np.asarray(column)
    if values.dtype.kind not in "biuf":
        raise ValueError(f"column {name!r} must hold numbers, but holds text")
    return values.astype(np.float64, copy=False)


def unusable(name: str, kind: object) -> ValueError:
    return ValueError(
        f"column {name!r} holds {kind}, which is neither a number nor a label: convert it, or "
        "leave it out"
    )
