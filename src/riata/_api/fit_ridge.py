from typing import Any

from .._data.dataset import require_one_output
from .._door import read_data
from .._engine.path.settings import DEFAULT_GRID_SIZE, read_settings
from .._engine.ridge.ridge import ridge_path
from .._engine.ridge.spectrum import require_decomposable
from .._results.ridge import RidgePath
from .._support.choices import Missing
from .._support.keywords import explains_keywords
from .._support.threads import thread_count, threads_for
from ..families import Gaussian


@explains_keywords
def fit_ridge(
    X: Any,
    y: Any,
    *,
    lambdas: Any = None,
    n_lambdas: int = DEFAULT_GRID_SIZE,
    weights: Any = None,
    offset: Any = None,
    intercept: bool = True,
    missing: Missing = "error",
    n_threads: int | None = None,
) -> RidgePath:
    """Fit ridge regression at many penalties from one decomposition, and score each without folds.

    With b the coefficients of the standardised columns, minimises::

        sum(weights * residual**2) + lambda * sum(b**2)

    This is the scale of R's `MASS::lm.ridge`, not of `fit_path`: see `convert_lambda`.

    Parameters
    ----------
    X, y, weights, offset, intercept, missing, n_threads
        As for `fit_path`. X may have at most 10,000 rows or at most 10,000 columns.
    lambdas : sequence of float, optional
        Penalties in any order. At 0 with dependent columns, the fit is the shortest of the best.
    n_lambdas : int
        Otherwise, the size of a geometric grid that runs from almost no fit to almost no penalty.

    Returns
    -------
    RidgePath

    Examples
    --------
    >>> ridge = riata.fit_ridge(X, y)
    >>> round(ridge.lambda_hkb, 2), ridge.at("gcv").coef.shape
    (0.88, (8,))
    """
    options = {"weights": weights, "offset": offset, "intercept": intercept, "missing": missing}
    data, _ = read_data(X, y, Gaussian(), "root", **options)
    n_threads = thread_count(n_threads)
    require_one_output(data.spec, "fit_ridge")
    settings = read_settings(data.spec, Gaussian(), lambdas=lambdas, n_lambdas=n_lambdas)
    require_decomposable(data.n_weighted, data.n_columns)
    with threads_for(data, n_threads) as threads:
        return ridge_path(data, settings, threads)
