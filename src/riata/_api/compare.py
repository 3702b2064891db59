from collections.abc import Mapping
from numbers import Real
from typing import Any

import numpy as np
from scipy import sparse

from .._data.dataset import dataset_of, require_cox_for_survival
from .._data.frames.formula import is_survival
from .._data.labels import as_labels
from .._data.matrix import require_finite
from .._data.numbers import as_array, normalised
from .._data.sources import Source, read_source
from .._data.vectors import index_of, require_aligned
from .._engine.assessment.holdout import read_test, row_errors
from .._engine.assessment.methods import fit_and_predict, is_estimator
from .._engine.assessment.task import new_task, own_copy
from .._results.comparison import Comparison
from .._scoring.folds import Folds, is_per_row, make_folds
from .._scoring.measures import measure_for
from .._scoring.scores import FoldScore, pool_scores
from .._support.choices import FamilyName, MeasureName, Missing
from .._support.keywords import explains_keywords
from .._support.progress import Progress
from .._support.types import Floats
from ..families import Binomial, Cox, Family, Gaussian, Multinomial, _resolve


@explains_keywords
def compare(
    methods: Mapping[str, Any],
    X: Any,
    y: Any,
    *,
    folds: Any = None,
    test: Any = None,
    repeats: int = 1,
    seed: Any = 0,
    measure: MeasureName | None = None,
    family: FamilyName | Family | None = None,
    weights: Any = None,
    offset: Any = None,
    strata: Any = None,
    missing: Missing = "error",
    progress: bool | None = None,
) -> Comparison:
    """Fit several methods to the same training rows, and score them on the same held-out rows.

    X is encoded once, so every method sees the same columns, and is tuned on training rows alone.

    Parameters
    ----------
    methods : mapping from names to methods
        A method is a scikit-learn estimator, which is cloned, or a function of (X, y) such as
        `riata.cv_path`, a `functools.partial` or a lambda. A function is also passed any weights,
        offset and strata, and the family if it has that parameter. Of its result, a
        `CrossValidation` is taken at "1se", a `RidgePath` at "gcv" and `Subsets` by "bic" (by
        "1se" if they have folds). The result's `rules` and `lambdas` say what was taken.
    X, y, weights, offset, strata, missing, progress
        As for `fit_path`.
    folds, repeats, seed
        As for `cv_path`. Without `test`, there are 10 folds.
    test : optional
        The rows to hold out: a share to draw at random, a mask, their numbers or the name of a 0/1
        column. Or else more rows: a frame with the formula's columns, or a tuple (X, y).
    family : optional
        By default the one that any partial functions name; or else cox for a `Surv` response,
        binomial if y has two labels, multinomial if it is text or a method is a classifier, and
        otherwise gaussian.
    measure : str, optional
        As for `cv_path`. By default "class" for classes, "concordance" for survival, "mse" for the
        gaussian family and otherwise "deviance".

    Returns
    -------
    Comparison

    Examples
    --------
    >>> from sklearn.neighbors import KNeighborsRegressor
    >>> methods = {"subset": riata.best_model, "neighbours": KNeighborsRegressor()}
    >>> riata.compare(methods, X, y, test=0.3).best
    'subset'
    """
    if not isinstance(methods, Mapping) or not methods:
        raise ValueError("methods must be a mapping from names to methods, and not empty")
    for name, method in methods.items():
        if isinstance(method, type) or not (callable(method) or is_estimator(method)):
            raise ValueError(f"methods[{name!r}] is neither a function nor an estimator's instance")
    if test is not None and (folds is not None or repeats != 1):
        raise ValueError("give folds or test, but not both")
    folds = 10 if folds is None else folds
    per_row = {"weights": weights, "offset": offset, "strata": strata}
    labels = {"folds": folds if is_per_row(folds) else None}
    labels["test"] = test if isinstance(test, str) else None
    rows_given = y if isinstance(X, str) else X
    require_aligned({"X": index_of(rows_given), "test": index_of(test) if _is_mask(test) else None})
    source = read_source(X, y, per_row | labels, True, missing)
    family = _guess_family(X, source, methods) if family is None else _resolve(family)
    require_cox_for_survival(X, family)
    if measure is None:
        measure = next((m for m in ("class", "concordance") if m in family.measures), None)
    scorer, data = measure_for(family, measure), dataset_of(source, family)
    if family.ignores_shift and scorer.joint_score is None:
        raise ValueError("measure must be 'concordance' to compare methods for the cox family")
    require_finite(data.X)
    is_sparse = sparse.issparse(X)
    reported: Any
    if test is None:
        made = make_folds(folds, repeats, seed, data, family)
        splits, held, reported = made.splits, data, made.reported
    else:
        split, held = read_test(
            test, seed, y if isinstance(y, str) else None, per_row, data, family, missing
        )
        splits, reported = [split], split.test
    names, shape = [str(name) for name in methods], (len(methods), len(splits))
    scores, sizes = np.full(shape, np.nan), np.full(shape, np.nan)
    lambdas, rules = np.full(shape, np.nan), [""] * len(methods)
    with Progress(progress, "compare", scores.size) as bar:
        for turn, split in enumerate(splits):
            rows = split.test[held.weights[split.test] > 0]
            task = new_task(source, data, split, held, rows, is_sparse, family, scorer.name)
            etas = []
            for place, (name, method) in enumerate(methods.items() if len(rows) else ()):
                with bar.task(lambda: 0):
                    bar.draw()
                    try:
                        fit = fit_and_predict(method, own_copy(task, data))
                    except Exception as error:
                        error.add_note(f"This is from methods[{name!r}].")
                        raise
                    etas.append(fit.eta)
                    sizes[place, turn] = fit.n_selected
                    lambdas[place, turn] = fit.lam
                    rules[place] = fit.rule
            if etas:
                outcome = family, held.y[rows], np.array(etas), normalised(held.weights[rows])
                scores[:, turn] = scorer.score(*outcome)[0]
    if test is None:
        mean, se = _over_folds(scores, made)
        best = int(np.argmin(scorer.sign * mean))
        gaps = _over_folds(scores - scores[best], made)[1]
        design, sizes = f"{len(splits)} folds", sizes[:, ~np.isnan(scores[0])]
    else:
        if np.isnan(mean := scores[:, 0]).all():
            raise ValueError("test has no pair of rows that the measure can rank")
        best, errors = int(np.argmin(scorer.sign * mean)), row_errors(scorer, *outcome)
        se, gaps = np.hypot.reduce(errors, axis=1), np.hypot.reduce(errors - errors[best], axis=1)
        design = f"{len(rows)} test rows"
    return Comparison(
        names=names,
        measure=scorer.name,
        mean=mean,
        se=se,
        best=names[best],
        se_difference=gaps,
        scores=scores,
        n_selected=sizes.mean(axis=1),
        rules=rules,
        lambdas=lambdas,
        folds=reported,
        _design=design,
        _n_dropped=len(data.dropped) + (0 if held is data else len(held.dropped)),
    )


def _is_mask(test: Any) -> bool:
    return getattr(getattr(test, "dtype", None), "kind", "") == "b"


def _guess_family(X: Any, source: Source, methods: Mapping[str, Any]) -> Family:
    bound = [getattr(method, "keywords", {}).get("family") for method in methods.values()]
    named = [_resolve(family) for family in bound if family is not None]
    if named and all(family == named[0] for family in named):
        return named[0]
    if isinstance(X, str) and is_survival(X):
        return Cox()
    y = as_array("y", source.vectors["y"])
    if y.ndim == 0 or y.size != len(y):
        return Gaussian()
    if y.dtype.kind == "f" and (y != np.round(y)).any() and len(np.unique(y[:100])) > 2:
        return Gaussian()
    levels = as_labels("y", source.vectors["y"], len(y))[0]
    if y.dtype.kind == "f" and levels[0] >= 0 and levels[-1] <= 1 and (levels % 1).any():
        return Gaussian()  # The binomial family would read these as proportions, not as labels.
    if len(levels) == 2:
        return Binomial()
    tags = [m.__sklearn_tags__() for m in methods.values() if hasattr(m, "__sklearn_tags__")]
    is_text = not all(isinstance(level, Real) for level in levels[:100].tolist())
    classifies = is_text or any(own.estimator_type == "classifier" for own in tags)
    return Multinomial() if classifies else Gaussian()


def _over_folds(scores: Floats, folds: Folds) -> tuple[Floats, Floats]:
    return pool_scores([FoldScore(own, 0 * own) for own in scores.T], folds, "fold")
