"""What scikit-learn's own checks of X, y and the weights would pass over in silence."""

from collections.abc import Mapping
from typing import Any, NamedTuple

import numpy as np

from .._data.frames.columns import Factor, tidy
from .._data.frames.frame import Frame, as_frame, row_as_frame
from .._data.frames.libraries import is_from
from .._data.labels import as_labels, declared_levels, verbatim_labels
from .._data.missing import missing_in
from .._data.numbers import as_array, row_weights
from .._data.vectors import index_of, read_vectors, require_aligned
from .._support.caller import warn
from .._support.types import Floats, Labels


class Features(NamedTuple):
    X: Any
    frame: Frame | None  # If it has named columns.
    is_read: bool  # If so, X was taken from a frame here, and scikit-learn sees no names.


def in_memory(values: Any) -> Any:
    return values.compute() if hasattr(values, "__dask_graph__") else values


def read_features(X: Any, names: list[str] | None = None) -> Features:
    """A pandas frame is left to scikit-learn's rule, which refuses columns in another order.
    Any other frame gives the columns with these `names`, or all of them."""
    X = in_memory(X)
    is_row = names is not None and is_from("pandas", X, "Series")
    frame = row_as_frame(X, set(names or ())) if is_row else as_frame(X)
    if frame is None:
        return Features(_unmasked("X", X), None, False)
    if is_from("pandas", X, "DataFrame"):
        places = [j for j, dtype in enumerate(X.dtypes) if dtype.name == "category"]
        _refuse_categories(frame, places)
        return Features(X, frame, False)
    places = list(range(len(frame.names))) if names is None else frame.places(names)
    if not frame.are_numeric(places):
        _refuse_categories(frame, places)
    return Features(frame.numbers_at(places), frame, True)


def _refuse_categories(frame: Frame, places: list[int]) -> None:
    for place in places:
        column = frame.column_at(place)
        if isinstance(column, Factor) and column.levels != (0, 1):  # That is its own dummy.
            raise ValueError(
                f"X's column {frame.names[place]!r} is a factor, but an estimator has one "
                "coefficient for each column: encode it first, as OneHotEncoder does"
            )


def _unmasked(name: str, values: Any) -> Any:
    return as_array(name, values) if np.ma.isMaskedArray(values) else values


def read_scored(X: Any, y: Any, sample_weight: Any) -> tuple[Any, Any, Any]:
    """The arguments of `score`, checked as those of `fit` are."""
    X, sample_weight = in_memory(X), in_memory(sample_weight)
    frame = as_frame(X) if isinstance(X, Mapping) else None
    y = read_target(y, index_of(X) if frame is None else frame.index, sample_weight=sample_weight)
    y = np.asarray(y) if isinstance(y, Factor) else y
    return X, y, _unmasked("sample_weight", sample_weight)


def read_target(y: Any, index: Any, **others: Any) -> Any:
    """Neither y nor the `others`, the other per-row arguments, may have X's `index` reordered."""
    y = in_memory(y)
    vectors = {"y": y} | others
    require_aligned({"X": index} | {role: index_of(values) for role, values in vectors.items()})
    if y is None or isinstance(y, str):
        return y
    is_column = len(getattr(y, "shape", ())) == 2 and y.shape[1] == 1
    y = _unmasked("y", read_vectors({"y": y}, None)["y"])
    if is_column and declared_levels(y) is None:  # Its shape decides that of the coefficients.
        y = as_array("y", y).reshape(-1, 1)
    # scikit-learn finds a NaN among numbers, but would spell one out among text.
    if hasattr(y, "__len__") and as_array("y", y).dtype.kind not in "biuf":
        missing = missing_in(y, len(y))
        if missing.any():
            raise ValueError(f"y has a missing value in row {missing.argmax()}")
    return y


def read_weights(sample_weight: Any, n_rows: int) -> Floats:
    given = np.full(n_rows, sample_weight) if np.isscalar(sample_weight) else sample_weight
    if not np.any(as_array("sample_weight", given)):
        raise ValueError("sample_weight must hold a weight that is not zero")
    try:
        return row_weights(given, n_rows)
    except ValueError as error:
        raise ValueError(f"sample_weight: {error}") from error


def one_spelling(y: Labels) -> Labels:
    """Tidied text, if that makes fewer classes. Otherwise y stays as scorers will see it."""
    if y.dtype.kind not in "OUT":
        return y
    spellings = verbatim_labels("y", y, len(y))[0].tolist()
    if len(set(map(tidy, spellings))) == len(spellings):
        return y
    levels, codes = as_labels("y", y, len(y))
    untidy = next(label for label in spellings if tidy(label) != label)
    warn(
        f"y spells a class in more than one way. The fit takes {untidy!r} for {tidy(untidy)!r}, "
        "but scikit-learn's scorers do not: tidy y before scoring"
    )
    return levels[codes]


def modelled_order(classes: Labels, y_as_given: Any) -> list[Any]:
    """The classes in the order that the fitting functions would give them."""
    declared = declared_levels(y_as_given)
    return sorted(classes.tolist(), key=tidy if declared is None else declared.index)
