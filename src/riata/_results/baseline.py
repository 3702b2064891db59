"""A Cox model's baseline hazard."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from .._core import Threads
from .._data.dataset import Dataset
from .._data.labels import spelt_as
from .._data.matrix import linear_predictor, native_matrix
from .._support.types import Floats, Ints, Labels
from ..families import Family


@dataclass(frozen=True, eq=False)
class Baseline:
    """By distinct event time. Logarithms keep it in range when a column has a large mean."""

    stratum: Ints
    times: Floats
    log_hazard: Floats  # It is cumulative, for a row whose linear predictor is 0.
    levels: Labels | None

    @classmethod
    def of(cls, data: Dataset, family: Family, coef: Floats) -> Baseline | None:
        if not family.has_risk_sets:
            return None
        rows = np.arange(len(data.y), dtype=np.intc)
        columns = np.flatnonzero(coef).astype(np.intc)
        eta = np.zeros(len(rows)) if data.offset is None else data.offset.copy()
        if len(columns):
            eta += linear_predictor(
                native_matrix(data.X), rows, columns, 0 * coef, coef[None, columns], Threads()
            )[0]
        stratum, times, log_hazard = family.log_baseline_hazard(data.y, eta, data.weights)
        return cls(stratum=stratum, times=times, log_hazard=log_hazard, levels=data.strata)

    def read_strata(self, strata: Any, n_rows: int) -> Ints:
        if self.levels is None:
            if strata is not None:
                raise ValueError("strata was given, but the model was fitted without any")
            return np.zeros(n_rows, np.intp)
        if strata is None:
            raise ValueError("strata is needed, since the model was fitted with them")
        given = spelt_as(self.levels, "strata", strata, n_rows)
        if len(given.levels) > len(self.levels):
            unseen = given.levels[len(self.levels)]
            raise ValueError(f"strata has the level {unseen!r}, which the fit never saw")
        return given.codes

    def log_hazard_at(self, times: Floats, strata: Ints) -> Floats:
        """(rows, times)"""
        out = np.empty((len(strata), len(times)))
        for stratum in np.unique(strata):
            own = slice(*np.searchsorted(self.stratum, [stratum, stratum + 1]))
            steps = np.concatenate([[-np.inf], self.log_hazard[own]])
            out[strata == stratum] = steps[np.searchsorted(self.times[own], times, "right")]
        return out
