"""Stepwise search's moves for a likelihood on Dask's blocks. A step's trials share their passes."""

from collections.abc import Callable

import numpy as np

from .._core import Threads
from .._core.tuning import TUNING
from .._engine.path.solver import Point
from .._support.types import Bools, Ints
from .block_fitter import BlockFitter


class BlockStepwiseState:
    def __init__(
        self,
        fitter: BlockFitter,
        columns_of: Callable[[Bools], Ints],
        held: Bools,
        threads: Threads,
    ) -> None:
        self._fitter = fitter
        self._columns_of = columns_of
        self._threads = threads
        self._held = held.copy()
        self._tried = dict[int, tuple[Point, float, int]]()
        self._point, self.loss, self.size = self._fit(held, None)

    def _fit(self, held: Bools, near: Point | None) -> tuple[Point, float, int]:
        columns = self._fitter.independent(self._columns_of(held))
        fit = self._fitter.fit(columns, near)
        return fit.point, fit.deviance, len(columns)

    def trials(self, groups: list[int]) -> list[tuple[float, int]]:
        """The deviance and the size after toggling each of these groups."""

        def attempt(group: int) -> tuple[Point, float, int]:
            return self._fit(self._held ^ (np.arange(len(self._held)) == group), self._point)

        # Every trial brings back a Hessian, so only so many go at once.
        affordable = TUNING.trial_hessian_entries // self._fitter.passes.design.width**2
        step = min(max(affordable, 1), TUNING.max_trials_at_once)
        found = []
        for start in range(0, len(groups), step):
            found += self._fitter.passes.map(attempt, groups[start : start + step], self._threads)
        self._tried = dict(zip(groups, found, strict=True))
        return [(loss, size) for _, loss, size in found]

    def toggle(self, group: int) -> None:
        """It must be among the last trials."""
        self._point, self.loss, self.size = self._tried[group]
        self._held[group] ^= True
