"""Fits to Dask's blocks equal those in memory."""

import os
import pickle
import tracemalloc
from collections import Counter

import dask
import dask.array as da
import dask.dataframe as dd
import numpy as np
import pandas as pd
import pytest
from distributed import Client, LocalCluster
from numpy.testing import assert_allclose, assert_array_equal
from problems import simulate
from scipy import sparse

import riata
from riata.families import Binomial, NegativeBinomial

N = 1200
FOLDS = np.arange(N) % 3


@pytest.fixture(autouse=True)
def _in_this_thread():
    with dask.config.set(scheduler="synchronous"):
        yield


@pytest.fixture(scope="module")
def cluster():
    options = {"host": "127.0.0.1", "dashboard_address": None, "threads_per_worker": 1}
    with LocalCluster(n_workers=2, **options) as own, Client(own, set_as_default=False) as client:
        yield client


@pytest.fixture
def workers(cluster, _in_this_thread):
    with cluster.as_current(), dask.config.set(scheduler="distributed"):
        yield cluster


def problem(family="gaussian"):
    X, y = simulate(0, N, 6)
    eta, r = (y - 3) / 2, np.random.default_rng(1)
    if family == "multinomial":
        return X, np.array(list("abc"))[np.digitize(eta + r.standard_normal(N), [-0.5, 0.5])]
    name = getattr(family, "name", family)
    responses = {
        "gaussian": y,
        "binomial": eta > r.standard_normal(N),
        "gamma": r.gamma(2, np.exp(eta)),
    }
    return X, responses.get(name, r.poisson(np.exp(eta)))


def people():
    r = np.random.default_rng(2)
    frame = pd.DataFrame(
        {
            "age": r.uniform(20, 60, N),
            "grade": pd.Categorical.from_codes(r.integers(0, 3, N), ["low", "mid", "high"]),
            "town": np.sort(r.choice(list("zyxw"), N))[::-1],  # No block has them all.
            "kids": r.integers(0, 3, N),
            "w": r.random(N),
            "fold": np.array(list("pqr"))[FOLDS],
        }
    )
    frame["y"] = frame.age / 10 + frame.grade.cat.codes + (frame.town == "x") + r.standard_normal(N)
    return frame.assign(rich=np.where(frame.y + r.standard_normal(N) > 5, "yes", "no"))


def blocks(array, rows=350):
    return da.from_array(array, chunks=(rows, 4)[: array.ndim])


def assert_same_path(ours, theirs, tolerance=1e-6):
    assert (ours.ended, ours.feature_names) == (theirs.ended, theirs.feature_names)
    assert_allclose(ours.lambdas, theirs.lambdas, rtol=tolerance)
    assert_allclose(ours.coefs, theirs.coefs, atol=tolerance * np.abs(theirs.coefs).max())
    assert_allclose(ours.dev_ratio, theirs.dev_ratio, atol=tolerance)
    assert_allclose(ours.null_deviance, theirs.null_deviance, rtol=tolerance)


def assert_same_cv(ours, theirs, tolerance=1e-6):
    assert_same_path(ours.path, theirs.path, tolerance)
    assert_allclose([ours.mean, ours.se], [theirs.mean, theirs.se], rtol=10 * tolerance)


@pytest.mark.parametrize(
    ("family", "options"),
    [
        ("gaussian", {}),
        ("gaussian", {"intercept": False, "l1_ratio": 0, "se_by": "row"}),
        ("gaussian", {"relax": True, "adaptive": True, "measure": "mae"}),
        ("binomial", {}),
        ("binomial", {"groups": [0, 1, 0, 1, 2, 2], "n_lambdas": 9, "intercept": False}),
        ("binomial", {"relax": True, "adaptive": True, "n_lambdas": 5, "measure": "mse"}),
        (Binomial("probit"), {"max_features": 4, "n_lambdas": 30}),
        ("poisson", {"lambdas": [0.1, 0, 0.01], "penalty_factor": {"x1": 0}, "upper": 0.5}),
        ("gamma", {"n_lambdas": 9, "standardize": False}),
        (NegativeBinomial(2), {"n_lambdas": 9, "l1_ratio": 0.5}),
        ("multinomial", {"n_lambdas": 12}),
    ],
    ids=str,
)
def test_paths_and_their_scores(family, options):
    (X, y), r = problem(family), np.random.default_rng(3)
    weights = r.random(N) * (np.arange(N) >= 350)  # The first block has no weight at all.
    offset = 0.1 * r.standard_normal((N, 3) if family == "multinomial" else N)
    options = options | {"family": family, "tol": 1e-8}
    theirs = riata.cv_path(X, y, folds=FOLDS, weights=weights, offset=offset, **options)
    lazy = {"folds": FOLDS, "weights": blocks(weights, 500), "offset": blocks(offset)}
    ours = riata.cv_path(blocks(X), blocks(y), **lazy, **options)
    assert_same_cv(ours, theirs)
    assert_allclose(*(cv.at(0.0123).predict(X, offset=offset) for cv in (ours, theirs)), rtol=1e-5)


@pytest.mark.parametrize("family", ["gaussian", "binomial", "gamma"])
def test_stepwise_and_plain_fits(family):
    X, y = problem(family)
    X = np.c_[X, np.random.default_rng(0).standard_normal((N, 2)), X[:, 0], np.full(N, 0.1)]
    for fit in (riata.fit_glm, riata.stepwise):
        ours, theirs = fit(blocks(X), blocks(y), family=family), fit(X, y, family=family)
        for name in ("intercept", "coef", "std_error", "aic", "deviance", "null_deviance"):
            assert_allclose(getattr(ours, name), getattr(theirs, name), rtol=1e-6)
    assert [step.term for step in ours.steps] == [step.term for step in theirs.steps]


@pytest.mark.parametrize("intercept", [True, False])
def test_subsets_and_ridge(intercept):
    X, y = problem()
    X = np.c_[X, X[:, 0] - X[:, 1]]
    options = {"intercept": intercept, "weights": np.linspace(1, 2, N)}
    ours = riata.best_subsets(blocks(X), blocks(y), folds=FOLDS, **options)
    theirs = riata.best_subsets(X, y, folds=FOLDS, **options)
    for name in ("sizes", "rss", "bic", "cp", "cv_mean", "cv_se"):
        assert_allclose(getattr(ours, name), getattr(theirs, name), rtol=1e-8)
    assert_allclose(ours.best().predict(X), theirs.best().predict(X))
    ours, theirs = riata.fit_ridge(blocks(X), y, **options), riata.fit_ridge(X, y, **options)
    assert_same_path(ours, theirs)
    assert_allclose([ours.gcv, ours.loocv], [theirs.gcv, theirs.loocv])


@pytest.mark.parametrize(
    "formula",
    [
        "y ~ .",
        "log(y + 9) ~ I(age^2) + factor(kids) * town + cut(age, 3) + offset(kids / 9)",
        "rich ~ age + relevel(town, 'x')",
    ],
)
def test_frames_and_formulas(formula):
    frame = people()
    frame.loc[[5, 900], "age"] = np.nan
    options = {"weights": "w", "folds": "fold", "missing": "drop", "tol": 1e-8, "n_lambdas": 8}
    options["family"] = "binomial" if formula.startswith("rich") else "gaussian"
    lazy = dd.from_pandas(frame, npartitions=4)
    ours, theirs = riata.cv_path(formula, lazy, **options), riata.cv_path(formula, frame, **options)
    assert_same_cv(ours, theirs)
    assert ours.dropped_rows.tolist() == [5, 900]
    assert_allclose(ours.predict(lazy.dropna()).compute(), ours.predict(frame.dropna()))
    with pytest.raises(ValueError, match="missing in 'age'"):
        riata.cv_path(formula, lazy, **options | {"missing": "error"})


def test_other_forms_of_input():
    X, y = problem()
    frame, theirs = pd.DataFrame(X).add_prefix("x"), riata.fit_path(X, y)
    lazy = dd.from_pandas(frame.assign(y=y), npartitions=3)
    thin = da.from_array(sparse.csr_matrix(X), chunks=(500, -1), asarray=False)
    for pair in [
        (lazy, "y"),
        (lazy[list(frame)], lazy.y),
        (lazy[list(frame)], y.tolist()),
        (lazy[list(frame)].to_dask_array(), lazy.y.to_dask_array()),
        (thin, blocks(y[:, None])),
    ]:
        assert_same_path(riata.fit_path(*pair), theirs)


def counted(reads, array):
    def read(block, block_id=None):
        reads[block_id] += 1
        return block

    return da.from_array(array, (300, -1)).map_blocks(read, meta=array[:0])


def test_least_squares_takes_one_pass_and_predictions_none():
    (X, y), reads = problem(), Counter()
    table = counted(reads, np.c_[X, y])
    cv = riata.cv_path(table[:, :-1], table[:, -1], repeats=2)
    lazy = cv.path.predict(table[:, :-1])
    assert list(reads.values()) == [1] * 4
    assert_allclose(lazy.compute(), cv.path.predict(X))
    first = riata.cv_path(table[:, :-1], table[:, -1], seed=4)
    assert_same_cv(first, riata.cv_path(X, y, folds=first.folds.compute()))
    assert pickle.loads(pickle.dumps(first)).folds is None
    frame = dd.from_pandas(people(), npartitions=3)
    frame = frame.map_partitions(lambda rows: reads.update("f") or rows, meta=frame._meta)
    for fit in (riata.best_subsets, riata.stepwise, riata.fit_ridge, riata.fit_path):
        before = reads["f"]
        fit("y ~ log(age) * grade + I(kids > 0)", frame)
        assert reads["f"] == before + 3


def test_penalties_and_folds_share_passes():
    (X, y), reads = problem("binomial"), Counter()
    cv = riata.cv_path(counted(reads, X), y, family="binomial")
    assert reads[0, 0] < 11 * len(cv.lambdas) / 5  # One by one, each fit would need two or more.


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda X, y: riata.fit_path(da.zeros((10**9, 2001)), da.zeros(10**9)), "from 1 to 2000"),
        (
            lambda X, y: riata.cv_path(da.zeros((10**6, 2000)), da.zeros(10**6), folds=20),
            "at most 16",
        ),
        (lambda X, y: riata.fit_path(X, y[1:]), "y must have one value for each"),
        (lambda X, y: riata.fit_path(X, da.stack([y, y], 1)), "one response"),
        (lambda X, y: riata.fit_path(X, da.stack([y, y > 0], 1), family="cox"), "cox"),
        (lambda X, y: riata.fit_path(X / (X < 30), y), "X is not finite.*in block"),
        (lambda X, y: riata.fit_path(X, y > 99, family="binomial"), "only one class"),
        (lambda X, y: riata.fit_path(X, 0 * y, family="poisson"), "all counts are zero"),
        (lambda X, y: riata.fit_glm(X, X[:, 0] > 0, family="binomial"), "separable"),
        (lambda X, y: riata.cv_path(X, FOLDS == 0, folds=FOLDS, family="binomial"), "fold 0"),
        (lambda X, y: riata.cv_path(X, y > 3, family="binomial", measure="auc"), "in memory"),
        (lambda X, y: riata.cv_path(X, y, folds=[([0], [1])]), "folds must be a count"),
        (lambda X, y: riata.fit_glm(da.ma.masked_greater(X, 2), y), "X has a masked value"),
        (lambda X, y: riata.rigorous_lasso(X, y), "compute it first"),
        (lambda X, y: riata.lasso_effect("y ~ .", dd.from_pandas(people(), 2), "w"), "compute it"),
        (
            lambda X, y: riata.fit_path("y ~ scale(age)", dd.from_pandas(people(), 2)),
            "all the rows",
        ),
        (
            lambda X, y: riata.fit_path("y ~ I(age - mean(age))", dd.from_pandas(people(), 2)),
            "all the rows",
        ),
        (
            lambda X, y: riata.fit_path(
                "y ~ ns(k, df=2)", dd.from_pandas(people().assign(k=lambda f: f.index % 4), 2)
            ),
            "all the rows",
        ),
    ],
)
def test_bad_input(call, message):
    X, y = problem()
    X[700, 2] = 31
    with np.errstate(all="ignore"), pytest.raises(ValueError, match=message):
        call(blocks(X), blocks(y))


@pytest.mark.parametrize("family", ["gaussian", "binomial"])
def test_a_huge_mean_on_two_workers(workers, family):
    X, y = problem(family)
    X[:, 0] = X[:, 0] / X[:, 0].std() + 1e9
    options = {"family": family, "folds": FOLDS, "n_lambdas": 8, "tol": 1e-7}
    ours = riata.cv_path(blocks(X, 600), blocks(y, 600), **options)
    assert_same_cv(ours, riata.cv_path(X, y, **options), 1e-5)
    if family == "gaussian":
        assert_allclose(riata.best_subsets(blocks(X), y).rss, riata.best_subsets(X, y).rss, 1e-6)


def test_parquet_with_categories_on_two_workers(workers, tmp_path):
    dd.from_pandas(people(), npartitions=4).to_parquet(tmp_path)
    lazy, frame = dd.read_parquet(tmp_path), pd.read_parquet(tmp_path)
    ours = riata.cv_path("y ~ . - rich", lazy, folds="fold")
    assert_same_cv(ours, riata.cv_path("y ~ . - rich", frame, folds="fold"))
    assert "grade[T.high]" in ours.feature_names
    assert_allclose(ours.predict(lazy).compute(), ours.predict(frame))


@pytest.mark.parametrize("family", ["gaussian", "binomial"])
def test_a_fit_outlives_a_worker(workers, family, tmp_path):
    (X, y), mark = problem(family), tmp_path / "ended"
    ours, calls_allowed = set(workers.run(os.getpid).values()), 0 if family == "gaussian" else 9

    def fragile(block, block_id=None):
        if block_id[0] == 2 and not mark.exists():
            with open(tmp_path / "calls", "a") as calls:
                calls.write(".")
            if (tmp_path / "calls").stat().st_size > calls_allowed and os.getpid() in ours:
                mark.touch()
                os._exit(1)
        return block

    lazy = da.from_array(X, (300, -1)).map_blocks(fragile, meta=X[:0])
    options = {"family": family, "n_lambdas": 8, "tol": 1e-8}
    assert_same_path(riata.fit_path(lazy, y, **options), riata.fit_path(X, y, **options))
    assert mark.exists()
    workers.wait_for_workers(2, timeout=60)
    assert len(set(workers.run(os.getpid).values()) - ours) == 1


@pytest.mark.parametrize("family", ["gaussian", "binomial"])
def test_a_memory_mapped_array_is_read_in_place(tmp_path, family):
    X, y = simulate(0, 20_000, 150, family)
    np.save(tmp_path / "X.npy", X)
    mapped = np.load(tmp_path / "X.npy", mmap_mode="r")
    tracemalloc.start()
    path = riata.fit_path(mapped, y, family=family, n_lambdas=5)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < X.nbytes / 4
    assert_array_equal(path.coefs, riata.fit_path(X, y, family=family, n_lambdas=5).coefs)


def test_an_index_in_another_order_is_refused():
    frame = people()[["age", "kids", "w", "y"]]
    lazy, backwards = dd.from_pandas(frame, 4), frame[::-1]
    X, expected = lazy[["age", "kids"]], riata.fit_glm(frame[["age", "kids"]], frame.y).coef
    for y in (backwards.y, dd.from_pandas(backwards.y, 4, sort=False)):
        with pytest.raises(ValueError, match="y has X's index in another order"):
            riata.fit_glm(X, y)
    with pytest.raises(ValueError, match="weights has X's index in another order"):
        riata.fit_glm(X, lazy.y, weights=backwards.w)
    with pytest.raises(ValueError, match="offset has another index"):
        riata.fit_glm(X, lazy.y, offset=lazy.w).predict(X, offset=backwards.w).compute()
    assert_allclose(riata.fit_glm(X, frame.y.set_axis(frame.index + 7)).coef, expected)


def test_masks_and_missing_labels():
    X, y = problem("multinomial")
    masked, labels = np.ma.masked_greater(X, X.max() - 1), [np.nan, *y[1:]]
    options = {"family": "multinomial", "missing": "drop", "lambdas": [0.05], "tol": 1e-9}
    kept = ~masked.mask.any(axis=1) & (np.arange(N) > 0)
    ours = riata.fit_path(da.ma.masked_array(blocks(X), blocks(masked.mask)), labels, **options)
    assert_array_equal(ours.dropped_rows, np.flatnonzero(~kept))
    assert_same_path(ours, riata.fit_path(X[kept], y[kept], **options))
    with pytest.raises(ValueError, match="y has a missing value"):
        riata.fit_path(blocks(X), labels, family="multinomial")


def test_a_fit_remembers_its_columns_for_later_rows():
    frame = people()[["age", "w", "y"]]
    model = riata.fit_glm(dd.from_pandas(frame, 3), "y", weights="w")
    assert_allclose(model.refit(frame).coef, model.coef)


def test_counts_by_class_keep_their_names():
    X, r = problem()[0], np.random.default_rng(0)
    counts = pd.DataFrame(r.poisson(2, (N, 3)), columns=list("qrp"))
    path = riata.fit_path(blocks(X), counts, family="multinomial", lambdas=[0.01])
    assert path.classes.tolist() == list("qrp")
