from dataclasses import dataclass
from typing import Any, Literal

import numpy as np

from .. import _core
from .._data.dataset import Dataset, Response
from .._data.labels import as_labels
from .._data.numbers import as_array, normalised, row_matrix
from .._support.arguments import choice
from .._support.caller import warn
from .._support.types import Floats, Ints, Labels
from ._base import Family

# A checked response has these columns. The last two number the distinct event times by stratum: a
# row is at risk after BEFORE and up to LAST, as the compiled loss has it.
START, STOP, EVENT, STRATUM, BEFORE, LAST = range(6)
# Times are tied if they differ by no more than the first of these shares of their size, as in R's
# survival, or near zero by the second share of a typical time.
_TIE_TOLERANCE, _ZERO_TOLERANCE = 1.5e-8, 1e-13


@dataclass(frozen=True)
class Cox(Family):
    """Proportional hazards. y has the columns (time, event), or (start, stop, event).

    `ties` is "efron" or "breslow". There is no intercept, and the "response" is the relative risk.

    >>> times = np.c_[np.exp(-y), np.ones(100)]
    >>> model = riata.fit_path(X, times, family="cox").at(0.1)
    >>> model.survival(X[:5], times=[1, 2, 3]).shape
    (5, 3)
    """

    ties: Literal["efron", "breslow"] = "efron"
    name = "cox"
    measures = ("deviance", "concordance")
    no_minimum = "every event can be ranked first among those at risk"
    partly_no_minimum = "some rows can be ranked above or below all the others at risk"
    ignores_shift = True
    has_risk_sets = True

    def __post_init__(self) -> None:
        choice("ties", self.ties, ("efron", "breslow"))

    def stop_rule(self, n_outputs: int) -> tuple[int, float, float]:
        return 4, 0.0, 1e-3

    def read_response(self, y: Any, weights: Floats) -> Response:
        response = self.read_held_out(y, weights, None)
        if not weights @ response.y[:, EVENT]:
            warn("y has no events, so every coefficient is 0")
        return response

    def read_held_out(self, y: Any, weights: Floats, classes: Labels | None) -> Response:
        given = as_array("y", y)
        if given.dtype.names:  # scikit-survival has it so, with a boolean field as the event.
            fields = sorted(given.dtype.names, key=lambda field: given.dtype[field].kind == "b")
            given = np.column_stack([given[field] for field in fields])
        if given.ndim != 2 or given.shape[1] not in (2, 3):
            raise ValueError(
                "y must have the columns (time, event) or (start, stop, event), "
                f"but its shape is {given.shape}"
            )
        table = np.zeros((len(weights), 6))
        table[:, START] = -np.inf
        table[:, 3 - given.shape[1] : 3] = row_matrix("y", given, len(weights), given.shape[1])
        if (bad := ~np.isin(table[:, EVENT], (0, 1))).any():
            raise ValueError(
                f"y's last column must be 1 for an event or else 0, unlike row {bad.argmax()}"
            )
        times = table[:, 3 - given.shape[1] : EVENT]
        times[weights > 0] = _with_near_ties_joined(times[weights > 0])
        if (bad := table[:, START] >= table[:, STOP]).any():
            raise ValueError(f"y's start must come before its stop, unlike row {bad.argmax()}")
        return Response(table, weights)

    def stratify(self, response: Response, strata: Any) -> Response:
        y = response.y
        levels = None
        if strata is not None:
            levels, y[:, STRATUM] = as_labels("strata", strata, len(y))
        # One sort ranks every time; a stratum and a rank then make one key.
        times, ranks = np.unique(y[:, [START, STOP]], return_inverse=True)
        origin = y[:, STRATUM].astype(np.int64) * len(times)
        keys = origin[:, None] + ranks.reshape(len(y), 2)
        instants = np.unique(keys[y[:, EVENT] == 1, 1])
        places = np.searchsorted(instants, keys, "right") - 1
        reached = (places >= np.searchsorted(instants, origin)[:, None]) & (
            places[:, :1] < places[:, 1:]
        )
        y[:, [BEFORE, LAST]] = np.where(reached, places, -1)
        return response._replace(strata=levels)

    def instants(self, y: Floats) -> Floats:
        """The stratum and time of each distinct event time, in order."""
        events = y[y[:, EVENT] == 1]
        table = np.empty((int(y[:, LAST].max()) + 1, 2))
        table[events[:, LAST].astype(np.intp)] = events[:, [STRATUM, STOP]]
        return table

    def native_loss(self, y: Floats, weights: Floats, offset: Floats | None) -> _core.CoxLoss:
        opens = (np.diff(self.instants(y)[:, 0], prepend=-1) != 0).astype(np.intc)
        before = y[:, BEFORE].astype(np.intc)
        last = y[:, LAST].astype(np.intc)
        return _core.CoxLoss(
            y[:, EVENT].copy(), weights, offset, before, last, opens, self.ties == "efron"
        )

    def mean(self, eta: Floats) -> Floats:
        with np.errstate(over="ignore"):
            return np.exp(eta)

    def link_of_predictions(self, means: Any) -> Any:
        """Any score will do to rank risks by."""
        return means

    def sample_size(self, data: Dataset) -> float:
        """The number of events, which is what a partial likelihood learns from (Volinsky and
        Raftery 2000)."""
        counts = data.weights if data.weights_count_rows else data.weights > 0
        return max(float(counts @ data.y[:, EVENT]), 1.0)

    def likelihood_constant(self, data: Dataset) -> float:
        return -self.native_loss(data.y, data.weights, None).saturated_loss

    def deviances(self, y: Floats, eta: Floats, weights: Floats) -> Floats:
        """Of each row of eta, on the rows that these weights keep."""
        loss = self.native_loss(y, normalised(weights), None)
        return (
            2
            * weights.sum()
            * np.array([loss.derivatives(np.ascontiguousarray(e))[0] for e in eta])
        )

    def events(self, y: Floats, eta: Floats, weights: Floats) -> tuple[Floats, Floats]:
        """Each row's event, and the number to expect from its risk and its time at risk."""
        shares = normalised(weights)
        residual = self.native_loss(y, shares, None).derivatives(np.ascontiguousarray(eta))[1]
        return y[:, EVENT], y[:, EVENT] - residual / shares

    def concordance(self, y: Floats, eta: Floats, weights: Floats) -> Floats:
        """Harrell's C within strata, for each row of eta; NaN if no pair can be compared."""
        rows = np.arange(len(y))
        events = np.flatnonzero(y[:, EVENT])
        # This goes back in time. At each, rows leave, the censored join, and events are compared
        # and join.
        order = np.concatenate([rows, rows, events])
        times = np.concatenate([y[:, START], y[:, STOP], y[events, STOP]])
        turns = np.concatenate([0 * rows, 1 + 2 * y[:, EVENT], 0 * events + 2]).astype(np.intp)
        sequence = np.lexsort([turns, -times, y[order, STRATUM]])
        order = order[sequence]
        actions = np.array([-1, 1, 0, 1], np.int8)[turns[sequence]]
        counts = np.array(
            [
                _core.concordant_pairs(
                    order, np.unique(e, return_inverse=True)[1], weights, actions
                )
                for e in eta
            ]
        )
        return counts[:, 0] / np.where(counts[:, 1] > 1e-14, counts[:, 1], np.nan)

    def log_baseline_hazard(
        self, y: Floats, eta: Floats, weights: Floats
    ) -> tuple[Ints, Floats, Floats]:
        log_hazard = self.native_loss(y, normalised(weights), None).log_hazards(eta)
        stratum, times = self.instants(y).T
        return stratum.astype(np.intp), times, log_hazard

    def fold_strata(self, y: Floats) -> Ints:
        return (2 * y[:, STRATUM] + y[:, EVENT]).astype(np.intp)

    def check_training_rows(self, data: Dataset, weights: Floats, fold: object) -> None:
        if not weights @ data.y[:, EVENT]:
            raise ValueError(f"y has no events to train on when fold {fold!r} is held out")


def _with_near_ties_joined(times: Floats) -> Floats:
    """Each run of times that differ only by rounding becomes its earliest."""
    distinct, places = np.unique(times, return_inverse=True)
    if len(distinct) < 2:
        return times
    # Timestamps are large only because their origin is far away, so their span is the measure.
    sizes = np.minimum(np.abs(distinct[1:]), np.ptp(distinct))
    rounding = np.maximum(4 * np.spacing(np.abs(distinct[1:])), _TIE_TOLERANCE * sizes)
    near_zero = _ZERO_TOLERANCE * min(np.median(np.abs(distinct)), np.ptp(distinct))
    opens = np.append(True, np.diff(distinct) > np.maximum(rounding, near_zero))
    return distinct[opens][opens.cumsum() - 1][places].reshape(times.shape)
