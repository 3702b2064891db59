"""Families whose mean is positive."""

from dataclasses import dataclass
from typing import Any, Literal

import numpy as np
from scipy.special import expit, gammaln, xlogy

from .. import _core
from .._data.dataset import Dataset, Response
from .._data.row_source import LikelihoodTotals
from .._support.arguments import choice, number
from .._support.types import Floats, Labels
from ._base import require_no_negative
from ._exponential import ExponentialFamily


class _LogLinked(ExponentialFamily):
    no_minimum = partly_no_minimum = "some rows of zeros can be fitted exactly"

    def to_link(self, mu: Any) -> Any:
        return np.log(mu)

    def mean(self, eta: Floats) -> Floats:
        with np.errstate(over="ignore"):
            return np.exp(eta)

    def mean_slope(self, eta: Floats) -> Floats:
        return self.mean(eta)

    def read_response(self, y: Any, weights: Floats) -> Response:
        response = self.read_held_out(y, weights, None)
        if not weights @ response.y:
            raise ValueError("y: all counts are zero, so the intercept has no finite value")
        return response

    def read_held_out(self, y: Any, weights: Floats, classes: Labels | None) -> Response:
        response = super().read_response(y, weights)
        require_no_negative(response.y)
        return response

    def check_training_rows(self, data: Dataset, weights: Floats, fold: object) -> None:
        if not weights @ data.y:
            raise ValueError(f"folds: all counts of y are zero when fold {fold!r} is held out")


@dataclass(frozen=True)
class Poisson(_LogLinked):
    """Counts or rates, with a log link. Put the logarithm of an exposure in `offset`.

    >>> riata.families.Poisson().name
    'poisson'
    """

    name = "poisson"

    def stop_rule(self, n_outputs: int) -> tuple[int, float, float]:
        return 4, 0.0, 1e-4

    def variance(self, mu: Floats) -> Floats:
        return mu

    def deviance(self, y: Floats, mu: Floats) -> Floats:
        return 2 * (xlogy(y, y) - y - y * np.log(np.maximum(mu, 1e-300)) + mu)

    def native_loss(self, y: Floats, weights: Floats, offset: Floats | None) -> _core.Loss:
        start = self.first_intercept(y, weights, offset)
        perfect = weights @ (y - xlogy(y, y))
        return _core.LogLinearLoss(False, y, weights, offset, start, float(perfect))

    def likelihood_constant(self, data: Dataset) -> float:
        y = data.y
        return data.weights @ (xlogy(y, y) - y - gammaln(y + 1))


@dataclass(frozen=True)
class NegativeBinomial(_LogLinked):
    """Counts whose variance is mu + mu^2 / theta, for a known theta, with a log link.

    >>> riata.families.NegativeBinomial(1.5).theta
    1.5
    """

    theta: float
    name = "negative binomial"

    def __post_init__(self) -> None:
        number("theta", self.theta, 0, np.inf)

    def variance(self, mu: Floats) -> Floats:
        return mu + mu**2 / self.theta

    def deviance(self, y: Floats, mu: Floats) -> Floats:
        return 2 * self.derivatives(y, np.log(mu))[0]

    def derivatives(self, y: Floats, eta: Floats) -> tuple[Floats, Floats, Floats]:
        theta = self.theta
        odds = eta - np.log(self.theta)
        share, rest = expit(odds), expit(-odds)
        perfect = theta * np.log1p(y / theta) - xlogy(y, y / (y + theta))
        loss = y * np.logaddexp(0, -odds) + theta * np.logaddexp(0, odds) - perfect
        return loss, y * rest - theta * share, (y + theta) * share * rest

    def likelihood_constant(self, data: Dataset) -> float:
        y = data.y
        theta = self.theta
        ways = gammaln(y + theta) - gammaln(theta) - gammaln(y + 1)
        perfect = ways - theta * np.log1p(y / theta) + xlogy(y, y / (y + theta))
        return data.weights @ perfect


@dataclass(frozen=True)
class Tweedie(_LogLinked):
    """Amounts that may be zero, whose variance is mu^power for 1 < power < 2, with a log link.

    Its likelihood has no closed form, so criteria use the quasi-likelihood.

    >>> riata.families.Tweedie(1.5).power
    1.5
    """

    power: float
    name = "tweedie"
    has_dispersion = True

    def __post_init__(self) -> None:
        number("power (1 is the poisson family, and 2 the gamma)", self.power, 1, 2)

    def variance(self, mu: Floats) -> Floats:
        return mu**self.power

    def deviance(self, y: Floats, mu: Floats) -> Floats:
        return 2 * self.derivatives(y, np.log(mu))[0]

    def derivatives(self, y: Floats, eta: Floats) -> tuple[Floats, Floats, Floats]:
        up, down = 2 - self.power, self.power - 1
        rising = np.exp(up * eta)
        falling = y * np.exp(np.minimum(-down * eta, 700))
        loss = rising / up + falling / down - y**up / (up * down)
        return loss, falling - rising, up * rising + down * falling


@dataclass(frozen=True)
class Gamma(_LogLinked):
    """Positive amounts whose spread is in proportion to their mean; `link` is "log" or "inverse".

    >>> riata.families.Gamma().link
    'log'
    """

    link: Literal["log", "inverse"] = "log"
    name = "gamma"
    has_dispersion = True
    misfit_is_logarithmic = False

    def __post_init__(self) -> None:
        choice("link", self.link, ("log", "inverse"))

    def to_link(self, mu: Any) -> Any:
        return np.log(mu) if self.link == "log" else 1 / mu

    def mean(self, eta: Floats) -> Floats:
        return super().mean(eta) if self.link == "log" else 1 / np.where(eta > 0, eta, np.nan)

    def mean_slope(self, eta: Floats) -> Floats:
        return self.mean(eta) if self.link == "log" else -(self.mean(eta) ** 2)

    def variance(self, mu: Floats) -> Floats:
        return mu**2

    def deviance(self, y: Floats, mu: Floats) -> Floats:
        return 2 * (y / mu - 1 - np.log(y / mu))

    def read_held_out(self, y: Any, weights: Floats, classes: Labels | None) -> Response:
        y = ExponentialFamily.read_response(self, y, weights).y
        if (bad := (y <= 0) & (weights > 0)).any():
            raise ValueError(f"y must be positive for the gamma family: row {bad.argmax()} is not")
        return Response(np.where(weights > 0, y, 1.0), weights)

    def first_intercept(self, y: Floats, weights: Floats, offset: Floats | None) -> float:
        if self.link == "log" or offset is None:
            return super().first_intercept(y, weights, offset)
        return float(1 / (weights @ y) - offset[weights > 0].min())  # Every eta must be positive.

    def native_loss(self, y: Floats, weights: Floats, offset: Floats | None) -> _core.Loss:
        if self.link != "log":
            return super().native_loss(y, weights, offset)
        start = self.first_intercept(y, weights, offset)
        perfect = 1 + weights @ np.log(y)
        return _core.LogLinearLoss(True, y, weights, offset, start, float(perfect))

    def likelihood_constant(self, data: Dataset) -> float:
        return -float(data.weights @ np.log(data.y))

    def log_likelihood(self, totals: LikelihoodTotals, deviance: Any) -> Any:
        """As in R, at the dispersion deviance / sum(weights)."""
        total = totals.total_weight
        shape = total / np.maximum(deviance, 1e-12 * total)
        perfect = shape * np.log(shape) - shape - gammaln(shape)
        return total * (perfect - 0.5) + totals.constant
