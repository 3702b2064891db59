from dataclasses import dataclass
from typing import Any

import numpy as np
from scipy.special import gammaln

from .._core import native
from .._data.dataset import Dataset, Response
from .._data.labels import as_labels
from .._data.numbers import as_array, as_reals, finite_floats, weighted_mean
from .._support.types import Floats, Ints
from ._base import Family

_CLIPPED_LOGIT = np.log((1 - 1e-5) / 1e-5)  # One confident miss must not decide a score.


@dataclass(frozen=True)
class Binomial(Family):
    """Logistic regression, on two labels of any type or on counts of (successes, failures).

    >>> riata.families.Binomial().name
    'binomial'
    """

    name = "binomial"
    measures = ("deviance", "class", "auc", "mse", "mae")
    stop_rule = (1, 1e-5, 0.0)
    no_minimum = "the classes are separable"

    def read_response(self, y: Any, weights: Floats) -> Response:
        if as_array("y", y).shape == (len(weights), 2):
            return _read_counts(finite_floats("y", as_reals("y", y)), weights)
        levels, codes = as_labels("y", y, len(weights))
        present = np.flatnonzero(np.bincount(codes, weights))
        if len(present) == 1:
            raise ValueError(f"y has only one class, {levels[present].tolist()[0]!r}")
        if len(present) > 2:
            raise ValueError(
                f"y has {len(present)} distinct values, but the binomial family needs two "
                "labels, or two columns that count successes and failures"
            )
        return Response((codes == present[1]).astype(np.float64), weights, levels[present])

    def native_loss(self, y: Floats, weights: Floats, offset: Floats | None) -> native.Family:
        start = float(np.log((weights @ y) / (weights @ (1 - y))))
        if offset is not None:
            start -= weighted_mean(offset, weights)
        return native.Logistic(y, weights, offset, start, float(weights @ _entropy(y)))

    def mean(self, eta: Floats) -> Floats:
        return 1 / (1 + np.exp(-np.maximum(eta, -700)))

    def held_out_deviance(self, y: Floats, eta: Floats) -> Floats:
        eta = np.clip(eta, -_CLIPPED_LOGIT, _CLIPPED_LOGIT)
        return 2 * (np.log(1 + np.exp(eta)) - y * eta - _entropy(y))

    def log_likelihood(self, data: Dataset, deviance: Any) -> Any:
        if data.trials is None:
            return -deviance / 2
        rows = data.weights > 0
        trials, y = data.trials[rows], data.y[rows]
        ways = gammaln(trials + 1) - gammaln(trials * y + 1) - gammaln(trials * (1 - y) + 1)
        return float(data.weights[rows] @ (ways / trials - _entropy(y))) - deviance / 2

    def fold_strata(self, y: Floats) -> Ints:
        return (y > 0).astype(np.int8) + (y == 1)

    def check_training_rows(self, data: Dataset, weights: Floats, fold: object) -> None:
        assert data.classes is not None
        for label, holds in zip(data.classes.tolist(), (data.y < 1, data.y > 0), strict=True):
            if not weights @ holds:
                members = int(np.count_nonzero(data.weights[holds]))
                raise ValueError(
                    f"folds: class {label!r} of y has {members} row{'s' * (members > 1)}, and "
                    f"none is left to train on when fold {fold!r} is held out"
                )


def _read_counts(counts: Floats, weights: Floats) -> Response:
    if counts.min() < 0:
        raise ValueError(f"y has a negative count in row {np.argwhere(counts < 0)[0, 0]}")
    for outcome, present in zip(("successes", "failures"), weights @ (counts > 0), strict=True):
        if not present:
            raise ValueError(f"y has only one class: there are no {outcome}")
    trials = counts.sum(axis=1)
    share = np.divide(counts[:, 0], trials, out=np.zeros_like(trials), where=trials > 0)
    return Response(share, weights * trials, np.array([0, 1]), trials)


def _entropy(y: Floats) -> Floats:
    """The loss of a perfect fit, which only rows of mixed outcome have."""
    entropy = np.zeros_like(y)
    mixed = (y > 0) & (y < 1)
    share = y[mixed]
    entropy[mixed] = -share * np.log(share) - (1 - share) * np.log1p(-share)
    return entropy
