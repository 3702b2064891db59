"""The criterion that `best_model` and `stepwise` lower, and the fit that it chooses."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from ..._data.groups import Groups
from ..._data.qr import DEPENDENT
from ..._data.row_source import LikelihoodTotals
from ..._results.predictor import Predictor
from ..._results.regression import Regression
from ..._scoring.criteria import penalty
from ..._support.errors import SeparationError
from ..._support.types import Bools, Floats, Ints
from .candidates import CandidateColumns


class SeparatedChoiceError(SeparationError):
    """`chosen` holds the positions of all the columns that the search chose."""

    chosen: Ints


@dataclass(frozen=True)
class InformationCriterion:
    candidates: CandidateColumns
    groups: Groups
    rule: str | float  # It is a name, or the penalty for each coefficient.

    def penalties(self, max_size: int) -> Floats:
        """For each size from 0."""
        others = int(self.candidates.design.intercept) + self.candidates.family.has_dispersion
        data = self.candidates.data
        sizes = np.arange(max_size + 1)
        n = data.sample_size(self.candidates.family)
        values = penalty(self.rule, sizes, others, n, data.n_columns)
        return np.where(sizes + others <= min(data.n_weighted, data.n_cases), values, np.inf)

    @cached_property
    def _totals(self) -> LikelihoodTotals:
        return self.candidates.data.likelihood_totals(self.candidates.family)

    def misfit(self, deviance: Any) -> Any:
        """-2 log-likelihood."""
        return -2 * self.candidates.family.log_likelihood(self._totals, deviance)

    def deviance_at(self, misfits: Floats) -> Floats:
        """The inverse of `misfit`, from above, by bisection of the logarithm."""
        low, high = np.full(len(misfits), -100.0), np.full(len(misfits), 100.0)
        for _ in range(50):
            middle = (low + high) / 2
            is_high = self.misfit(np.exp(middle)) > misfits
            low, high = np.where(is_high, low, middle), np.where(is_high, middle, high)
        return np.exp(high)

    def fit(self, members: Bools, chosen_by: str, warns: bool = True) -> dict[str, Any]:
        """The fields of the Regression on these of the candidate groups, with their `terms`."""
        numbers = self.candidates.groups[members]
        terms = [self.groups.labels[g] for g in numbers]
        columns = np.flatnonzero(np.isin(self.groups.of_column, numbers))
        try:
            fit = self._regression(columns, chosen_by, warns)
        except SeparationError as error:
            message = f"{error} for the chosen terms, {terms}; penalise or drop some"
            refusal = SeparatedChoiceError(message, error.columns)
            refusal.chosen = columns
            raise refusal from error
        return {**vars(fit), "terms": terms}

    def _regression(self, columns: Ints, chosen_by: str, warns: bool) -> Regression:
        candidates, data, family = self.candidates, self.candidates.data, self.candidates.family
        if family.is_least_squares:
            predictor = Predictor.of(data, family, candidates.spread)
            return candidates.reduced(columns).regression(predictor, chosen_by, columns)
        return data.regression(family, columns, chosen_by=chosen_by, aliased=DEPENDENT, warns=warns)
