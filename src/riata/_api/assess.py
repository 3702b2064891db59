from typing import Any

from .._data.dataset import dataset_of
from .._data.later_rows import read_like
from .._engine.assessment.assess import assess_fits
from .._results.assessment import Assessment
from .._results.cross_validation import CrossValidation
from .._results.model import Model
from .._results.path import Path
from .._support.arguments import number
from .._support.choices import Missing, Unseen
from .._support.keywords import explains_keywords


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
    if threshold is not None and not family.is_binary:
        raise ValueError(f"threshold is for the binomial family, not {family.name}")
    threshold = 0.5 if threshold is None else number("threshold", threshold, 0, 1)
    vectors = {"weights": weights, "offset": offset, "strata": strata}
    predictor = model._predictor
    X = predictor.spec.open(X)
    fits = predictor.checking(model._fits, X)
    inputs = read_like(
        predictor.spec,
        X,
        y,
        vectors,
        unseen,
        columns=fits.columns_read,
        missing=missing,
        dropped=predictor.dropped,
    )
    data = dataset_of(inputs, family, held_out=True, classes=classes)
    if data.spec.n_outputs != inputs.spec.n_outputs:
        raise ValueError(
            f"y has {data.spec.n_outputs} column(s), but the model has {inputs.spec.n_outputs}"
        )
    return assess_fits(model, fits, data, threshold)
