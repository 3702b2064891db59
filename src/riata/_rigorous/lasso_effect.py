from dataclasses import replace
from typing import Any

import numpy as np
from scipy import sparse

from .._data.dataset import Dataset, read_dataset, require_one_output
from .._data.groups import read_groups
from .._data.numbers import row_vector
from .._results.rigorous import Effect
from .._support.arguments import choice
from .._support.threads import team_for, thread_count
from .._support.types import Floats
from ..families import Gaussian
from .plug_in import Lasso, Rule


def lasso_effect(
    X: Any,
    y: Any,
    treatment: Any,
    *,
    method: str = "double selection",
    force: Any = None,
    homoscedastic: bool = False,
    c: float | None = None,
    gamma: float | None = None,
    missing: str = "error",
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
        The other columns are the possible controls.
    method : {"double selection", "partialling out"}
        Regress y on the treatment and both sets of controls, with a standard error that allows
        for uneven noise; or regress one lasso's residual on the other's, with the classical one.
    force : names or positions of columns or terms, optional
        Controls to keep whatever the lassos select.
    homoscedastic, c, gamma
        As for `rigorous_lasso`.

    Returns
    -------
    Effect

    Examples
    --------
    >>> effect = riata.lasso_effect(X, y, "x1")
    >>> round(effect.estimate, 2), effect.selected
    (-0.95, ['x0', 'x2'])
    """
    spelt = method.replace("_", " ") if isinstance(method, str) else method
    method = choice("method", spelt, ("double selection", "partialling out"))
    rule, is_column = Rule.read(True, homoscedastic, c, gamma), np.ndim(treatment) == 0
    own = None if is_column else treatment
    data = read_dataset(X, y, Gaussian(), missing=missing, treatment=own)
    require_one_output(data.recipe, "lasso_effect")
    encoding, offered = data.recipe.encoding, np.ones(data.n_columns, np.bool_)
    columns = read_groups("columns", encoding)
    if is_column:
        offered = ~columns.named("treatment", treatment, encoding)
        name, doses = _only_column(data, np.flatnonzero(~offered))
    else:
        name = str(getattr(treatment, "name", None) or "treatment")
        doses = row_vector("treatment", data.labels["treatment"], len(data.y))
    forced = np.flatnonzero(columns.named("force", force, encoding) & offered)
    with team_for(data, thread_count(n_threads)) as team:
        outcomes = data, replace(data, y=doses, offset=None)
        lassos = [Lasso(outcome, Gaussian(), offered, team) for outcome in outcomes]
        forced = forced[lassos[0].scaling.inverse[forced] > 0]
        sets = [np.union1d(lasso.iterate(rule).fit.columns, forced) for lasso in lassos]
        controls = np.union1d(*sets)
        sets = [controls] * 2 if method == "double selection" else sets
        fits = [lasso.refit(kept) for lasso, kept in zip(lassos, sets, strict=True)]
        left_of_y, left_of_dose = map(Lasso.residual, lassos, fits)
    size, n_rows = np.linalg.norm(left_of_dose), len(doses)
    spare = n_rows - len(fits[0].columns) - 1
    if size <= 1e-7 * np.linalg.norm(doses - doses[0]) or np.ptp(doses) == 0 or spare < 2:
        raise ValueError("treatment is constant given the controls, so its effect cannot be told")
    direction = left_of_dose / size
    errors = left_of_y - (along := direction @ left_of_y) * direction
    if method == "double selection":
        noise = np.linalg.norm(direction * errors) * np.sqrt(n_rows / spare)
    else:
        noise = np.linalg.norm(errors) / np.sqrt(n_rows - 2)
    selected = encoding.names(controls)
    return Effect(float(along / size), float(noise / size), selected, name, method, data.dropped)


def _only_column(data: Dataset, columns: Any) -> tuple[str, Floats]:
    names = data.recipe.encoding.names(columns)
    if len(names) != 1:
        raise ValueError(f"treatment must be one column, not {names}")
    values = data.X[:, columns]
    values = values.toarray() if sparse.issparse(values) else values
    return names[0], row_vector("treatment", values, len(data.y))
