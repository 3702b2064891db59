"""Where a grid of penalties starts and ends."""

import dask.array as da
import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy.special import expit

import riata
from riata.sklearn import ElasticNetRegressor


def strong_and_weak(strong=50, noise=0.1, n=1000):
    r = np.random.default_rng(0)
    X = r.standard_normal((n, 10))
    return X, strong * X[:, 0] + X[:, 1] + noise * r.standard_normal(n)


@pytest.mark.parametrize(
    ("strong", "noise", "options"),
    [
        (50, 0.1, {}),
        (1e7, 0.1, {}),
        (50, 0.1, {"l1_ratio": 0.5}),
        (50, 0.1, {"l1_ratio": 0}),
        (50, 0.1, {"relax": True}),
        (50, 0.1, {"n_lambdas": 12}),
        (50, 0.1, {"groups": np.arange(10) % 5}),
        (20, 1, {"adaptive": True}),
        (50, 0.5, {"penalty_factor": [0] + [1] * 9}),
        (1, 0.3, {"penalty_factor": [1e-6] + [1] * 9}),
    ],
)
def test_the_score_decides_where_cross_validation_ends(either_design, strong, noise, options):
    cv = riata.cv_path(*strong_and_weak(strong, noise), **options)
    assert cv.mean.min() < 1.2 * noise**2
    assert "x1" in cv.at("1se").selected
    assert_allclose(np.diff(np.log(cv.lambdas), 2), 0, atol=1e-9)


def test_so_it_does_for_everything_that_cross_validates():
    X, y = strong_and_weak()
    attainable = 1.2 * 0.1**2
    assert np.mean((ElasticNetRegressor().fit(X, y).predict(X) - y) ** 2) < attainable
    assert riata.compare({"lasso": riata.cv_path}, X, y, folds=3).mean[0] < attainable
    assert riata.cv_path(da.from_array(X, (500, -1)), y).mean.min() < attainable
    assert riata.cv_path(X, np.c_[y, -y]).mean.min() < 2 * attainable


@pytest.mark.parametrize("family", ["poisson", "gamma", "binomial"])
def test_a_weak_column_is_found_behind_a_strong_one_in_any_family(family):
    r = np.random.default_rng(0)
    X = r.standard_normal((1000, 6))
    eta = 2 * X[:, 0] + 0.02 * X[:, 1]
    hits = r.binomial(10**7, expit(eta))
    y = {
        "poisson": r.poisson(np.exp(10 + eta)),
        "gamma": r.gamma(1e5, np.exp(eta)),
        "binomial": np.c_[hits, 10**7 - hits],
    }[family]
    assert_allclose(riata.cv_path(X, y, family=family).at("min").coef[:2], [2, 0.02], atol=2e-3)


def test_a_path_alone_still_ends_once_it_is_saturated():
    path = riata.fit_path(*strong_and_weak())
    assert path.ended == "saturated"
    assert path.dev_ratio[-2] <= 0.999 < path.dev_ratio[-1]


def test_max_features_still_ends_cross_validation():
    cv = riata.cv_path(*strong_and_weak(), max_features=1)
    assert (cv.path.ended, cv.path.df.max()) == ("max_features", 1)


@pytest.mark.parametrize("family", ["gaussian", "binomial", "poisson", "cox"])
def test_a_finer_grid_does_not_end_sooner(family):
    r = np.random.default_rng(0)
    X = r.standard_normal((500, 15))
    eta = 0.5 * X[:, :5].sum(axis=1)
    y = {
        "gaussian": eta + r.standard_normal(500),
        "binomial": eta > r.logistic(size=500),
        "poisson": r.poisson(np.exp(eta)),
        "cox": np.c_[r.exponential(np.exp(-eta)), r.random(500) < 0.7],
    }[family]
    coarse, fine = (riata.fit_path(X, y, family=family, n_lambdas=k) for k in (100, 3000))
    assert coarse.ended == "flat"
    assert fine.lambdas[-1] <= coarse.lambdas[-2]


@pytest.mark.parametrize("family", ["gaussian", "binomial"])
@pytest.mark.parametrize("sign", [1, -1])
def test_the_grid_starts_where_a_column_first_moves_within_its_bounds(d, store, family, sign):
    y = sign * (0.3 * d.X[:, 0] - 3 * d.X[:, 1] + 0.1 * d.e)
    y = y if family == "gaussian" else y > 0
    pulls = sign * (d.X / d.X.std(axis=0)).T @ (y - y.mean()) / d.n
    path = riata.fit_path(store(d.X), y, family=family, **{"lower" if sign > 0 else "upper": 0})
    assert_allclose(path.lambdas[0], pulls.max())
    assert (path.df[0], path.df[1] > 0) == (0, True)


@pytest.mark.filterwarnings("error")
def test_a_best_score_at_an_end_of_the_callers_grid_is_flagged(d):
    with pytest.warns(UserWarning, match="lambdas: the best score is at the smallest lambda, 1,"):
        riata.cv_path(d.X, d.y, l1_ratio=0, lambdas=[100, 1, 10])
    X = d.r.standard_normal((d.n, 80))
    with pytest.warns(UserWarning, match="lambdas: the best score is at the largest, 0.01,"):
        riata.cv_path(X, d.e, lambdas=[0.01, 0.001])
    # Nothing lies beyond no penalty at all, or beyond one that keeps every column out.
    assert riata.cv_path(d.X, d.eta + 1e-3 * d.e, lambdas=[1, 0]).lambda_min == 0
    assert riata.cv_path(X, d.e, lambdas=[10, 0.001]).lambda_min == 10
