"""The lasso, ridge and elastic net, at one penalty or with cross-validation."""

import copy
from dataclasses import KW_ONLY, dataclass
from typing import Any, Self

from sklearn.base import is_classifier
from sklearn.model_selection import check_cv

from .._api.cv_path import cv_path
from .._api.fit_path import fit_path
from .._core.tuning import TUNING
from .._results.model import Model
from .._support.arguments import choice, number
from .._support.choices import CvRule, FamilyName, MeasureName
from .._support.types import Floats
from ..families import Family
from ._base import Classifier, Estimator, Regressor

_PASSED_ON = (
    "l1_ratio",
    "standardize",
    "penalty_factor",
    "lower",
    "upper",
    "groups",
    "adaptive",
    "tol",
    "n_threads",
)


@dataclass(eq=False, repr=False, kw_only=True)
class _Penalised(Estimator):
    l1_ratio: Any = 1.0
    fit_intercept: bool = True
    standardize: bool = True
    penalty_factor: Any = None
    lower: Any = None
    upper: Any = None
    groups: Any = "columns"
    adaptive: bool = False
    tol: float = 1e-4
    n_threads: int | None = None

    def _options(self, X: Any, y: Any, weights: Floats | None, family: Family) -> dict[str, Any]:
        own = {name: getattr(self, name) for name in _PASSED_ON}
        if X.shape[0] * X.shape[1] < TUNING.min_entries_for_estimators_tol:
            own["tol"] = max(number("tol", self.tol, 0, 1) * 1e-5, min(self.tol, 1e-10))
        return self._arguments(X, y, weights, family) | own | {"progress": False}


@dataclass(eq=False, repr=False)
class _AtOnePenalty(_Penalised):
    lam: float = 0.01

    def _fit_model(
        self, X: Any, y: Any, weights: Floats | None, family: Family, **more: Any
    ) -> Model:
        lam = number("lam", self.lam, 0, 1e300, closed=True)
        return fit_path(**self._options(X, y, weights, family), lambdas=[lam]).at(lam)


@dataclass(eq=False, repr=False, kw_only=True)
class _CrossValidated(_Penalised):
    cv: Any = None
    rule: CvRule = "min"
    measure: MeasureName | None = None
    lambdas: Any = None
    n_lambdas: int = 100
    lambda_min_ratio: float | None = None
    relax: bool = False

    def fit(self, X: Any, y: Any, sample_weight: Any = None, groups: Any = None) -> Self:
        """Fit the model. These `groups` are of rows, for a splitter that takes them."""
        return self._fit(X, y, sample_weight, groups=groups)

    def _fit_model(
        self, X: Any, y: Any, weights: Floats | None, family: Family, **more: Any
    ) -> Model:
        rule = choice("rule", self.rule, ("min", "1se"))
        splitter = check_cv(self.cv, y, classifier=is_classifier(self))
        folds = list(splitter.split(X, y, *[more["groups"]] * (more["groups"] is not None)))
        own = ("measure", "lambdas", "n_lambdas", "lambda_min_ratio", "relax")
        options = self._options(X, y, weights, family) | {name: getattr(self, name) for name in own}
        cv = cv_path(**options, folds=folds)
        self.cv_ = copy.deepcopy(cv)  # As a pickle does, a copy lets go of the training rows.
        model = cv.at(rule)
        self.lam_ = model.lam
        self.l1_ratio_ = cv.l1_ratio
        return model


@dataclass(eq=False, repr=False)
class ElasticNetRegressor(_AtOnePenalty, Regressor):
    """Penalised regression at one penalty.

    `lam` is `fit_path`'s lambda, and the other parameters are that function's too. It equals the
    `alpha` of scikit-learn's `ElasticNet` only with `standardize=False` and `l1_ratio=1`.

    Examples
    --------
    >>> from riata.sklearn import ElasticNetRegressor
    >>> ElasticNetRegressor(0.5).fit(X, y).model_.selected
    ['x0', 'x1']
    """

    _: KW_ONLY
    family: FamilyName | Family = "gaussian"


@dataclass(eq=False, repr=False)
class ElasticNetClassifier(_AtOnePenalty, Classifier):
    """Penalised logistic or multinomial regression at one penalty, as `ElasticNetRegressor`.

    Examples
    --------
    >>> from riata.sklearn import ElasticNetClassifier
    >>> ElasticNetClassifier(0.05).fit(X, labels).predict_proba(X).shape
    (100, 2)
    """


@dataclass(eq=False, repr=False, kw_only=True)
class ElasticNetRegressorCV(_CrossValidated, Regressor):
    """Penalised regression, with its penalty and perhaps `l1_ratio` chosen by cross-validation.

    `cv` is as in scikit-learn (5 folds by default), `rule` is "min" or "1se", and the other
    parameters are `cv_path`'s. A fit adds `lam_`, `l1_ratio_`, and the `CrossValidation` as `cv_`.

    Examples
    --------
    >>> from riata.sklearn import ElasticNetRegressorCV
    >>> ElasticNetRegressorCV(l1_ratio=[0.1, 1.0]).fit(X, y).l1_ratio_
    1.0
    """

    family: FamilyName | Family = "gaussian"


@dataclass(eq=False, repr=False, kw_only=True)
class ElasticNetClassifierCV(_CrossValidated, Classifier):
    """Penalised logistic or multinomial regression, tuned as `ElasticNetRegressorCV` is.

    Examples
    --------
    >>> from riata.sklearn import ElasticNetClassifierCV
    >>> ElasticNetClassifierCV(measure="auc").fit(X, labels).score(X, labels) > 0.75
    True
    """
