"""A treatment's effect, by double selection or partialling out (Belloni, Chernozhukov, Hansen)."""

from dataclasses import replace

import numpy as np

from ..._core import Threads
from ..._data.dataset import Dataset
from ..._data.scaling import standardise
from ..._results.rigorous import Effect
from ..._support.types import Bools, Floats, Ints
from ...families import Gaussian
from .partialled import PartialledColumns, PartialledLasso
from .plug_in import IteratedLasso, Lasso, Rule
from .treatment import Treatment, refuse_copies

_CONSTANT = 1e-7  # The controls explain a treatment if they leave no more than this share of it.
# A row with more than this share of the treatment's variation pulls the fit to itself, so that its
# own residual understates its noise. At a leverage of one, that residual is zero.
_DOMINANT = 0.2


def estimate_effect(
    data: Dataset, treated: Treatment, is_forced: Bools, method: str, rule: Rule, threads: Threads
) -> Effect:
    encoding = data.spec.encoding
    lassos, forced, room = _lassos(data, treated, is_forced, threads)
    refuse_copies(lassos[1], encoding)
    sets = [lasso.iterate(rule).fit.columns for lasso in lassos]
    controls = np.union1d(*sets).astype(np.intp)
    sets = [controls] * 2 if method == "double selection" else sets
    fits = [lasso.refit(kept) for lasso, kept in zip(lassos, sets, strict=True)]
    left_of_y, left_of_dose = (a.residual(fit) for a, fit in zip(lassos, fits, strict=True))
    n_rows = len(data.y)
    n_forced = lassos[0].n_forced
    size = np.linalg.norm(left_of_dose)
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
    outcomes = (data, replace(data, y=treatment.values, offset=None))
    n_rows = len(data.y)
    if not is_forced.any():
        lassos = [Lasso(outcome, Gaussian(), treatment.is_control, threads) for outcome in outcomes]
        return list(lassos), np.empty(0, np.intp), np.ones(n_rows)
    design, _ = standardise(data, np.flatnonzero(treatment.is_control))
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
