"""Measures of held-out error. Linear predictors come as (fits, rows)."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from .._support.arguments import choice
from .._support.types import Floats
from ..families import Family


@dataclass(frozen=True)
class Measure:
    """Either a loss for each row, to be averaged, or a score of the rows together."""

    name: str
    row_loss: Callable[[Family, Floats, Floats], Floats] | None = None
    joint_score: Callable[[Floats, Floats, Floats], Floats] | None = None

    @property
    def sign(self) -> int:
        """Times this, less is better."""
        return 1 if self.joint_score is None else -1

    def score(
        self, family: Family, y: Floats, eta: Floats, weights: Floats, with_spread: bool = False
    ) -> tuple[Floats, Floats]:
        """Each fit's score under weights that sum to 1, and its variance over rows if asked."""
        spread = np.zeros(len(eta))
        if self.joint_score is not None:
            return self.joint_score(y, eta, weights), spread
        assert self.row_loss is not None
        losses = self.row_loss(family, y, eta)
        mean = losses @ weights
        return mean, (losses - mean[:, None]) ** 2 @ weights if with_spread else spread


def _area_under_roc(y: Floats, eta: Floats, weights: Floats) -> Floats:
    """The chance that a success outranks a failure, ties counting half; NaN with one class."""
    successes, failures = weights * y, weights * (1 - y)
    pairs = successes.sum() * failures.sum()
    areas = np.full(len(eta), np.nan)
    for fit, scores in enumerate(eta if pairs else ()):
        order = np.argsort(scores)
        starts = np.flatnonzero(np.diff(scores[order], prepend=-np.inf))
        tied = np.add.reduceat(failures[order], starts)
        areas[fit] = np.add.reduceat(successes[order], starts) @ (tied.cumsum() - tied / 2) / pairs
    return areas


_MEASURES = {
    measure.name: measure
    for measure in [
        Measure("mse", lambda family, y, eta: (y - family.mean(eta)) ** 2),
        Measure("mae", lambda family, y, eta: np.abs(y - family.mean(eta))),
        Measure("deviance", lambda family, y, eta: family.held_out_deviance(y, eta)),
        Measure("class", lambda family, y, eta: np.where(eta > 0, 1 - y, y)),
        Measure("auc", joint_score=_area_under_roc),
    ]
}


def measure_for(family: Family, name: str | None) -> Measure:
    if name is None:
        name = family.measures[0]
    return _MEASURES[choice(f"measure, for the {family.name} family,", name, family.measures)]
