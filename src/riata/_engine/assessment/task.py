"""The rows that every method of a comparison is given."""

from copy import deepcopy
from typing import Any, NamedTuple

import numpy as np
from scipy import sparse

from ..._data.dataset import Dataset
from ..._data.encoded import with_encoding
from ..._data.inputs import Inputs
from ..._data.labels import DeclaredLabels, as_labels, declared_levels
from ..._data.matrix import as_matrix, densified
from ..._data.missing import take_rows
from ..._data.numbers import as_array
from ..._scoring.folds import Split
from ..._support.types import Floats, Ints, Labels, Matrix
from ...families import Family

# Up to this many entries X is made dense, since not every estimator takes it sparse.
_MOST_DENSE = 2**26


class Task(NamedTuple):
    """What every method is given."""

    X: Matrix
    y: Any
    per_row: dict[str, Any]  # It holds the weights, offset and strata, where there are any.
    new_X: Matrix
    new_offset: Floats | None
    family: Family
    classes: Labels | None
    measure: str
    declared: dict[str, list[Any]]  # It holds any declared levels of y and of strata.


def new_task(
    inputs: Inputs,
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
        X, new_X = densified(X), densified(new_X)
    given = inputs.vectors | {"offset": data.offset}
    per_row = {
        role: take_rows(role, given[role], train, n_rows)
        for role in ("y", "weights", "offset", "strata")
        if given[role] is not None
    }
    declared = {}
    for role, values in per_row.items():
        array = as_array(role, values)
        array = array[:, 0] if array.shape[1:] == (1,) else array
        are_classes = role == "y" and data.classes is not None and array.ndim == 1
        if role == "strata" or (are_classes and array.dtype.kind in "OUT"):
            levels, codes = as_labels(role, values, len(train))
            array = levels[codes]  # Another library would not tidy them.
        per_row[role] = np.array(array.tolist()) if array.dtype == object else array
        if (order := declared_levels(values)) is not None:
            declared[role] = order
    y = per_row.pop("y")
    offset = None if held.offset is None else held.offset[rows]
    return Task(
        X=X,
        y=y,
        per_row=per_row,
        new_X=new_X,
        new_offset=offset,
        family=family,
        classes=data.classes,
        measure=measure,
        declared=declared,
    )


def own_copy(task: Task, data: Dataset) -> Task:
    """A method may write to its arguments, as a scaler with copy=False does."""
    X = with_encoding(deepcopy(task.X), data.spec.encoding)
    per_row = {role: vector.copy() for role, vector in (task.per_row | {"y": task.y}).items()}
    for role, levels in task.declared.items():
        per_row[role] = DeclaredLabels.of(per_row[role], levels)
    y = per_row.pop("y")
    return task._replace(X=X, y=y, per_row=per_row, new_X=deepcopy(task.new_X))
