"""Linear algebra in steps agrees with LAPACK's in one call, and can be stopped between steps."""

import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy.linalg import block_diag

import riata
from riata._core import Threads
from riata._core.tuning import TUNING
from riata._support import linalg
from riata._support.deadline import Deadline


def with_spectrum(r, n_rows, sizes):
    left = np.linalg.qr(r.standard_normal((n_rows, len(sizes))))[0]
    right = np.linalg.qr(r.standard_normal((len(sizes),) * 2))[0]
    return left * sizes @ right.T


def gram_of(matrix):
    return matrix.T @ matrix


def wilkinson(size):
    return np.diag(np.abs(np.arange(size) - size // 2.0)) + np.eye(size, k=1) + np.eye(size, k=-1)


SYMMETRIC = {
    "two merges deep": lambda r: gram_of(r.standard_normal((900, 803))),
    "of low rank": lambda r: gram_of(r.standard_normal((30, 420))),
    "graded": lambda r: gram_of(with_spectrum(r, 420, np.geomspace(1, 1e-12, 420))),
    "with repeated eigenvalues": lambda r: np.eye(420) - 1 / 420,
    "with close pairs": lambda r: wilkinson(421),
    "in blocks": lambda r: block_diag(*[gram_of(r.standard_normal((3, 2))) for _ in range(201)]),
    "diagonal": lambda r: np.diag(r.standard_normal(420)),
    "zero": lambda r: np.zeros((420, 420)),
    "huge and negative": lambda r: -1e300 * gram_of(r.standard_normal((420, 420))),
    "tiny": lambda r: 1e-300 * gram_of(r.standard_normal((420, 420))),
    "small": lambda r: gram_of(r.standard_normal((9, 5))),
    "empty": lambda r: np.zeros((0, 0)),
}


@pytest.fixture
def small_steps(monkeypatch):
    monkeypatch.setattr(TUNING, "products_between_polls", 2000)


@pytest.mark.parametrize("kind", SYMMETRIC)
def test_eigenvalues_and_vectors(kind):
    matrix = SYMMETRIC[kind](np.random.default_rng(0))
    values, vectors = linalg.eigh(matrix)
    error = 1e-13 * np.abs(values).max(initial=0)
    assert_allclose(values, np.linalg.eigvalsh(matrix), rtol=0, atol=error)
    assert_allclose(matrix @ vectors, vectors * values, rtol=0, atol=error)
    assert_allclose(gram_of(vectors), np.eye(len(matrix)), rtol=0, atol=1e-13)


def test_a_matrix_that_is_not_finite_is_refused():
    with pytest.raises(FloatingPointError, match="not finite"):
        linalg.eigh(np.diag([1, np.nan]))


@pytest.mark.parametrize("least", [1e-10, 1e-3, 2])
def test_singular_values_far_below_what_a_gram_resolves(small_steps, least):
    sizes = np.r_[np.geomspace(1, 3e-10, 50), np.zeros(10)]
    matrix = with_spectrum(np.random.default_rng(0), 61, sizes)
    left, found, right = linalg.svd(matrix, least)
    assert_allclose(found, sizes[sizes > least], rtol=0, atol=1e-14)
    assert_allclose(matrix @ right, left * found, rtol=0, atol=1e-13)
    for vectors in (left, right):
        assert_allclose(gram_of(vectors), np.eye(len(found)), atol=1e-11)


@pytest.mark.parametrize("shape", [(300, 201), (201, 300), (500, 3), (1, 1)])
def test_products_factors_and_solutions(small_steps, shape):
    r = np.random.default_rng(0)
    matrix, other = r.standard_normal(shape), r.standard_normal((shape[1], 7))
    squares = gram_of(matrix)
    assert_allclose(linalg.product(matrix, other), matrix @ other, atol=1e-11)
    assert_allclose(linalg.gram(matrix), squares, atol=1e-11)
    assert_allclose(linalg.qr_triangle(matrix), np.linalg.qr(matrix, "r"), atol=1e-11)
    definite = squares + np.eye(shape[1])
    factor, absorbed = linalg.cholesky(definite), np.eye(shape[1], order="F")
    linalg.absorb_rows(absorbed, matrix.copy("F"))
    assert_allclose(factor, np.linalg.cholesky(definite).T, atol=1e-11)
    assert_allclose(np.abs(absorbed), np.abs(factor), atol=1e-11)
    assert_allclose(factor @ linalg.solve_triangular(factor, other), other, atol=1e-11)
    solved = linalg.solve_triangular(factor.T, other, lower=True)
    assert_allclose(factor.T @ solved, other, atol=1e-11)
    definite[-1, -1] = -1
    assert linalg.cholesky(definite) is None


@pytest.mark.parametrize(
    "call",
    [
        linalg.eigh,
        linalg.gram,
        linalg.cholesky,
        linalg.qr_triangle,
        lambda A: linalg.svd(A, 0),
        lambda A: linalg.product(A, A),
        lambda A: linalg.solve_triangular(A, A),
        lambda A: linalg.absorb_rows(A.copy("F"), A.copy("F")),
    ],
)
def test_each_is_stopped_by_a_poll(call, monkeypatch):
    monkeypatch.setattr(TUNING, "products_between_polls", 1e7)
    finished = []
    with Deadline.after(0).enforced(Threads()):
        finished.append(call(np.eye(800) + 1))
    assert not finished


@pytest.mark.parametrize("n_rows", [600, 700])
def test_ridge_polls_while_it_decomposes(n_rows):
    X, finished = np.random.default_rng(0).standard_normal((n_rows, 601)), []
    with Deadline.after(0).enforced(Threads()):
        finished.append(riata.fit_ridge(X[:, 1:], X[:, 0]))
    assert not finished


def test_a_large_group_is_solved():
    r = np.random.default_rng(0)
    X = r.standard_normal((600, 410))
    X = (X - X.mean(axis=0)) / X.std(axis=0)
    y = X.sum(axis=1) + r.standard_normal(600)
    model = riata.fit_path(X, y, groups=np.zeros(410), lambdas=0.1).at(0.1)
    gradient = X.T @ (y - model.predict(X)) / 600
    expected = 0.1 * np.sqrt(410) * model.coef / np.linalg.norm(model.coef)
    assert_allclose(gradient, expected, atol=1e-4)


@pytest.mark.parametrize("flaw", ["twin", "near twin"])
def test_ridge_on_dependent_columns_does_not_depend_on_the_steps(flaw, monkeypatch):
    r = np.random.default_rng(0)
    X, y = r.standard_normal((80, 40)), r.standard_normal(80)
    X[:, 1] = X[:, 0] + (flaw == "near twin") * 1e-6 * r.standard_normal(80)
    whole = riata.fit_ridge(X, y, lambdas=[0, 1e-9, 1])
    monkeypatch.setattr(TUNING, "products_between_polls", 2000)
    stepped = riata.fit_ridge(X, y, lambdas=[0, 1e-9, 1])
    for name in ("coefs", "gcv", "loocv", "effective_df"):
        assert_allclose(getattr(stepped, name), getattr(whole, name), rtol=1e-6)
