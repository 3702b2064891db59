"""Binomial proportions with trials as weights are the same data as counts, or as single trials."""

import dask.dataframe as dd
import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from sklearn.linear_model import LinearRegression, LogisticRegression

import riata
import riata.sklearn as ours

SHARES = {"weights": "trials", "family": "binomial"}


@pytest.fixture(params=["varied", "two values", "whole at first"])
def groups(request):
    rng = np.random.default_rng(0)
    frame = pd.DataFrame(rng.standard_normal((90, 3)), columns=list("abc"))
    trials = rng.integers(1, 4, 90) * 5
    hits = rng.binomial(trials, 1 / (1 + np.exp(frame.b / 2 - frame.a)))
    if request.param == "two values":  # These could be taken for two labels.
        hits = np.where(2 * hits > trials, 4, 1) * trials // 5
    if request.param == "whole at first":  # And so could these, in the first of Dask's blocks.
        trials[:30], hits[:30] = 1, hits[:30] > 3
    return frame.assign(
        trials=trials, hits=hits, misses=trials - hits, share=hits / trials, fold=np.arange(90) % 3
    )


def single_trials(groups):
    rows = groups.loc[groups.index.repeat(groups.trials)]
    return rows.assign(hit=rows.groupby(level=0).cumcount() < rows.hits).reset_index(drop=True)


@pytest.mark.parametrize("on_dask", [False, True])
@pytest.mark.parametrize(
    "fit",
    [
        riata.fit_glm,
        riata.stepwise,
        lambda *data, **options: riata.fit_path(*data, **options, lambdas=[0.02]).at(0.02),
        lambda *data, **options: riata.cv_path(*data, **options, folds="fold", n_lambdas=8).at(
            "1se"
        ),
    ],
)
def test_proportions_fit_as_counts_do(groups, fit, on_dask):
    counts = fit("cbind(hits, misses) ~ a + b + c", groups, family="binomial")
    shares = fit("share ~ a + b + c", dd.from_pandas(groups, 3) if on_dask else groups, **SHARES)
    assert_allclose(shares.coef, counts.coef, atol=1e-3)
    assert_allclose(shares.refit(groups).aic, counts.refit(groups).aic)
    assert_allclose(riata.assess(shares, groups).auc, riata.assess(counts, groups).auc, atol=1e-3)


def test_their_standard_errors_are_those_of_single_trials(groups):
    shares = riata.fit_glm("share ~ a + b", groups, **SHARES)
    singles = riata.fit_glm("hit ~ a + b", single_trials(groups), family="binomial")
    assert_allclose([shares.coef, shares.std_error], [singles.coef, singles.std_error], rtol=1e-6)


@pytest.mark.parametrize(
    ("response", "weights"), [("share", "trials"), ("cbind(hits, misses)", None)]
)
def test_estimators_are_compared_on_them_as_on_single_trials(groups, response, weights):
    methods = {
        "function": riata.fit_glm,
        "classifier": LogisticRegression(alpha=1, tol=1e-10),
        "own classifier": ours.ElasticNetClassifier(0.02),
        "regressor": LinearRegression(),
    }
    options = {"family": "binomial", "folds": "fold", "measure": "auc"}
    grouped = riata.compare(methods, f"{response} ~ a + b + c", groups, weights=weights, **options)
    singles = riata.compare(methods, "hit ~ a + b + c", single_trials(groups), **options)
    assert_allclose(grouped.scores, singles.scores)


@pytest.mark.parametrize(
    ("regressor", "classifier"),
    [
        (ours.ElasticNetRegressor, ours.ElasticNetClassifier),
        (ours.StepwiseRegressor, ours.StepwiseClassifier),
        (ours.BestSubsetRegressor, ours.BestSubsetClassifier),
    ],
)
def test_a_regressor_takes_them_as_a_classifier_takes_single_trials(groups, regressor, classifier):
    X, singles = groups[list("abc")], single_trials(groups)
    fitted = regressor(family="binomial").fit(X, groups.share, groups.trials)
    expected = classifier().fit(singles[list("abc")], singles.hit).predict_proba(X)[:, 1]
    assert_allclose(fitted.predict(X), expected, atol=1e-4)


def test_a_regressor_refuses_what_are_not_proportions_with_trials(groups):
    X, regressor = groups[list("abc")], ours.ElasticNetRegressor(family="binomial")
    for y, trials, message in [
        (groups.share, None, "trials as sample_weight"),
        (groups.share.round(), groups.trials, "use a classifier"),
        (groups.share * 1.5, groups.trials, "from 0 to 1"),
    ]:
        with pytest.raises(ValueError, match=message):
            regressor.fit(X, y, trials)
