"""The triangular factor of a weighted design, a band of rows at a time."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy import linalg, sparse

from .._core import DenseMatrix, Threads
from .._core.tuning import TUNING
from .._support.deadline import polling_threads
from .._support.linalg import absorb_rows, cholesky, qr_triangle
from .._support.types import Floats, Ints, Matrix
from .matrix import densified

MAX_COLUMNS = 10_000
# It is stricter than fit_glm's rule, since the best subset may hold nearly collinear columns.
DEPENDENT = 1e-10


class TooWideError(ValueError):
    """X has too many columns for a dense decomposition."""


@dataclass(frozen=True, eq=False)
class ScaledColumns:
    """Chosen columns of X, centred and scaled, after a column of ones if there is an intercept.

    X is never copied whole, nor made dense.
    """

    X: Matrix
    columns: Ints
    centre: Floats  # It has an entry for each chosen column, as has `scale`.
    scale: Floats
    intercept: bool

    @property
    def width(self) -> int:
        return len(self.columns) + self.intercept

    @cached_property
    def _by_rows(self) -> tuple[Matrix, Ints | None]:
        """A matrix whose bands are quick to take, and the columns still to be picked from it."""
        if sparse.issparse(self.X):
            return sparse.csr_array(self.X[:, self.columns]), None
        whole = np.array_equal(self.columns, np.arange(self.X.shape[1]))
        return self.X, None if whole else self.columns

    def bands(self, spare: int = 0, height: int | None = None) -> Iterator[tuple[slice, Floats]]:
        """Rows in Fortran order, with room for more columns after them."""
        height = height or max(
            TUNING.min_python_band_rows, TUNING.python_band_entries // (self.width + 1)
        )
        X, columns = self._by_rows
        for start in range(0, X.shape[0], height):
            rows = slice(start, start + height)
            values = X[rows] if columns is None else X[rows][:, columns]
            band = np.empty((values.shape[0], self.width + spare), order="F")
            band[:, : self.intercept] = 1
            own = band[:, self.intercept : self.width]
            np.subtract(densified(values), self.centre, own)
            own *= 1 / self.scale
            yield rows, band

    def least(self, share: float) -> Floats:
        """By position: the norm below which what is left of a column counts as nothing.

        That is `share` of it, and whatever its own rounding could account for.
        """
        least = share + 4 * np.finfo(float).eps * np.abs(self.centre / self.scale)
        return np.concatenate([np.zeros(int(self.intercept)), least])

    def times(self, coef: Floats) -> Floats:
        if not self._is_most_of_dense:
            return np.concatenate([band @ coef for _, band in self.bands()])
        own = self._by_column(coef[int(self.intercept) :] / self.scale)
        eta = DenseMatrix(self.X).times_vector(self._by_column(self.centre), own, Threads())
        return eta + coef[0] if self.intercept else eta

    @property
    def _is_most_of_dense(self) -> bool:
        """If so, the core's passes over all of X are the quicker."""
        return (
            isinstance(self.X, np.ndarray)
            and len(self.columns) > TUNING.column_share_for_whole_passes * self.X.shape[1]
            and self.X.size > TUNING.max_entries_by_bands
        )

    def _by_column(self, values: Floats) -> Floats:
        spread = np.zeros(self.X.shape[1])
        spread[self.columns] = values
        return spread

    def _cholesky(self, weights: Floats, response: Floats) -> Floats | None:
        """The triangle from the Gram, at a third of the cost, if that keeps eleven digits."""
        n, p = self.X.shape
        lead = int(self.intercept)
        rows = np.arange(n, dtype=np.intc)
        bounds = np.array([0, n], np.intp)
        shift = self._by_column(self.centre)
        extra = np.ascontiguousarray(response[:, None])
        order = np.concatenate([np.full(lead, p + 1), self.columns, [p]])
        sums = DenseMatrix(self.X).moments(rows, bounds, weights, extra, shift, polling_threads())
        gram = sums[0][np.ix_(order, order)]
        size = self.width + bool(response.any())
        norms = np.sqrt(gram.diagonal())
        if not ((norms[:size] > 1e-140) & (norms[:size] < 1e140)).all():
            return None
        scaled = gram[:size, :size] / np.outer(norms[:size], norms[:size])
        factor = cholesky(scaled)
        if factor is None or linalg.lapack.dpocon(factor, np.abs(scaled).sum(0).max())[0] < 1e-5:
            return None
        triangle = np.zeros_like(gram, order="F")
        triangle[:size, :size] = factor
        return triangle * (norms / np.concatenate([np.ones(lead), self.scale, [1.0]]))

    def triangle(self, weights: Floats, response: Floats) -> Floats:
        """R of sqrt(weights) [design, response]."""
        if len(self.columns) > MAX_COLUMNS:
            raise TooWideError(
                f"X has {len(self.columns)} columns, and a fit by QR takes {MAX_COLUMNS}"
            )
        size = self.width + 1
        if (
            self._is_most_of_dense
            and len(weights) > TUNING.rows_per_column_for_cholesky * size
            and (quick := self._cholesky(weights, response)) is not None
        ):
            return quick
        triangle = np.zeros((size, size), order="F")
        for rows, band in self.bands(spare=1):
            band[:, -1] = response[rows]
            band *= np.sqrt(weights[rows, None])
            absorb_rows(triangle, band)
        return triangle

    def narrowed(self, kept: Ints) -> ScaledColumns:
        """With only these positions of its width."""
        own = kept[int(self.intercept) :] - self.intercept
        return ScaledColumns(
            self.X, self.columns[own], self.centre[own], self.scale[own], self.intercept
        )


def independent_columns(triangle: Floats, least: Floats, n_rows: int) -> tuple[Ints, Floats]:
    """Going from the left, drop each column whose distance from the span of those before it is
    at most `least`. Returns those kept and their triangle; the last column is always kept.

    After nearly dependent columns, rounding error could pass for more directions than `n_rows`.
    """
    is_beyond = np.arange(len(least)) >= n_rows
    dependent = np.flatnonzero((np.abs(triangle.diagonal()[:-1]) <= least) | is_beyond)
    if len(dependent) == 0:
        return np.arange(len(least)), triangle
    kept = list(range(dependent[0]))
    reflected = triangle.copy()
    threads = polling_threads()
    for column in range(dependent[0], len(reflected)):
        # Each dropped column leaves the later ones a row too deep, which one reflection mends.
        rest = reflected[len(kept) : column + 1, column:]
        if column < len(least) and (
            len(kept) >= n_rows or np.linalg.norm(rest[:, 0]) <= least[column]
        ):
            continue
        _, tail, factor = linalg.lapack.dlarfg(len(rest), rest[0, 0], rest[1:, 0])
        mirror = np.concatenate([[1.0], tail])
        rest -= np.outer(factor * mirror, mirror @ rest)
        kept.append(column)
        threads.poll(4 * rest.size)
    return np.array(kept[:-1], np.intp), np.asfortranarray(np.triu(reflected[: len(kept), kept]))


def square_triangle(matrix: Floats) -> Floats:
    triangle = np.zeros((matrix.shape[1],) * 2, order="F")
    triangle[: min(matrix.shape)] = qr_triangle(matrix)
    return triangle
