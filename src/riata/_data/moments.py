"""Weighted means and covariances of [X, y], for all the rows or for any fold's training rows.

One pass gives each fold's sums of products about a common shift. Sums add and subtract, so they
give every training set's moments too. Where that would cancel too many digits, the set's own
rows are read again about their own means.
"""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from .. import _core
from .._core.tuning import TUNING
from .._support.types import Bools, Floats, Ints, Matrix
from .dataset import Dataset
from .matrix import as_matrix, native_matrix, require_finite, sparse_shift, subtract_from_sparse
from .numbers import normalised

_MOST_CANCELLATION = 256


class Moments(NamedTuple):
    """The last column is the response, less the offset."""

    mean: Floats
    covariance: Floats
    constant: Bools


class MomentSums:
    """Sums of products of [X - shift, y - shift, 1], under the data's normalised weights."""

    def __init__(self, data: Dataset, parts: Sequence[Ints], threads: _core.Threads) -> None:
        """`parts`, if there are any, share out the rows, and their sums are kept."""
        self.X = data.X
        self.weights = normalised(data.weights)
        self.y = data.target
        self._rows = np.flatnonzero(self.weights).astype(np.intc)
        with np.errstate(all="ignore"):
            self.shift = self._pilot(threads)
            self._reader = _Reader(self.X, self.y, self.shift)
            if parts:
                self.parts = self._reader.sums(parts, self.weights, threads)
                self.total = self.parts.sum(axis=0)
            else:
                self.total = self._reader.total(self._rows, self.weights, threads)

    def of_rows(self, rows: Ints, threads: _core.Threads) -> Floats:
        return self._reader.total(rows, self.weights, threads)

    def moments(self, sums: Floats | None, weights: Floats, threads: _core.Threads) -> Moments:
        """The moments under `weights`, from their `sums` if those are known and precise enough."""
        with np.errstate(all="ignore"):
            if sums is None:
                return self._reread(normalised(weights), threads)
            offset, covariance = _centred(sums)
            mean = self.shift + offset
            constant = np.zeros(len(offset), np.bool_)
            retained = covariance.diagonal() * (sums[-1, -1] * _MOST_CANCELLATION)
            sound = retained > self.total.diagonal()[:-1]
            if sound.all() and sums[-1, -1] * _MOST_CANCELLATION > 1:
                return Moments(mean, covariance, constant)
            weights = normalised(weights)
            doubtful = np.flatnonzero(~sound)
            mean[doubtful], _, constant[doubtful] = self._summarise(doubtful, weights, threads)
            if constant[doubtful].all() and sums[-1, -1] * _MOST_CANCELLATION > 1:
                return _without_constants(mean, covariance, constant)
            return self._reread(weights, threads)

    def _pilot(self, threads: _core.Threads) -> Floats:
        sample = self._rows[:: max(1, len(self._rows) // TUNING.pilot_rows)]
        if isinstance(self.X, np.ndarray):
            shift = self.X[sample].sum(axis=0, dtype=np.float64) / len(sample)
        else:
            shift = sparse_shift(*native_matrix(self.X).summarise(self.weights, threads)[:2])
        return np.concatenate([shift, [self.y[sample].sum() / len(sample)]])

    def _summarise(
        self, columns: Ints, weights: Floats, threads: _core.Threads
    ) -> tuple[Floats, Floats, Bools]:
        p = self.X.shape[1]
        own = columns[columns < p]
        matrices = [self.X if len(own) == p else self.X[:, own]] if len(own) else []
        matrices += [self.y] if len(own) < len(columns) else []
        summaries = [native_matrix(as_matrix(b)).summarise(weights, threads) for b in matrices]
        if not summaries:
            return np.empty(0), np.empty(0), np.empty(0, np.bool_)
        mean, variance, constant = map(np.concatenate, zip(*summaries, strict=True))
        if not np.isfinite(mean).all():
            require_finite(self.X)
        return mean, variance, constant

    def _reread(self, weights: Floats, threads: _core.Threads) -> Moments:
        shift, variance, constant = self._summarise(np.arange(len(self.shift)), weights, threads)
        mean = shift.copy()
        if not isinstance(self.X, np.ndarray):
            shift[:-1] = sparse_shift(shift[:-1], variance[:-1])
        rows = np.flatnonzero(weights).astype(np.intc)
        _, covariance = _centred(_Reader(self.X, self.y, shift).total(rows, weights, threads))
        return _without_constants(mean, covariance, constant)


class _Reader:
    def __init__(self, X: Matrix, y: Floats, shift: Floats) -> None:
        self.response = (y - shift[-1])[:, None]
        self.shift = shift[:-1]
        self.is_dense = isinstance(X, np.ndarray)
        if not self.is_dense:
            X = subtract_from_sparse(X, self.shift)
            self.shift = np.zeros_like(self.shift)
        self.matrix = native_matrix(X)

    def sums(self, parts: Sequence[Ints], weights: Floats, threads: _core.Threads) -> Floats:
        bounds = np.array([0, *map(len, parts)], np.intp).cumsum()
        rows = np.concatenate(parts)
        return self.matrix.moments(rows, bounds, weights, self.response, self.shift, threads)

    def total(self, rows: Ints, weights: Floats, threads: _core.Threads) -> Floats:
        n_parts = (
            min(threads.size, 1 + len(rows) // (2 * len(self.shift) + 1)) if self.is_dense else 1
        )
        if n_parts == 1:
            return self.sums([rows], weights, threads)[0]
        return self.sums(np.array_split(rows, n_parts), weights, threads).sum(axis=0)


def _centred(sums: Floats) -> tuple[Floats, Floats]:
    offset = sums[-1, :-1] / sums[-1, -1]
    covariance = np.multiply.outer(offset, -sums[-1, :-1])
    covariance += sums[:-1, :-1]
    covariance /= sums[-1, -1]
    return offset, covariance


def _without_constants(mean: Floats, covariance: Floats, constant: Bools) -> Moments:
    covariance[constant] = covariance[:, constant] = 0
    return Moments(mean, covariance, constant)
