"""From a maximum-likelihood estimate to a Regression, with its standard errors."""

import numpy as np
from scipy.linalg import solve_triangular

from .._data.dataset import Dataset
from .._results.predictor import Predictor
from .._results.regression import Regression
from .._support.arguments import choice
from .._support.types import Floats, Ints
from ..families import Family
from .newton import ALIASED, Estimate, design_of, maximise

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
    design, spread = design_of(data, columns)
    estimate = maximise(design, data, family, aliased)
    null = maximise(design.narrowed(np.arange(int(design.intercept))), data, family)
    design, total = estimate.design, float(data.weights.sum())
    n_rows = int(np.count_nonzero(data.weights))
    df_residual, dispersion = n_rows - design.width, 1.0
    if family.has_dispersion:
        rows = estimate.curvature > 0
        pearson = (
            total * (estimate.residual[rows] / estimate.curvature[rows]) @ estimate.residual[rows]
        )
        dispersion = float(pearson / df_residual) if df_residual else np.nan

    root = solve_triangular(estimate.triangle, np.eye(design.width)) if design.width else np.eye(0)
    if se == "classical":
        root *= np.sqrt(dispersion / total)
    else:
        root = root @ _root_of_meat(estimate, root, se, n_rows)
    lead = int(design.intercept)
    units = np.concatenate([np.ones(lead), design.scale])
    values, root = estimate.coef / units, root / units[:, None]
    values[:lead] -= design.centre @ values[lead:]
    root[:lead] -= design.centre @ root[lead:]
    coef = np.zeros(data.X.shape[1])
    coef[design.columns] = values[lead:]
    deviance = 2 * estimate.loss * total
    title = f"{family.label} regression" + (
        f" on the columns chosen by {chosen_by}" * bool(chosen_by)
    )
    return Regression(
        intercept=float(values[0]) if lead else 0.0,
        coef=coef,
        lam=0.0,
        _title=title,
        _predictor=Predictor.of(data, family, spread),
        deviance=deviance,
        null_deviance=2 * null.loss * total,
        log_likelihood=family.log_likelihood(data, deviance),
        dispersion=dispersion,
        n_rows=n_rows,
        se=se,
        _offered=columns,
        _estimated=design.columns,
        _root=root,
        _after_selection=bool(chosen_by),
    )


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
