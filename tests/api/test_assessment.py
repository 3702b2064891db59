import pickle
from functools import partial

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy import sparse
from sklearn import metrics
from sklearn.ensemble import HistGradientBoostingRegressor
from sklearn.linear_model import LinearRegression, LogisticRegression, PoissonRegressor
from sklearn.model_selection import PredefinedSplit, cross_val_score
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.svm import LinearSVC
from sklearn.tree import DecisionTreeClassifier

import riata
from riata.sklearn import ElasticNetRegressorCV

FOLDS = np.arange(100) % 5


def test_regression_scores_for_a_model_and_along_a_path(d):
    path = riata.fit_path(d.X[:60], d.y[:60])
    X, y, w = d.X[60:], d.y[60:], d.u[60:]
    along = riata.assess(path, X, y, weights=w)
    for k in (0, 20, -1):
        model = path.at(path.lambdas[k])
        one, guess = riata.assess(model, X, y, weights=w), model.predict(X)
        rmse = metrics.root_mean_squared_error(y, guess, sample_weight=w)
        mae = metrics.mean_absolute_error(y, guess, sample_weight=w)
        assert_allclose([one.rmse, one.mse, one.deviance, one.mae], [rmse, rmse**2, rmse**2, mae])
        assert_allclose([along.rmse[k], along.mae[k]], [rmse, mae])
    assert along.best_lambda() == path.lambdas[along.mse.argmin()]
    assert along.auc is along.accuracy is along.roc is None


@pytest.mark.parametrize("threshold", [None, 0.2])
def test_binary_scores(d, threshold):
    labels, X = np.where(d.yb, "yes", "no"), d.X.round()
    model = riata.fit_path(X, labels, family="binomial").at(0.08)  # Its predictions have ties.
    scores, chance = riata.assess(model, X, labels, threshold=threshold), model.predict(X)
    guess = chance > (threshold or 0.5)
    assert_array_equal(scores.confusion, metrics.confusion_matrix(d.yb, guess))
    assert_allclose(scores.accuracy, metrics.accuracy_score(d.yb, guess))
    assert_allclose(scores.auc, metrics.roc_auc_score(d.yb, chance))
    assert_allclose(scores.deviance, 2 * metrics.log_loss(d.yb, chance))
    assert_allclose(scores.roc, metrics.roc_curve(d.yb, chance, drop_intermediate=False))
    path = riata.fit_path(X, labels, family="binomial", lambdas=[0.2, 0.08])
    assert_allclose(riata.assess(path, X, labels).roc[1], scores.roc, atol=1e-5)


def test_test_rows_need_not_hold_every_class(d):
    three = np.array(list("abc"))[np.digitize(d.y, [-1, 1])]
    model = riata.fit_path(d.X, three, family="multinomial").at(0.05)
    rows = three != "a"
    guess = model.predict(d.X[rows], "class")
    expected = metrics.confusion_matrix(three[rows], guess, labels=list("abc"))
    assert_array_equal(riata.assess(model, d.X[rows], three[rows]).confusion, expected)
    with pytest.raises(ValueError, match="y has the class 'z'"):
        riata.assess(model, d.X[:1], ["z"])
    binary = riata.fit_glm(d.X, d.yb, family="binomial")
    ones = riata.assess(binary, d.X[d.yb == 1], d.yb[d.yb == 1])
    assert np.isnan(ones.auc)
    assert ones.confusion[0].sum() == 0
    counts = riata.fit_glm(d.X, d.yb, family="poisson")
    assert_allclose(riata.assess(counts, d.X, 0 * d.y).deviance, 2 * counts.predict(d.X).mean())


@pytest.mark.parametrize(
    ("family", "measure"), [("binomial", "auc"), ("poisson", "deviance"), ("cox", "concordance")]
)
def test_assess_and_compare_agree_with_cross_validation(d, family, measure):
    y = np.c_[np.exp(-d.y), d.u < 0.8] if family == "cox" else d.yb
    fit = partial(riata.fit_path, family=family, lambdas=[0.03], tol=1e-9)
    cv = riata.cv_path(d.X, y, folds=FOLDS, measure=measure, **fit.keywords)
    scores = [
        riata.assess(fit(d.X[k != FOLDS], y[k != FOLDS]), d.X[k == FOLDS], y[k == FOLDS])
        for k in range(5)
    ]
    assert_allclose(np.mean([getattr(score, measure) for score in scores]), cv.mean[0])
    compared = riata.compare({"a": fit}, d.X, y, folds=FOLDS, measure=measure)
    assert_allclose([compared.mean, compared.se], [cv.mean, cv.se])


def test_a_pickled_assessment_keeps_scores_and_no_rows(d):
    scores = riata.assess(riata.cv_path(d.X, d.y), d.X, d.y)
    pickled = pickle.dumps(scores)
    assert d.y[:2].tobytes() not in pickled
    assert pickle.loads(pickled).mse == scores.mse


def test_estimators_score_as_scikit_learn_scores_them(d):
    labels = pd.Series(pd.Categorical(np.where(d.yb, "a", "b"), ["b", "a"]))
    methods = {"tree": DecisionTreeClassifier(random_state=0), "logit": LogisticRegression()}
    for measure, scoring, convert in [
        (None, "accuracy", lambda s: 1 - s),
        ("auc", "roc_auc", lambda s: s),
        ("mse", "neg_brier_score", lambda s: -s),
    ]:
        own = methods | ({} if measure == "mse" else {"margin": LinearSVC()})
        compared = riata.compare(own, d.X, labels, folds=FOLDS, measure=measure)
        for scores, method in zip(compared.scores, own.values(), strict=True):
            theirs = cross_val_score(method, d.X, d.yb, cv=PredefinedSplit(FOLDS), scoring=scoring)
            assert_allclose(scores, convert(theirs), atol=1e-9)
    assert not hasattr(methods["tree"], "tree_")


def test_the_same_model_from_either_library_ties(d):
    for y, family, estimator in [
        (d.y, "gaussian", LinearRegression()),
        (d.yb, "poisson", PoissonRegressor(alpha=0, tol=1e-10)),
    ]:
        methods = {"ours": riata.fit_glm, "theirs": estimator}
        compared = riata.compare(methods, d.X, y, family=family, weights=d.u)
        assert_allclose(*compared.scores, rtol=1e-5)
        assert compared.se_difference.max() < 1e-5 * compared.se[0]


def test_every_way_to_give_test_rows(d, lib):
    frame = pd.DataFrame(d.X[:, :3], columns=list("abc")).assign(y=d.y)
    mask, methods = FOLDS == 0, {"OLS": riata.fit_glm, "ridge": riata.fit_ridge}
    errors = (d.y - riata.fit_glm("y ~ .", frame[~mask]).predict(frame))[mask] ** 2
    for X, y, test in [
        ("y ~ .", lib(frame), mask),
        ("y ~ .", lib(frame), np.flatnonzero(mask).tolist()),
        ("y ~ .", lib(frame.assign(held=mask)), "held"),
        ("y ~ .", lib(frame[~mask]), lib(frame[mask])),
        (lib(frame[~mask]), "y", lib(frame[mask])),
        (sparse.csr_array(d.X[~mask, :3]), d.y[~mask], (d.X[mask, :3], d.y[mask])),
    ]:
        compared = riata.compare(methods, X, y, test=test)
        assert_allclose(compared.mean[0], errors.mean())
        assert_allclose(compared.se[0], errors.std(ddof=1) / np.sqrt(20))


def test_random_rows_are_stratified_and_methods_see_only_the_others(d):
    seen = []

    def spy(X, y):
        seen.append(X[:, 0].copy())
        X[:] = 0
        return riata.fit_path(X, y, family="binomial")

    X, y = np.c_[np.arange(100.0), d.X], np.arange(100) < 20
    compared = riata.compare({"a": spy, "b": spy}, X, y, test=0.25)
    assert y[compared.folds].sum() == 5
    assert_array_equal(seen, [np.delete(np.arange(100), compared.folds)] * 2)
    assert X[:, 0].any()


def test_the_jackknife_of_auc_is_near_delongs_formula():
    r = np.random.default_rng(0)
    X = r.standard_normal((1200, 1))
    y = X[:, 0] + r.standard_normal(1200) > 0
    compared = riata.compare({"a": riata.fit_glm}, X, y, test=np.arange(1000), measure="auc")
    wins = X[:1000][y[:1000]] > X[:1000][~y[:1000]].T
    variance = sum(wins.mean(axis=k).var(ddof=1) / wins.shape[1 - k] for k in (0, 1))
    assert_allclose(compared.mean, wins.mean())
    assert_allclose(compared.se, np.sqrt(variance), rtol=0.3)


def test_methods_keep_names_and_terms_and_estimators_get_dense_columns():
    r, fits = np.random.default_rng(0), []
    frame = pd.DataFrame({"g": pd.Categorical(r.integers(0, 60, 3000)), "x": r.random(3000)})
    frame["y"] = frame.g.cat.codes % 3 + r.standard_normal(3000)

    def search(X, y):
        fits.append(riata.stepwise(X, y, force="x"))
        return fits[-1]

    scaled = make_pipeline(StandardScaler(), HistGradientBoostingRegressor(max_iter=2))
    compared = riata.compare({"step": search, "trees": scaled}, "y ~ .", frame, test=0.2)
    assert fits[0].terms == ["g", "x"]
    assert_array_equal(compared.n_selected, [60, np.nan])


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"methods": [riata.fit_glm]}, "methods must be a mapping"),
        ({"methods": {"a": LinearRegression}}, "instance"),
        ({"methods": {"a": riata.fit_path}}, "not one fitted model"),
        ({"methods": {"a": LinearRegression()}, "offset": np.ones(100)}, "takes no offset"),
        ({"folds": 3, "test": 0.2}, "not both"),
        ({"test": 1.5}, "test must be a number"),
        ({"test": np.arange(100)}, "leave some"),
        ({"test": FOLDS % 2}, "a mask must hold booleans"),
        ({"measure": "auc"}, "measure"),
    ],
)
def test_bad_arguments(d, options, message):
    with pytest.raises(ValueError, match=message):
        riata.compare(**{"methods": {"a": riata.fit_glm}, "X": d.X, "y": d.y} | options)


def test_plots_and_tables_keep_labels_as_text(d):
    odd = ["$\\bad$", "<b>", "_c"]
    for family, y in [
        ("gaussian", d.y),
        ("gaussian", np.c_[d.y, d.e]),
        ("binomial", np.array(odd)[d.yb.astype(int)]),
        ("multinomial", np.array(odd)[np.digitize(d.y, [-1, 1])]),
        ("cox", np.c_[np.exp(-d.y), d.u < 0.8]),
    ]:
        path = riata.fit_path(d.X, y, family=family, n_lambdas=8)
        for fit in (path, path.at(0.05)):
            scores = riata.assess(fit, d.X, y)
            scores.plot().figure.canvas.draw()
            assert "<b>" not in scores._repr_html_()
            assert "deviance" in scores.to_frame()
    binary = riata.assess(riata.fit_glm(d.X, d.yb, family="binomial"), d.X, d.yb)
    ax = binary.plot_roc(binary.plot_roc(label=odd[0]), label=odd[2])
    ax.figure.canvas.draw()
    assert [text.get_text()[:2] for text in ax.get_legend().get_texts()] == ["$\\", "_c"]
    compared = riata.compare(dict.fromkeys(odd, riata.fit_glm), d.X, d.y, folds=2)
    compared.plot().figure.canvas.draw()
    assert "<b>" not in compared._repr_html_()
    assert len(riata.fit_ridge(d.X, d.y).plot_scores().lines) == 5


def test_compare_says_what_it_took(d):
    methods = {
        "lasso": riata.cv_path,
        "ridge": riata.fit_ridge,
        "subsets": riata.best_subsets,
        "own": ElasticNetRegressorCV(),
        "fixed": partial(riata.fit_path, lambdas=[0.25]),
        "other": LinearRegression(),
    }
    compared, X, y = riata.compare(methods, d.X, d.y, test=np.arange(70, 100)), d.X[:70], d.y[:70]
    taken = [riata.cv_path(X, y).lambda_1se, riata.fit_ridge(X, y).lambda_gcv, np.nan]
    assert_allclose(compared.lambdas[:, 0], [*taken, methods["own"].fit(X, y).lam_, 0.25, np.nan])
    assert compared.rules == ["1se", "gcv", "bic", "min", "", ""]
    assert f"lasso: taken at '1se', lambda = {taken[0]:.5g}\n" in str(compared)
    assert compared.to_frame().loc["fixed", "lambda"] == 0.25


def test_printed_results_name_the_modelled_class(d):
    y = pd.Categorical(np.where(d.yb, "dead", "well"), ["well", "dead"])
    cv, fit = riata.cv_path(d.X, y, family="binomial"), riata.stepwise(d.X, y, family="binomial")
    for result in (cv, cv.path, cv.at().summary(), fit, riata.assess(cv.path, d.X, y)):
        assert "the probability of 'dead', against 'well'" in str(result)


def test_compare_gives_methods_the_declared_order_of_the_classes(d):
    y = pd.Categorical(np.where(d.yb, "dead", "well"), ["well", "dead"])
    methods = {"harmful": partial(riata.fit_path, lambdas=[0.02], lower=0)}
    assert_allclose(*(riata.compare(methods, d.X, own, folds=FOLDS).scores for own in (y, d.yb)))


def test_a_surv_response_is_compared_as_cox(d):
    times = np.exp(d.u - d.X[:, 0])
    frame = {"time": times, "status": 1 + (d.X[:, 7] < 0.5), "a": d.X[:, 0], "b": d.X[:, 1]}
    formula, methods = "Surv(time, status) ~ a + b", {"cox": riata.fit_glm}
    comparison = riata.compare(methods, formula, frame, test=np.arange(70, 100))
    y = np.c_[times, frame["status"] == 2]
    fit = riata.fit_glm(d.X[:70, :2], y[:70], family="cox")
    assert_allclose(comparison.mean, riata.assess(fit, d.X[70:, :2], y[70:]).concordance)
    with pytest.raises(ValueError, match="needs the cox family"):
        riata.compare({"lasso": riata.cv_path}, formula, frame, family="gaussian")
    for method in (LinearRegression(), lambda X, y: riata.cv_path(X, y)):
        with pytest.raises(ValueError, match="needs family='cox'"):
            riata.compare({"two responses": method}, formula, frame)
