from typing import Any, Literal

import numpy as np

from .._data.dataset import read_dataset, require_one_output
from .._data.groups import read_groups
from .._engine.rigorous.effect import estimate_effect
from .._engine.rigorous.plug_in import Rule
from .._engine.rigorous.treatment import read_treatment
from .._results.rigorous import Effect
from .._support.arguments import choice
from .._support.choices import Missing
from .._support.keywords import explains_keywords
from .._support.threads import thread_count, threads_for
from ..families import Gaussian


@explains_keywords
def lasso_effect(
    X: Any,
    y: Any,
    treatment: Any,
    *,
    method: Literal["double selection", "partialling out"] = "double selection",
    force: Any = None,
    homoscedastic: bool = False,
    c: float | None = None,
    gamma: float | None = None,
    missing: Missing = "error",
    n_threads: int | None = None,
) -> Effect:
    """Estimate one regressor's linear effect on y, with controls that `rigorous_lasso` selects.

    Controls are selected both for y and for the treatment. One that either lasso misses can then
    bias the estimate only a little, so its interval is valid although the data chose the model.

    Parameters
    ----------
    X, y, missing, n_threads
        As for `fit_path`.
    treatment : the name or position of one of X's columns, or an array of shape (n,)
        The other columns are the possible controls. If it is the dummy of one level of a factor,
        the other levels' dummies are forced, so that the effect is against the baseline.
    method : {"double selection", "partialling out"}
        Regress y on the treatment and both sets of controls, with a standard error that allows
        for uneven noise; or regress one lasso's residual on the other's, with the classical one.
    force : names or positions of columns or terms, optional
        Controls to keep, such as fixed effects. They are projected out of y, the treatment and
        the other controls before any is selected.
    homoscedastic, c, gamma
        As for `rigorous_lasso`.

    Returns
    -------
    Effect

    Raises
    ------
    ValueError
        If a control contains the treatment, as `d:a`, `I(d^2)` or a copy of `d` does.

    Examples
    --------
    >>> effect = riata.lasso_effect(X, y, "x1")
    >>> round(effect.estimate, 2), effect.selected
    (-0.95, ['x0', 'x2'])
    """
    spelt: Any = method.replace("_", " ") if isinstance(method, str) else method
    method = choice("method", spelt, ("double selection", "partialling out"))
    rule = Rule.read(True, homoscedastic, c, gamma)
    own = treatment if np.ndim(treatment) else None
    data = read_dataset(X, y, Gaussian(), missing=missing, treatment=own)
    require_one_output(data.spec, "lasso_effect")
    encoding = data.spec.encoding
    treated = read_treatment(data, treatment)
    is_forced = read_groups("columns", encoding).named("force", force, encoding)
    is_forced = (is_forced | treated.is_other_level) & treated.is_control
    if np.ptp(treated.values) == 0:
        raise ValueError("treatment is constant, so its effect cannot be told")
    with threads_for(data, thread_count(n_threads)) as threads:
        return estimate_effect(data, treated, is_forced, method, rule, threads)
