"""scikit-learn's contract, around any function that gives a `Model`."""

from typing import Any, Self

import numpy as np
from scipy.special import log_expit, log_softmax
from sklearn.base import BaseEstimator, ClassifierMixin, RegressorMixin
from sklearn.utils.multiclass import check_classification_targets
from sklearn.utils.validation import check_array, check_is_fitted, validate_data

from .._data.dataset import RowCounts
from .._data.encoded import with_encoding
from .._data.frames.columns import Factor, places_among
from .._data.frames.encoding import NamedEncoding
from .._data.frames.leftovers import (
    possible_row_numbers,
    tally_columns,
    warn_of_doubtful_levels,
    warn_of_row_numbers,
)
from .._data.labels import DeclaredLabels, declared_levels
from .._results.model import Model
from .._support.caller import warn
from .._support.choices import FamilyName
from .._support.types import Floats, Labels
from ..families import Family, _resolve
from ._inputs import (
    in_memory,
    modelled_order,
    one_spelling,
    read_features,
    read_scored,
    read_target,
    read_weights,
)

_ACCEPTED = {"accept_sparse": ["csc", "csr"], "dtype": [np.float64, np.float32]}
_SELECTORS_THRESHOLD = 1e-5  # It is SelectFromModel's default for an estimator that sets zeros.


class Estimator(BaseEstimator):  # type: ignore[misc]
    """`model_` is the fitted `Model`; `support_` marks the columns that it selected."""

    fit_intercept: bool
    _takes_several_outputs = True

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.sparse = True
        return tags

    @property
    def penalty(self) -> str:
        """Not a parameter. "l1" is how `SelectFromModel` knows that zeros mean "not selected"."""
        if hasattr(self, "coef_"):
            sizes = np.abs(np.atleast_2d(self.coef_)).sum(axis=0)
            if len(tiny := np.flatnonzero((sizes > 0) & (sizes < _SELECTORS_THRESHOLD))):
                names = self.model_._predictor.encoding.names(tiny[:10])
                warn(
                    f"SelectFromModel's default threshold leaves out {names}, which were selected "
                    f"with coefficients below {_SELECTORS_THRESHOLD:g}: pass it "
                    "importance_getter='support_' and threshold=0.5 to keep them"
                )
        return "l1"

    def __dir__(self) -> list[str]:
        """A notebook's display reads all that is listed, and would set off `penalty`'s warning."""
        return [name for name in object.__dir__(self) if name != "penalty" and hasattr(self, name)]

    def fit(self, X: Any, y: Any, sample_weight: Any = None) -> Self:
        """Fit the model. A weight counts as that many copies of its row."""
        return self._fit(X, y, sample_weight)

    def _fit(self, X: Any, y: Any, sample_weight: Any, **more: Any) -> Self:
        several = self.__sklearn_tags__().target_tags.multi_output
        X, frame, is_read = read_features(X)
        sample_weight = in_memory(sample_weight)
        more = {role: in_memory(values) for role, values in more.items()}
        index = None if frame is None else frame.index
        given = read_target(y, index, sample_weight=sample_weight, **more)
        y = np.asarray(given) if isinstance(given, Factor) else given
        X, y = validate_data(self, X, y, multi_output=several, ensure_min_samples=2, **_ACCEPTED)
        if frame is not None:
            if is_read:
                frame.places(frame.names)  # It refuses a name that is used twice.
                self.feature_names_in_ = np.array(frame.names, object)
            warn_of_row_numbers(tally_columns(frame, possible_row_numbers(frame.names, None)))
        weights = None if sample_weight is None else read_weights(sample_weight, len(y))
        y, family = self._read_target(y, weights, given)
        self.model_ = self._fit_model(X, y, weights, family, **more)
        self._expose(y)
        self.support_: Any = np.atleast_2d(self.model_.coef).any(axis=0)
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

    def _read_target(self, y: Any, weights: Floats | None, given: Any) -> tuple[Any, Family]:
        """From y as scikit-learn has checked it, and as it was `given`."""
        raise NotImplementedError

    def _expose(self, y: Any) -> None:
        raise NotImplementedError

    def _link(self, X: Any) -> Floats:
        """From `coef_` and `intercept_`, which scikit-learn's users may set."""
        check_is_fitted(self)
        names = self.feature_names_in_.tolist() if hasattr(self, "feature_names_in_") else None
        X, _, is_read = read_features(X, names)
        if is_read and names is not None:
            X = check_array(X, input_name="X", estimator=self, **_ACCEPTED)
        else:
            if is_read:
                warn(f"X has feature names, but {type(self).__name__} was fitted without any")
            X = validate_data(self, X, reset=False, **_ACCEPTED)
        return X @ self.coef_.T + self.intercept_


class Regressor(RegressorMixin, Estimator):  # type: ignore[misc]
    family: FamilyName | Family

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

    def score(self, X: Any, y: Any, sample_weight: Any = None) -> float:
        """The R² of the predicted means."""
        return float(super().score(*read_scored(X, y, sample_weight)))

    def _read_target(self, y: Any, weights: Floats | None, given: Any) -> tuple[Any, Family]:
        family = _resolve(self.family)
        if family.is_binary:
            is_fraction = (y > 0) & (y < 1)
            if weights is None or (weights == 1).all() or not is_fraction[weights > 0].any():
                raise ValueError(
                    "family must have a numeric response, which for binomial is proportions with "
                    "their numbers of trials as sample_weight; for labels, use a classifier"
                )
            if y.min() < 0 or y.max() > 1:
                raise ValueError("y must hold proportions, from 0 to 1, for the binomial family")
        elif "class" in family.measures or family.ignores_shift:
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

    def score(self, X: Any, y: Any, sample_weight: Any = None) -> float:
        """The accuracy of the predicted classes."""
        return float(super().score(*read_scored(X, y, sample_weight)))

    def _read_target(self, y: Any, weights: Floats | None, given: Any) -> tuple[Any, Family]:
        check_classification_targets(y)
        is_declared = declared_levels(given) is not None
        y = y if is_declared else one_spelling(y)
        # scikit-learn's scorers take these to be sorted, whatever order `model_` has them in.
        self.classes_ = np.unique(y if weights is None else y[weights > 0])
        self._levels = modelled_order(np.unique(y), given)
        if not is_declared:
            warn_of_doubtful_levels("y", self.classes_.tolist())
        if len(self.classes_) > 2 and not self._takes_several_outputs:
            raise ValueError(
                f"Only binary classification is supported. y has {len(self.classes_)} classes."
            )
        return y, _resolve("multinomial" if len(self.classes_) > 2 else "binomial")

    def _arguments(self, X: Any, y: Any, weights: Floats | None, family: Family) -> dict[str, Any]:
        return super()._arguments(X, DeclaredLabels.of(y, self._levels), weights, family)

    def _expose(self, y: Any) -> None:
        assert self.model_.classes is not None
        order = places_among(self.classes_.tolist(), self.model_.classes.tolist())
        coef = np.array(self.model_.coef, ndmin=2)
        intercept = np.array(self.model_.intercept, ndmin=1)
        if len(coef) > 1:
            self.coef_ = coef[order]
            self.intercept_ = intercept[order]
        else:
            self.coef_ = coef if order == [0, 1] else 0.0 - coef
            self.intercept_ = intercept if order == [0, 1] else 0.0 - intercept
