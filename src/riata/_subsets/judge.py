"""What `best_model` and `stepwise` share: a criterion on a pool, and the fit that it chooses."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from .._data.groups import Groups
from .._regression.inference import regress
from .._regression.qr import DEPENDENT
from .._results.criteria import penalty
from .._support.types import Bools, Floats
from .pool import Pool


@dataclass(frozen=True)
class Judge:
    pool: Pool
    groups: Groups
    criterion: str | float

    def penalties(self, max_size: int) -> Floats:
        """For each size from 0."""
        others = int(self.pool.design.intercept) + self.pool.family.has_dispersion
        p = self.pool.data.X.shape[1]
        return penalty(
            self.criterion, np.arange(max_size + 1), others, self.pool.data.n_weighted, p
        )

    def misfit(self, deviance: Any) -> Any:
        """-2 log-likelihood."""
        return -2 * self.pool.family.log_likelihood(self.pool.data, deviance)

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
        try:
            fit = regress(pool.data, pool.family, columns, chosen_by=chosen_by, aliased=DEPENDENT)
        except ValueError as error:
            raise ValueError(
                f"{error} for the chosen terms, {terms}; penalise or drop some"
            ) from error
        return {**vars(fit), "terms": terms}
