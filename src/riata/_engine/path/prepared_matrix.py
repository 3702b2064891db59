"""What the fits that read rows need of X alone, whatever the response."""

from typing import NamedTuple

import numpy as np
from scipy import sparse

from ... import _core
from ..._core.tuning import TUNING
from ..._data.matrix import native_matrix, sparse_shift, subtract_from_sparse, summarise
from ..._support.types import Bools, Floats, Matrix


class PreparedMatrix:
    """X as the core reads it, and the quantized copy that can spare most passes over it."""

    def __init__(self, X: Matrix, n_outputs: int, threads: _core.Threads) -> None:
        self.X = X = _sparse_if_quicker(X, threads)
        self._n_outputs = n_outputs
        self._reads_rows = n_outputs == 1 and sparse.issparse(X) and _core.ShortRowMatrix.suits(X)
        self.native = self._native(X)
        self.originals = self.native.originals()
        self.quantized: _core.QuantizedMatrix | None = None

    def _native(self, X: Matrix) -> _core.Matrix:
        return _core.ShortRowMatrix(X) if self._reads_rows else native_matrix(X)

    def quantize(
        self, centre: Floats, n_fits: int, takes_newton_steps: bool, threads: _core.Threads
    ) -> None:
        """Make the copy, if one pays over this many fits."""
        if n_fits < TUNING.min_fits_to_quantize or self.X.size < TUNING.min_entries_to_quantize:
            return
        n_rows, n_columns = self.X.shape
        is_wide = n_rows < TUNING.max_rows_per_column_for_int8 * n_columns
        if sparse.issparse(self.X):
            if is_wide and self._n_outputs == 1:  # Several outputs share each read of X itself.
                self.quantized = _core.Float32SparseMatrix(self.native)
            return
        # One of 16 bits pays where Newton's passes read much of X. Of float32, it would be half.
        if (
            takes_newton_steps
            and n_fits >= TUNING.min_fits_for_int16
            and n_columns >= TUNING.min_columns_for_int16
            and n_columns < TUNING.max_columns_per_row_for_int16 * n_rows
            and self.X.itemsize == 8
        ):
            self.quantized = _core.Int16Matrix(self.native, centre, threads)
        elif is_wide and n_rows <= TUNING.max_rows_for_int8:
            self.quantized = _core.Int8Matrix(self.native, centre, threads)

    def columns_under(
        self, weights: Floats, centred: bool, threads: _core.Threads
    ) -> WeightedColumns:
        """This checks X's values."""
        mean, variance, constant = summarise(self.X, weights, threads)
        matrix = self.native
        shift = np.zeros(len(mean))
        if sparse.issparse(self.X):
            shift = sparse_shift(np.where(constant, 0, mean), variance)
        if shift.any():
            shifted = self._native(subtract_from_sparse(self.X, shift))
            offset, variance, _ = shifted.summarise(weights, threads)
            mean = shift + offset
            matrix = shifted if centred else matrix
        return WeightedColumns(
            mean=mean, variance=variance, constant=constant, matrix=matrix, shift=shift * centred
        )

    def copy_of(self, matrix: _core.Matrix) -> _core.QuantizedMatrix | None:
        """A shifted matrix has no quantized copy."""
        return self.quantized if matrix is self.native else None


def _sparse_if_quicker(X: Matrix, threads: _core.Threads) -> Matrix:
    """A copy of a dense X that is mostly zeros, as dummies are, if it is large enough to gain."""
    if sparse.issparse(X) or X.size < TUNING.min_entries_to_make_sparse:
        return X
    side = TUNING.side_of_density_sample
    sample = X[:: len(X) // side + 1, :: X.shape[1] // side + 1]
    if np.count_nonzero(sample) > TUNING.max_density_to_make_sparse * sample.size:
        return X
    # The sample may have missed a dense part, so the copy is given up if it grows too large.
    found = _core.DenseMatrix(X).compressed(2 * TUNING.max_density_to_make_sparse * X.size, threads)
    return X if found is None else found


class WeightedColumns(NamedTuple):
    """X's columns under one fit's weights."""

    mean: Floats
    variance: Floats
    constant: Bools
    matrix: _core.Matrix  # It holds X less `shift`.
    shift: Floats  # It is not zero for a sparse column that implicit centring would rob of digits.
