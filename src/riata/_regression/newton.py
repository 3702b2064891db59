"""Maximum likelihood by iteratively reweighted QR."""

from typing import NamedTuple

import numpy as np
from scipy.linalg import solve_triangular

from .._blocks.streamed import Data
from .._core import native
from .._data.dataset import Dataset, centred_response
from .._data.limits import require_columns_in_range
from .._data.numbers import normalised
from .._data.qr import Design, independent_columns
from .._support.caller import ConvergenceWarning, warn
from .._support.types import Floats, Ints
from ..families import Family, Gaussian

ALIASED = 1e-7  # A column is aliased if those before it leave no more than this share of it.


class Estimate(NamedTuple):
    """On the design's own scale, under weights that sum to 1."""

    design: Design  # Without the aliased columns.
    coef: Floats
    triangle: Floats  # Of the information matrix.
    loss: float
    residual: Floats  # Each row's negative gradient in eta, and its information.
    curvature: Floats


def design_of(data: Data, columns: Ints) -> tuple[Design, Floats]:
    """The design on those of `columns` that can be told from the intercept, and X's spreads."""
    (mean, variance, constant), intercept = data.column_moments(), data.recipe.intercept
    spread = np.sqrt(np.where(constant, 0, np.maximum(variance, 0)))
    require_columns_in_range(data.recipe.encoding, np.where(constant, 1.0, variance))
    scale = spread if data.recipe.centred else np.hypot(spread, mean)
    columns = columns[scale[columns] > 0]
    centre = mean[columns] * data.recipe.centred
    X = data.X if isinstance(data, Dataset) else None
    return Design(X, columns, centre, scale[columns], intercept), spread


def maximise(design: Design, data: Dataset, family: Family, aliased: float = ALIASED) -> Estimate:
    weights = normalised(data.weights)
    least = design.least(aliased)
    if isinstance(family, Gaussian):
        return _least_squares(design, data, weights, least)
    loss = family.native_loss(data.y, weights, data.offset)
    blank = np.zeros(len(weights))
    if isinstance(loss, native.PartialLikelihood):  # This also finds what the strata explain.
        loss.derivatives(blank)
        kept, _ = independent_columns(
            _coupled_triangle(design, loss, blank), least, data.n_weighted
        )
    else:
        kept, _ = independent_columns(design.triangle(weights, blank), least, data.n_weighted)
    design = design.narrowed(kept)
    coef = np.zeros(design.width)
    coef[: design.intercept] = loss.first_intercepts[0]
    eta = design.times(coef) + (0 if data.offset is None else data.offset)
    value, residual, curvature = loss.derivatives(eta)
    if not np.isfinite(value):
        raise ValueError("the loss is not finite where the fit starts: the link needs an intercept")
    for _ in range(200):
        curvature = np.maximum(curvature, 1e-200 * weights)
        working = np.divide(residual, curvature, out=np.zeros(len(eta)), where=weights > 0)
        if isinstance(loss, native.PartialLikelihood):
            triangle = _coupled_triangle(design, loss, residual)
        else:
            triangle = design.triangle(curvature, working)
        factor, projection = triangle[:-1, :-1], triangle[:-1, -1]
        step = solve_upper(factor, projection)
        change = design.times(step)
        if native.is_pure_gain(*loss.gain_and_harm(eta, eta + change)):
            raise ValueError(f"y: {family.no_minimum}, so no finite fit exists")
        if np.abs(change[weights > 0]).max() <= 1e-10 * max(1, np.abs(eta[weights > 0]).max()):
            break
        for _ in range(50):
            trial = loss.derivatives(eta + change)
            if (
                trial[0] <= value + 1e-13 * abs(value)
                or np.abs(change).max() < 1e-7 * np.abs(eta).max()
            ):
                break
            step, change = step / 2, change / 2
        coef, eta, (value, residual, curvature) = coef + step, eta + change, trial
    else:
        warn("the fit did not converge in 200 steps", ConvergenceWarning)
    if (
        information := family.information(np.where(weights > 0, eta, eta[weights.argmax()]))
    ) is not None:
        curvature = weights * information
        factor = design.triangle(curvature, blank)[:-1, :-1]
    return Estimate(design, coef + step, factor, max(value, 0), residual, curvature)


def _coupled_triangle(design: Design, loss: native.PartialLikelihood, residual: Floats) -> Floats:
    """As `Design.triangle`, for a Hessian that is not diagonal in the rows."""
    triangle = np.zeros((design.width + 1,) * 2, order="F")
    columns = np.concatenate([band for _, band in design.bands()])
    if design.width:
        sizes, directions = np.linalg.eigh(loss.curved(columns.T) @ columns)
        roots = np.sqrt(np.where(sizes > 1e-15 * max(sizes[-1], 1), sizes, 0))
        pulls = np.divide(residual @ columns @ directions, roots, out=0 * roots, where=roots > 0)
        triangle[:-1] = np.linalg.qr(np.column_stack([roots[:, None] * directions.T, pulls]), "r")
    return triangle


def _least_squares(design: Design, data: Dataset, weights: Floats, least: Floats) -> Estimate:
    y, origin = centred_response(data, weights)
    kept, triangle = independent_columns(design.triangle(weights, y), least, data.n_weighted)
    design, factor = design.narrowed(kept), triangle[:-1, :-1]
    coef = solve_upper(factor, triangle[:-1, -1])
    errors = y - design.times(coef)
    coef[: design.intercept] += origin
    residual = weights * errors
    return Estimate(design, coef, factor, float(residual @ errors) / 2, residual, weights)


def solve_upper(triangle: Floats, right: Floats) -> Floats:
    return solve_triangular(triangle, right) if len(right) else right.copy()
