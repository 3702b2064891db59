"""Which rows each fit of a cross-validation leaves out."""

from collections.abc import Iterator
from dataclasses import dataclass
from numbers import Number
from typing import Any, NamedTuple

import numpy as np

from .._data.dataset import Dataset
from .._data.labels import as_labels
from .._support.arguments import count, generator_of
from .._support.memory import require_memory
from .._support.types import Floats, Ints
from ..families import Family


@dataclass(frozen=True, eq=False)
class Split:
    label: Any
    test: Ints  # They are increasing row numbers, as C ints.
    train: Ints | None = None  # None means all the other rows.

    def training_weights(self, weights: Floats) -> Floats:
        if self.train is not None:
            return weights * np.bincount(self.train, minlength=len(weights))
        kept = weights.copy()
        kept[self.test] = 0
        return kept


@dataclass(frozen=True, eq=False)
class Folds:
    splits: list[Split]
    partition: list[Split]  # These leading splits hold out every row once, if there are such.
    reported: Any
    shares: Floats  # Each split holds out this much of the weight, on any scale.
    n_tests: int  # It counts the rows with weight, as often as they are held out.
    n_tested: int  # It counts each of them once.

    @classmethod
    def of(
        cls, splits: list[Split], partition: list[Split], reported: Any, weights: Floats
    ) -> Folds:
        tested = np.concatenate([split.test for split in splits])
        relative = weights / weights.max()
        shares = np.array([relative[split.test].sum() for split in splits])
        times = np.bincount(tested, minlength=len(weights))[weights > 0]
        return cls(
            splits=splits,
            partition=partition,
            reported=reported,
            shares=shares,
            n_tests=int(times.sum()),
            n_tested=int(np.count_nonzero(times)),
        )


class FoldPlan(NamedTuple):
    """The folds that the caller asked for, which are made as the data are read."""

    folds: Any
    repeats: int
    seed: Any
    needs_rows: bool = False  # If so, the scores need all of a fold's predictions at once.

    @property
    def labels(self) -> Any:
        """Each row's fold, if that is how they were given."""
        return self.folds if is_per_row(self.folds) else None


def is_per_row(folds: Any) -> bool:
    """Whether `folds` gives each row a label, and so must be read with the data."""
    if isinstance(folds, (list, tuple)) and folds:
        return not isinstance(folds[0], (list, tuple))
    return not (isinstance(folds, (Number, Iterator)) or hasattr(folds, "get_n_splits"))


def make_folds(folds: Any, repeats: int, seed: Any, data: Dataset, family: Family) -> Folds:
    repeats = count("repeats", repeats, 1)
    n_rows = len(data.y)
    if isinstance(folds, Number):
        made = _random_folds(count("folds", folds, 2), repeats, seed, data, family)
    elif repeats > 1:
        raise ValueError("repeats needs random folds: give folds as a count")
    elif is_per_row(folds):
        levels, codes = as_labels("folds", data.labels["folds"], n_rows)
        splits = _partition(codes, levels.tolist())
        made = Folds.of(splits, splits, levels[codes], data.weights)
    elif hasattr(folds, "get_n_splits"):
        classes = family.fold_strata(data.y)  # A stratified splitter needs one label a row.
        made = _given_splits(
            folds.split(data.X, data.y if classes is None else classes),
            data.weights,
            data.dropped[:0],
        )
    else:
        made = _given_splits(folds, data.weights, data.dropped)
    n_usable = np.count_nonzero(made.shares)
    if n_usable < 2:
        raise ValueError(
            f"folds: need at least two folds with rows of positive weight, but there is {n_usable}"
        )
    for split in made.splits:
        if split.train is not None or not family.is_least_squares:
            weights = split.training_weights(data.weights)
            if not weights.any():
                raise ValueError(f"folds: fold {split.label!r} has no rows to train on")
            family.check_training_rows(data, weights, split.label)
    return made


def _partition(codes: Ints, labels: list[Any]) -> list[Split]:
    narrow = codes.astype(np.min_scalar_type(len(labels)))  # NumPy then sorts by counting.
    rows = np.argsort(narrow, kind="stable").astype(np.intc)
    stops = np.bincount(codes, minlength=len(labels)).cumsum().tolist()
    return [
        Split(label, rows[start:stop])
        for label, start, stop in zip(labels, [0, *stops], stops, strict=False)
    ]


def random_order(data: Dataset, family: Family, generator: np.random.Generator) -> Ints:
    """The rows of positive weight, so arranged that evenly spaced ones are a stratified sample."""
    order = generator.permutation(np.flatnonzero(data.weights))
    strata = family.fold_strata(data.y)
    return order if strata is None else order[np.argsort(strata[order], kind="stable")]


def _random_folds(n_folds: int, repeats: int, seed: Any, data: Dataset, family: Family) -> Folds:
    weightless = np.flatnonzero(data.weights == 0)
    if n_folds > data.n_weighted:
        raise ValueError(
            f"folds is {n_folds}, but there are only {data.n_weighted} rows to share out"
        )
    require_memory(
        repeats * (24 * len(data.y) + 4000 * n_folds), f"{repeats} repeats of {n_folds} folds"
    )
    generator = generator_of(seed)
    codes = np.empty((repeats, len(data.y)), np.intp)
    for repeat in codes:
        order = random_order(data, family, generator)
        repeat[np.concatenate([order, weightless])] = np.arange(len(repeat)) % n_folds
    splits = [split for repeat in codes for split in _partition(repeat, list(range(n_folds)))]
    return Folds.of(splits, splits[:n_folds], codes[0] if repeats == 1 else codes, data.weights)


def _given_splits(pairs: Any, weights: Floats, dropped: Ints) -> Folds:
    """The pairs number the rows as they were before any was dropped."""
    splits = []
    given = []
    n_rows = len(weights)
    codes, times_tested = np.zeros(n_rows, np.intp), np.zeros(n_rows, np.intp)
    for label, pair in enumerate(pairs):
        if not isinstance(pair, (list, tuple)) or len(pair) != 2:
            raise ValueError(f"folds: split {label} is not a pair of training and test rows")
        train, test = (
            row_numbers(rows, n_rows + len(dropped), dropped, f"folds: split {label}")
            for rows in pair
        )
        if (np.diff(test) == 0).any():
            raise ValueError(f"folds: split {label} tests a row twice")
        uses = np.bincount(train, minlength=n_rows)
        if uses[test].any():
            raise ValueError(f"folds: split {label} tests rows that it also trains on")
        uses[test] = 1
        splits.append(Split(label, test, None if (uses == 1).all() else train))
        given.append((train, test))
        codes[test] = label
        times_tested[test] += 1
    if not splits:
        raise ValueError("folds is empty")
    if (times_tested == 1).all() and all(split.train is None for split in splits):
        return Folds.of(splits, splits, codes, weights)
    return Folds.of(splits, [], given, weights)


def row_numbers(rows: Any, n_rows: int, dropped: Ints, name: str) -> Ints:
    """Increasing, and counted without the dropped rows; from numbers or a mask."""
    rows = np.asarray(rows)
    if rows.dtype == bool and rows.shape == (n_rows,):
        rows = np.flatnonzero(rows)
    if rows.ndim != 1 or rows.dtype.kind not in "iu" or ((rows < 0) | (rows >= n_rows)).any():
        raise ValueError(f"{name} must list row numbers from 0 to {n_rows - 1}")
    rows = np.sort(rows[~np.isin(rows, dropped)]).astype(np.intp)
    return (rows - np.searchsorted(dropped, rows)).astype(np.intc)
