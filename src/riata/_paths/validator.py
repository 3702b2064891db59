"""Cross-validates one penalty's path."""

from dataclasses import dataclass
from functools import partial
from typing import NamedTuple

import numpy as np

from .._core.native import Team
from .._data.matrix import linear_predictor, native_matrix
from .._data.numbers import normalised
from .._results.cross_validation import CrossValidation
from .._scoring.folds import Folds, Split
from .._scoring.measures import Measure
from .._scoring.scores import FoldScore, choose, pool_predictions, pool_scores
from .._support.threads import map_in_threads
from .._support.types import Floats
from .moment_design import MomentDesign, MomentView
from .problem import Problem
from .row_design import RowView
from .solver import Point, Solutions, Solver, warn_if_unsolved

_EXTENSION, _LONGEST_GRID = 15, 400  # Lambdas.
_PREDICTIONS_AT_ONCE = 2**19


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
        fits = self._fit_folds(l1_ratio, solver.lambdas, [None] * len(splits), team)
        scores = [fit.score for fit in fits]
        while True:
            mean, se = pool_scores(scores, splits, normalised(problem.data.weights), self.se_by)
            best, sparsest = choose(self.measure.sign * mean, se)
            if best < len(mean) - 1 or not self._extend(solver):
                break
            more = solver.lambdas[len(mean) :]
            fits = self._fit_folds(l1_ratio, more, [fit.last for fit in fits], team)
            scores = [_joined(old, new.score) for old, new in zip(scores, fits, strict=True)]
        length = max(planned, best + 2)
        order = problem.reported_order(solver.lambdas[:length])
        predictions = None
        if self.keep_predictions:
            predictions = pool_predictions(scores, splits, len(problem.data.y))[:, order]
        path = problem.path(solver, length)
        return CrossValidation(
            path,
            self.measure.name,
            mean[order],
            se[order],
            int(np.argmax(order == best)),
            int(np.argmax(order == sparsest)),
            self.folds.reported,
            predictions,
            len(splits),
            path._predictor,
        )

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
        problem, p = self.problem, self.problem.data.X.shape[1]
        # A small fold is mostly Python, which threads would only fight over.
        from_moments = isinstance(problem.design, MomentDesign)
        is_small = p < 64 if from_moments else problem.data.n_entries < 2000
        fits = map_in_threads(
            partial(self._fit_fold, l1_ratio, lambdas),
            list(zip(self.folds.splits, starts, strict=True)),
            1 if is_small and problem.data.n_entries < 10**6 else problem.n_threads,
            team,
        )
        worst = np.max([fit.kkt for fit in fits], axis=0)
        warn_if_unsolved(lambdas, worst, problem.settings.tol, " to a fold")
        return fits

    def _fit_fold(
        self, l1_ratio: float, lambdas: Floats, task: tuple[Split, Point | None], team: Team
    ) -> _FoldFit:
        problem, (split, start) = self.problem, task
        try:
            view = problem.design.view(split, team)
            solver = Solver(view, problem.family, problem.settings, l1_ratio, team)
            if start is not None:
                solver.start_from(start)
            with problem.progress.task(solver.share_done):
                solver.run(lambdas)
        except ValueError as error:
            raise ValueError(f"with fold {split.label!r} held out, {error}") from error
        team.poll()
        solutions = solver.solutions()
        score = self._score_from_moments(view, solutions) or self._score(
            view, solutions, split, team
        )
        last = solutions.point(-1)
        return _FoldFit(score, solutions.kkt, last._replace(coef=last.coef.copy()))

    def _score_from_moments(
        self, view: RowView | MomentView, solutions: Solutions
    ) -> FoldScore | None:
        design = self.problem.design
        if not (isinstance(design, MomentDesign) and isinstance(view, MomentView)):
            return None
        if self.measure.name == "mae" or self.se_by == "row" or self.keep_predictions:
            return None
        error = design.held_out_error(
            view, solutions.columns, solutions.coefs, solutions.centred_intercepts
        )
        return None if error is None else FoldScore(error, np.zeros(len(error)))

    def _score(
        self, view: RowView | MomentView, solutions: Solutions, split: Split, team: Team
    ) -> FoldScore:
        data, family, rows = self.problem.data, self.problem.family, split.test
        matrix, n_fits = native_matrix(data.X), len(solutions.lambdas)
        weights = data.weights[rows]
        scored = slice(None) if weights.all() else weights > 0
        y, weights = data.y[rows][scored], weights[scored]
        mean, spread = np.zeros(n_fits), np.zeros(n_fits)
        predictions = np.empty((n_fits, len(rows))) if self.keep_predictions else None
        step = max(1, max(_PREDICTIONS_AT_ONCE, data.n_entries // 64) // max(len(rows), 1))
        for start in range(0, n_fits, step):
            fits = slice(start, start + step)
            eta = linear_predictor(
                matrix, rows, solutions.columns, view.scaling.centre, solutions.coefs[fits], team
            )
            eta += solutions.centred_intercepts[fits, None]
            if data.offset is not None:
                eta += data.offset[rows]
            if predictions is not None:
                predictions[fits] = family.mean(eta)
            if len(y):
                mean[fits], spread[fits] = self.measure.score(
                    family, y, eta[:, scored], normalised(weights), self.se_by == "row"
                )
            team.poll()
        return FoldScore(mean, spread, predictions)


def _joined(first: FoldScore, second: FoldScore) -> FoldScore:
    predictions = None
    if first.predictions is not None and second.predictions is not None:
        predictions = np.concatenate([first.predictions, second.predictions])
    return FoldScore(
        np.append(first.mean, second.mean), np.append(first.spread, second.spread), predictions
    )
