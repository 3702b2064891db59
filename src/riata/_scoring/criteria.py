"""Information criteria: -2 log-likelihood plus a penalty on the number of parameters."""

from typing import Any

import numpy as np
from scipy.special import gammaln

from .._support.arguments import choice, number
from .._support.choices import CriterionName, words_of
from .._support.types import Floats


def read_criterion(criterion: CriterionName | float) -> CriterionName | float:
    if isinstance(criterion, str):
        return choice("criterion", criterion, words_of(CriterionName))
    return number("criterion", criterion, 0, 1e300, closed=True)


def criterion_name(criterion: str | float) -> str:
    if isinstance(criterion, str):
        return criterion.upper().replace("AICC", "AICc")
    return f"a penalty of {criterion:g}"


def penalty(
    criterion: str | float, sizes: Any, n_others: int, n_rows: float, n_columns: int
) -> Floats:
    """For `sizes` of the `n_columns`, with `n_others` parameters (intercept, dispersion) beside.

    For AICc, it is infinite where the rows are too few to judge by.
    """
    count = np.asarray(sizes, np.float64) + n_others
    if not isinstance(criterion, str):
        value = criterion * count
    elif criterion == "aic":
        value = 2 * count
    elif criterion == "aicc":
        spare = n_rows - count - 1
        value = np.where(
            spare > 0, 2 * count + 2 * count * (count + 1) / np.maximum(spare, 1), np.inf
        )
    else:
        value = np.log(n_rows) * count
        if criterion == "ebic":
            value += 2 * (
                gammaln(n_columns + 1) - gammaln(sizes + 1) - gammaln(n_columns - sizes + 1)
            )
    return np.asarray(value)
