from dataclasses import replace
from typing import Any, Literal

import numpy as np

from .._core import Threads
from .._data.dataset import Dataset, read_dataset, require_one_output
from .._data.groups import read_groups
from .._engine.glm.estimate import design_of
from .._engine.rigorous.partialled import PartialledColumns, PartialledLasso
from .._engine.rigorous.plug_in import IteratedLasso, Lasso, Rule
from .._engine.rigorous.treatment import Treatment, read_treatment, refuse_copies
from .._results.rigorous import Effect
from .._support.arguments import choice
from .._support.choices import Missing
from .._support.keywords import explains_keywords
from .._support.threads import thread_count, threads_for
from .._support.types import Bools, Floats, Ints
from ..families import Gaussian

_CONSTANT = 1e-7  # The controls explain a treatment if they leave no more than this share of it.
# A row with more than this share of the treatment's variation pulls the fit to itself, so that its
# own residual understates its noise. At a leverage of one, that residual is zero.
_DOMINANT = 0.2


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
    require_one_output(data.recipe, "lasso_effect")
    encoding, treated = data.recipe.encoding, read_treatment(data, treatment)
    is_forced = read_groups("columns", encoding).named("force", force, encoding)
    is_forced = (is_forced | treated.is_other_level) & treated.is_control
    if np.ptp(treated.values) == 0:
        raise ValueError("treatment is constant, so its effect cannot be told")
    with threads_for(data, thread_count(n_threads)) as threads:
        lassos, forced, room = _lassos(data, treated, is_forced, threads)
        refuse_copies(lassos[1], encoding)
        sets = [lasso.iterate(rule).fit.columns for lasso in lassos]
        controls = np.union1d(*sets)
        sets = [controls] * 2 if method == "double selection" else sets
        fits = [lasso.refit(kept) for lasso, kept in zip(lassos, sets, strict=True)]
        left_of_y, left_of_dose = (a.residual(fit) for a, fit in zip(lassos, fits, strict=True))
    n_rows, n_forced, size = len(data.y), lassos[0].n_forced, np.linalg.norm(left_of_dose)
    spare = n_rows - n_forced - len(fits[0].columns) - 1
    selected = encoding.names(np.union1d(controls, forced))
    if size <= _CONSTANT * np.linalg.norm(treated.values - treated.values[0]) or spare < 2:
        listed = ", ".join(selected[:8]) + ", ..." * (len(selected) > 8)
        raise ValueError(
            f"treatment is constant given the controls ({listed}), so its effect cannot be told"
        )
    direction = left_of_dose / size
    along = direction @ left_of_y
    errors = left_of_y - along * direction
    if method == "double selection":
        noise = _robust_noise(direction, errors, room, spare)
    else:
        noise = float(np.linalg.norm(errors) / np.sqrt(n_rows - n_forced - 2))
    return Effect(
        estimate=float(along / size),
        std_error=float(noise / size),
        selected=selected,
        treatment=treated.name,
        method=method,
        dropped_rows=data.dropped,
    )


def _lassos(
    data: Dataset, treatment: Treatment, is_forced: Bools, threads: Threads
) -> tuple[list[IteratedLasso], Ints, Floats]:
    """For y and for the treatment; the forced columns that vary; and each row's 1 - leverage on
    those."""
    outcomes, n_rows = (data, replace(data, y=treatment.values, offset=None)), len(data.y)
    if not is_forced.any():
        lassos = [Lasso(outcome, Gaussian(), treatment.is_control, threads) for outcome in outcomes]
        return list(lassos), np.empty(0, np.intp), np.ones(n_rows)
    design, _ = design_of(data, np.flatnonzero(treatment.is_control))
    columns = PartialledColumns(design, is_forced, threads)
    if n_rows - columns.projection.rank < 2:
        raise ValueError(
            f"force names {columns.projection.rank - design.intercept} independent columns, which "
            f"leave too few of the {n_rows} rows to estimate an effect from"
        )
    forced = design.columns[is_forced[design.columns]]
    return (
        [PartialledLasso(outcome, columns, threads) for outcome in outcomes],
        forced,
        columns.room,
    )


def _robust_noise(direction: Floats, errors: Floats, room: Floats, spare: int) -> float:
    """The standard deviation of y along the treatment's unit `direction`, under uneven noise.

    The controls' degrees of freedom are counted as in HC1. Those of the forced ones are shared
    among the rows as in HC2, since fixed effects take far more from small groups than from large.
    """
    deviations = np.abs(errors) * np.sqrt(len(errors) / spare * room.mean() / room)
    pooled = np.linalg.norm(errors) / np.sqrt(spare - 1)
    deviations = np.where(direction**2 > _DOMINANT, np.maximum(deviations, pooled), deviations)
    return float(np.linalg.norm(direction * deviations))
