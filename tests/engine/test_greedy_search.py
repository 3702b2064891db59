"""Greedy searches take the steps that refitting every candidate would."""

import pickle

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from problems import people, simulate

import riata


def rss(X, y, columns, w=1.0):
    A = np.c_[np.ones(len(y)), X[:, sorted(columns)]] * np.sqrt(np.c_[w])
    target = y * np.sqrt(w)
    return ((target - A @ np.linalg.lstsq(A, target, rcond=None)[0]) ** 2).sum()


@pytest.mark.parametrize(("n", "p"), [(80, 15), (40, 150)])
def test_forward(store, n, p):
    X, y = simulate(0, n, p, density=0.5)
    X[:, 3], X[:, 4], w = 0.1, X[:, 4] + 1e6, np.random.default_rng(0).uniform(0.5, 2, n)
    subsets = riata.best_subsets(
        store(X), y, method="forward", max_size=8, n_best=2, weights=w, force=[7]
    )
    held, expected = {7}, [rss(X, y, {7}, w)]
    while len(held) < 8:
        ranked = sorted((rss(X, y, held | {j}, w), j) for j in set(range(p)) - held)
        held, expected = held | {ranked[0][1]}, [*expected, ranked[0][0], ranked[1][0]]
    assert_allclose(subsets.rss, expected, rtol=1e-7)
    assert set(np.flatnonzero(subsets.at(8).coef)) == held


def test_backward():
    X, y = simulate(1, 80, 12)
    held, expected = set(range(12)), []
    while held:
        expected.append(rss(X, y, held))
        held.remove(min(held, key=lambda j: rss(X, y, held - {j})))
    assert_allclose(riata.best_subsets(X, y, method="backward").rss, expected[::-1])


@pytest.mark.parametrize("groups", ["columns", np.arange(24) // 2])
def test_replacement_lies_between_forward_and_exhaustive(groups):
    gains = []
    for seed in range(6):
        X, y = simulate(seed, 40, 24, correlation=0.8)
        forward, replace, best = (
            riata.best_subsets(X, y, method=method, groups=groups).rss
            for method in ("forward", "replace", "exhaustive")
        )
        assert (best <= replace * (1 + 1e-9)).all()
        assert (replace <= forward * (1 + 1e-9)).all()
        gains.append((replace / forward).min())
    assert min(gains) < 0.98


@pytest.mark.parametrize("method", ["exhaustive", "forward", "backward", "replace"])
@pytest.mark.parametrize("intercept", [True, False])
def test_any_row_is_the_fit_of_its_own_terms(method, intercept):
    f = people()
    options = {"weights": "k", "offset": f.z / 3, "intercept": intercept}
    subsets = riata.best_subsets("y ~ .", f, method=method, groups="terms", **options)
    subsets, terms = pickle.loads(pickle.dumps(subsets)), subsets.term_columns
    assert np.ptp(subsets.which[:, terms["g"]] * 1, axis=1).max() == 0
    for row, size in enumerate(subsets.sizes):
        model = subsets.at(size)
        refit = model.refit(f, weights="k", offset=f.z / 3)
        pd.testing.assert_frame_equal(model.to_frame(), refit.to_frame())
        assert_allclose(model.predict(f, offset=f.z), refit.predict(f, offset=f.z))
        ours = [getattr(subsets, name)[row] for name in ("rss", "r2", "adj_r2", "aic", "bic")]
        assert_allclose(ours, [refit.deviance, refit.r2, refit.adj_r2, refit.aic, refit.bic])
    assert "ignore the selection" in str(model.summary())


def test_the_intercept_alone_can_win(d):
    subsets = riata.best_subsets(d.X[:, 6:], d.e)
    assert subsets.best("bic").selected == subsets.at(0).selected == []
    assert_allclose(subsets.at(0).predict(d.X[:1, 6:]), d.e.mean())
    for search in (riata.best_model, riata.stepwise):
        assert search(np.ones((d.n, 2)), d.y).terms == []
    assert len(riata.best_subsets(np.ones((d.n, 2)), d.y).sizes) == 0


@pytest.mark.parametrize("method", ["exhaustive", "forward"])
def test_cross_validation_redoes_the_search_in_each_fold(d, method):
    folds = np.arange(d.n) % 5
    subsets = riata.best_subsets(d.X, d.y, method=method, folds=folds)
    errors = np.zeros((5, 8))
    for k in range(5):
        own = riata.best_subsets(d.X[folds != k], d.y[folds != k], method=method)
        errors[k] = [
            ((own.at(size).predict(d.X[k::5]) - d.y[k::5]) ** 2).mean() for size in own.sizes
        ]
    assert_allclose([subsets.cv_mean, subsets.cv_se], [errors.mean(axis=0), errors.std(axis=0) / 2])
    best = errors.mean(axis=0).argmin()
    assert_array_equal(subsets.best("cv").coef, subsets.at(best + 1).coef)
    within = np.argmax(subsets.cv_mean <= subsets.cv_mean[best] + subsets.cv_se[best])
    assert_array_equal(subsets.best("1se").coef, subsets.at(within + 1).coef)


def test_stepwise_keeps_an_interactions_parents():
    f = people().assign(y=lambda f: f.y - f.x + 4 * (f.x - 3) * (f.k - 2.5))
    for direction in ("both", "forward", "backward"):
        fit = riata.stepwise(
            "y ~ (x + k + z + h)^2", f, direction=direction, criterion="bic", force=["x", "k"]
        )
        assert "x:k" in fit.terms
        held = set(fit.terms)
        for step in reversed(fit.steps[1:]):
            assert all(set(term.split(":")) <= held for term in held)
            held ^= {step.term}


@pytest.mark.parametrize("family", ["gaussian", "binomial"])
def test_stepwise_counts_degrees_of_freedom_by_rank(family):
    f = people().assign(is_b=lambda f: f.g == "b", twice=lambda f: 2 * f.x)
    f["y"] = f.y if family == "gaussian" else f.y > f.y.median()
    both = riata.stepwise("y ~ x + g + is_b + twice", f, family=family)
    assert [step.df_residual for step in both.steps][:3] == [116] * 3
    forward = riata.stepwise(
        "y ~ x + is_b + g", f, family=family, start="is_b", criterion=0, direction="forward"
    )
    assert [step.df_residual for step in forward.steps] == [118, 117, 116]
    assert_allclose(both.criterion, both.aic)


@pytest.mark.parametrize("search", [riata.best_subsets, riata.best_model, riata.stepwise])
def test_bad_input(d, store, search):
    for options, message in [
        ({"force": ["nothing"]}, "force names 'nothing'"),
        ({"force": [8]}, "force must number columns from 0 to 7"),
        ({"groups": [1, 2]}, "groups must have a label for each of the 8 columns"),
    ]:
        with pytest.raises(ValueError, match=message):
            search(store(d.X), d.y, **options)
    for bad in (np.nan, np.inf):
        d.X[3, 1] = bad
        with pytest.raises(ValueError, match="X is not finite: row 3, column 1"):
            search(store(d.X), d.y)
