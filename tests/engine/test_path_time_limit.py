"""A path that runs out of time is the beginning of the whole one."""

import itertools
import warnings

import dask.array as da
import numpy as np
import pytest
from family_oracle import FAMILIES, problem, worst_violation
from numpy.testing import assert_allclose
from scipy import sparse

import riata
from riata._core.tuning import tuning
from riata._support import deadline

GRID = {"n_lambdas": 30, "lambda_min_ratio": 0.05}


@pytest.fixture
def ticking(monkeypatch):
    """The core polls at every chance, and each reading of the clock takes a second."""
    monkeypatch.setattr(deadline, "monotonic", itertools.count().__next__)
    with tuning(cost_between_polls=0):
        yield


def cut_short(fit, *arguments, **options):
    """The result of the first limit, of ever longer ones, that leaves more than two fits."""
    for limit in 2.0 ** np.arange(3, 20):
        with pytest.warns(UserWarning, match="time_limit ended the path at lambda"):
            result = fit(*arguments, time_limit=limit, **options)
        if len(result.lambdas) > 2:
            return result
    raise AssertionError("no limit left time for three fits")


@pytest.mark.parametrize("store", [np.asarray, sparse.csc_array])
@pytest.mark.parametrize("name", ["gaussian", "logit", "multinomial", "efron"])
def test_the_path_so_far_is_optimal(ticking, name, store):
    X, y = problem(name, 0, 80, 120, density=0.3)
    whole = riata.fit_path(store(X), y, family=FAMILIES[name], **GRID)
    path = cut_short(riata.fit_path, store(X), y, family=FAMILIES[name], **GRID)
    assert path.ended == "time_limit"
    assert "time_limit" in str(path)
    assert len(path.lambdas) < len(whole.lambdas)
    assert_allclose(path.lambdas, whole.lambdas[: len(path.lambdas)])
    assert worst_violation(path, name, X, y) <= 1e-4


@pytest.mark.parametrize(
    "options", [{}, {"relax": True}, {"keep_predictions": True}, {"n_threads": 2}], ids=str
)
def test_cross_validation_keeps_what_every_fold_reached(ticking, options):
    X, y = problem("logit", 0, 150, 20)
    options = {"family": "binomial", "folds": 3, "n_threads": 1, **GRID} | options
    whole = riata.cv_path(X, y, **options)
    cv = cut_short(riata.cv_path, X, y, **options)
    size = len(cv.lambdas)
    assert cv.path.ended == "time_limit"
    assert size < len(whole.lambdas)
    if "relax" in options:
        assert_allclose(cv.gamma_means, whole.gamma_means[:, :size], rtol=1e-3)
        assert len(cv.path.relaxed.lambdas) == size
    else:
        assert_allclose(cv.mean, whole.mean[:size], rtol=1e-3)
    if "keep_predictions" in options:
        assert_allclose(cv.predictions, whole.predictions[:, :size], atol=1e-3)


def test_with_no_time_at_all_there_is_still_the_first_fit(ticking):
    X, y = problem("logit", 0, 150, 20)
    for fit in (riata.fit_path, riata.cv_path):
        with pytest.warns(UserWarning, match="time_limit"):
            result = fit(X, y, family="binomial", lambdas=[0.01, 0.05, 0.02], time_limit=0)
        assert result.lambdas.tolist() == [0.05]


def test_each_l1_ratio_gets_a_share(ticking):
    X, y = problem("logit", 0, 150, 20)
    cv = cut_short(riata.cv_path, X, y, family="binomial", folds=3, l1_ratio=[0.5, 1], n_threads=1)
    assert [len(own.lambdas) > 1 for own in cv.candidates] == [True, True]


@pytest.mark.parametrize("family", ["gaussian", "binomial"])
@pytest.mark.parametrize("fit", [riata.fit_path, riata.cv_path])
def test_on_dask(fit, family):
    X, y = problem("logit", 0, 200, 5)
    with tuning(cost_between_polls=0), pytest.warns(UserWarning, match="time_limit"):
        result = fit(da.from_array(X, (100, 5)), da.from_array(y, 100), family=family, time_limit=0)
    assert len(result.lambdas) == 1


@pytest.mark.parametrize("fit", [riata.fit_path, riata.cv_path])
def test_ample_time_changes_nothing(fit):
    X, y = problem("poisson", 0, 100, 10)
    with warnings.catch_warnings(action="error"):
        limited, free = (fit(X, y, family="poisson", time_limit=own) for own in (1e6, None))
    limited, free = (getattr(own, "path", own) for own in (limited, free))
    assert limited.ended == free.ended
    assert_allclose(limited.coefs, free.coefs, atol=1e-4)


@pytest.mark.parametrize("limit", [-1, np.nan, "1"])
def test_a_bad_limit_is_named(limit):
    with pytest.raises((TypeError, ValueError), match="time_limit"):
        riata.fit_path(*problem("gaussian", 0, 20, 3), time_limit=limit)
