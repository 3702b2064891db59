"""What a fit keeps of how its rows were read."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from .._support.arguments import choice
from .._support.types import Floats, Matrix
from .encoding import Encoding
from .frames.columns import Column, as_numbers
from .frames.encoding import read_columns
from .frames.expression import Expression
from .frames.frame import Frame, as_frame
from .numbers import row_matrix


@dataclass(frozen=True, eq=False)
class Recipe:
    """How to read other rows as the training rows were read."""

    encoding: Encoding
    intercept: bool
    offset: str | bool = False  # The column that the argument named, or whether it was given.
    response: tuple[Expression, ...] = ()
    centred: bool = True  # Whether a shift of a column changes nothing.
    n_outputs: int = 1
    strata: str | None = None  # The column that the argument named.

    @property
    def frame_columns(self) -> set[str]:
        """Those of a frame that the design and the response are made from."""
        return self.encoding.frame_columns.union(*(part.names for part in self.response))

    def read_response(self, frame: Frame | None) -> Column:
        if frame is None or not self.response:
            raise ValueError("y is needed, unless the model was fitted from a formula")
        columns = read_columns(frame, self.response)
        return joined_response({part: part.evaluate(columns) for part in self.response})

    def design(self, X: Any, offset: Any, unseen: str) -> tuple[Matrix, Floats | None]:
        """The design and the whole offset of new rows."""
        matrix, own = self.encoding.transform(X, choice("unseen", unseen, ("error", "baseline")))
        frame = as_frame(X)
        if offset is None and isinstance(self.offset, str) and frame is not None:
            offset = self.offset
        if offset is None:
            if self.offset is not False:
                raise ValueError("offset is needed to predict, since the model was fitted with one")
            return matrix, own
        if own is not None and self.offset is False:
            raise ValueError("offset is already in the formula, which reads it from the frame")
        given = row_matrix(
            "offset", named_column("offset", offset, frame), matrix.shape[0], self.n_outputs
        )
        return matrix, given if own is None else given + own


def named_column(role: str, given: Any, frame: Frame | None) -> Any:
    if not isinstance(given, str):
        return given
    if frame is None or given not in frame:
        raise ValueError(f"{role} names {given!r}, which is not a column of a frame")
    return frame.column(given)


def joined_response(response: dict[Expression, Column]) -> Column:
    if len(response) == 1:
        return next(iter(response.values()))
    return np.column_stack([as_numbers(part.label, values) for part, values in response.items()])
