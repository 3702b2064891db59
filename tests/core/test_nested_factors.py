"""Factors that are nested in others keep the promise, and do not hold up the sweeps."""

import numpy as np
import pytest
from family_oracle import FAMILIES, worst_violation
from numpy.testing import assert_allclose
from scipy import sparse
from scipy.special import expit

import riata
from riata._core.tuning import tuning

BY_HESSIAN = {"max_size_for_direct": 0, "max_products_per_entry": 1e9}
BY_HESSIAN |= {"max_products_per_factor_entry": 1e9}
N_ROWS, N_PUPILS = 3000, 400


def schools(name, layout):
    """Pupils are in classes, some of one pupil, and classes are in schools. Tasks cross them."""
    rng = np.random.default_rng(0)
    pupil, task = rng.integers(N_PUPILS, size=N_ROWS), rng.integers(10, size=N_ROWS)
    form = rng.integers(100, size=N_PUPILS)[pupil]
    if layout == "some rows stray":
        form = np.where(rng.random(N_ROWS) < 0.02, rng.integers(100, size=N_ROWS), form)
    factors = [np.unique(codes, return_inverse=True)[1] for codes in (pupil, form, form // 5, task)]
    eta = sum(rng.normal(size=codes.max() + 1)[codes] for codes in factors) / 2
    blocks = [sparse.csc_array((np.ones(N_ROWS), (np.arange(N_ROWS), codes))) for codes in factors]
    if layout == "no first levels":
        blocks = [block[:, 1:] for block in blocks]
    X = sparse.hstack(blocks[::-1] if layout == "parents first" else blocks, format="csc")
    if layout == "signed values":
        X = sparse.csc_array(X.multiply(rng.choice([-2.0, 0.5, 1.0], X.shape[1])))
    elif layout == "unrelated values":
        X.data = rng.normal(size=X.nnz)
    elif layout == "shuffled":
        X = X[:, rng.permutation(X.shape[1])]
    if name == "logit":
        return X, 1.0 * (rng.random(N_ROWS) < expit(eta))
    return X, eta + rng.normal(size=N_ROWS)


def sweeps(name, X, y, changes=None, **options):
    with tuning(**BY_HESSIAN | (changes or {})):
        path = riata.fit_path(
            X, y, family=FAMILIES[name], n_lambdas=20, lambda_min_ratio=0.01, **options
        )
    assert list(path.work.solvers) == ["hessian coordinate descent"]
    assert worst_violation(path, name, X.toarray(), y, **options) <= 1e-4
    return path.work.sweeps


@pytest.mark.parametrize(
    "layout", ["children first", "parents first", "no first levels", "signed values"]
)
def test_nests_save_sweeps(layout):
    X, y = schools("gaussian", layout)
    assert sweeps("gaussian", X, y) < 0.8 * sweeps("gaussian", X, y, {"max_share_of_parent": 0})


@pytest.mark.parametrize("layout", ["some rows stray", "unrelated values", "shuffled"])
def test_what_only_looks_nested_is_solved_too(layout):
    sweeps("gaussian", *schools("gaussian", layout))


@pytest.mark.parametrize("name", ["gaussian", "logit"])
@pytest.mark.parametrize("option", ["l1_ratio", "intercept", "weights", "penalty_factor", "groups"])
def test_nests_under_each_option(name, option):
    X, y = schools(name, "children first")
    rng = np.random.default_rng(1)
    options = {
        "l1_ratio": {"l1_ratio": 0.3},
        "intercept": {"intercept": False},
        "weights": {"weights": rng.gamma(2, size=N_ROWS) * (rng.random(N_ROWS) < 0.8)},
        "penalty_factor": {"penalty_factor": rng.uniform(0.2, 2, X.shape[1])},
        "groups": {"groups": np.arange(X.shape[1]) // 3},
    }
    sweeps(name, X, y, **options[option])


def test_nests_within_bounds():
    X, y = schools("gaussian", "children first")
    options = {"lower": -0.2, "upper": 0.3, "n_lambdas": 20, "lambda_min_ratio": 0.01}
    with tuning(**BY_HESSIAN):
        path = riata.fit_path(X, y, **options)
    with tuning(max_cost_always_direct=np.inf):
        direct = riata.fit_path(X, y, **options)
    assert list(direct.work.solvers) == ["cholesky"]
    assert (path.coefs.min(), path.coefs.max()) == pytest.approx((-0.2, 0.3))
    assert_allclose(
        X @ path.coefs.T + path.intercepts, X @ direct.coefs.T + direct.intercepts, atol=1e-3
    )


def test_stale_directions_do_not_hold_up_a_long_path():
    rng = np.random.default_rng(0)
    school = rng.choice(600, 8000, p=rng.dirichlet(np.ones(600)))
    factors = [np.unique(codes, return_inverse=True)[1] for codes in (school // 20, school)]
    y = sum(rng.normal(size=codes.max() + 1)[codes] for codes in factors) + 3 * rng.normal(
        size=8000
    )
    blocks = [sparse.csc_array((np.ones(8000), (np.arange(8000), codes))) for codes in factors]
    X = sparse.hstack([block[:, 1:] for block in blocks], format="csc")
    with tuning(**BY_HESSIAN):
        usual = riata.fit_path(X, y).work.sweeps
    with tuning(**BY_HESSIAN, max_held_curvature=1e300):
        assert usual < 0.8 * riata.fit_path(X, y).work.sweeps


def dummies(*factors):
    codes = [np.unique(own, return_inverse=True)[1] for own in factors]
    blocks = [sparse.eye_array(own.max() + 1).tocsr()[own] for own in codes]
    return sparse.hstack(blocks, format="csc")


def factors_as_groups(X):
    """The number of each column's factor, since every factor's entries fill the rows once."""
    return (X.indptr[1:] - 1) // X.shape[0]


@pytest.mark.parametrize("name", ["gaussian", "logit"])
def test_recycled_directions_save_sweeps_between_nested_groups(name):
    X, y = schools(name, "children first")
    groups = factors_as_groups(X)
    plain = sweeps(name, X, y, {"recent_directions": 1, "sweeps_to_settle": 10_000}, groups=groups)
    assert sweeps(name, X, y, groups=groups) < 0.7 * plain


@pytest.mark.parametrize("seed", range(3))
def test_sweeps_finish_a_large_group_whose_levels_are_uneven(seed):
    rng = np.random.default_rng(seed)
    level = rng.choice(2000, 20_000, p=rng.dirichlet(np.full(2000, 0.3)))
    X = dummies(level, level % 30)
    y = rng.random(20_000) < expit(X @ rng.normal(size=X.shape[1]))
    with tuning(max_cost_always_direct=0, free_direct_bytes=0, direct_memory_per_data=0):
        path = riata.fit_path(X, y, family="binomial", groups=factors_as_groups(X))
    assert list(path.work.solvers) == ["hessian coordinate descent"]


@pytest.mark.parametrize("seed", range(24))
def test_sweeps_alone_reach_the_end_of_a_path_with_unequal_penalties(seed):
    rng = np.random.default_rng(seed)
    level = rng.choice(300, 3000, p=rng.dirichlet(np.ones(300)))
    X = dummies(level, level // 20)
    y = X @ rng.normal(size=X.shape[1]) + rng.normal(size=3000)
    options = {"standardize": False, "penalty_factor": rng.lognormal(0, seed % 2, X.shape[1])}
    with tuning(**BY_HESSIAN):
        path = riata.fit_path(X, y, n_lambdas=30, **options)
    assert worst_violation(path, "gaussian", X.toarray(), y, **options) <= 1e-4
