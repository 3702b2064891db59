"""Gaussian fits from second moments, which one pass over the rows gives for every fold."""

from dataclasses import dataclass

import numpy as np

from .._core import native
from .._data.dataset import Dataset
from .._data.moments import Moments, MomentSums
from .._scoring.folds import Split
from .._support.types import Floats, Ints
from .scaling import Scaling, response_scale, scale_columns
from .settings import Settings


@dataclass(frozen=True, eq=False)
class MomentView:
    scaling: Scaling
    n_rows: int
    origin: float
    ridge_scale: float
    products: Floats  # Of the standardised columns and the response.
    held_out: Floats | None  # The test rows' sums.
    response_scale = deviance_unit = 1.0

    def storage(self, order: Ints | None, team: native.Team) -> native.Storage:
        products = self.products
        if order is not None:
            products = products[np.ix_(*[np.append(order, -1)] * 2)]
        return native.GramStorage(products, order, team)


class MomentDesign:
    def __init__(
        self, data: Dataset, settings: Settings, partition: list[Split], team: native.Team
    ) -> None:
        self.data, self.settings = data, settings
        n_rows, n_columns = data.X.shape
        # With very many folds their sums would outweigh X; each fold then reads its own rows.
        if len(partition) > max(20, n_rows / n_columns):
            partition = []
        self._places = {split: place for place, split in enumerate(partition)}
        self._sums = MomentSums(data, [split.test for split in partition], team)
        self.whole = self._view(
            self._sums.moments(self._sums.total, data.weights, team), data.weights, None
        )

    def view(self, split: Split, team: native.Team) -> MomentView:
        sums, place = self._sums, self._places.get(split)
        held_out = sums.of_rows(split.test, team) if place is None else sums.parts[place]
        training = sums.total - held_out if split.train is None else None
        weights = split.training_weights(sums.weights)
        return self._view(sums.moments(training, weights, team), weights, held_out)

    def _view(self, moments: Moments, weights: Floats, held_out: Floats | None) -> MomentView:
        mean, products, constant = moments
        with np.errstate(all="ignore"):
            scaling = scale_columns(
                self.data, mean[:-1], products.diagonal()[:-1], constant[:-1], self.settings
            )
            origin = float(mean[-1])
            if not self.settings.intercept:
                kept = mean * np.append(~constant[:-1], True)
                products += np.outer(kept, kept)
                origin = 0.0
        scale = response_scale(products[-1, -1], bool(constant[-1]) and origin == mean[-1])
        inverse = np.concatenate([scaling.inverse, [1.0]])
        products *= inverse
        products *= inverse[:, None]
        return MomentView(
            scaling, int(np.count_nonzero(weights)), origin, scale, products, held_out
        )

    def held_out_error(
        self, view: MomentView, columns: Ints, coefs: Floats, intercepts: Floats
    ) -> Floats | None:
        """Each fit's mean squared error, unless it is too small for the sums to resolve.

        The intercepts are those of the centred columns.
        """
        assert view.held_out is not None
        shift, p = self._sums.shift, len(view.scaling.centre)
        residual = np.zeros((len(coefs), p + 2))
        residual[:, columns] = coefs
        residual[:, p + 1] = (
            intercepts - shift[p] + residual[:, :p] @ (shift[:p] - view.scaling.centre)
        )
        residual[:, p] = -1
        error = np.einsum("ij,ij->i", residual @ view.held_out, residual)
        size = np.abs(residual) @ np.sqrt(view.held_out.diagonal())
        return error / view.held_out[-1, -1] if (error > (1e-4 * size) ** 2).all() else None
