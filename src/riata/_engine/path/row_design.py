"""Fits that read the rows of X."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from ... import _core
from ..._core.tuning import TUNING
from ..._data.dataset import Dataset, centred_response
from ..._data.matrix import native_matrix, sparse_shift, subtract_from_sparse, summarise
from ..._data.numbers import normalised, weighted_mean
from ..._scoring.folds import Split
from ..._support.types import Floats, Ints
from ...families import Family, Gaussian
from .scaling import Scaling, response_scale, scale_columns
from .settings import Settings


@dataclass(frozen=True, eq=False)
class RowView:
    scaling: Scaling
    n_rows: int
    loss: _core.Loss
    # The core sees the response as (y - origin) / response_scale.
    origin: Any
    response_scale: Any
    deviance_unit: float
    ridge_scale: float
    matrix: _core.Matrix
    centre: Floats  # Of `matrix`, whose columns may have been shifted.
    quantized: _core.QuantizedMatrix | None
    settings: Settings

    def datafit(self, order: Ints | None, threads: _core.Threads) -> _core.Datafit:
        scales = self.centre, self.scaling.inverse
        design = _core.design_of(
            self.matrix, self.quantized, *scales, self.settings.intercept, threads
        )
        if self.settings.n_outputs > 1:
            design = _core.StackedDesign(design, self.loss)
        return _core.RowDatafit(design, self.loss)


class RowDesign:
    def __init__(
        self, data: Dataset, family: Family, settings: Settings, n_fits: int, threads: _core.Threads
    ) -> None:
        """`n_fits` is the number of lambdas to expect, over all folds."""
        self.data, self.family, self.settings = data, family, settings
        self.matrix = native_matrix(data.X)
        self._quantized: _core.QuantizedMatrix | None = None
        whole = self._view(data.weights, threads)
        if (
            n_fits >= TUNING.min_fits_to_quantize
            and data.n_entries >= TUNING.min_entries_to_quantize
        ):
            self._quantized = self._quantize(whole.centre, n_fits, threads)
        self.whole = replace(
            whole, quantized=self._quantized if whole.matrix is self.matrix else None
        )

    def _quantize(
        self, centre: Floats, n_fits: int, threads: _core.Threads
    ) -> _core.QuantizedMatrix | None:
        n_rows, n_columns = self.data.X.shape
        is_wide = n_rows < TUNING.max_rows_per_column_for_int8 * n_columns
        if isinstance(self.matrix, _core.SparseMatrix):
            return _core.Float32SparseMatrix(self.matrix) if is_wide else None
        assert isinstance(self.matrix, _core.DenseMatrix)
        # One of 16 bits pays where Newton's passes read much of X. Of float32, it would be half.
        if (
            not isinstance(self.family, Gaussian)
            and n_fits >= TUNING.min_fits_for_int16
            and TUNING.min_columns_for_int16
            <= n_columns
            < TUNING.max_columns_per_row_for_int16 * n_rows
            and self.data.X.itemsize == 8
        ):
            return _core.Int16Matrix(self.matrix, centre, threads)
        return (
            _core.Int8Matrix(self.matrix, centre, threads)
            if is_wide and n_rows <= TUNING.max_rows_for_int8
            else None
        )

    def view(self, split: Split, threads: _core.Threads) -> RowView:
        return self._view(split.training_weights(self.data.weights), threads)

    def _view(self, weights: Floats, threads: _core.Threads) -> RowView:
        data, matrix, weights = self.data, self.matrix, normalised(weights)
        with np.errstate(all="ignore"):
            mean, variance, constant = summarise(data.X, weights, threads)
            shift = np.zeros(len(mean))
            if isinstance(matrix, _core.SparseMatrix):
                shift = sparse_shift(np.where(constant, 0, mean), variance)
            offset = mean
            if shift.any():
                shifted = native_matrix(subtract_from_sparse(data.X, shift))
                offset, variance, _ = shifted.summarise(weights, threads)
                mean, matrix = shift + offset, shifted if self.settings.centred else matrix
            scaling = scale_columns(data.recipe, mean, variance, constant, self.settings)
            response = self._response(weights)
        quantized = self._quantized if matrix is self.matrix else None
        centre, n_rows = (
            scaling.centre - shift * self.settings.centred,
            int(np.count_nonzero(weights)),
        )
        return RowView(scaling, n_rows, *response, matrix, centre, quantized, self.settings)

    def _response(self, weights: Floats) -> tuple[_core.Loss, Any, Any, float, float]:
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
