"""The group, adaptive and relaxed lassos."""

import numpy as np
import pytest
from family_oracle import worst_violation
from numpy.testing import assert_allclose
from oracle import cv_by_hand, kkt_residuals, squared_error
from problems import people, simulate

import riata


def proximal_gradient(Z, y, groups, lam):
    gram, cross, b = Z.T @ Z / len(y), Z.T @ y / len(y), np.zeros(Z.shape[1])
    step = 1 / np.linalg.norm(gram, 2)
    for _ in range(4000):
        b += step * (cross - gram @ b)
        norms = np.sqrt(np.bincount(groups, b**2) / np.bincount(groups))[groups]
        b *= np.maximum(1 - step * lam / norms, 0)
    return b


def test_the_group_lasso_agrees_with_proximal_gradient_descent(store, either_design):
    X, y = simulate(0, 120, 20)
    groups = np.random.default_rng(0).permutation(np.arange(20) ** 2 // 60)
    path = riata.fit_path(store(X), y, groups=groups, n_lambdas=6, lambda_min_ratio=0.02, tol=1e-8)
    Z = (X - X.mean(0)) / X.std(0)
    expected = [proximal_gradient(Z, y, groups, lam) for lam in path.lambdas]
    assert_allclose(path.coefs * X.std(0), expected, atol=1e-7)
    assert (
        path.df[0],
        riata.fit_path(X, y, groups=groups, lambdas=0.999 * path.lambdas[0]).df[0] > 0,
    ) == (0, True)


@pytest.mark.parametrize("design", ["polynomial", "correlated", "duplicated", "constant"])
def test_groups_on_ill_conditioned_columns(d, either_design, design):
    x = np.linspace(0, 10, d.n)
    X, y = {
        "polynomial": (x[:, None] ** np.arange(1, 9), np.sin(x) + 0.1 * d.e),
        "correlated": (30 * d.r.standard_normal((d.n, 1)) + d.X, d.y),
        "duplicated": (d.X[:, [0, 0, 0, 1, 2, 3, 2, 3]], d.y),
        "constant": (d.X * [0, 1, 1, 1, 0, 0, 1, 1], d.y),
    }[design]
    groups = np.arange(8) // 2
    path = riata.fit_path(X, y, groups=groups, lambdas=np.geomspace(1, 1e-5, 30), tol=1e-6)
    assert worst_violation(path, "gaussian", X, y, groups=groups) <= 1e-6


def test_terms_enter_whole():
    cv = riata.cv_path("y ~ g * h + factor(k) + x", people(), groups="terms")
    for columns in cv.term_columns.values():
        used = cv.path.coefs[:, columns] != 0
        assert (used.all(axis=1) == used.any(axis=1)).all()
    assert "group lasso" in str(cv)


@pytest.mark.parametrize("p", [8, 150])
def test_adaptive_weights_come_from_ridge(either_design, p):
    X, y = simulate(0, 100, p)
    Z = (X - X.mean(0)) / X.std(0)
    first = np.abs(np.linalg.solve(Z.T @ Z + p * np.eye(p), Z.T @ y))
    path, factor = riata.fit_path(X, y, adaptive=True, tol=1e-8), first.max() / first
    plain = riata.fit_path(
        X, y, penalty_factor=factor, lambdas=path.lambdas * factor.mean(), tol=1e-8
    )
    assert kkt_residuals(plain, X, y, penalty_factor=factor).max() <= 1e-8
    assert_allclose(path.predict(X), plain.predict(X), atol=1e-6)


def test_each_fold_learns_its_own_adaptive_weights(d, either_design):
    cv = riata.cv_path(d.X, d.y, adaptive=True)
    assert_allclose(
        cv.mean, cv_by_hand(d.X, d.y, cv.folds, cv.lambdas, squared_error, adaptive=True)[0]
    )


def test_a_relaxed_fit_blends_the_lasso_with_least_squares(store, either_design):
    X, y = simulate(0, 60, 90)
    path = riata.fit_path(store(X), y, relax=True, max_features=40)
    for lam in path.lambdas[1::7]:
        lasso = path.at(lam)
        assert_allclose(
            path.at(lam, gamma=0.25).coef,
            0.25 * lasso.coef + 0.75 * lasso.refit(X, y).coef,
            atol=1e-7,
        )
    with pytest.raises(ValueError, match="gamma needs a path that was fitted with relax=True"):
        riata.fit_path(X, y).at(0.1, gamma=0)
