"""The sizes of batches change how the work is cut up, and not what it finds."""

import numpy as np
import pytest
from numpy.testing import assert_allclose

import riata
from riata._core.tuning import tuning

SMALLEST = {
    "predictions_at_once": 1,
    "dense_batch_entries": 1,
    "min_vectors_per_batch": 1,
    "python_band_entries": 1,
    "min_python_band_rows": 7,
    "min_columns_for_dots": 3,
    "min_columns_for_gram": 3,
    "loocv_entries_at_once": 1,
    "min_loocv_lambdas_at_once": 3,
    "first_partialled_working_set": 1,
    "sparse_products_between_polls": 1,
}
METHODS = {
    "cv": lambda X, y: riata.cv_path(X, y, measure="mae", folds=3, n_lambdas=5).mean,
    "assess": lambda X, y: riata.assess(riata.fit_path(X, y, n_lambdas=5), X, y).mse,
    "glm": lambda X, y: riata.fit_glm(X, y, se="HC3").coef,
    "ridge": lambda X, y: riata.fit_ridge(X, y, n_lambdas=10).loocv,
    "wide ridge": lambda X, y: riata.fit_ridge(X[:8], y[:8], n_lambdas=10).coefs,
    "effect": lambda X, y: riata.lasso_effect(X, y, 0, force=[5]).estimate,
}


@pytest.mark.parametrize("name", METHODS)
def test_the_smallest_batches_give_the_same_answer(name, store):
    r = np.random.default_rng(0)
    X = r.standard_normal((80, 12))
    y = X[:, :3].sum(axis=1) + r.standard_normal(80)
    expected = METHODS[name](store(X), y)
    with tuning(**SMALLEST):
        assert_allclose(METHODS[name](store(X), y), expected, rtol=1e-6, atol=1e-9)
