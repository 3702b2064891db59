"""Text, factors with many levels and many classes: the answers, and the work that they take."""

import numpy as np
import pytest
from family_oracle import FAMILIES, problem, worst_violation
from numpy.testing import assert_allclose
from scipy import sparse

import riata
from riata import _core
from riata._core.tuning import tuning

ITERATE = {"max_size_for_direct": 0}
GRID = {"n_lambdas": 15, "lambda_min_ratio": 0.02}


def factors(n, levels, seed=0, n_others=1):
    """One factor, a second in which it is nested, and others that are crossed with them."""
    r = np.random.default_rng(seed)
    first = r.integers(levels, size=n)
    codes = [first, first % 10, *r.integers(5, size=(n_others, n))]
    X = sparse.hstack([sparse.csc_array((np.ones(n), (np.arange(n), own))) for own in codes])
    return sparse.csc_array(X), X @ r.standard_normal(X.shape[1]) + r.standard_normal(n)


def words(n, p, n_classes, seed=0):
    """Counts that follow Zipf's law, and classes that each favour a few words."""
    r = np.random.default_rng(seed)
    shares = 1 / np.arange(2, p + 2)
    places = r.integers(n, size=12 * n), r.choice(p, 12 * n, p=shares / shares.sum())
    X = sparse.csc_array((np.ones(12 * n), places), (n, p))
    effects = 4 * (r.random((p, n_classes)) < 1 / n_classes)
    labels = (X @ effects + r.gumbel(size=(n, n_classes))).argmax(axis=1)
    labels[:n_classes] = np.arange(n_classes)
    return X, np.eye(n_classes)[labels]


@pytest.mark.parametrize("n_others", range(6))
@pytest.mark.parametrize("name", ["gaussian", "logit"])
def test_factors_in_rows_of_each_length(each_kernel_table, name, n_others):
    X, y = factors(1500, 150, n_others=n_others)
    y = y if name == "gaussian" else 1.0 * (y > np.median(y))
    with tuning(**ITERATE, min_cost_per_thread=100, entries_per_thread=100):
        path = riata.fit_path(X, y, family=FAMILIES[name], n_threads=2, **GRID)
    assert list(path.work.solvers) == ["hessian coordinate descent"]
    assert worst_violation(path, name, X.toarray(), y) <= 1e-4


@pytest.mark.parametrize("seed", range(12))
def test_sweeps_alone_solve_nested_factors(seed):
    X, y = factors(600 + 200 * seed, 150, seed, n_others=seed % 3)
    name, y = [("gaussian", y), ("logit", 1.0 * (y > 0)), ("poisson", np.floor(abs(y)))][seed % 3]
    options = [{}, {"l1_ratio": 0.9}, {"intercept": False}, {"lower": 0}][seed % 4]
    with tuning(**ITERATE):
        path = riata.fit_path(X, y, family=FAMILIES[name], n_lambdas=25, **options)
    assert path.kkt.max() <= 1e-4
    if "lower" not in options:
        assert worst_violation(path, name, X.toarray(), y, **options) <= 1e-4


def test_recycled_directions_save_sweeps_on_nested_factors():
    X, y = factors(8000, 600)
    with tuning(**ITERATE):
        recycled = riata.fit_path(X, y)
        with tuning(recent_directions=1, sweeps_to_settle=10_000):
            plain = riata.fit_path(X, y)
    assert worst_violation(recycled, "gaussian", X.toarray(), y) <= 1e-4
    assert recycled.work.sweeps < 0.7 * plain.work.sweeps


@pytest.mark.parametrize("n_classes", [2, 9, 37])
@pytest.mark.parametrize("store", [sparse.csc_array, lambda X: X.toarray()], ids=["csc", "dense"])
@pytest.mark.parametrize(
    ("name", "changes"),
    [
        ("multinomial", ITERATE),
        ("multinomial", {"max_cost_always_direct": np.inf, "min_cost_to_approximate_hessian": 0}),
        ("grouped", ITERATE),
    ],
)
def test_many_classes(each_kernel_table, name, changes, store, n_classes):
    X, y = words(600, 90, n_classes)
    with tuning(**changes):
        path = riata.fit_path(store(X), y, family=FAMILIES[name], n_lambdas=6, lambda_min_ratio=0.1)
    assert worst_violation(path, name, X.toarray(), y) <= 1e-4


@pytest.mark.parametrize("seed", range(8))
def test_rare_words_on_a_coarse_grid_with_uneven_weights(seed):
    """Newton's steps then overshoot, to where some rows have no curvature left."""
    X, y = words(700, 300, 7, seed)
    options = {"weights": 10 ** np.random.default_rng(seed).uniform(-1.5, 1.5, 700)}
    with tuning(**ITERATE):
        path = riata.fit_path(
            X, y, family="multinomial", n_lambdas=14, lambda_min_ratio=1e-3, **options
        )
    assert worst_violation(path, "multinomial", X.toarray(), y, **options) <= 1e-4


def test_a_column_joins_only_for_the_classes_that_need_it():
    X, y = words(1500, 800, 12)
    path = riata.fit_path(X, y, family="multinomial", n_lambdas=30, lambda_min_ratio=0.2)
    n_used = np.count_nonzero(path.coefs.any(axis=0))
    assert path.work.events["columns_added"] < 3 * n_used < 12 * path.df.max()


def test_a_class_hessian_in_single_precision_needs_no_rescue():
    """Every column has a direction in which the loss is flat, so any indefiniteness would show."""
    r = np.random.default_rng(0)
    X = r.standard_normal((5000, 40))
    y = np.eye(4)[(X[:, :4] + r.gumbel(size=(5000, 4))).argmax(axis=1)]
    events = riata.fit_path(X, y, family="multinomial").work.events
    assert events["quantized_hessians"] > 0
    assert not {"backtracks", "returns_to_exact"} & events.keys()
    assert events["sweeps"] < 2 * events["newton_steps"]


def test_no_factor_is_made_that_would_dwarf_a_sparse_x():
    X, y = problem("logit", 0, 400, 600, density=0.1)
    costly = {"free_direct_bytes": 0, "image_entry_cost": 1e3}  # So the factor would be quicker.
    with tuning(**costly, direct_memory_per_data=1e9):
        assert list(riata.fit_path(sparse.csc_array(X), y, family="binomial").work.solvers) == [
            "cholesky"
        ]
    with tuning(**costly, direct_memory_per_data=0.1):
        path = riata.fit_path(sparse.csc_array(X), y, family="binomial")
    assert path.work.solvers["coordinate descent"] > path.work.solvers["cholesky"]
    assert worst_violation(path, "logit", X, y) <= 1e-4


@pytest.mark.parametrize(("patience", "rescuers"), [(40, []), (2, ["cholesky"])])
def test_a_saturated_cox_fit_gets_a_factor_only_if_sweeps_cannot_finish(patience, rescuers):
    X, y = problem("efron", 1, 60, 150)
    with tuning(free_direct_bytes=0, direct_memory_per_data=0, steps_before_direct=patience):
        path = riata.fit_path(X, y, family="cox", n_lambdas=20, lambda_min_ratio=0.01)
    assert list(path.work.solvers) == [*rescuers, "coupled coordinate descent"]
    assert worst_violation(path, "efron", X, y) <= 1e-4


def tall_classes(seed, n_classes, signal=1):
    r = np.random.default_rng(seed)
    X = r.standard_normal((900, 30)) + r.standard_normal((900, 1))
    scores = signal * X[:, :n_classes] + np.linspace(0, 2, n_classes)
    return X, np.eye(n_classes)[(scores + r.gumbel(size=scores.shape)).argmax(axis=1)]


@pytest.mark.parametrize("n_classes", [3, 4, 11])
@pytest.mark.parametrize(
    "options",
    [{}, {"l1_ratio": 0.6}, {"intercept": False}, {"weights": np.arange(900) % 4}],
    ids=lambda options: "".join(options),
)
@pytest.mark.parametrize("rounding", [{}, {"min_entries_to_quantize": 0}], ids=len)
def test_classes_on_a_tall_x_are_swept_on_their_grams(n_classes, options, rounding):
    X, y = tall_classes(n_classes, n_classes)
    with tuning(**ITERATE, **rounding, min_size_to_remove=0):
        path = riata.fit_path(X, y, family="multinomial", **GRID, **options)
    assert path.work.solvers["gram class coordinate descent"] > 0.9 * path.work.newton_steps
    assert worst_violation(path, "multinomial", X, y, **options) <= 1e-4


def test_the_grams_of_classes_take_equal_columns():
    X, y = tall_classes(0, 5)
    X[:, 20:] = X[:, :10]
    with tuning(**ITERATE):
        path = riata.fit_path(X, y, family="multinomial", **GRID)
    assert "gram class coordinate descent" in path.work.solvers
    assert worst_violation(path, "multinomial", X, y) <= 1e-4


def test_the_true_hessian_takes_over_from_the_grams_of_classes_that_separate():
    X, y = tall_classes(0, 5, signal=100)
    with tuning(**ITERATE):
        path = riata.fit_path(X, y, family="multinomial", n_lambdas=8, lambda_min_ratio=1e-5)
    assert {"gram class coordinate descent", "class coordinate descent"} <= path.work.solvers.keys()
    assert worst_violation(path, "multinomial", X, y) <= 1e-4


@pytest.mark.parametrize("changes", [ITERATE, {"max_cost_always_direct": np.inf}], ids=len)
def test_a_factor_is_a_group_that_needs_no_eigenvectors(changes):
    X, y = factors(3000, 100)
    y, groups = 1.0 * (y > 0), np.repeat([0, 1, 2], [100, 10, 5])
    with tuning(**changes, min_group_to_try_diagonal=2):
        path = riata.fit_path(X, y, family="binomial", groups=groups, **GRID)
    assert "group_spectra" not in path.work.events
    assert worst_violation(path, "logit", X.toarray(), y, groups=groups) <= 1e-4


@pytest.mark.parametrize("name", ["logit", "responses", "grouped"])
def test_a_large_group_of_correlated_columns_does(name):
    X, y = problem(name, 0, 200, 120, correlation=0.95)
    groups = np.arange(120) // 40
    with tuning(**ITERATE):
        path = riata.fit_path(X, y, family=FAMILIES[name], groups=groups, **GRID)
    assert path.work.events["group_spectra"] > 0
    assert worst_violation(path, name, X, y, groups=groups) <= 1e-4


def test_equal_columns_are_found():
    X = sparse.csc_array(np.random.default_rng(0).choice([0, 0, 1, 2], (4, 300)).astype(float))
    _, first, kind = np.unique(X.toarray(), axis=1, return_index=True, return_inverse=True)
    assert _core.SparseMatrix(X).originals().tolist() == first[kind].tolist()


@pytest.mark.parametrize("name", ["logit", "multinomial"])
def test_the_lasso_gives_equal_sparse_columns_all_to_the_first(name):
    X, y = problem(name, 0, 100, 40, density=0.2)
    X = np.tile(X, 2)

    def fit(**options):
        with tuning(**ITERATE):
            path = riata.fit_path(sparse.csc_array(X), y, family=FAMILIES[name], **GRID, **options)
        assert worst_violation(path, name, X, y, **options) <= 1e-4
        return np.split(path.coefs, 2, axis=-1)

    first, second = fit()
    assert first.any()
    assert not second.any()
    first, second = fit(penalty_factor=np.repeat([2.0, 1.0], 40))
    assert second.any()
    assert not first.any()
    assert_allclose(*fit(l1_ratio=0.5), atol=0.02)


def test_equal_sparse_columns_make_the_fit_without_penalty_ambiguous():
    X, y = problem("logit", 0, 300, 3, density=0.3)
    with pytest.warns(UserWarning, match="not unique"):
        riata.fit_path(sparse.csc_array(np.tile(X, 2)), y, family="binomial", lambdas=[0.1, 0])


@pytest.mark.parametrize("dtype", [np.float32, np.float64])
@pytest.mark.parametrize("order", "CF")
def test_a_dense_x_of_mostly_zeros_is_fitted_as_a_sparse_one(order, dtype):
    X, y = factors(1500, 150)
    dense, y = X.toarray(order=order).astype(dtype), 1.0 * (y > 0)
    with tuning(**ITERATE):
        path, expected = (riata.fit_path(own, y, family="binomial", **GRID) for own in (dense, X))
    assert list(path.work.solvers) == ["hessian coordinate descent"]
    assert_allclose(path.coefs, expected.coefs, rtol=0, atol=0)
    dense[700, 3] = np.nan
    with pytest.raises(ValueError, match="row 700, column 3 is nan"):
        riata.fit_path(dense, y, family="binomial")


def test_a_sample_that_misses_the_dense_rows_costs_no_sparse_copy():
    X, y = problem("logit", 0, 1000, 150)
    X[::11] = 0  # These are the rows that the sample has.
    assert _core.DenseMatrix(X).compressed(0.5 * X.size, _core.Threads()) is None
    assert riata.fit_path(X, y, family="binomial").work.quantized_passes > 0


@pytest.mark.parametrize("options", [{}, {"relax": True}, {"keep_predictions": True}], ids=str)
def test_folds_score_the_same_a_few_fits_at_a_time(options):
    X, y = problem("multinomial", 0, 300, 8, density=0.5)
    options = {"family": "multinomial", "folds": 3, **GRID} | options
    whole = riata.cv_path(sparse.csc_array(X), y, **options)
    with tuning(coefficients_at_once=50):
        in_parts = riata.cv_path(sparse.csc_array(X), y, **options)
    assert_allclose(in_parts.mean, whole.mean, rtol=1e-5)
    assert_allclose(in_parts.se, whole.se, rtol=1e-3)
    if "keep_predictions" in options:
        assert_allclose(in_parts.predictions, whole.predictions)


@pytest.mark.parametrize(("spread", "same_as"), [(0, np.inf), (1, 0)], ids=["fixed", "shuffled"])
def test_sparse_columns_are_shuffled_only_if_they_share_a_factor(spread, same_as):
    rng = np.random.default_rng(0)
    activity = rng.lognormal(0, spread, (1000, 1))
    X = sparse.csc_array((rng.random((1000, 600)) < 0.06 * activity) * rng.choice([-1.0, 1.0], 600))
    y = X @ rng.normal(size=600) + rng.normal(size=1000)

    def sweeps(**changes):
        with tuning(**ITERATE, **changes):
            return riata.fit_path(X, y, n_lambdas=30, lambda_min_ratio=0.001).work.sweeps

    other = 0 if same_as else np.inf
    usual = sweeps()
    like, unlike = (sweeps(min_eigenvalue_to_shuffle=own) for own in (same_as, other))
    assert abs(usual - like) < abs(usual - unlike)
