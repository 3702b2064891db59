import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from reference import cases
from scipy import sparse, stats
from sklearn.linear_model import LassoLars

import riata


def names(case, model):
    return [case.data["columns"][j] for j in np.flatnonzero(model.coef)]


def homoscedastic_by_hand(X, y, power):
    """The iteration, with loadings sd(e) mean(x^2)^power. hdm's power is 1, and 0 at first."""
    n, p = X.shape
    X, y = X - X.mean(axis=0), y - y.mean()
    lambda0 = 2.2 * np.sqrt(n) * stats.norm.isf(0.1 / np.log(n) / (2 * p))

    def refit(columns):
        coef = np.zeros(p)
        coef[columns] = np.linalg.lstsq(X[:, columns], y, None)[0]
        return coef, np.std(y - X @ coef, ddof=1)

    coef, sd = refit(np.argsort(-np.abs(y @ X) / X.std(axis=0))[:5])
    for turn in range(15):
        loadings = sd * (X**2).mean(axis=0) ** (0 if power == 1 and turn == 0 else power)
        lam = lambda0 / (2 * n) / (2 if turn == 0 else 1)
        fit = LassoLars(lam, fit_intercept=False).fit(X / loadings, y)
        earlier, (coef, sd) = sd, refit(np.flatnonzero(np.abs(fit.coef_ / loadings) > 1e-6))
        if turn and abs(sd - earlier) < 1e-5:
            break
    return coef


@pytest.mark.parametrize("case", cases("rlasso"), ids=repr)
def test_rlasso(case):
    X, y, expected = case.design(), case.response(), case.expected
    post, homoscedastic = case.options["post"], case.options["homoscedastic"]
    model = riata.rigorous_lasso(X, y, post=post, homoscedastic=homoscedastic)
    assert_allclose(model.lambda0, expected["lambda0"], rtol=1e-8)
    assert_allclose(model.sup_score, expected["sup_score"], rtol=1e-8)
    loadings = model.loadings
    if homoscedastic:
        assert_allclose(model.coef, homoscedastic_by_hand(X, y, 0.5), rtol=1e-8)
        if not np.allclose(X.std(axis=0, ddof=1), 1):  # Then hdm's answer depends on X's units.
            return
        loadings = loadings * X.std(axis=0)
    rtol, sd = 1e-8 if post else 1e-3, X.std(axis=0)
    assert names(case, model) == expected["selected"]
    scaled = expected["beta"] * sd
    assert_allclose(model.coef * sd, scaled, atol=rtol * np.abs(scaled).max())
    assert_allclose(model.intercept, expected["intercept"], rtol=rtol)
    assert_allclose(loadings, expected["loadings"], rtol=rtol)
    assert_allclose([model.sigma, model.r2], [expected["sigma"], expected["r_squared"]], rtol=rtol)
    assert_allclose(model.adj_r2, expected["adj_r_squared"], atol=rtol)
    assert not post or model.n_passes == expected["passes"]
    if "test_mse" in expected:
        scores = riata.assess(model, case.design("test_rows"), case.response("test_rows"))
        assert_allclose(scores.mse, expected["test_mse"], rtol=1e-8)


@pytest.mark.parametrize("case", cases("rlassologit"), ids=repr)
def test_rlassologit(case):
    model = riata.rigorous_lasso(
        case.data["formula"], case.frame(), family="binomial", post=case.options["post"]
    )
    rtol = 1e-7 if case.options["post"] else 1e-5
    assert names(case, model) == case.expected["selected"]
    assert_allclose(model.lambda0, case.expected["lambda0"], rtol=1e-8)
    assert_allclose(model.coef, case.expected["beta"], rtol=rtol)
    assert_allclose(model.intercept, case.expected["intercept"], rtol=rtol)


@pytest.mark.parametrize("case", cases("rlasso_effect"), ids=repr)
def test_rlasso_effect(case):
    frame, treatment, method = case.frame(), case.options["treatment"], case.options["method"]
    controls = frame[case.data["columns"]].drop(columns=treatment)
    for effect in [
        riata.lasso_effect(case.data["formula"], frame, treatment, method=method),
        riata.lasso_effect(controls, case.response(), frame[treatment], method=method),
    ]:
        assert (effect.selected, effect.treatment) == (case.expected["selected"], treatment)
        for name in ("estimate", "std_error", "statistic", "p_value"):
            assert_allclose(getattr(effect, name), case.expected[name], rtol=1e-8)


@pytest.mark.parametrize("options", [{}, {"post": False}, {"homoscedastic": True}], ids=str)
@pytest.mark.parametrize("p", [8, 400])
def test_units_origins_and_storage_change_nothing(options, p):
    r = np.random.default_rng(2)
    X = r.standard_normal((100, p)) * (r.random((100, p)) < 0.6)
    y = X[:, :3] @ [2, -1, 1] + r.standard_normal(100) * (1 + np.abs(X[:, 0]))
    plain, units = riata.rigorous_lasso(X, y, **options), 10 ** r.uniform(-9, 9, p)
    assert plain.selected
    for other, factor in [
        (riata.rigorous_lasso((X + 50) * units, 1e-9 * (y + 100), **options), units * 1e9),
        (riata.rigorous_lasso(sparse.csr_array(X), y, **options), 1),
    ]:
        assert_allclose(other.coef * factor, plain.coef, rtol=1e-6)
        assert_allclose(other.sup_score_p_value, plain.sup_score_p_value, rtol=1e-6)


def test_the_sup_score_test_is_seeded_and_holds_its_level():
    r, p_values = np.random.default_rng(3), []
    for _ in range(300):
        X = 5 + r.standard_normal((120, 15)) + 2 * r.standard_normal((120, 1))
        y = r.standard_normal(120) * np.abs(X[:, 0] - 5)
        p_values.append(riata.rigorous_lasso(X, y, n_draws=199).sup_score_p_value)
    assert 0.06 < np.mean(np.array(p_values) <= 0.1) < 0.14
    assert 0.42 < np.mean(p_values) < 0.58
    seeded = [riata.rigorous_lasso(X, y, seed=seed).sup_score_p_value for seed in (1, 1, 2)]
    assert seeded[0] == seeded[1] != seeded[2]


@pytest.mark.parametrize("method", ["double selection", "partialling out"])
def test_the_interval_covers_at_about_its_level(method):
    r, covered, naive = np.random.default_rng(4), [], []
    for _ in range(400):
        X = r.standard_normal((200, 100))
        dose = X[:, :3] @ [1, 1, 1] + r.standard_normal(200)
        y = 0.5 * dose + X[:, :4] @ [0.3, 0.3, 0.3, 1] + r.standard_normal(200)
        low, high = riata.lasso_effect(X, y, dose, method=method).interval()
        covered.append(low < 0.5 < high)
        low, high = riata.fit_glm(np.c_[dose, X[:, 3]], y).interval()[0]
        naive.append(low < 0.5 < high)
    assert 0.925 < np.mean(covered) < 0.975
    assert np.mean(naive) < 0.1  # The confounders matter.


def test_a_frame_may_lack_levels_when_predicting(d):
    frame = pd.DataFrame({"g": np.array(list("abcd"))[np.arange(100) % 4], "x": d.X[:, 0]})
    frame["y"] = d.y + 9 * (frame.g == "c")
    model, rows = riata.rigorous_lasso("y ~ .", frame), frame.g == "c"
    assert model.selected == ["g[T.c]", "x"]
    assert_allclose(model.predict(frame[rows]), model.predict(frame)[rows])


def test_exact_and_constant_responses(d):
    assert_allclose(riata.rigorous_lasso(d.X, d.eta).coef, [2, -1, 0.5, 0, 0, 0, 0, 0], atol=1e-9)
    flat = riata.rigorous_lasso(d.X, np.full(100, 0.1))
    assert (flat.intercept, flat.selected, flat.sup_score_p_value) == (0.1, [], 1)


def test_forced_controls_stay(d):
    assert {"x0", "x2", "x7"} <= set(riata.lasso_effect(d.X, d.y, 1, force=["x7"]).selected)


def test_without_an_intercept_a_large_mean_does_not_lower_a_columns_penalty():
    r = np.random.default_rng(0)
    X = r.standard_normal((200, 6)) + np.array([0, 0, 5, 10, 20, 40])
    y = 2 * X[:, 0] + X[:, 2] + r.standard_normal(200)
    model = riata.rigorous_lasso(X, y, intercept=False, post=False)
    pulls = 2 * X.T @ (y - model.predict(X)) / (model.lambda0 * model.loadings)
    assert_allclose(pulls[model.coef != 0], np.sign(model.coef[model.coef != 0]), atol=0.02)
    assert np.abs(pulls).max() < 1.02


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda d: riata.rigorous_lasso(d.X, d.yb, family="poisson"), "family must be"),
        (lambda d: riata.rigorous_lasso(d.X, d.yb, family="binomial", homoscedastic=True), "homo"),
        (lambda d: riata.rigorous_lasso(d.X, d.X[:, 0] > 0, family="binomial"), "post=False"),
        (lambda d: riata.rigorous_lasso(d.X[:2], d.y[:2]), "2 row"),
        (lambda d: riata.rigorous_lasso(d.X, d.y, gamma=1), "gamma"),
        (lambda d: riata.lasso_effect(d.X, d.y, "z"), "treatment names 'z'"),
        (lambda d: riata.lasso_effect(d.X, d.y, d.X[:, 0]), "treatment is constant given"),
        (lambda d: riata.lasso_effect(d.X, d.y, d.w), "treatment is constant"),
        (lambda d: riata.lasso_effect(d.X, d.y, d.u[:5]), "treatment must have one value"),
        (lambda d: riata.lasso_effect(d.X, d.y, 0, method="naive"), "method"),
    ],
)
def test_bad_arguments(d, call, message):
    with pytest.raises(ValueError, match=message):
        call(d)
