from typing import Any

import numpy as np

from .._data.dataset import dataset_of
from .._data.later_rows import read_like
from .._data.numbers import normalised
from .._results.assessment import Assessment, Scored
from .._results.cross_validation import CrossValidation
from .._results.model import Model
from .._results.path import Path
from .._results.ridge import RidgePath
from .._scoring.measures import likeliest_class, measure_for
from .._support.arguments import number
from .._support.choices import Missing, Unseen
from .._support.keywords import explains_keywords
from .._support.types import Floats
from ..families import Binomial, Cox, Family

_CELLS_AT_ONCE = 2**19


@explains_keywords
def assess(
    model: Model | Path | CrossValidation,
    X: Any,
    y: Any = None,
    *,
    threshold: float | None = None,
    weights: Any = None,
    offset: Any = None,
    strata: Any = None,
    missing: Missing | None = None,
    unseen: Unseen = "error",
) -> Assessment:
    """Score a model, or each fit of a path, on these rows, by cross-validation's measures.

    Parameters
    ----------
    model : Model, Path or CrossValidation
        The last is taken at "1se".
    X, y, offset, strata
        As for `fit_path`. Any that the fit took from a column is read from it again, so after a
        formula the frame alone will do. It needs only the columns that the model kept.
    weights : array of shape (n,), a column's name or False, optional
        By default, the column that the fit took its weights from. False means no weights.
    missing : {"error", "drop"}, optional
        What to do with rows that lack a value which the model needs. By default they are an
        error, but the fit's own data lose the rows that the fit dropped.
    threshold : float, optional
        For the binomial family, the probability above which the second class is predicted; 0.5.
    unseen : {"error", "baseline"}
        As for `Model.predict`.

    Returns
    -------
    Assessment

    Examples
    --------
    >>> model = riata.fit_glm(X[:70], labels[:70], family="binomial")
    >>> riata.assess(model, X[70:], labels[70:]).confusion.shape
    (2, 2)
    """
    model = model._default if isinstance(model, CrossValidation) else model
    if not isinstance(model, (Model, Path)):
        raise ValueError(
            f"model must be a Model, a Path or a CrossValidation, not {type(model).__name__}; "
            "from Subsets, pick one with at() or best()"
        )
    family, classes = model.family, model.classes
    if threshold is not None and not isinstance(family, Binomial):
        raise ValueError(f"threshold is for the binomial family, not {family.name}")
    threshold = 0.5 if threshold is None else number("threshold", threshold, 0, 1)
    vectors = {"weights": weights, "offset": offset, "strata": strata}
    predictor = model._predictor
    X = predictor.recipe.open(X)
    fits = predictor.checking(model._fits, X)
    source = read_like(
        predictor.recipe,
        X,
        y,
        vectors,
        unseen,
        columns=fits.columns_read,
        missing=missing,
        dropped=predictor.dropped,
    )
    data = dataset_of(source, family, held_out=True, classes=classes)
    if data.recipe.n_outputs != source.recipe.n_outputs:
        raise ValueError(
            f"y has {data.recipe.n_outputs} column(s), but the model has {source.recipe.n_outputs}"
        )
    kept = slice(None) if data.weights.all() else data.weights > 0
    rows = Scored(data.y[kept], fits.link(data.X, data.offset)[..., kept], data.weights[kept])
    step = max(_CELLS_AT_ONCE // rows.eta[0].size, 1)
    parts = [
        _score(family, rows._replace(eta=rows.eta[start : start + step]), threshold)
        for start in range(0, len(rows.eta), step)
    ]
    scores = {name: np.concatenate([part[name] for part in parts]) for name in parts[0]}
    lambdas = model.lambdas if isinstance(model, Path) else None
    title = model._title if isinstance(model, Model) else f"{model._method()} path"
    scale = ", on lm.ridge's scale" * isinstance(model, RidgePath)
    chosen = threshold if isinstance(family, Binomial) else None
    return Assessment.of(
        scores, rows, lambdas, chosen, title + scale, family, classes, len(data.dropped)
    )


def _score(family: Family, rows: Scored, threshold: float) -> dict[str, Floats]:
    y, eta, shares = rows.y, rows.eta, normalised(rows.weights)
    scores = {}
    for name in family.measures:
        if name == "class":
            truth = y if y.ndim == 2 else np.column_stack([1 - y, y])
            counts, size = truth.T * rows.weights, truth.shape[1]
            scores["confusion"] = np.array(
                [
                    [np.bincount(guesses, own, size) for own in counts]
                    for guesses in likeliest_class(family, eta, threshold)
                ]
            )
        elif name == "deviance" and isinstance(family, Cox):
            scores[name] = family.deviances(y, eta, shares)
        else:
            scores[name] = measure_for(family, name).score(family, y, eta, shares)[0]
    return scores
