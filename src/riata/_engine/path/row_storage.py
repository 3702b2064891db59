"""Fits that read the rows of X."""

from collections.abc import Callable, Sequence
from contextlib import AbstractContextManager
from dataclasses import dataclass, replace
from typing import Any, NamedTuple

import numpy as np

from ... import _core
from ..._core import Threads
from ..._core.tuning import TUNING
from ..._data.dataset import Dataset, centred_response
from ..._data.numbers import normalised, weighted_mean
from ..._data.scaling import Scaling, response_scale, scale_columns
from ..._results.baseline import Baseline
from ..._scoring.folds import Split
from ..._scoring.scores import FoldScore
from ..._support.threads import map_in_threads, threads_for
from ..._support.types import Floats, Ints
from ...families import Family
from .prepared_matrix import PreparedMatrix
from .row_scorer import RowScorer
from .settings import Settings
from .solver import Solutions
from .storage import Retained, Scoring, Storage


@dataclass(frozen=True, eq=False)
class RowView:
    scaling: Scaling
    n_rows: int
    loss: _core.Loss
    origin: Any
    response_scale: Any
    deviance_unit: float
    ridge_scale: float
    matrix: _core.Matrix
    centre: Floats  # It is for `matrix`, whose columns may have been shifted.
    quantized: _core.QuantizedMatrix | None
    originals: Ints | None
    settings: Settings

    @property
    def is_tiny(self) -> bool:
        return self.matrix.n_rows * self.matrix.n_columns < TUNING.min_entries_for_plain_tol

    def datafit(self, order: Ints | None, threads: _core.Threads) -> _core.Datafit:
        scales = self.centre, self.scaling.inverse
        design = _core.design_of(
            self.matrix, self.quantized, *scales, self.settings.intercept, threads
        )
        if self.settings.n_outputs > 1:
            design = _core.stacked(design, self.loss)
        return _core.RowDatafit(design, self.loss)


class _Response(NamedTuple):
    """The loss, and the response's units as `View` describes them."""

    loss: _core.Loss
    origin: Any = 0.0
    scale: Any = 1.0
    deviance_unit: float = 1.0
    ridge_scale: float = 1.0


class RowStorage(Storage[RowView]):
    def __init__(
        self, data: Dataset, family: Family, settings: Settings, n_fits: int, threads: Threads
    ) -> None:
        """`n_fits` is the number of lambdas to expect, over all folds."""
        self.data = data
        self.family = family
        self.settings = settings
        self._prepared = PreparedMatrix(data.X, settings.n_outputs, threads)
        whole = self._view(data.weights, threads)
        self._prepared.quantize(whole.centre, n_fits, not family.is_least_squares, threads)
        self.whole = replace(whole, quantized=self._prepared.copy_of(whole.matrix))

    def view(self, split: Split, threads: Threads) -> RowView:
        return self._view(split.training_weights(self.data.weights), threads)

    def map_folds[Item, Result](
        self,
        task: Callable[[Item, Threads], Result],
        items: Sequence[Item],
        n_threads: int,
        threads: Threads,
    ) -> list[Result]:
        is_small = self.data.n_entries < TUNING.min_entries_to_thread_folds
        return map_in_threads(task, items, 1 if is_small else n_threads, threads)

    def score(
        self, view: RowView, fits: Solutions, split: Split, scoring: Scoring, threads: Threads
    ) -> FoldScore:
        return RowScorer(self.data, self.family, scoring).score(view, fits, split, threads)

    def retained(self) -> Retained:
        return _RetainedRows(self.data, self.family, self.settings)

    def _view(self, weights: Floats, threads: Threads) -> RowView:
        weights = normalised(weights)
        with np.errstate(all="ignore"):
            columns = self._prepared.columns_under(weights, self.settings.centred, threads)
            scaling = scale_columns(
                self.data.spec, columns.mean, columns.variance, columns.constant, self.settings
            )
            response = self._response(weights)
        return RowView(
            scaling=scaling,
            n_rows=int(np.count_nonzero(weights)),
            loss=response.loss,
            origin=response.origin,
            response_scale=response.scale,
            deviance_unit=response.deviance_unit,
            ridge_scale=response.ridge_scale,
            matrix=columns.matrix,
            centre=scaling.centre - columns.shift,
            quantized=self._prepared.copy_of(columns.matrix),
            originals=self._prepared.originals,
            settings=self.settings,
        )

    def _response(self, weights: Floats) -> _Response:
        if not self.family.is_least_squares:
            return _Response(self.family.native_loss(self.data.y, weights, self.data.offset))
        y, origin = centred_response(self.data, weights)
        squares = np.atleast_1d(weights @ y**2)
        spreads = list(map(response_scale, squares, np.atleast_1d(~y.any(axis=0)), strict=False))
        if y.ndim == 1:
            loss = self.family.native_loss(y, weights, None)
            return _Response(loss=loss, origin=origin, ridge_scale=spreads[0])
        scale = np.ones(len(spreads))
        if self.settings.standardize_response:
            scale = np.sqrt(weights @ (y - weighted_mean(y, weights)) ** 2)
            scale[scale == 0] = 1
        return _Response(
            loss=self.family.native_loss(y / scale, weights, None),
            origin=origin,
            scale=scale,
            deviance_unit=float(squares.sum() / ((squares / scale**2).sum() or 1)),
        )


@dataclass(frozen=True, eq=False)
class _RetainedRows:
    """It keeps the caller's own X, and none of the copies that were made of it."""

    data: Dataset
    family: Family
    settings: Settings

    def threads(self, n_threads: int) -> AbstractContextManager[Threads]:
        return threads_for(self.data, n_threads)

    def view(self, threads: Threads) -> RowView:
        return RowStorage(self.data, self.family, self.settings, 1, threads).whole

    def baseline(self, coef: Floats) -> Baseline | None:
        return Baseline.of(self.data, self.family, coef)
