"""Gaussian fits from second moments, which one pass over the rows gives for every fold."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from scipy.linalg import block_diag

from ... import _core
from ..._data.dataset import Dataset
from ..._data.moments import Moments, MomentSums
from ..._data.recipe import Recipe
from ..._scoring.folds import Split
from ..._support.types import Floats, Ints
from .scaling import Scaling, response_scale, scale_columns
from .settings import Settings


class HeldOut(NamedTuple):
    """The test rows' sums of products of [X - shift, y - shift, 1]."""

    shift: Floats
    sums: Floats

    @classmethod
    def of(cls, mean: Floats, covariance: Floats) -> "HeldOut":
        return cls(mean, block_diag(covariance, 1.0))

    def error(
        self, centre: Floats, columns: Ints, coefs: Floats, intercepts: Floats
    ) -> Floats | None:
        """Each fit's mean squared error, unless it is too small for the sums to resolve.

        The intercepts are for the columns less `centre`.
        """
        shift, p = self.shift, len(centre)
        residual = np.zeros((len(coefs), p + 2))
        residual[:, columns] = coefs
        residual[:, p + 1] = intercepts - shift[p] + residual[:, :p] @ (shift[:p] - centre)
        residual[:, p] = -1
        error = np.einsum("ij,ij->i", residual @ self.sums, residual)
        size = np.abs(residual) @ np.sqrt(self.sums.diagonal())
        return error / self.sums[-1, -1] if (error > (1e-4 * size) ** 2).all() else None


@dataclass(frozen=True, eq=False)
class MomentView:
    scaling: Scaling
    n_rows: int
    origin: float
    ridge_scale: float
    products: Floats  # Of the standardised columns and the response.
    held_out: HeldOut | None
    response_scale = deviance_unit = 1.0

    @classmethod
    def of(
        cls,
        recipe: Recipe,
        settings: Settings,
        moments: Moments,
        n_rows: int,
        held_out: HeldOut | None,
    ) -> "MomentView":
        """This standardises `moments` in place."""
        mean, products, constant = moments
        with np.errstate(all="ignore"):
            scaling = scale_columns(
                recipe, mean[:-1], products.diagonal()[:-1], constant[:-1], settings
            )
            origin = float(mean[-1])
            if not settings.intercept:
                kept = mean * np.append(~constant[:-1], True)
                products += np.outer(kept, kept)
                origin = 0.0
        scale = response_scale(products[-1, -1], bool(constant[-1]) and origin == mean[-1])
        inverse = np.concatenate([scaling.inverse, [1.0]])
        products *= inverse
        products *= inverse[:, None]
        return cls(scaling, n_rows, origin, scale, products, held_out)

    def datafit(self, order: Ints | None, threads: _core.Threads) -> _core.Datafit:
        products = self.products
        if order is not None:
            products = products[np.ix_(*[np.r_[order, -1]] * 2)]
        return _core.GramDatafit(products, order, threads)


class MomentDesign:
    def __init__(
        self, data: Dataset, settings: Settings, partition: list[Split], threads: _core.Threads
    ) -> None:
        self.data, self.settings = data, settings
        n_rows, n_columns = data.X.shape
        # With very many folds their sums would outweigh X; each fold then reads its own rows.
        if len(partition) > 20 and len(partition) * n_columns > n_rows:
            partition = []
        self._places = {split: place for place, split in enumerate(partition)}
        self._sums = sums = MomentSums(data, [split.test for split in partition], threads)
        moments = sums.moments(sums.total, data.weights, threads)
        self.whole = MomentView.of(data.recipe, settings, moments, data.n_weighted, None)

    def view(self, split: Split, threads: _core.Threads) -> MomentView:
        sums, place = self._sums, self._places.get(split)
        held_out = sums.of_rows(split.test, threads) if place is None else sums.parts[place]
        weights = split.training_weights(sums.weights)
        moments = sums.moments(
            sums.total - held_out if split.train is None else None, weights, threads
        )
        n_rows, tested = int(np.count_nonzero(weights)), HeldOut(sums.shift, held_out)
        return MomentView.of(self.data.recipe, self.settings, moments, n_rows, tested)
