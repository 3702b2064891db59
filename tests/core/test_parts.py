"""Each part of the core alone, against NumPy."""

import re
from dataclasses import fields
from pathlib import Path

import numpy as np
import pytest
from core_parts import datafit_of, matrix_of, scales_of, solve, structure_of
from numpy.testing import assert_allclose
from problems import simulate
from riata._core.inner.inner_solver import InnerSolver
from riata._core.linalg.cholesky import Cholesky
from riata._core.path.screening import Screening
from riata._core.penalty.term import minimise_group
from scipy import sparse

from riata import _core
from riata._core.tuning import TUNING, tuning

SOURCE = Path(__file__).parents[2] / "src" / "riata"
COPIES = ["int8", "int16", "sparse float32"]


def assert_solves(factor, matrix, r):
    members = np.array(factor.members, int)
    vector = r.standard_normal(len(members))
    assert_allclose(matrix[np.ix_(members, members)] @ factor.solved(vector), vector, atol=1e-9)


@pytest.mark.parametrize("size", [1, 7, 70, 300])
def test_a_cholesky_factor_follows_columns_as_they_come_and_go(each_kernel_table, size):
    r = np.random.default_rng(size)
    A, ridge = r.standard_normal((2 * size + 3, size)), r.uniform(0, 1, size)
    gram, factor, members = A.T @ A, Cholesky(size), []
    for _ in range(8):
        outside = np.setdiff1d(np.arange(size), members)
        if len(outside):
            joining = r.permutation(outside)[: r.integers(1, len(outside) + 1)]
            factor.add(gram, ridge, joining.astype(np.intc))
            members += joining.tolist()
        for leaving in r.permutation(members)[: r.integers(len(members))]:
            factor.delete(leaving)
            members.remove(leaving)
        assert factor.members == members
        assert_solves(factor, gram + np.diag(ridge), r)
    kept = np.union1d(members[0], np.flatnonzero(r.random(size) < 0.5)).astype(np.intc)
    factor.keep(kept, size)
    assert kept[factor.members].tolist() == [j for j in members if j in kept]
    assert_solves(factor, (gram + np.diag(ridge))[np.ix_(kept, kept)], r)


def test_a_cholesky_factor_leaves_out_the_columns_that_it_spans():
    r = np.random.default_rng(0)
    A = r.standard_normal((30, 5))
    A[:, 3] = A[:, 0] - 2 * A[:, 1]
    factor = Cholesky(5)
    factor.add(A.T @ A, np.zeros(5), np.arange(5, dtype=np.intc))
    assert factor.members == [0, 1, 2, 4]
    assert_solves(factor, A.T @ A, r)


def quantize(kind, X):
    """X in the form that this kind of copy is made from, and the copy."""
    if kind == "sparse float32":
        X = sparse.csc_array(X)
        return X, _core.Float32SparseMatrix(matrix_of(X))
    make = _core.Int8Matrix if kind == "int8" else _core.Int16Matrix
    return X, make(matrix_of(X), X.mean(axis=0), _core.Threads())


@pytest.mark.parametrize("kind", COPIES)
@pytest.mark.parametrize("order", "CF")
@pytest.mark.parametrize("n", [3, 65, 5000])
def test_a_quantized_product_is_within_its_margin(each_kernel_table, kind, order, n):
    r = np.random.default_rng(n)
    X = r.standard_normal((n, 40)) * 10 ** r.uniform(-8, 8, 40)
    X[:, :8] = r.standard_cauchy((n, 8))
    X[:, 8:16] = r.random((n, 8)) < 0.3
    X[0, 8:16], X[1, 8:16] = 1, 0
    X, copy = np.asarray(X, order=order), quantize(kind, np.asarray(X, order=order))[1]
    # A fold has a centre and scales of its own.
    centre, scale = X[: n // 2 + 1].mean(axis=0), 1 / X.std(axis=0)
    Z = (X.astype(np.longdouble) - centre) * scale
    # A vector along a column's own rounding errors is the worst case for it.
    step = np.abs(X[:, 20] - X[:, 20].mean()).max() / (127 if kind == "int8" else 32767)
    rounding = (X[:, 20] - X[:, 20].mean()) / step
    for vector in (r.standard_normal(n), r.standard_cauchy(n), rounding - np.round(rounding)):
        estimates, margins = copy.dots_and_margins(vector, centre, scale)
        errors = np.abs(estimates - vector @ Z)
        assert (errors <= margins + 1e-13 * np.abs(vector) @ np.abs(Z)).all()
    if kind == "int8" and n > 3:
        assert errors[20] > 0.9 * margins[20]
    assert np.median(margins) < 0.03 * np.sqrt(n) * np.linalg.norm(vector)


@pytest.mark.parametrize("kind", [None, *COPIES])
@pytest.mark.parametrize("lower", [-np.inf, 0])
def test_screening_nominates_exactly_the_columns_that_would_move(kind, lower):
    r, (X, residual) = np.random.default_rng(0), simulate(0, 80, 2000, correlation=0.2)
    given, copy = quantize(kind, X) if kind else (X, None)
    residual, weights = residual - residual.mean(), np.full(80, 1 / 80)
    loss = _core.PythonLoss(lambda y, eta: (y, residual, y), weights, weights, weights, None)
    penalty = _core.ElasticNet(1, 1, **structure_of(X, lower=np.full(2000, float(lower))))
    screening, (centre, inverse) = Screening(datafit_of(given, loss, copy), penalty), scales_of(X)
    for step in [0.003] * 20 + [1] + [0.003] * 5:
        residual = residual + step * r.standard_normal(80)
        gradient = residual @ ((X - centre) * inverse) / 80
        sizes = gradient if lower == 0 else np.abs(gradient)
        # The threshold lies just below a column, which no estimate can then decide.
        lam = np.sort(sizes)[-30] * (1 - 1e-9)
        nominated, counts = screening.nominate(lam)
        assert nominated == np.flatnonzero(sizes > lam).tolist()
    assert counts["columns_estimated"] < 2000 * counts["screenings"] / 3
    assert ("columns_measured" in counts) == (kind is not None)
    assert counts.get("columns_measured", 0) < counts["columns_estimated"] / 3


@pytest.mark.parametrize("seed", range(30))
def test_a_groups_update_is_its_exact_minimum(seed):
    r = np.random.default_rng(seed)
    size = r.integers(2, 12)
    A = r.standard_normal((size + 2, size)) * 10 ** r.uniform(-2, 0, size)
    hessian, coef, gradient = A.T @ A, r.standard_normal(size) * (seed % 3 > 0), r.normal(size=size)
    at_zero = gradient + hessian @ coef
    l1, l2 = np.linalg.norm(at_zero) * r.choice([0.01, 0.5, 0.999, 1.001]), r.choice([0, 0.3])
    new = minimise_group(hessian, coef, gradient, l1, l2)
    if l1 > np.linalg.norm(at_zero):
        assert not new.any()
    else:
        slope = at_zero - hessian @ new - l2 * new
        assert_allclose(slope, l1 * new / np.linalg.norm(new), atol=1e-9 * l1)


def test_an_abstract_method_cannot_be_forgotten_silently(d, monkeypatch):
    weights, lasso = np.full(d.n, 1 / d.n), lambda: _core.ElasticNet(1, 1, **structure_of(d.X))
    loss = _core.SquaredError(d.y, weights, None)
    with pytest.raises(NotImplementedError, match="Loss does not implement evaluate"):
        solve(d.X, _core.Loss(d.y, weights, None), lasso(), [0.1])
    with pytest.raises(NotImplementedError, match="Penalty does not implement slope_at_zero"):
        solve(d.X, loss, _core.Penalty(**structure_of(d.X)), [0.1])
    design = _core.Design(d.n, None, *scales_of(d.X), 1, _core.Threads())
    with pytest.raises(NotImplementedError, match="Design does not implement add_product"):
        _core.PathSolver(_core.RowDatafit(design, loss), lasso())
    with pytest.raises(NotImplementedError, match="Matrix does not implement summarise"):
        _core.Matrix().summarise(weights, _core.Threads())

    class Unfinished(InnerSolver):
        accepts = staticmethod(lambda datafit, penalty: True)

    monkeypatch.setattr(_core.inner, "DIRECT_SOLVERS", [Unfinished])
    with pytest.raises(NotImplementedError, match="Unfinished does not implement"):
        solve(d.X, loss, lasso(), [0.1])


def test_tuning_is_put_back_and_knows_its_names():
    before = dict(vars(TUNING))
    with pytest.raises(KeyError), tuning(max_sweeps=3):
        raise KeyError(TUNING.max_sweeps)
    with pytest.raises(AttributeError, match="max_swepes"), tuning(max_swepes=3):
        pass
    assert vars(TUNING) == before


def test_every_tuned_value_is_read_somewhere():
    sources = [
        path.read_text(encoding="utf-8")
        for path in SOURCE.rglob("*.p[xy]*")
        if path.suffix != ".pyc"
    ]
    read = set(re.findall(r"\w\.(\w+)", "".join(sources)))
    assert {own.name for own in fields(TUNING)} - read == set()
