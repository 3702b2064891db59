"""The design matrix, in the forms that the compiled core reads."""

from typing import Any

import numpy as np
from scipy import sparse

from .. import _core
from .._core.tuning import TUNING
from .._support.memory import require_memory
from .._support.types import Bools, Floats, Ints, Matrix
from .numbers import as_reals

MAX_SIDE = 2**31 - 2**16  # The core, like BLAS, numbers rows and columns in 32 bits.


def as_matrix(X: Any, n_columns: int = 1) -> Matrix:
    """Check all but the values, copying only what the core cannot read in place.

    A vector is one row if `n_columns` says so, and otherwise one column.
    """
    if not sparse.issparse(X):
        X = as_reals("X", X)
    if X.ndim == 1:
        X = X.reshape((-1, 1) if n_columns == 1 else (1, -1))
    if X.ndim != 2:
        raise ValueError(f"X must have two dimensions, but its shape is {X.shape}")
    if max(X.shape) > MAX_SIDE:
        raise ValueError(f"X may have at most {MAX_SIDE} rows or columns, not {max(X.shape)}")
    if sparse.issparse(X):  # Its shape may be vast at no cost to its maker.
        require_room(X.shape[0], X.shape[1], 1)
        return _canonical_csc(X)
    return _float_array(X)


def require_room(n_rows: int, n_columns: int, n_outputs: int) -> None:
    """For the vectors that any fit keeps."""
    if max(n_rows, n_columns) * n_outputs > MAX_SIDE:
        raise ValueError(
            f"X's rows or columns times y's {n_outputs} outputs may be at most {MAX_SIDE}"
        )
    require_memory((60 * n_rows + 200 * n_columns) * n_outputs, f"X of shape {(n_rows, n_columns)}")


def _float_array(X: Matrix) -> Matrix:
    # float32 holds the narrow types exactly.
    fits_float32 = X.itemsize <= 2 or (X.dtype.kind == "f" and X.itemsize == 4)
    X = X.astype(np.float32 if fits_float32 else np.float64, copy=False)
    (down, across), (n, p) = X.strides, X.shape
    readable = (down == X.itemsize and across >= down * n) or (
        across == X.itemsize and down >= across * p
    )
    return X if readable and X.flags.aligned else np.array(X, order="F" if down < across else "C")


def _canonical_csc(X: Any) -> Matrix:
    if X.dtype.kind not in "biuf":
        raise ValueError(f"X must hold real numbers, not {X.dtype}")
    try:
        # A new object wraps the same arrays, since checking may rebind them and flags may be stale.
        if X.format in ("csc", "csr", "bsr"):
            X = type(X)((X.data, X.indices, X.indptr), shape=X.shape)
            X.check_format(full_check=True)
            if (np.diff(X.indptr) < 0).any():
                raise ValueError("indptr must not decrease")
        elif X.format == "coo":
            X = sparse.coo_array((X.data, X.coords), shape=X.shape)
        elif X.format == "dia":
            X = sparse.dia_array((X.data, X.offsets), shape=X.shape)
        elif X.format == "lil":
            if list(map(len, X.rows)) != list(map(len, X.data)) or len(X.rows) != X.shape[0]:
                raise ValueError("its rows and its data differ in length")
            X = X.tocsr()
            X.check_format(full_check=True)
    except ValueError as error:
        raise ValueError(f"X is a malformed sparse matrix: {error}") from error
    csc = sparse.csc_array(X)
    if not csc.has_canonical_format:
        csc = csc.copy()
        csc.sum_duplicates()
    return csc.astype(np.float64, copy=False)


def require_finite(X: Matrix, rows: Ints | None = None, columns: Ints | None = None) -> None:
    """Look at these rows or these columns, or at all of them."""
    part = X if columns is None else X[:, columns]
    if _is_finite(part if rows is None or sparse.issparse(X) else part[rows]):
        return
    if sparse.issparse(X):
        entries = part.tocoo()
        bad = ~np.isfinite(entries.data)
        row, column = min(zip(entries.row[bad], entries.col[bad], strict=True))
    else:
        row, column = np.unravel_index(np.argmin(np.isfinite(part)), part.shape)
    column = column if columns is None else columns[column]
    raise ValueError(f"X is not finite: row {row}, column {column} is {X[row, column]}")


def _is_finite(X: Matrix) -> bool:
    values = X.data if sparse.issparse(X) else X
    with np.errstate(all="ignore"):
        return bool(np.isfinite(values.sum()) or np.isfinite(values).all())


def finite_in(X: Matrix, columns: Ints) -> Matrix:
    """A finite matrix with these columns of X: X itself, or one with zeros in the others."""
    if _is_finite(X):
        return X
    require_finite(X, columns=columns)
    return among_zeros(X[:, columns], columns, X.shape[1])


def is_best_dense(shape: tuple[int, int], n_per_row: int, n_written: int) -> bool:
    """For a design with so many entries in each row, of which only some are to be written.

    A column that is never written takes no real memory, so many such are cheaper than indices.
    """
    most = min(
        TUNING.max_dense_columns_per_entry * n_per_row,
        TUNING.max_dense_columns_per_written * n_written,
    )
    return shape[1] <= most or shape[0] * shape[1] <= TUNING.max_entries_always_dense


def among_zeros(part: Matrix, columns: Ints, n_columns: int) -> Matrix:
    """A matrix whose `columns` are those of `part`, and whose others are zero."""
    shape = part.shape[0], n_columns
    if not sparse.issparse(part) and is_best_dense(shape, n_columns, len(columns)):
        matrix = np.zeros(shape, part.dtype, order="F")
        matrix[:, columns] = part
        return matrix
    order = np.argsort(columns)
    part = sparse.csc_array(part, dtype=np.float64)[:, order]
    starts = part.indptr[np.searchsorted(columns[order], np.arange(n_columns + 1))]
    return sparse.csc_array((part.data, part.indices, starts), shape)


def densified(X: Matrix) -> Matrix:
    """X as an array, which is X itself unless that is sparse."""
    return X.toarray() if sparse.issparse(X) else X


def native_matrix(X: Matrix) -> _core.Matrix:
    return _core.DenseMatrix(X) if isinstance(X, np.ndarray) else _core.SparseMatrix(X)


def summarise(X: Matrix, weights: Floats, threads: _core.Threads) -> tuple[Floats, Floats, Bools]:
    """Each column's mean and variance, and whether it is constant. This checks X's values."""
    with np.errstate(all="ignore"):
        mean, variance, constant = native_matrix(X).summarise(weights, threads)
    if not np.isfinite(mean).all():
        require_finite(X)
    return mean, variance, constant


def sparse_shift(mean: Floats, variance: Floats | float) -> Floats:
    """What to subtract from the columns that implicit centring would rob of their digits.

    Such a column has few zeros, so subtracting costs it little of its sparsity.
    """
    return np.where(np.abs(mean) > 8 * np.sqrt(variance), mean, 0.0)


def subtract_from_sparse(X: Matrix, shift: Floats) -> Matrix:
    if not shift.any():
        return X
    ones = sparse.csc_array(np.ones((X.shape[0], 1)))
    return as_matrix(X - ones @ sparse.csc_array(shift[None, :]))


def linear_predictor(
    matrix: _core.Matrix,
    rows: Ints,
    columns: Ints,
    centre: Floats,
    coefs: Floats,
    threads: _core.Threads,
) -> Floats:
    """coefs @ (X - centre)[rows, columns].T, in float64, without copying X."""
    shape = *coefs.shape[:-1], len(rows)
    if coefs.size == 0 or len(rows) == 0:
        return np.zeros(shape)
    flat = np.ascontiguousarray(coefs.reshape(-1, len(columns)))
    return matrix.times(rows, columns, centre, flat, threads).reshape(shape)
