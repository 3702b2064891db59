"""Each route and fallback of the path solver is forced on a small problem, and shown by its count.

Whatever the route, the answer must keep the promise.
"""

import numpy as np
import pytest
from family_oracle import FAMILIES, problem, worst_violation
from numpy.testing import assert_allclose
from riata._core.runtime.counter import Event
from scipy import sparse

import riata
from riata._core.tuning import TUNING, tuning

ITERATE = {"max_size_for_direct": 0}
DIRECT = {"max_cost_always_direct": np.inf}
QUANTIZE = {"min_entries_to_quantize": 0, "min_entries_to_estimate": 0}
GROUPS = {"groups": np.arange(150) // 5}
WIDE, TALL = (60, 150), (400, 20)


def fit(name, shape=WIDE, store=np.asarray, change=None, changes=None, **options):
    X, y = problem(name, 1, *shape, density=0.2 if store is sparse.csc_array else 1)
    if change is not None:
        change(X)
    grid = {} if "lambdas" in options else {"n_lambdas": 20}
    with tuning(**changes or {}):
        path = riata.fit_path(store(X), y, family=FAMILIES[name], **grid | options)
    assert worst_violation(path, name, X, y, **options) <= 1e-4
    assert path.relaxed is None or path.relaxed.kkt.max() <= 1e-4
    return path


def copy_columns(X):
    X[:, 10:20] = X[:, :10]


def spoil_a_column(X):
    X[7, 0] = 1e9


# Each event, with a fit that must cause it.
ROUTES = {
    "passes": {"name": "gaussian", "shape": TALL},
    "quantized_passes": {"name": "logit", "shape": TALL, "changes": QUANTIZE},
    "sweeps": {"name": "logit", "changes": ITERATE},
    "extra_turns": {"name": "logit", "changes": ITERATE},
    "group_spectra": {"name": "gaussian", **GROUPS},
    "newton_steps": {"name": "poisson"},
    "factorizations": {"name": "gaussian"},
    "hessians": {"name": "efron"},
    "quantized_hessians": {"name": "efron", "shape": (40, 20), "changes": QUANTIZE},
    "factor_deletions": {"name": "gaussian"},
    "exchanges": {"name": "gaussian", "shape": (20, 150), "lambda_min_ratio": 1e-4},
    "group_newton_steps": {"name": "gaussian", "change": copy_columns, **GROUPS},
    "lanczos_steps": {"name": "gaussian", "l1_ratio": 0},
    "screenings": {"name": "gaussian"},
    "columns_estimated": {"name": "gaussian"},
    "columns_measured": {"name": "gaussian", "changes": QUANTIZE},
    "columns_added": {"name": "multinomial"},
    "columns_removed": {"name": "multinomial", "changes": {"min_size_to_remove": 0}},
    "extrapolations": {"name": "logit"},
    "anderson_steps": {"name": "logit"},
    "backtracks": {"name": "efron", "lambdas": [1e-3], "changes": {"max_bridging_fits": 0}},
    "rejected_steps": {"name": "efron", "shape": (30, 20), "n_lambdas": 8},
    "damped_steps": {"name": "logit", "relax": True, "changes": {"least_trust_radius": 0.01}},
    "doublings": {"name": "logit", "relax": True},
    "returns_to_exact": {"name": "efron", "shape": TALL, "changes": {"steps_before_exact": 1}},
    "returns_to_cholesky": {
        "name": "multinomial",
        "changes": {"max_cost_always_direct": 0, "dense_sweeps": 0.01},
    },
    "intermediate_fits": {"name": "gaussian", "lambdas": [0.01]},
}


@pytest.mark.parametrize("event", [own.name for own in Event])
def test_each_event(event):
    assert fit(**ROUTES[event]).work.events[event] > 0


def test_the_shortcuts_for_large_data_are_not_taken_on_small():
    taken = fit("logit", TALL).work.events
    assert not {"quantized_passes", "quantized_hessians", "columns_measured"} & taken.keys()


BY_ROWS = ITERATE | {"max_short_row": 0}
SHORT_ROWS = {
    "max_short_row": 1e9,
    "max_products_per_entry": 1e9,
    "max_products_per_factor_entry": 1e9,
}
BY_HESSIAN = ITERATE | SHORT_ROWS
SHUFFLED = {"min_overlap_to_shuffle": 0, "min_eigenvalue_to_shuffle": 0}
CLASS_HESSIAN = DIRECT | {"min_cost_to_approximate_hessian": 0, "float_hessian_speed": 1e9}


@pytest.mark.parametrize(
    "name", ["gaussian", "responses", "logit", "multinomial", "grouped", "efron"]
)
@pytest.mark.parametrize(
    "options", [{}, {"l1_ratio": 0.3, "intercept": False}, GROUPS, {"l1_ratio": 0.01}]
)
@pytest.mark.parametrize(
    ("store", "changes"),
    [
        (np.asarray, DIRECT),
        (np.ascontiguousarray, CLASS_HESSIAN),
        (sparse.csc_array, CLASS_HESSIAN),
        (sparse.csc_array, DIRECT | SHORT_ROWS),
        (np.ascontiguousarray, ITERATE | {"free_pack_entries": 0}),
        (sparse.csc_array, BY_ROWS | SHUFFLED | {"min_share_to_centre": 0.2}),
        (sparse.csc_array, BY_ROWS | {"min_overlap_to_shuffle": 1e9, "min_share_to_pack_dense": 1}),
        (sparse.csc_array, BY_HESSIAN),
        (sparse.csc_array, BY_HESSIAN | {"max_row_padding": 9, "min_share_to_pack_dense": 2}),
    ],
)
def test_each_inner_solver_alone(name, options, store, changes):
    if name == "multinomial" and "groups" in options:
        name = "grouped"
    by_norm = "groups" in options or name in ("responses", "grouped")
    if "max_size_for_direct" not in changes:
        solver = "group " * by_norm + "cholesky"
    elif name in ("responses", "grouped") or (name, options) == ("multinomial", {"l1_ratio": 0.01}):
        solver = "block coordinate descent"
    elif name == "multinomial":
        solver = "class coordinate descent"
    elif name == "efron":
        solver = "coupled coordinate descent"
    else:
        solver = "hessian " * (changes.items() >= BY_HESSIAN.items()) + "coordinate descent"
    changes = changes | {"min_size_to_remove": 0, "max_kept_fraction": 0.95}
    path = fit(name, store=store, changes=changes, lambda_min_ratio=0.2, **options)
    assert list(path.work.solvers) == [solver]


@pytest.mark.parametrize("options", [{}, {"l1_ratio": 0.3, "intercept": False}, GROUPS], ids=len)
@pytest.mark.parametrize("store", [np.ascontiguousarray, sparse.csc_array])
def test_several_responses_share_a_gram(store, options):
    changes = ITERATE | {"min_size_to_remove": 0, "max_kept_fraction": 0.95}
    path = fit("responses", (600, 150), store, changes=changes, **options)
    assert list(path.work.solvers) == ["gram block coordinate descent"]


def test_ridge_falls_back_from_a_basis_that_is_too_small():
    assert list(fit("gaussian", l1_ratio=0).work.solvers)[-1] == "lanczos"
    changes = {"lanczos_entries": 0, "min_lanczos_vectors": 4}
    work = fit("gaussian", l1_ratio=0, changes=changes).work
    assert work.events["lanczos_steps"] == 4
    assert 0 < work.solvers["lanczos"] < 20 < work.solvers["lanczos"] + work.newton_steps + 1


def test_an_outlier_that_costs_a_column_its_digits_ends_the_estimates():
    changes = QUANTIZE | {"max_int16_step": 4e-4}
    assert fit("logit", TALL, changes=changes).work.quantized_passes > 0
    assert fit("logit", TALL, change=spoil_a_column, changes=changes).work.quantized_passes == 0


def test_a_strong_rule_that_misses_costs_only_another_check():
    usual = fit("gaussian")
    blind = fit("gaussian", changes={"max_strong_rule_slack": 0, "min_strong_rule_slack": 0})
    assert blind.work.events["screenings"] > usual.work.events["screenings"]
    assert_allclose(blind.coefs, usual.coefs, atol=1e-6)


def test_a_fit_that_runs_out_of_steps_says_so():
    X, y = problem("logit", 1, *TALL)
    with tuning(max_newton_steps=1), pytest.warns(riata.ConvergenceWarning, match="missed tol"):
        path = riata.fit_path(X, y, family="binomial", n_lambdas=10)
    assert path.kkt.max() == pytest.approx(worst_violation(path, "logit", X, y), rel=1e-3)


@pytest.mark.parametrize("seed", range(40))
def test_no_threshold_or_cost_decides_the_answer(seed):
    r = np.random.default_rng(seed)
    costs = [name for name in vars(TUNING) if name.endswith(("_cost", "_speed"))]
    changes = {name: type(getattr(TUNING, name))(1 + 10 ** r.uniform(-2, 3)) for name in costs}
    changes |= QUANTIZE | {"min_cost_per_thread": 100, "min_rows_per_thread": 16}
    changes |= {"free_direct_bytes": r.integers(500_000), "min_size_to_remove": r.integers(60)}
    changes |= {"direct_memory_per_data": 0}
    changes |= {"max_cost_always_direct": 0, "min_cost_to_approximate_hessian": 0}
    changes |= {"cache_bytes": r.integers(1000, 50_000), "max_strong_rule_slack": r.uniform(0, 3)}
    store = [np.ascontiguousarray, np.asfortranarray, sparse.csc_array][seed % 3]
    name = list(FAMILIES)[seed % len(FAMILIES)]
    fit(name, [WIDE, TALL][seed % 2], store, changes=changes, n_threads=2, lambda_min_ratio=0.02)


def test_cross_validation_adds_up_the_work_of_its_folds(d):
    cv = riata.cv_path(d.X, d.yb, family="binomial", lambdas=[0.1, 0.01, 0.001], folds=3)
    folds = [
        riata.fit_path(d.X, d.yb, family="binomial", lambdas=cv.lambdas, weights=cv.folds != k)
        for k in range(3)
    ]
    for name in ("passes", "newton_steps", "sweeps", "factorizations"):
        parts = [getattr(own.work, name) for own in (cv.path, *folds)]
        assert getattr(cv.work, name) == sum(parts) > 0
