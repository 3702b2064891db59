"""Cross-validates one penalty's path."""

from dataclasses import dataclass
from functools import partial
from typing import NamedTuple

import numpy as np

from .._core.native import Team
from .._data.dataset import Dataset
from .._results.cross_validation import GAMMAS, CrossValidation
from .._scoring.folds import Folds, Split
from .._scoring.measures import Measure
from .._scoring.scores import FoldScore, choose, pool_predictions, pool_scores
from .._support.memory import require_memory
from .._support.threads import map_in_threads
from .._support.types import Floats
from .block_design import BlockDesign
from .fold_scorer import FoldScorer
from .lanes import new_solver
from .moment_design import MomentDesign
from .problem import Problem
from .solver import Point, Solutions, Solver, warn_if_unsolved

_EXTENSION, _LONGEST_GRID = 15, 400  # Lambdas.


class _FoldFit(NamedTuple):
    score: FoldScore
    kkt: Floats
    last: Point


@dataclass(frozen=True, eq=False)
class Validator:
    problem: Problem
    folds: Folds
    measure: Measure
    se_by: str
    keep_predictions: bool

    def validate(self, l1_ratio: float, team: Team) -> CrossValidation:
        problem, splits = self.problem, self.folds.splits
        solver = problem.solve(l1_ratio, team)
        planned = len(solver.lambdas)
        cells = planned * len(self._gammas) * problem.settings.n_outputs * self.folds.n_tests
        require_memory(24 * cells * self.keep_predictions, "keep_predictions")
        fits = self._fit_folds(l1_ratio, solver.lambdas, [None] * len(splits), team)
        scores = [fit.score for fit in fits]
        while True:
            mean, se = pool_scores(scores, self.folds, self.se_by)
            best, sparsest = choose(self.measure.sign * mean, se)
            done = len(mean) // len(self._gammas)
            if best // len(self._gammas) < done - 1 or not self._extend(solver):
                break
            fits = self._fit_folds(
                l1_ratio, solver.lambdas[done:], [fit.last for fit in fits], team
            )
            scores = [_joined(old, new.score) for old, new in zip(scores, fits, strict=True)]
        width, relax = len(self._gammas), problem.settings.relax
        (best, turn_min), (sparsest, turn_1se) = divmod(best, width), divmod(sparsest, width)
        length = max(planned, best + 2)
        order = problem.reported_order(solver.lambdas[:length])
        predictions = None
        if self.keep_predictions and isinstance(problem.data, Dataset):
            predictions = pool_predictions(scores, splits, len(problem.data.y))
            predictions = predictions[:, order * width + turn_min]
        mean, se, path = (
            mean.reshape(-1, width)[order],
            se.reshape(-1, width)[order],
            problem.path(solver, length),
        )
        return CrossValidation(
            path,
            self.measure.name,
            mean[:, turn_min],
            se[:, turn_min],
            int(np.argmax(order == best)),
            int(np.argmax(order == sparsest)),
            self._gammas[turn_min],
            self._gammas[turn_1se],
            mean.T[::-1] if relax else None,
            se.T[::-1] if relax else None,
            self.folds.reported,
            predictions,
            len(splits),
            path._predictor,
        )

    @property
    def _gammas(self) -> tuple[float, ...]:
        """Each lambda is scored at these, in turn, so that a tie goes to the more shrunken."""
        return GAMMAS[::-1] if self.problem.settings.relax else (1.0,)

    def _extend(self, solver: Solver) -> bool:
        """Carry a default grid on at its own spacing, and say whether the path grew."""
        lambdas = solver.lambdas
        if not (
            self.problem.settings.grid_is_default
            and solver.ended == "grid"
            and 1 < len(lambdas) < _LONGEST_GRID
        ):
            return False
        steps = np.arange(1, _EXTENSION + 1)
        self.problem.run_automatic(solver, lambdas[-1] * (lambdas[1] / lambdas[0]) ** steps)
        return len(solver.lambdas) > len(lambdas)

    def _fit_folds(
        self, l1_ratio: float, lambdas: Floats, starts: list[Point] | list[None], team: Team
    ) -> list[_FoldFit]:
        problem, design = self.problem, self.problem.design
        fit, tasks = (
            partial(self._fit_fold, l1_ratio, lambdas),
            list(zip(self.folds.splits, starts, strict=True)),
        )
        if isinstance(design, BlockDesign):
            fits = design.passes.map(lambda task: fit(task, Team()), tasks, team)
        else:
            # A small fold is mostly Python, which threads would only fight over.
            p, n_entries = problem.data.n_columns, problem.data.n_entries
            is_small = (
                p < 64 and n_entries < 10**6
                if isinstance(design, MomentDesign)
                else n_entries < 2000
            )
            fits = map_in_threads(fit, tasks, 1 if is_small else problem.n_threads, team)
        worst = np.max([fit.kkt for fit in fits], axis=0)
        warn_if_unsolved(lambdas, worst, problem.settings.tol, " to a fold")
        return fits

    def _fit_fold(
        self, l1_ratio: float, lambdas: Floats, task: tuple[Split, Point | None], team: Team
    ) -> _FoldFit:
        problem, (split, start) = self.problem, task
        try:
            view = problem.design.view(split, team)
            solver = new_solver(view, problem.family, problem.settings, l1_ratio, team)
            if start is not None:
                solver.start_from(start)
            with problem.progress.task(solver.share_done):
                solver.run(lambdas)
        except ValueError as error:
            raise ValueError(f"with fold {split.label!r} held out, {error}") from error
        team.poll()
        solutions = solver.solutions()
        kkt, last, refits = solutions.kkt, solutions.point(-1), solver.refits(solutions)
        if refits is not None:
            kkt, solutions = np.maximum(kkt, refits.kkt), self._blends(solutions, refits)
        return _FoldFit(self._scorer.score(view, solutions, split, team), kkt, last)

    def _blends(self, penalised: Solutions, refits: Solutions) -> Solutions:
        # A trace of the penalised fit tells apart the lambdas that share one refit.
        gammas = np.maximum(self._gammas, 1e-5)

        def blend(first: Floats, second: Floats) -> Floats:
            return np.stack([g * first + (1 - g) * second for g in gammas], 1).reshape(
                len(first) * len(gammas), *first.shape[1:]
            )

        return penalised._replace(
            coefs=blend(penalised.coefs, refits.coefs),
            centred_intercepts=blend(penalised.centred_intercepts, refits.centred_intercepts),
        )

    @property
    def _scorer(self) -> FoldScorer:
        return FoldScorer(self.problem, self.measure, self.se_by == "row", self.keep_predictions)


def _joined(first: FoldScore, second: FoldScore) -> FoldScore:
    predictions = None
    if first.predictions is not None and second.predictions is not None:
        predictions = np.concatenate([first.predictions, second.predictions])
    return FoldScore(
        np.append(first.mean, second.mean), np.append(first.spread, second.spread), predictions
    )
