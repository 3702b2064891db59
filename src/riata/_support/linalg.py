"""Dense linear algebra in steps, since neither Ctrl-C nor a time limit can stop one LAPACK call.

A small problem takes one step. A large one is halved until its parts are small.
"""

import numpy as np
from scipy import linalg
from scipy.linalg import lapack

from .. import _core
from .._core.tuning import TUNING
from .deadline import polling_threads
from .types import Floats

# Eigenvalues above this share of a Gram's largest keep twelve digits.
_RESOLVED = 1e-4


def product(left: Floats, right: Floats, threads: _core.Threads | None = None) -> Floats:
    """left @ right, for matrices. On a thread of its own, only a threads's poll can stop it."""
    if left.size * right.shape[1] <= TUNING.products_between_polls:
        return left @ right
    out = np.zeros((len(left), right.shape[1]))
    _add_product(out, left, right, threads or polling_threads())
    return out


def _add_product(out: Floats, left: Floats, right: Floats, threads: _core.Threads) -> None:
    longest = max(*left.shape, right.shape[1])
    if left.size * right.shape[1] <= TUNING.products_between_polls:
        out += left @ right
        threads.poll_now()
        return
    for half in _halves(longest):
        if longest == len(left):
            _add_product(out[half], left[half], right, threads)
        elif longest == right.shape[1]:
            _add_product(out[:, half], left, right[:, half], threads)
        else:
            _add_product(out, left[:, half], right[half], threads)


def gram(matrix: Floats, threads: _core.Threads | None = None) -> Floats:
    """matrix.T @ matrix"""
    if matrix.size * matrix.shape[1] <= 2 * TUNING.products_between_polls:
        return matrix.T @ matrix
    out = np.zeros((matrix.shape[1],) * 2)
    add_gram(out, matrix, threads or polling_threads())
    return out


def add_gram(out: Floats, matrix: Floats, threads: _core.Threads) -> None:
    """Add matrix.T @ matrix to a symmetric `out`."""
    n_rows, n_columns = matrix.shape
    if matrix.size * n_columns <= 2 * TUNING.products_between_polls:
        out += matrix.T @ matrix
        threads.poll_now()
    elif n_rows > n_columns:
        for half in _halves(n_rows):
            add_gram(out, matrix[half], threads)
    else:
        first, second = _halves(n_columns)
        add_gram(out[first, first], matrix[:, first], threads)
        add_gram(out[second, second], matrix[:, second], threads)
        _add_product(out[first, second], matrix[:, first].T, matrix[:, second], threads)
        out[second, first] = out[first, second].T


def solve_triangular(triangle: Floats, right: Floats, *, lower: bool = False) -> Floats:
    """For a vector or a matrix on the right."""
    size = len(triangle)
    if right.size == 0:
        return right.copy()
    if right.ndim == 1 or size == 1 or size * right.size <= 2 * TUNING.products_between_polls:
        return linalg.solve_triangular(triangle, right, lower=lower)
    first, second = _halves(size) if lower else _halves(size)[::-1]
    out = np.empty(right.shape)
    out[first] = solve_triangular(triangle[first, first], right[first], lower=lower)
    rest = right[second] - product(triangle[second, first], out[first])
    out[second] = solve_triangular(triangle[second, second], rest, lower=lower)
    return out


def cholesky(matrix: Floats) -> Floats | None:
    """The upper triangle whose Gram this is, or None if it is not positive definite."""
    if len(matrix) ** 3 <= 6 * TUNING.products_between_polls:
        factor, failed = lapack.dpotrf(matrix)
        return None if failed else factor
    first, second = _halves(len(matrix))
    if (top := cholesky(matrix[first, first])) is None:
        return None
    beside = solve_triangular(top.T, matrix[first, second], lower=True)
    if (bottom := cholesky(matrix[second, second] - gram(beside))) is None:
        return None
    return np.block([[top, beside], [np.zeros_like(beside.T), bottom]])


def qr_triangle(matrix: Floats) -> Floats:
    """The R of a QR decomposition, with as many rows as the matrix's shorter side."""
    scratch = np.array(matrix, np.float64, order="F")
    _core.triangulate(scratch, polling_threads())
    return np.triu(scratch[: scratch.shape[1]])


def absorb_rows(triangle: Floats, band: Floats) -> None:
    """Make `triangle` the R of itself with `band` below it. This overwrites the band."""
    size = len(triangle)
    threads = polling_threads()
    width = max(int(TUNING.products_between_polls / 2 / band.size) // 32 * 32, 32)
    n_reflections = 16 if size < 500 else 32  # So many at once are the quickest.
    for start in range(0, size, width):
        own, rest = slice(start, start + width), slice(start + width, size)
        triangle[own, own], vectors, factors, _ = lapack.dtpqrt(
            0, min(size - start, n_reflections), triangle[own, own], band[:, own], 1, 1
        )
        if rest.start < size:
            triangle[own, rest], band[:, rest], _ = lapack.dtpmqrt(
                0, vectors, factors, triangle[own, rest], band[:, rest], "L", "T", 1, 1
            )
        threads.poll(vectors.size * (size - start) / 2)


def eigh(matrix: Floats) -> tuple[Floats, Floats]:
    """A symmetric matrix's eigenvalues, in increasing order, and its eigenvectors as columns."""
    vectors = np.array(matrix.T, np.float64, order="F")
    return _core.eigen_in_place(vectors, polling_threads()), vectors


def svd(matrix: Floats, least: float) -> tuple[Floats, Floats, Floats]:
    """The singular values above `least`, in decreasing order, between their left and right vectors
    as columns. The matrix must be of a size whose squares neither overflow nor underflow."""
    if matrix.size * min(matrix.shape) <= TUNING.products_between_polls / 10:
        left, sizes, right = np.linalg.svd(matrix, full_matrices=False)
        rank = np.count_nonzero(sizes > least)
        return left[:, :rank], sizes[:rank], right[:rank].T
    # A Gram resolves only its larger eigenvalues. So take those, and decompose what is left.
    squares, right = eigh(gram(matrix))
    n_small = np.count_nonzero(squares <= max(_RESOLVED * squares[-1], least**2))
    rotated = product(matrix, right)
    sizes = np.linalg.norm(rotated[:, n_small:], axis=0)
    left = rotated[:, n_small:] / sizes
    small = rotated[:, :n_small]
    if n_small and _RESOLVED * squares[-1] > least**2:
        for _ in range(2):  # Once would leave rounding error along the larger directions.
            small -= product(left, product(left.T, small))
        later_left, later_sizes, later_right = svd(small, least)
        left = np.hstack([left, later_left])
        sizes = np.concatenate([sizes, later_sizes])
        right = np.hstack([right[:, n_small:], product(right[:, :n_small], later_right)])
    else:
        right = right[:, n_small:]
    order = np.argsort(-sizes)
    return left[:, order], sizes[order], right[:, order]


def _halves(size: int) -> tuple[slice, slice]:
    return slice(size // 2), slice(size // 2, size)
