"""From each fold's scores to a curve, its standard errors, and the points chosen on it."""

from typing import NamedTuple

import numpy as np

from .._support.types import Floats
from .folds import Folds, Split

GAMMAS = (0.0, 0.25, 0.5, 0.75, 1.0)  # Cross-validation tries these relaxations.


class FoldScore(NamedTuple):
    mean: Floats
    spread: Floats  # It is the variance over the fold's rows, if standard errors are by row.
    predictions: Floats | None = None  # Its shape is (fits, held-out rows).


def pool_scores(scores: list[FoldScore], folds: Folds, se_by: str) -> tuple[Floats, Floats]:
    """The weighted mean over folds, and its standard error.

    Holding a row out again adds no information, so repeats do not shrink the standard error.
    """
    means = np.array([score.mean for score in scores])
    shares, n_tested = folds.shares, folds.n_tested
    usable = np.flatnonzero((shares > 0) & ~np.isnan(means[:, 0]))
    if len(usable) < 2:
        raise ValueError(
            "measure: fewer than two folds hold a pair of rows to rank; use fewer folds"
        )
    # A fit that predicts outside its family's range is the worst there can be.
    means = np.nan_to_num(means[usable], nan=1e300, posinf=1e300)
    shares = shares[usable] / shares[usable].sum()
    mean = shares @ means
    # The unit is the mean, whose square may not be representable.
    unit = np.maximum(np.abs(mean), np.finfo(float).tiny)
    variance = shares @ (means / unit - mean / unit) ** 2
    if se_by == "row":
        variance += shares @ np.array([scores[i].spread for i in usable]) / unit / unit
    n_units = n_tested if se_by == "row" else len(usable) * n_tested / folds.n_tests
    return mean, unit * np.sqrt(variance / max(n_units - 1, 1))


def choose(losses: Floats, se: Floats) -> tuple[int, int]:
    """The first point with the least loss, and the first within a standard error of that."""
    # Counts of errors that are equal can differ in their last bits once they are averaged.
    best = int(np.argmax(losses <= losses.min() + 1e-13 * abs(losses.min())))
    return best, int(np.argmax(losses <= losses[best] + se[best]))


def pool_predictions(scores: list[FoldScore], splits: list[Split], n_rows: int) -> Floats:
    """Each row's mean out-of-fold prediction; NaN for a row that is never held out."""
    assert scores[0].predictions is not None
    total, times_tested = np.zeros((*scores[0].predictions.shape[:-1], n_rows)), np.zeros(n_rows)
    for score, split in zip(scores, splits, strict=True):
        assert score.predictions is not None
        total[..., split.test] += score.predictions
        times_tested[split.test] += 1
    return np.moveaxis(total / np.where(times_tested > 0, times_tested, np.nan), -1, 0)
