"""How new data become the columns that a model was fitted on."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np

from .._support.types import Floats, Matrix
from .matrix import as_matrix
from .numbers import as_reals


@dataclass(frozen=True)
class Encoding:
    """Columns by position, called x0, x1, ..."""

    n_columns: int

    def names(self, columns: Iterable[int] | None = None) -> list[str]:
        return [f"x{j}" for j in (range(self.n_columns) if columns is None else columns)]

    def transform(self, X: Any, unseen: str) -> tuple[Matrix, Floats | None]:
        """The design for new rows, and the offset that they bring with them."""
        matrix = as_matrix(X, self.n_columns)
        if matrix.shape[1] != self.n_columns:
            raise ValueError(
                f"X has {matrix.shape[1]} columns, but the model was fitted on {self.n_columns}"
            )
        return matrix, None

    def columns_named(self, argument: str, name: Any) -> list[int]:
        names = self.names()
        if name not in names:
            raise ValueError(f"{argument} names {name!r}, which is not a column")
        return [names.index(name)]

    def per_column(self, argument: str, values: Any, default: float) -> Floats:
        """An option given as one number, one for each column, or a mapping from names."""
        result = np.full(self.n_columns, default)
        if values is None:
            return result
        if isinstance(values, Mapping):
            for name, value in values.items():
                result[self.columns_named(argument, name)] = as_reals(argument, value)
        else:
            array = as_reals(argument, values)
            if array.shape not in ((), result.shape):
                raise ValueError(
                    f"{argument} must be one number, or one for each of the {self.n_columns} "
                    f"columns, but its shape is {array.shape}"
                )
            result[:] = array
        if np.isnan(result).any():
            raise ValueError(f"{argument} is NaN for column {np.argmax(np.isnan(result))}")
        return result
