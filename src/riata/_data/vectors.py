"""Per-row arguments, such as y, weights and folds, in whatever form they come."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from .._support.caller import warn
from .._support.spelling import nearest_hint
from .frames.frame import Frame, as_frame
from .frames.libraries import as_column, is_from
from .labels import DeclaredLabels


class NamedColumns(np.ndarray[Any, Any]):
    """Several columns of y or of an offset, whose rows can be taken without losing the names."""

    columns: Sequence[Any]

    def __array_finalize__(self, parent: Any) -> None:
        self.columns = getattr(parent, "columns", ())

    def __reduce__(self) -> Any:
        return named_columns, (np.asarray(self), self.columns)


def named_columns(values: Any, labels: Sequence[Any]) -> NamedColumns:
    named = values.view(NamedColumns)
    named.columns = labels
    return named


def read_vectors(vectors: Mapping[str, Any], X: Any) -> dict[str, Any]:
    """By role, from a column's name or from values, as something whose rows can be taken.

    X is the Frame that they go with, or whatever else has their rows.
    """
    if all(map(_is_plain, vectors.values())):
        return dict(vectors)
    frame = X if isinstance(X, Frame) else None
    vectors = {
        role: given.compute() if hasattr(given, "__dask_graph__") else given
        for role, given in vectors.items()
    }
    indexes = {role: index_of(given) for role, given in vectors.items()}
    require_aligned({"X": index_of(X) if frame is None else frame.index} | indexes)
    return {role: _read_vector(role, given, frame) for role, given in vectors.items()}


def _is_plain(given: Any) -> bool:
    return given is None or (type(given) is np.ndarray and given.dtype.names is None)


def _read_vector(role: str, given: Any, frame: Frame | None) -> Any:
    if isinstance(given, str):
        if frame is None or given not in frame:
            raise ValueError(
                f"{role} names {given!r}, which is not a column of a frame"
                + nearest_hint(given, () if frame is None else frame.names)
            )
        return frame.column(given)
    if given is None or isinstance(given, (list, tuple, NamedColumns, DeclaredLabels)):
        return given
    if is_from("pyarrow", given, "Array", "ChunkedArray") and given.type.num_fields == 0:
        is_time = is_from("pyarrow", given.type, "TimestampType") or "date" in str(given.type)
        return np.asarray(given) if is_time else as_column(role, given)
    if is_from("polars", given, "Series"):
        return as_column(role, given) if hasattr(given.dtype, "categories") else given
    if _is_survival_record(given) or (own := as_frame(given)) is None:
        return given
    if len(own.names) == 1:
        return _read_vector(role, own.values_at(0), None)
    try:
        return named_columns(own.numbers_at(list(range(len(own.names)))), own.labels)
    except ValueError as error:
        raise ValueError(f"{role}: {error}") from error


def _is_survival_record(given: Any) -> bool:
    """As scikit-survival has y: the Cox family finds the event by its type."""
    fields = given.dtype.fields if isinstance(given, np.ndarray) else None
    return bool(fields and len(fields) > 1 and any(own[0].kind == "b" for own in fields.values()))


def index_of(values: Any) -> Any:
    return values.index if is_from("pandas", values, "Series", "DataFrame") else None


def require_aligned(indexes: Mapping[str, Any]) -> None:
    """Rows go by position, which pandas users would not expect of the same index reordered."""
    known = [(role, index) for role, index in indexes.items() if index is not None]
    for role, other in known[1:]:
        owner, index = known[0]
        if len(other) == len(index) and not other.equals(index) and other.isin(index).all():
            raise out_of_order(role, owner)


def out_of_order(role: str, owner: str) -> ValueError:
    return ValueError(
        f"{role} has {owner}'s index in another order: reindex it, or pass its values as an array "
        "to match rows by position"
    )


def column_names(values: Any) -> tuple[str, ...]:
    """Those of several columns, if they have any."""
    names = tuple(map(str, getattr(values, "columns", ())))
    return names if len(set(names)) == len(names) > 1 else ()


def in_order(role: str, values: Any, names: Sequence[str]) -> Any:
    """Named columns in the order of a fit's `names`. Others go by position."""
    own = column_names(values)
    if not own or not names or own == tuple(names):
        return values
    if set(names) <= set(own):
        places = [own.index(name) for name in names]
        return named_columns(np.asarray(values)[:, places], [values.columns[j] for j in places])
    if own == tuple(map(str, range(len(own)))):  # pandas numbers the columns that nobody named.
        return values
    differ = f"{role} has the columns {list(own)}, but the fit's are {list(names)}"
    if set(names).isdisjoint(own):
        warn(f"{differ}, so they are taken by position. Pass an array if that is meant")
        return values
    raise ValueError(f"{differ}: rename them, or pass an array to match them by position")
