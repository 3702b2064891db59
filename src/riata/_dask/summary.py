"""Centred moments of some rows, which merge without cancellation (Chan, Golub and LeVeque)."""

from dataclasses import replace
from typing import NamedTuple

import numpy as np

from .._core import Threads
from .._data.dataset import Dataset
from .._data.moments import MomentSums
from .._data.numbers import normalised, weighted_mean
from .._data.qr import ScaledColumns, square_triangle
from .._data.row_source import Scatter
from .._support.types import Bools, Floats
from ..families import Family


class Summary(NamedTuple):
    """Of X, and in a last column of y less its offset if the family is Gaussian."""

    kind: Scatter
    n_rows: int  # It counts those of positive weight.
    weight: float
    likelihood: float  # It is the family's `likelihood_constant`.
    outcome: Floats  # It holds the means of y and of the offset, as (2, K).
    mean: Floats
    scatter: Floats
    constant: Bools

    @classmethod
    def of(cls, data: Dataset, rows: Bools, family: Family, kind: Scatter) -> Summary:
        if not rows.all():
            data = data.only(np.flatnonzero(rows))
        shares = normalised(data.weights)
        threads = Threads()
        offset = 0 * data.y if data.offset is None else data.offset
        outcome = np.array([weighted_mean(v, shares) for v in (data.y, offset)]).reshape(2, -1)
        totals = data.n_weighted, data.total_weight, family.likelihood_constant(data), outcome
        if not family.is_least_squares:
            data = replace(data, y=np.zeros(len(shares)), offset=None)
        if kind == "covariance":
            sums = MomentSums(data, [], threads)
            return cls(kind, *totals, *sums.moments(sums.total, data.weights, threads))
        origin = weighted_mean(np.where(shares > 0, data.target, 0), shares)
        response = np.where(shares > 0, data.target - origin, 0)
        mean, variance, constant = data.column_moments()
        scatter = np.append(variance, 0)
        if kind == "root":
            design = ScaledColumns(data.X, np.arange(len(mean)), mean, np.ones(len(mean)), True)
            scatter = design.triangle(shares, response)[1:, 1:]
        return cls(
            kind, *totals, np.append(mean, origin), scatter, np.append(constant, not response.any())
        )

    @property
    def variance(self) -> Floats:
        if self.kind == "root":
            return np.einsum("ij,ij->j", self.scatter, self.scatter)
        return self.scatter.diagonal() if self.kind == "covariance" else self.scatter

    @property
    def covariance(self) -> Floats:
        return self.scatter.T @ self.scatter if self.kind == "root" else self.scatter.copy()

    def squared_errors(self, centre: Floats, coefs: Floats, intercepts: Floats) -> Floats:
        """From a root: the mean squared error of fits to the columns less `centre`."""
        bias = self.mean[-1] - intercepts - coefs @ (self.mean[:-1] - centre)
        return bias**2 + np.sum((coefs @ self.scatter[:, :-1].T - self.scatter[:, -1]) ** 2, axis=1)


def merge(*parts: Summary) -> Summary:
    if len(parts) == 1:
        return parts[0]
    kind, n_rows, weights, likelihoods, outcomes, means, scatters, constants = zip(
        *parts, strict=True
    )
    shares = normalised(np.array(weights))
    with np.errstate(all="ignore"):  # Scales that are out of range are refused later.
        mean = weighted_mean(np.array(means), shares)
        apart = (np.array(means) - mean) * np.sqrt(shares)[:, None]
        if kind[0] == "root":
            roots = [root * np.sqrt(share) for root, share in zip(scatters, shares, strict=True)]
            scatter = square_triangle(np.concatenate([*roots, apart]))
        else:
            scatter = apart.T @ apart if kind[0] == "covariance" else (apart**2).sum(axis=0)
            for own, share in zip(scatters, shares, strict=True):
                scatter += share * own
    outcome = weighted_mean(np.reshape(outcomes, (len(parts), -1)), shares).reshape(2, -1)
    constant = np.all(constants, axis=0) & (np.array(means) == mean).all(axis=0)
    return Summary(
        kind=kind[0],
        n_rows=sum(n_rows),
        weight=sum(weights),
        likelihood=sum(likelihoods),
        outcome=outcome,
        mean=mean,
        scatter=scatter,
        constant=constant,
    )
