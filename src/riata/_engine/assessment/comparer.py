"""Fits several methods to the same training rows, and scores them on the same held-out rows."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

from ..._data.dataset import Dataset
from ..._data.inputs import Inputs
from ..._data.numbers import normalised
from ..._results.assessment import Scored
from ..._results.comparison import Comparison
from ..._scoring.folds import Folds, Split
from ..._scoring.measures import Measure
from ..._scoring.scores import FoldScore, pool_scores
from ..._support.progress import Progress
from ..._support.types import Floats
from ...families import Family
from .holdout import row_errors
from .methods import Outcome, fit_and_predict
from .task import Task, new_task, own_copy


class _Trials(NamedTuple):
    """The arrays have a row for each method, and a column for each split."""

    scores: Floats
    sizes: Floats
    lambdas: Floats
    rules: list[str]
    last: Scored | None  # These are the predictions for the last split that has rows.


@dataclass(frozen=True, eq=False)
class Comparer:
    methods: Mapping[str, Any]
    inputs: Inputs
    data: Dataset
    is_sparse: bool  # It is true if the caller's own X was sparse.
    family: Family
    measure: Measure
    progress: bool | None

    def on_folds(self, folds: Folds) -> Comparison:
        trials = self._run(folds.splits, self.data)
        mean, se = _over_folds(trials.scores, folds)
        gaps = _over_folds(trials.scores - trials.scores[self._best(mean)], folds)[1]
        trials = trials._replace(sizes=trials.sizes[:, ~np.isnan(trials.scores[0])])
        design = f"{len(folds.splits)} folds"
        return self._report(trials, mean, se, gaps, folds.reported, design, self.data)

    def on_test(self, split: Split, held: Dataset) -> Comparison:
        """`held` has the split's test rows."""
        trials = self._run([split], held)
        mean = trials.scores[:, 0]
        rows = trials.last
        if rows is None or np.isnan(mean).all():
            raise ValueError("test has no pair of rows that the measure can rank")
        errors = row_errors(self.measure, self.family, rows.y, rows.eta, rows.weights)
        se = np.asarray(np.hypot.reduce(errors, axis=1))
        gaps = np.hypot.reduce(errors - errors[self._best(mean)], axis=1)
        return self._report(trials, mean, se, gaps, split.test, f"{len(rows.y)} test rows", held)

    def _run(self, splits: list[Split], held: Dataset) -> _Trials:
        scores, sizes, lambdas = (
            np.full((len(self.methods), len(splits)), np.nan) for _ in range(3)
        )
        rules = [""] * len(self.methods)
        last = None
        with Progress(self.progress, "compare", scores.size) as bar:
            for turn, split in enumerate(splits):
                rows = split.test[held.weights[split.test] > 0]
                task = new_task(
                    self.inputs,
                    self.data,
                    split,
                    held,
                    rows,
                    self.is_sparse,
                    self.family,
                    self.measure.name,
                )
                if len(rows) == 0:
                    continue
                fits = [self._fit(name, task, bar) for name in self.methods]
                sizes[:, turn] = [fit.n_selected for fit in fits]
                lambdas[:, turn] = [fit.lam for fit in fits]
                rules = [fit.rule for fit in fits]
                etas = np.array([fit.eta for fit in fits])
                last = Scored(held.y[rows], etas, normalised(held.weights[rows]))
                scores[:, turn] = self.measure.score(self.family, last.y, etas, last.weights)[0]
        return _Trials(scores=scores, sizes=sizes, lambdas=lambdas, rules=rules, last=last)

    def _fit(self, name: str, task: Task, bar: Progress) -> Outcome:
        with bar.task(lambda: 0):
            bar.draw()
            try:
                return fit_and_predict(self.methods[name], own_copy(task, self.data))
            except Exception as error:
                error.add_note(f"This is from methods[{name!r}].")
                raise

    def _best(self, mean: Floats) -> int:
        return int(np.argmin(self.measure.sign * mean))

    def _report(
        self,
        trials: _Trials,
        mean: Floats,
        se: Floats,
        gaps: Floats,
        folds: Any,
        design: str,
        held: Dataset,
    ) -> Comparison:
        names = [str(name) for name in self.methods]
        return Comparison(
            names=names,
            measure=self.measure.name,
            mean=mean,
            se=se,
            best=names[self._best(mean)],
            se_difference=gaps,
            scores=trials.scores,
            n_selected=trials.sizes.mean(axis=1),
            rules=trials.rules,
            lambdas=trials.lambdas,
            folds=folds,
            _design=design,
            _n_dropped=len(self.data.dropped) + (0 if held is self.data else len(held.dropped)),
        )


def _over_folds(scores: Floats, folds: Folds) -> tuple[Floats, Floats]:
    return pool_scores([FoldScore(own, 0 * own) for own in scores.T], folds, "fold")
