"""Standardisation, in the one place where it is decided.

A penalised fit takes a `Scaling` from `scale_columns`, and one without penalty takes its columns
from `standardise`. Neither changes X: the products apply the centres and scales as they read it.
"""

from typing import NamedTuple, Protocol

import numpy as np

from .._support.caller import warn
from .._support.types import Bools, Floats, Ints
from .design_spec import DesignSpec
from .limits import GREATEST_SQUARE, LEAST_SQUARE, out_of_range, require_columns_in_range
from .qr import ScaledColumns
from .row_source import RowSource


class ScalingOptions(Protocol):
    """The options of a path that bear on its scaling. `Settings` describes them."""

    @property
    def centred(self) -> bool: ...

    @property
    def standardize(self) -> bool: ...

    @property
    def included(self) -> Floats: ...

    @property
    def groups(self) -> Ints | None: ...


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
    spread: Floats  # It is the standard deviation.


def scale_columns(
    spec: DesignSpec, mean: Floats, variance: Floats, constant: Bools, settings: ScalingOptions
) -> Scaling:
    square = np.where(constant, 1.0, variance if settings.centred else variance + mean * mean)
    require_columns_in_range(spec.encoding, square)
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
        live = live * (shared / unit)
        unit = shared
    return Scaling(
        centre=centre, inverse=live, unit=unit, constant=constant, mean=mean, spread=spread
    )


def centre_and_scale(data: RowSource) -> tuple[Floats, Floats, Floats]:
    """Each column's centre, its root mean square about that, and its standard deviation."""
    mean, variance, constant = data.column_moments()
    spread = np.sqrt(np.where(constant, 0, np.maximum(variance, 0)))
    scale = spread if data.spec.centred else np.hypot(spread, mean)
    return mean * data.spec.centred, scale, spread


def standardise(data: RowSource, columns: Ints) -> tuple[ScaledColumns, Floats]:
    """The design on those of `columns` that can be told from the intercept, and X's spreads."""
    _, variance, constant = data.column_moments()
    require_columns_in_range(data.spec.encoding, np.where(constant, 1.0, variance))
    centre, scale, spread = centre_and_scale(data)
    columns = columns[scale[columns] > 0]
    design = data.scaled_columns(columns, centre[columns], scale[columns], data.spec.intercept)
    return design, spread


def warn_of_constants(scaling: Scaling, spec: DesignSpec, settings: ScalingOptions) -> None:
    if not settings.centred and (lost := scaling.constant * settings.included * scaling.mean).any():
        name = spec.encoding.names(np.flatnonzero(lost))[0]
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
