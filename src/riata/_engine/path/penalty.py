"""The compiled penalty for one view: by variable, and in bundles where variables move together."""

import numpy as np

from ... import _core
from ..._core.tuning import TUNING
from ..._data.scaling import Scaling
from ..._support.types import Bools, Floats, Ints
from .settings import Settings
from .view import View


def group_order(scaling: Scaling, settings: Settings) -> Ints | None:
    """The columns with each group's side by side, and the dropped ones last."""
    if settings.groups is None:
        return None
    return np.lexsort([settings.groups, scaling.inverse == 0]).astype(np.intc)


def spare_copies(view: View, settings: Settings, factor: Floats, l1_ratio: float) -> Bools | None:
    """The columns that equal an earlier one with the same penalty, if there are any. The lasso can
    leave them at zero, where they meet their optimality conditions whenever that one meets its."""
    first = view.originals
    if first is None or l1_ratio < 1 or settings.groups is not None:
        return None
    is_free = np.isinf(settings.lower) & np.isinf(settings.upper) & (view.scaling.inverse != 0)
    is_spare = (first != np.arange(len(first))) & (factor == factor[first]) & (factor > 0)
    is_spare &= is_free & is_free[first]
    return is_spare if is_spare.any() else None


def native_penalty(
    scaling: Scaling,
    settings: Settings,
    factor: Floats,
    l1_ratio: float,
    ridge_scale: float,
    tol: float,
    spare: Bools | None,
) -> _core.ElasticNet:
    inverse = scaling.inverse if spare is None else scaling.inverse * ~spare
    unit = scaling.unit
    lower = settings.lower
    upper = settings.upper
    n_outputs = settings.n_outputs
    p = len(factor)
    arrays = {"inverse": inverse, "unit": unit, "factor": factor, "lower": lower, "upper": upper}
    # Near ridge, a column enters for most outputs at once, and is quickest to treat whole.
    if not settings.by_norm and (n_outputs == 1 or l1_ratio >= TUNING.min_l1_ratio_for_pairs):
        return _core.ElasticNet(l1_ratio, ridge_scale, tol=tol, **_by_variable(arrays, n_outputs))
    order = group_order(scaling, settings)
    live = scaling.inverse != 0
    order = np.arange(p) if order is None else order
    # A dropped column is a bundle of its own, and adds nothing to its group's weight.
    groups = (
        np.arange(p)
        if settings.groups is None
        else np.where(live, settings.groups, p + np.arange(p))
    )
    sizes = np.bincount(groups)[groups]
    arrays["factor"] = factor * np.sqrt(sizes)
    variables = (order[:, None] * n_outputs + np.arange(n_outputs)).ravel()
    opens = np.diff(groups[variables // n_outputs], prepend=-1) != 0
    bundle_sizes = np.zeros(len(variables), np.intc)
    following = np.full(len(variables), -1, np.intc)
    bundle_sizes[variables[opens]] = sizes[variables[opens] // n_outputs] * n_outputs
    following[variables[:-1]] = np.where(opens[1:], -1, variables[1:])
    return _core.ElasticNet(
        l1_ratio,
        ridge_scale,
        tol=tol,
        bundle_sizes=bundle_sizes,
        following=following,
        by_norm=settings.by_norm,
        **_by_variable(arrays, n_outputs),
    )


def _by_variable(by_column: dict[str, Floats], n_outputs: int) -> dict[str, Floats]:
    if n_outputs == 1:
        return by_column
    return {name: np.repeat(array, n_outputs) for name, array in by_column.items()}


def adaptive_factor(scaling: Scaling, settings: Settings, first_stage: Floats) -> Floats:
    """Each penalty factor times the largest first-stage coefficient over the column's own.

    `first_stage` is (K, p), in the caller's units. A group's size is its root mean square.
    """
    live = scaling.inverse != 0
    scaled = first_stage * scaling.unit / np.where(live, scaling.inverse, 1)
    sizes = ((scaled / (np.abs(scaled).max(initial=0) or 1)) ** 2).sum(axis=0)
    if settings.groups is not None:
        counts = np.maximum(np.bincount(settings.groups, live), 1)
        sizes = (np.bincount(settings.groups, sizes) / counts)[settings.groups]
    largest = sizes[settings.factor > 0].max(initial=0) or 1
    return settings.factor / np.sqrt(np.maximum(sizes / largest, 1e-16))
