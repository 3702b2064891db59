"""Checks of scalar arguments."""

from collections.abc import Collection
from numbers import Integral, Real
from typing import Any

import numpy as np


def count(name: str, value: Any, least: int) -> int:
    if isinstance(value, bool) or not isinstance(value, (int, Integral)) or value < least:
        raise ValueError(f"{name} must be an integer of at least {least}, not {value!r}")
    return int(value)


def number(name: str, value: Any, low: float, high: float, *, closed: bool = False) -> float:
    if not isinstance(value, bool) and isinstance(value, (float, Real)):
        real = float(value)
        if low <= real <= high if closed else low < real < high:
            return real
    interval = f"[{low:g}, {high:g}]" if closed else f"({low:g}, {high:g})"
    raise ValueError(f"{name} must be a number in {interval}, not {value!r}")


def flag(name: str, value: Any) -> bool:
    if not isinstance(value, (bool, np.bool_)):
        raise ValueError(f"{name} must be True or False, not {value!r}")
    return bool(value)


def choice[Word](name: str, value: Word, choices: Collection[str]) -> Word:
    if not isinstance(value, str) or value not in choices:
        raise ValueError(f"{name} must be one of {', '.join(map(repr, choices))}, not {value!r}")
    return value


def generator_of(seed: Any) -> np.random.Generator:
    try:
        return np.random.default_rng(seed)
    except (TypeError, ValueError) as error:
        raise ValueError(f"seed must be a non-negative integer, not {seed!r}") from error
