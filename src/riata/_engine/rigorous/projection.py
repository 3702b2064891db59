"""Takes the forced controls out of other columns (Frisch, Waugh and Lovell)."""

from dataclasses import replace

import numpy as np
from scipy import sparse

from ..._data.qr import ScaledColumns, independent_columns, square_triangle
from ..._support.linalg import gram, product, solve_triangular
from ..._support.memory import require_memory
from ..._support.types import Bools, Floats, Matrix
from ..glm.estimate import ALIASED

# Sums that cancel to less than this share of their terms have too few digits left.
_MOST_CANCELLATION = 1e-6


class Projection:
    """Holds an orthonormal basis of a design's columns, in two parts.

    Columns that share no row, as one factor's dummies do, are orthogonal already and stay sparse.
    So fixed effects cost a pass over the rows, however many they are.
    """

    def __init__(self, design: ScaledColumns) -> None:
        is_disjoint = _disjoint(design.X[:, design.columns])
        disjoint = sparse.csc_array(design.X[:, design.columns[is_disjoint]], dtype=np.float64)
        self._sparse = sparse.csc_array(disjoint / np.sqrt(disjoint.power(2).sum(axis=0)))
        rest = replace(
            design,
            columns=design.columns[~is_disjoint],
            centre=design.centre[~is_disjoint],
            scale=design.scale[~is_disjoint],
        )
        self._dense = self._basis_of(rest)
        self.dense_rank = self._dense.shape[1]
        self.rank = self._sparse.shape[1] + self.dense_rank
        self.leverage: Floats = self._sparse.power(2).sum(axis=1) + (self._dense**2).sum(axis=1)

    def _basis_of(self, design: ScaledColumns) -> Floats:
        n_rows = design.X.shape[0]
        require_memory(40 * n_rows * design.width, f"the {design.width} columns that force names")
        basis = np.empty((n_rows, design.width))
        for rows, band in design.bands():
            basis[rows] = band / np.sqrt(n_rows)
        least = np.maximum(design.least(ALIASED), ALIASED)  # Dummies may span the intercept too.
        for _ in range(2):  # Once would leave nearly dependent columns less than orthogonal.
            basis -= self._sparse @ (self._sparse.T @ basis)
            triangle = square_triangle(np.column_stack([basis, np.zeros(n_rows)]))
            kept, triangle = independent_columns(triangle, least, n_rows - self._sparse.shape[1])
            basis = solve_triangular(triangle[:-1, :-1].T, basis[:, kept].T, lower=True).T
            least = least[kept]
        return basis

    def residuals(self, columns: Floats) -> Floats:
        """What the basis leaves of each of these dense columns."""
        columns = columns - self._sparse @ (self._sparse.T @ columns)
        columns -= product(self._dense, product(self._dense.T, columns))
        return columns

    def sparse_squares(self, X: Matrix, weights: Floats) -> Floats:
        """Each sparse column's weighted sum of squared residuals, without forming those.

        It is NaN where that would lose the digits.
        """
        weighted = sparse.csc_array(X * weights[:, None])
        own = weighted.multiply(X).sum(axis=0)
        on_sparse, on_dense = self._sparse.T @ X, X.T @ self._dense
        curvature = gram(self._dense * np.sqrt(weights[:, None]))
        fitted = weights @ self._sparse.power(2) @ on_sparse.power(2)
        fitted += (product(on_dense, curvature) * on_dense).sum(axis=1)
        coupling = self._sparse.T @ (self._dense * weights[:, None])
        cross = on_sparse.multiply(self._sparse.T @ weighted).sum(axis=0)
        cross += ((weighted.T @ self._dense - on_sparse.T @ coupling) * on_dense).sum(axis=1)
        squares = own + fitted - 2 * cross
        return np.where(squares > _MOST_CANCELLATION * (own + fitted), squares, np.nan)


def _disjoint(X: Matrix) -> Bools:
    """Which columns to keep sparse: from the sparsest up, each that meets none before it."""
    n_rows, n_columns = X.shape
    counts = np.diff(X.indptr) if sparse.issparse(X) else np.count_nonzero(X, axis=0)
    order = np.argsort(counts, kind="stable")[: np.count_nonzero(counts <= n_rows / 2)]
    pattern = sparse.csc_array(X[:, order])
    is_disjoint, is_taken = np.zeros(n_columns, np.bool_), np.zeros(n_rows, np.bool_)
    for column, rows in zip(order, np.split(pattern.indices, pattern.indptr[1:-1]), strict=False):
        if not is_taken[rows].any():
            is_disjoint[column] = True
            is_taken[rows] = True
    return is_disjoint
