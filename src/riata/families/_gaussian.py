from dataclasses import dataclass
from typing import Any

import numpy as np

from .._core import native
from .._data.dataset import Dataset, Response
from .._data.numbers import row_vector
from .._support.types import Floats
from ._base import Family


@dataclass(frozen=True)
class Gaussian(Family):
    """Least squares.

    >>> riata.families.Gaussian().name
    'gaussian'
    """

    name = "gaussian"
    measures = ("mse", "mae", "deviance")
    stop_rule = (1, 0.0, 1e-5)
    has_dispersion = True

    def read_response(self, y: Any, weights: Floats) -> Response:
        return Response(row_vector("y", y, len(weights)), weights)

    def native_loss(self, y: Floats, weights: Floats, offset: Floats | None) -> native.Family:
        return native.SquaredError(y, weights, offset)

    def mean(self, eta: Floats) -> Floats:
        return eta

    def held_out_deviance(self, y: Floats, eta: Floats) -> Floats:
        return (y - eta) ** 2

    def log_likelihood(self, data: Dataset, deviance: Any) -> Any:
        weights = data.weights[data.weights > 0]
        with np.errstate(divide="ignore"):
            spread = np.log(2 * np.pi * deviance / len(weights)) + 1
        return (np.log(weights).sum() - len(weights) * spread) / 2
