"""A model predicts from the columns that it kept, whatever the others hold."""

import dask.dataframe as dd
import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from problems import people
from scipy import sparse

import riata


@pytest.mark.parametrize("terms", ["x + z + k", "x + log(k) + g + z:flag"])
def test_a_frame_may_lack_the_others_or_have_anything_in_them(terms, lib):
    f = people()
    path = riata.fit_path(f"y ~ {terms}", f, max_features=1)
    model = path.at(path.lambdas[-1])
    assert model.selected == ["x"]
    expected = path.intercepts + np.outer(f.x, path.coefs[:, 0])
    for rows in (f[["x"]], f.assign(k=np.nan, g="mars"), f.assign(z="n/a", k=-1)):
        assert_allclose(path.predict(lib(rows)), expected)
        lazy = model.predict(dd.from_pandas(rows, 2))
        assert_allclose(lazy.compute(scheduler="synchronous"), expected[:, -1])
    assert_allclose(path.at(100).predict({"other": [1, 2]}), [f.y.mean()] * 2)
    with pytest.raises(ValueError, match="lacks the column.*'x'"):
        model.predict(f.drop(columns="x"))
    with pytest.raises(ValueError, match=r"missing in 'x' \(120\): prediction"):
        model.predict(f.assign(x=np.nan, z=np.nan))


@pytest.mark.parametrize("form", [np.asarray, np.asfortranarray, sparse.csr_array, pd.DataFrame])
def test_a_wide_matrix_may_have_gaps_in_the_others(form):
    r = np.random.default_rng(0)
    X = r.standard_normal((300, 400))
    y = 3 * X[:, 7] - 3 * X[:, 399] + r.standard_normal(300)
    cv = riata.cv_path(form(X), y, lambdas=[2, 1, 0.9], folds=3)
    gappy = np.where(np.isin(np.arange(400), [7, 399]), X, np.nan)
    assert_allclose(cv.path.predict(form(gappy)), cv.path.intercepts + X @ cv.path.coefs.T)
    expected = cv.at().intercept + X @ cv.at().coef
    assert_allclose(cv.predict(form(gappy)), expected)
    if form is pd.DataFrame:
        assert_allclose(cv.predict({"399": X[:, 399], "7": X[:, 7]}), expected)
    gappy[5, 399] = np.inf
    for result in (cv, cv.path):
        with pytest.raises(ValueError, match="row 5, column 399"):
            result.predict(form(gappy))


def test_survival_needs_the_kept_columns_and_the_strata():
    f = people().assign(junk=np.cos(np.arange(120)), event=True)
    model = riata.stepwise("Surv(y, event) ~ x + junk + strata(g)", f, family="cox")
    assert model.selected == ["x"]
    assert_allclose(model.survival(f[["g", "x"]], [7, 9]), model.survival(f, [7, 9]))
