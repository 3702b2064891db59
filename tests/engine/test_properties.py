"""What must hold for any data. `pytest --hypothesis-profile=long` tries far more of them."""

from types import SimpleNamespace

import numpy as np
import pandas as pd
from family_oracle import FAMILIES, problem, worst_violation
from hypothesis import assume, given
from hypothesis import strategies as st
from numpy.testing import assert_allclose
from scipy import sparse

import riata
from riata._core.tuning import tuning

EXACT = {"tol": 1e-9, "n_lambdas": 6, "lambda_min_ratio": 0.02}


@st.composite
def problems(
    draw,
    names=tuple(FAMILIES),
    rows=(30, 120),
    columns=(2, 60),
    ratios=(1, 0.9, 0.3, 0.01),
    densities=(1, 0.4),
):
    name, seed = draw(st.sampled_from(names)), draw(st.integers(0, 2**31))
    shape = draw(st.integers(*rows)), draw(st.integers(*columns))
    X, y = problem(
        name, seed, *shape, draw(st.sampled_from([0, 0.5, 0.95])), draw(st.sampled_from(densities))
    )
    assume(name not in ("multinomial", "grouped") or y.sum(axis=0).min() >= 4)
    assume(name not in ("logit", "probit", "cloglog") or 4 <= y.sum() <= len(y) - 4)
    options = {"family": FAMILIES[name], "l1_ratio": draw(st.sampled_from(ratios))}
    return SimpleNamespace(name=name, X=X, y=y, r=np.random.default_rng(seed), options=options)


# With a ridge part, the coefficients are unique.
unique = problems(ratios=(0.9, 0.3, 0.01))


def assert_same_fits(first, second, X, units=1):
    length, scale = min(len(first.lambdas), len(second.lambdas)), X.std(axis=0)
    assert abs(len(first.lambdas) - len(second.lambdas)) <= 1
    assert_allclose(first.lambdas[:length], second.lambdas[:length], rtol=1e-7)
    expected = second.coefs[:length] * scale
    assert_allclose(
        first.coefs[:length] * units * scale, expected, atol=1e-5 * np.abs(expected).max()
    )


@given(problems(), st.booleans(), st.booleans(), st.booleans())
def test_every_fit_is_optimal(own, weighted, standardize, is_sparse):
    n, p = own.X.shape
    options = {"standardize": standardize, "penalty_factor": own.r.uniform(0.3, 3, p)}
    options |= {"weights": own.r.exponential(size=n)} if weighted else {}
    X = sparse.csc_array(own.X) if is_sparse else own.X
    path = riata.fit_path(X, own.y, n_lambdas=12, lambda_min_ratio=0.005, **own.options, **options)
    assert worst_violation(path, own.name, X, own.y, l1_ratio=path.l1_ratio, **options) <= 1e-4


@given(unique)
def test_dense_sparse_gram_and_frame_agree(own):
    expected = riata.fit_path(own.X, own.y, **own.options, **EXACT)
    for X in (sparse.csr_array(own.X), pd.DataFrame(own.X), np.asfortranarray(own.X)):
        with tuning(max_columns_for_moments=-1):
            assert_same_fits(riata.fit_path(X, own.y, **own.options, **EXACT), expected, own.X)


@given(unique.filter(lambda own: own.name != "efron"))  # Efron's rule tells a weight from ties.
def test_integer_weights_repeat_rows(own):
    times = own.r.integers(1, 4, len(own.y))
    weighted = riata.fit_path(own.X, own.y, weights=times, **own.options, **EXACT)
    repeated = riata.fit_path(
        own.X.repeat(times, 0), own.y.repeat(times, 0), **own.options, **EXACT
    )
    assert_same_fits(weighted, repeated, own.X)


@given(unique)
def test_order_and_units_have_no_effect(own):
    (n, p), plain = own.X.shape, riata.fit_path(own.X, own.y, **own.options, **EXACT)
    rows, columns, units = own.r.permutation(n), own.r.permutation(p), 10 ** own.r.uniform(-9, 9, p)
    moved = riata.fit_path((own.X * units)[rows][:, columns], own.y[rows], **own.options, **EXACT)
    back = SimpleNamespace(lambdas=moved.lambdas, coefs=moved.coefs[..., np.argsort(columns)])
    assert_same_fits(back, plain, own.X, units)


@given(unique)
def test_one_lambda_is_the_paths_point(own):
    path = riata.fit_path(own.X, own.y, **own.options, **EXACT)
    last = SimpleNamespace(lambdas=path.lambdas[-1:], coefs=path.coefs[-1:])
    alone = riata.fit_path(own.X, own.y, lambdas=last.lambdas, tol=1e-9, **own.options)
    assert_same_fits(alone, last, own.X)
    off_grid = riata.fit_path(own.X, own.y, lambdas=path.lambdas[1], tol=1e-9, **own.options).at(
        last.lambdas[0]
    )
    assert_same_fits(SimpleNamespace(lambdas=last.lambdas, coefs=off_grid.coef[None]), last, own.X)


@given(
    problems(
        ["gaussian", "responses", "logit", "poisson"],
        rows=(3000, 6000),
        columns=(40, 80),
        ratios=[0.5],
    )
)
def test_one_thread_is_two(own):
    one, two = (
        riata.cv_path(own.X, own.y, folds=2, n_threads=k, **own.options, **EXACT) for k in (1, 2)
    )
    assert_same_fits(one.path, two.path, own.X)
    assert_allclose(one.mean, two.mean, rtol=1e-6)


@given(
    unique.filter(lambda own: own.name not in ("efron", "breslow", "inverse")), st.integers(2, 5)
)
def test_cross_validation_is_a_loop(own, n_folds):
    weights = own.r.uniform(0.5, 2, len(own.y))
    cv = riata.cv_path(
        own.X, own.y, weights=weights, folds=n_folds, measure="mse", **own.options, **EXACT
    )
    errors = np.empty((len(own.y), len(cv.lambdas)))
    for fold in range(n_folds):
        test = cv.folds == fold
        fit = riata.fit_path(
            own.X[~test],
            own.y[~test],
            weights=weights[~test],
            lambdas=cv.lambdas,
            tol=1e-9,
            **own.options,
        )
        squares = (fit.predict(own.X[test]) - own.y[test][:, None]) ** 2
        errors[test] = squares.reshape(*squares.shape[:2], -1).sum(axis=2)
    assert_allclose(cv.mean, weights @ errors / weights.sum(), rtol=1e-5)


@given(
    problems(["gaussian"], rows=(5, 60), densities=[1], columns=(2, 12)),
    st.sampled_from(["exhaustive", "forward", "replace"]),
    st.booleans(),
)
def test_reported_rss_is_the_coefficients(own, method, dependent):
    X = np.c_[own.X, own.X[:, 0] - own.X[:, 1]] if dependent else own.X
    weights, floor = own.r.exponential(size=len(X)), 1e-14 * own.y @ own.y
    subsets = riata.best_subsets(X, own.y, method=method, weights=weights)
    for size, rss in zip(subsets.sizes, subsets.rss, strict=True):
        assert_allclose(
            weights @ (own.y - subsets.at(size).predict(X)) ** 2, rss, rtol=1e-7, atol=floor
        )
    for path in (
        riata.fit_ridge(X, own.y, weights=weights, n_lambdas=5),
        riata.fit_path(X, own.y, weights=weights),
    ):
        rss = weights @ (own.y[:, None] - path.predict(X)) ** 2
        assert_allclose(1 - rss / path.null_deviance, path.dev_ratio, atol=1e-8)
