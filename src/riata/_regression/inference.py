"""From a maximum-likelihood estimate to a Regression, with its standard errors."""

from typing import Any

import numpy as np

from .._data.dataset import Dataset
from .._data.qr import Design
from .._results.baseline import Baseline
from .._results.predictor import Predictor
from .._results.regression import Regression
from .._support.arguments import choice
from .._support.types import Floats, Ints
from ..families import Family
from .newton import ALIASED, Estimate, design_of, maximise, solve_upper

STANDARD_ERRORS = ("classical", "robust", "HC0", "HC1", "HC2", "HC3")


def regress(
    data: Dataset,
    family: Family,
    columns: Ints,
    se: str = "classical",
    *,
    chosen_by: str = "",
    aliased: float = ALIASED,
) -> Regression:
    """Fit these columns without penalty. `chosen_by` names the method that selected them."""
    se = "HC3" if choice("se", se, STANDARD_ERRORS) == "robust" else se
    if se != "classical" and family.ignores_shift:
        raise ValueError(
            "se must be 'classical' for the cox family, whose rows are not independent"
        )
    design, spread = design_of(data, columns)
    estimate = maximise(design, data, family, aliased)
    null = maximise(design.narrowed(np.arange(int(design.intercept))), data, family)
    design, total = estimate.design, data.total_weight
    n_rows = data.n_cases
    df_residual, dispersion = n_rows - design.width, 1.0
    if family.has_dispersion:
        rows = estimate.curvature > 0
        pearson = (
            total * (estimate.residual[rows] / estimate.curvature[rows]) @ estimate.residual[rows]
        )
        dispersion = float(pearson / df_residual) if df_residual else np.nan

    root = solve_upper(estimate.triangle, np.eye(design.width))
    if se == "classical":
        root *= np.sqrt(dispersion / total)
    else:
        root = root @ _root_of_meat(estimate, root, se, n_rows)
    deviance, predictor = 2 * estimate.loss * total, Predictor.of(data, family, spread)
    fields = in_callers_units(design, estimate.coef, root, predictor, columns, chosen_by)
    return Regression(
        **fields,
        _baseline=Baseline.of(data, family, fields["coef"]),
        deviance=deviance,
        null_deviance=2 * null.loss * total,
        log_likelihood=float(family.log_likelihood(data.census(family), deviance)),
        dispersion=dispersion,
        n_rows=n_rows,
        se=se,
    )


def in_callers_units(
    design: Design, coef: Floats, root: Floats, predictor: Predictor, offered: Ints, chosen_by: str
) -> dict[str, Any]:
    """A Regression's fields for the design's coefficients and the root of their covariance."""
    lead = int(design.intercept)
    units = np.concatenate([np.ones(lead), design.scale])
    values, root = coef / units, root / units[:, None]
    values[:lead] -= design.centre @ values[lead:]
    root[:lead] -= design.centre @ root[lead:]
    coef = np.zeros(predictor.encoding.n_columns)
    coef[design.columns] = values[lead:]
    chosen = f" on the columns chosen by {chosen_by}" if chosen_by else ""
    return {
        "intercept": float(values[0]) if lead else 0.0,
        "coef": coef,
        "lam": 0.0,
        "_title": f"{predictor.family.label} regression{chosen}",
        "_predictor": predictor,
        "_offered": offered,
        "_estimated": design.columns,
        "_root": root,
        "_after_selection": bool(chosen_by),
    }


def _root_of_meat(estimate: Estimate, inverse: Floats, se: str, n_rows: int) -> Floats:
    """A square root of the scores' sum of squares, in coordinates where the information is 1."""
    width = estimate.design.width
    meat = np.zeros((width, width))
    for rows, band in estimate.design.bands():
        whitened, scores = band @ inverse, estimate.residual[rows]
        if se in ("HC2", "HC3"):
            room = 1 - estimate.curvature[rows] * np.einsum("ij,ij->i", whitened, whitened)
            # A row that is fitted exactly has no residual to learn its variance from.
            scores = np.where(room > 1e-10, scores, 0) / np.maximum(room, 1e-10) ** (
                0.5 if se == "HC2" else 1
            )
        whitened *= scores[:, None]
        meat += whitened.T @ whitened
    if n_rows == width:
        return np.full_like(meat, np.nan)
    sizes, directions = np.linalg.eigh(meat * (n_rows / (n_rows - width) if se == "HC1" else 1))
    return directions * np.sqrt(np.maximum(sizes, 0))
