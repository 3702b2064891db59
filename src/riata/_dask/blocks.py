"""Reads each block through the ordinary door, on whichever worker has it."""

from collections import Counter
from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import partial
from typing import Any, NamedTuple

import numpy as np

from .._data.dataset import Dataset, dataset_of
from .._data.design_spec import DesignSpec
from .._data.frames.columns import Factor
from .._data.frames.encoding import TermEncoding, first_levels
from .._data.frames.leftovers import tally_columns, warn_of_doubtful_levels
from .._data.labels import as_labels, declared_levels, verbatim_labels
from .._data.later_rows import Rows, encode_rows, find_gaps, open_rows
from .._data.missing import FILL_OR_DROP, Gaps
from .._data.numbers import as_array, as_reals
from .._data.vectors import column_names, named_columns
from .._scoring.folds import random_order
from .._support.extras import require
from .._support.threads import serial_blas
from .._support.types import Bools, Ints, Labels
from ..families import Family
from .cutting import gather
from .findings import Findings, index_sums

FoldKey = tuple[int, Any]  # It holds the repeat and the label.
MOST_FOLDS = 200


class RandomFolds(NamedTuple):
    n_folds: int
    repeats: int
    entropy: int


class Block(NamedTuple):
    data: Dataset | None  # It is None if no row has weight.
    kept: Bools  # It has an entry for each row that was given.
    folds: dict[FoldKey, Bools]
    findings: Findings | None


@dataclass(frozen=True, eq=False)
class Reader:
    spec: DesignSpec
    family: Family
    missing: str
    classes: Labels | None = None
    random_folds: RandomFolds | None = None
    row_numbers: tuple[str, ...] = ()  # These predictors may only number the rows.

    def read(self, index: int, X: Any, vectors: dict[str, Any], inspect: bool) -> Block:
        """To `inspect` is to look for the block's findings too, which one pass has to do."""
        if self.missing == "error" and np.ma.isMaskedArray(X):
            X = as_array("X", X)  # Later, what is masked could be reported only as a NaN.
        rows = open_rows(self.spec, X, vectors)
        complete, gaps = self.complete(rows)
        data = None
        if complete is not None:
            inputs = encode_rows(self.spec, complete, "error")
            data = dataset_of(inputs, self.family, held_out=True, classes=self.classes)
            data = data if data.weights.any() else None
        findings = None
        if inspect:
            findings = Findings(
                gaps=Counter(gaps.counts),
                index_sums=index_sums(X, vectors),
                tallies=tally_columns(rows.X, self.row_numbers),
                first_levels=None if data is None else self._first_levels(complete, data),
            )
        return Block(data, ~gaps.rows, {} if data is None else self._folds(index, data), findings)

    def _first_levels(self, rows: Any, data: Dataset) -> list[int]:
        if not isinstance(self.spec.encoding, TermEncoding):
            return []
        return first_levels(self.spec.encoding.factor_codes(rows.frame), data.weights)

    def _folds(self, index: int, data: Dataset) -> dict[FoldKey, Bools]:
        if self.random_folds is not None:
            return self._drawn_folds(index, data, *self.random_folds)
        if data.labels["folds"] is None:
            return {}
        levels, codes = as_labels("folds", data.labels["folds"], len(data.y))
        if len(levels) > MOST_FOLDS:
            raise ValueError(f"folds: Dask's blocks may have at most {MOST_FOLDS}")
        return {(0, label): codes == k for k, label in enumerate(levels.tolist())}

    def complete(self, rows: Rows) -> tuple[Rows | None, Gaps]:
        """The rows that lack no value, or None if they have no weight."""
        gaps = Gaps(rows.n_rows)
        if rows.frame is not None or self.missing == "drop":
            gaps = find_gaps(self.spec, rows, None)
        if self.missing == "error":
            gaps.refuse(FILL_OR_DROP)
        if gaps.rows.all():
            return None, gaps
        rows = rows.without(gaps.rows)
        weights = rows.vectors["weights"]
        return rows if weights is None or as_reals("weights", weights).any() else None, gaps

    def _drawn_folds(
        self, index: int, data: Dataset, count: int, repeats: int, entropy: int
    ) -> dict[FoldKey, Bools]:
        """Even and stratified within the block, which needs nothing of any other."""
        generator = np.random.default_rng([entropy, index])
        folds = dict[FoldKey, Bools]()
        for repeat in range(repeats):
            codes = np.zeros(len(data.y), np.intp)
            order = random_order(data, self.family, generator)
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

    def inspect(self, function: Callable[[Block], Any], merge: Callable[..., Any]) -> Any:
        """As `reduce`, over blocks that have their findings."""
        return gather(self._map(partial(_on_block, inspect=True), function), merge)

    def with_classes(self) -> Blocks:
        """After a pass that finds them."""
        if "class" not in self.reader.family.measures:
            return self
        found = gather(self._map(_on_labels, None), _merge_labels)
        if found is None:
            raise ValueError("X is empty: it has no row of positive weight")
        y = found.y
        if found.declared is not None:
            y = Factor(tuple(found.declared), np.array(list(map(found.declared.index, y))), True)
        weights = np.full(len(y), 2.0 if found.is_weighted else 1.0)
        classes = self.reader.family.read_response(y, weights).classes
        if classes is not None and found.declared is None:
            response = self.reader.spec.response
            name = f"column {response[0].label!r}" if response else "y"
            warn_of_doubtful_levels(name, classes.tolist())
        return replace(self, reader=replace(self.reader, classes=classes))

    def _map(self, task: Callable[..., Any], function: Any) -> list[Any]:
        delayed = require("dask").delayed
        shared = delayed(_Shared(self.reader, function), traverse=False)  # It is sent only once.
        return [
            delayed(task)(shared, index, X, vectors)
            for index, (X, vectors) in enumerate(self.delayed)
        ]


class _Shared:
    """Opaque to Dask, which would otherwise look inside for tasks."""

    def __init__(self, reader: Reader, function: Any) -> None:
        self.reader = reader
        self.function = function


def _on_block(
    shared: _Shared, index: int, X: Any, vectors: dict[str, Any], inspect: bool = False
) -> Any:
    try:
        with serial_blas():
            return shared.function(shared.reader.read(index, X, vectors, inspect))
    except ValueError as error:
        raise ValueError(f"{error} (in block {index}, from which rows are counted)") from error


class _Labels(NamedTuple):
    y: Any  # It holds one row of each class, or the totals of counts.
    declared: list[Any] | None
    is_weighted: bool = False  # Then fractions may be proportions, with their trials as weights.


def _on_labels(shared: _Shared, index: int, X: Any, vectors: dict[str, Any]) -> _Labels | None:
    spec = shared.reader.spec
    complete = shared.reader.complete(open_rows(spec, X, vectors))[0]
    if complete is None:
        return None
    y: Any = complete.vectors["y"]
    if y is None:
        y = spec.read_response(complete.frame)
    weights = complete.vectors["weights"]
    rows: Ints | slice = slice(None) if weights is None else np.flatnonzero(weights)
    if (counts := as_array("y", y)).size > complete.n_rows:
        totals = counts[rows].sum(axis=0, keepdims=True)
        return _Labels(named_columns(totals, y.columns) if column_names(y) else totals, None)
    levels, codes = as_labels("y", y, complete.n_rows)
    is_weighted = weights is not None and bool((as_reals("weights", weights) != 1).any())
    return _Labels(levels[np.unique(codes[rows])][:1001], declared_levels(y), is_weighted)


def _merge_labels(*blocks: _Labels | None) -> _Labels | None:
    found = [block for block in blocks if block is not None]
    if not found:
        return None
    if found[0].y.ndim == 2:
        return _Labels(sum(block.y for block in found), None)
    y = np.concatenate([block.y for block in found])
    declared = list(dict.fromkeys(level for block in found for level in block.declared or ()))
    return _Labels(
        verbatim_labels("y", y, len(y))[0][:1001],
        declared or None,
        any(block.is_weighted for block in found),
    )
