"""How new data become the columns that a model was fitted on."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np

from .._support.types import Floats, Matrix
from .matrix import as_matrix
from .numbers import as_reals


class TermColumns(NamedTuple):
    label: str
    columns: range
    variables: frozenset[str]  # Several, for an interaction.


def _spelling(name: str) -> frozenset[str]:
    """The same for `I(x^2):g` and `g:I(x ** 2)`."""
    return frozenset(name.replace(" ", "").replace("**", "^").replace("`", "").split(":"))


@dataclass(frozen=True, eq=False)
class Encoding:
    """Columns by position, called x0, x1, ..."""

    n_columns: int

    def names(self, columns: Iterable[int] | None = None) -> list[str]:
        return [f"x{j}" for j in (range(self.n_columns) if columns is None else columns)]

    @property
    def frame_columns(self) -> set[str]:
        return set()

    def transform(self, X: Any, unseen: str) -> tuple[Matrix, Floats | None]:
        """The design for new rows, and the offset that they bring with them."""
        matrix = as_matrix(X, self.n_columns)
        if matrix.shape[1] != self.n_columns:
            raise ValueError(
                f"X has {matrix.shape[1]} columns, but the model was fitted on {self.n_columns}"
            )
        return matrix, None

    def terms(self) -> list[TermColumns]:
        return [
            TermColumns(name, range(j, j + 1), frozenset([name]))
            for j, name in enumerate(self.names())
        ]

    @cached_property
    def _columns_by_name(self) -> dict[Any, range]:
        exact: dict[Any, range] = {name: range(j, j + 1) for j, name in enumerate(self.names())}
        exact |= {term.label: term.columns for term in self.terms()}
        return {_spelling(name): columns for name, columns in exact.items()} | exact

    def columns_named(self, argument: str, name: Any) -> range:
        """The columns of a term, or the one column, with this name."""
        for key in (str(name), _spelling(str(name))):
            if key in self._columns_by_name:
                return self._columns_by_name[key]
        raise ValueError(f"{argument} names {name!r}, which is neither a column nor a term")

    def per_column(self, argument: str, values: Any, default: float) -> Floats:
        """An option given as one number, one for each column, or a mapping from names."""
        result = np.full(self.n_columns, default)
        if values is None:
            return result
        # A pandas Series goes by its index, unless that only counts.
        if (
            isinstance(values, Mapping)
            or getattr(getattr(values, "index", 0), "inferred_type", 0) == "string"
        ):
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
