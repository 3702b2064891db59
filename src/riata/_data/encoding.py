"""How new data become the columns that a model was fitted on."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np

from .._support.caller import warn
from .._support.spelling import nearest_hint
from .._support.types import Floats, Ints, Matrix
from .frames.frame import as_frame
from .matrix import as_matrix
from .missing import masked_as_missing
from .numbers import as_reals


class TermColumns(NamedTuple):
    label: str
    columns: range
    variables: frozenset[str]  # An interaction has several.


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
    def has_names(self) -> bool:
        """Whether a frame's columns can be matched by their names."""
        return False

    def made_from(self, columns: Ints | None) -> list[str]:
        """The columns of a frame that these of the design need, or that all of them need."""
        return []

    def transform(
        self, X: Any, unseen: str, columns: Ints | None = None
    ) -> tuple[Matrix, Floats | None]:
        """The design for new rows, and the offset that they bring with them.

        If only some `columns` are asked for, the others may hold anything.
        """
        frame = as_frame(X)
        if frame is not None:
            X = frame.numbers_at(list(range(len(frame.names))))
        matrix = as_matrix(masked_as_missing(X), self.n_columns)
        if matrix.shape[1] != self.n_columns:
            raise ValueError(
                f"X has {matrix.shape[1]} columns, but the model was fitted on {self.n_columns}"
            )
        numbered = [str(j) for j in range(self.n_columns)] if frame is not None else []
        if frame is not None and frame.names not in (self.names(), numbered):
            warn(
                "X has named columns, but the model was fitted on an array, so they are taken by "
                "position. Fit on the frame to match them by name, or pass an array"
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
        known = [key for key in self._columns_by_name if isinstance(key, str)]
        raise ValueError(
            f"{argument} names {name!r}, which is neither a column nor a term"
            + nearest_hint(name, known)
        )

    def is_by_name(self, values: Any) -> bool:
        """Whether an option is a mapping, or a pandas Series whose index does more than count."""
        if isinstance(values, Mapping):
            return True
        index = getattr(values, "index", None)
        if index is None or not hasattr(index, "inferred_type"):
            return False
        is_ours = self.has_names and set(map(str, index)) == set(self.names())
        return index.inferred_type == "string" or is_ours

    def per_column(self, argument: str, values: Any, default: float) -> Floats:
        """An option given as one number, one for each column, or a mapping from names."""
        result = np.full(self.n_columns, default)
        if values is None:
            return result
        if self.is_by_name(values):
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
