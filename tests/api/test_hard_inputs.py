"""Inputs that users bring by accident get the right answer, or an error that names the cause."""

import pickle
from itertools import pairwise

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from oracle import (
    assert_same_coefs,
    clipped_deviance,
    cv_by_hand,
    fit_optimal,
    kkt_residuals,
    squared_error,
)
from problems import base, grid, longley
from scipy import sparse

import riata

pytestmark = pytest.mark.usefixtures("either_design")
NOT_FINITE = pytest.mark.parametrize("bad", [np.nan, np.inf])
BOTH_FAMILIES = pytest.mark.parametrize("family", ["gaussian", "binomial"])


def fit(X, y, ratio=1e-3, **options):
    return fit_optimal(X, y, lambdas=grid(X, y, ratio, **options), **options)


def response(d, family):
    return d.y if family == "gaussian" else d.yb


def least_squares(X, y):
    return np.linalg.lstsq(np.c_[np.ones(len(y)), X], y, rcond=None)[0]


@NOT_FINITE
@BOTH_FAMILIES
def test_x_must_be_finite(d, store, bad, family):
    model = riata.fit_path(d.X, d.y).at(0.1)
    d.X[3, 1] = d.X[7, 0] = bad
    for call in (riata.fit_path, riata.cv_path):
        with pytest.raises(ValueError, match="X is not finite: row 3, column 1"):
            call(store(d.X), response(d, family), family=family)
    with pytest.raises(ValueError, match="X is not finite: row 3, column 1"):
        model.predict(store(d.X))


@NOT_FINITE
@BOTH_FAMILIES
@pytest.mark.parametrize("name", ["y", "weights", "offset"])
def test_vectors_must_be_finite(d, name, bad, family):
    vectors = {"y": response(d, family), "weights": d.w, "offset": np.zeros(d.n)}
    vectors[name][3] = bad
    with pytest.raises(ValueError, match=f"{name} is not finite: row 3"):
        riata.fit_path(d.X, family=family, **vectors)


@pytest.mark.parametrize(("value", "ignored"), [(1, 0), (0.1, 0), (0.1, 10)])
def test_constant_column_is_left_out(d, store, value, ignored):
    d.X[ignored:, 4], d.w[:ignored] = value, 0
    others = np.delete(d.X, 4, axis=1)
    path = fit(store(d.X), d.y, weights=d.w)
    assert not path.coefs[:, 4].any()
    assert_same_coefs(np.delete(path.coefs, 4, axis=1), fit(others, d.y, weights=d.w).coefs, others)


def test_column_constant_in_one_training_fold(d, store):
    d.X[1:, 4], folds = 0.1, np.arange(d.n) % 10
    cv = riata.cv_path(store(d.X), d.y, folds=folds)
    assert_allclose((cv.mean, cv.se), cv_by_hand(d.X, d.y, folds, cv.lambdas, squared_error))


def test_column_whose_spread_is_all_in_one_fold(d, store):
    d.X[1:, 0] += 1e9
    d.X[0, 0], folds = 0, np.arange(d.n) % 10
    cv = riata.cv_path(store(d.X), d.y, folds=folds)
    by_hand = cv_by_hand(d.X, d.y, folds, cv.lambdas, squared_error)
    assert_allclose((cv.mean, cv.se), by_hand, rtol=1e-6)


def test_constant_response(d, store):
    y = np.full(d.n, 0.1)
    for path in (riata.fit_path(store(d.X), y), riata.cv_path(store(d.X), y).path):
        assert (path.intercepts.tolist(), path.df.tolist()) == ([0.1], [0])
        assert np.isfinite([path.lambdas, path.dev_ratio, path.kkt]).all()


def test_duplicate_and_collinear_columns(d, store):
    X = store(np.c_[d.X, d.X[:, 0], d.X[:, 1] + d.X[:, 2]])
    assert_array_equal(fit(X, d.y).coefs, fit(X, d.y).coefs)
    for l1_ratio in (0, 0.5, 0.99):
        coefs = fit(X, d.y, l1_ratio=l1_ratio).coefs
        assert_allclose(coefs[:, 0], coefs[:, 8], atol=1e-9)


def test_one_column(d, store):
    x = d.X[:, 0]
    path = fit(store(d.X[:, :1]), d.y)
    slope = (x - x.mean()) @ d.y / d.n / x.std()
    assert_allclose(path.coefs[:, 0], np.maximum(slope - path.lambdas, 0) / x.std(), atol=1e-12)
    assert riata.cv_path(store(d.X[:, :1]), d.y).at("min").selected == ["x0"]


def test_two_rows_and_none(d, store):
    assert fit(store(d.X[:2]), d.y[:2]).dev_ratio[-1] > 0.99
    with pytest.raises(ValueError, match="X is empty"):
        riata.fit_path(store(d.X[:0]), d.y[:0])


def test_more_folds_than_rows(d):
    with pytest.raises(ValueError, match="folds is 10, but there are only 8 rows"):
        riata.cv_path(d.X[:8], d.y[:8])
    assert sorted(riata.cv_path(d.X[:8], d.y[:8], folds=8).folds) == list(range(8))


@BOTH_FAMILIES
def test_timestamp_column(d, store, family):
    y, shifted = response(d, family), d.X + 1e9 * np.eye(d.p)[0]
    plain, path = fit(d.X, y, family=family), fit(store(shifted), y, family=family)
    assert_same_coefs(path.coefs, plain.coefs, d.X)
    assert_allclose(path.predict(store(shifted)), plain.predict(d.X), rtol=0, atol=1e-5)
    assert family != "gaussian" or round(path.coefs[-1, 0], 4) == 1.8702


def test_tiny_response(d, store):
    assert_same_coefs(fit(store(d.X), 1e-9 * d.y).coefs, 1e-9 * fit(d.X, d.y).coefs, d.X)


def test_extreme_column_scales(d, store):
    scales = np.r_[1e-150, 1e150, np.ones(6)]
    path = fit(store(d.X * scales), d.y)
    assert_same_coefs(path.coefs * scales, fit(d.X, d.y).coefs, d.X)
    assert_allclose(path.coefs[-1, 0], 1.8702e150, rtol=1e-4)


@pytest.mark.parametrize("scale", [1e-200, 1e200])
def test_scales_past_the_limit_are_refused(d, store, scale):
    with pytest.raises(ValueError, match="y must vary on a scale"):
        riata.fit_path(store(d.X), d.y * scale)
    d.X[:, 2] *= scale
    with pytest.raises(ValueError, match="'x2' must vary on a scale"):
        riata.fit_path(store(d.X), d.y)


def test_large_mean_in_response(d, store):
    plain, path = fit(d.X, d.y), fit(store(d.X), d.y + 1e9)
    assert_same_coefs(path.coefs, plain.coefs, d.X)
    assert_allclose(path.intercepts - 1e9, plain.intercepts, atol=1e-6)


@pytest.mark.parametrize("labels", [[1, 3, 7], [0, 1, 2], ["a", "b", "c"]])
def test_fold_ids_are_labels(d, labels):
    thirds = np.arange(d.n) % 3
    cv = riata.cv_path(d.X, d.y, folds=np.array(labels)[thirds])
    assert_allclose(cv.mean, cv_by_hand(d.X, d.y, thirds, cv.lambdas, squared_error)[0])
    with pytest.raises(ValueError, match="need at least two folds"):
        riata.cv_path(d.X, d.y, folds=[labels[0]] * d.n)


def test_raw_polynomial(d, store):
    x = np.linspace(0, 10, d.n)
    assert fit(store(x[:, None] ** np.arange(1, 11)), np.sin(x) + 0.1 * d.e, 1e-4).df[-1] == 7


def test_correlation_near_one(d, store):
    X = np.sqrt(0.999) * d.r.standard_normal((d.n, 1)) + np.sqrt(0.001) * d.X
    last = fit(store(X), 2 * X[:, 0] - X[:, 1] + 0.01 * d.e, 1e-4).coefs[-1]
    assert_allclose(last[last != 0], [1.8307, -0.8302], atol=1e-4)


def test_near_perfect_fit(d, store):
    y = d.eta + 2.3e-7 * d.e
    path = fit(store(d.X), y, 1e-8)
    assert path.dev_ratio.max() <= 1
    cv = riata.cv_path(store(d.X), y, lambdas=path.lambdas)
    by_hand = cv_by_hand(d.X, y, cv.folds, cv.lambdas, squared_error)[0]
    assert_allclose(cv.mean, by_hand, rtol=1e-5)


def test_separable_classes_have_a_penalised_fit(d, store):
    assert fit(store(d.X), d.X[:, 0] > 0, 1e-4, family="binomial").dev_ratio[-1] > 0.99


@pytest.mark.parametrize("options", [{"lambdas": [0]}, {"penalty_factor": [0] + [1] * 7}])
def test_separable_classes_have_no_unpenalised_fit(d, store, options):
    with pytest.raises(ValueError, match="classes are separable.*no finite fit exists"):
        riata.fit_path(store(d.X), d.X[:, 0] > 0, family="binomial", **options)
    d.X[:, 0] = d.yb * (np.arange(d.n) < 10)  # One dummy whose rows are all of one class.
    with pytest.raises(ValueError, match="classes are separable"):
        riata.fit_path(store(d.X), d.yb, family="binomial", **options)
    bounded = riata.fit_path(store(d.X), d.yb, family="binomial", upper=5, **options)
    assert bounded.coefs[-1, 0] == 5


def test_class_with_one_member(d):
    y = np.arange(d.n) < 1
    fit(d.X, y, family="binomial")
    with pytest.raises(ValueError, match="class True of y has 1 row,"):
        riata.cv_path(d.X, y, family="binomial")


@pytest.mark.parametrize("members", [2, 3])
def test_class_with_few_members(d, members):
    y = np.arange(d.n) < members
    for seed in range(5):
        cv = riata.cv_path(d.X, y, family="binomial", seed=seed, tol=1e-8)
        options = {"family": "binomial", "tol": 1e-8}
        by_hand = cv_by_hand(d.X, y, cv.folds, cv.lambdas, clipped_deviance, **options)
        assert_allclose((cv.mean, cv.se), by_hand, rtol=1e-5)
    with pytest.raises(ValueError, match="class True of y .* fold 0"):
        riata.cv_path(d.X, y, family="binomial", folds=np.arange(d.n) // 10)


@pytest.mark.parametrize("labels", [["no", "yes"], [False, True], [1, 2], [-1.0, 1.0]])
def test_labels_of_any_type(d, labels):
    plain = riata.fit_path(d.X, d.yb, family="binomial")
    y = np.array(labels)[d.yb.astype(int)]
    for given in (y, y.tolist(), y.astype(object), y[:, None]):
        path = riata.fit_path(d.X, given, family="binomial")
        assert_array_equal(path.coefs, plain.coefs)
        predicted = np.array(labels)[(plain.predict(d.X) > 0.5).astype(int)]
        assert_array_equal(path.predict(d.X, "class"), predicted)
    with pytest.raises(ValueError, match="only one class"):
        riata.fit_path(d.X, [labels[0]] * d.n, family="binomial")


def test_zero_weights_delete_rows(d, store):
    d.w[:20], d.y[:20] = 0, 1e12
    d.X[:20, 1] = 1e12
    cv, kept = riata.cv_path(store(d.X), d.y, weights=d.w), riata.cv_path(d.X[20:], d.y[20:])
    assert_allclose(cv.lambdas, kept.lambdas)
    assert_allclose(cv.mean, kept.mean)
    assert_same_coefs(cv.path.coefs, kept.path.coefs, d.X[20:])
    with pytest.raises(ValueError, match="weights sum to 0"):
        riata.fit_path(d.X, d.y, weights=0 * d.w)


def test_negative_weight(d):
    d.w[3] = -1
    with pytest.raises(ValueError, match="negative weight: row 3"):
        riata.fit_path(d.X, d.y, weights=d.w)


def test_very_uneven_weights(d, store):
    w = 10 ** np.linspace(-6, 6, d.n)
    X = store(d.X)
    assert_same_coefs(fit(X, d.y, weights=1e6 * w).coefs, fit(X, d.y, weights=w).coefs, d.X)


def test_no_column_is_penalised(d, store):
    expected, free = least_squares(d.X, d.y), np.zeros(d.p)
    for lambdas, length in [(None, 1), ([1, 0.1], 2)]:
        path = riata.fit_path(store(d.X), d.y, penalty_factor=free, lambdas=lambdas)
        assert_allclose(np.c_[path.intercepts, path.coefs], [expected] * length, atol=1e-10)
    with pytest.raises(ValueError, match="penalty_factor is negative"):
        riata.fit_path(d.X, d.y, penalty_factor=free - 1)


def test_lambda_zero_is_least_squares(d, store):
    model = riata.fit_path(store(d.X), d.y, lambdas=[0]).at(0)
    assert_allclose(np.r_[model.intercept, model.coef], least_squares(d.X, d.y), atol=1e-10)
    X = store(np.c_[d.X, d.X[:, 1] + d.X[:, 2]])
    with pytest.warns(UserWarning, match="not unique"):
        dependent = riata.fit_path(X, d.y, lambdas=[0]).at(0)
    assert_allclose(dependent.predict(X), model.predict(d.X), atol=1e-10)


def test_lambda_zero_interpolates_wide_data(store):
    d = base(50, 200)
    with pytest.warns(UserWarning, match="not unique"):
        path = riata.fit_path(store(d.X), d.y, lambdas=[0])
    assert_allclose(path.predict(d.X)[:, 0], d.y, atol=1e-9)


def test_one_tiny_lambda_from_a_cold_start(store):
    d = base(50, 200)
    path = fit_optimal(store(d.X), d.y, lambdas=[1e-4])
    assert (path.df[0], round(path.coefs[0, 0], 3)) == (49, 1.795)


def test_unsorted_and_repeated_lambdas(d):
    lambdas = [0.1, 1, 0.01, 0.1, 0.5]
    path = fit_optimal(d.X, d.y, lambdas=lambdas)
    assert path.lambdas.tolist() == lambdas
    assert_array_equal(path.coefs[0], path.coefs[3])
    for bad in (-1, np.nan):
        with pytest.raises(ValueError, match="lambdas must be finite and not negative"):
            riata.fit_path(d.X, d.y, lambdas=[1, bad])


def test_lambdas_off_the_grid_are_solved(d, store):
    largest = grid(d.X, d.y)[0]
    path = riata.fit_path(store(d.X), d.y, lambdas=largest * np.array([1, 0.5, 0.1]))
    for share in (0.3, 1e-3, 2):
        direct = fit_optimal(d.X, d.y, lambdas=[share * largest])
        assert_allclose(path.at(share * largest).coef, direct.coefs[0], atol=1e-9)
    assert path.at(0.3 * largest).coef[2] == 0
    assert round(path.at(0.3 * largest, interpolate=True).coef[2], 3) == 0.147
    assert round(path.at(1e-3 * largest).coef[2], 3) == 0.450
    assert path.at(2 * largest).selected == []
    with pytest.raises(ValueError, match=f"fitted from lambda = {largest:g} to {largest / 10:g}"):
        pickle.loads(pickle.dumps(path)).at(1e-3 * largest)


def sparse_layouts(S):
    for k in (2, 3):
        parts = np.repeat(S.data / k, k), np.repeat(S.indices, k), S.indptr * k
        yield sparse.csc_matrix(parts, shape=S.shape)
    backwards = np.concatenate([np.arange(b - 1, a - 1, -1) for a, b in pairwise(S.indptr)])
    yield sparse.csc_matrix((S.data[backwards], S.indices[backwards], S.indptr), shape=S.shape)
    wide = sparse.csc_array(S.copy())
    wide.indices, wide.indptr = wide.indices.astype(np.int64), wide.indptr.astype(np.int64)
    yield from (wide, S.astype("f4"), *map(S.asformat, ["csr", "coo", "lil", "dok", "bsr"]))


def test_sparse_layouts(d):
    for X in sparse_layouts(sparse.csc_matrix(d.X * (abs(d.X) > 0.7))):
        before = pickle.dumps(X)
        path = riata.fit_path(X, d.y)
        assert pickle.dumps(X) == before
        assert_allclose(path.coefs, riata.fit_path(X.toarray(), d.y).coefs, atol=1e-10)
        assert_allclose(path.predict(X), path.predict(X.toarray()), atol=1e-10)


@pytest.mark.parametrize("layout", ["csc", "csr"])
@pytest.mark.parametrize(("field", "value"), [("indices", 999), ("indices", -1), ("indptr", 700)])
def test_malformed_sparse_matrix(d, layout, field, value):
    X = sparse.coo_array(d.X).asformat(layout)
    getattr(X, field)[2] = value
    with pytest.raises(ValueError, match="X is a malformed sparse matrix"):
        riata.fit_path(X, d.y)


def read_only(X):
    X = X.copy()
    X.flags.writeable = False
    return X


@BOTH_FAMILIES
@pytest.mark.parametrize(
    "convert",
    [
        lambda X: (3 * X).astype(int),
        lambda X: (3 * X).astype(np.int8),
        lambda X: X > 0,
        lambda X: X.astype("f4"),
        lambda X: X.astype("f4", order="F"),
        lambda X: X.astype(">f8"),
        lambda X: X.astype(object),
        lambda X: X.tolist(),
        lambda X: np.repeat(X, 2, 1)[:, ::2],
        lambda X: X[:, ::-1],
        lambda X: X[:, 1:6],
        lambda X: np.asfortranarray(np.r_[X, X])[:100],
        np.asfortranarray,
        read_only,
    ],
)
def test_other_types_and_layouts(d, convert, family):
    X, y = convert(d.X), response(d, family)
    before, clean = pickle.dumps((X, y)), np.array(X, np.float64, order="C")
    path = riata.fit_path(X, y, family=family, tol=1e-10)
    assert pickle.dumps((X, y)) == before
    assert kkt_residuals(path, clean, y, family=family).max() <= 1e-9
    assert_allclose(
        path.predict(X), riata.fit_path(clean, y, family=family, tol=1e-10).predict(clean)
    )


def test_longley_matches_its_certified_values(store):
    X, y = longley()
    model = riata.fit_path(store(X), y, lambdas=[0]).at(0)
    certified = [-3482258.634596, 15.0618722714, 1829.15146461]
    assert_allclose([model.intercept, model.coef[0], model.coef[5]], certified, rtol=1e-9)
