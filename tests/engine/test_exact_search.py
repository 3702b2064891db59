"""Exact searches agree with brute force."""

import math
from fractions import Fraction

import numpy as np
import pytest
from likelihood_oracle import Likelihood
from numpy.testing import assert_allclose
from problems import base, longley, simulate, unions
from scipy import sparse
from scipy.optimize import minimize
from scipy.special import expit

import riata
from riata import _core
from riata._core.tuning import tuning


@pytest.fixture(params=["seeded", "unseeded"])
def either_start(request):
    unseeded = {"seeding_rounds": 0} if request.param == "unseeded" else {}
    with tuning(min_groups_to_thread_search=0, **unseeded):
        yield


@pytest.fixture
def searches(monkeypatch):
    """The compiled searches that the test runs."""
    made, search = [], _core.BranchAndBound
    monkeypatch.setattr(
        _core, "BranchAndBound", lambda *args: made.append(search(*args)) or made[-1]
    )
    return made


def rss_by_qr(X, y, w, columns):
    A = np.c_[np.ones(len(y)), X[:, columns], y] * np.sqrt(w)[:, None]
    return np.linalg.qr(A, mode="r")[-1, -1] ** 2


@pytest.mark.parametrize("n_threads", [1, 2])
@pytest.mark.parametrize("seed", range(18))
def test_random_problems(either_start, seed, n_threads):
    r = np.random.default_rng(seed)
    groups = np.arange(11) if seed % 3 else r.permutation(np.r_[:9, r.integers(0, 9, 7)])
    X, y = simulate(seed, 40, len(groups), correlation=r.choice([0, 0.9]))
    if seed % 2:
        X[:, 4] = X[:, 1] - X[:, 7] + 1e-7 * r.standard_normal(40)
        y += 1e7 * (X[:, 4] - X[:, 1] + X[:, 7])  # Only all three together explain this.
    w, n_best, forced = r.uniform(0.5, 2, 40), r.choice([1, 3]), [2][: r.integers(2)]
    options = {
        "groups": groups,
        "weights": w,
        "force": forced,
        "n_best": n_best,
        "n_threads": n_threads,
    }
    every = [(len(c), rss_by_qr(X, y, w, c)) for c in unions(groups, groups[forced])]

    subsets = riata.best_subsets(X, y, **options)
    expected = [
        (k, v) for k in range(1, 17) for _, v in sorted(e for e in every if e[0] == k)[:n_best]
    ]
    assert subsets.proven
    assert_allclose(np.c_[subsets.sizes, subsets.rss], expected, rtol=1e-7)
    assert_allclose(
        [rss_by_qr(X, y, w, np.flatnonzero(row)) for row in subsets.which], subsets.rss, 1e-7
    )

    best = riata.best_model(X, y, criterion="aicc", **options)
    scores = sorted(40 * np.log(v) + 2 * (k + 2) * 40 / (40 - k - 3) for k, v in every)[:n_best]
    constant = 40 * (np.log(2 * np.pi / 40) + 1) - np.log(w).sum()
    assert_allclose(
        [fit.criterion - constant for fit in (best, *best.runners_up)], scores, atol=1e-5
    )
    assert best.selected == subsets.best("aicc").selected


def least_rss_by_elimination(X, y, n_best):
    """Every subset's RSS, by including or leaving out one column after another."""
    blocks, sizes = (
        np.linalg.qr(np.c_[np.ones(len(y)), X, y], mode="r")[None, 1:, 1:],
        np.zeros(1, int),
    )
    for _ in range(X.shape[1]):
        without = np.linalg.qr(blocks[:, :, 1:], mode="r")
        blocks, sizes = np.r_[blocks[:, 1:, 1:], without], np.r_[sizes + 1, sizes]
    rss = blocks[:, 0, 0] ** 2
    return np.concatenate([np.sort(rss[sizes == k])[:n_best] for k in range(1, X.shape[1] + 1)])


@pytest.mark.parametrize(("seed", "n_best", "n_threads"), [(1, 1, 1), (1, 2, 2), (2, 1, 2)])
def test_sizes_at_which_the_perspective_bound_prunes(
    each_kernel_table, either_start, searches, seed, n_best, n_threads
):
    X, y = simulate(seed, 60, 18, correlation=0.5 + 0.2 * seed)
    y = np.random.default_rng(seed + 9).standard_normal(60)  # Noise is the hardest case.
    subsets = riata.best_subsets(X, y, n_best=n_best, n_threads=n_threads)
    assert searches[0].work_done()["perspective_prunes"] >= 3
    assert_allclose(subsets.rss, least_rss_by_elimination(X, y, n_best), rtol=1e-9)


def logistic_fit(X, y, offset):
    A = np.c_[np.ones(len(y)), (X - X.mean(axis=0)) / X.std(axis=0)]

    def loss(b):
        eta = A @ b + offset
        return 2 * (np.logaddexp(0, eta) - y * eta).sum(), 2 * A.T @ (expit(eta) - y)

    return minimize(loss, np.zeros(A.shape[1]), jac=True).fun, np.linalg.matrix_rank(A)


@pytest.mark.parametrize("seed", range(4))
def test_best_logistic_models(seed):
    X, y = simulate(seed, 200, 9, "binomial")
    groups, offset = np.array([0, 0, 1, 2, 3, 3, 4, 5, 6]), 0.3 * np.sin(np.arange(200))
    if seed % 2:
        X[:, 4] = X[:, 0] + X[:, 1]  # Two groups overlap, so their size is not their width.
    scores = sorted(
        d + 2 * k for d, k in (logistic_fit(X[:, c], y, offset) for c in unions(groups))
    )
    options = {"groups": groups, "offset": offset, "n_best": 4, "n_threads": 1 + seed // 2}
    best = riata.best_model(X, y, family="binomial", criterion="aic", **options)
    assert best.proven
    assert_allclose([fit.aic for fit in (best, *best.runners_up)], scores[:4], atol=1e-5)


def exact_gram(X, y):
    rows = [[Fraction(1), *map(Fraction, row)] for row in np.c_[X, y].tolist()]
    return [
        [sum(row[i] * row[j] for row in rows) for j in range(len(rows[0]))]
        for i in range(len(rows[0]))
    ]


def exact_least_rss(gram, most):
    """By size, in rational arithmetic. Columns that only rounding keeps apart are dependent."""
    least = {}

    def visit(block, norms, size):
        least[size] = min(least.get(size, math.inf), block[-1][-1])
        for j in range(len(block) - 1 if size < most else 0):
            if block[j][j] > norms[j] * Fraction(1, 10**24):
                visit(eliminated(block, j), norms[j + 1 :], size + 1)

    def eliminated(block, j):
        later = range(j + 1, len(block))
        return [
            [block[a][b] - block[a][j] * block[j][b] / block[j][j] for b in later] for a in later
        ]

    centred = eliminated(gram, 0)
    visit(centred, [centred[j][j] for j in range(len(centred))], 0)
    return [float(least[size]) for size in range(1, most + 1)]


def hard_problem(name):
    d, wide = base(), np.random.default_rng(1)
    X, x = d.X, np.linspace(0, 10, d.n)
    W = wide.standard_normal((10, 14))
    return {
        "wide": lambda: (W, 2 * W[:, 12] - W[:, 13] + 0.1 * wide.standard_normal(10), 5),
        "dependent": lambda: (
            np.c_[X[:, 0], X[:, 0], X[:, 1], X[:, 0] + X[:, 1], X[:, 2:]],
            d.y,
            6,
        ),
        "constant": lambda: (np.c_[np.full(d.n, 0.1), X[:, 1:]], d.y, 6),
        "timestamp": lambda: (X + 1e9 * np.eye(8)[0], d.y, 8),
        "polynomial": lambda: (x[:, None] ** np.arange(1, 11), np.sin(x) + 0.1 * d.e, 10),
        "near-perfect": lambda: (X, d.eta + 2.3e-7 * d.e, 8),
        "longley": lambda: (longley()[0], longley()[1].to_numpy(), 6),
    }[name]()


@pytest.mark.parametrize(
    "name", ["wide", "dependent", "constant", "timestamp", "polynomial", "near-perfect", "longley"]
)
def test_hard_inputs(either_start, name):
    X, y, most = hard_problem(name)
    gram, rtol = exact_gram(X, y), 1e-6 if name == "near-perfect" else 1e-8
    subsets = riata.best_subsets(X, y, max_size=most)
    assert_allclose(subsets.rss, exact_least_rss(gram, most), rtol)
    for size, row, rss in zip(subsets.sizes, subsets.which, subsets.rss, strict=True):
        model = subsets.at(size)
        assert (model.coef != 0).tolist() == row.tolist()
        assert row.sum() == size
        v = [*map(Fraction, [model.intercept, *model.coef]), -1]
        exact_rss = sum(a * b * gram[i][j] for i, a in enumerate(v) for j, b in enumerate(v))
        assert_allclose(float(exact_rss), rss, rtol)


def test_known_answers_on_hard_inputs():
    wide = riata.best_subsets(*hard_problem("wide")[:2])
    assert (wide.at(2).selected, wide.sizes[-1]) == (["x12", "x13"], 9)
    assert "Sizes stop at 9, the rank of X" in str(wide)
    assert round(riata.best_subsets(*hard_problem("dependent")[:2]).rss[1], 4) == 69.1553
    constant = riata.best_subsets(*hard_problem("constant")[:2])
    assert (constant.at(1).selected, round(constant.rss[0], 3)) == (["x1"], 338.044)
    full = riata.best_subsets(*longley()).at(6)
    certified = [-3482258.634596, 15.0618722714, 1829.15146461]
    assert_allclose([full.intercept, full.coef[0], full.coef[5]], certified, rtol=1e-9)


def test_a_perfect_fit_or_a_constant_response_ends_at_once():
    X, _ = simulate(0, 200, 70)
    subsets = riata.best_subsets(X, X[:, 5] - X[:, 9], time_limit=30)
    assert subsets.proven
    assert (
        subsets.best("bic").selected == riata.best_model(X, X[:, 5] - X[:, 9]).terms == ["x5", "x9"]
    )
    for fit in (
        riata.best_subsets(X, np.full(200, 0.1)).best(),
        riata.stepwise(X, np.full(200, 0.1)),
    ):
        assert (fit.selected, fit.intercept) == ([], 0.1)


def test_a_duplicate_column_does_not_cost_a_large_search_its_bound():
    X, y = simulate(0, 500, 60)
    doubled = riata.best_subsets(np.c_[X, X[:, 3]], y, max_size=25, time_limit=30)
    assert doubled.proven
    assert_allclose(doubled.rss, riata.best_subsets(X, y, max_size=25).rss, rtol=1e-9)


@pytest.mark.parametrize("n_threads", [1, 2])
def test_a_search_that_runs_out_of_time_gives_true_bounds(either_start, n_threads):
    r = np.random.default_rng(0)
    X, y = r.standard_normal((90, 56)), r.standard_normal(90)
    truth, rushed = (
        riata.best_subsets(X, y),
        riata.best_subsets(X, y, time_limit=0, n_threads=n_threads),
    )
    assert (truth.proven, rushed.proven) == (True, False)
    assert "not proven" in str(rushed)
    least = truth.rss[rushed.sizes - 1]
    assert (rushed.lower_bound <= least * (1 + 1e-9)).all()
    assert (least <= rushed.rss * (1 + 1e-9)).all()
    best = riata.best_model(
        X, y > 0, family="binomial", max_size=8, time_limit=0, n_threads=n_threads
    )
    assert not best.proven
    assert best.lower_bound < best.criterion
    assert "Not proven best" in str(best)


def test_searches_too_large_to_hold_are_refused():
    r = np.random.default_rng(0)
    with pytest.raises(ValueError, match="this search takes 33554432 entries"):
        riata.best_subsets(
            sparse.eye_array(6000, 9000) + sparse.eye_array(6000, 9000, k=3000), r.random(6000)
        )
    with pytest.raises(ValueError, match="max_size must be at most"):
        riata.best_subsets(r.random((500, 3000)), r.random(500))
    with pytest.raises(ValueError, match="n_best may be at most"):
        riata.best_model(r.random((50, 3)), r.random(50), n_best=10**9)


@pytest.mark.parametrize("search", [riata.best_model, riata.stepwise])
@pytest.mark.parametrize(("seed", "flaw"), [(0, "twin"), (15, "outliers"), (2, "weights")])
def test_a_logistic_search_is_not_misled_by_awkward_columns(search, seed, flaw):
    r = np.random.default_rng(seed)
    X, w = r.standard_normal((100, 4)), np.ones(100)
    y = (X[:, 0] + 0.5 * X[:, 2] + r.logistic(size=100) > 0).astype(float)
    if flaw == "twin":
        X[:, 1] = X[:, 0] + 1e-4 * r.standard_normal(100)
    elif flaw == "outliers":
        X[0, 3] = X[1, 1] = 1e5
    else:
        w = np.round(10 ** r.uniform(0, 5, 100))
    oracle = Likelihood("logit", y, w)
    scores = {
        tuple(own): 2 * oracle.descend(np.c_[np.ones(100), X[:, own]], np.zeros(100)) + 2 * len(own)
        for own in unions(np.arange(4))
    }
    fit = search(X, y, family="binomial", weights=w, criterion="aic")
    held = set(np.flatnonzero(fit.coef))
    rivals = scores if search is riata.best_model else [tuple(sorted(held ^ {j})) for j in range(4)]
    assert fit.deviance + 2 * len(held) <= min(scores[own] for own in rivals) + 1e-6


def test_a_fit_that_cannot_converge_proves_nothing(d):
    class Holed(riata.families.ExponentialFamily):
        """Least squares, with no gradient where a mean is beyond every response."""

        name = "holed"
        to_link = mean = staticmethod(np.positive)
        variance = staticmethod(np.ones_like)

        def mean_slope(self, eta):
            return np.where(np.abs(eta) > 1.2, np.nan, 1)

        def deviance(self, y, mu):
            return (y - mu) ** 2

    X, y = d.X[:, [0, 7]], np.sign(d.X[:, 0])
    assert np.abs(riata.fit_glm(X, y).predict(X)).max() > 1.2
    best = riata.best_model(X, y, family=Holed())
    assert (best.proven, "x0" in best.terms) == (False, False)
    with pytest.warns(riata.ConvergenceWarning, match="did not converge"):
        assert "x0" not in riata.stepwise(X, y, family=Holed(), direction="forward").terms


@pytest.mark.parametrize("family", ["gaussian", "binomial"])
def test_the_best_model_takes_the_first_of_columns_that_fit_alike(d, family):
    X = np.c_[d.X[:, 3:], d.X[:, :3], -d.X[:, :3], d.X[:, 0] + d.X[:, 2]]
    best = riata.best_model(X, d.y if family == "gaussian" else d.yb, family=family, n_best=1)
    assert not best.coef[8:11].any()
    assert best.coef[5:8].any()
