"""Training data, checked once."""

from dataclasses import dataclass
from typing import Any, NamedTuple, Protocol

import numpy as np

from .._support.arguments import choice, flag
from .._support.types import Floats, Ints, Labels, Matrix
from .matrix import require_finite
from .numbers import row_vector, row_weights, weighted_mean
from .sources import Recipe, read_source


class Response(NamedTuple):
    y: Floats
    weights: Floats  # The caller's, times the trials.
    classes: Labels | None = None
    trials: Floats | None = None  # For binomial counts.


class ResponseReader(Protocol):
    def read_response(self, y: Any, weights: Floats) -> Response: ...


@dataclass(frozen=True)
class Dataset:
    """X may be the caller's own array. Its values are checked by the first pass that reads them."""

    X: Matrix
    y: Floats
    weights: Floats
    classes: Labels | None
    trials: Floats | None
    offset: Floats | None
    recipe: Recipe
    dropped: Ints  # The caller's rows that are not here.
    labels: dict[str, Any]  # Other per-row arguments, such as folds, for the rows that are here.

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
    intercept: bool = True,
    missing: str = "error",
    like: Recipe | None = None,
    may_be_empty: bool = False,
    **labels: Any,
) -> Dataset:
    """From (X, y) or (formula, frame). With `like`, X is encoded as an earlier fit's was."""
    choice("missing", missing, ("error", "drop"))
    vectors = {"weights": weights, "offset": offset, **labels}
    source = read_source(X, y, vectors, flag("intercept", intercept), missing, like)
    matrix, vectors = source.matrix, source.vectors
    n_rows, n_columns = matrix.shape
    if n_rows == 0 or (n_columns == 0 and not (may_be_empty and source.recipe.response)):
        raise ValueError(f"X is empty: its shape is {matrix.shape}")
    try:
        response = family.read_response(vectors["y"], row_weights(vectors["weights"], n_rows))
        total_offset = source.own_offset
        if vectors["offset"] is not None:
            given = row_vector("offset", vectors["offset"], n_rows)
            total_offset = given if total_offset is None else given + total_offset
    except ValueError as error:
        if len(source.dropped):
            error.add_note(
                f"Rows are counted after dropping {len(source.dropped)} incomplete ones."
            )
        raise
    if not response.weights.all():  # Some passes skip these rows.
        require_finite(matrix, np.flatnonzero(response.weights == 0))
    labels = {name: vectors[name] for name in labels}
    return Dataset(matrix, *response, total_offset, source.recipe, source.dropped, labels)


def centred_response(data: Dataset, weights: Floats) -> tuple[Floats, float]:
    """y less its offset and, with an intercept, its mean, which is also returned."""
    y = np.where(weights > 0, data.y if data.offset is None else data.y - data.offset, 0)
    origin = weighted_mean(y, weights) if data.recipe.intercept else 0.0
    return np.where(weights > 0, y - origin, 0), origin
