from collections.abc import Mapping
from typing import Any

from scipy import sparse

from .._data.dataset import dataset_of, require_cox_for_survival
from .._data.inputs import read_inputs
from .._data.matrix import require_finite
from .._data.vectors import index_of, require_aligned
from .._engine.assessment.comparer import Comparer
from .._engine.assessment.holdout import read_test
from .._engine.assessment.methods import guess_family, is_estimator
from .._results.comparison import Comparison
from .._scoring.folds import is_per_row, make_folds
from .._scoring.measures import measure_for
from .._support.choices import FamilyName, MeasureName, Missing
from .._support.keywords import explains_keywords
from ..families import Family, _resolve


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
    inputs = read_inputs(X, y, per_row | labels, True, missing)
    family = guess_family(X, inputs, methods) if family is None else _resolve(family)
    require_cox_for_survival(X, family)
    if measure is None:
        measure = next((m for m in ("class", "concordance") if m in family.measures), None)
    scorer = measure_for(family, measure)
    data = dataset_of(inputs, family)
    if family.ignores_shift and scorer.joint_score is None:
        raise ValueError("measure must be 'concordance' to compare methods for the cox family")
    require_finite(data.X)
    comparer = Comparer(
        methods=methods,
        inputs=inputs,
        data=data,
        is_sparse=sparse.issparse(X),
        family=family,
        measure=scorer,
        progress=progress,
    )
    if test is None:
        return comparer.on_folds(make_folds(folds, repeats, seed, data, family))
    y_name = y if isinstance(y, str) else None
    return comparer.on_test(*read_test(test, seed, y_name, per_row, data, family, missing))


def _is_mask(test: Any) -> bool:
    return getattr(getattr(test, "dtype", None), "kind", "") == "b"
