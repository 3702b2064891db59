"""Cuts a Dask array or frame, and the vectors that go with it, into the same blocks of rows."""

from collections.abc import Callable, Collection, Sequence
from functools import partial
from typing import Any

import numpy as np

from .._core.tuning import TUNING
from .._data.numbers import as_array
from .._data.vectors import index_of, read_vectors
from .._support.extras import is_lazy, require


def is_frame(data: Any) -> bool:
    return hasattr(data, "npartitions") and hasattr(data, "columns")


def cut(X: Any, vectors: dict[str, Any], names: Collection[str] | None) -> list[tuple[Any, Any]]:
    """For each block, a delayed X and its vectors. Of a frame, only any `names` are read."""
    dask, array = require("dask"), require("dask.array")
    if is_frame(X):
        wanted = set(map(str, X.columns) if names is None else names)
        X = X[[label for label in X.columns if str(label) in wanted]]
    elif not hasattr(X, "chunks") or X.ndim != 2:
        raise ValueError("X must be a Dask frame, or a Dask array with two dimensions")
    per_row = {role: v for role, v in vectors.items() if not (v is None or isinstance(v, str))}
    lengths = None if is_frame(X) or np.isnan(X.shape[0]) else X.chunks[0]
    if lengths is None and not all(map(is_lazy, per_row.values())):
        lengths = dask.compute(*(dask.delayed(_length)(block) for block in _blocks(X, True)))
    # Optimising collections one by one would make each of them redo the work that they share.
    blocks = _blocks(X, optimize=not any(map(is_lazy, per_row.values())))
    columns: dict[str, Sequence[Any]] = {role: [v] * len(blocks) for role, v in vectors.items()}
    for role, values in per_row.items():
        if not is_lazy(values):
            values = _sliceable(role, values)
        size = np.nan if hasattr(values, "divisions") else _length(values)
        if lengths is not None and not np.isnan(size) and size != sum(lengths):
            raise ValueError(f"{role} must have one value for each of the {sum(lengths)} rows of X")
        if not is_lazy(values):
            rows = getattr(values, "iloc", values)
            stops = np.cumsum(lengths or []).tolist()
            pieces = (rows[start:stop] for start, stop in zip([0, *stops], stops, strict=False))
            columns[role] = [dask.delayed(piece, traverse=False) for piece in pieces]
            continue
        if isinstance(values, array.Array) and lengths is not None and not np.isnan(size):
            values = values.rechunk({0: lengths})
        columns[role] = _blocks(values, optimize=False)
        if len(columns[role]) != len(blocks):
            raise ValueError(f"{role} must be cut into the same {len(blocks)} blocks of rows as X")
    return [(block, {role: columns[role][k] for role in vectors}) for k, block in enumerate(blocks)]


def _sliceable(role: str, values: Any) -> Any:
    if isinstance(values, (list, tuple, range)):
        array = as_array(role, values)
        return np.array(values, object) if array.dtype.kind in "SU" else array  # To keep a NaN.
    if np.isscalar(values):
        raise ValueError(f"{role} must have one value for each row of X")
    return values if index_of(values) is not None else read_vectors({role: values}, None)[role]


def _length(block: Any) -> Any:
    return block.shape[0] if hasattr(block, "shape") else len(block)


def _blocks(data: Any, optimize: bool) -> list[Any]:
    if hasattr(data, "divisions"):
        return list(data.to_delayed(optimize_graph=optimize))
    whole_rows = data.rechunk({1: -1}) if data.ndim == 2 and data.numblocks[1] > 1 else data
    return list(whole_rows.to_delayed(optimize_graph=optimize).ravel())


def gather(results: list[Any], merge: Callable[..., Any]) -> Any:
    """Merge delayed results, in order and in a tree, so that few are held at once."""
    delayed = require("dask").delayed
    fan_in = TUNING.dask_fan_in
    while len(results) > 1:
        groups = (results[start : start + fan_in] for start in range(0, len(results), fan_in))
        results = [delayed(merge)(*group) for group in groups]
    return results[0].compute()


def map_rows(
    function: Callable[..., Any], X: Any, offset: Any, names: Collection[str] | None, like: Any
) -> Any:
    """The lazy array of function(block, offset), whose rows are like those of the array `like`."""
    dask, array = require("dask"), require("dask.array")
    blocks = cut(X, {"offset": offset}, names)
    task = dask.delayed(partial(_on_same_rows, function), traverse=False)
    lengths = [np.nan] * len(blocks) if is_frame(X) else X.chunks[0]
    pieces = [
        array.from_delayed(task(block, own["offset"]), (length, *like.shape[1:]), meta=like)
        for (block, own), length in zip(blocks, lengths, strict=True)
    ]
    return array.concatenate(pieces, allow_unknown_chunksizes=True)


def _on_same_rows(function: Callable[..., Any], X: Any, offset: Any) -> Any:
    """One block cannot tell an unrelated index from X's own reordered, so it takes neither."""
    index, other = index_of(X), index_of(offset)
    if index is not None and other is not None and not other.equals(index):
        raise ValueError(
            "offset has another index than X: reindex it, or pass its values as an array to match "
            "rows by position"
        )
    return function(X, offset)
