"""The lasso at the plug-in penalty, with its test of whether any column matters."""

import numpy as np

from ..._core import Threads
from ..._data.dataset import Dataset
from ..._results.predictor import Predictor
from ..._results.rigorous import RigorousLasso
from ...families import Family
from .plug_in import Fit, Lasso, Rule
from .sup_score import sup_score_test


def fit_rigorous_lasso(
    data: Dataset,
    family: Family,
    rule: Rule,
    n_draws: int,
    generator: np.random.Generator,
    threads: Threads,
) -> RigorousLasso:
    n_rows, n_columns = data.X.shape
    lasso = Lasso(data, family, np.ones(n_columns, np.bool_), threads)
    scaling = lasso.scaling
    lambda0 = rule.lambda0(n_rows, n_columns)
    if family.is_least_squares:
        fit, residual, loadings, n_passes = lasso.iterate(rule)
        unexplained = lasso.response
    else:
        lambda0 = lambda0 / 4
        loadings = np.sign(scaling.inverse)
        n_passes = 1
        fit = lasso.solve(np.full(n_columns, lambda0 / (2 * n_rows)))
        fit = _refit_logistic(lasso, fit) if rule.post else fit
        residual = data.y - family.mean(lasso.link(fit))
        unexplained = data.y - family.mean(lasso.link(lasso.refit(fit.columns[:0])))
    sup_score, studentised, p_value = sup_score_test(
        lasso, unexplained, n_draws, generator, threads
    )
    coef = np.zeros(n_columns)
    coef[fit.columns] = fit.coef
    return RigorousLasso(
        intercept=float(fit.centred_intercept - coef @ scaling.centre),
        coef=coef,
        lam=lambda0 / (2 * n_rows),
        _title=f"{family.label} rigorous {'post-' * rule.post}lasso",
        _predictor=Predictor.of(data, family, scaling.spread),
        lambda0=lambda0,
        loadings=loadings / np.where(scaling.inverse > 0, scaling.inverse, 1),
        n_passes=n_passes,
        n_rows=n_rows,
        sigma=float(np.std(residual, ddof=1)),
        r2=float(1 - residual @ residual / (unexplained @ unexplained or np.nan)),
        sup_score=sup_score,
        sup_score_studentised=studentised,
        sup_score_p_value=p_value,
    )


def _refit_logistic(lasso: Lasso, fit: Fit) -> Fit:
    try:
        return lasso.refit(fit.columns)
    except ValueError as error:
        raise ValueError(f"{error} on the selected columns; post=False has one") from error
