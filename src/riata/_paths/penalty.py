"""The compiled penalty for one view: by variable, and in blocks where variables move together."""

import numpy as np

from .._core import native
from .._support.types import Floats, Ints
from .scaling import Scaling
from .settings import Settings


def block_order(scaling: Scaling, settings: Settings) -> Ints | None:
    """The columns with each group's side by side, and the dropped ones last."""
    if settings.groups is None:
        return None
    return np.lexsort([settings.groups, scaling.inverse == 0]).astype(np.intc)


def native_penalty(
    scaling: Scaling,
    settings: Settings,
    factor: Floats,
    l1_ratio: float,
    ridge_scale: float,
    tol: float,
) -> native.ElasticNet:
    inverse, unit, lower, upper = scaling.inverse, scaling.unit, settings.lower, settings.upper
    n_outputs, p = settings.n_outputs, len(factor)
    if settings.groups is None and n_outputs == 1:
        return native.ElasticNet(inverse, unit, factor, lower, upper, l1_ratio, ridge_scale, tol)
    order, live = block_order(scaling, settings), scaling.inverse != 0
    order = np.arange(p) if order is None else order
    # A dropped column is a block of its own, and adds nothing to its group's weight.
    groups = (
        np.arange(p)
        if settings.groups is None
        else np.where(live, settings.groups, p + np.arange(p))
    )
    sizes = np.bincount(groups)[groups]
    arrays = inverse, unit, factor * np.sqrt(sizes), lower, upper
    variables = (order[:, None] * n_outputs + np.arange(n_outputs)).ravel()
    opens = np.diff(groups[variables // n_outputs], prepend=-1) != 0
    spans, following = np.zeros(len(variables), np.intc), np.full(len(variables), -1, np.intc)
    spans[variables[opens]] = sizes[variables[opens] // n_outputs] * n_outputs
    following[variables[:-1]] = np.where(opens[1:], -1, variables[1:])
    inverse, unit, factor, lower, upper = (np.repeat(array, n_outputs) for array in arrays)
    return native.ElasticNet(
        inverse,
        unit,
        factor,
        lower,
        upper,
        l1_ratio,
        ridge_scale,
        tol,
        spans,
        following,
        settings.by_norm,
    )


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
