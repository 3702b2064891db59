"""Training data, checked once."""

from dataclasses import dataclass, replace
from typing import Any, NamedTuple, Protocol

import numpy as np

from .._support.arguments import choice, flag
from .._support.types import Floats, Ints, Labels, Matrix
from .matrix import require_finite
from .numbers import row_matrix, row_weights, weighted_mean
from .sources import Recipe, read_source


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
    like: Recipe | None = None,
    may_be_empty: bool = False,
    **labels: Any,
) -> Dataset:
    """From (X, y) or (formula, frame). With `like`, X is encoded as an earlier fit's was."""
    choice("missing", missing, ("error", "drop"))
    vectors = {"weights": weights, "offset": offset, "strata": strata, **labels}
    source = read_source(
        X, y, vectors, flag("intercept", intercept) or family.ignores_shift, missing, like
    )
    matrix, vectors = source.matrix, source.vectors
    n_rows, n_columns = matrix.shape
    if n_rows == 0 or (n_columns == 0 and not (may_be_empty and source.recipe.response)):
        raise ValueError(f"X is empty: its shape is {matrix.shape}")
    try:
        response = family.read_response(vectors["y"], row_weights(vectors["weights"], n_rows))
        response = family.stratify(response, vectors["strata"])
        n_outputs = 1 if response.y.ndim == 1 or family.ignores_shift else response.y.shape[1]
        total_offset = source.own_offset
        if n_outputs > 1 and like is None and total_offset is not None:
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
    labels = {name: vectors[name] for name in labels}
    recipe = replace(
        source.recipe,
        intercept=source.recipe.intercept and not family.ignores_shift,
        centred=source.recipe.intercept or family.ignores_shift,
        n_outputs=n_outputs,
        strata=strata if isinstance(strata, str) else None,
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
