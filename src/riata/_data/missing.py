"""Finding missing values, and refusing or dropping their rows."""

from collections import Counter
from collections.abc import Callable, Iterable, Mapping
from typing import Any

import numpy as np
from scipy import sparse

from .._core.tuning import TUNING
from .._support.caller import warn
from .._support.types import Bools, Ints, Matrix
from .frames.columns import Factor, is_missing
from .frames.frame import Frame
from .numbers import as_array

FILL_OR_DROP = "fill them in, or pass missing='drop' to leave those rows out"
_MOST_LISTED = 20
_MOST_BLAMED = 5


def missing_in(values: Any, n_rows: int) -> Bools:
    """By row. Whatever has the wrong shape or type is left for its own check to name."""
    missing = np.zeros(n_rows, np.bool_)
    if sparse.issparse(values):
        entries = values.tocoo()
        missing[entries.row[np.isnan(entries.data) & (entries.row < n_rows)]] = True
    elif isinstance(values, Factor):
        missing = values.codes < 0 if len(values) == n_rows else missing
    elif (isinstance(values, (list, tuple)) or np.ndim(values)) and len(values) == n_rows:
        found = _missing_entries(values)
        missing |= found.any(axis=tuple(range(1, found.ndim)))
    return missing


def _missing_entries(values: Any) -> Bools:
    if hasattr(values, "isna"):
        return np.asarray(values.isna())
    array = np.asarray(values, object if isinstance(values, (list, tuple)) else None)
    if array.dtype.names:
        return np.logical_or.reduce([_missing_entries(values[own]) for own in array.dtype.names])
    found = np.ma.getmaskarray(values if np.ma.isMaskedArray(values) else array)
    if array.dtype.kind in "OT":
        return found | np.reshape(list(map(is_missing, array.flat)), array.shape).astype(np.bool_)
    return found | np.isnan(array) if array.dtype.kind in "fmM" else found


class Gaps:
    """Which rows lack a value, and how many each column lacks."""

    def __init__(self, n_rows: int) -> None:
        self.rows = np.zeros(n_rows, np.bool_)
        self.counts: dict[str, int] = {}

    def add(self, name: str, values: Any) -> None:
        missing = missing_in(values, len(self.rows))
        if missing.any():
            self.rows |= missing
            self.counts[name] = int(missing.sum())

    def add_matrix(
        self,
        matrix: Matrix,
        names: Callable[[Iterable[int]], list[str]],
        columns: Ints | None = None,
    ) -> None:
        """Of these columns, or of all."""
        with np.errstate(all="ignore"):  # One sum finds the few columns that are worth a look.
            suspects = np.flatnonzero(np.isnan(matrix.sum(axis=0)))
        if columns is not None:
            suspects = np.intersect1d(suspects, columns)
        for column, name in zip(suspects, names(suspects), strict=True):
            if not sparse.issparse(matrix):
                self.add(name, matrix[:, column])
                continue
            entries = slice(*matrix.indptr[column : column + 2])
            rows = matrix.indices[entries][np.isnan(matrix.data[entries])]
            if len(rows):
                self.rows[rows] = True
                self.counts[name] = len(rows)

    def add_columns(self, frame: Frame, names: list[str]) -> None:
        places = frame.places(names)
        if len(places) > TUNING.max_frame_columns_read_singly and frame.are_numeric(places):
            self.add_matrix(frame.numbers_at(places), lambda own: [names[j] for j in own])
            return
        for name, place in zip(names, places, strict=True):
            self.add(name, frame.column_at(place))

    def refuse(self, advice: str) -> None:
        if self.counts:
            raise ValueError(
                f"values are missing in {_listed(self.counts, _MOST_LISTED)}: {advice}"
            )

    def complete_rows(self, policy: str) -> Ints | None:
        """The rows to keep, or None for all of them."""
        if policy == "error":
            self.refuse(FILL_OR_DROP)
        if not self.counts:
            return None
        if self.rows.all():
            self.refuse("no row is complete")
        warn_if_most_are_dropped(int(self.rows.sum()), len(self.rows), self.counts)
        return np.flatnonzero(~self.rows)


def warn_if_most_are_dropped(n_dropped: int, n_rows: int, counts: Mapping[str, int]) -> None:
    if 2 * n_dropped > n_rows:
        warn(
            f"missing='drop' leaves out {n_dropped} of the {n_rows} rows, and the rest may not be "
            f"like them. Most values are missing in "
            f"{_listed(dict(Counter(counts).most_common()), _MOST_BLAMED)}: fill them in, or leave "
            "out such columns"
        )


def _listed(counts: Mapping[str, int], most: int) -> str:
    listed = ", ".join(f"{name!r} ({count})" for name, count in list(counts.items())[:most])
    return listed + (f" and {len(counts) - most} more columns" if len(counts) > most else "")


def masked_as_missing(X: Any) -> Any:
    if not np.ma.isMaskedArray(X) or not np.ma.is_masked(X):
        return X
    return np.ma.filled(X if X.dtype.kind in "fO" else X.astype(np.float64), np.nan)


def take_rows(name: str, values: Any, rows: Ints | None, n_rows: int) -> Any:
    """These rows of a per-row argument, keeping any declared order of its labels."""
    if rows is None or values is None:
        return values
    is_sequence = isinstance(values, (list, tuple, Factor))
    shape = (len(values),) if is_sequence else np.shape(values)
    if shape[:1] != (n_rows,):
        raise ValueError(f"{name} must have one value for each of the {n_rows} rows of X")
    if isinstance(values, (list, tuple)):
        return [values[row] for row in rows]
    if isinstance(values, range) or sparse.issparse(values):
        return as_array(name, values)[rows]
    return getattr(values, "iloc", values)[rows]
