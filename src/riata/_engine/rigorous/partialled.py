"""The rigorous lasso with forced controls projected out of the response and of every column, as in
Belloni, Chernozhukov, Hansen and Kozbur (2016)."""

from dataclasses import replace

import numpy as np
from scipy import sparse

from ..._core import Threads
from ..._core.tuning import TUNING
from ..._data.dataset import Dataset, centred_response
from ..._data.encoding import Encoding
from ..._data.matrix import densified
from ..._data.numbers import normalised
from ..._data.qr import ScaledColumns
from ..._data.standardised import Standardised
from ..._support.types import Bools, Floats, Ints
from ...families import Gaussian
from ..glm.estimate import ALIASED
from .plug_in import Fit, IteratedLasso, Lasso
from .projection import Projection

_LEAST_ROOM = 1e-8  # A row with less is fitted exactly, and its residual is rounding error.


class PartialledColumns:
    """What the forced columns leave of the others, scaled to a mean square of 1.

    That is dense even if X is sparse, so it is formed only a few columns at a time.
    """

    def __init__(self, design: ScaledColumns, is_forced: Bools, threads: Threads) -> None:
        """`design` has the columns on offer, and `is_forced` goes by X's."""
        lead = int(design.intercept)
        n_rows, n_columns = design.X.shape
        places = np.flatnonzero(np.r_[np.ones(lead), is_forced[design.columns]])
        self.projection = Projection(design.narrowed(places))
        self._threads = threads
        self.room = np.maximum(1 - self.projection.leverage, _LEAST_ROOM)
        centre, inverse, least = np.zeros((3, n_columns))
        centre[design.columns] = design.centre
        inverse[design.columns] = 1 / design.scale
        least[design.columns] = design.least(ALIASED)[lead:]
        self._columns = Standardised(design.X, centre, inverse * ~is_forced)
        norms = self.root_sums(np.full(n_rows, 1 / n_rows))
        self.is_live = norms > least  # The forced ones span the rest.
        self._columns.inverse = inverse * self.is_live / np.where(self.is_live, norms, 1)

    def dense(self, columns: Ints) -> Floats:
        values = self._columns.X[:, columns]
        values = densified(values)
        centred = values - self._columns.centre[columns]
        return self.projection.residuals(centred * self._columns.inverse[columns])

    def gradient(self, residual: Floats) -> Floats:
        """Each column's mean product with a residual."""
        projected = self.projection.residuals(residual[:, None])
        return self._columns.dots(projected.T, self._threads)[0] / len(residual)

    def root_sums(self, weights: Floats) -> Floats:
        """The root of each column's weighted sum of squares."""
        X, inverse = self._columns.X, self._columns.inverse
        squares = np.where(inverse > 0, np.nan, 0)
        if sparse.issparse(X):
            for columns in _batches(np.isnan(squares), self.projection.dense_rank):
                scaled = sparse.csc_array(X[:, columns] * inverse[columns])
                squares[columns] = self.projection.sparse_squares(scaled, weights)
        for columns in _batches(np.isnan(squares), len(weights)):
            squares[columns] = weights @ self.dense(columns) ** 2
        return np.sqrt(squares)


def _batches(is_wanted: Bools, height: int) -> list[Ints]:
    columns = np.flatnonzero(is_wanted)
    width = max(TUNING.dense_batch_entries // (height + 1), TUNING.min_vectors_per_batch)
    return [columns[start : start + width] for start in range(0, len(columns), width)]


class PartialledLasso(IteratedLasso):
    """Solves on a dense working set of the columns, which grows until no other would enter."""

    def __init__(self, data: Dataset, columns: PartialledColumns, threads: Threads) -> None:
        self._columns = columns
        self._threads = threads
        centred = centred_response(data, normalised(data.weights))[0]
        self.response = columns.projection.residuals(centred[:, None])[:, 0]
        self._data = replace(data, y=self.response, offset=None)
        self.is_live = columns.is_live
        self.n_offered = int(columns.is_live.sum())
        self.n_forced = columns.projection.rank - data.spec.intercept
        self._working = np.empty(0, np.intp)

    @property
    def null_gradient(self) -> Floats:
        return self._columns.gradient(self.response)

    def _on(self, columns: Ints) -> Lasso:
        spec = replace(self._data.spec, encoding=Encoding(len(columns)))
        data = replace(self._data, X=np.asfortranarray(self._columns.dense(columns)), spec=spec)
        return Lasso(data, Gaussian(), np.ones(len(columns), np.bool_), self._threads)

    def solve(self, penalties: Floats, negligible: float = 0.0) -> Fit:
        fit = Fit.empty()
        while True:
            if len(self._working):
                fit = self._on(self._working).solve(penalties[self._working], negligible)
                fit = fit._replace(columns=self._working[fit.columns])
            excess = np.abs(self._columns.gradient(self.residual(fit))) - penalties
            excess[self._working] = 0
            if not (n_violators := np.count_nonzero(excess > 0)):
                return fit
            n_added = min(n_violators, max(len(self._working), TUNING.first_partialled_working_set))
            self._working = np.union1d(self._working, np.argsort(-excess)[:n_added])

    def refit(self, columns: Ints) -> Fit:
        if len(columns) == 0:
            return Fit.empty()
        fit = self._on(columns).refit(np.arange(len(columns)))
        return fit._replace(columns=columns[fit.columns])

    def residual(self, fit: Fit) -> Floats:
        return self.response - self._columns.dense(fit.columns) @ fit.coef

    def loadings(self, residual: Floats, homoscedastic: bool = False) -> Floats:
        """The projection has shrunk each row's noise by its leverage, which this undoes."""
        largest = np.abs(residual).max()
        if homoscedastic or largest == 0:
            return np.std(residual, ddof=1 + self.n_forced) * self.is_live
        weights = (residual / largest) ** 2 / self._columns.room / len(residual)
        return largest * self._columns.root_sums(weights)
