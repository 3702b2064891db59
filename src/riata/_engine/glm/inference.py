"""From a maximum-likelihood estimate to a Regression, with its standard errors."""

from dataclasses import replace

import numpy as np

from ..._data.dataset import Dataset
from ..._data.numbers import normalised
from ..._data.qr import ScaledColumns
from ..._data.scaling import standardise
from ..._results.aliases import Aliases
from ..._results.baseline import Baseline
from ..._results.predictor import Predictor
from ..._results.regression import Regression
from ..._support.arguments import choice
from ..._support.linalg import eigh, gram, product
from ..._support.types import Floats, Ints
from ...families import Family
from .aliasing import find_aliases
from .assembly import Coefficients, FitStatistics, assemble_regression
from .estimate import ALIASED, Estimate, maximise, with_expected_information
from .information import Factored

STANDARD_ERRORS = ("classical", "robust", "HC0", "HC1", "HC2", "HC3")
_FITTED_EXACTLY = 1e-8  # A leverage this near to 1 leaves a residual that is rounding error.


def regress(
    data: Dataset,
    family: Family,
    columns: Ints,
    se: str = "classical",
    *,
    chosen_by: str = "",
    aliased: float = ALIASED,
    warns: bool = True,
) -> Regression:
    """Fit these columns without penalty. `chosen_by` names the method that selected them."""
    se = "HC3" if choice("se", se, STANDARD_ERRORS) == "robust" else se
    if se != "classical" and family.ignores_shift:
        raise ValueError(
            "se must be 'classical' for the cox family, whose rows are not independent"
        )
    offered, spread = standardise(data, columns)
    estimate = maximise(offered, data, family, aliased, warns=warns)
    estimate = with_expected_information(estimate, data, family)
    null = maximise(offered.narrowed(np.arange(int(offered.intercept))), data, family)
    design = estimate.design
    total = data.total_weight
    n_rows = data.n_cases
    df_residual = n_rows - design.width
    rows = estimate.curvature > 0
    residual = estimate.residual[rows]
    with np.errstate(over="ignore"):  # A row far on the wrong side has next to no variance.
        pearson = total * (residual / estimate.curvature[rows]) @ residual
    scatter = float(pearson / df_residual) if df_residual else np.nan
    dispersion = scatter if family.has_dispersion else 1.0

    root = estimate.hessian.inverse_root()
    if se == "classical":
        root *= np.sqrt(dispersion / total)
    else:
        root = product(root, _root_of_meat(estimate, root, se, n_rows, scatter / total))
    deviance = 2 * estimate.loss * total
    statistics = FitStatistics(
        deviance=deviance,
        null_deviance=2 * null.loss * total,
        log_likelihood=float(family.log_likelihood(data.likelihood_totals(family), deviance)),
        dispersion=dispersion,
        n_rows=n_rows,
        sample_size=family.sample_size(data),
    )
    fit = assemble_regression(
        Coefficients(
            design=design, values=estimate.coef, root=root, unbounded=estimate.unbounded, se=se
        ),
        statistics,
        Predictor.of(data, family, spread),
        offered=columns,
        aliases=_aliases(data, family, offered, estimate.offered, columns),
        chosen_by=chosen_by,
    )
    baseline = Baseline.of(data, family, fit.coef)
    return fit if baseline is None else replace(fit, _baseline=baseline)


def _aliases(
    data: Dataset, family: Family, design: ScaledColumns, factored: Factored, offered: Ints
) -> Aliases | None:
    if family.ignores_shift and len(factored.dropped):
        # Cox's Hessian is blind to each stratum's level, which the relations must account for.
        blank = np.zeros(len(data.weights))
        factored = factored._replace(whole=design.triangle(normalised(data.weights), blank))
    means = data.column_moments()[0]
    return find_aliases(design, factored, offered, means, data.n_weighted, data.spec.encoding)


def _root_of_meat(
    estimate: Estimate, inverse: Floats, se: str, n_rows: int, unit_variance: float
) -> Floats:
    """A square root of the scores' sum of squares, in coordinates where the information is 1.

    `unit_variance` is the pooled variance of a score, for each unit of its row's information.
    """
    width = estimate.design.width
    if n_rows == width:
        return np.full((width, width), np.nan)
    power = {"HC2": 0.5, "HC3": 1.0}.get(se, 0.0)
    inflation = np.sqrt(n_rows / (n_rows - width)) if se == "HC1" else 1.0
    meat = np.zeros((width, width))
    for rows, band in estimate.design.bands():
        whitened = product(band, inverse)
        information = estimate.curvature[rows]
        room = 1 - information * np.einsum("ij,ij->i", whitened, whitened)
        own = estimate.residual[rows] * inflation / np.maximum(room, _FITTED_EXACTLY) ** power
        # A row that is fitted exactly has no residual of its own, so it takes the pooled variance.
        scores = np.where(room > _FITTED_EXACTLY, own, np.sqrt(unit_variance * information))
        whitened *= scores[:, None]
        meat += gram(whitened)
    sizes, directions = eigh(meat)
    return directions * np.sqrt(np.maximum(sizes, 0))
