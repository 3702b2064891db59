from dataclasses import dataclass
from typing import Any

import numpy as np
from scipy.special import softmax, xlogy

from .. import _core
from .._data.dataset import Dataset, Response
from .._data.labels import as_labels
from .._data.numbers import as_array, row_matrix
from .._support.arguments import flag
from .._support.types import Floats, Ints, Labels
from ._base import Family, class_codes, require_every_class, require_no_negative, stacked

_MAX_CLASSES = 1000


@dataclass(frozen=True)
class Multinomial(Family):
    """Labels of any type, or a column of counts for each class. Every class has coefficients.

    With `grouped`, a column is used by all the classes or by none.

    >>> riata.fit_path(X, np.digitize(y, [-1, 1]), family="multinomial").at(0.1).coef.shape
    (3, 8)
    """

    grouped: bool = False
    name = "multinomial"
    measures = ("deviance", "class", "mse", "mae")
    no_minimum = "the classes are separable"
    has_output_per_class = True

    def __post_init__(self) -> None:
        flag("grouped", self.grouped)

    @property
    def groups_outputs(self) -> bool:
        return self.grouped

    def read_response(self, y: Any, weights: Floats) -> Response:
        shape = as_array("y", y).shape
        if len(shape) == 2 and shape[1] > 1:
            response = _read_counts(y, weights, np.array(getattr(y, "columns", range(shape[1]))))
            if not (totals := response.weights @ response.y).all():
                raise ValueError(f"y has no counts in column {totals.argmin()}")
            return response
        levels, codes = as_labels("y", y, len(weights))
        present = np.flatnonzero(np.bincount(codes, weights))
        if not 2 <= len(present) <= _MAX_CLASSES:
            raise ValueError(f"y has {len(present)} class(es), but needs from 2 to {_MAX_CLASSES}")
        return Response((codes[:, None] == present).astype(np.float64), weights, levels[present])

    def read_held_out(self, y: Any, weights: Floats, classes: Labels | None) -> Response:
        assert classes is not None
        shape = as_array("y", y).shape
        if len(shape) == 2 and shape[1] > 1:
            return _read_counts(y, weights, classes)
        indicators = class_codes(y, weights, classes)[:, None] == np.arange(len(classes))
        return Response(indicators.astype(np.float64), weights, classes)

    def native_loss(self, y: Floats, weights: Floats, offset: Floats | None) -> _core.Loss:
        start = np.log(weights @ y) - (0 if offset is None else weights @ offset)
        perfect = -float(weights @ xlogy(y, y).sum(axis=1))
        return _core.MultinomialLoss(*stacked(y, weights, offset), start - start[0], perfect)

    def mean(self, eta: Floats) -> Floats:
        return softmax(eta, axis=-2)

    def held_out_deviance(self, y: Floats, eta: Floats) -> Floats:
        return 2 * (xlogy(y, y) - y * np.log(np.clip(self.mean(eta), 1e-5, 1 - 1e-5)))

    def fold_strata(self, y: Floats) -> Ints:
        return y.argmax(axis=1)

    def check_training_rows(self, data: Dataset, weights: Floats, fold: object) -> None:
        require_every_class(data, data.y.T > 0, weights, fold)


def _read_counts(y: Any, weights: Floats, classes: Labels) -> Response:
    counts = row_matrix("y", y, len(weights), len(classes))
    require_no_negative(counts)
    trials = counts.sum(axis=1)
    return Response(counts / np.where(trials > 0, trials, 1)[:, None], weights * trials, classes)
