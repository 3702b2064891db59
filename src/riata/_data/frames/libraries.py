"""One column as NumPy, pandas, polars or Arrow holds it, read so that it means the same in each.

A library that made a column is already imported, so none is imported here.
"""

import sys
from typing import Any

import numpy as np

from .columns import Column, Factor, from_array, from_distinct, is_missing, unusable


def is_from(library: str, values: Any, *classes: str) -> bool:
    module = sys.modules.get(library)
    return module is not None and isinstance(values, tuple(getattr(module, c) for c in classes))


def as_column(name: str, values: Any) -> Column:
    if is_from("pandas", values, "Series"):
        return _from_pandas(name, values)
    if is_from("pandas", values, "Index") or is_from(
        "pandas.api.extensions", values, "ExtensionArray"
    ):
        return _from_pandas(name, sys.modules["pandas"].Series(values))
    if is_from("polars", values, "Series"):
        return _from_polars(name, values)
    if is_from("pyarrow", values, "Array", "ChunkedArray"):
        return _from_arrow(name, values)
    array = np.atleast_1d(values if hasattr(values, "dtype") else np.array(values, object))
    if array.ndim != 1:
        raise ValueError(f"column {name!r} must have one dimension, not the shape {array.shape}")
    return _from_masked(name, array) if np.ma.isMaskedArray(array) else from_array(name, array)


def _from_masked(name: str, values: Any) -> Column:
    """What lies under the mask is never read."""
    shown = ~np.ma.getmaskarray(values)
    column = from_array(name, np.ma.getdata(values)[shown])
    if isinstance(column, Factor):
        codes = np.full(len(values), -1, np.intp)
        codes[shown] = column.codes
        return Factor(column.levels, codes, column.declared)
    if shown.all():
        return column
    numbers = np.full(len(values), np.nan)
    numbers[shown] = column
    return numbers


def _from_pandas(name: str, series: Any) -> Column:
    if series.dtype.name == "category":
        levels = tuple(series.cat.categories.tolist())
        return Factor(levels, series.cat.codes.to_numpy(), True, bool(series.cat.ordered))
    if series.dtype.kind in "iuf":
        is_masked = not isinstance(series.dtype, np.dtype) and series.hasnans
        return series.to_numpy(float, na_value=np.nan) if is_masked else series.to_numpy()
    if hasattr(series.dtype, "pyarrow_dtype"):
        return _from_arrow(name, sys.modules["pyarrow"].array(series))
    if series.dtype.kind in "mMc":
        raise unusable(name, series.dtype)
    try:
        codes, values = series.factorize()
    except TypeError as error:
        raise unusable(name, "collections") from error
    return from_distinct(name, values.tolist(), codes)


def _from_polars(name: str, series: Any) -> Column:
    polars = sys.modules["polars"]
    if series.dtype == polars.Boolean:
        return Factor((False, True), series.cast(polars.Int8).fill_null(-1).to_numpy(), True)
    if series.dtype.is_integer():
        return series.to_numpy()
    if series.dtype.is_numeric() or series.dtype == polars.Null:
        return series.cast(polars.Float64).to_numpy()
    if series.dtype == polars.Object:
        return from_array(name, series.to_numpy())
    if series.dtype not in (polars.String, polars.Categorical, polars.Enum):
        raise unusable(name, series.dtype)
    declared = series.dtype != polars.String
    ordered = series.dtype == polars.Enum
    if not ordered:
        series = series.cast(polars.String)
        series = series.cast(polars.Enum(sorted(series.unique().drop_nulls())))
    codes = series.to_physical().cast(polars.Int32).fill_null(-1).to_numpy()
    return Factor(tuple(series.dtype.categories), codes, declared, ordered)


def _from_arrow(name: str, values: Any) -> Column:
    arrow = sys.modules["pyarrow"]
    kind = values.type
    types = arrow.types
    if types.is_dictionary(kind):
        return Factor(*_united_dictionary(values), declared=True, ordered=kind.ordered)
    if types.is_boolean(kind):
        return Factor((False, True), _codes(values), True)
    if types.is_integer(kind) or types.is_floating(kind):
        return values.to_numpy(zero_copy_only=False)
    if types.is_decimal(kind) or types.is_null(kind):
        return values.cast(arrow.float64()).to_numpy(zero_copy_only=False)
    if str(kind) not in ("string", "large_string", "string_view"):
        raise unusable(name, kind)
    levels, codes = _united_dictionary(values.cast(arrow.large_string()).dictionary_encode())
    return from_distinct(name, list(levels), codes)


def _united_dictionary(values: Any) -> tuple[tuple[Any, ...], Any]:
    """The levels and the codes. Each chunk may have its own dictionary, which may hold a null."""
    places: dict[Any, int] = {}
    pieces = [np.empty(0, np.int32)]
    dictionary = None
    for chunk in getattr(values, "chunks", [values]):
        if dictionary is None or not chunk.dictionary.equals(dictionary):
            dictionary = chunk.dictionary
            own = [
                -1 if is_missing(level) else places.setdefault(level, len(places))
                for level in dictionary.to_pylist()
            ]
            recoded = np.array([*own, -1], np.int32)
        pieces.append(recoded[_codes(chunk.indices)])
    return tuple(places), np.concatenate(pieces)


def _codes(values: Any) -> Any:
    return values.cast("int32").fill_null(-1).to_numpy(zero_copy_only=False)
