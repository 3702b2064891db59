"""Orthogonal polynomials, by the three-term recurrence of Forsythe (1957)."""

import math
from typing import Any

import numpy as np

from ...._support.types import Floats
from .stateful import State, Stateful
from .values import MOST_PIECES, as_floats, flag, require_finite, whole


def _columns(x: Any, *others: Any, **options: Any) -> list[Any]:
    """A number after the columns is the degree."""
    given = [x, *(other for other in others if np.ndim(other))]
    return list(np.vstack([as_floats(column).T for column in given]))


def n_products(n_variables: int, degree: int) -> int:
    return math.comb(n_variables + degree, degree) - 1


def _learn(x: Any, *others: Any, degree: Any = None, raw: Any = False, simple: Any = True) -> State:
    degrees = [own for own in (*others, degree) if own is not None and np.ndim(own) == 0]
    if len(degrees) > 1:
        raise ValueError("poly takes one degree; name its other options, as in raw=TRUE")
    degree = whole("degree", degrees[0] if degrees else 1, 1)
    columns = _columns(x, *others)
    flag("simple", simple)
    if n_products(len(columns), degree) > MOST_PIECES:
        raise ValueError(f"poly may make at most {MOST_PIECES} columns")
    if flag("raw", raw):
        return {"degree": degree, "alpha": None, "norm2": None}
    alpha, norm2 = zip(*(_recurrence(column, degree) for column in columns), strict=True)
    return {"degree": degree, "alpha": np.array(alpha), "norm2": np.array(norm2)}


def _recurrence(x: Floats, degree: int) -> tuple[Floats, Floats]:
    """Each monic polynomial's weighted mean of x, and its sum of squares."""
    n_distinct = len(np.unique(require_finite("x", x)))
    if degree >= n_distinct:
        raise ValueError(f"degree must be less than the number of distinct values, {n_distinct}")
    alpha = np.empty(degree)
    norm2 = np.full(degree + 1, float(len(x)))
    before = np.zeros_like(x)
    current = np.ones_like(x)
    for k in range(degree):
        alpha[k] = np.sum(x * current**2) / norm2[k]
        before, current = current, _next(x, before, current, k, alpha, norm2)
        norm2[k + 1] = np.sum(current**2)
    if not (np.isfinite(norm2) & (norm2 > 0)).all():
        raise ValueError("degree is too high for the size of x: rescale it")
    return alpha, norm2


def _next(x: Floats, before: Floats, current: Floats, k: int, alpha: Floats, norm2: Floats) -> Any:
    following = (x - alpha[k]) * current
    return following - norm2[k] / norm2[k - 1] * before if k else following


def _orthonormal(x: Floats, alpha: Floats, norm2: Floats) -> list[Floats]:
    monic = [np.zeros_like(x), np.ones_like(x)]
    for k in range(len(alpha)):
        monic.append(_next(x, monic[-2], monic[-1], k, alpha, norm2))
    return [own / norm for own, norm in zip(monic[2:], np.sqrt(norm2[1:]), strict=True)]


def _apply(*columns: Floats, degree: int, alpha: Floats | None, norm2: Floats | None) -> Floats:
    """Every product of total degree 1 to `degree`, with the first variable's varying fastest."""
    if n_products(len(columns), degree) > MOST_PIECES:
        raise ValueError(f"poly may make at most {MOST_PIECES} columns")
    if alpha is None or norm2 is None:
        bases = [[x**k for k in range(1, degree + 1)] for x in columns]
    else:
        bases = list(map(_orthonormal, columns, alpha, norm2, strict=True))
    products: list[tuple[int, Any]] = [(0, 1.0)]  # Each comes with its degree.
    for basis in bases:
        products += [
            (total + k, product * own)
            for k, own in enumerate(basis, 1)
            for total, product in products
            if total + k <= degree
        ]
    return np.array([product for _, product in products[1:]]).T


poly = Stateful(_learn, _apply, _columns)
