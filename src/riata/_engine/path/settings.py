"""The options of a path, checked."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from ..._data.design_spec import DesignSpec
from ..._data.encoding import Encoding
from ..._data.groups import read_groups
from ..._data.numbers import as_reals
from ..._support.arguments import count, flag, number
from ..._support.types import Floats, Ints
from ...families import Family

DEFAULT_GRID_SIZE = 100
_MAX_GRID_SIZE = 1_000_000
_MOST_IN_GROUP = 5000  # Each group's Hessian is decomposed, in cubic time.


@dataclass(frozen=True, eq=False)
class Settings:
    lambdas: Floats | None  # They are in the caller's order.
    n_lambdas: int
    lambda_min_ratio: float | None
    factor: Floats  # It is rescaled to sum to p.
    included: Floats  # It is 0 for an excluded column, and otherwise 1.
    lower: Floats
    upper: Floats
    groups: Ints | None  # It gives each column's group, or is None if each is alone.
    by_norm: bool  # If so, a group's coefficients for all outputs are penalised by their norm.
    n_outputs: int
    adaptive: bool
    relax: bool
    standardize: bool
    standardize_response: bool
    intercept: bool
    centred: bool
    max_features: int | None
    tol: float
    encoding: Encoding  # It names the columns in messages.

    @property
    def method(self) -> str:
        return "adaptive " * self.adaptive + "group " * (self.groups is not None)


def read_settings(
    spec: DesignSpec,
    family: Family,
    *,
    lambdas: Any = None,
    n_lambdas: int = DEFAULT_GRID_SIZE,
    lambda_min_ratio: float | None = None,
    penalty_factor: Any = None,
    lower: Any = None,
    upper: Any = None,
    groups: Any = "columns",
    adaptive: bool = False,
    relax: bool = False,
    standardize: bool = True,
    standardize_response: bool = False,
    max_features: int | None = None,
    tol: float = 1e-4,
) -> Settings:
    encoding = spec.encoding
    if count("n_lambdas", n_lambdas, 1) > _MAX_GRID_SIZE:
        raise ValueError(f"n_lambdas may be at most {_MAX_GRID_SIZE}, not {n_lambdas}")
    if lambdas is not None:
        if lambda_min_ratio is not None or n_lambdas != DEFAULT_GRID_SIZE:
            raise ValueError("give lambdas, or n_lambdas and lambda_min_ratio, but not both")
        lambdas = _read_lambdas(lambdas)
    if lambda_min_ratio is not None:
        lambda_min_ratio = number("lambda_min_ratio", lambda_min_ratio, 0, 1)
    factor, included = _read_factors(encoding, penalty_factor)
    grouping = _read_grouping(encoding, groups, factor)
    by_norm = grouping is not None or (spec.n_outputs > 1 and family.groups_outputs)
    if (
        by_norm
        and (1 if grouping is None else np.bincount(grouping).max()) * spec.n_outputs
        > _MOST_IN_GROUP
    ):
        raise ValueError(
            f"groups: a group's columns times y's outputs may be at most {_MOST_IN_GROUP}"
        )
    if grouping is not None and spec.n_outputs > 1 and not family.groups_outputs:
        raise ValueError(
            "groups needs family=Multinomial(grouped=True), which keeps classes together"
        )
    if by_norm and (lower is not None or upper is not None):
        raise ValueError(
            "lower and upper cannot bound coefficients that are penalised by their norm"
        )
    if flag("standardize_response", standardize_response) and not (
        family.is_least_squares and spec.n_outputs > 1
    ):
        raise ValueError("standardize_response needs the gaussian family with several responses")
    return Settings(
        lambdas=lambdas,
        n_lambdas=int(n_lambdas),
        lambda_min_ratio=lambda_min_ratio,
        factor=factor,
        included=included,
        lower=_read_bound(encoding, "lower", lower, -1),
        upper=_read_bound(encoding, "upper", upper, 1),
        groups=grouping,
        by_norm=by_norm,
        n_outputs=spec.n_outputs,
        adaptive=flag("adaptive", adaptive),
        relax=flag("relax", relax),
        standardize=flag("standardize", standardize),
        standardize_response=standardize_response,
        intercept=spec.intercept,
        centred=spec.centred,
        max_features=None if max_features is None else count("max_features", max_features, 0),
        tol=number("tol", tol, 0, 1),
        encoding=encoding,
    )


def read_l1_ratio(l1_ratio: Any) -> float:
    return number("l1_ratio", l1_ratio, 0, 1, closed=True)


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


def _read_grouping(encoding: Encoding, groups: Any, factor: Floats) -> Ints | None:
    if isinstance(groups, str) and groups == "columns":
        return None
    of_column, labels, _ = read_groups(groups, encoding)
    shared = np.empty(len(labels))
    shared[of_column] = factor
    if (uneven := shared[of_column] != factor).any():
        raise ValueError(
            f"penalty_factor differs within the group {labels[of_column[uneven.argmax()]]!r}"
        )
    return of_column if len(labels) < len(factor) else None


def _read_bound(encoding: Encoding, name: str, given: Any, side: int) -> Floats:
    bound = encoding.per_column(name, given, side * np.inf)
    if given is not None and (side * bound < 0).any():
        column = np.argmax(side * bound < 0)
        raise ValueError(
            f"{name} is {bound[column]:g} for column {column}, but the bounds must include 0, "
            "where the path starts"
        )
    return bound
