from collections.abc import Mapping
from copy import deepcopy
from numbers import Real
from typing import Any

import numpy as np
from scipy import sparse

from .._data.dataset import Dataset, dataset_of
from .._data.encoded import with_encoding
from .._data.frames.frame import as_frame
from .._data.labels import as_labels
from .._data.matrix import as_matrix, require_finite
from .._data.missing import take_rows
from .._data.numbers import as_array, as_reals, normalised
from .._data.sources import Source, read_like, read_source
from .._results.comparison import Comparison
from .._scoring.folds import Folds, Split, is_per_row, make_folds, random_order, row_numbers
from .._scoring.measures import Measure, measure_for
from .._scoring.scores import FoldScore, pool_scores
from .._support.arguments import generator_of, number
from .._support.progress import Progress
from .._support.types import Floats, Ints
from ..families import Binomial, Family, Gaussian, Multinomial, _resolve
from .methods import Task, held_out_link, is_estimator

_MOST_DENSE = 2**26  # Entries. Not every estimator takes sparse columns.
_JACKKNIFE_GROUPS = 40


def compare(
    methods: Mapping[str, Any],
    X: Any,
    y: Any,
    *,
    folds: Any = None,
    test: Any = None,
    repeats: int = 1,
    seed: Any = 0,
    measure: str | None = None,
    family: str | Family | None = None,
    weights: Any = None,
    offset: Any = None,
    strata: Any = None,
    missing: str = "error",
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
        "1se" if they have folds).
    X, y, weights, offset, strata, missing, progress
        As for `fit_path`.
    folds, repeats, seed
        As for `cv_path`. Without `test`, there are 10 folds.
    test : optional
        The rows to hold out: a share to draw at random, a mask, their numbers or the name of a 0/1
        column. Or else more rows: a frame with the formula's columns, or a tuple (X, y).
    family : optional
        By default binomial if y has two values, multinomial if it is text or a method is a
        classifier, and otherwise gaussian.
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
    source = read_source(
        X, y, per_row | labels | {"test": test if isinstance(test, str) else None}, True, missing
    )
    family = _guess_family(source, methods) if family is None else _resolve(family)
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
        split, held = _test_rows(
            test, seed, y if isinstance(y, str) else None, per_row, data, family
        )
        splits, reported = [split], split.test
    names, shape = [str(name) for name in methods], (len(methods), len(splits))
    scores, sizes = np.full(shape, np.nan), np.full(shape, np.nan)
    with Progress(progress, "compare", scores.size) as bar:
        for turn, split in enumerate(splits):
            rows = split.test[held.weights[split.test] > 0]
            task = _task(source, data, split, held, rows, is_sparse, family, scorer.name)
            etas = []
            for place, (name, method) in enumerate(methods.items() if len(rows) else ()):
                with bar.task(lambda: 0):
                    bar.draw()
                    try:
                        eta, sizes[place, turn] = held_out_link(method, _own_copy(task, data))
                    except Exception as error:
                        error.add_note(f"This is from methods[{name!r}].")
                        raise
                    etas.append(eta)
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
        best, errors = int(np.argmin(scorer.sign * mean)), _row_errors(scorer, *outcome)
        se, gaps = np.hypot.reduce(errors, axis=1), np.hypot.reduce(errors - errors[best], axis=1)
        design = f"{len(rows)} test rows"
    fields = names[best], gaps, scores, sizes.mean(axis=1), reported, design, len(data.dropped)
    return Comparison(names, scorer.name, mean, se, *fields)


def _guess_family(source: Source, methods: Mapping[str, Any]) -> Family:
    y = as_array("y", source.vectors["y"])
    if y.ndim == 0 or y.size != len(y):
        return Gaussian()
    if y.dtype.kind == "f" and (y != np.round(y)).any() and len(np.unique(y[:100])) > 2:
        return Gaussian()
    levels = as_labels("y", source.vectors["y"], len(y))[0]
    if len(levels) == 2:
        return Binomial()
    tags = [m.__sklearn_tags__() for m in methods.values() if hasattr(m, "__sklearn_tags__")]
    is_text = not all(isinstance(level, Real) for level in levels[:100].tolist())
    classifies = is_text or any(own.estimator_type == "classifier" for own in tags)
    return Multinomial() if classifies else Gaussian()


def _test_rows(
    test: Any, seed: Any, y: str | None, per_row: dict[str, Any], data: Dataset, family: Family
) -> tuple[Split, Dataset]:
    """The split, and the data that its test rows are in."""
    n_rows = len(data.y)
    if as_frame(test) is not None or (isinstance(test, tuple) and np.ndim(test[0]) != 0):
        if not all(given is None or isinstance(given, str) for given in per_row.values()):
            raise ValueError("test has rows of its own, so weights and the like must name columns")
        X, y = test if isinstance(test, tuple) else (test, y)
        # A level that only these rows have would get a column of zeros, and so no coefficient.
        source = read_like(data.recipe, X, y, per_row, "baseline")
        held = dataset_of(source, family, held_out=True, classes=data.classes)
        require_finite(held.X)
        return Split("test", np.arange(len(held.y)), np.arange(n_rows)), held
    if isinstance(test, str):
        marks = as_reals("test", data.labels["test"])
        if not np.isin(marks, (0, 1)).all():
            raise ValueError(f"test names {test!r}, which must hold only 0 and 1, or booleans")
        rows = np.flatnonzero(marks)
    elif np.ndim(test) == 0:
        order = random_order(data, family, generator_of(seed))
        size = max(round(number("test", test, 0, 1) * len(order)), 1)
        rows = np.sort(order[((np.arange(size) + 0.5) * len(order) / size).astype(np.intp)])
    else:
        rows = row_numbers(test, n_rows + len(data.dropped), data.dropped, "test")
        if (np.diff(rows) == 0).any():
            raise ValueError("test lists a row twice; a mask must hold booleans")
    split = Split("test", rows)
    weights = split.training_weights(data.weights)
    if np.count_nonzero(data.weights[rows]) < 2 or not weights.any():
        raise ValueError("test must hold out two rows or more, and leave some to train on")
    family.check_training_rows(data, weights, "test")
    return split, data


def _task(
    source: Source,
    data: Dataset,
    split: Split,
    held: Dataset,
    rows: Ints,
    is_sparse: bool,
    family: Family,
    measure: str,
) -> Task:
    n_rows = len(data.y)
    train = np.delete(np.arange(n_rows), split.test) if split.train is None else split.train
    train = train[data.weights[train] > 0]
    X, new_X = as_matrix(data.X[train]), as_matrix(held.X[rows])
    if sparse.issparse(X) and not is_sparse and n_rows * data.n_columns <= _MOST_DENSE:
        X, new_X = X.toarray(), new_X.toarray() if sparse.issparse(new_X) else new_X
    given = source.vectors | {"offset": data.offset}
    y, *vectors = (
        None if given[role] is None else as_array(role, take_rows(role, given[role], train, n_rows))
        for role in ("y", "weights", "offset", "strata")
    )
    assert y is not None
    y = y[:, 0] if y.shape[1:] == (1,) else y
    y = np.array(y.tolist()) if y.dtype == object else y
    roles = zip(("weights", "offset", "strata"), vectors, strict=True)
    per_row = {role: vector for role, vector in roles if vector is not None}
    offset = None if held.offset is None else held.offset[rows]
    return Task(X, y, per_row, new_X, offset, family, data.classes, measure)


def _own_copy(task: Task, data: Dataset) -> Task:
    """A method may write to its arguments, as a scaler with copy=False does."""
    X = with_encoding(deepcopy(task.X), data.recipe.encoding)
    per_row = {role: vector.copy() for role, vector in task.per_row.items()}
    return task._replace(X=X, y=task.y.copy(), per_row=per_row, new_X=deepcopy(task.new_X))


def _over_folds(scores: Floats, folds: Folds) -> tuple[Floats, Floats]:
    return pool_scores([FoldScore(own, 0 * own) for own in scores.T], folds, "fold")


def _row_errors(measure: Measure, family: Family, y: Floats, eta: Floats, shares: Floats) -> Floats:
    """For each method, terms whose root sum of squares is its score's standard error."""
    n_rows = len(shares)
    if measure.row_loss is not None:
        losses = measure.losses(family, y, eta)
        return (losses - (losses @ shares)[:, None]) * shares * np.sqrt(n_rows / (n_rows - 1))
    groups = np.arange(n_rows) % _JACKKNIFE_GROUPS  # A score of pairs needs the jackknife.
    without = [normalised(shares * (groups != group)) for group in np.unique(groups)]
    scores = np.array([measure.score(family, y, eta, weights)[0] for weights in without])
    scores = scores[~np.isnan(scores[:, 0])].T
    return (scores - scores.mean(axis=1, keepdims=True)) * np.sqrt(1 - 1 / scores.shape[1])
