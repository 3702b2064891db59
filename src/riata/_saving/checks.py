"""Checks of a stored field. Each returns the value to use, or raises a ValueError.

Sizes are known by letters: the first field that has one sets it, and the others must agree.
"""

from collections.abc import Callable
from typing import Any

import numpy as np

type Sizes = dict[str, int]
type Check = Callable[[Any, Sizes], Any]


def demand(holds: Any, what: str) -> None:
    if not holds:
        raise ValueError(f"is not {what}")


def bind(sizes: Sizes, letter: str, size: int) -> None:
    demand(
        letter == "_" or sizes.setdefault(letter, size) == size, "of the size that the rest imply"
    )


def of_type(*types: type) -> Check:
    def check(value: Any, sizes: Sizes) -> Any:
        demand(type(value) in types, " or ".join(kind.__name__ for kind in types))
        return value

    return check


def size(letter: str, least: int = 0) -> Check:
    def check(value: Any, sizes: Sizes) -> Any:
        demand(type(value) is int and least <= value < 2**31, "a size")
        bind(sizes, letter, value)
        return value

    return check


def index(letter: str) -> Check:
    def check(value: Any, sizes: Sizes) -> Any:
        demand(type(value) is int and 0 <= value < sizes[letter], "an index in range")
        return value

    return check


def one_of(*choices: str) -> Check:
    def check(value: Any, sizes: Sizes) -> Any:
        demand(isinstance(value, str) and value in choices, f"one of {choices}")
        return value

    return check


def optional(inner: Check) -> Check:
    return lambda value, sizes: None if value is None else inner(value, sizes)


def each(container: type, inner: Check, letter: str = "_") -> Check:
    def check(value: Any, sizes: Sizes) -> Any:
        bind(sizes, letter, len(of_type(container)(value, sizes)))
        return container(inner(item, sizes) for item in value)

    return check


def array(shape: str, kinds: str = "f", below: str | None = None) -> Check:
    """`shape` has a letter for each axis. K is left out where there is one output, and with no
    axis left, the value is a number. Indices must be `below` a size."""

    def check(value: Any, sizes: Sizes) -> Any:
        letters = shape.replace("K", "K" * (sizes.get("K", 1) > 1))
        if not letters:
            return number(value, sizes)
        demand(
            isinstance(value, np.ndarray) and value.dtype.kind in kinds, "the right kind of array"
        )
        demand(value.ndim == len(letters), f"an array of {len(letters)} dimension(s)")
        for letter, length in zip(letters, value.shape, strict=True):
            bind(sizes, letter, length)
        if below is not None:
            demand(((value >= 0) & (value < sizes[below])).all(), "in range")
            return value.astype(np.intc)
        return value.astype(np.float64, copy=False) if kinds == "f" else value

    return check


def anything(value: Any, sizes: Sizes) -> Any:
    return value


text, flag, number = of_type(str), of_type(bool), of_type(float, int)
label = of_type(str, bool, int, float)
labels = array("_", "biufUSMmO")
