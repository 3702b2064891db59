"""Scores one fold's fits on the rows that it held out, which are in memory."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from ..._core import Threads
from ..._core.tuning import TUNING
from ..._data.dataset import Dataset
from ..._data.matrix import linear_predictor, native_matrix
from ..._data.numbers import normalised
from ..._scoring.folds import Split
from ..._scoring.scores import FoldScore
from ..._support.types import Floats, Ints
from ...families import Family
from .solver import Solutions
from .storage import Scoring
from .view import View


@dataclass(frozen=True, eq=False)
class RowScorer:
    data: Dataset
    family: Family
    scoring: Scoring

    def score(self, view: View, fits: Solutions, split: Split, threads: Threads) -> FoldScore:
        data, family = self.data, self.family
        is_partial = family.has_risk_sets and self.scoring.measure.name == "deviance"
        rows = np.arange(len(data.y), dtype=np.intc) if is_partial else split.test
        weights = data.weights[split.test]
        scored = slice(None) if weights.all() else weights > 0
        y = data.y[split.test][scored]
        weights = weights[scored]
        scores, predictions = [], []
        for eta in self._linear_predictors(data, view, fits, rows, threads):
            if self.scoring.keep_predictions:
                predictions.append(family.mean(eta[..., split.test] if is_partial else eta))
            if len(y) == 0:
                scores.append((np.zeros(len(eta)),) * 2)
            elif is_partial:
                scores.append((self._partial_deviance(data, eta, split), np.zeros(len(eta))))
            else:
                scores.append(
                    self.scoring.measure.score(
                        family, y, eta[..., scored], normalised(weights), self.scoring.by_row
                    )
                )
        mean, spread = np.concatenate(scores, axis=1)
        return FoldScore(mean, spread, np.concatenate(predictions) if predictions else None)

    def _linear_predictors(
        self, data: Dataset, view: View, fits: Solutions, rows: Ints, threads: Threads
    ) -> Iterator[Floats]:
        """A few fits at a time, to bound the memory."""
        n_outputs = fits.coefs.shape[1]
        matrix = native_matrix(data.X)
        room = max(TUNING.predictions_at_once, data.n_entries // TUNING.entries_per_prediction)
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
        family = self.family
        training = split.training_weights(data.weights)
        both = training.copy()
        both[split.test] = data.weights[split.test]
        added = family.deviances(data.y, eta, both) - family.deviances(data.y, eta, training)
        return added / data.weights[split.test].sum()
