import pickle

import numpy as np
import pytest
from numpy.testing import assert_allclose
from reference import cases
from scipy import sparse
from sklearn.linear_model import ElasticNet, Ridge
from sklearn.preprocessing import StandardScaler

import riata


def problem(n, p, seed=0):
    r = np.random.default_rng(seed)
    X = (r.standard_normal((n, p)) + r.standard_normal((n, 1))) * (r.random((n, p)) < 0.7)
    return X * r.uniform(0.1, 10, p), X[:, :3].sum(axis=1) + r.standard_normal(n), r.random(n) + 0.2


def standardised(X, w):
    centred = X - np.average(X, axis=0, weights=w)
    return centred / np.sqrt(np.average(centred**2, axis=0, weights=w))


def direct(Z, y, w, lam, intercept=True):
    """Ridge as least squares on extra rows. The intercept is first."""
    A = np.c_[np.full(len(Z), float(intercept)), Z] * np.sqrt(w)[:, None]
    extra = np.sqrt(lam) * np.eye(Z.shape[1] + 1)[1:]
    return np.linalg.lstsq(np.r_[A, extra], np.r_[y * np.sqrt(w), np.zeros(len(extra))], None)[0]


@pytest.mark.parametrize("case", cases("lm_ridge"), ids=repr)
def test_lm_ridge(case):
    options, expected = case.options, case.expected
    steps = round(options["lambda_to"] / options["lambda_by"]) + 1
    lambdas = np.linspace(options["lambda_from"], options["lambda_to"], steps)
    ridge = riata.fit_ridge(case.data["formula"], case.frame(), lambdas=lambdas)
    chosen = [ridge.lambda_hkb, ridge.lambda_lw, ridge.lambda_gcv]
    assert_allclose(chosen, [expected["hkb"], expected["lw"], expected["lambda_gcv"]], rtol=1e-8)
    assert_allclose(ridge.scales, expected["scales"], rtol=1e-8)
    for point in expected["coef"]:
        assert_allclose(ridge.gcv[point["index"]], point["gcv"], rtol=1e-8)
        assert_allclose(ridge.coefs[point["index"]], point["beta"], rtol=1e-8)
        assert_allclose(ridge.intercepts[point["index"]], point["intercept"], rtol=1e-8)


@pytest.mark.parametrize("shape", [(40, 6), (20, 19), (20, 20), (15, 60)])
@pytest.mark.parametrize("weighted", [False, True])
def test_fits_and_leave_one_out_equal_brute_force(shape, weighted, store):
    X, y, w = problem(*shape)
    X, w = store(X), w if weighted else np.ones(len(y))
    dense = X.toarray() if sparse.issparse(X) else np.asarray(X, float)
    Z, lambdas = standardised(dense, w), [3.0, 100.0, 0.01]
    ridge = riata.fit_ridge(X, y, lambdas=lambdas, weights=w)
    assert ridge.kkt.max() < 1e-8
    for k, lam in enumerate(lambdas):
        b = direct(Z, y, w, lam)
        assert_allclose(ridge.predict(X)[:, k], b[0] + Z @ b[1:], atol=1e-8)
        assert_allclose(ridge.coefs[k] * ridge.scales, b[1:], atol=1e-8)
        fits = [direct(Z, y, w * (np.arange(len(y)) != i), lam) for i in range(len(y))]
        errors = [y[i] - b[0] - Z[i] @ b[1:] for i, b in enumerate(fits)]
        assert_allclose(ridge.loocv[k], np.average(np.square(errors), weights=w), rtol=1e-7)
    assert_allclose(ridge.at(7.0).coef * ridge.scales, direct(Z, y, w, 7)[1:], atol=1e-8)


def test_an_interpolating_fit_has_scores_with_a_limit_and_no_plug_ins():
    X, y, _ = problem(15, 60)
    ridge = riata.fit_ridge(X, y, lambdas=[10, 1e-7, 0])
    Z = standardised(X, None)
    hat = Z @ np.linalg.solve(Z.T @ Z + 10 * np.eye(60), Z.T)
    rss = np.sum((y - y.mean() - hat @ y) ** 2)
    assert_allclose(ridge.gcv[0], rss / (14 - hat.trace()) ** 2)
    assert_allclose([ridge.gcv[2], ridge.loocv[2]], [ridge.gcv[1], ridge.loocv[1]], rtol=1e-6)
    assert np.isnan([ridge.lambda_hkb, ridge.lambda_lw]).all()
    with pytest.raises(ValueError, match="lam: 'hkb'"):
        ridge.at("hkb")


@pytest.mark.parametrize("noise", [1e-4, 1, 30])
def test_the_default_grid_brackets_the_best_penalty(noise):
    r = np.random.default_rng(1)
    X = r.standard_normal((3000, 20))
    ridge = riata.fit_ridge(X, X.sum(axis=1) + noise * r.standard_normal(3000))
    assert 0 < ridge.gcv.argmin() < 99
    assert ridge.effective_df[0] < 0.1 < 19.9 < ridge.effective_df[-1]


def test_dependent_constant_and_shifted_columns(d, store):
    plain = riata.fit_ridge(d.X, d.y, lambdas=[0, 5])
    X = np.c_[d.X, np.full(100, 0.1)]
    X[:, 0] += 1e9
    if store(X).dtype == np.float64:
        shifted = riata.fit_ridge(store(X), d.y, lambdas=[0, 5])
        assert_allclose(shifted.coefs, np.c_[plain.coefs, [0, 0]], atol=1e-6)
        assert_allclose(shifted.loocv, plain.loocv, rtol=1e-6)
    twice = riata.fit_ridge(np.c_[d.X, d.X[:, 0]], d.y, lambdas=[0, 5])
    assert_allclose(twice.coefs[:, 0], twice.coefs[:, -1])
    assert_allclose(2 * twice.coefs[0, 0], plain.coefs[0, 0])
    assert_allclose(twice.gcv[0], plain.gcv[0])


def test_ill_conditioned_columns_keep_their_digits(d):
    x = np.linspace(0, 10, 100)
    X, y = x[:, None] ** np.arange(1, 11), np.sin(x) + 0.1 * d.e
    assert_allclose(riata.fit_ridge(X, y, lambdas=0).coefs[0], riata.fit_glm(X, y).coef, rtol=1e-6)


def test_zero_weights_offsets_and_no_intercept(d):
    w = 1.0 * (np.arange(100) >= 20)
    first = riata.fit_ridge(d.X, np.where(w, d.y + d.u, 1e12), weights=w, offset=d.u)
    second = riata.fit_ridge(d.X[20:], d.y[20:])
    for name in ("lambdas", "coefs", "gcv", "loocv"):
        assert_allclose(getattr(first, name), getattr(second, name), rtol=1e-8)
    for X in (d.X + 1, problem(100, 150)[0]):
        bare = riata.fit_ridge(X, d.y, lambdas=[4], intercept=False)
        expected = direct(X / np.sqrt(np.mean(X**2, axis=0)), d.y, d.w, 4, intercept=False)[1:]
        assert_allclose(bare.coefs[0] * bare.scales, expected, atol=1e-9)


def test_constant_y_and_constant_x(d):
    flat = riata.fit_ridge(d.X, np.full(100, 0.1)).at("gcv")
    assert (flat.intercept, flat.selected) == (0.1, [])
    assert_allclose(riata.fit_ridge(np.ones((100, 2)), d.y).at("loocv").intercept, d.y.mean())


def test_scales_of_lambda_convert():
    X, y, w = problem(50, 5)
    Z = StandardScaler().fit(X, sample_weight=w).transform(X)
    expected = riata.fit_ridge(Z, y, lambdas=[12.0], weights=w).coefs[0]

    def lam(target):
        return riata.convert_lambda(12.0, "fit_ridge", target, y, weights=w)

    path = riata.fit_path(Z, y, l1_ratio=0, lambdas=[lam("fit_path")], weights=w)
    assert_allclose(path.coefs[0], expected, rtol=1e-7)
    assert_allclose(Ridge(lam("Ridge")).fit(Z, y, w).coef_, expected, rtol=1e-7)
    net = ElasticNet(lam("ElasticNet"), l1_ratio=1e-9, tol=1e-8, max_iter=10**4).fit(Z, y, w)
    assert_allclose(net.coef_, expected, rtol=1e-4)
    back = riata.convert_lambda([lam("fit_path")], "fit_path", "fit_ridge", y, weights=w)
    assert_allclose(back, [12])


def test_choices_survive_pickling_and_changed_rows_are_noticed(d):
    ridge = riata.fit_ridge(d.X, d.y)
    copy = pickle.loads(pickle.dumps(ridge))
    for rule in ("gcv", "loocv", "hkb", "lw"):
        assert_allclose(copy.at(rule).coef, ridge.at(getattr(ridge, f"lambda_{rule}")).coef)
    X, y, _ = problem(15, 60)
    wide = riata.fit_ridge(X, y)
    X[3, 4] += 1
    with pytest.raises(ValueError, match="X has changed"):
        wide.at(1.2345)


def test_a_decomposition_that_is_too_large_is_refused():
    with pytest.raises(ValueError, match="at most 10000"):
        riata.fit_ridge(sparse.eye_array(20_000), np.arange(20_000))
