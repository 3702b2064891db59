from typing import Any

import numpy as np

from .._data.dataset import require_one_output
from .._door import read_data
from .._engine.glm.estimate import ALIASED
from .._results.regression import Regression
from .._support.choices import FamilyName, Missing, StandardErrors
from .._support.keywords import explains_keywords
from .._support.threads import serial_blas
from ..families import Family, _family_for


@explains_keywords
def fit_glm(
    X: Any,
    y: Any,
    *,
    family: FamilyName | Family | None = None,
    weights: Any = None,
    offset: Any = None,
    strata: Any = None,
    intercept: bool = True,
    se: StandardErrors = "classical",
    missing: Missing = "error",
) -> Regression:
    """Fit a linear or generalised linear model by maximum likelihood, as R's `lm` and `glm` do.

    A column that the ones before it explain to within 1e-7 is aliased: its coefficient is 0, and
    it has no standard error. If some rows can be fitted exactly, as when a rare level has only one
    class, the result is the limit that the likelihood approaches, and `unbounded` marks the
    coefficients that have no finite estimate.

    Parameters
    ----------
    X, y, family, weights, offset, strata, intercept, missing
        As for `fit_path`.
    se : {"classical", "robust", "HC0", "HC1", "HC2", "HC3"}
        The standard errors that the table and the tests use. "robust" is "HC3".

    Returns
    -------
    Regression

    Raises
    ------
    SeparationError
        If the columns separate the classes completely, or rank every event first.

    Warns
    -----
    ConvergenceWarning
        Names the coefficients that have no finite estimate.

    Examples
    --------
    >>> fit = riata.fit_glm(X, y)
    >>> fit.p_value[:3] < 0.001
    array([ True,  True,  True])
    """
    family = _family_for(family, X)
    options = {"weights": weights, "offset": offset, "intercept": intercept, "missing": missing}
    data, _ = read_data(X, y, family, "root", strata=strata, **options)
    require_one_output(data.spec, "fit_glm")
    with serial_blas():
        return data.regression(family, np.arange(data.n_columns), aliased=ALIASED, se=se)
