"""Measures of held-out error. Linear predictors come as (fits, rows) or (fits, K, rows)."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from .._support.arguments import choice
from .._support.types import Floats, Ints
from ..families import Family


@dataclass(frozen=True)
class Measure:
    """Either a loss for each row, to be averaged, or a score of the rows together."""

    name: str
    row_loss: Callable[[Family, Floats, Floats], Floats] | None = None
    joint_score: Callable[[Family, Floats, Floats, Floats], Floats] | None = None

    @property
    def sign(self) -> int:
        """Times this, less is better."""
        return 1 if self.joint_score is None else -1

    def losses(self, family: Family, y: Floats, eta: Floats) -> Floats:
        """(fits, rows), summed over outputs."""
        assert self.row_loss is not None
        losses = self.row_loss(family, y.T, eta)
        return losses.sum(axis=1) if losses.ndim == 3 else losses

    def score(
        self, family: Family, y: Floats, eta: Floats, weights: Floats, with_spread: bool = False
    ) -> tuple[Floats, Floats]:
        """Each fit's score under weights that sum to 1, and its variance over rows if asked."""
        spread = np.zeros(len(eta))
        if self.joint_score is not None:
            return self.joint_score(family, y, eta, weights), spread
        losses = self.losses(family, y, eta)
        mean = losses @ weights
        with np.errstate(invalid="ignore"):  # A fit may predict outside its family's range.
            return mean, (losses - mean[:, None]) ** 2 @ weights if with_spread else spread


def outcomes_by_score(y: Floats, scores: Floats, weights: Floats) -> tuple[Floats, Floats, Floats]:
    """The distinct scores, increasing, and the weight of the successes and failures at each."""
    order = np.argsort(scores)
    scores = scores[order]
    starts = np.flatnonzero(np.append(True, scores[1:] != scores[:-1]))
    successes, failures = (np.add.reduceat((weights * v)[order], starts) for v in (y, 1 - y))
    return scores[starts], successes, failures


def _area_under_roc(family: Family, y: Floats, eta: Floats, weights: Floats) -> Floats:
    """The chance that a success outranks a failure, ties counting half; NaN with one class."""
    pairs = (weights @ y) * (weights @ (1 - y))
    areas = np.full(len(eta), np.nan)
    for fit, scores in enumerate(eta if pairs else ()):
        _, successes, failures = outcomes_by_score(y, scores, weights)
        areas[fit] = successes @ (failures.cumsum() - failures / 2) / pairs
    return areas


def _concordance(family: Family, y: Floats, eta: Floats, weights: Floats) -> Floats:
    return family.concordance(y, eta, weights)


def likeliest_class(family: Family, eta: Floats, threshold: float = 0.5) -> Ints:
    if eta.ndim == 3:
        return eta.argmax(axis=1)
    return (eta > family.link_of_predictions(threshold)).astype(np.intp)


def _misclassified(family: Family, y: Floats, eta: Floats) -> Floats:
    shares = y if y.ndim == 2 else np.array([1 - y, y])
    return 1 - np.take_along_axis(shares, likeliest_class(family, eta), axis=0)


_MEASURES = {
    measure.name: measure
    for measure in [
        Measure("mse", lambda family, y, eta: (y - family.mean(eta)) ** 2),
        Measure("mae", lambda family, y, eta: np.abs(y - family.mean(eta))),
        Measure("deviance", lambda family, y, eta: family.held_out_deviance(y, eta)),
        Measure("class", _misclassified),
        Measure("auc", joint_score=_area_under_roc),
        Measure("concordance", joint_score=_concordance),
    ]
}


def measure_for(family: Family, name: str | None) -> Measure:
    if name is None:
        name = family.measures[0]
    return _MEASURES[choice(f"measure, for the {family.name} family,", name, family.measures)]
