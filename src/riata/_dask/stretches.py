"""Solves stretches of one path side by side, so that they share their passes over the blocks."""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from .. import _core
from .._core import StopRule
from .._core.tuning import TUNING
from .._engine.path.settings import Settings
from .._engine.path.solver import Point, Solutions, Solver
from .._support.types import Floats
from ..families import Family
from .block_view import BlockView


class StretchSolver(Solver):
    """Each stretch has an ordinary solver. One that starts far from its first lambda needs a few
    more steps, but no stretch waits for another."""

    def __init__(
        self,
        view: BlockView,
        family: Family,
        settings: Settings,
        l1_ratio: float,
        threads: _core.Threads,
    ) -> None:
        self._passes = view.passes
        self._is_fold = view.data.held_out is not None
        super().__init__(replace(view, known={}), family, settings, l1_ratio, threads)
        self._running: list[Solver] = []
        self._found: list[Solutions] = []
        self._not_unique = False
        self._start = Point(
            lam=np.inf,
            columns=np.empty(0, np.intc),
            coef=np.zeros((settings.n_outputs, 0)),
            centred_intercept=view.first_intercepts,
        )

    def start_from(self, point: Point) -> None:
        self._start = point

    def run(
        self, lambdas: Floats, *, stop_rule: StopRule | None = None, max_features: int | None = None
    ) -> None:
        """With a deadline it goes a few lambdas at a time, and reads the clock between."""
        step = TUNING.min_lambdas_per_stretch if self.deadline.is_set else max(len(lambdas), 1)
        self.ended = "grid"
        for start in range(0, len(lambdas), step):
            if self.deadline.has_passed():
                self.ended = "time_limit"
            else:
                self._run(lambdas[start : start + step], stop_rule, max_features)
            if self.ended != "grid":
                break

    def _run(self, lambdas: Floats, stop_rule: StopRule | None, max_features: int | None) -> None:
        hessian_entries = (len(self._factor) * self.settings.n_outputs) ** 2
        n_stretches = min(
            TUNING.max_stretches,
            len(lambdas) // TUNING.min_lambdas_per_stretch,
            TUNING.stretch_hessian_entries // hessian_entries,
        )
        stretches = np.array_split(lambdas, max(n_stretches // (1 + self._is_fold), 1))
        self._planned = len(self.lambdas) + len(lambdas)
        self._running = []

        settings = replace(self.settings, factor=self._factor, adaptive=False)

        def solve(stretch: Floats) -> Solver:
            solver = Solver(self.view, self.family, settings, self.l1_ratio, _core.Threads())
            self._running.append(solver)
            solver.start_from(self._start._replace(lam=stretch[0]))
            solver.run(stretch, max_features=max_features)
            return solver

        solvers = self._passes.map(solve, stretches, self._threads)
        self._side_work += [solver.work for solver in solvers]
        for solver in solvers:
            self._found.append(solver.solutions())
            self._not_unique = solver.not_unique
            if (ended := solver.ended) != "grid":
                break
        joined = Solutions.joined(self._found)
        size = len(joined.lambdas)
        if stop_rule is not None:
            size, why = stop_rule.first_ending(joined.dev_ratio, len(self.lambdas))
            ended = ended if why == "grid" else why
        self._found = [joined.first(size)]
        self.ended = ended
        self._running = []
        self.lambdas = joined.lambdas[:size]
        if size:
            self._start = joined.point(size - 1)

    @property
    def not_unique(self) -> bool:
        return self._not_unique

    @property
    def unexplained(self) -> Floats:
        return np.maximum(1 - self.solutions().dev_ratio, 0)

    def fraction_done(self) -> float:
        solved = len(self.lambdas) + sum(solver.native.n_solved for solver in self._running.copy())
        return solved / self._planned

    def solutions(self, count: int | None = None) -> Solutions:
        return self._found[0].first(len(self.lambdas[:count]))

    def solutions_in_parts(self) -> Iterator[Solutions]:
        yield self.solutions()
