"""The triangular factor of a likelihood's Hessian, and the directions in which it is flat."""

from typing import NamedTuple

import numpy as np

from ... import _core
from ..._data.qr import ScaledColumns, independent_columns, square_triangle
from ..._support.deadline import polling_threads
from ..._support.linalg import eigh, product, qr_triangle, solve_triangular
from ..._support.types import Bools, Floats, Ints

# Cox's Hessian is a difference of two terms. Below the first of these shares of the larger term,
# it is found again from orthonormal columns. Below the second, it is rounding error.
_BLURRED_BY_DIFFERENCE, _LOST_IN_DIFFERENCE = 1e-6, 1e-13
# A direction whose curvature is lost counts as flat only if its slope is below this.
_LEVEL_SLOPE = 1e-10
# An entry of a null vector below this share of its largest is rounding error.
_NEGLIGIBLE_ENTRY = 1e-6


class Factored(NamedTuple):
    """R of the Hessian's root, with the working response as its last column."""

    whole: Floats  # It has all the design's columns.
    kept: Ints  # These are the positions of those that earlier ones do not span.
    triangle: Floats  # It has those alone.

    @classmethod
    def of(cls, whole: Floats, least: Floats, n_rows: int) -> Factored:
        return cls(whole, *independent_columns(whole, least, n_rows))

    @property
    def width(self) -> int:
        return len(self.whole) - 1

    @property
    def dropped(self) -> Ints:
        return np.delete(np.arange(self.width), self.kept)

    @property
    def decrement(self) -> float:
        """Twice the fall in loss that Newton's step promises."""
        return float(self.triangle[:-1, -1] @ self.triangle[:-1, -1])

    def newton_step(self) -> Floats:
        step = np.zeros(self.width)
        step[self.kept] = solve_triangular(self.triangle[:-1, :-1], self.triangle[:-1, -1])
        return step

    def inverse_root(self) -> Floats:
        """Times its transpose, a generalised inverse of the Hessian."""
        root = np.zeros((self.width, self.width))
        root[np.ix_(self.kept, self.kept)] = solve_triangular(
            self.triangle[:-1, :-1], np.eye(len(self.kept))
        )
        return root

    def relations(self) -> tuple[Floats, Floats]:
        """Each dropped column's regression on the kept ones, and the norm of what that leaves."""
        kept, spanned = self.whole[:, self.kept], self.whole[:, self.dropped]
        inverse = solve_triangular(qr_triangle(kept), np.eye(len(self.kept)))
        basis = product(kept, inverse)
        shares = product(basis.T, spanned)
        return product(inverse, shares), np.linalg.norm(spanned - product(basis, shares), axis=0)

    def undetermined(self, design: ScaledColumns) -> Bools:
        """Which coefficients, in the caller's units, change along a flat direction."""
        if len(self.kept) == self.width:
            return np.zeros(self.width, np.bool_)
        flat = np.zeros((self.width, len(self.dropped)))
        flat[self.kept] = -self.relations()[0]
        flat[self.dropped] = np.eye(len(self.dropped))
        flat[np.abs(flat) <= _NEGLIGIBLE_ENTRY * np.abs(flat).max(axis=0)] = 0
        changes = np.asarray(flat.any(axis=1))
        if design.intercept:
            to_callers = np.append(1, -design.centre / design.scale)
            sizes = np.abs(to_callers) @ np.abs(flat)
            changes[0] = (np.abs(to_callers @ flat) > _NEGLIGIBLE_ENTRY * sizes).any()
        return changes


def factor_hessian(
    design: ScaledColumns, loss: _core.Loss, weights: Floats, residual: Floats, share: float
) -> Factored:
    """At the loss's last evaluation, whose curvatures are the `weights`; 0 leaves a row out.

    A column is dropped if those before it leave no more than `share` of it.
    """
    if loss.couples_rows:
        whole, norms = _coupled_triangle(design, loss, weights, residual, design.least(share))
    else:
        working = np.divide(residual, weights, out=np.zeros(len(weights)), where=weights > 0)
        whole = design.triangle(weights, working)
        norms = np.linalg.norm(whole[:, :-1], axis=0)
    return Factored.of(whole, design.least(share) * norms, int(np.count_nonzero(weights)))


def _coupled_triangle(
    design: ScaledColumns, loss: _core.Loss, weights: Floats, residual: Floats, least: Floats
) -> tuple[Floats, Floats]:
    """As `ScaledColumns.triangle`, for a Hessian that is not diagonal in the rows; and the columns'
    weighted norms."""
    triangle = np.zeros((design.width + 1,) * 2, order="F")
    if design.width == 0 or not weights.any():
        return triangle, np.zeros(design.width)
    basis = np.concatenate([band for _, band in design.bands()])
    basis[weights == 0] = 0
    norms = np.sqrt(np.einsum("i,ij,ij->j", weights, basis, basis))
    coordinates = np.eye(design.width)
    sizes, directions = eigh(
        product(loss.hessian_products(weights, basis.T, polling_threads()), basis)
    )
    if not sizes[0] > _BLURRED_BY_DIFFERENCE * norms.max() ** 2:
        basis, coordinates = _orthonormal(basis, weights, least * norms)
        sizes, directions = eigh(
            product(loss.hessian_products(weights, basis.T, polling_threads()), basis)
        )
        is_sloped = np.abs(residual @ basis @ directions) > _LEVEL_SLOPE
        kept = (sizes > _LOST_IN_DIFFERENCE) | is_sloped
        sizes = np.maximum(sizes[kept], _LOST_IN_DIFFERENCE)
        directions = directions[:, kept]
    roots = np.sqrt(sizes)
    root = product(roots[:, None] * directions.T, coordinates)
    return square_triangle(np.column_stack([root, residual @ basis @ directions / roots])), norms


def _orthonormal(columns: Floats, weights: Floats, least: Floats) -> tuple[Floats, Floats]:
    """A basis for the centred columns under these weights, and their coordinates in it."""
    centred = (columns - weights @ columns / weights.sum()) * (weights > 0)[:, None]
    scaled = np.column_stack([centred * np.sqrt(weights)[:, None], np.zeros(len(weights))])
    _, kept, triangle = Factored.of(square_triangle(scaled), least, len(weights))
    basis = product(centred[:, kept], solve_triangular(triangle[:-1, :-1], np.eye(len(kept))))
    return basis, product(basis.T * weights, centred)
