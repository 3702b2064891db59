"""The rows that every method of a comparison is given."""

from copy import deepcopy
from typing import Any, NamedTuple

import numpy as np
from scipy import sparse

from .._data.dataset import Dataset
from .._data.encoded import with_encoding
from .._data.matrix import as_matrix
from .._data.missing import take_rows
from .._data.numbers import as_array
from .._data.sources import Source
from .._scoring.folds import Split
from .._support.types import Floats, Ints, Labels, Matrix
from ..families import Family

_MOST_DENSE = 2**26  # Entries. Not every estimator takes sparse columns.


class Task(NamedTuple):
    """What every method is given."""

    X: Matrix
    y: Any
    per_row: dict[str, Any]  # Weights, offset and strata, where there are any.
    new_X: Matrix
    new_offset: Floats | None
    family: Family
    classes: Labels | None
    measure: str


def new_task(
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


def own_copy(task: Task, data: Dataset) -> Task:
    """A method may write to its arguments, as a scaler with copy=False does."""
    X = with_encoding(deepcopy(task.X), data.recipe.encoding)
    per_row = {role: vector.copy() for role, vector in task.per_row.items()}
    return task._replace(X=X, y=task.y.copy(), per_row=per_row, new_X=deepcopy(task.new_X))
