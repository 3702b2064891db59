"""Training data, checked once."""

from dataclasses import dataclass, replace
from typing import Any, NamedTuple, Protocol

import numpy as np

from .._support.arguments import flag
from .._support.types import Floats, Ints, Labels, Matrix
from .matrix import require_finite
from .numbers import row_matrix, row_weights, weighted_mean
from .sources import Recipe, Source, read_source

_READ_HERE = ("y", "weights", "offset", "strata")


class Response(NamedTuple):
    y: Floats
    weights: Floats  # The caller's, times the trials.
    classes: Labels | None = None
    trials: Floats | None = None  # For binomial counts.
    strata: Labels | None = None


class ResponseReader(Protocol):
    @property
    def ignores_shift(self) -> bool: ...

    def read_response(self, y: Any, weights: Floats) -> Response: ...

    def read_held_out(self, y: Any, weights: Floats, classes: Labels | None) -> Response: ...

    def stratify(self, response: Response, strata: Any) -> Response: ...


@dataclass(frozen=True)
class Dataset:
    """X may be the caller's own array. Its values are checked by the first pass that reads them."""

    X: Matrix
    y: Floats
    weights: Floats
    classes: Labels | None
    trials: Floats | None
    strata: Labels | None
    offset: Floats | None
    recipe: Recipe
    dropped: Ints  # The caller's rows that are not here.
    labels: dict[str, Any]  # Other per-row arguments, such as folds, for the rows that are here.

    @property
    def n_weighted(self) -> int:
        """The rows of positive weight: the n of grids, criteria and standard errors."""
        return int(np.count_nonzero(self.weights))

    @property
    def total_weight(self) -> float:
        return float(self.weights.sum())

    @property
    def n_columns(self) -> int:
        return self.recipe.encoding.n_columns

    @property
    def target(self) -> Floats:
        """What least squares fits: y less its offset."""
        return self.y if self.offset is None else self.y - self.offset

    @property
    def n_entries(self) -> int:
        return int(self.X.size)  # For a sparse matrix, the stored ones.


def read_dataset(
    X: Any,
    y: Any,
    family: ResponseReader,
    *,
    weights: Any = None,
    offset: Any = None,
    strata: Any = None,
    intercept: bool = True,
    missing: str = "error",
    may_be_empty: bool = False,
    **labels: Any,
) -> Dataset:
    """From (X, y) or (formula, frame)."""
    vectors = {"weights": weights, "offset": offset, "strata": strata, **labels}
    source = read_source(
        X, y, vectors, flag("intercept", intercept) or family.ignores_shift, missing
    )
    return dataset_of(source, family, may_be_empty=may_be_empty)


def dataset_of(
    source: Source,
    family: ResponseReader,
    *,
    may_be_empty: bool = False,
    held_out: bool = False,
    classes: Labels | None = None,
) -> Dataset:
    """Rows that are `held_out` are only to be scored, by a fit with these `classes`."""
    matrix, vectors = source.matrix, source.vectors
    n_rows, n_columns = matrix.shape
    if n_rows == 0 or (n_columns == 0 and not (may_be_empty and source.recipe.response)):
        raise ValueError(f"X is empty: its shape is {matrix.shape}")
    try:
        weights = row_weights(vectors["weights"], n_rows)
        if held_out:
            response = family.read_held_out(vectors["y"], weights, classes)
        else:
            response = family.read_response(vectors["y"], weights)
        response = family.stratify(response, vectors["strata"])
        n_outputs = 1 if response.y.ndim == 1 or family.ignores_shift else response.y.shape[1]
        total_offset = source.own_offset
        if n_outputs > 1 and total_offset is not None and total_offset.ndim == 1:
            raise ValueError("formula: with several outputs, pass an offset as an (n, K) array")
        if vectors["offset"] is not None:
            given = row_matrix("offset", vectors["offset"], n_rows, n_outputs)
            total_offset = given if total_offset is None else given + total_offset
    except ValueError as error:
        if len(source.dropped):
            error.add_note(
                f"Rows are counted after dropping {len(source.dropped)} incomplete ones."
            )
        raise
    if not response.weights.all():  # Some passes skip these rows.
        require_finite(matrix, np.flatnonzero(response.weights == 0))
    labels = {role: v for role, v in vectors.items() if role not in _READ_HERE}
    recipe = replace(
        source.recipe,
        intercept=source.recipe.intercept and not family.ignores_shift,
        centred=source.recipe.intercept or family.ignores_shift,
        n_outputs=n_outputs,
    )
    return Dataset(matrix, *response, total_offset, recipe, source.dropped, labels)


def centred_response(data: Dataset, weights: Floats) -> tuple[Floats, Any]:
    """y less its offset and, with an intercept, its mean, which is also returned."""
    kept = weights > 0 if data.y.ndim == 1 else weights[:, None] > 0
    y = np.where(kept, data.target, 0)
    origin = weighted_mean(y, weights) if data.recipe.intercept else 0.0
    return np.where(kept, y - origin, 0), origin


def require_one_output(data: Dataset, function: str) -> None:
    if data.recipe.n_outputs > 1:
        raise ValueError(
            f"y has {data.recipe.n_outputs} responses or classes, but {function} fits one output; "
            "fit_path takes several, without penalty if lambdas=0"
        )
