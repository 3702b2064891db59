"""Labels of any type: classes, strata and fold ids."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from .._support.types import Ints, Labels
from .frames.columns import Factor, distinct_objects, level_name, places_among, tidy
from .numbers import as_array, one_per_row


class DeclaredLabels(np.ndarray[Any, Any]):
    """An array that any library can read, and that still tells a fit its declared `levels`."""

    levels: list[Any] | None = None

    @classmethod
    def of(cls, labels: Labels, levels: list[Any]) -> DeclaredLabels:
        declared = labels.view(cls)
        declared.levels = levels
        return declared


def as_labels(name: str, values: Any, n_rows: int) -> tuple[Labels, Ints]:
    """The distinct labels, in their declared order or tidied and sorted, and each row's place."""
    levels, codes = verbatim_labels(name, values, n_rows)
    if levels.dtype.kind not in "OUT" or declared_levels(values) is not None:
        return levels, codes
    tidied = list(map(tidy, levels.tolist()))
    if tidied == levels.tolist():
        return levels, codes
    kind = object if levels.dtype == object else str
    levels, places = np.unique(np.array(tidied, kind), return_inverse=True)
    return levels, places[codes]


def verbatim_labels(name: str, values: Any, n_rows: int) -> tuple[Labels, Ints]:
    """As `as_labels`, with text as it is spelt."""
    if isinstance(values, Factor):
        _require_complete(name, one_per_row(name, values.codes, n_rows))
        if not values.declared and len({isinstance(own, str) for own in values.levels}) > 1:
            raise ValueError(f"{name} mixes labels of different types")
        used = values.without_unused_levels()
        return np.asarray(Factor(used.levels, np.arange(len(used.levels)), True)), used.codes
    labels = one_per_row(name, as_array(name, values), n_rows)
    if labels.dtype.kind in "SU" and isinstance(values, (list, tuple)):
        labels = np.array(values, dtype=object).reshape(n_rows)  # NumPy would spell out a NaN.
    if labels.dtype.kind in "OT":
        levels, codes = _sorted_objects(name, labels)
    else:
        if labels.dtype.kind in "fmM" and not np.isfinite(labels).all():
            row = int(np.argmin(np.isfinite(labels)))
            raise ValueError(f"{name} is not finite: row {row} is {labels[row]}")
        levels = np.unique(labels)
        codes = np.searchsorted(levels, labels)
    declared = declared_levels(values)
    if declared is None:
        return levels, codes
    order = np.argsort([declared.index(level) for level in levels])
    return levels[order], np.argsort(order)[codes]


def _sorted_objects(name: str, labels: Labels) -> tuple[Labels, Ints]:
    distinct, codes = distinct_objects(name, labels)
    _require_complete(name, codes)
    try:
        order = sorted(range(len(distinct)), key=distinct.__getitem__)
    except TypeError as error:
        raise ValueError(f"{name} mixes labels of different types") from error
    return np.fromiter(distinct, object, len(distinct))[order], np.argsort(order)[codes]


def _require_complete(name: str, codes: Ints) -> None:
    if (codes < 0).any():
        raise ValueError(f"{name} has a missing value in row {np.argmax(codes < 0)}")


def declared_levels(values: Any) -> list[Any] | None:
    """The categories of a factor whose caller declared it one."""
    if isinstance(values, Factor):
        return list(values.levels) if values.declared else None
    if isinstance(values, DeclaredLabels):
        return values.levels
    categories = getattr(getattr(values, "dtype", None), "categories", None)
    return (
        categories.to_list() if categories is not None and hasattr(categories, "to_list") else None
    )


def spelt_as(known: Labels, name: str, values: Any, n_rows: int) -> Factor:
    """Labels with the spelling and the order of a fit's. Any that it lacks come after those."""
    found, codes = verbatim_labels(name, values, n_rows)
    levels = known.tolist()
    places = places_among(found.tolist(), levels)
    others: dict[Any, int] = {}
    for k, label in enumerate(found.tolist()):
        if places[k] < 0:
            places[k] = len(levels) + others.setdefault(tidy(label), len(others))
    return Factor((*levels, *others), np.array(places, np.intp)[codes], True)


def crossed(factors: Sequence[Factor]) -> Factor:
    """The combinations that occur, each named by its levels with commas between them."""
    if len(factors) == 1:
        return factors[0]
    combinations, codes = np.unique(
        np.column_stack([factor.codes for factor in factors]), axis=0, return_inverse=True
    )
    if (combinations < 0).any():
        raise ValueError("strata has a missing value")
    levels = tuple(
        ", ".join(level_name(own.levels[code]) for own, code in zip(factors, row, strict=True))
        for row in combinations
    )
    if len(set(levels)) < len(levels):
        raise ValueError("strata: commas in the levels give two combinations the same name")
    return Factor(levels, codes.ravel(), True)
