from dataclasses import dataclass
from typing import Any, Literal

import numpy as np
from scipy.special import erfcx, gammaln, log_ndtr, ndtr, ndtri

from .. import _core
from .._data.dataset import Dataset, Response
from .._data.labels import as_labels, declared_levels
from .._data.numbers import as_array, as_reals, finite_floats, row_vector
from .._support.arguments import choice
from .._support.types import Floats, Ints, Labels
from ._base import class_codes, require_every_class, require_no_negative
from ._exponential import ExponentialFamily

_CLIP = 1e-5  # One confident miss must not decide a score.


@dataclass(frozen=True)
class Binomial(ExponentialFamily):
    """Two labels of any type; counts of (successes, failures); or proportions, with their numbers
    of trials as the weights.

    `link` is "logit", "probit" or "cloglog".

    >>> riata.families.Binomial().name
    'binomial'
    """

    link: Literal["logit", "probit", "cloglog"] = "logit"
    name = "binomial"
    measures = ("deviance", "class", "auc", "mse", "mae")
    no_minimum = "the classes are separable"
    partly_no_minimum = "the classes are separable in some rows"
    is_binary = True

    def __post_init__(self) -> None:
        choice("link", self.link, ("logit", "probit", "cloglog"))

    def link_of_predictions(self, means: Any) -> Any:
        return self.to_link(means)

    def read_response(self, y: Any, weights: Floats) -> Response:
        response = None
        if as_array("y", y).shape == (len(weights), 2):
            response = _read_counts(y, weights)
        elif (weights != 1).any():  # Without trials, two fractions can only be labels.
            response = _read_proportions(y, weights)
        if response is not None:
            for outcome, share in [("successes", response.y), ("failures", 1 - response.y)]:
                if not response.weights @ share:
                    raise ValueError(f"y has only one class: there are no {outcome}")
            return response
        levels, codes = as_labels("y", y, len(weights))
        present = np.flatnonzero(np.bincount(codes, weights))
        if len(present) == 1:
            raise ValueError(f"y has only one class, {levels[present].tolist()[0]!r}")
        if len(present) > 2:
            raise ValueError(
                f"y has {len(present)} distinct values, but the binomial family needs two "
                "labels, two columns that count successes and failures, or proportions with "
                "their numbers of trials as weights"
            )
        return Response((codes == present[1]).astype(np.float64), weights, levels[present])

    def read_held_out(self, y: Any, weights: Floats, classes: Labels | None) -> Response:
        if as_array("y", y).shape == (len(weights), 2):
            return _read_counts(y, weights)._replace(classes=classes)
        is_numbered = classes is not None and classes.tolist() == [0, 1]
        if is_numbered and (response := _read_proportions(y, weights)) is not None:
            return response._replace(classes=classes)
        return Response((class_codes(y, weights, classes) == 1).astype(float), weights, classes)

    def native_loss(self, y: Floats, weights: Floats, offset: Floats | None) -> _core.Loss:
        if self.link != "logit":
            return super().native_loss(y, weights, offset)
        start = self.first_intercept(y, weights, offset)
        return _core.LogisticLoss(y, weights, offset, start, float(weights @ _entropy(y)))

    def to_link(self, mu: Any) -> Any:
        mu = np.clip(mu, 1e-300, 1 - 1e-16)
        if self.link == "logit":
            return np.log(mu / (1 - mu))
        return ndtri(mu) if self.link == "probit" else np.log(-np.log1p(-mu))

    def mean(self, eta: Floats) -> Floats:
        if self.link == "logit":
            return 1 / (1 + np.exp(-np.maximum(eta, -700)))
        return ndtr(eta) if self.link == "probit" else -np.expm1(-np.exp(np.minimum(eta, 700)))

    def mean_slope(self, eta: Floats) -> Floats:
        if self.link == "logit":
            return self.mean(eta) * self.mean(-eta)
        if self.link == "probit":
            return np.exp(-(eta**2) / 2) / np.sqrt(2 * np.pi)
        return np.exp(eta - np.exp(np.minimum(eta, 700)))

    def variance(self, mu: Floats) -> Floats:
        return np.maximum(mu * (1 - mu), 1e-16 * mu + 1e-300)

    def deviance(self, y: Floats, mu: Floats) -> Floats:
        return -2 * (y * np.log(mu) + (1 - y) * np.log(1 - mu) + _entropy(y))

    def derivatives(self, y: Floats, eta: Floats) -> tuple[Floats, Floats, Floats]:
        """From each outcome's log-probability, so that neither tail loses its digits."""
        if self.link == "logit":
            return super().derivatives(y, eta)
        if self.link == "probit":
            (hit, rise, bend), (miss, fall, flex) = _log_normal_tail(eta), _log_normal_tail(-eta)
        else:
            fall = flex = np.exp(np.clip(eta, -700, 700))
            chance = -np.expm1(-fall)
            hit = np.log(chance)
            miss = -fall
            rise = fall * np.exp(-fall) / chance
            hit = np.minimum(hit, eta)  # Below the clip, it must go on falling.
            bend = rise * np.maximum(fall / chance - 1, fall / 2)
        loss = -y * hit - (1 - y) * miss - _entropy(y)
        return loss, y * rise - (1 - y) * fall, y * bend + (1 - y) * flex

    def free_sides(self, y: Floats) -> Floats:
        return (y == 1) - (y == 0).astype(np.float64)

    def held_out_deviance(self, y: Floats, eta: Floats) -> Floats:
        chance = np.clip(self.mean(eta), _CLIP, 1 - _CLIP)
        if np.isin(y, (0, 1)).all():  # One logarithm will do.
            return -2 * np.log(np.abs(1 - y - chance))
        return self.deviance(y, chance)

    def likelihood_constant(self, data: Dataset) -> float:
        if data.trials is None:
            return 0.0
        rows = data.weights > 0
        trials = data.trials[rows]
        y = data.y[rows]
        ways = gammaln(trials + 1) - gammaln(trials * y + 1) - gammaln(trials * (1 - y) + 1)
        return float(data.weights[rows] @ (ways / trials - _entropy(y)))

    def fold_strata(self, y: Floats) -> Ints:
        return (y > 0).astype(np.int8) + (y == 1)

    def check_training_rows(self, data: Dataset, weights: Floats, fold: object) -> None:
        require_every_class(data, (data.y < 1, data.y > 0), weights, fold)


def _log_normal_tail(eta: Floats) -> tuple[Floats, Floats, Floats]:
    """log Phi, its slope, and minus its second derivative."""
    slope = np.sqrt(2 / np.pi) / erfcx(-eta / np.sqrt(2))
    # Far in the lower tail the product has no digits left, and is all but 1.
    return log_ndtr(eta), slope, np.where(eta < -1e4, 1, np.clip(slope * (slope + eta), 0, 1))


def _read_counts(y: Any, weights: Floats) -> Response:
    counts = finite_floats("y", as_reals("y", y))
    require_no_negative(counts)
    trials = counts.sum(axis=1)
    share = np.divide(counts[:, 0], trials, out=np.zeros_like(trials), where=trials > 0)
    return Response(share, weights * trials, np.array([0, 1]), trials)


def _read_proportions(y: Any, trials: Floats) -> Response | None:
    """None unless y holds numbers from 0 to 1, and some of them are neither."""
    if as_array("y", y).dtype.kind not in "fO" or declared_levels(y) is not None:
        return None
    try:
        shares = np.where(trials > 0, row_vector("y", y, len(trials)), 0)
    except ValueError:  # Reading it as labels either works, or says what is wrong.
        return None
    if shares.min() < 0 or shares.max() > 1 or np.isin(shares, (0, 1)).all():
        return None
    return Response(shares, trials, np.array([0, 1]), trials)


def _entropy(y: Floats) -> Floats:
    """The loss of a perfect fit, which only rows of mixed outcome have."""
    entropy = np.zeros_like(y)
    mixed = (y > 0) & (y < 1)
    share = y[mixed]
    entropy[mixed] = -share * np.log(share) - (1 - share) * np.log1p(-share)
    return entropy
