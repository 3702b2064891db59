"""Finding missing values, and refusing or dropping their rows."""

from collections.abc import Mapping
from typing import Any

import numpy as np
from scipy import sparse

from .._support.types import Bools, Ints
from .frames.columns import Factor, is_missing


def missing_in(values: Any, n_rows: int) -> Bools:
    """By row. Whatever has the wrong shape or type is left for its own check to name."""
    missing = np.zeros(n_rows, np.bool_)
    if sparse.issparse(values):
        missing[values.indices[np.isnan(values.data)]] = True
    elif isinstance(values, Factor):
        missing = values.codes < 0
    elif np.ndim(values) and len(values) == n_rows:
        array = np.asarray(values, object if isinstance(values, (list, tuple)) else None)
        found = np.ma.getmaskarray(values) if np.ma.isMaskedArray(values) else False
        if array.dtype == object:
            found = found | np.reshape(list(map(is_missing, array.flat)), array.shape)
        elif array.dtype.kind == "f":
            found = found | np.isnan(array)
        missing |= np.broadcast_to(found, array.shape).any(axis=tuple(range(1, array.ndim)))
    return missing


def refuse_missing(missing: Mapping[str, Bools], advice: str) -> None:
    counts = [f"{name!r} ({rows.sum()})" for name, rows in missing.items() if rows.any()]
    if counts:
        more = f" and {len(counts) - 20} more columns" if len(counts) > 20 else ""
        raise ValueError(f"values are missing in {', '.join(counts[:20])}{more}: {advice}")


def refuse_missing_rows(missing: Mapping[str, Bools]) -> None:
    refuse_missing(missing, "fill them in, or pass missing='drop' to leave those rows out")


def complete_rows(missing: Mapping[str, Bools], policy: str) -> Ints | None:
    """The rows to keep, or None for all of them."""
    if policy == "error":
        refuse_missing_rows(missing)
    if not any(rows.any() for rows in missing.values()):
        return None
    kept = np.flatnonzero(~np.logical_or.reduce(list(missing.values())))
    if len(kept) == 0:
        refuse_missing(missing, "no row is complete")
    return kept


def take_rows(name: str, values: Any, rows: Ints | None, n_rows: int) -> Any:
    """These rows of a per-row argument, keeping any declared order of its labels."""
    if rows is None or values is None:
        return values
    if not sparse.issparse(values) and (np.ndim(values) == 0 or len(values) != n_rows):
        raise ValueError(f"{name} must have one value for each of the {n_rows} rows of X")
    if isinstance(values, (list, tuple)):
        return [values[row] for row in rows]
    return getattr(values, "iloc", values)[rows]
