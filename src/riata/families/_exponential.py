from abc import abstractmethod
from typing import Any

import numpy as np

from .. import _core
from .._data.dataset import Response
from .._data.numbers import row_vector, weighted_mean
from .._support.types import Floats
from ._base import TINY_MEAN, Family
from ._consistency import require_consistent


class ExponentialFamily(Family):
    """The base of a family written in Python, with the five functions of an R family object.

    Define `name`, `to_link`, `mean`, `mean_slope`, `variance` and `deviance`; each works on arrays.
    The loss should be convex in eta, and not finite wherever eta is not allowed. A fit checks
    numerically that the deviance has the slope that the other functions imply, and raises if not.

    Examples
    --------
    >>> import numpy as np
    >>> class Geometric(riata.families.ExponentialFamily):
    ...     name = "geometric"
    ...     def to_link(self, mu): return np.log(mu)
    ...     def mean(self, eta): return np.exp(eta)
    ...     def mean_slope(self, eta): return np.exp(eta)
    ...     def variance(self, mu): return mu * (1 + mu)
    ...     def deviance(self, y, mu):
    ...         ratio = np.maximum(y, 1) / mu
    ...         return 2 * (y * np.log(ratio) - (1 + y) * np.log((1 + y) / (1 + mu)))
    >>> riata.fit_path(X, np.round(np.exp(y / 3)), family=Geometric()).at(0.2).selected
    ['x0']
    """

    @abstractmethod
    def to_link(self, mu: Any) -> Any: ...

    @abstractmethod
    def mean_slope(self, eta: Floats) -> Floats:
        """The derivative of `mean`."""

    @abstractmethod
    def variance(self, mu: Floats) -> Floats: ...

    @abstractmethod
    def deviance(self, y: Floats, mu: Floats) -> Floats: ...

    def derivatives(self, y: Floats, eta: Floats) -> tuple[Floats, Floats, Floats]:
        """Half the deviance, its negative gradient, and its curvature: by default the expected."""
        mu = self.mean(eta)
        slope = self.mean_slope(eta)
        ratio = slope / self.variance(mu)
        return self.deviance(y, mu) / 2, (y - mu) * ratio, slope * ratio

    def read_response(self, y: Any, weights: Floats) -> Response:
        return Response(row_vector("y", y, len(weights)), weights)

    def first_intercept(self, y: Floats, weights: Floats, offset: Floats | None) -> float:
        shift = 0.0 if offset is None else weighted_mean(offset, weights)
        return float(self.to_link(weights @ y) - shift)

    def free_sides(self, y: Floats) -> Floats:
        """The direction of eta in which each row's loss falls for ever, or 0."""
        with np.errstate(all="ignore"):
            lowest, highest = self.mean(np.array([-np.inf, np.inf]))
        return (y == highest) - (y == lowest).astype(np.float64)

    @property
    def may_saturate(self) -> bool:
        return not self.has_dispersion

    def is_never_attained(self, y: Floats) -> bool:
        return bool(self.free_sides(y).all())

    def native_loss(self, y: Floats, weights: Floats, offset: Floats | None) -> _core.Loss:
        start = self.first_intercept(y, weights, offset)
        if type(self).__module__.rpartition(".")[0] != __package__:  # It is the caller's own.
            require_consistent(self, y[weights > 0], float(weights @ y))
        return _core.PythonLoss(self.derivatives, self.free_sides(y), y, weights, offset, start)

    def link_of_predictions(self, means: Any) -> Any:
        return self.to_link(np.maximum(means, TINY_MEAN))

    def held_out_deviance(self, y: Floats, eta: Floats) -> Floats:
        with np.errstate(all="ignore"):
            return np.nan_to_num(self.deviance(y, self.mean(eta)), nan=np.inf, posinf=np.inf)

    def information(self, eta: Floats) -> Floats | None:
        slope = self.mean_slope(eta)
        return slope * (slope / self.variance(self.mean(eta)))
