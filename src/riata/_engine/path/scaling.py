"""Standardisation, in the one place where it is decided."""

from typing import NamedTuple

import numpy as np

from ..._data.limits import GREATEST_SQUARE, LEAST_SQUARE, out_of_range, require_columns_in_range
from ..._data.recipe import Recipe
from ..._support.caller import warn
from ..._support.types import Bools, Floats
from .settings import Settings


class Scaling(NamedTuple):
    """The core sees the columns (x - centre) * inverse, which have norm 1 (at most 1 in a
    group) or are dropped.

    Times `unit`, a coefficient of such a column is the one that the penalty measures.
    """

    centre: Floats
    inverse: Floats
    unit: Floats
    constant: Bools
    mean: Floats
    spread: Floats  # The standard deviation.


def scale_columns(
    recipe: Recipe, mean: Floats, variance: Floats, constant: Bools, settings: Settings
) -> Scaling:
    square = np.where(constant, 1.0, variance if settings.centred else variance + mean * mean)
    require_columns_in_range(recipe.encoding, square)
    inverse = 1 / np.sqrt(square)
    spread = np.sqrt(np.where(constant, 0.0, variance))
    if not settings.standardize:
        unit = inverse
    elif settings.centred:
        unit = np.ones(len(mean))
    else:
        unit = np.where(constant, 1.0, spread * inverse)
    centre = mean if settings.centred else np.zeros(len(mean))
    live = np.where(constant, 0.0, inverse * settings.included)
    if settings.groups is not None:  # A group shares its least unit, so no norm exceeds 1.
        least = np.full(len(mean), np.inf)
        np.minimum.at(least, settings.groups[live != 0], unit[live != 0])
        shared = np.where(live != 0, least[settings.groups], unit)
        live, unit = live * (shared / unit), shared
    return Scaling(centre, live, unit, constant, mean, spread)


def warn_of_constants(scaling: Scaling, recipe: Recipe, settings: Settings) -> None:
    if not settings.centred and (lost := scaling.constant * settings.included * scaling.mean).any():
        name = recipe.encoding.names(np.flatnonzero(lost))[0]
        warn(
            f"X's column {name!r} is constant, so its coefficient is 0 and the model has no "
            "intercept; pass intercept=True to fit one"
        )


def response_scale(mean_square: float, is_zero: bool) -> float:
    """What the Gaussian family divides its ridge term by."""
    if is_zero:
        return 1.0
    if not LEAST_SQUARE < mean_square < GREATEST_SQUARE:
        raise out_of_range("y")
    return float(np.sqrt(mean_square))
