"""Fits one method of a comparison, and gets its predictions on the scale of the link."""

import inspect
from collections.abc import Mapping
from dataclasses import replace
from numbers import Real
from typing import Any, Literal, NamedTuple

import numpy as np

from ..._data.frames.columns import places_among
from ..._data.frames.formula import is_survival
from ..._data.inputs import Inputs
from ..._data.labels import as_labels
from ..._data.numbers import as_array, row_weights
from ..._results.cross_validation import CrossValidation
from ..._results.model import Model
from ..._results.path import Path
from ..._results.regression import Regression
from ..._results.ridge import RidgePath
from ..._results.subsets import Subsets
from ..._support.extras import require
from ..._support.types import Floats, Ints, Labels, Matrix
from ...families import Binomial, Cox, Family, Gaussian, Multinomial, _resolve
from .task import Task


def is_estimator(method: Any) -> bool:
    return hasattr(method, "fit") and hasattr(method, "get_params")


class Outcome(NamedTuple):
    """One method's fit to one split."""

    eta: Floats  # Its shape is ([K,] held-out rows).
    n_selected: float
    rule: str  # It took one model from several, and is empty if there was no choice.
    lam: float  # It is NaN for a fit that has no penalty on riata's scales.


def fit_and_predict(method: Any, task: Task) -> Outcome:
    if is_estimator(method):
        fit = _fit_estimator(method, task)
        rule = ""
    else:
        fit, rule = _one_model(_call(method, task))
    if isinstance(fit, Regression):  # What an aliased column costs it shows in its score.
        fit = replace(fit, _aliases=None)
    if isinstance(fit, Model):
        size = len(fit.selected)
        if fit.family == task.family and np.array_equal(fit.classes, task.classes):  # type: ignore[arg-type]
            eta = fit.predict(task.new_X, "link", task.new_offset).T
        else:
            eta = _to_link(fit.predict(task.new_X, offset=task.new_offset), fit.classes, task)
        return Outcome(eta=eta, n_selected=size, rule=rule, lam=_penalty(fit))
    coef = getattr(fit, "coef_", None)
    used = np.atleast_2d(coef).any(axis=0).sum() if isinstance(coef, np.ndarray) else np.nan
    lam = np.nan
    last = fit[-1] if hasattr(fit, "named_steps") else fit
    if isinstance(getattr(last, "model_", None), Model):  # It is one of riata's own estimators.
        lam = _penalty(last.model_)
        rule = getattr(last, "rule", "")
    return Outcome(eta=_estimators_link(fit, task), n_selected=float(used), rule=rule, lam=lam)


def _penalty(model: Model) -> float:
    return np.nan if isinstance(model, Regression) else model.lam


def _fit_estimator(estimator: Any, task: Task) -> Any:
    for role in task.per_row.keys() - {"weights"}:
        raise ValueError(f"a scikit-learn estimator takes no {role}")
    base = require("sklearn.base")
    X = task.X
    y = task.y
    weights = task.per_row.get("weights")
    if task.family.is_binary:
        response = task.family.read_response(y, row_weights(weights, len(y)))
        if response.trials is not None:
            y, weights = response.y, response.weights
            if hasattr(estimator, "predict_proba") or hasattr(estimator, "decision_function"):
                X, y, weights = _one_row_per_outcome(X, y, weights)
    return base.clone(estimator).fit(X, y, **{} if weights is None else {"sample_weight": weights})


def _one_row_per_outcome(X: Matrix, shares: Floats, trials: Floats) -> tuple[Matrix, Ints, Floats]:
    """A classifier takes only labels, so a row's failures and successes become weighted rows."""
    counts = np.column_stack([1 - shares, shares]) * trials[:, None]
    rows, outcomes = np.nonzero(counts)
    return X[rows], outcomes, counts[rows, outcomes]


def _call(method: Any, task: Task) -> Any:
    family = inspect.signature(method).parameters.get("family")
    is_open = family is not None and "family" not in getattr(method, "keywords", ())
    return method(task.X, task.y, **task.per_row, **({"family": task.family} if is_open else {}))


def _one_model(fit: Any) -> tuple[Any, str]:
    """The model, and the rule that took it."""
    if isinstance(fit, CrossValidation):
        return fit._default, "1se"
    if isinstance(fit, Subsets):
        rule: Literal["bic", "1se"] = "bic" if fit.cv_mean is None else "1se"
        return fit.best(rule), rule
    if isinstance(fit, RidgePath):
        return fit.at("gcv"), "gcv"
    if isinstance(fit, Path) and len(fit.lambdas) == 1:
        return fit.at(fit.lambdas[0]), ""
    if isinstance(fit, Path) or not hasattr(fit, "predict"):
        raise ValueError(f"it returned a {type(fit).__name__}, which is not one fitted model")
    return fit, ""


def _estimators_link(fit: Any, task: Task) -> Floats:
    classes = getattr(fit, "classes_", None)
    if classes is None:
        return _to_link(fit.predict(task.new_X), None, task)
    if task.measure == "class":  # The estimator's own rule decides.
        return _to_link(fit.predict(task.new_X)[:, None] == classes, classes, task)
    if hasattr(fit, "predict_proba"):
        return _to_link(fit.predict_proba(task.new_X), classes, task)
    if task.measure == "auc" and hasattr(fit, "decision_function") and task.classes is not None:
        return fit.decision_function(task.new_X) * (1 if classes[1] == task.classes[1] else -1)
    raise ValueError(f"it gives no probabilities, which the measure {task.measure!r} needs")


def _to_link(means: Any, classes: Labels | None, task: Task) -> Floats:
    """From predicted means, or from probabilities of these classes."""
    means = np.asarray(means, np.float64)
    family = task.family
    if classes is not None:
        if task.classes is None:
            raise ValueError(f"it predicts classes, but the family is {family.name}")
        means = np.column_stack([1 - means, means]) if means.ndim == 1 else means
        means = means[:, places_among(task.classes.tolist(), classes.tolist())]
        means = means[:, 1] if family.is_binary else means
    means = means[:, 0] if means.shape[1:] == (1,) else means.T
    if family.ignores_shift and means.ndim > 1:
        raise ValueError(
            "it took the times and the events for separate responses: a function needs "
            "family='cox', or a parameter called family, and an estimator must predict one risk"
        )
    if not np.isfinite(means).all():
        raise ValueError("its predictions are not finite")
    return family.link_of_predictions(means)


def guess_family(X: Any, inputs: Inputs, methods: Mapping[str, Any]) -> Family:
    bound = [getattr(method, "keywords", {}).get("family") for method in methods.values()]
    named = [_resolve(family) for family in bound if family is not None]
    if named and all(family == named[0] for family in named):
        return named[0]
    if isinstance(X, str) and is_survival(X):
        return Cox()
    y = as_array("y", inputs.vectors["y"])
    if y.ndim == 0 or y.size != len(y):
        return Gaussian()
    if y.dtype.kind == "f" and (y != np.round(y)).any() and len(np.unique(y[:100])) > 2:
        return Gaussian()
    levels = as_labels("y", inputs.vectors["y"], len(y))[0]
    if y.dtype.kind == "f" and levels[0] >= 0 and levels[-1] <= 1 and (levels % 1).any():
        return Gaussian()  # The binomial family would read these as proportions, not as labels.
    if len(levels) == 2:
        return Binomial()
    tags = [m.__sklearn_tags__() for m in methods.values() if hasattr(m, "__sklearn_tags__")]
    is_text = not all(isinstance(level, Real) for level in levels[:100].tolist())
    classifies = is_text or any(own.estimator_type == "classifier" for own in tags)
    return Multinomial() if classifies else Gaussian()
