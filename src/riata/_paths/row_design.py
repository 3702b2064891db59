"""Fits that read the rows of X."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from .._core import native
from .._data.dataset import Dataset, centred_response
from .._data.matrix import native_matrix, sparse_shift, subtract_from_sparse, summarise
from .._data.numbers import normalised, weighted_mean
from .._scoring.folds import Split
from .._support.types import Floats, Ints
from ..families import Family, Gaussian
from .scaling import Scaling, response_scale, scale_columns
from .settings import Settings


@dataclass(frozen=True, eq=False)
class RowView:
    scaling: Scaling
    n_rows: int
    loss: native.Family
    # The core sees the response as (y - origin) / response_scale.
    origin: Any
    response_scale: Any
    deviance_unit: float
    ridge_scale: float
    matrix: native.Matrix
    centre: Floats  # Of `matrix`, whose columns may have been shifted.
    sketch: native.Sketch | None
    settings: Settings

    def storage(self, order: Ints | None, team: native.Team) -> native.Storage:
        loss, inverse, n_outputs = self.loss, self.scaling.inverse, self.settings.n_outputs
        if n_outputs > 1:  # The storage for one output needs only to know the rows.
            blank = np.zeros(self.matrix.n_rows)
            loss = native.SquaredError(blank, blank, None)
        shared = self.sketch, loss, self.centre, inverse, self.settings.intercept, team
        single: native.Storage
        if isinstance(self.matrix, native.DenseMatrix):
            single = native.DenseStorage(self.matrix, *shared)
        else:
            assert isinstance(self.matrix, native.SparseMatrix)
            single = native.SparseStorage(self.matrix, *shared)
        if n_outputs == 1:
            return single
        return native.StackedStorage(single, self.loss, np.repeat(inverse, n_outputs))


class RowDesign:
    def __init__(
        self, data: Dataset, family: Family, settings: Settings, n_fits: int, team: native.Team
    ) -> None:
        """`n_fits` is the number of lambdas to expect, over all folds."""
        self.data, self.family, self.settings = data, family, settings
        self.matrix = native_matrix(data.X)
        self._sketch: native.Sketch | None = None
        whole = self._view(data.weights, team)
        if n_fits > 5 and data.n_entries > 2**17:  # A sketch costs about three passes.
            self._sketch = self._new_sketch(whole.centre, n_fits, team)
        self.whole = replace(whole, sketch=self._sketch if whole.matrix is self.matrix else None)

    def _new_sketch(self, centre: Floats, n_fits: int, team: native.Team) -> native.Sketch | None:
        n_rows, n_columns = self.data.X.shape
        is_wide = n_rows < 10 * n_columns  # With more rows, a coarse margin hides every gradient.
        if isinstance(self.matrix, native.SparseMatrix):
            return native.SparseSketch(self.matrix) if is_wide else None
        assert isinstance(self.matrix, native.DenseMatrix)
        # A fine one pays where Newton's passes read much of X. Of float32, it would be half.
        if (
            not isinstance(self.family, Gaussian)
            and n_fits >= 20
            and 12 <= n_columns < 10 * n_rows
            and self.data.X.itemsize == 8
        ):
            return native.FineSketch(self.matrix, centre, team)
        return (
            native.DenseSketch(self.matrix, centre, team) if is_wide and n_rows < 20_000 else None
        )

    def view(self, split: Split, team: native.Team) -> RowView:
        return self._view(split.training_weights(self.data.weights), team)

    def _view(self, weights: Floats, team: native.Team) -> RowView:
        data, matrix, weights = self.data, self.matrix, normalised(weights)
        with np.errstate(all="ignore"):
            mean, variance, constant = summarise(data.X, weights, team)
            shift = np.zeros(len(mean))
            if isinstance(matrix, native.SparseMatrix):
                shift = sparse_shift(np.where(constant, 0, mean), variance)
            offset = mean
            if shift.any():
                shifted = native_matrix(subtract_from_sparse(data.X, shift))
                offset, variance, _ = shifted.summarise(weights, team)
                mean, matrix = shift + offset, shifted if self.settings.centred else matrix
            scaling = scale_columns(data.recipe, mean, variance, constant, self.settings)
            response = self._response(weights)
        sketch = self._sketch if matrix is self.matrix else None
        centre, n_rows = (
            scaling.centre - shift * self.settings.centred,
            int(np.count_nonzero(weights)),
        )
        return RowView(scaling, n_rows, *response, matrix, centre, sketch, self.settings)

    def _response(self, weights: Floats) -> tuple[native.Family, Any, Any, float, float]:
        if not isinstance(self.family, Gaussian):
            return (
                self.family.native_loss(self.data.y, weights, self.data.offset),
                0.0,
                1.0,
                1.0,
                1.0,
            )
        y, origin = centred_response(self.data, weights)
        squares = np.atleast_1d(weights @ y**2)
        spreads = list(map(response_scale, squares, np.atleast_1d(~y.any(axis=0))))
        if y.ndim == 1:
            return self.family.native_loss(y, weights, None), origin, 1.0, 1.0, spreads[0]
        scale = np.ones(len(spreads))
        if self.settings.standardize_response:
            scale = np.sqrt(weights @ (y - weighted_mean(y, weights)) ** 2)
            scale[scale == 0] = 1
        unit = float(squares.sum() / ((squares / scale**2).sum() or 1))
        return self.family.native_loss(y / scale, weights, None), origin, scale, unit, 1.0
