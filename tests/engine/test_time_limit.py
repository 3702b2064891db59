"""A time limit holds in every phase, and what it returns is honest. The clock here counts polls."""

import io
import itertools

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy import sparse

import riata
from riata._core.tuning import tuning
from riata._support import deadline


@pytest.fixture
def clock(monkeypatch):
    """Each reading takes a second. The core reads it after each fixed amount of work."""
    readings = itertools.count()
    monkeypatch.setattr(deadline, "monotonic", lambda: next(readings))
    return readings


def problem(n, p, family="gaussian", seed=0):
    r = np.random.default_rng(seed)
    X = r.standard_normal((n, p))
    eta = X[:, -3:].sum(axis=1)
    return X, {
        "gaussian": eta + r.standard_normal(n),
        "binomial": eta + r.logistic(size=n) > 0,
        "poisson": r.poisson(np.exp(eta / 2)),
        "cox": np.c_[r.exponential(np.exp(-eta)), r.random(n) < 0.8],
    }[family]


def rss_of(X, y, columns):
    design = np.c_[np.ones(len(y)), X[:, columns]]
    return np.sum((y - design @ np.linalg.lstsq(design, y, None)[0]) ** 2)


def reloaded(result):
    riata.save(result, file := io.BytesIO())
    return riata.load(file)


@pytest.mark.parametrize(
    ("shape", "options"),
    [
        ((700, 600), {}),
        ((700, 600), {"max_size": 8}),
        ((700, 600), {"n_best": 50}),
        ((700, 600), {"groups": np.arange(600) // 3}),
        ((700, 600), {"force": range(20)}),
        ((150, 4000), {}),
    ],
)
@pytest.mark.parametrize("time_limit", [0, 16])
def test_a_large_search_stops_on_time_with_a_useful_result(clock, shape, options, time_limit):
    X, y = problem(*shape)
    subsets = riata.best_subsets(X, y, time_limit=time_limit, n_threads=1, **options)
    assert next(clock) < time_limit + 14
    assert not subsets.proven
    assert (subsets.lower_bound <= subsets.rss).all()
    for row in (0, -1):
        assert_allclose(subsets.rss[row], rss_of(X, y, subsets.which[row]), rtol=1e-8, atol=1e-9)
    assert subsets.at(subsets.sizes[0]).deviance == pytest.approx(subsets.rss[0])
    assert subsets.best("ebic").coef[-3:].all()
    assert str(reloaded(subsets)) == str(subsets)
    largest = subsets.sizes.max()
    lacks_sizes = largest < options.get("max_size", min(shape[1], shape[0] - 1))
    assert lacks_sizes == (f"before any size above {largest}" in str(subsets))
    assert lacks_sizes or time_limit or "max_size" in options


def test_without_time_for_all_the_columns_nothing_is_proven(clock):
    subsets = riata.best_subsets(*problem(700, 600), max_size=3, time_limit=0)
    assert subsets.at(3).selected == ["x597", "x598", "x599"]
    assert not subsets.proven
    assert not subsets.lower_bound.any()
    assert "only a shortlist of 3 columns" in str(subsets)
    assert "rank of X" not in str(subsets)


def test_x_too_large_to_decompose_gets_a_shortlist(clock):
    X = sparse.csc_array(sparse.eye_array(11_000, 10_500) + sparse.eye_array(11_000, 10_500, k=-7))
    y = X @ (np.arange(10_500) == 42)
    assert riata.best_subsets(X, y, max_size=2, time_limit=1e4).at(1).selected == ["x42"]


def test_a_size_that_some_fold_did_not_reach_has_no_score(clock):
    X, y = problem(200, 40)
    subsets = riata.best_subsets(X, y, folds=4, time_limit=0)
    forward = riata.best_subsets(X, y, folds=4, method="forward")
    assert_allclose(subsets.cv_mean[:10], forward.cv_mean[:10])
    assert np.isnan(subsets.cv_mean[10:]).all()
    assert "no time to cross-validate any size above 10" in str(subsets)
    assert reloaded(subsets).best("1se").selected == ["x37", "x38", "x39"]
    assert subsets.plot(criterion="cv").lines


def test_folds_share_the_time(clock):
    subsets = riata.best_subsets(*problem(700, 600), folds=3, time_limit=50, n_threads=1)
    assert next(clock) < 70
    assert subsets.best("1se").coef[-3:].all()


@pytest.mark.parametrize("n_threads", [1, 2])
def test_the_bounds_are_true_wherever_the_search_is_stopped(clock, n_threads):
    r = np.random.default_rng(0)
    X, y = r.standard_normal((90, 50)), r.standard_normal(90)
    truth, outcomes = riata.best_subsets(X, y).rss, set()
    for time_limit in (6, 7, 8, 10, 13, 1000):
        with tuning(seeding_rounds=0):
            rushed = riata.best_subsets(X, y, time_limit=time_limit, n_threads=n_threads)
        assert (rushed.lower_bound <= truth * (1 + 1e-9)).all()
        assert (truth <= rushed.rss * (1 + 1e-9)).all()
        assert (rushed.lower_bound >= truth[-1] * (1 - 1e-9)).all()
        outcomes.add(bool(rushed.proven))
    assert outcomes == {False, True}
    assert_allclose(rushed.rss, truth)


def test_the_perspective_bound_of_many_columns_prunes_only_what_it_should():
    r = np.random.default_rng(0)
    X = r.standard_normal((900, 410))
    X = np.linalg.qr(X - X.mean(axis=0))[0]
    y = X[:, -6:] @ np.arange(10, 16) + r.standard_normal(900)
    with tuning(seeding_rounds=0):
        subsets = riata.best_subsets(X, y, max_size=6, n_threads=1)
    gains = np.sort((y @ X) ** 2)[::-1]  # Orthogonal columns add their gains.
    assert_allclose(subsets.rss, subsets.tss - gains[:6].cumsum())


@pytest.mark.parametrize("family", ["gaussian", "binomial", "poisson", "cox"])
@pytest.mark.parametrize("time_limit", [0, 14])
def test_a_large_best_model_stops_on_time_with_a_useful_result(clock, family, time_limit):
    X, y = problem(1000, 500, family)
    options = {"family": family, "criterion": "ebic", "n_threads": 1}
    model = riata.best_model(X, y, time_limit=time_limit, **options)
    assert next(clock) < time_limit + 14
    assert not model.proven
    assert model.lower_bound < model.criterion
    assert model.terms == ["x497", "x498", "x499"]
    assert str(reloaded(model)) == str(model)


@pytest.mark.parametrize("family", ["gaussian", "binomial", "cox"])
@tuning(cheap_products=0, cheap_products_per_entry=0)
def test_a_limit_that_is_not_reached_changes_nothing(clock, family):
    X, y = problem(200, 10, family)
    free, limited, rushed = (
        riata.best_model(X, y, family=family, criterion="aic", n_best=3, time_limit=limit)
        for limit in (None, 1e6, 0)
    )
    assert limited.proven
    for one, other in zip((free, *free.runners_up), (limited, *limited.runners_up), strict=True):
        assert_array_equal(one.coef, other.coef)
    assert not rushed.proven
    assert rushed.lower_bound <= free.criterion <= rushed.criterion + 1e-6


def test_runners_up_that_there_is_no_time_to_fit_are_reported(clock):
    with pytest.warns(UserWarning, match=r"time to fit only \d+ of the 200 best"):
        model = riata.best_model(*problem(100, 30), n_best=200, time_limit=0)
    assert 10 < len(model.runners_up) < 199
