"""Fits that read the rows of X."""

from dataclasses import dataclass, replace

import numpy as np

from .._core import native
from .._data.dataset import Dataset, centred_response
from .._data.matrix import native_matrix, require_finite, sparse_shift, subtract_from_sparse
from .._data.numbers import normalised
from .._scoring.folds import Split
from .._support.types import Floats
from ..families import Family, Gaussian
from .scaling import Scaling, response_scale, scale_columns
from .settings import Settings


@dataclass(frozen=True, eq=False)
class RowView:
    scaling: Scaling
    origin: float  # Taken from the response beforehand.
    ridge_scale: float
    matrix: native.Matrix
    centre: Floats  # Of `matrix`, whose columns may have been shifted.
    sketch: native.Sketch | None
    loss: native.Family
    intercept: bool

    def storage(self, team: native.Team) -> native.Storage:
        shared = self.sketch, self.loss, self.centre, self.scaling.inverse, self.intercept, team
        if isinstance(self.matrix, native.DenseMatrix):
            return native.DenseStorage(self.matrix, *shared)
        assert isinstance(self.matrix, native.SparseMatrix)
        return native.SparseStorage(self.matrix, *shared)


class RowDesign:
    def __init__(
        self, data: Dataset, family: Family, settings: Settings, n_fits: int, team: native.Team
    ) -> None:
        """`n_fits` is the number of lambdas to expect, over all folds."""
        self.data, self.family, self.settings = data, family, settings
        self.matrix = native_matrix(data.X)
        self._sketch: native.Sketch | None = None
        whole = self._view(data.weights, team)
        n_rows, n_columns = data.X.shape
        # A sketch costs about three passes, and with many rows its margin hides every gradient.
        if n_fits > 5 and data.n_entries > 2**17 and n_rows < 10 * n_columns:
            if isinstance(self.matrix, native.SparseMatrix):
                self._sketch = native.SparseSketch(self.matrix)
            elif isinstance(self.matrix, native.DenseMatrix) and n_rows < 20_000:
                self._sketch = native.DenseSketch(self.matrix, whole.centre, team)
        self.whole = replace(whole, sketch=self._sketch if whole.matrix is self.matrix else None)

    def view(self, split: Split, team: native.Team) -> RowView:
        return self._view(split.training_weights(self.data.weights), team)

    def _view(self, weights: Floats, team: native.Team) -> RowView:
        data, matrix, weights = self.data, self.matrix, normalised(weights)
        with np.errstate(all="ignore"):
            mean, variance, constant = matrix.summarise(weights, team)
            if not np.isfinite(mean).all():
                require_finite(data.X)
            shift = np.zeros(len(mean))
            if isinstance(matrix, native.SparseMatrix):
                shift = sparse_shift(np.where(constant, 0, mean), variance)
            offset = mean
            if shift.any():
                shifted = native_matrix(subtract_from_sparse(data.X, shift))
                offset, variance, _ = shifted.summarise(weights, team)
                mean, matrix = shift + offset, shifted if self.settings.intercept else matrix
            scaling = scale_columns(data, mean, variance, constant, self.settings)
            origin, ridge_scale, loss = self._loss(weights)
        intercept, sketch = self.settings.intercept, self._sketch if matrix is self.matrix else None
        centre = scaling.centre - shift * intercept
        return RowView(scaling, origin, ridge_scale, matrix, centre, sketch, loss, intercept)

    def _loss(self, weights: Floats) -> tuple[float, float, native.Family]:
        y, offset = self.data.y, self.data.offset
        if not isinstance(self.family, Gaussian):
            return 0.0, 1.0, self.family.native_loss(y, weights, offset)
        y, origin = centred_response(self.data, weights)
        scale = response_scale(float((weights * y) @ y), not y.any())
        return origin, scale, self.family.native_loss(y, weights, None)
