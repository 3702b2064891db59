from functools import partial

import dask.dataframe as dd
import numpy as np
import pandas as pd
import pyarrow as pa
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy import sparse
from sklearn.feature_selection import SelectFromModel
from sklearn.linear_model import Lasso, LogisticRegression, PoissonRegressor
from sklearn.model_selection import GridSearchCV, GroupKFold, KFold, cross_val_score
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.utils.estimator_checks import (
    check_dataframe_column_names_consistency,
    parametrize_with_checks,
)

import riata
import riata.sklearn as ours

ESTIMATORS = [getattr(ours, name)() for name in ours.__all__]


# scikit-learn's toy classes are often separable, or tiny.
@pytest.mark.filterwarnings("ignore:the classes are separable:riata.ConvergenceWarning")
@pytest.mark.filterwarnings("ignore:The least populated class")
@parametrize_with_checks(ESTIMATORS)
def test_scikit_learns_checks(estimator, check):
    check(estimator)


@pytest.mark.filterwarnings("ignore:the classes are separable:riata.ConvergenceWarning")
@pytest.mark.parametrize("estimator", ESTIMATORS, ids=repr)
def test_feature_names(estimator):
    check_dataframe_column_names_consistency(type(estimator).__name__, estimator)


def test_they_agree_with_scikit_learns_own(d):
    three, plain = np.digitize(d.y, [-1, 1]), {"standardize": False, "tol": 1e-8}
    for y, mine, theirs in [
        (d.y, ours.ElasticNetRegressor(0.1, **plain), Lasso(0.1, tol=1e-12)),
        (
            d.yb,
            ours.ElasticNetRegressor(0.1, l1_ratio=0, family="poisson", **plain),
            PoissonRegressor(alpha=0.1, tol=1e-10),
        ),
        *(
            (
                y,
                ours.ElasticNetClassifier(0.1, l1_ratio=0, **plain),
                LogisticRegression(alpha=d.u.sum() / 10, tol=1e-10),
            )
            for y in (d.yb, three)
        ),
    ]:
        mine, theirs = mine.fit(sparse.csr_array(d.X), y, d.u), theirs.fit(d.X, y, d.u)
        assert_allclose(mine.coef_, theirs.coef_, atol=1e-6)
        method = "predict_proba" if hasattr(mine, "classes_") else "predict"
        assert_allclose(getattr(mine, method)(d.X), getattr(theirs, method)(d.X), atol=1e-5)


def test_cross_validation_is_a_grid_search(d):
    lambdas = [1.0, 0.3, 0.1, 0.03, 0.01]
    search = GridSearchCV(
        make_pipeline(StandardScaler(), ours.ElasticNetRegressor()),
        {"elasticnetregressor__lam": lambdas},
        scoring="neg_mean_squared_error",
    ).fit(d.X, d.y)
    tuned = ours.ElasticNetRegressorCV(lambdas=lambdas).fit(d.X, d.y)
    assert_allclose(tuned.cv_.mean, -search.cv_results_["mean_test_score"], rtol=1e-6)
    assert_allclose(tuned.predict(d.X), search.predict(d.X), atol=1e-6)
    groups = np.arange(100) % 4
    by_group = ours.ElasticNetRegressorCV(cv=GroupKFold(4), rule="1se").fit(d.X, d.y, groups=groups)
    assert by_group.lam_ == riata.cv_path(d.X, d.y, folds=groups).lambda_1se


@pytest.mark.parametrize("estimator", ESTIMATORS, ids=repr)
def test_they_select_columns_and_are_scored(d, estimator):
    frame = pd.DataFrame(d.X, columns=list("abcdefgh"))
    y = d.yb if "Classifier" in repr(estimator) else d.y
    chosen = SelectFromModel(estimator).fit(frame, y)
    assert chosen.get_feature_names_out().tolist() == chosen.estimator_.model_.selected
    assert cross_val_score(estimator, frame, y, cv=KFold(3)).min() > 0.6


def test_options_may_name_columns(d):
    frame = pd.DataFrame(d.X, columns=list("abcdefgh"))
    assert ours.StepwiseRegressor(force="h").fit(frame, d.y).support_[-1]
    assert ours.ElasticNetRegressor(9, penalty_factor={"g": 0}).fit(frame, d.y).model_.selected == [
        "g"
    ]


def test_a_criterion_counts_a_weight_as_copies(d):
    counts = d.r.integers(0, 30, 100)
    weighted = ours.BestSubsetRegressor().fit(d.X, d.y, counts)
    copied = riata.best_model(d.X.repeat(counts, axis=0), d.y.repeat(counts))
    assert_allclose(weighted.model_.criterion, copied.criterion)
    assert_array_equal(weighted.support_, copied.coef != 0)
    assert len(copied.selected) > len(riata.best_model(d.X, d.y, weights=counts).selected)


def test_separable_classes_get_a_finite_model_and_a_warning(d):
    with pytest.warns(riata.ConvergenceWarning, match="separable"):
        model = ours.BestSubsetClassifier().fit(d.X, d.X[:, 3] > 0)
    assert np.flatnonzero(model.support_).tolist() == [3]
    assert model.score(d.X, d.X[:, 3] > 0) > 0.97


def test_a_selector_keeps_small_coefficients_or_says_that_it_does_not(d):
    y, lasso = d.X[:, :3] @ [5, 1, 0.5], ours.ElasticNetRegressor(0.05)
    assert SelectFromModel(lasso).fit(d.X, y).get_support(indices=True).tolist() == [0, 1, 2]
    assert SelectFromModel(ours.ElasticNetRegressor(l1_ratio=0)).fit(d.X, y).get_support().all()
    X = d.X * [1, 1e7, *[1] * 6]
    with pytest.warns(UserWarning, match=r"leaves out \['x1'\].*importance_getter='support_'"):
        SelectFromModel(lasso).fit(X, y).get_support()
    exact = SelectFromModel(lasso, importance_getter="support_", threshold=0.5).fit(X, y)
    assert exact.get_support(indices=True).tolist() == [0, 1, 2]
    assert "ElasticNetRegressor" in lasso.fit(X, y)._repr_html_()  # A warning would be an error.


@pytest.mark.parametrize("form", [pa.table, dict, lambda frame: frame.to_records(index=False)])
def test_other_frames_are_matched_by_name(d, form):
    frame = pd.DataFrame(d.X, columns=list("abcdefgh"))
    fitted = ours.StepwiseRegressor().fit(form(frame), d.y)
    assert fitted.feature_names_in_.tolist() == list(frame)
    expected = riata.stepwise(d.X, d.y).predict(d.X)
    assert_allclose(fitted.predict(form(frame.iloc[:, ::-1])), expected)
    assert_allclose(fitted.predict(frame.iloc[4, ::-1]), expected[4])


def test_masks_categories_and_indexes_are_not_passed_over(d):
    frame, y, w = pd.DataFrame(d.X, columns=list("abcdefgh")), pd.Series(d.yb), pd.Series(d.u)
    for arguments, message in [
        ((np.ma.masked_greater(d.X, 2), y), "X has a masked value"),
        ((d.X, np.ma.array(d.yb, mask=d.u < 0.1)), "y has a masked value"),
        ((d.X, y, np.ma.masked_less(d.u, 0.1)), "sample_weight has a masked value"),
        ((d.X, ["a", "b", np.nan, "a"] * 25), "y has a missing value in row 2"),
        ((frame, y[::-1]), "y has X's index in another order"),
        ((frame, y, w[::-1]), "sample_weight has X's index in another order"),
        ((frame.assign(c=pd.Categorical(np.arange(100) % 3)), y), "'c' is a factor"),
    ]:
        with pytest.raises(ValueError, match=message):
            ours.ElasticNetClassifier().fit(*arguments)
    fitted = ours.ElasticNetRegressor().fit(frame, y.to_frame())
    assert fitted.coef_.shape == (1, 8)
    with pytest.raises(ValueError, match="y has X's index in another order"):
        fitted.score(frame, y[::-1])


@pytest.mark.parametrize("levels", [["low", "high"], ["low", "mid", "high"]])
def test_the_model_has_the_declared_order_and_the_estimator_the_sorted_one(d, levels):
    y = pd.qcut(d.y, len(levels), labels=levels)
    options = {"lower": 0, "tol": 1e-9} if len(levels) == 2 else {"tol": 1e-9}
    fitted = ours.ElasticNetClassifier(0.05, **options).fit(d.X, y)
    family = "binomial" if len(levels) == 2 else "multinomial"
    model = riata.fit_path(d.X, y, family=family, lambdas=[0.05], **options).at(0.05)
    assert (fitted.model_.classes.tolist(), fitted.classes_.tolist()) == (levels, sorted(levels))
    high = model.predict(d.X).reshape(100, -1)[:, -1]
    assert_allclose(fitted.predict_proba(d.X)[:, 0], high, atol=1e-6)
    assert_array_equal(fitted.predict(d.X), model.predict(d.X, "class"))


def test_a_class_that_is_spelt_in_two_ways_is_one(d):
    padded = np.where(d.yb, "yes ", "no ")
    expected = ours.ElasticNetClassifier().fit(d.X, d.yb)
    assert ours.ElasticNetClassifier().fit(d.X, padded).score(d.X, padded) == expected.score(
        d.X, d.yb
    )
    with pytest.warns(UserWarning, match="more than one way"):
        mixed = ours.ElasticNetClassifier().fit(
            d.X, np.where(d.u < 0.5, padded, np.char.strip(padded))
        )
    assert_allclose(mixed.coef_, expected.coef_)


@pytest.mark.parametrize("estimator", [ours.ElasticNetRegressor(), ours.StepwiseClassifier()])
def test_scoring_and_dask_columns_get_the_checks_of_a_fit(d, estimator):
    frame, y, w = pd.DataFrame(d.X, columns=list("abcdefgh")), pd.Series(d.yb), pd.Series(d.u)
    lazy = partial(dd.from_pandas, npartitions=2, sort=False)
    for arguments, message in [
        ((frame, np.ma.array(d.yb, mask=d.u < 0.1)), "y has a masked value"),
        ((frame, y, np.ma.masked_less(d.u, 0.1)), "sample_weight has a masked value"),
        ((dict(frame), y[::-1]), "y has X's index in another order"),
        ((lazy(frame), y[::-1]), "y has X's index in another order"),
        ((frame, lazy(y[::-1])), "y has X's index in another order"),
        ((frame, y, lazy(w[::-1])), "sample_weight has X's index in another order"),
    ]:
        for call in (estimator.fit, estimator.fit(frame, y).score):
            with pytest.raises(ValueError, match=message):
                call(*arguments)
    expected = estimator.fit(frame, y, w).score(frame, y, w)
    arguments = lazy(frame), lazy(y), lazy(w)
    assert_allclose(estimator.fit(*arguments).score(*arguments), expected)
