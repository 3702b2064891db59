from collections.abc import Sequence
from dataclasses import replace
from typing import Any, Literal

import numpy as np

from .._door import read_data
from .._engine.cv.validator import Validator
from .._engine.path.problem import Problem
from .._engine.path.settings import read_l1_ratio, read_settings
from .._results.cross_validation import CrossValidation
from .._scoring.folds import FoldPlan
from .._scoring.measures import measure_for
from .._support.arguments import choice, flag
from .._support.choices import FamilyName, MeasureName, Missing
from .._support.deadline import Deadline
from .._support.keywords import explains_keywords
from .._support.progress import Progress
from .._support.threads import thread_count, threads_for
from ..families import Family, _family_for


@explains_keywords
def cv_path(
    X: Any,
    y: Any,
    *,
    folds: Any = 10,
    repeats: int = 1,
    seed: Any = 0,
    measure: MeasureName | None = None,
    se_by: Literal["fold", "row"] = "fold",
    keep_predictions: bool = False,
    family: FamilyName | Family | None = None,
    l1_ratio: float | Sequence[float] = 1.0,
    lambdas: Any = None,
    n_lambdas: int = 100,
    lambda_min_ratio: float | None = None,
    weights: Any = None,
    offset: Any = None,
    strata: Any = None,
    penalty_factor: Any = None,
    lower: Any = None,
    upper: Any = None,
    groups: Any = "columns",
    adaptive: bool = False,
    relax: bool = False,
    standardize: bool = True,
    standardize_response: bool = False,
    intercept: bool = True,
    max_features: int | None = None,
    tol: float = 1e-4,
    time_limit: float | None = None,
    missing: Missing = "error",
    n_threads: int | None = None,
    progress: bool | None = None,
) -> CrossValidation:
    """Fit a path, and choose its penalty by cross-validation.

    Every fold is standardised on its own training rows, and solved on the full fit's grid. The
    score decides where that grid ends: it goes on, at the same spacing, for as long as prediction
    may still improve. `lambdas` and `lambda_min_ratio` fix the end instead, and a warning then says
    if the best penalty may lie beyond it.

    Parameters
    ----------
    X, y, family, weights, offset, strata, intercept, missing, n_threads, progress
        As for `fit_path`.
    lambdas, n_lambdas, lambda_min_ratio, penalty_factor, lower, upper, groups, max_features, tol
        As for `fit_path`.
    adaptive, relax, standardize, standardize_response
        As for `fit_path`. With `relax`, gamma is tuned too; with `adaptive`, each fold learns its
        own weights.
    time_limit : float, optional
        Seconds for the whole call, which the fits share. The result then has the lambdas that every
        fold reached, and a warning says so.
    folds : int, labels of shape (n,), a column's name, a scikit-learn splitter, or its splits
        A count makes random folds, stratified by class or event.
    repeats : int
        How many times to draw random folds.
    seed : int
    measure : {"mse", "mae", "deviance", "class", "auc", "concordance"}, optional
        By default, "mse" for the Gaussian family and "deviance" for the others.
    se_by : {"fold", "row"}
        Whose scatter gives the standard error.
    keep_predictions : bool
        Keep the out-of-fold predictions, as `predictions`.
    l1_ratio : float or sequence of float
        Several are tuned on shared folds. The result describes the winner.

    Returns
    -------
    CrossValidation

    Examples
    --------
    >>> cv = riata.cv_path(X, y, l1_ratio=[0.1, 1.0], folds=5)
    >>> cv.l1_ratio, len(cv.candidates)
    (1.0, 2)
    """
    deadline = Deadline.after(time_limit)
    family = _family_for(family, X)
    n_threads = thread_count(n_threads)
    scorer = measure_for(family, measure)
    if choice("se_by", se_by, ("fold", "row")) == "row" and (
        scorer.row_loss is None or family.ignores_shift
    ):
        raise ValueError(f"se_by='row' needs a loss for each row, which {scorer.name!r} has not")
    keep_predictions = flag("keep_predictions", keep_predictions)
    several = np.iterable(l1_ratio) and not isinstance(l1_ratio, str)
    given: Any = l1_ratio if several else [l1_ratio]
    l1_ratios = [read_l1_ratio(ratio) for ratio in given]
    if not l1_ratios:
        raise ValueError("l1_ratio is empty")
    data, made = read_data(
        X,
        y,
        family,
        "covariance",
        FoldPlan(folds, repeats, seed, needs_rows=keep_predictions or scorer.row_loss is None),
        weights=weights,
        offset=offset,
        strata=strata,
        intercept=intercept,
        missing=missing,
    )
    settings = read_settings(
        data.spec,
        family,
        lambdas=lambdas,
        n_lambdas=n_lambdas,
        lambda_min_ratio=lambda_min_ratio,
        penalty_factor=penalty_factor,
        lower=lower,
        upper=upper,
        groups=groups,
        adaptive=adaptive,
        relax=relax,
        standardize=standardize,
        standardize_response=standardize_response,
        max_features=max_features,
        tol=tol,
    )
    assert made is not None
    bar = Progress(progress, "cv_path", len(l1_ratios) * (1 + len(made.splits)))
    with bar, threads_for(data, n_threads, bar) as threads:
        problem = Problem(data, family, settings, n_threads, bar, threads, made.partition)
        validator = Validator(
            problem=problem,
            folds=made,
            measure=scorer,
            se_by=se_by,
            keep_predictions=keep_predictions,
        )
        results = tuple(
            validator.validate(ratio, threads, deadline.share(1 / (len(l1_ratios) - done)))
            for done, ratio in enumerate(l1_ratios)
        )
    winner = min(results, key=lambda result: scorer.sign * result.mean[result.index_min])
    return replace(winner, candidates=results) if several else winner
