"""scikit-learn's contract, around any function that gives a `Model`."""

from typing import Any, Self

import numpy as np
from scipy.special import log_expit, log_softmax
from sklearn.base import BaseEstimator, ClassifierMixin, RegressorMixin
from sklearn.utils.multiclass import check_classification_targets
from sklearn.utils.validation import check_is_fitted, validate_data

from .._data.dataset import RowCounts
from .._data.encoded import with_encoding
from .._data.frames.encoding import NamedEncoding
from .._data.numbers import row_weights
from .._results.model import Model
from .._support.types import Floats, Labels
from ..families import Family, _resolve

_ACCEPTED = {"accept_sparse": ["csc", "csr"], "dtype": [np.float64, np.float32]}


class Estimator(BaseEstimator):  # type: ignore[misc]
    """`model_` is the fitted `Model`; `coef_` and `intercept_` are its own."""

    fit_intercept: bool
    _takes_several_outputs = True

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.sparse = True
        return tags

    def fit(self, X: Any, y: Any, sample_weight: Any = None) -> Self:
        """Fit the model. A weight counts as that many copies of its row."""
        return self._fit(X, y, sample_weight)

    def _fit(self, X: Any, y: Any, sample_weight: Any, **more: Any) -> Self:
        several = self.__sklearn_tags__().target_tags.multi_output
        X, y = validate_data(self, X, y, multi_output=several, ensure_min_samples=2, **_ACCEPTED)
        weights = None if sample_weight is None else _read_weights(sample_weight, len(y))
        y, family = self._read_target(y, weights)
        self.model_ = self._fit_model(X, y, weights, family, **more)
        self._expose(y)
        return self

    def _arguments(self, X: Any, y: Any, weights: Floats | None, family: Family) -> dict[str, Any]:
        if hasattr(self, "feature_names_in_"):
            X = with_encoding(X, NamedEncoding(X.shape[1], tuple(self.feature_names_in_)))
        counts = None if weights is None else RowCounts(weights)
        return {
            "X": X,
            "y": y,
            "weights": counts,
            "family": family,
            "intercept": self.fit_intercept,
        }

    def _fit_model(
        self, X: Any, y: Any, weights: Floats | None, family: Family, **more: Any
    ) -> Model:
        raise NotImplementedError

    def _read_target(self, y: Any, weights: Floats | None) -> tuple[Any, Family]:
        raise NotImplementedError

    def _expose(self, y: Any) -> None:
        raise NotImplementedError

    def _link(self, X: Any) -> Floats:
        """From `coef_` and `intercept_`, which scikit-learn's users may set."""
        check_is_fitted(self)
        X = validate_data(self, X, reset=False, **_ACCEPTED)
        return X @ self.coef_.T + self.intercept_


def _read_weights(sample_weight: Any, n_rows: int) -> Floats:
    given = np.full(n_rows, sample_weight) if np.isscalar(sample_weight) else sample_weight
    if not np.any(np.asarray(given)):
        raise ValueError("sample_weight must hold a weight that is not zero")
    try:
        return row_weights(given, n_rows)
    except ValueError as error:
        raise ValueError(f"sample_weight: {error}") from error


class Regressor(RegressorMixin, Estimator):  # type: ignore[misc]
    family: str | Family

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        is_linear = getattr(self.family, "name", self.family) == "gaussian"
        tags.target_tags.multi_output = is_linear and self._takes_several_outputs
        tags.target_tags.positive_only = not is_linear
        return tags

    def predict(self, X: Any) -> Floats:
        """The predicted mean."""
        eta = self._link(X)
        return self.model_.family.mean(eta)

    def _read_target(self, y: Any, weights: Floats | None) -> tuple[Any, Family]:
        family = _resolve(self.family)
        if "class" in family.measures or family.ignores_shift:
            raise ValueError(f"family must have a numeric response, unlike {family.name}")
        return y, family

    def _expose(self, y: Any) -> None:
        self.coef_, self.intercept_ = (
            np.array(self.model_.coef),
            np.array(self.model_.intercept)[()],
        )
        if y.ndim == 2:
            self.coef_, self.intercept_ = np.atleast_2d(self.coef_), np.atleast_1d(self.intercept_)


class Classifier(ClassifierMixin, Estimator):  # type: ignore[misc]
    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.classifier_tags.multi_class = self._takes_several_outputs
        return tags

    def decision_function(self, X: Any) -> Floats:
        """The linear predictor: (n,) for two classes, and otherwise (n, K)."""
        eta = self._link(X)
        return eta[:, 0] if eta.shape[1] == 1 else eta

    def predict_log_proba(self, X: Any) -> Floats:
        """The logarithm of each class's probability."""
        eta = self._link(X)
        return log_expit(eta * [-1, 1]) if eta.shape[1] == 1 else log_softmax(eta, axis=1)

    def predict_proba(self, X: Any) -> Floats:
        """Each class's probability."""
        return np.exp(self.predict_log_proba(X))

    def predict(self, X: Any) -> Labels:
        """The likeliest class."""
        eta = self.decision_function(X)
        return self.classes_[(eta > 0).astype(np.intp) if eta.ndim == 1 else eta.argmax(axis=1)]

    def _read_target(self, y: Any, weights: Floats | None) -> tuple[Any, Family]:
        check_classification_targets(y)
        self.classes_ = np.unique(y if weights is None else y[weights > 0])
        if len(self.classes_) > 2 and not self._takes_several_outputs:
            raise ValueError(
                f"Only binary classification is supported. y has {len(self.classes_)} classes."
            )
        return y, _resolve("multinomial" if len(self.classes_) > 2 else "binomial")

    def _expose(self, y: Any) -> None:
        self.coef_ = np.array(self.model_.coef, ndmin=2)
        self.intercept_ = np.array(self.model_.intercept, ndmin=1)
