"""Training data, checked once."""

from dataclasses import dataclass
from typing import Any, NamedTuple, Protocol

import numpy as np

from .._support.types import Floats, Labels, Matrix
from .encoding import Encoding
from .matrix import as_matrix, require_finite
from .numbers import row_vector, row_weights


class Response(NamedTuple):
    y: Floats
    weights: Floats  # The caller's, times the number of trials for binomial counts.
    classes: Labels | None = None


class ResponseReader(Protocol):
    def read_response(self, y: Any, weights: Floats) -> Response: ...


@dataclass(frozen=True)
class Dataset:
    """X may be the caller's own array. Its values are checked by the first pass that reads them."""

    X: Matrix
    y: Floats
    weights: Floats
    offset: Floats | None
    classes: Labels | None
    encoding: Encoding

    @property
    def n_entries(self) -> int:
        return int(self.X.size)  # For a sparse matrix, the stored ones.


def read_dataset(X: Any, y: Any, family: ResponseReader, weights: Any, offset: Any) -> Dataset:
    matrix = as_matrix(X)
    n_rows, n_columns = matrix.shape
    if n_rows == 0 or n_columns == 0:
        raise ValueError(f"X is empty: its shape is {matrix.shape}")
    response = family.read_response(y, row_weights(weights, n_rows))
    if not response.weights.all():  # Some passes skip these rows.
        require_finite(matrix, np.flatnonzero(response.weights == 0))
    return Dataset(
        matrix,
        response.y,
        response.weights,
        None if offset is None else row_vector("offset", offset, n_rows),
        response.classes,
        Encoding(n_columns),
    )
