"""One test split: its rows, and the standard errors of scores on them."""

from typing import Any

import numpy as np

from ..._data.dataset import Dataset, dataset_of
from ..._data.frames.frame import as_frame
from ..._data.later_rows import read_like
from ..._data.matrix import require_finite
from ..._data.numbers import as_reals, normalised
from ..._scoring.folds import Split, random_order, row_numbers
from ..._scoring.measures import Measure
from ..._support.arguments import generator_of, number
from ..._support.types import Floats, Ints
from ...families import Family

_JACKKNIFE_GROUPS = 40


def read_test(
    test: Any,
    seed: Any,
    y: str | None,
    per_row: dict[str, Any],
    data: Dataset,
    family: Family,
    missing: str,
) -> tuple[Split, Dataset]:
    """The split, and the data that its test rows are in."""
    n_rows = len(data.y)
    frame = None if isinstance(test, tuple) else as_frame(test)
    if frame is not None or (
        isinstance(test, tuple) and len(test) == 2 and not np.isscalar(test[0])
    ):
        if not all(given is None or isinstance(given, str) for given in per_row.values()):
            raise ValueError("test has rows of its own, so weights and the like must name columns")
        X, y = test if isinstance(test, tuple) else (frame, y)
        # A level that only these rows have would get a column of zeros, and so no coefficient.
        inputs = read_like(data.spec, X, y, per_row, "baseline", missing=missing)
        held = dataset_of(inputs, family, held_out=True, classes=data.classes)
        require_finite(held.X)
        return Split("test", np.arange(len(held.y)), np.arange(n_rows)), held
    if isinstance(test, str):
        marks = as_reals("test", data.labels["test"])
        if not np.isin(marks, (0, 1)).all():
            raise ValueError(f"test names {test!r}, which must hold only 0 and 1, or booleans")
        rows: Ints = np.flatnonzero(marks)
    elif np.ndim(test) == 0:
        order = random_order(data, family, generator_of(seed))
        size = max(round(number("test", test, 0, 1) * len(order)), 1)
        rows = np.sort(order[((np.arange(size) + 0.5) * len(order) / size).astype(np.intp)])
    else:
        rows = row_numbers(test, n_rows + len(data.dropped), data.dropped, "test")
        if (np.diff(rows) == 0).any():
            raise ValueError("test lists a row twice; a mask must hold booleans")
    split = Split("test", rows)
    weights = split.training_weights(data.weights)
    if np.count_nonzero(data.weights[rows]) < 2 or not weights.any():
        raise ValueError("test must hold out two rows or more, and leave some to train on")
    family.check_training_rows(data, weights, "test")
    return split, data


def row_errors(measure: Measure, family: Family, y: Floats, eta: Floats, shares: Floats) -> Floats:
    """For each method, terms whose root sum of squares is its score's standard error."""
    n_rows = len(shares)
    if measure.row_loss is not None:
        losses = measure.losses(family, y, eta)
        return (losses - (losses @ shares)[:, None]) * shares * np.sqrt(n_rows / (n_rows - 1))
    groups = np.arange(n_rows) % _JACKKNIFE_GROUPS  # A score of pairs needs the jackknife.
    without = [normalised(shares * (groups != group)) for group in np.unique(groups)]
    scores = np.array([measure.score(family, y, eta, weights)[0] for weights in without])
    scores = scores[~np.isnan(scores[:, 0])].T
    return (scores - scores.mean(axis=1, keepdims=True)) * np.sqrt(1 - 1 / scores.shape[1])
