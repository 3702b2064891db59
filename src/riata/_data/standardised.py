"""Products of the standardised columns with many vectors at once."""

from collections.abc import Iterator

import numpy as np
from scipy import sparse

from .._core import Threads
from .._core.tuning import TUNING
from .._support.linalg import add_gram, product
from .._support.threads import map_in_threads
from .._support.types import Floats, Matrix
from .matrix import sparse_shift, subtract_from_sparse


class Standardised:
    """Z = (X - centre) * inverse, which is never formed whole."""

    def __init__(self, X: Matrix, centre: Floats, inverse: Floats) -> None:
        if sparse.issparse(X):
            shift = sparse_shift(centre * inverse, 1.0) / np.where(inverse > 0, inverse, 1)
            X = subtract_from_sparse(X, shift)
            centre = centre - shift
        self.X = X
        self.centre = centre
        self.inverse = inverse

    def dots(self, vectors: Floats, threads: Threads) -> Floats:
        """vectors @ Z"""
        if sparse.issparse(self.X):
            step = max(
                int(TUNING.sparse_products_between_polls / (self.X.nnz + 1)),
                TUNING.min_vectors_per_batch,
            )
            raw = np.vstack([vectors[i : i + step] @ self.X for i in range(0, len(vectors), step)])
            return (raw - np.outer(vectors.sum(axis=1), self.centre)) * self.inverse
        out = np.empty((len(vectors), len(self.centre)))

        def fill(part: int, own: Threads) -> None:
            for columns, batch in self._centred_batches(
                part, threads.size, own, TUNING.min_columns_for_dots
            ):
                out[:, columns] = product(vectors, batch, own) * self.inverse[columns]

        map_in_threads(fill, range(threads.size), threads.size, threads)
        return out

    def row_products(self, threads: Threads) -> Floats:
        """Z Z'"""
        if sparse.issparse(self.X):
            scaled, means = self.X * self.inverse, self.centre * self.inverse
            across = scaled @ means - means @ means / 2
            return _sparse_row_products(scaled) - across - across[:, None]

        def add_up(part: int, own: Threads) -> Floats:
            total = np.zeros((len(self.X),) * 2)
            for columns, batch in self._centred_batches(
                part, threads.size, own, TUNING.min_columns_for_gram
            ):
                batch *= self.inverse[columns]
                add_gram(total, batch.T, own)
            return total

        total, *others = map_in_threads(add_up, range(threads.size), threads.size, threads)
        for other in others:
            total += other
        return total

    def _centred_batches(
        self, part: int, n_parts: int, threads: Threads, least: int
    ) -> Iterator[tuple[slice, Floats]]:
        n_rows, n_columns = self.X.shape
        width = max(least, TUNING.python_band_entries // n_rows)
        for start in range(part * width, n_columns, n_parts * width):
            threads.poll_now()
            columns = slice(start, start + width)
            yield columns, self.X[:, columns] - self.centre[columns]


def _sparse_row_products(X: Matrix) -> Floats:
    rows = sparse.csr_array(X)
    columns = sparse.csr_array(X.T)
    n_rows = X.shape[0]
    n_products = np.square(np.diff(columns.indptr), dtype=float).sum()
    step = max(int(n_rows * TUNING.sparse_products_between_polls / (n_products + 1)), 1)
    out = np.empty((n_rows, n_rows))
    for start in range(0, n_rows, step):
        out[start : start + step] = (rows[start : start + step] @ columns).toarray()
    return out
