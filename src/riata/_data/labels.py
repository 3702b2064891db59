"""Labels of any type: classes and fold ids."""

from typing import Any

import numpy as np

from .._support.types import Ints, Labels
from .frames.columns import Factor, is_missing
from .numbers import as_array, one_per_row


def as_labels(name: str, values: Any, n_rows: int) -> tuple[Labels, Ints]:
    """The distinct labels, in their declared order or sorted, and each row's place among them."""
    labels = one_per_row(name, as_array(name, values), n_rows)
    if labels.dtype.kind in "SU" and isinstance(values, (list, tuple)):
        labels = np.array(values, dtype=object).reshape(n_rows)  # NumPy would spell out a NaN.
    if labels.dtype == object:
        items = labels.tolist()
        distinct = dict.fromkeys(items)
        for label in distinct:
            if is_missing(label):
                row = next(i for i, item in enumerate(items) if item is label)
                raise ValueError(f"{name} has a missing value in row {row}")
        try:
            places = {label: place for place, label in enumerate(sorted(distinct))}
        except TypeError as error:
            raise ValueError(f"{name} mixes labels of different types") from error
        levels = np.fromiter(places, object, len(places))
        codes = np.fromiter(map(places.__getitem__, items), np.intp, n_rows)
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


def declared_levels(values: Any) -> list[Any] | None:
    """The categories of a pandas categorical or a polars enum."""
    if isinstance(values, Factor):
        return list(values.levels)
    categories = getattr(getattr(values, "dtype", None), "categories", None)
    return (
        categories.to_list() if categories is not None and hasattr(categories, "to_list") else None
    )
