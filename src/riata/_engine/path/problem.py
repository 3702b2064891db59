"""The fit to all the rows: its storage and its grid."""

from typing import Any

import numpy as np

from ..._core import StopRule, Threads
from ..._core.tuning import TUNING
from ..._data.scaling import warn_of_constants
from ..._results.path import Path
from ..._scoring.folds import Split
from ..._support.caller import warn
from ..._support.deadline import NO_DEADLINE, Deadline
from ..._support.memory import require_memory
from ..._support.progress import Progress
from ..._support.types import Floats, Ints
from ...families import Family
from ..source import Source
from .grid import Grid, largest_lambda
from .path_builder import PathBuilder
from .settings import Settings
from .solver import Solver


class Problem:
    def __init__(
        self,
        data: Source,
        family: Family,
        settings: Settings,
        n_threads: int,
        progress: Progress,
        threads: Threads,
        partition: list[Split] | None = None,
    ) -> None:
        """`partition` is given for a cross-validation, even if it is empty."""
        self.data = data
        self.family = family
        self.settings = settings
        self.n_threads = n_threads
        self.progress = progress
        n_fits = settings.n_lambdas if settings.lambdas is None else len(settings.lambdas)
        if partition is not None:
            n_fits *= TUNING.fits_per_validated_lambda
        self.storage = data.path_storage(family, settings, n_fits, partition or [], threads)
        warn_of_constants(self.storage.whole.scaling, data.spec, settings)

    def solve(self, l1_ratio: float, threads: Threads, deadline: Deadline = NO_DEADLINE) -> Solver:
        settings = self.settings
        self._require_room(l1_ratio)
        solver = self.storage.new_solver(self.storage.whole, l1_ratio, threads)
        if (grid := self.grid(solver)) is not None:
            lambdas, rule = grid.points(0, grid.size), self._stop_rule(grid)
        else:
            assert settings.lambdas is not None
            lambdas, rule = np.unique(settings.lambdas)[::-1].copy(), None
        with self.progress.task(solver.fraction_done):
            self.run(solver, lambdas, deadline, stop_rule=rule, max_features=settings.max_features)
        if len(solver.lambdas) == 0:
            raise ValueError(
                f"max_features is {settings.max_features}, but the fit at the largest lambda "
                "already has more columns than that"
            )
        return solver

    def run(self, solver: Solver, lambdas: Floats, deadline: Deadline, **options: Any) -> None:
        """Go on down these lambdas, and leave time to relax the fits by the deadline.

        A solver's first fit is made however late it is, so that there is a path to report.
        """
        if not deadline.is_set:
            solver.run(lambdas, **options)
            return
        if len(solver.lambdas) == 0:
            solver.run(lambdas[:1], **options)
            lambdas = lambdas[1:]
        if not solver.can_go_on:
            return
        solver.deadline = deadline.share(TUNING.relaxed_time_share if self.settings.relax else 1)
        solver.run(lambdas, **options)
        if self.settings.relax:
            refits = solver.refits(solver.solutions(), deadline.share(1 / 2))
            assert refits is not None
            solver.cut(max(len(refits.lambdas), 1))

    def _require_room(self, l1_ratio: float) -> None:
        settings, p = self.settings, self.data.n_columns
        size = settings.n_lambdas if settings.lambdas is None else len(settings.lambdas)
        most = min(p if l1_ratio == 0 else min(p, self.data.n_weighted), settings.max_features or p)
        require_memory(16 * size * most * settings.n_outputs, f"{size} lambdas of {most} columns")

    def grid(self, solver: Solver) -> Grid | None:
        """None if the caller gave the lambdas."""
        if self.settings.lambdas is not None:
            return None
        largest = largest_lambda(solver.native.lasso_max, solver.l1_ratio)
        return Grid.of(largest, self.settings, self.data.n_cases)

    def _stop_rule(self, grid: Grid) -> StopRule | None:
        # A bound at zero can hold the fit still for a while, so the path must not end there.
        if not (self.settings.lower.all() and self.settings.upper.all()):
            return None
        return StopRule(*self.family.stop_rule(self.settings.n_outputs), grid.density)

    def reported_order(self, solved: Floats) -> Ints:
        """Where each lambda that the caller is to see lies among the solved ones."""
        given = self.settings.lambdas
        if given is None:
            return np.arange(len(solved))
        return np.searchsorted(-solved, -given[given >= solved[-1]])

    def path(self, solver: Solver, length: int | None = None, ended: str | None = None) -> Path:
        """Report all the fits; or the first `length`, which `ended` for this reason."""
        known = solver.solutions(length)
        ended = ended or solver.ended
        if ended == "time_limit":
            warn(f"time_limit ended the path at lambda = {known.lambdas[-1]:.6g}")
        builder = PathBuilder(self.data, self.storage.retained(), solver, known, self.n_threads)
        return builder.path(solver, known, self.reported_order(known.lambdas), ended)
