"""Scores one fold's fits on the rows that it held out."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from ..._core import Threads
from ..._dask.block_design import BlockDesign
from ..._data.dataset import Dataset
from ..._data.matrix import linear_predictor, native_matrix
from ..._data.numbers import normalised
from ..._scoring.folds import Split
from ..._scoring.measures import Measure
from ..._scoring.scores import FoldScore
from ..._support.types import Floats, Ints
from ...families import Cox
from ..path.moment_design import MomentView
from ..path.problem import Problem
from ..path.solver import Solutions, View

_PREDICTIONS_AT_ONCE = 2**19


@dataclass(frozen=True, eq=False)
class FoldScorer:
    problem: Problem
    measure: Measure
    by_row: bool
    keep_predictions: bool

    def score(self, view: View, fits: Solutions, split: Split, threads: Threads) -> FoldScore:
        design = self.problem.design
        needs_rows = self.measure.name == "mae" or self.by_row or self.keep_predictions
        centre, intercepts = view.scaling.centre, fits.centred_intercepts
        if isinstance(view, MomentView) and view.held_out is not None and not needs_rows:
            error = view.held_out.error(centre, fits.columns, fits.coefs[:, 0], intercepts[:, 0])
            if error is not None:
                return FoldScore(error, np.zeros(len(error)))
        if isinstance(design, BlockDesign):
            name = self.measure.name
            return FoldScore(
                *design.held_out_losses(split, centre, fits.columns, fits.coefs, intercepts, name)
            )
        data, family = design.data, self.problem.family
        is_partial = isinstance(family, Cox) and self.measure.name == "deviance"
        rows = np.arange(len(data.y), dtype=np.intc) if is_partial else split.test
        weights = data.weights[split.test]
        scored = slice(None) if weights.all() else weights > 0
        y, weights = data.y[split.test][scored], weights[scored]
        scores, predictions = [], []
        for eta in self._linear_predictors(data, view, fits, rows, threads):
            if self.keep_predictions:
                predictions.append(family.mean(eta[..., split.test] if is_partial else eta))
            if len(y) == 0:
                scores.append((np.zeros(len(eta)),) * 2)
            elif is_partial:
                scores.append((self._partial_deviance(data, eta, split), np.zeros(len(eta))))
            else:
                scores.append(
                    self.measure.score(
                        family, y, eta[..., scored], normalised(weights), self.by_row
                    )
                )
        mean, spread = np.concatenate(scores, axis=1)
        return FoldScore(mean, spread, np.concatenate(predictions) if predictions else None)

    def _linear_predictors(
        self, data: Dataset, view: View, fits: Solutions, rows: Ints, threads: Threads
    ) -> Iterator[Floats]:
        """A few fits at a time, to bound the memory."""
        n_outputs = fits.coefs.shape[1]
        matrix, room = native_matrix(data.X), max(_PREDICTIONS_AT_ONCE, data.n_entries // 64)
        step = max(1, room // max(len(rows) * n_outputs, 1))
        for start in range(0, len(fits.coefs), step):
            part = slice(start, start + step)
            eta = linear_predictor(
                matrix, rows, fits.columns, view.scaling.centre, fits.coefs[part], threads
            )
            eta += fits.centred_intercepts[part, :, None]
            if data.offset is not None:
                eta += data.offset[rows].T
            threads.poll_now()
            yield eta if n_outputs > 1 else eta[:, 0]

    def _partial_deviance(self, data: Dataset, eta: Floats, split: Split) -> Floats:
        """What the held-out rows add to the deviance. Alone, their risk sets would be too small."""
        family = self.problem.family
        assert isinstance(family, Cox)
        training = split.training_weights(data.weights)
        both = training.copy()
        both[split.test] = data.weights[split.test]
        added = family.deviances(data.y, eta, both) - family.deviances(data.y, eta, training)
        return added / data.weights[split.test].sum()
