"""Subset and stepwise selection."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from .._api.best_model import best_model
from .._api.fit_path import fit_path
from .._api.stepwise import stepwise
from .._data.matrix import densified
from .._engine.subsets.criterion import SeparatedChoiceError
from .._results.model import Model
from .._support.caller import ConvergenceWarning, warn
from .._support.choices import CriterionName, Direction, FamilyName
from .._support.types import Floats
from ..families import Family
from ._base import Classifier, Estimator, Regressor

_WEAK_RIDGE = 1e-4


@dataclass(eq=False, repr=False, kw_only=True)
class _Selector(Estimator):
    fit_intercept: bool = True
    groups: Any = "columns"
    force: Any = None
    _takes_several_outputs = False

    def _search(self, **arguments: Any) -> Model:
        raise NotImplementedError

    def _fit_model(
        self, X: Any, y: Any, weights: Floats | None, family: Family, **more: Any
    ) -> Model:
        if weights is not None and weights.sum() < 2:
            raise ValueError(
                "sample_weight counts rows in a criterion, so its sum must be at least 2"
            )
        if X.shape[0] < 4 * X.shape[1] and X.shape[1] <= 1000:
            X, y, weights = _merge_copies(X, y, weights)
        arguments = self._arguments(X, y, weights, family)
        try:
            model = self._search(**arguments, groups=self.groups, force=self.force, progress=False)
        except SeparatedChoiceError as error:  # A pipeline needs a model even so.
            warn(
                f"{family.no_minimum}, so the chosen columns have a weak ridge penalty",
                ConvergenceWarning,
            )
            factor = np.full(X.shape[1], np.inf)
            factor[error.chosen] = 1
            path = fit_path(**arguments, l1_ratio=0, lambdas=_WEAK_RIDGE, penalty_factor=factor)
            model = path.at(_WEAK_RIDGE)
        self.support_ = model.coef != 0
        return model


def _merge_copies(X: Any, y: Any, weights: Floats | None) -> tuple[Any, Any, Floats]:
    """With few rows, the distinct ones limit a model's size, and near ties turn on their order."""
    X = densified(X)
    weights = np.ones(len(y)) if weights is None else weights
    kept = np.flatnonzero(weights)
    table = np.column_stack([X, np.unique(y, return_inverse=True)[1]])[kept]
    _, firsts, places = np.unique(table, axis=0, return_index=True, return_inverse=True)
    return (
        X[kept[firsts]],
        y[kept[firsts]],
        np.bincount(places.ravel(), weights[kept]).astype(float),
    )


@dataclass(eq=False, repr=False, kw_only=True)
class _BestSubset(_Selector):
    criterion: CriterionName | float = "bic"
    max_size: int | None = None
    time_limit: float | None = None
    n_threads: int | None = None

    def _search(self, **arguments: Any) -> Model:
        own = ("criterion", "max_size", "time_limit", "n_threads")
        arguments |= {name: getattr(self, name) for name in own}
        try:
            return best_model(**arguments)
        except SeparatedChoiceError:  # All separating subsets tie, so threads would pick by chance.
            arguments["n_threads"] = 1
            return best_model(**arguments)


@dataclass(eq=False, repr=False, kw_only=True)
class _Stepwise(_Selector):
    criterion: CriterionName | float = "aic"
    direction: Direction = "both"

    def _search(self, **arguments: Any) -> Model:
        return stepwise(**arguments, criterion=self.criterion, direction=self.direction)


@dataclass(eq=False, repr=False, kw_only=True)
class BestSubsetRegressor(_BestSubset, Regressor):
    """Regression on the subset with the least criterion. The parameters are `best_model`'s.

    A fit adds the mask `support_`. The n of a criterion is the sum of the sample weights.

    Examples
    --------
    >>> from riata.sklearn import BestSubsetRegressor
    >>> BestSubsetRegressor(max_size=2).fit(X, y).model_.terms
    ['x0', 'x1']
    """

    family: FamilyName | Family = "gaussian"


@dataclass(eq=False, repr=False, kw_only=True)
class BestSubsetClassifier(_BestSubset, Classifier):
    """Logistic regression of two classes, chosen as by `BestSubsetRegressor`.

    If the chosen columns separate the classes, it warns and fits them with a weak ridge penalty.

    Examples
    --------
    >>> from riata.sklearn import BestSubsetClassifier
    >>> BestSubsetClassifier().fit(X, labels).support_[:4]
    array([ True,  True,  True, False])
    """


@dataclass(eq=False, repr=False, kw_only=True)
class StepwiseRegressor(_Stepwise, Regressor):
    """Regression on the columns that `stepwise` chooses, with that function's parameters.

    A fit adds the mask `support_`. The n of a criterion is the sum of the sample weights.

    Examples
    --------
    >>> from riata.sklearn import StepwiseRegressor
    >>> StepwiseRegressor(direction="forward").fit(X, y).model_.steps[1].term
    'x0'
    """

    family: FamilyName | Family = "gaussian"


@dataclass(eq=False, repr=False, kw_only=True)
class StepwiseClassifier(_Stepwise, Classifier):
    """Logistic regression of two classes, chosen as by `StepwiseRegressor`.

    If the chosen columns separate the classes, it warns and fits them with a weak ridge penalty.

    Examples
    --------
    >>> from riata.sklearn import StepwiseClassifier
    >>> StepwiseClassifier(criterion="bic").fit(X, labels).model_.terms
    ['x0', 'x1', 'x2']
    """
