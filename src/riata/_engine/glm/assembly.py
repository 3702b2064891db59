"""Builds a Regression, in the caller's units, from a fit to standardised columns."""

from typing import NamedTuple

import numpy as np

from ..._data.qr import ScaledColumns
from ..._results.aliases import Aliases
from ..._results.predictor import Predictor
from ..._results.regression import Regression
from ..._support.types import Bools, Floats, Ints


class Coefficients(NamedTuple):
    """They are on the design's own scale."""

    design: ScaledColumns  # It has no aliased column.
    values: Floats
    root: Floats  # Times its transpose, it is their covariance.
    unbounded: Bools  # These have no finite estimate.
    se: str = "classical"


class FitStatistics(NamedTuple):
    deviance: float
    null_deviance: float
    log_likelihood: float
    dispersion: float
    n_rows: int
    sample_size: float


def assemble_regression(
    coefficients: Coefficients,
    statistics: FitStatistics,
    predictor: Predictor,
    *,
    offered: Ints,
    aliases: Aliases | None,
    chosen_by: str,
) -> Regression:
    """`offered` holds the columns that were to be fitted, the aliased ones among them."""
    design = coefficients.design
    lead = int(design.intercept)
    units = np.concatenate([np.ones(lead), design.scale])
    values = coefficients.values / units
    values[:lead] -= design.centre @ values[lead:]
    root = coefficients.root / units[:, None]
    root[:lead] -= design.centre @ root[lead:]
    root[coefficients.unbounded] = np.nan
    coef = np.zeros(predictor.encoding.n_columns)
    coef[design.columns] = values[lead:]
    chosen = f" on the columns chosen by {chosen_by}" if chosen_by else ""
    return Regression(
        intercept=float(values[0]) if lead else 0.0,
        coef=coef,
        lam=0.0,
        deviance=statistics.deviance,
        null_deviance=statistics.null_deviance,
        log_likelihood=statistics.log_likelihood,
        dispersion=statistics.dispersion,
        n_rows=statistics.n_rows,
        se=coefficients.se,
        _title=f"{predictor.family.label} regression{chosen}",
        _predictor=predictor,
        _offered=offered,
        _estimated=design.columns,
        _root=root,
        _unbounded=coefficients.unbounded,
        _after_selection=bool(chosen_by),
        _aliases=aliases,
        _sample_size=statistics.sample_size,
    )
