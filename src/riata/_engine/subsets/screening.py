"""Forward search's shortlist, found by passes over X as it is: for p >> n, and sparse X."""

from dataclasses import replace

import numpy as np

from ..._core.tuning import TUNING
from ..._data.dataset import Dataset, centred_response
from ..._data.matrix import densified
from ..._data.numbers import normalised
from ..._data.qr import DEPENDENT
from ..._data.scaling import standardise
from ..._support.deadline import Deadline
from ..._support.types import Ints
from ...families import Family

_ROUNDING = 1e-12  # A residual below this share of the response is rounding error.


def forward_shortlist(
    data: Dataset, family: Family, forced: Ints, max_size: int, n_best: int, deadline: Deadline
) -> Ints:
    """The columns that forward search takes, in order, and the next best at each step.

    Each step costs one product with X, which updates every column's gain. Those lose digits as
    they shrink, so the leaders' are found again exactly before one is taken.
    """
    data = _linearised(data, family)
    design, _ = standardise(data, np.arange(data.X.shape[1]))
    X = data.X.astype(np.float64, copy=False)
    live = design.columns
    weights = normalised(data.weights)
    root = np.sqrt(weights)
    least = design.least(DEPENDENT)[int(design.intercept) :]
    residual = root * centred_response(data, weights)[0]
    basis = root[None, :] if design.intercept else np.empty((0, len(root)))

    def products(vectors: np.ndarray) -> np.ndarray:  # The basis holds the centring.
        return ((vectors * root) @ X)[:, live] / design.scale

    def leftover(place: int) -> np.ndarray:
        column = X[:, [live[place]]]
        column = densified(column)[:, 0]
        column = root * (column - design.centre[place]) / design.scale[place]
        for _ in range(2):
            column -= (basis @ column) @ basis
        return column

    squares = np.ones(len(live))
    pulls = products(residual[None, :])[0]
    waiting = np.flatnonzero(np.isin(live, forced)).tolist()
    shortlist = forced.tolist()
    is_open = np.ones(len(live), np.bool_)
    exact_fit = _ROUNDING**2 * (residual @ residual)
    n_read = 0
    while is_open.any() and (waiting or len(basis) - design.intercept < max_size):
        gains = np.where(is_open, pulls**2 / np.maximum(squares, 1e-13), -1)
        exact: dict[int, np.ndarray] = {}
        while True:
            leaders = waiting[:1] or np.argpartition(-gains, min(n_best, len(gains)) - 1)[:n_best]
            if not (unchecked := [j for j in leaders if j not in exact and gains[j] >= 0]):
                break
            # After an exact fit the gains are rounding error, and checking them would never end.
            if len(exact) > n_best + TUNING.extra_columns_checked and (
                residual @ residual <= exact_fit or deadline.has_passed()
            ):
                leaders = sorted(exact, key=gains.__getitem__)[-n_best:]
                break
            for j in unchecked:
                exact[j] = leftover(j)
                squares[j], pulls[j] = exact[j] @ exact[j], exact[j] @ residual
                is_open[j] = squares[j] > least[j] ** 2
                gains[j] = pulls[j] ** 2 / squares[j] if is_open[j] else -1
        best = max(leaders, key=gains.__getitem__)
        waiting = waiting[1:]
        shortlist += [live[j] for j in leaders if is_open[j]]
        if is_open[best]:
            is_open[best] = False
            direction = exact[best] / np.sqrt(squares[best])
            basis = np.concatenate([basis, direction[None, :]])
            residual -= (direction @ residual) * direction
            along, pulls = products(np.array([direction, residual]))
            squares -= along**2
            if len(basis) == np.count_nonzero(weights):
                break
        n_read += data.n_entries + basis.size + len(live)
        if n_read > TUNING.entries_read_regardless and deadline.has_passed():
            if waiting:  # No column has been chosen yet, so take the likeliest.
                gains[np.isin(live, forced)] = -1
                shortlist.append(live[gains.argmax()])
            break
    return np.array(list(dict.fromkeys(shortlist)), np.intp)


def _linearised(data: Dataset, family: Family) -> Dataset:
    """With the null model's residual as the response, so that least squares ranks by score."""
    if family.is_least_squares:
        return data
    weights = normalised(data.weights)
    loss = family.native_loss(data.y, weights, data.offset)
    eta = np.full(len(weights), loss.first_intercepts[0] * data.spec.intercept)
    residual = loss.derivatives(eta if data.offset is None else eta + data.offset)[1]
    is_usable = (weights > 0) & np.isfinite(residual)
    response = np.divide(residual, weights, out=np.zeros(len(weights)), where=is_usable)
    return replace(data, y=response, offset=None)
