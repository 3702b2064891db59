"""Scores a model, or each fit of a path, by all of its family's measures."""

import numpy as np

from ..._core.tuning import TUNING
from ..._data.dataset import Dataset
from ..._data.numbers import normalised
from ..._results.assessment import Assessment, Scored
from ..._results.model import Model
from ..._results.path import Path
from ..._results.predictor import Fits
from ..._results.ridge import RidgePath
from ..._scoring.measures import likeliest_class, measure_for
from ..._support.types import Floats
from ...families import Family


def assess_fits(model: Model | Path, fits: Fits, data: Dataset, threshold: float) -> Assessment:
    family, classes = model.family, model.classes
    kept = slice(None) if data.weights.all() else data.weights > 0
    rows = Scored(data.y[kept], fits.link(data.X, data.offset)[..., kept], data.weights[kept])
    step = max(TUNING.predictions_at_once // rows.eta[0].size, 1)
    parts = [
        _score(family, rows._replace(eta=rows.eta[start : start + step]), threshold)
        for start in range(0, len(rows.eta), step)
    ]
    scores = {name: np.concatenate([part[name] for part in parts]) for name in parts[0]}
    lambdas = model.lambdas if isinstance(model, Path) else None
    title = model._title if isinstance(model, Model) else f"{model._method()} path"
    scale = ", on lm.ridge's scale" * isinstance(model, RidgePath)
    chosen = threshold if family.is_binary else None
    return Assessment.of(
        scores,
        rows,
        lambdas=lambdas,
        threshold=chosen,
        title=title + scale,
        family=family,
        classes=classes,
        n_dropped=len(data.dropped),
    )


def _score(family: Family, rows: Scored, threshold: float) -> dict[str, Floats]:
    y = rows.y
    eta = rows.eta
    shares = normalised(rows.weights)
    scores = {}
    for name in family.measures:
        if name == "class":
            truth = y if y.ndim == 2 else np.column_stack([1 - y, y])
            counts = truth.T * rows.weights
            size = truth.shape[1]
            scores["confusion"] = np.array(
                [
                    [np.bincount(guesses, own, size) for own in counts]
                    for guesses in likeliest_class(family, eta, threshold)
                ]
            )
        elif name == "deviance" and family.has_risk_sets:
            scores[name] = family.deviances(y, eta, shares)
        else:
            scores[name] = measure_for(family, name).score(family, y, eta, shares)[0]
    return scores
