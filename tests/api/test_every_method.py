"""The inputs that users bring by accident, taken to every method and family that they apply to."""

from contextlib import nullcontext
from types import SimpleNamespace

import dask
import dask.array as da
import numpy as np
import pandas as pd
import pytest
from family_oracle import FAMILIES, problem
from numpy.testing import assert_allclose, assert_array_equal
from problems import base, longley
from scipy import sparse

import riata

FOLDS = np.arange(100) % 5
SINGLE = [name for name in FAMILIES if name not in ("responses", "multinomial", "grouped")]


def on_dask(function):
    def call(X, y, **options):
        blocks = da.from_array(
            sparse.csr_matrix(X) if sparse.issparse(X) else np.asarray(X), (60, -1), asarray=False
        )
        with dask.config.set(scheduler="synchronous"):
            return function(blocks, y, **options)

    return call


def path(X, y, **options):
    fit = riata.fit_path(X, y, n_lambdas=5, lambda_min_ratio=0.02, tol=1e-8, **options)
    return fit.at(fit.lambdas[-1])


def cv(X, y, folds=None, **options):
    folds = np.arange(100 if isinstance(X, str) else X.shape[0]) % 5 if folds is None else folds
    return riata.cv_path(
        X, y, folds=folds, n_lambdas=4, lambda_min_ratio=0.02, tol=1e-8, **options
    ).at("min")


def linear(function):
    return lambda X, y, family, **options: function(X, y, **options)


def subsets(X, y, **options):
    found = riata.best_subsets(X, y, max_size=3, **options)
    return found.at(found.sizes.max(initial=0))


def ridge(X, y, **options):
    lam = 0.05 * np.sum(options.get("weights", np.ones(np.shape(X)[:1] or 100)))
    return riata.fit_ridge(X, y, lambdas=lam if np.isfinite(lam) and lam > 0 else 1, **options).at()


def effect(X, y):
    return SimpleNamespace(coef=np.array([riata.lasso_effect(X, y, 0).estimate]))


# name: (the call, its families)
METHODS = {
    "path": (path, FAMILIES),
    "cv": (cv, FAMILIES),
    "glm": (riata.fit_glm, SINGLE),
    "stepwise": (riata.stepwise, SINGLE),
    "best": (riata.best_model, ["gaussian", "logit", "poisson", "gamma", "efron"]),
    "subsets": (linear(subsets), ["gaussian"]),
    "forward": (linear(lambda X, y, **own: subsets(X, y, method="forward", **own)), ["gaussian"]),
    "ridge": (linear(ridge), ["gaussian"]),
    "rigorous": (riata.rigorous_lasso, ["gaussian", "logit"]),
    "effect": (linear(effect), ["gaussian"]),
    "dask path": (on_dask(path), ["gaussian", "logit"]),
    "dask subsets": (on_dask(linear(subsets)), ["gaussian"]),
    "dask ridge": (on_dask(linear(ridge)), ["gaussian"]),
}
UNWEIGHTED = ("rigorous", "effect")


def cases(*only, without=()):
    return pytest.mark.parametrize(
        "case",
        [
            (method, name)
            for method, (_, names) in METHODS.items()
            for name in names
            if (name in only or not only) and not method.startswith(without)
        ],
        ids=" ".join,
        indirect=True,
    )


@pytest.fixture
def case(request):
    method, name = request.param
    X, y = problem(name, 1, 100, 6)
    X = (X - X.mean(axis=0)) / X.std(axis=0)

    def fit(X=X, y=y, **options):
        return METHODS[method][0](X, y, family=FAMILIES[name], **options)

    return SimpleNamespace(fit=fit, X=X.copy(), y=y.copy(), method=method, name=name)


def assert_same(actual, expected, tolerance=1e-5):
    assert_allclose(actual, expected, atol=tolerance * np.abs(expected).max())


@cases()
@pytest.mark.parametrize("bad", [np.nan, np.inf])
def test_values_that_are_not_finite(case, bad):
    X, y = case.X.copy(), case.y.copy()
    model = case.fit()
    used = np.flatnonzero(np.atleast_2d(model.coef).any(axis=0)) if case.method != "effect" else []
    column = used[0] if len(used) else 1
    X[3, column] = y[3] = bad
    for store in (np.asarray, sparse.csc_array):
        with pytest.raises(ValueError, match=f"X is not finite: row 3, column {column}"):
            case.fit(store(X))
        if len(used):
            with pytest.raises(ValueError, match=f"X is not finite: row 3, column {column}"):
                model.predict(store(X))
    with pytest.raises(ValueError, match="y is not finite: row 3"):
        case.fit(y=y)
    for role in ("weights", "offset") if case.method not in UNWEIGHTED else ():
        vector = np.ones(case.y.shape if role == "offset" and case.name not in SINGLE else 100)
        vector[3] = bad
        with pytest.raises(ValueError, match=f"{role} is not finite: row 3"):
            case.fit(**{role: vector})


@cases(without=("dask", "effect"))
def test_a_formula_without_columns_gives_the_null_model(case):
    columns = {f"y{k}": y for k, y in enumerate(np.atleast_2d(case.y.T))}
    response = f"cbind({', '.join(columns)})" if case.y.ndim > 1 else "y0"
    model = case.fit(f"{response} ~ 1", columns)
    assert model.coef.size == 0
    null = riata.fit_path(case.X, case.y, family=FAMILIES[case.name], lambdas=[1e9])
    assert_allclose(model.predict(columns), null.predict(case.X)[:, 0], rtol=1e-6)


@cases()
def test_a_constant_column_changes_nothing(case):
    for store in (np.asarray, sparse.csc_array):
        coef = case.fit(store(np.c_[case.X, np.full(100, 0.1)])).coef
        if case.method != "effect":
            assert not coef[..., -1].any()
        if case.method not in UNWEIGHTED:  # A plug-in penalty counts the columns.
            assert_same(coef[..., :-1], case.fit().coef)


@cases(without=UNWEIGHTED)
def test_rows_without_weight_are_deleted(case):
    weights, X, y = 1.0 * (np.arange(100) >= 20), np.c_[case.X, np.full(100, 0.1)], case.y.copy()
    X[:20, -1] = np.arange(20)
    if case.name in ("gaussian", "responses", "poisson", "gamma"):
        y[:20] = 1e12
    assert_same(case.fit(X, y, weights=weights).coef[..., :-1], case.fit(case.X[20:], y[20:]).coef)
    with pytest.raises(ValueError, match="weights sum to 0|positive weight"):
        case.fit(weights=0 * weights)
    with pytest.raises(ValueError, match="negative weight: row 0"):
        case.fit(weights=weights - 0.5)


@cases(without=(*UNWEIGHTED, "stepwise", "best", "cv"))  # A likelihood grows with its weights.
def test_very_uneven_weights(case):
    weights = (
        10 ** np.linspace(-6, 6, 100) if case.name == "gaussian" else 10 ** np.linspace(-1, 1, 100)
    )
    assert_same(case.fit(weights=1e6 * weights).coef, case.fit(weights=weights).coef)


@cases()
def test_origins_and_scales_of_columns(case):
    expected, X = case.fit().coef, case.X.copy()
    X[:, 0] += 1e9
    for store in (np.asarray, sparse.csc_array):
        assert_same(case.fit(store(X)).coef, expected)
    units = np.array([1e-150, 1e150, 1, 1, 1, 1])
    assert_same(case.fit(case.X * units).coef * units[: expected.shape[-1]], expected)


@cases("gaussian", "responses")
def test_the_origin_and_scale_of_y(case):
    expected = case.fit().coef
    assert_same(case.fit(y=case.y * 1e-9).coef * 1e9, expected)
    assert_same(case.fit(y=case.y + 1e9).coef, expected)
    flat = case.fit(y=np.full_like(case.y, 0.1))
    assert not flat.coef.any()
    assert_array_equal(getattr(flat, "intercept", 0.1), 0.1)


@cases(without="effect")
def test_dependent_columns_give_the_same_fit_every_time(case):
    X = np.c_[case.X, case.X[:, 0], case.X[:, 1] + case.X[:, 2]]
    first = case.fit(X)
    assert np.isfinite(first.predict(X, "link")).all()
    assert_array_equal(first.coef, case.fit(X).coef)


@pytest.mark.filterwarnings("ignore:some rows of zeros can be fitted exactly")
@cases()
def test_few_rows_and_columns(case):
    assert np.isfinite(case.fit(case.X[:, :1]).coef).all()
    with pytest.raises(ValueError, match="X is empty"):
        case.fit(case.X[:0], case.y[:0])
    rows = [
        np.argmin(case.y[:, 0] if case.y.ndim > 1 else case.y),
        np.argmax(case.y[:, 0] if case.y.ndim > 1 else case.y),
    ]
    try:
        coef = case.fit(case.X[rows], case.y[rows]).coef
    except ValueError as error:
        coef, message = 0, str(error)
        assert message.startswith(("y", "X has 2 row", "folds", "with fold")), message
    assert np.isfinite(coef).all()


@cases(without="dask")
def test_types_and_layouts(case):
    X = np.round(4 * case.X) * (np.abs(case.X) > 0.4)
    expected, S = case.fit(X).coef, sparse.csc_matrix(X)
    doubled = sparse.csc_matrix(
        (np.repeat(S.data / 2, 2), np.repeat(S.indices, 2), 2 * S.indptr), X.shape
    )
    fixed = np.asfortranarray(X)
    fixed.flags.writeable = False
    for other in [
        X.astype(int),
        X.astype("f4"),
        np.repeat(X, 2, 1)[:, ::2],
        fixed,
        doubled,
        S.tocoo(),
        S.tolil(),
    ]:
        assert_same(case.fit(other).coef, expected)
    assert doubled.nnz == 2 * S.nnz


@cases(without=("dask", "effect"))
def test_columns_are_matched_by_name(case):
    frame = pd.DataFrame(case.X, columns=list("abcdef"))
    model = case.fit(frame)
    assert_allclose(model.predict(frame.iloc[:, ::-1]), model.predict(frame))
    for name in model.selected:
        with pytest.raises(ValueError, match=f"lacks the column.*'{name}'"):
            model.predict(frame.drop(columns=name))
    assert_allclose(model.predict(frame[model.selected]), model.predict(frame))
    with pytest.raises(ValueError, match="X has 5 columns"):
        model.predict(case.X[:, 1:])


@cases("gaussian", without="effect")
def test_ill_conditioned_problems(case):
    d, x = base(), np.linspace(0, 10, 100)
    close = np.sqrt(0.999) * d.r.standard_normal((100, 1)) + np.sqrt(0.001) * d.X
    for X, y in [
        (x[:, None] ** np.arange(1, 11), np.sin(x) + 0.1 * d.e),
        (close, 2 * close[:, 0] - close[:, 1] + 0.01 * d.e),
        (d.X, d.eta + 2.3e-7 * d.e),
        map(np.asarray, longley()),
    ]:
        model = case.fit(X, y)
        rss = np.sum((y - model.predict(X)) ** 2)
        assert rss <= np.sum((y - y.mean()) ** 2) * (1 + 1e-12)
        assert_allclose(getattr(model, "deviance", rss), rss, rtol=1e-6)


@cases("logit", "probit", "cloglog")
def test_labels_and_separable_classes(case):
    expected = case.fit()
    for labels in (np.where(case.y, "yes", "no"), case.y > 0, case.y + 1):
        model = case.fit(y=labels)
        assert_same(model.coef, expected.coef)
        assert set(model.predict(case.X, "class")) == set(labels)
    with pytest.raises(ValueError, match="only one class"):
        case.fit(y=np.ones(100))
    if case.method.endswith(("path", "cv")):
        assert np.isfinite(case.fit(y=case.X[:, 0] > 0).coef).all()
    else:
        with pytest.raises(ValueError, match="separable"):
            case.fit(y=case.X[:, 0] > 0)


@cases("poisson", "negbin", "tweedie")
def test_extreme_counts(case):
    huge = np.random.default_rng(0).poisson(1e9 * np.exp(0.3 * case.X[:, 0]))
    assert_allclose(case.fit(y=huge).intercept, 20.72, atol=0.03)
    with pytest.raises(ValueError, match="all counts are zero"):
        case.fit(y=0 * huge)
    with pytest.raises(ValueError, match="negative count in row 0"):
        case.fit(y=-huge)


@cases("efron", "breslow")
def test_no_events_and_heavy_ties(case):
    tied, order = np.c_[np.minimum(case.y[:, 0], 3), case.y[:, 1]], np.arange(100)[::-1]
    options = {"folds": FOLDS[order]} if case.method == "cv" else {}
    assert_same(case.fit(case.X[order], tied[order], **options).coef, case.fit(y=tied).coef)
    outcome = pytest.raises(ValueError, match="no events") if case.method == "cv" else nullcontext()
    with pytest.warns(UserWarning, match="no events"), outcome:
        assert not case.fit(y=tied * [1, 0]).coef.any()


@pytest.mark.parametrize(
    "scores",
    [
        lambda X, y, folds: riata.best_subsets(X, y, folds=folds).cv_mean,
        lambda X, y, folds: riata.compare({"a": riata.fit_glm}, X, y, folds=folds).mean,
        lambda X, y, folds: on_dask(riata.cv_path)(X, y, folds=folds).mean,
    ],
)
def test_every_user_of_folds(d, scores):
    X, thirds = d.X.copy(), np.arange(100) % 3
    X[1:, 4] = 0.1
    for labels in (np.array([1, 3, 7]), np.array(list("abc"))):
        assert_allclose(scores(X, d.y, labels[thirds]), scores(X, d.y, thirds))
    with pytest.raises(ValueError, match="folds"):
        scores(X, d.y, 0 * thirds)
    with pytest.raises(ValueError, match="folds.*8"):
        scores(X[:8], d.y[:8], 10)
