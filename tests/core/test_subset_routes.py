"""Each route and fallback of the exact search is forced on a small problem, and shown by its count.

Whatever the route, the answer must be that of brute force.
"""

from collections import Counter

import numpy as np
import pytest
from likelihood_oracle import Likelihood
from numpy.testing import assert_allclose
from problems import simulate, unions
from riata._core.subsets.search_counter import SearchEvent

import riata
from riata import _core
from riata._core.tuning import tuning

NO_PERSPECTIVE = {"min_room_for_perspective": 10**6}
HASTY = {"min_definite_slack": 0, "settled_lead_change": 1e9}


@pytest.fixture
def work(monkeypatch):
    """A function that gives the counts of the exact searches that the test has run."""
    made = []
    search = _core.BranchAndBound
    monkeypatch.setattr(
        _core, "BranchAndBound", lambda *args: made.append(search(*args)) or made[-1]
    )
    return lambda: sum((Counter(search.work_done()) for search in made), Counter())


def noise(n=60, p=18):
    """A response that no column explains is the hardest case."""
    X, _ = simulate(7, n, p, correlation=0.7)
    return X, np.random.default_rng(16).standard_normal(n)


def near_duplicates():
    X, y = simulate(2, 40, 10)
    X[:, 4] = X[:, 1] * (1 + 1e-7 * np.random.default_rng(3).standard_normal(40))
    return X, y


def least_rss(X, y, n_best=1):
    """The best few of each size, from including or leaving out one column after another."""
    rows = np.c_[X, y] - np.c_[X, y].mean(axis=0)
    blocks = np.linalg.qr(np.r_[rows, np.zeros_like(rows)], mode="r")[None]
    sizes = np.zeros(1, int)
    for _ in range(X.shape[1]):
        blocks = np.r_[blocks[:, 1:, 1:], np.linalg.qr(blocks[:, :, 1:], mode="r")]
        sizes = np.r_[sizes + 1, sizes]
    rss = blocks[:, 0, 0] ** 2
    return np.concatenate([np.sort(rss[sizes == k])[:n_best] for k in range(1, X.shape[1] + 1)])


def assert_route(counts, taken, avoided):
    assert set(avoided.split()) <= SearchEvent.__members__.keys()
    assert [event for event in taken.split() if not counts[event]] == []
    assert [event for event in avoided.split() if counts[event]] == []


LEAST_SQUARES = {
    # The problem, the tuning, what must happen and what must not.
    "sweep operator": (
        noise,
        {},
        "gram_handovers gram_nodes enumerations essential_groups branchings",
        "likelihood_nodes newton_fits blocked_certificates",
    ),
    "superset bound alone": (
        noise,
        NO_PERSPECTIVE,
        "branchings enumerations",
        "relaxation_passes perspective_prunes inherited_prunes window_splits",
    ),
    "perspective bound": (
        noise,
        {},
        "window_splits relaxation_passes certificates perspective_prunes",
        "",
    ),
    "one line for all sizes": (
        noise,
        {"max_bend_by_size": 1e300},
        "relaxation_passes",
        "window_splits",
    ),
    "blocked certificate": (
        noise,
        {"max_size_for_certificate_kernel": 0, "certificate_block_size": 3},
        "blocked_certificates perspective_prunes",
        "",
    ),
    "relaxation cut short": (
        noise,
        {"max_relaxation_passes": 1},
        "relaxation_passes branchings",
        "certificates",
    ),
    "indefinite certificates": (
        noise,
        HASTY,
        "failed_certificates",
        "",
    ),
    "indefinite blocked certificates": (
        noise,
        HASTY | {"max_size_for_certificate_kernel": 0},
        "blocked_certificates failed_certificates",
        "",
    ),
    "orthogonal updates alone": (
        lambda: noise(p=11),
        {"max_gram_margin": 0},
        "orthogonal_nodes enumerations superset_prunes exhausted_nodes",
        "gram_handovers gram_nodes",
    ),
}


@pytest.mark.parametrize("route", LEAST_SQUARES)
def test_each_route_for_least_squares(work, route):
    problem, changes, taken, avoided = LEAST_SQUARES[route]
    X, y = problem()
    with tuning(**changes):
        subsets = riata.best_subsets(X, y, n_best=3, n_threads=1)
    assert subsets.proven
    assert_allclose(subsets.rss, least_rss(X, y, 3), rtol=1e-9)
    assert_route(work(), taken, avoided)


@pytest.mark.parametrize(("problem", "max_size"), [(near_duplicates, 9), (lambda: noise(9, 12), 5)])
def test_orthogonal_updates_branch_until_a_gram_will_do(work, problem, max_size):
    X, y = problem()
    subsets = riata.best_subsets(X, y, max_size=max_size, n_threads=1)
    assert work()["orthogonal_nodes"] > work()["gram_handovers"] > 1
    assert_allclose(subsets.rss, least_rss(X, y)[:max_size], rtol=1e-7)


def test_a_copy_of_a_column_that_is_in_closes_its_node(work):
    X, y = simulate(2, 40, 7)
    subsets = riata.best_subsets(np.c_[X, X[:, :3]], y, n_best=2, n_threads=1)
    assert work()["redundant_nodes"] > 0
    assert_allclose(subsets.rss[:12:2], least_rss(X, y)[:6], rtol=1e-9)


def test_an_ancestors_bound_prunes_once_the_incumbents_have_improved(work):
    eager = {"seeding_rounds": 0, "min_passes_to_give_up": 80, "settled_lead_change": 1e9}
    for seed, n, p in [(11, 20, 16), (3, 40, 30), (8, 40, 30)]:
        X, _ = simulate(seed, n, p, correlation=0.7)
        y = np.random.default_rng(seed + 9).standard_normal(n)
        with tuning(**eager):
            best = riata.best_model(X, y, criterion=1, n_threads=1)
        with tuning(**NO_PERSPECTIVE):
            assert best.selected == riata.best_model(X, y, criterion=1, n_threads=1).selected
    assert work()["inherited_prunes"] > 0


def test_an_idle_thread_is_given_open_nodes(work):
    X, y = noise(100, 45)
    alone = riata.best_subsets(X, y, n_threads=1)
    assert work()["shared_tasks"] == 0
    for _ in range(50):  # On a busy machine, one thread may finish before the other has started.
        assert_allclose(riata.best_subsets(X, y, n_threads=2).rss, alone.rss, rtol=1e-9)
        if work()["shared_tasks"]:
            break
    assert work()["shared_tasks"] > 0


def logistic():
    return simulate(4, 120, 6, "binomial")


def nearly_collinear():
    X, y = logistic()
    X[:, 4] = X[:, 1] + 1e-5 * X[:, 1].std() * np.random.default_rng(5).standard_normal(120)
    return X, y


def partly_separated():
    X, y = logistic()
    X[:, 2] = (y == 1) & (np.arange(120) % 4 == 0)
    return X, y


def least_aics(X, y, count):
    oracle = Likelihood("logit", y, np.ones(len(y)))
    aics = []
    for columns in unions(np.arange(X.shape[1])):
        A = np.c_[np.ones(len(y)), X[:, columns]]
        aics.append(2 * oracle.descend(A, np.zeros(len(y))) + 2 * A.shape[1])
    return sorted(aics)[:count]


def best_logistic(X, y):
    return riata.best_model(X, y, family="binomial", criterion="aic", n_best=3, n_threads=1)


LIKELIHOODS = {
    "products": (
        logistic,
        {},
        "likelihood_nodes superset_prunes newton_fits newton_steps factorizations",
        "gram_nodes orthogonal_nodes gram_schmidt_fallbacks saturated_factorizations failed_fits",
    ),
    "small tiles": (logistic, {"rows_per_information_tile": 7}, "factorizations", "failed_fits"),
    "Gram-Schmidt": (nearly_collinear, {}, "gram_schmidt_fallbacks", "failed_fits"),
    "cold restart": (
        nearly_collinear,
        {"max_coef_for_warm_start": 0},
        "cold_restarts",
        "failed_fits",
    ),
    "saturated rows": (partly_separated, {}, "saturated_factorizations", "failed_fits"),
}


@pytest.mark.filterwarnings("ignore::riata.ConvergenceWarning")
@pytest.mark.parametrize("route", LIKELIHOODS)
def test_each_route_for_a_likelihood(work, route):
    problem, changes, taken, avoided = LIKELIHOODS[route]
    X, y = problem()
    with tuning(**changes):
        best = best_logistic(X, y)
    assert best.proven
    assert_allclose([fit.aic for fit in (best, *best.runners_up)], least_aics(X, y, 3), atol=1e-5)
    assert_route(work(), taken, avoided)


@pytest.mark.parametrize(("problem", "falls_back"), [(logistic, False), (nearly_collinear, True)])
def test_each_route_for_a_loss_that_couples_the_rows(work, problem, falls_back):
    X, events = problem()
    y = np.c_[np.random.default_rng(6).exponential(np.exp(-X[:, 0] / X[:, 0].std())), events]
    best = riata.best_model(X, y, family="cox", criterion="aic", n_best=3, n_threads=1)
    oracle = Likelihood("efron", y, np.ones(len(y)))
    aics = [2 * oracle.descend(X[:, c], np.zeros(len(y))) + 2 * len(c) for c in unions(range(6))]
    assert best.proven
    assert (work()["gram_schmidt_fallbacks"] > 0) == falls_back
    assert_allclose([fit.aic for fit in (best, *best.runners_up)], sorted(aics)[:3], atol=1e-5)


@pytest.mark.parametrize("ratio", [0, 0.03])
def test_a_factor_is_kept_only_if_the_tuning_allows(work, ratio):
    X, y = logistic()
    with tuning(decrement_ratio_to_keep_factor=ratio):
        best = best_logistic(X, y)
    assert (work()["factorizations"] < work()["newton_steps"]) == (ratio > 0)
    assert_allclose(best.aic, least_aics(X, y, 1), atol=1e-5)


def test_a_fit_that_does_not_converge_proves_nothing(work):
    X, y = logistic()
    with tuning(max_steps_per_subset_fit=4):
        best = best_logistic(X, y)
    assert work()["cold_restarts"] >= work()["failed_fits"] > 0
    assert not best.proven
    assert best.aic >= least_aics(X, y, 1)[0] - 1e-5


def test_a_state_that_lacks_a_method_says_so():
    data = np.eye(2, order="F")
    candidates = _core.Candidates(data, np.zeros(1), np.arange(2, dtype=np.intc), np.zeros(1, "b"))
    with pytest.raises(NotImplementedError, match="does not implement switch"):
        _core.StepwiseState(candidates, _core.Threads()).toggle(0)
