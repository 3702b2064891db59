"""The triangular factor of a weighted design, a band of rows at a time."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy import linalg, sparse

from .._support.types import Floats, Ints, Matrix

MAX_COLUMNS = 10_000
# Stricter than fit_glm's rule, since the best subset may hold columns that are nearly collinear.
DEPENDENT = 1e-10


@dataclass(frozen=True, eq=False)
class Design:
    """Chosen columns of X, centred and scaled, after a column of ones if there is an intercept.

    X is never copied whole, nor made dense.
    """

    X: Matrix
    columns: Ints
    centre: Floats  # For the chosen columns, as is `scale`.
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
        height = height or max(256, 2**17 // (self.width + 1))
        X, columns = self._by_rows
        for start in range(0, X.shape[0], height):
            rows = slice(start, start + height)
            values = X[rows] if columns is None else X[rows][:, columns]
            band = np.empty((values.shape[0], self.width + spare), order="F")
            band[:, : self.intercept] = 1
            own = band[:, self.intercept : self.width]
            np.subtract(values.toarray() if sparse.issparse(values) else values, self.centre, own)
            own *= 1 / self.scale
            yield rows, band

    def least(self, share: float) -> Floats:
        """By position: the norm below which what is left of a column counts as nothing.

        That is `share` of it, and whatever its own rounding could account for.
        """
        least = share + 4 * np.finfo(float).eps * np.abs(self.centre / self.scale)
        return np.concatenate([np.zeros(int(self.intercept)), least])

    def times(self, coef: Floats) -> Floats:
        return np.concatenate([band @ coef for _, band in self.bands()])

    def triangle(self, weights: Floats, response: Floats) -> Floats:
        """R of sqrt(weights) [design, response]."""
        if len(self.columns) > MAX_COLUMNS:
            raise ValueError(
                f"X has {len(self.columns)} columns, and a fit by QR takes {MAX_COLUMNS}"
            )
        size = self.width + 1
        triangle = np.zeros((size, size), order="F")
        for rows, band in self.bands(spare=1):
            band[:, -1] = response[rows]
            band *= np.sqrt(weights[rows, None])
            triangle = linalg.lapack.dtpqrt(0, min(size, 16), triangle, band, 1, 1)[0]
        return triangle

    def narrowed(self, kept: Ints) -> "Design":
        """With only these positions of its width."""
        own = kept[int(self.intercept) :] - self.intercept
        return Design(self.X, self.columns[own], self.centre[own], self.scale[own], self.intercept)


def independent_columns(triangle: Floats, least: Floats) -> tuple[Ints, Floats]:
    """Going from the left, drop each column whose distance from the span of those before it is
    at most `least`. Returns those kept and their triangle; the last column is always kept."""
    kept = np.arange(len(least))
    while len(dependent := np.flatnonzero(np.abs(triangle.diagonal()[:-1]) <= least[kept])):
        identity = np.eye(len(triangle), order="F")
        triangle = linalg.qr_delete(identity, triangle, dependent[0], which="col")[1][:-1]
        kept = np.delete(kept, dependent[0])
    return kept, triangle


def square_triangle(matrix: Floats) -> Floats:
    triangle = np.zeros((matrix.shape[1],) * 2, order="F")
    triangle[: min(matrix.shape)] = np.linalg.qr(matrix, mode="r")
    return triangle
