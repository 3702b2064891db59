from typing import Any, Literal

from .._data.dataset import read_dataset, require_one_output
from .._engine.rigorous.plug_in import Rule
from .._engine.rigorous.rigorous_lasso import fit_rigorous_lasso
from .._results.rigorous import RigorousLasso
from .._support.arguments import count, generator_of
from .._support.choices import Missing
from .._support.keywords import explains_keywords
from .._support.threads import thread_count, threads_for
from ..families import Binomial, Family, Gaussian, _resolve


@explains_keywords
def rigorous_lasso(
    X: Any,
    y: Any,
    *,
    post: bool = True,
    homoscedastic: bool = False,
    family: Literal["gaussian", "binomial"] | Family = "gaussian",
    c: float | None = None,
    gamma: float | None = None,
    n_draws: int = 500,
    seed: Any = 0,
    intercept: bool = True,
    missing: Missing = "error",
    n_threads: int | None = None,
) -> RigorousLasso:
    """Fit the lasso at the plug-in penalty of Belloni, Chernozhukov and Hansen, without folds.

    The linear fit minimises `RSS + lambda0 * sum(loadings * abs(coef))`, where::

        lambda0 = 2 c sqrt(n) * (the normal quantile at 1 - gamma / (2 p))

    is just large enough to hold down the noise. The loadings depend on the residual, so the fit
    is repeated until they settle, 15 times at most. The logistic fit is `fit_path`'s at
    lambda0 / (2 n), with a quarter of that lambda0.

    Parameters
    ----------
    X, y, intercept, missing, n_threads
        As for `fit_path`.
    post : bool
        Refit the selected columns without penalty.
    homoscedastic : bool
        For the linear fit, take the noise to be as large in every row.
    family : {"gaussian", "binomial"}
    c, gamma : float, optional
        By default 1.1 (0.5 without `post`) and 0.1 / log(n).
    n_draws, seed : int
        For the p-value of the sup-score test.

    Returns
    -------
    RigorousLasso

    Examples
    --------
    >>> riata.rigorous_lasso(X, y).selected
    ['x0', 'x1', 'x2']
    """
    family = _resolve(family)
    rule = Rule.read(post, homoscedastic, c, gamma)
    n_draws = count("n_draws", n_draws, 1)
    generator = generator_of(seed)
    if family not in (Gaussian(), Binomial()):
        raise ValueError(f"family must be 'gaussian' or 'binomial' (logit), not {family!r}")
    if rule.homoscedastic and family != Gaussian():
        raise ValueError("homoscedastic is for the gaussian family")
    data = read_dataset(X, y, family, intercept=intercept, missing=missing)
    require_one_output(data.spec, "rigorous_lasso")
    if data.trials is not None:
        raise ValueError("y must have a label for each row: the plug-in penalty takes no counts")
    with threads_for(data, thread_count(n_threads)) as threads:
        return fit_rigorous_lasso(data, family, rule, n_draws, generator, threads)
