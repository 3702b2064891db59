"""Reads each block through the ordinary door, on whichever worker has it."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Any, NamedTuple

import numpy as np

from .._data.dataset import Dataset, dataset_of
from .._data.frames.columns import Factor
from .._data.frames.frame import as_frame
from .._data.labels import as_labels, declared_levels
from .._data.matrix import as_matrix
from .._data.missing import missing_in, refuse_missing_rows, take_rows
from .._data.numbers import as_array, as_reals
from .._data.recipe import Recipe, named_column
from .._data.sources import read_like
from .._scoring.folds import random_order
from .._support.extras import require
from .._support.threads import serial_blas
from .._support.types import Bools, Ints, Labels
from ..families import Family
from .cutting import gather

FoldKey = tuple[int, Any]  # The repeat, and the label.
MOST_FOLDS = 200


class RandomFolds(NamedTuple):
    n_folds: int
    repeats: int
    entropy: int


class Block(NamedTuple):
    data: Dataset | None  # None if no row has weight.
    kept: Bools  # Of the rows as they were given.
    folds: dict[FoldKey, Bools]


@dataclass(frozen=True, eq=False)
class Reader:
    recipe: Recipe
    family: Family
    missing: str
    classes: Labels | None = None
    random_folds: RandomFolds | None = None

    def read(self, index: int, X: Any, vectors: dict[str, Any]) -> Block:
        X, vectors, kept = self.complete(X, vectors)
        if X is None:
            return Block(None, kept, {})
        source = read_like(self.recipe, X, vectors["y"], vectors)
        data = dataset_of(source, self.family, held_out=True, classes=self.classes)
        if not data.weights.any():
            return Block(None, kept, {})
        if self.random_folds is not None:
            return Block(data, kept, self._drawn_folds(index, data, *self.random_folds))
        if data.labels["folds"] is None:
            return Block(data, kept, {})
        levels, codes = as_labels("folds", data.labels["folds"], len(data.y))
        if len(levels) > MOST_FOLDS:
            raise ValueError(f"folds: Dask's blocks may have at most {MOST_FOLDS}")
        return Block(
            data, kept, {(0, label): codes == k for k, label in enumerate(levels.tolist())}
        )

    def complete(self, X: Any, vectors: dict[str, Any]) -> tuple[Any, dict[str, Any], Bools]:
        """The rows that lack no value, and which they are. X is None if they have no weight."""
        frame, n_rows = as_frame(X), X.shape[0]
        labels = {role: v if isinstance(v, str) else role for role, v in vectors.items()}
        vectors = {role: named_column(role, given, frame) for role, given in vectors.items()}
        gaps = {}
        if frame is not None:
            gaps = {str(name): column.isna().to_numpy() for name, column in X.items()}
        elif self.missing == "drop":
            X = as_matrix(X)
            gaps = {"X": missing_in(X, n_rows)}
        if gaps:
            gaps |= {labels[r]: missing_in(v, n_rows) for r, v in vectors.items() if v is not None}
        if self.missing == "error":
            refuse_missing_rows(gaps)
        kept = ~np.logical_or.reduce([np.zeros(n_rows, np.bool_), *gaps.values()])
        if not kept.all():
            rows = np.flatnonzero(kept)
            X = getattr(X, "iloc", X)[rows]
            vectors = {role: take_rows(role, v, rows, n_rows) for role, v in vectors.items()}
        weights = vectors["weights"]
        if not kept.any() or (weights is not None and not as_reals("weights", weights).any()):
            return None, vectors, kept
        return X, vectors, kept

    def _drawn_folds(
        self, index: int, data: Dataset, count: int, repeats: int, entropy: int
    ) -> dict[FoldKey, Bools]:
        """Even and stratified within the block, which needs nothing of any other."""
        generator, folds = np.random.default_rng([entropy, index]), dict[FoldKey, Bools]()
        for repeat in range(repeats):
            codes, order = (
                np.zeros(len(data.y), np.intp),
                random_order(data, self.family, generator),
            )
            codes[order] = (generator.integers(count) + np.arange(len(order))) % count
            folds |= {(repeat, k): codes == k for k in range(count)}
        return folds


@dataclass(frozen=True, eq=False)
class Blocks:
    delayed: list[tuple[Any, Any]]
    reader: Reader

    def map(self, function: Callable[[Block], Any]) -> list[Any]:
        return self._map(_on_block, function)

    def reduce(self, function: Callable[[Block], Any], merge: Callable[..., Any]) -> Any:
        """One pass."""
        return gather(self.map(function), merge)

    def with_classes(self) -> "Blocks":
        """After a pass that finds them."""
        if "class" not in self.reader.family.measures:
            return self
        found = gather(self._map(_on_labels, None), _merge_labels)
        if found is None:
            raise ValueError("X is empty: it has no row of positive weight")
        y = found.y
        if found.declared is not None:
            y = Factor(tuple(found.declared), np.array(list(map(found.declared.index, y))), True)
        classes = self.reader.family.read_response(y, np.ones(len(y))).classes
        return replace(self, reader=replace(self.reader, classes=classes))

    def _map(self, task: Callable[..., Any], function: Any) -> list[Any]:
        delayed = require("dask").delayed
        shared = delayed(_Shared(self.reader, function), traverse=False)  # Sent once.
        return [
            delayed(task)(shared, index, X, vectors)
            for index, (X, vectors) in enumerate(self.delayed)
        ]


class _Shared:
    """Opaque to Dask, which would otherwise look inside for tasks."""

    def __init__(self, reader: Reader, function: Any) -> None:
        self.reader, self.function = reader, function


def _on_block(shared: _Shared, index: int, X: Any, vectors: dict[str, Any]) -> Any:
    try:
        with serial_blas():
            return shared.function(shared.reader.read(index, X, vectors))
    except ValueError as error:
        raise ValueError(f"{error} (in block {index}, from which rows are counted)") from error


class _Labels(NamedTuple):
    y: Any  # One row of each class, or the totals of counts.
    declared: list[Any] | None


def _on_labels(shared: _Shared, index: int, X: Any, vectors: dict[str, Any]) -> _Labels | None:
    X, vectors, _ = shared.reader.complete(X, vectors)
    if X is None:
        return None
    y, weights, n_rows = vectors["y"], vectors["weights"], X.shape[0]
    y = shared.reader.recipe.read_response(as_frame(X)) if y is None else y
    rows: Ints | slice = slice(None) if weights is None else np.flatnonzero(weights)
    if (counts := as_array("y", y)).size > n_rows:
        return _Labels(counts[rows].sum(axis=0, keepdims=True), None)
    levels, codes = as_labels("y", y, n_rows)
    is_declared = not isinstance(y, Factor) or y.declared
    return _Labels(
        levels[np.unique(codes[rows])][:1001], declared_levels(y) if is_declared else None
    )


def _merge_labels(*blocks: _Labels | None) -> _Labels | None:
    found = [block for block in blocks if block is not None]
    if not found:
        return None
    y = np.concatenate([block.y for block in found])
    declared = list(dict.fromkeys(level for block in found for level in block.declared or ()))
    y = y.sum(axis=0, keepdims=True) if y.ndim == 2 else as_labels("y", y, len(y))[0][:1001]
    return _Labels(y, declared or None)
