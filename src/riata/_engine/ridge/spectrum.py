"""The singular values of the standardised columns, from the smaller of their two Grams.

With Z = sqrt(w) (X - centre) * inverse = U sqrt(values) V', ridge at any penalty is a rescaling
of U'y. The weights w sum to 1.
"""

from abc import ABC, abstractmethod
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from ..._core import Threads
from ..._data.dataset import Dataset, centred_response
from ..._data.numbers import normalised
from ..._data.qr import DEPENDENT, MAX_COLUMNS, ScaledColumns
from ..._data.row_source import RowSource
from ..._data.scaling import Scaling
from ..._data.standardised import Standardised
from ..._support.linalg import eigh, product, svd
from ..._support.types import Floats
from ..path.moment_storage import MomentView

_MOST_CONDITION = 1e6  # Past this, a Gram's eigenvalues lack the digits that QR gives.


class Rows(NamedTuple):
    """Rows of positive weight."""

    weights: Floats
    response: Floats  # Centred, and times the root of the weight.
    directions: Floats  # They are these rows of U.


class Spectrum(ABC):
    scaling: Scaling
    origin: float  # It is taken from the response.
    values: Floats  # None of them is zero.
    projections: Floats  # They are U'y.
    unexplained: float  # It is the mean square of y that lies outside U.

    @abstractmethod
    def solve(self, penalties: Floats, threads: Threads) -> tuple[Floats, Floats]:
        """For the penalty |b|^2 on the mean squared error: each fit's standardised coefficients,
        and a bound on its largest gradient."""

    @abstractmethod
    def rows(self, data: Dataset, total_weight: float) -> Iterator[Rows]: ...


def require_decomposable(n_rows: int, n_columns: int) -> None:
    if min(n_rows, n_columns) > MAX_COLUMNS:
        raise ValueError(
            f"X has {n_rows} rows and {n_columns} columns, and a decomposition needs one of them "
            f"to be at most {MAX_COLUMNS}; fit_path(l1_ratio=0) takes any"
        )


class ColumnSpectrum(Spectrum):
    """From Z'Z, or from the triangle of a QR decomposition where that has too few digits."""

    def __init__(self, view: MomentView, data: RowSource) -> None:
        self.scaling, self.origin = view.scaling, view.origin
        self._live = live = np.flatnonzero(view.scaling.inverse)
        self._gram = view.products[live][:, live]
        self._cross = view.products[-1, live]
        self.values, self._vectors = eigh(self._gram)
        if self.values.min(initial=1) * _MOST_CONDITION > self.values.max(initial=1):
            self.projections = self._cross @ self._vectors / np.sqrt(self.values)
            self.unexplained = view.products[-1, -1] - self.projections @ self.projections
            if self.unexplained * _MOST_CONDITION >= view.products[-1, -1]:
                return
        lead = int(data.spec.intercept)
        design = self._design(data, bool(lead))
        triangle = data.triangle(design)[0][lead:, lead:]
        left, sizes, self._vectors = svd(triangle[:, :-1], design.least(DEPENDENT).max(initial=0))
        self.values, self.projections = sizes**2, triangle[:, -1] @ left
        rest = triangle[:, -1] - left @ self.projections
        self.unexplained = float(rest @ rest)

    def _design(self, data: RowSource, intercept: bool) -> ScaledColumns:
        live, scaling = self._live, self.scaling
        return data.scaled_columns(live, scaling.centre[live], 1 / scaling.inverse[live], intercept)

    def solve(self, penalties: Floats, threads: Threads) -> tuple[Floats, Floats]:
        inverses = self.values[:, None] + penalties
        np.reciprocal(inverses, out=inverses)
        pulls = self._vectors * (self.projections * np.sqrt(self.values))
        # Only the decomposition's own error leaves a gradient.
        by_value = np.abs(product(self._gram, pulls) - pulls * self.values).max(axis=0, initial=0)
        outside = np.abs(pulls.sum(axis=1) - self._cross).max(initial=0)
        spread = np.zeros((len(self.scaling.inverse), len(self.values)))
        spread[self._live] = pulls
        return product(spread, inverses).T, by_value @ inverses + outside

    def rows(self, data: Dataset, total_weight: float) -> Iterator[Rows]:
        weights = data.weights / total_weight
        rotation = self._vectors / np.sqrt(self.values)
        for rows, band in self._design(data, False).bands():
            kept = slice(None) if weights[rows].all() else weights[rows] > 0
            root = np.sqrt(weights[rows][kept])
            directions = product(band[kept], rotation)
            directions *= root[:, None]
            response = (data.target[rows][kept] - self.origin) * root
            yield Rows(weights[rows][kept], response, directions)


class RowSpectrum(Spectrum):
    """From Z Z'. V is as large as X, so it is left implicit, and X is kept instead."""

    def __init__(self, data: Dataset, scaling: Scaling, threads: Threads) -> None:
        weights = normalised(data.weights)
        self.scaling = scaling
        self._kept = np.flatnonzero(weights)
        self._columns = Standardised(data.X, scaling.centre, scaling.inverse)
        self._root = root = np.sqrt(weights[self._kept])
        gram = self._columns.row_products(threads)[self._kept][:, self._kept] * np.outer(root, root)
        if data.spec.centred:  # A large mean's rounding error must not count as a direction.
            gram -= np.outer(root, root @ gram)
            gram -= np.outer(gram @ root, root)
        values, vectors = eigh(gram)
        rank = np.count_nonzero(values > len(values) * np.finfo(float).eps * values[-1])
        self.values = values[::-1][:rank]
        self._vectors = vectors[:, ::-1][:, :rank].copy()
        response, self.origin = centred_response(data, weights)
        self._gram = gram
        self._response = response[self._kept] * root
        self.projections = self._response @ self._vectors
        self.unexplained = float(np.sum((self._response - self._vectors @ self.projections) ** 2))
        self._cross: Floats | None = None

    def solve(self, penalties: Floats, threads: Threads) -> tuple[Floats, Floats]:
        duals = product(self.projections / (self.values + penalties[:, None]), self._vectors.T)
        vectors = np.zeros((len(duals) + 1, self._columns.X.shape[0]))
        vectors[:, self._kept] = np.vstack([duals, self._response]) * self._root
        dots = self._columns.dots(vectors, threads)
        if self._cross is None:
            self._cross = dots[-1].copy()
        elif not np.abs(dots[-1] - self._cross).max() <= 1e-9 * np.linalg.norm(self._response):
            raise ValueError(
                "X has changed since the path was fitted, so it cannot be solved at a new lambda"
            )
        # Every column has norm 1, so no gradient exceeds the length of what is left in U.
        left = self._response - product(duals, self._gram) - penalties[:, None] * duals
        return dots[:-1], np.linalg.norm(product(left, self._vectors), axis=1)

    def rows(self, data: Dataset, total_weight: float) -> Iterator[Rows]:
        yield Rows(self._root**2, self._response, self._vectors)
