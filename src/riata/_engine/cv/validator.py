"""Cross-validates one penalty's path."""

import math
from dataclasses import dataclass
from functools import reduce
from typing import NamedTuple

import numpy as np

from ..._core import Threads
from ..._core.tuning import TUNING
from ..._results.baseline import Baseline
from ..._results.cross_validation import CrossValidation
from ..._results.path import Path
from ..._results.work import Work, total_work
from ..._scoring.folds import Folds, Split
from ..._scoring.measures import Measure
from ..._scoring.scores import GAMMAS, FoldScore, choose, pool_predictions, pool_scores
from ..._support.deadline import NO_DEADLINE, Deadline
from ..._support.errors import SeparationError
from ..._support.memory import require_memory
from ..._support.types import Floats
from ..path.problem import Problem
from ..path.solver import Point, Solutions, Solver, warn_if_unsolved
from ..path.storage import Scoring
from .grid_end import extend_path, gains_past, warn_if_best_is_beyond


class _FoldFit(NamedTuple):
    score: FoldScore
    kkt: Floats
    last: Point
    work: Work


@dataclass(frozen=True, eq=False)
class Validator:
    problem: Problem
    folds: Folds
    measure: Measure
    se_by: str
    keep_predictions: bool

    def validate(
        self, l1_ratio: float, threads: Threads, deadline: Deadline = NO_DEADLINE
    ) -> CrossValidation:
        problem, splits = self.problem, self.folds.splits
        solver = problem.solve(l1_ratio, threads, self._before_folds(deadline))
        planned = len(solver.lambdas)
        ended = solver.ended
        width = len(self._gammas)
        cells = planned * width * problem.settings.n_outputs * self.folds.n_tests
        require_memory(24 * cells * self.keep_predictions, "keep_predictions")
        solver.native.release_memory()
        fits = self._fit_folds(l1_ratio, solver.lambdas, [None] * len(splits), threads, deadline)
        while True:
            solver.cut(min(len(fit.kkt) for fit in fits))
            fits = [_first(fit, len(solver.lambdas), width) for fit in fits]
            scores = [fit.score for fit in fits]
            mean, se = pool_scores(scores, self.folds, self.se_by)
            losses = (self.measure.sign * mean).reshape(-1, width).min(axis=1)
            if not extend_path(problem, solver, losses, self._before_folds(deadline)):
                break
            further = solver.lambdas[len(losses) :]
            solver.native.release_memory()
            more = self._fit_folds(l1_ratio, further, [fit.last for fit in fits], threads, deadline)
            fits = [_joined(old, new) for old, new in zip(fits, more, strict=True)]
        if ended == "flat" and not gains_past(losses, planned):
            losses = losses[:planned]
            mean = mean[: planned * width]
            se = se[: planned * width]
        best, sparsest = choose(self.measure.sign * mean, se)
        (best, turn_min), (sparsest, turn_1se) = divmod(best, width), divmod(sparsest, width)
        # What was solved only to see that the score had stopped improving is not reported.
        length = min(max(planned, best + 2), len(losses))
        if length > planned:
            is_capped = solver.ended == "max_features" and length == len(solver.lambdas)
            ended = "max_features" if is_capped else "flat" if best == length - 1 else "grid"
        if solver.ended == "time_limit":
            ended = solver.ended
        warn_if_best_is_beyond(problem, solver, losses)
        worst = np.max([fit.kkt[:length] for fit in fits], axis=0)
        warn_if_unsolved(solver.lambdas[:length], worst, problem.settings.tol, " to a fold")
        order = problem.reported_order(solver.lambdas[:length])
        predictions = None
        if self.keep_predictions:
            predictions = pool_predictions(scores, splits, problem.data.n_rows)
            predictions = predictions[:, order * width + turn_min]
        mean = mean.reshape(-1, width)[order]
        se = se.reshape(-1, width)[order]
        path = problem.path(solver, length, ended)
        relax = problem.settings.relax
        gamma_min, gamma_1se = self._gammas[turn_min], self._gammas[turn_1se]
        return CrossValidation(
            path=path,
            measure=self.measure.name,
            mean=mean[:, turn_min],
            se=se[:, turn_min],
            index_min=int(np.argmax(order == best)),
            index_1se=int(np.argmax(order == sparsest)),
            gamma_min=gamma_min,
            gamma_1se=gamma_1se,
            gamma_means=mean.T[::-1] if relax else None,
            gamma_ses=se.T[::-1] if relax else None,
            folds=self.folds.reported,
            predictions=predictions,
            work=total_work([solver.work, *(fit.work for fit in fits)]),
            _n_splits=len(splits),
            _predictor=path._predictor,
            _baseline_min=self._baseline(path, solver.lambdas[best], gamma_min),
            _baseline_1se=self._baseline(path, solver.lambdas[sparsest], gamma_1se),
        )

    def _baseline(self, path: Path, lam: float, gamma: float) -> Baseline | None:
        if not self.problem.family.ignores_shift:
            return None
        return self.problem.storage.retained().baseline(path._at(lam, gamma, False).coef)

    @property
    def _gammas(self) -> tuple[float, ...]:
        """Each lambda is scored at these, in turn, so that a tie goes to the more shrunken."""
        return GAMMAS[::-1] if self.problem.settings.relax else (1.0,)

    @property
    def _folds_at_once(self) -> int:
        n_folds = len(self.folds.splits)
        if self.problem.storage.runs_all_folds_at_once:
            return n_folds
        return min(self.problem.n_threads, n_folds)

    def _before_folds(self, deadline: Deadline) -> Deadline:
        """When the fit to all the rows must end, if each fold is to follow it as far."""
        rounds = math.ceil(len(self.folds.splits) / self._folds_at_once)
        return deadline.share(1 / (1 + TUNING.fold_time_margin * rounds))

    def _fit_folds(
        self,
        l1_ratio: float,
        lambdas: Floats,
        starts: list[Point] | list[None],
        threads: Threads,
        deadline: Deadline,
    ) -> list[_FoldFit]:
        splits = self.folds.splits

        def fit(place: int, threads: Threads) -> _FoldFit:
            rounds_left = math.ceil((len(splits) - place) / self._folds_at_once)
            own = deadline.share(1 / rounds_left)
            return self._fit_fold(l1_ratio, lambdas, splits[place], starts[place], threads, own)

        places = range(len(splits))
        return self.problem.storage.map_folds(fit, places, self.problem.n_threads, threads)

    def _fit_fold(
        self,
        l1_ratio: float,
        lambdas: Floats,
        split: Split,
        start: Point | None,
        threads: Threads,
        deadline: Deadline,
    ) -> _FoldFit:
        problem = self.problem
        try:
            view = problem.storage.view(split, threads)
            solver = problem.storage.new_solver(view, l1_ratio, threads)
            if start is not None:
                solver.start_from(start)
            with problem.progress.task(solver.fraction_done):
                problem.run(solver, lambdas, deadline)
        except SeparationError as error:
            message = f"with fold {split.label!r} held out, {error}"
            raise SeparationError(message, error.columns) from error
        except ValueError as error:
            raise ValueError(f"with fold {split.label!r} held out, {error}") from error
        threads.poll_now()
        parts = (self._score(solver, part, split, threads) for part in solver.solutions_in_parts())
        return reduce(_joined, parts)._replace(work=solver.work)

    def _score(
        self, solver: Solver, solutions: Solutions, split: Split, threads: Threads
    ) -> _FoldFit:
        kkt = solutions.kkt
        last = solutions.point(-1)
        refits = solver.refits(solutions)
        if refits is not None:
            kkt = np.maximum(kkt, refits.kkt)
            solutions = self._blends(solutions, refits)
        scoring = Scoring(self.measure, self.se_by == "row", self.keep_predictions)
        score = self.problem.storage.score(solver.view, solutions, split, scoring, threads)
        return _FoldFit(score=score, kkt=kkt, last=last, work=Work({}, {}))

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


def _first(fit: _FoldFit, length: int, width: int) -> _FoldFit:
    """Its part for the first lambdas, each of which is scored `width` times."""
    mean, spread, predictions = fit.score
    kept = slice(length * width)
    score = FoldScore(mean[kept], spread[kept], None if predictions is None else predictions[kept])
    return fit._replace(score=score, kkt=fit.kkt[:length])


def _joined(earlier: _FoldFit, later: _FoldFit) -> _FoldFit:
    first = earlier.score
    second = later.score
    predictions = None
    if first.predictions is not None and second.predictions is not None:
        predictions = np.concatenate([first.predictions, second.predictions])
    score = FoldScore(
        np.append(first.mean, second.mean), np.append(first.spread, second.spread), predictions
    )
    work = total_work([earlier.work, later.work])
    return _FoldFit(score, np.append(earlier.kkt, later.kkt), later.last, work)
