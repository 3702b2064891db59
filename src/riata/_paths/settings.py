"""The options of a path, checked."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from .._data.encoding import Encoding
from .._data.numbers import as_reals
from .._data.sources import Recipe
from .._support.arguments import count, flag, number
from .._support.types import Floats

DEFAULT_GRID_SIZE = 100
_MAX_GRID_SIZE = 1_000_000


@dataclass(frozen=True, eq=False)
class Settings:
    lambdas: Floats | None  # In the caller's order.
    n_lambdas: int
    lambda_min_ratio: float | None
    factor: Floats  # Rescaled to sum to p.
    included: Floats  # 0 for an excluded column, or else 1.
    lower: Floats
    upper: Floats
    standardize: bool
    intercept: bool
    max_features: int | None
    tol: float

    @property
    def grid_is_default(self) -> bool:
        return (
            self.lambdas is None
            and self.lambda_min_ratio is None
            and self.n_lambdas == DEFAULT_GRID_SIZE
        )


def read_settings(
    recipe: Recipe,
    *,
    lambdas: Any = None,
    n_lambdas: int = DEFAULT_GRID_SIZE,
    lambda_min_ratio: float | None = None,
    penalty_factor: Any = None,
    lower: Any = None,
    upper: Any = None,
    standardize: bool = True,
    max_features: int | None = None,
    tol: float = 1e-4,
) -> Settings:
    encoding = recipe.encoding
    if count("n_lambdas", n_lambdas, 1) > _MAX_GRID_SIZE:
        raise ValueError(f"n_lambdas may be at most {_MAX_GRID_SIZE}, not {n_lambdas}")
    if lambdas is not None:
        if lambda_min_ratio is not None or n_lambdas != DEFAULT_GRID_SIZE:
            raise ValueError("give lambdas, or n_lambdas and lambda_min_ratio, but not both")
        lambdas = _read_lambdas(lambdas)
    if lambda_min_ratio is not None:
        lambda_min_ratio = number("lambda_min_ratio", lambda_min_ratio, 0, 1)
    return Settings(
        lambdas,
        int(n_lambdas),
        lambda_min_ratio,
        *_read_factors(encoding, penalty_factor),
        _read_bound(encoding, "lower", lower, -1),
        _read_bound(encoding, "upper", upper, 1),
        flag("standardize", standardize),
        recipe.intercept,
        None if max_features is None else count("max_features", max_features, 0),
        number("tol", tol, 0, 1),
    )


def read_l1_ratio(l1_ratio: Any) -> float:
    return number("l1_ratio", l1_ratio, 0, 1, closed=True)


def refuse_keywords(function: str, keywords: dict[str, Any]) -> None:
    if "alpha" in keywords:
        raise TypeError(
            f"{function}() has no alpha, because the name has two meanings. For glmnet's alpha "
            "(1 for the lasso, 0 for ridge) pass l1_ratio; for scikit-learn's (the strength of "
            "the penalty) pass lambdas"
        )
    for keyword in keywords.keys() - (read_settings.__kwdefaults__ or {}):
        raise TypeError(f"{function}() got an unexpected keyword argument {keyword!r}")


def _read_lambdas(lambdas: Any) -> Floats:
    values = np.array(as_reals("lambdas", lambdas), np.float64, ndmin=1)
    if values.ndim != 1 or len(values) == 0:
        raise ValueError(f"lambdas must be a non-empty sequence, but its shape is {values.shape}")
    valid = np.isfinite(values) & (values >= 0)
    if not valid.all():
        raise ValueError(f"lambdas must be finite and not negative, but one is {values[~valid][0]}")
    return values


def _read_factors(encoding: Encoding, penalty_factor: Any) -> tuple[Floats, Floats]:
    factor = encoding.per_column("penalty_factor", penalty_factor, 1.0)
    if penalty_factor is None:
        return factor, factor
    if factor.min() < 0:
        raise ValueError(f"penalty_factor is negative for column {np.argmax(factor < 0)}")
    included = np.isfinite(factor)
    factor[~included] = 1
    if factor.any():
        factor /= factor.max()
        factor /= factor.mean()
    return factor, included.astype(np.float64)


def _read_bound(encoding: Encoding, name: str, given: Any, side: int) -> Floats:
    bound = encoding.per_column(name, given, side * np.inf)
    if given is not None and (side * bound < 0).any():
        column = np.argmax(side * bound < 0)
        raise ValueError(
            f"{name} is {bound[column]:g} for column {column}, but the bounds must include 0, "
            "where the path starts"
        )
    return bound
