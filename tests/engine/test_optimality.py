"""Every point on every path is optimal, whichever storage, model and kernels found it."""

import numpy as np
import pytest
from numpy.testing import assert_allclose
from oracle import assert_same_coefs, fit_optimal, kkt_residuals
from problems import STORES, simulate
from scipy import sparse

import riata

FAMILIES = pytest.mark.parametrize("family", ["gaussian", "binomial"])


def random_options(r, n, p):
    """Each option is on about a third of the time."""
    factor = r.choice([0, 0.5, 1, 3, np.inf], p, p=[0, 0.3, 0.4, 0.2, 0.1])
    factor[0], factor[-1] = 0, 1
    pool = {
        "weights": r.exponential(size=n) * (r.random(n) > 0.1),
        "offset": 0.3 * r.standard_normal(n),
        "penalty_factor": factor,
        "lower": r.choice([-np.inf, -0.05, 0], p),
        "upper": r.choice([np.inf, 0.05], p),
        "standardize": False,
        "intercept": False,
        "tol": 1e-7,
    }
    options = {name: value for name, value in pool.items() if r.random() < 0.35}
    return options | {"l1_ratio": r.choice([1, 1, 0.9, 0.3, 0.02, 0]), "n_lambdas": 40}


def random_problem(seed, family):
    r = np.random.default_rng(seed)
    n, p = [(60, 5), (300, 40), (50, 400), (120, 130), (900, 150), (150, 1200)][seed % 6]
    X, y = simulate(seed, n, p, family, r.choice([0, 0.5, 0.95]), r.choice([1, 1, 0.3]))
    store = list(STORES.values())[r.integers(3)]
    return store(X.astype(r.choice(["f4", "f8"]))), y, random_options(r, n, p)


@FAMILIES
@pytest.mark.parametrize("seed", range(60))
def test_random_options(seed, family):
    X, y, options = random_problem(seed, family)
    fit_optimal(X, y, family=family, **options)


@FAMILIES
@pytest.mark.parametrize("dtype", ["f4", "f8"])
@pytest.mark.parametrize(("n", "p", "l1_ratio"), [(701, 37, 1), (101, 1403, 1), (67, 403, 0.02)])
def test_each_kernel_table(each_kernel_table, store, family, dtype, n, p, l1_ratio):
    X, y = simulate(1, n, p, family)
    fit_optimal(store(X.astype(dtype)), y, family=family, l1_ratio=l1_ratio, n_lambdas=25)


@FAMILIES
@pytest.mark.parametrize("intercept", [True, False])
@pytest.mark.parametrize("l1_ratio", [1, 0.3, 0])
def test_sparse_data_with_a_large_support(family, intercept, l1_ratio):
    r = np.random.default_rng(0)
    X = sparse.csc_array(r.poisson(0.3 / np.arange(1, 1501) ** 0.5, (700, 1500)).astype(float))
    signal = X @ r.standard_normal(1500) + r.standard_normal(700)
    y = signal if family == "gaussian" else signal > 0
    options = {"intercept": intercept, "l1_ratio": l1_ratio, "n_lambdas": 30}
    assert fit_optimal(X, y, family=family, **options).df[-1] > 300


@FAMILIES
@pytest.mark.parametrize(("n", "p"), [(12_000, 60), (200, 4000)])
def test_two_threads_give_one_threads_fit(store, family, n, p):
    X, y = simulate(2, n, p, family)
    options = {"family": family, "n_lambdas": 20, "tol": 1e-8}
    one, two = (riata.cv_path(store(X), y, folds=3, n_threads=k, **options) for k in (1, 2))
    assert kkt_residuals(two.path, X, y, family=family).max() <= 1e-8
    assert_allclose(two.mean, one.mean, rtol=1e-6)
    assert_same_coefs(riata.fit_path(store(X), y, n_threads=2, **options).coefs, one.path.coefs, X)


@pytest.mark.parametrize("p", [30, 900])
def test_kkt_reports_the_true_residual(p):
    X, y = simulate(3, 200, p, "binomial")
    path = riata.fit_path(X, y, family="binomial", tol=1e-2)
    assert path.kkt.max() > 1e-3
    assert_allclose(path.kkt, kkt_residuals(path, X, y, family="binomial"), atol=1e-9)


def test_the_oracle_notices_a_fit_that_is_not_optimal():
    X, y = simulate(4, 100, 8)
    assert kkt_residuals(riata.fit_path(X, y, l1_ratio=0.99), X, y).max() > 1e-3


@FAMILIES
@pytest.mark.parametrize("seed", range(3))
def test_integer_weights_repeat_rows(store, family, seed):
    X, y = simulate(seed, 80, 12, family)
    times = np.random.default_rng(seed).integers(0, 4, 80)
    options = {"family": family, "l1_ratio": 0.6, "tol": 1e-9}
    weighted = riata.fit_path(store(X), y, weights=times, **options)
    repeated = riata.fit_path(np.repeat(X, times, axis=0), np.repeat(y, times), **options)
    assert_allclose(weighted.coefs, repeated.coefs, atol=1e-7)
    assert_allclose(weighted.null_deviance, repeated.null_deviance)


@FAMILIES
@pytest.mark.parametrize("seed", range(3))
def test_order_and_units_have_no_effect(family, seed):
    X, y = simulate(seed, 90, 150, family)
    r = np.random.default_rng(seed)
    rows, columns, units = r.permutation(90), r.permutation(150), 10 ** r.uniform(-8, 8, 150)
    plain = riata.fit_path(X, y, family=family, tol=1e-9)
    moved = riata.fit_path((X * units)[rows][:, columns], y[rows], family=family, tol=1e-9)
    assert_same_coefs((moved.coefs[:, np.argsort(columns)]) * units, plain.coefs, X, 1e-6)


@FAMILIES
def test_a_column_of_small_scale_or_factor_is_still_solved(family):
    X, y = simulate(5, 200, 6, family)
    X[:, 0] *= 1e-7
    options = {"family": family, "standardize": False, "penalty_factor": [1e-9, 1, 1, 1, 1, 1]}
    usual, exact = (riata.fit_path(X, y, tol=tol, **options) for tol in (1e-4, 1e-12))
    assert_same_coefs(usual.coefs[:50], exact.coefs[:50], X, 2e-3)


def test_counts_are_repeated_labels():
    X, _ = simulate(6, 40, 5)
    counts = np.random.default_rng(0).integers(0, 4, (40, 2))
    rows, labels = np.repeat(np.tile(np.arange(40), 2), counts.T.ravel()), [1, 0]
    y = np.repeat(labels, counts.sum(axis=0))
    options = {"family": "binomial", "lambdas": [0.02, 0.005, 0], "tol": 1e-9}
    by_count, by_row = riata.fit_path(X, counts, **options), riata.fit_path(X[rows], y, **options)
    assert_allclose(by_count.predict(X), by_row.predict(X), atol=1e-8)
