from typing import Any

from .._door import read_data
from .._engine.path.problem import Problem
from .._engine.path.settings import read_l1_ratio, read_settings
from .._results.path import Path
from .._support.choices import FamilyName, Missing
from .._support.deadline import Deadline
from .._support.keywords import explains_keywords
from .._support.progress import Progress
from .._support.threads import thread_count, threads_for
from ..families import Family, _family_for


@explains_keywords
def fit_path(
    X: Any,
    y: Any,
    *,
    family: FamilyName | Family | None = None,
    l1_ratio: float = 1.0,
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
) -> Path:
    """Fit the lasso, ridge or elastic net at each of a sequence of penalties.

    With weights w that sum to 1, and b the coefficients of the standardised columns, minimises::

        sum(w * deviance) / 2 + lambda * sum(v * (l1_ratio |b| + (1 - l1_ratio) b**2 / (2 c)))

    where v is `penalty_factor`, and c is the standard deviation of a Gaussian response, or else
    1. This is glmnet's objective, so a lambda means the same in both.

    Parameters
    ----------
    X : array, sparse matrix or frame (pandas, polars, Dask) of shape (n, p), or a formula
        Never modified, and copied only if the core cannot read it in place.
    y : array of shape (n,), a column's name, or the formula's frame
        For the binomial family: two labels of any type; (n, 2) counts of successes and failures; or
        proportions, with their numbers of trials as `weights`.
    family : str or an object of `riata.families`, optional
        "gaussian", "binomial", "poisson", "multinomial", "cox" or "gamma". By default it is "cox"
        if the formula's response is `Surv(...)`, and otherwise "gaussian".
    l1_ratio : float
        1 for the lasso and 0 for ridge: glmnet's `alpha`.
    lambdas : sequence of float, optional
        Penalties in any order, each of which is solved. 0 is allowed.
    n_lambdas, lambda_min_ratio
        Otherwise the grid is geometric, from the least penalty that keeps every penalised
        coefficient at zero down to this share of it (1e-4, or 0.01 if n < p). It ends early once
        the fit stops improving.
    weights, offset : arrays of shape (n,) or names of columns, optional
    strata : labels of shape (n,) or a column's name, optional
        For the cox family: groups of rows with a baseline hazard of their own.
    penalty_factor : array of shape (p,) or a mapping from names of columns or terms, optional
        Rescaled to sum to p. 0 leaves a column unpenalised, and infinity excludes it.
    lower, upper : float, or as `penalty_factor`, optional
        Bounds on the coefficients, in the caller's units. They must include 0.
    groups : "columns", "terms", a label for each column, or a mapping from names to labels
        A group is penalised by its norm times the root of its size, so it enters whole.
    adaptive : bool
        Penalise each column in inverse proportion to its coefficient in a first, ridge fit.
    relax : bool
        Also refit each point's columns without penalty, for `at(lam, gamma=)`.
    standardize_response : bool
        With several Gaussian responses, scale each to unit variance for the fit.
    standardize : bool
        Whether the penalty measures coefficients per standard deviation of their column.
    intercept : bool
    max_features : int, optional
        End the path before the first fit with more non-zero coefficients than this.
    tol : float
        The bound on the optimality (KKT) residual of every column, as a share of lambda.
    time_limit : float, optional
        Seconds after which to return the path so far, with a warning. The first fit is always made.
    missing : {"error", "drop"}
        What to do with training rows that lack a value.
    n_threads : int, optional
        By default, the cores that the process may use.
    progress : bool, optional
        By default, a bar appears on a terminal or in a notebook once the work has lasted a while.

    Returns
    -------
    Path

    Warns
    -----
    ConvergenceWarning
        Names the lambdas at which `tol` was missed.

    Examples
    --------
    >>> path = riata.fit_path(X, y, l1_ratio=0.5)
    >>> bool(path.kkt.max() <= 1e-4)
    True
    """
    deadline = Deadline.after(time_limit)
    family = _family_for(family, X)
    l1_ratio = read_l1_ratio(l1_ratio)
    n_threads = thread_count(n_threads)
    data, _ = read_data(
        X,
        y,
        family,
        "covariance",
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
    with Progress(progress, "fit_path") as bar, threads_for(data, n_threads, bar) as threads:
        problem = Problem(data, family, settings, n_threads, bar, threads)
        return problem.path(problem.solve(l1_ratio, threads, deadline))
