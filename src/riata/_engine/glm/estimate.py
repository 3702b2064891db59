"""The maximum-likelihood estimate on chosen columns, or the limit that stands in for it."""

import bisect
from typing import NamedTuple

import numpy as np

from ... import _core
from ..._data.dataset import Dataset, centred_response
from ..._data.numbers import normalised
from ..._data.qr import DEPENDENT, ScaledColumns
from ..._data.row_source import RowSource
from ..._support.caller import ConvergenceWarning, warn
from ..._support.errors import SeparationError, listed
from ..._support.types import Bools, Floats, Ints
from ...families import Family
from .information import Factored, factor_hessian
from .newton import Newton

ALIASED = 1e-7  # A column is aliased if those before it leave no more than this share of it.


class Estimate(NamedTuple):
    """On the design's own scale, under weights that sum to 1."""

    design: ScaledColumns  # It has no aliased column.
    coef: Floats
    loss: float
    residual: Floats  # It is each row's negative gradient in eta.
    curvature: Floats  # It is each row's observed information, or 0 for a row at its limit.
    eta: Floats
    hessian: Factored
    unbounded: Bools  # These coefficients have no finite estimate.
    offered: Factored  # It factors all the offered columns, the aliased ones among them.


def maximise(
    design: ScaledColumns,
    data: Dataset,
    family: Family,
    aliased: float = ALIASED,
    *,
    warns: bool = True,
) -> Estimate:
    """Warns of coefficients that have no finite estimate, and raises if none of the loss is left
    in the limit."""
    weights = normalised(data.weights)
    blank = np.zeros(len(data.weights))
    if family.is_least_squares:
        return _least_squares(design, data, weights, design.least(aliased))
    loss = family.native_loss(data.y, weights, data.offset)
    # Cox's own Hessian also finds the columns that the strata explain.
    prior = loss.derivatives(blank)[2] if loss.couples_rows else weights
    offered = factor_hessian(design, loss, prior, blank, aliased)
    design = design.narrowed(offered.kept)
    newton = Newton(design, loss, weights, data.offset)
    ending = newton.run()
    if ending == "separated":
        raise separation_error(data, family, _few_that_separate(design, newton, loss, data))
    if ending == "stalled":
        warn("the fit did not converge, so its coefficients are not exact", ConvergenceWarning)
    unbounded = newton.factored.undetermined(design)
    if warns:
        warn_of_unbounded(data, family, design, unbounded)
    point = newton.point
    is_used = newton.used_weights > 0
    return Estimate(
        design=design,
        coef=point.coef,
        loss=max(point.loss, 0),
        residual=point.residual * is_used,
        curvature=newton.used_weights,
        eta=point.eta,
        hessian=newton.factored,
        unbounded=unbounded,
        offered=offered,
    )


def with_expected_information(estimate: Estimate, data: Dataset, family: Family) -> Estimate:
    """As R does, standard errors use Fisher's information where it is not the observed one."""
    rows = estimate.curvature > 0
    with np.errstate(all="ignore"):
        information = family.information(estimate.eta[rows])
    if information is None:
        return estimate
    weights = normalised(data.weights)
    curvature = estimate.curvature.copy()
    # Far in a tail it can be 0/0, and the observed curvature is then as good.
    curvature[rows] = np.where(information > 0, weights[rows] * information, curvature[rows])
    if np.allclose(curvature, estimate.curvature, rtol=1e-12, atol=0):
        return estimate
    loss = family.native_loss(data.y, weights, data.offset)
    hessian = factor_hessian(estimate.design, loss, curvature, 0 * curvature, DEPENDENT)
    return estimate._replace(curvature=curvature, hessian=hessian)


def separation_error(data: RowSource, family: Family, columns: Ints) -> SeparationError:
    names = data.spec.encoding.names(columns)
    message = f"y: {family.no_minimum} by {listed(names)}, so no finite fit exists"
    return SeparationError(message, names)


def warn_of_unbounded(
    data: RowSource, family: Family, design: ScaledColumns, unbounded: Bools
) -> None:
    if unbounded.any():
        lead = int(design.intercept)
        names = data.spec.encoding.names(design.columns[unbounded[lead:]])
        names = ["Intercept", *names] if unbounded[:lead].any() else names
        warn(
            f"{family.partly_no_minimum}, so there is no finite estimate for {listed(names)}. "
            "The fit is the limit that the likelihood approaches, and the other coefficients and "
            "their errors hold",
            ConvergenceWarning,
        )


def _few_that_separate(
    design: ScaledColumns, newton: Newton, loss: _core.Loss, data: Dataset
) -> Ints:
    """The shortest run of the largest coefficients whose columns separate the rows alone."""
    lead = int(design.intercept)
    by_size = lead + np.argsort(-np.abs(newton.point.coef[lead:]), kind="stable")

    def largest(count: int) -> ScaledColumns:
        return design.narrowed(np.concatenate([np.arange(lead), np.sort(by_size[:count])]))

    def separate(count: int) -> bool:
        trial = Newton(largest(count), loss, normalised(data.weights), data.offset)
        return trial.run() == "separated"

    return largest(bisect.bisect_left(range(len(by_size)), True, lo=1, key=separate)).columns


def _least_squares(
    design: ScaledColumns, data: Dataset, weights: Floats, least: Floats
) -> Estimate:
    y, origin = centred_response(data, weights)
    offered = Factored.of(design.triangle(weights, y), least, data.n_weighted)
    design = design.narrowed(offered.kept)
    hessian = Factored(offered.triangle, np.arange(design.width), offered.triangle)
    coef = hessian.newton_step()
    fitted = design.times(coef)
    coef[: design.intercept] += origin
    residual = weights * (y - fitted)
    return Estimate(
        design=design,
        coef=coef,
        loss=float(residual @ (y - fitted)) / 2,
        residual=residual,
        curvature=weights,
        eta=fitted + origin,
        hessian=hessian,
        unbounded=np.zeros(design.width, np.bool_),
        offered=offered,
    )
