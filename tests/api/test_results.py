import pickle

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from oracle import fit_optimal
from problems import simulate
from scipy.special import expit

import riata
from riata._engine.path.solver import warn_if_unsolved


def test_predictions_are_the_linear_predictor_and_its_mean(d, store):
    offset = 0.1 * d.e
    model = riata.fit_path(d.X, d.yb, family="binomial", offset=offset).at(0.02)
    link = d.X @ model.coef + model.intercept + offset
    assert_allclose(model.predict(store(d.X), "link", offset), link)
    assert_allclose(model.predict(store(d.X), offset=offset), expit(link))
    assert_allclose(model.predict(d.X[7], "link", offset[7:8]), link[7:8])
    assert model.predict(store(d.X[:0]), offset=[]).shape == (0,)
    with pytest.raises(ValueError, match="offset is needed to predict"):
        model.predict(d.X)
    with pytest.raises(ValueError, match="X has 7 columns, but the model was fitted on 8"):
        model.predict(d.X[:, 1:], offset=offset)


@pytest.mark.parametrize("family", ["gaussian", "binomial"])
@pytest.mark.parametrize("l1_ratio", [1, 0.4, 0])
def test_a_lambda_off_the_grid_equals_a_fit_there(store, family, l1_ratio):
    X, y = simulate(0, 80, 300, family)
    options = {"family": family, "l1_ratio": l1_ratio, "tol": 1e-9}
    path = riata.fit_path(store(X), y, n_lambdas=10, **options)
    lam = np.sqrt(path.lambdas[5] * path.lambdas[6])
    assert_allclose(
        path.at(lam).coef, fit_optimal(X, y, lambdas=lam, **options).coefs[0], atol=1e-6
    )


@pytest.mark.parametrize("change", [np.random.default_rng(0).shuffle, lambda X: X.__iadd__(1)])
def test_a_path_notices_that_x_has_changed(d, change):
    path = riata.fit_path(d.X, d.yb, family="binomial")
    before = path.at(0.05).coef
    d.yb[:] = 0  # The path has its own copy of this.
    assert_array_equal(path.at(0.05).coef, before)
    change(d.X)
    with pytest.raises(ValueError, match="X has changed since the path was fitted"):
        path.at(0.05)


def test_max_features_is_a_true_limit(d, either_design):
    whole, limited = riata.fit_path(d.X, d.y), riata.fit_path(d.X, d.y, max_features=3)
    assert limited.ended == "max_features"
    assert len(limited.lambdas) == np.argmax(whole.df > 3)
    with pytest.raises(ValueError, match="max_features is 3, but the fit at the largest lambda"):
        riata.fit_path(d.X, d.y, max_features=3, l1_ratio=0)


def test_pickles_hold_no_training_rows():
    X, y = simulate(0, 5000, 6, "binomial")
    path = riata.fit_path(X, y, family="binomial")
    saved = pickle.dumps(path)
    assert len(saved) < y.nbytes / 2
    assert_array_equal(pickle.loads(saved).predict(X), path.predict(X))


def test_results_are_immutable(d):
    cv = riata.cv_path(d.X, d.y)
    for array in (cv.mean, cv.lambdas, cv.at("min").coef, pickle.loads(pickle.dumps(cv)).se):
        with pytest.raises(ValueError, match="read-only"):
            array[0] = 1
    with pytest.raises(AttributeError):
        cv.index_min = 0


def test_printed_tables(d):
    cv = riata.cv_path(d.X, d.y)
    _, header, best, sparsest = (line.split() for line in str(cv).splitlines())
    assert header == ["Lambda", "Index", "mse", "SE", "Df"]
    assert best[:2] == ["min", f"{cv.lambda_min:.5g}"]
    assert sparsest[:2] == ["1se", f"{cv.lambda_1se:.5g}"]
    assert str(cv.path).splitlines()[1].split() == ["Index", "Df", "%Dev", "Lambda"]
    assert len(str(cv.path).splitlines()) < 20 < len(str(cv.path.summary()).splitlines())


def test_a_missed_tolerance_names_its_lambdas():
    with pytest.warns(riata.ConvergenceWarning, match="at lambda = 0.5, 0.1:"):
        warn_if_unsolved(np.array([1, 0.5, 0.1]), np.array([0, 1e-3, np.nan]), 1e-4)


def test_a_constant_column_cannot_silently_stand_in_for_the_intercept(d, store):
    with pytest.warns(UserWarning, match="'x0' is constant.*intercept=True") as caught:
        riata.fit_path(store(np.c_[np.ones(d.n), d.X]), d.y, intercept=False)
    assert caught[0].filename == __file__


@pytest.mark.parametrize("call", [riata.fit_path, riata.cv_path])
@pytest.mark.parametrize(
    ("options", "error", "message"),
    [
        ({"alpha": 1}, TypeError, "glmnet's alpha.*l1_ratio.*scikit-learn's.*lambdas"),
        ({"lamdas": 1}, TypeError, "unexpected keyword argument 'lamdas'"),
        ({"l1_ratio": 2}, ValueError, "l1_ratio must be a number in"),
        ({"family": "normal"}, ValueError, "family must be one of"),
        ({"tol": 0}, ValueError, "tol must be"),
        ({"n_threads": 0}, ValueError, "n_threads must be"),
        ({"intercept": "no"}, ValueError, "intercept must be True or False"),
        ({"lower": 1}, ValueError, "lower is 1 for column 0, but the bounds must include 0"),
        ({"upper": [1, 2]}, ValueError, "upper must be one number, or one for each of the 8"),
        ({"lambdas": [1], "n_lambdas": 5}, ValueError, "not both"),
        ({"weights": np.ones(3)}, ValueError, "weights must have one value for each of the 100"),
        ({"X": np.full((100, 2), "1")}, ValueError, "X must hold real numbers, not text"),
        ({"X": np.ones((100, 2), complex)}, ValueError, "X must hold real numbers"),
        ({"X": np.ones((100, 2, 2))}, ValueError, "X must have two dimensions"),
        ({"X": np.ma.masked_equal(np.eye(100), 1)}, ValueError, "X has a masked value in row 0"),
        ({"family": "binomial"}, ValueError, "y has 100 distinct values"),
    ],
)
def test_bad_arguments_are_named(d, call, options, error, message):
    with pytest.raises(error, match=message):
        call(**{"X": d.X, "y": d.y} | options)
