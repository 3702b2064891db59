"""What the core does when a limit is met, a number overflows or the caller interrupts."""

import contextlib

import numpy as np
import pytest
from core_parts import matrix_of, scales_of, solve, structure_of
from family_oracle import problem, worst_violation
from numpy.testing import assert_allclose
from problems import simulate

import riata
from riata import _core
from riata._core.tuning import tuning
from riata._support.linalg import eigh

QUANTIZE = {"min_entries_to_quantize": 0, "min_entries_to_estimate": 0}


class StopError(Exception):
    pass


def stopping_at(poll):
    """Threads that raise at this poll, and a list that counts their polls."""
    threads, polls = _core.Threads(), []

    def on_poll():
        polls.append(None)
        if len(polls) == poll:
            raise StopError

    threads.on_poll = on_poll
    return threads, polls


@pytest.mark.parametrize("name", ["summarise", "moments", "quantize"])
def test_a_pass_over_x_stops_at_the_poll_that_is_interrupted(name):
    X = simulate(0, 5000, 64)[0]
    matrix, weights = matrix_of(np.asfortranarray(X)), np.full(5000, 1 / 5000)
    rows, bounds = np.arange(5000, dtype=np.intc), np.array([0, 5000], np.intp)
    threads, polls = stopping_at(2)
    call = {
        "summarise": lambda: matrix.summarise(weights, threads),
        "moments": lambda: matrix.moments(rows, bounds, weights, X[:, :1].copy(), X[0], threads),
        "quantize": lambda: _core.Int8Matrix(matrix, X[0], threads),
    }[name]
    with tuning(cost_between_polls=0), pytest.raises(StopError):
        call()
    assert len(polls) == 2


def test_a_path_can_be_interrupted_at_any_poll():
    X, y = problem("logit", 0, 600, 12)

    def run(threads):
        design = _core.design_of(matrix_of(X), None, *scales_of(X), True, threads)
        datafit = _core.RowDatafit(design, _core.LogisticLoss(y, np.full(600, 1 / 600), None))
        solver = _core.PathSolver(datafit, _core.ElasticNet(1, 1, **structure_of(X)))
        solver.run(np.array([0.1, 0.05]), None, 12)

    with tuning(cost_between_polls=0):
        threads, polls = stopping_at(0)
        run(threads)
        assert len(polls) > 20
        for poll in range(1, len(polls) + 1):
            with pytest.raises(StopError):
                run(stopping_at(poll)[0])


@pytest.mark.parametrize("changes", [{}, {"max_size_for_certificate_kernel": 0}], ids=len)
def test_a_search_that_is_interrupted_anywhere_keeps_true_bounds(changes, monkeypatch):
    X, y = simulate(7, 60, 18, correlation=0.7)[0], np.random.default_rng(16).standard_normal(60)
    best, search, finished = riata.best_subsets(X, y).rss, _core.BranchAndBound, []

    class Interrupted:
        def __init__(self, incumbents, likelihood, threads):
            self.own = search(incumbents, likelihood, stopping_at(len(finished) + 1)[0])
            self.open_bounds, self.fraction_done = self.own.open_bounds, self.own.fraction_done

        def run(self):
            finished.append(False)
            with contextlib.suppress(StopError):
                self.own.run()
                finished[-1] = True

    monkeypatch.setattr(_core, "BranchAndBound", Interrupted)
    while not any(finished):
        with tuning(cost_between_polls=0, certificate_block_size=4, **changes):
            found = riata.best_subsets(X, y)
        assert (found.lower_bound <= best * (1 + 1e-9)).all()
        assert (found.rss >= best * (1 - 1e-9)).all()
    assert len(finished) > 50
    assert_allclose(found.lower_bound, best, rtol=1e-9)


def test_estimates_from_two_threads_add_up():
    X, y = problem("logit", 1, 2000, 20)
    with tuning(min_cost_per_thread=100, entries_per_thread=1, **QUANTIZE):
        one, two = (riata.fit_path(X, y, family="binomial", n_threads=k) for k in (1, 2))
    assert two.work.quantized_passes == pytest.approx(one.work.quantized_passes, rel=0.1)
    assert worst_violation(two, "logit", X, y) <= 1e-4


def test_a_fit_whose_last_step_was_an_estimate_reports_the_exact_residual():
    X, y = problem("logit", 1, 400, 20)
    with tuning(max_newton_steps=1, **QUANTIZE), pytest.warns(riata.ConvergenceWarning):
        path = riata.fit_path(X, y, family="binomial", n_lambdas=20)
    assert path.work.quantized_passes > 0
    assert path.kkt.max() == pytest.approx(worst_violation(path, "logit", X, y), rel=1e-9)


def test_a_refit_that_fails_starts_again_from_the_penalised_fit():
    X, y = problem("logit", 1, 60, 150)
    with tuning(max_newton_steps=3), pytest.warns(riata.ConvergenceWarning):
        path = riata.fit_path(X, y, family="binomial", n_lambdas=20, relax=True)
    assert path.relaxed.kkt.max() > 1e-4
    assert (path.relaxed.dev_ratio >= path.dev_ratio - 1e-12).all()


def test_groups_are_solved_by_outer_steps_if_the_inner_ones_are_cut_short():
    X, y = problem("gaussian", 1, 60, 150)
    options = {"groups": np.arange(150) // 5}
    usual = riata.fit_path(X, y, **options)
    with tuning(max_active_set_rounds=1, sweeps_with_fresh_factor=0, group_slot_cost=1e12):
        short = riata.fit_path(X, y, **options)
    assert short.work.newton_steps > usual.work.newton_steps
    assert worst_violation(short, "gaussian", X, y, **options) <= 1e-4


def test_among_tied_columns_the_first_join_first():
    X, y = problem("gaussian", 1, 30, 4)
    with tuning(min_variables_to_add=1):
        path = riata.fit_path(np.tile(X, 40), y)
    assert path.coefs[-1, :4].all()
    assert_allclose(path.coefs[:, 4:], 0, atol=1e-9)


def test_dependent_columns_go_unnoticed_where_they_are_too_many_to_factor():
    X, y = problem("logit", 1, 200, 4)
    X = np.c_[X, X[:, 0]]
    with pytest.warns(UserWarning, match="not unique"):
        usual = riata.fit_path(X, y, family="binomial", lambdas=[0])
    with tuning(max_size_for_direct=0):
        swept = riata.fit_path(X, y, family="binomial", lambdas=[0])
    assert_allclose(swept.predict(X), usual.predict(X), atol=1e-8)


def test_a_penalty_that_no_solver_accepts_is_refused(d, monkeypatch):
    monkeypatch.setattr(_core.inner, "DIRECT_SOLVERS", [])
    with pytest.raises(NotImplementedError, match="no direct solver accepts ElasticNet"):
        riata.fit_path(d.X, d.y)


def test_a_loss_that_is_not_finite_at_the_start_is_refused(d):
    loss = _core.SquaredError(d.y, np.full(d.n, 1 / d.n), np.full(d.n, 1e200))
    assert not loss.free_sides.any()
    with pytest.raises(ValueError, match="not finite where the fit starts"):
        solve(d.X, loss, _core.ElasticNet(1, 1, **structure_of(d.X)), [0.1])


@pytest.mark.measures_memory
def test_memory_that_cannot_be_had_raises(d):
    with pytest.raises(MemoryError, match="riata could not allocate"):
        _core.linalg.cholesky.Cholesky(2**58)


def test_an_eigendecomposition_in_half_batches():
    A = simulate(0, 90, 70)[0]
    with tuning(max_size_for_lapack_eigen=20, max_size_for_whole_batch=0):
        values, vectors = eigh(A.T @ A)
    assert_allclose(vectors * values @ vectors.T, A.T @ A, atol=1e-12 * values[-1])


def test_one_factor_of_groups_serves_several_lambdas():
    X, y = problem("gaussian", 1, 300, 200)
    X = X + 2 * X[:, :1]
    options = {"groups": np.arange(200) // 5}
    path = riata.fit_path(X, y, **options)
    with tuning(sweeps_with_fresh_factor=np.inf):
        unaided = riata.fit_path(X, y, **options)
    assert worst_violation(path, "gaussian", X, y, **options) <= 1e-4
    assert 0 < path.work.factorizations < len(path.lambdas) / 2
    assert path.work.sweeps < unaided.work.sweeps / 3
