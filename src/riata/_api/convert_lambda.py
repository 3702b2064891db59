from typing import Any

import numpy as np

from .._data.numbers import as_reals, normalised, row_vector, row_weights, weighted_mean
from .._support.arguments import choice
from .._support.choices import RidgeScale
from .._support.keywords import explains_keywords


@explains_keywords
def convert_lambda(
    lam: Any, source: RidgeScale, target: RidgeScale, y: Any, *, weights: Any = None
) -> Any:
    """Convert ridge penalties from one function's scale to another's.

    Parameters
    ----------
    lam : float or array
    source, target : {"fit_ridge", "fit_path", "Ridge", "ElasticNet"}
        The last two are the `alpha` of scikit-learn's estimators (`ElasticNet` with `l1_ratio=0`),
        given columns that `StandardScaler` has standardised.
    y, weights : arrays of shape (n,)
        Those of the fit, less any offset: the scales differ by the weights' sum and by y's spread.

    Examples
    --------
    >>> lam = riata.convert_lambda(10.0, "fit_ridge", "fit_path", y)
    >>> path = riata.fit_path(X, y, l1_ratio=0, lambdas=[lam])
    >>> np.allclose(path.coefs, riata.fit_ridge(X, y, lambdas=[10.0]).coefs)
    True
    """
    y = row_vector("y", y, np.size(y))
    given = row_weights(weights, len(y))
    shares = normalised(given)
    spread = np.sqrt(shares @ (y - weighted_mean(y, shares)) ** 2) or 1.0
    units = {"fit_ridge": given.sum(), "Ridge": given.sum(), "fit_path": spread, "ElasticNet": 1.0}
    ratio = units[choice("target", target, units)] / units[choice("source", source, units)]
    converted = as_reals("lam", lam) * ratio
    return converted if converted.ndim else float(converted)
