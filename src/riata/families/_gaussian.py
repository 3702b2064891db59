from dataclasses import dataclass
from typing import Any

import numpy as np

from .. import _core
from .._data.dataset import Dataset, Response
from .._data.numbers import as_array, row_matrix, row_vector
from .._support.types import Floats
from ._base import Family, stacked


@dataclass(frozen=True)
class Gaussian(Family):
    """Least squares. Several columns of y are several responses, which share their columns.

    >>> riata.families.Gaussian().name
    'gaussian'
    """

    name = "gaussian"
    measures = ("mse", "mae", "deviance")
    has_dispersion = True
    is_least_squares = True

    def stop_rule(self, n_outputs: int) -> tuple[int, float, float]:
        return (1, 0.0, 1e-5) if n_outputs == 1 else (1, 1e-5, -1e-5)

    def read_response(self, y: Any, weights: Floats) -> Response:
        shape = as_array("y", y).shape
        if len(shape) == 2 and shape[1] > 1:
            return Response(row_matrix("y", y, len(weights), shape[1]), weights)
        return Response(row_vector("y", y, len(weights)), weights)

    def native_loss(self, y: Floats, weights: Floats, offset: Floats | None) -> _core.Loss:
        if y.ndim == 2:
            return _core.SquaredError(*stacked(y, weights, offset), np.zeros(y.shape[1]))
        return _core.SquaredError(y, weights, offset)

    def mean(self, eta: Floats) -> Floats:
        return eta

    def link_of_predictions(self, means: Any) -> Any:
        return means

    def held_out_deviance(self, y: Floats, eta: Floats) -> Floats:
        return (y - eta) ** 2

    def likelihood_constant(self, data: Dataset) -> float:
        return 0.0 if data.weights_count_rows else np.log(data.weights[data.weights > 0]).sum() / 2
