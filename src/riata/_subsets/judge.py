"""What `best_model` and `stepwise` share: a criterion on a pool, and the fit that it chooses."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from .._data.dataset import Census, Dataset
from .._data.groups import Groups
from .._data.qr import DEPENDENT
from .._regression.blocks import BlockFitter
from .._regression.inference import regress
from .._results.criteria import penalty
from .._results.predictor import Predictor
from .._support.types import Bools, Floats, Ints
from ..families import Gaussian
from .pool import Pool


class UnboundedChoiceError(ValueError):
    def __init__(self, message: str, columns: Ints | None = None) -> None:
        super().__init__(message)
        self.columns = columns


@dataclass(frozen=True)
class Judge:
    pool: Pool
    groups: Groups
    criterion: str | float

    def penalties(self, max_size: int) -> Floats:
        """For each size from 0."""
        others = int(self.pool.design.intercept) + self.pool.family.has_dispersion
        data, sizes = self.pool.data, np.arange(max_size + 1)
        values = penalty(self.criterion, sizes, others, data.n_cases, data.n_columns)
        return np.where(sizes + others <= data.n_weighted, values, np.inf)

    @cached_property
    def _census(self) -> Census:
        return self.pool.data.census(self.pool.family)

    def misfit(self, deviance: Any) -> Any:
        """-2 log-likelihood."""
        return -2 * self.pool.family.log_likelihood(self._census, deviance)

    def deviance_at(self, misfits: Floats) -> Floats:
        """The inverse of `misfit`, from above, by bisection of the logarithm."""
        low, high = np.full(len(misfits), -100.0), np.full(len(misfits), 100.0)
        for _ in range(50):
            middle = (low + high) / 2
            is_high = self.misfit(np.exp(middle)) > misfits
            low, high = np.where(is_high, low, middle), np.where(is_high, middle, high)
        return np.exp(high)

    def fit(self, members: Bools, chosen_by: str) -> dict[str, Any]:
        """The fields of the Regression on these of the pool's groups, with their `terms`."""
        pool, numbers = self.pool, self.pool.groups[members]
        terms = [self.groups.labels[g] for g in numbers]
        columns = np.flatnonzero(np.isin(self.groups.of_column, numbers))
        if isinstance(pool.family, Gaussian):
            predictor = Predictor.of(pool.data, pool.family, pool.spread)
            fit = pool.reduced(columns).regression(predictor, chosen_by, columns)
        elif not isinstance(pool.data, Dataset):
            fit = BlockFitter(pool.data, pool.family, DEPENDENT).regression(columns, chosen_by)
        else:
            try:
                fit = regress(
                    pool.data, pool.family, columns, chosen_by=chosen_by, aliased=DEPENDENT
                )
            except ValueError as error:
                message = f"{error} for the chosen terms, {terms}; penalise or drop some"
                raise UnboundedChoiceError(message, columns) from error
        return {**vars(fit), "terms": terms}
