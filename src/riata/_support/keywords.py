"""Explains a keyword that a public function does not take."""

from collections.abc import Callable, Collection
from functools import wraps
from inspect import signature

from .spelling import nearest_hint

# glmnet, leaps and scikit-learn give these names to some of riata's arguments.
_OTHER_NAMES = {
    "lambdas": ("alphas", "lambda_", "lam"),
    "n_lambdas": ("nlambda", "n_alphas"),
    "lambda_min_ratio": ("eps",),
    "folds": ("nfolds", "foldid", "cv"),
    "measure": ("type_measure", "scoring"),
    "weights": ("sample_weight",),
    "intercept": ("fit_intercept",),
    "lower": ("lower_limits",),
    "upper": ("upper_limits",),
    "max_features": ("dfmax", "pmax"),
    "max_size": ("nvmax",),
    "tol": ("thresh",),
    "n_threads": ("n_jobs", "parallel"),
    "seed": ("random_state",),
}


def explains_keywords[**Arguments, Result](
    function: Callable[Arguments, Result],
) -> Callable[Arguments, Result]:
    """It leaves the signature whole, where `**unknown` would hide mistakes from a type checker."""
    known = signature(function).parameters.keys()

    @wraps(function)
    def checked(*arguments: Arguments.args, **keywords: Arguments.kwargs) -> Result:
        for keyword in keywords:
            if keyword not in known:
                raise TypeError(_explanation(function.__name__, keyword, known))
        return function(*arguments, **keywords)

    return checked


def _explanation(function: str, keyword: str, known: Collection[str]) -> str:
    if keyword == "alpha" and "l1_ratio" in known:
        return (
            f"{function}() has no alpha, because the name has two meanings. For glmnet's alpha "
            "(1 for the lasso, 0 for ridge) pass l1_ratio; for scikit-learn's (the strength of "
            "the penalty) pass lambdas"
        )
    message = f"{function}() got an unexpected keyword argument {keyword!r}"
    for own, others in _OTHER_NAMES.items():
        if keyword in others and own in known:
            return f"{message}; here it is called {own!r}"
    return message + nearest_hint(keyword, known)
