"""What a fit keeps of how its rows were read."""

import re
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from .._support.arguments import choice
from .._support.types import Floats, Ints, Labels, Matrix
from .encoding import Encoding
from .frames.columns import Column, as_factor, as_numbers
from .frames.encoding import read_columns
from .frames.expression import Expression
from .frames.frame import Frame, as_frame, row_as_frame
from .frames.libraries import is_from
from .labels import crossed
from .numbers import row_matrix
from .vectors import column_names, in_order, read_vectors

_BOUND_COLUMNS = re.compile(r"cbind\(_0_(, _\d+_)+\)")


@dataclass(frozen=True, eq=False)
class DesignSpec:
    """How to read other rows as the training rows were read."""

    encoding: Encoding
    intercept: bool
    # It is the column that the argument named, or whether one was given.
    offset: str | bool = False
    response: tuple[Expression, ...] = ()
    centred: bool = True  # It is true if a shift of a column changes nothing.
    n_outputs: int = 1
    strata: str | None = None  # It is the column that the argument named.
    strata_terms: tuple[Expression, ...] = ()  # These are the formula's strata.
    weights: str | bool = False  # It is kept as `offset` is.
    text_columns: frozenset[str] = frozenset()  # The text of these was tidied.
    y_names: tuple[str, ...] = ()  # They name several columns or classes, if those had names.
    offset_names: tuple[str, ...] = ()

    @property
    def frame_columns(self) -> list[str]:
        """Those of a frame that the response, the design and a formula's strata are made from."""
        return self.columns_for(None)

    def columns_for(self, columns: Ints | None) -> list[str]:
        """As `frame_columns`, for only these columns of the design."""
        response = [name for part in self.response for name in part.names]
        strata = [name for part in self.strata_terms for name in part.names]
        return list(dict.fromkeys([*response, *self.encoding.made_from(columns), *strata]))

    def with_roles(self, vectors: dict[str, Any]) -> DesignSpec:
        """Remembering which per-row arguments were given, and the columns that they named."""
        y, strata = vectors["y"], vectors["strata"]
        if self.strata_terms and strata is not None:
            raise ValueError(
                "strata is given twice: by the argument, and by strata() in the formula"
            )
        return replace(
            self,
            response=(Expression.of_column(y),) if isinstance(y, str) else self.response,
            offset=_name_or_presence(vectors["offset"]),
            weights=_name_or_presence(vectors["weights"]),
            strata=strata if isinstance(strata, str) else None,
        )

    def with_output_names(self, y: Any, offset: Any, classes: Labels | None) -> DesignSpec:
        """Remembering what the columns of y and of the offset are called."""
        y_names = column_names(y)
        if len(self.response) > 1:
            y_names = tuple(part.label for part in self.response)
        elif self.response and _BOUND_COLUMNS.fullmatch(self.response[0].code):
            y_names = self.response[0].names
        elif classes is not None and self.n_outputs > 1:
            y_names = tuple(map(str, classes.tolist()))
        return replace(self, y_names=y_names, offset_names=column_names(offset))

    def open(self, X: Any) -> Any:
        """New rows as a Frame, if their columns have names. A lazy frame is collected here."""
        if is_from("pandas", X, "Series"):
            names = set(self.encoding.made_from(None))
            frame = row_as_frame(X, names) if names else None
        else:
            frame = as_frame(X)
        return X if frame is None else frame.tidying(self.text_columns)

    def read_response(self, frame: Frame | None) -> Column:
        if frame is None or not self.response:
            raise ValueError("y is needed, unless X is a frame and the fit took y from its columns")
        columns = read_columns(frame, self.response)
        return joined_response({part: part.evaluate(columns) for part in self.response})

    def read_strata(self, frame: Frame | None) -> Any:
        """From the columns that the fit took them from, if it took them from any."""
        if self.strata is None and not self.strata_terms:
            return None
        if frame is None:
            raise ValueError("strata is needed, since the model was fitted with them")
        if self.strata is not None:
            return read_vectors({"strata": self.strata}, frame)["strata"]
        columns = read_columns(frame, self.strata_terms)
        return crossed([as_factor(part.evaluate(columns)) for part in self.strata_terms])

    def design(
        self, X: Any, offset: Any, unseen: str, columns: Ints | None = None
    ) -> tuple[Matrix, Floats | None]:
        """The design and the whole offset of new rows, as `Encoding.transform` has `columns`."""
        X = self.open(X)
        frame = X if isinstance(X, Frame) else None
        unseen = choice("unseen", unseen, ("error", "baseline"))
        matrix, own = self.encoding.transform(X, unseen, columns)
        if offset is None and isinstance(self.offset, str) and frame is not None:
            offset = self.offset
        if offset is None:
            if self.offset is not False:
                raise ValueError("offset is needed to predict, since the model was fitted with one")
            return matrix, own
        if own is not None and self.offset is False:
            raise ValueError("offset is already in the formula, which reads it from the frame")
        given = self.read_offset(read_vectors({"offset": offset}, frame)["offset"], matrix.shape[0])
        return matrix, given if own is None else given + own

    def read_offset(self, offset: Any, n_rows: int) -> Floats:
        """Its columns may be named after the outputs, or as they were in the fit."""
        names = self.offset_names
        if not names or set(column_names(offset)) == set(self.y_names):
            names = self.y_names
        return row_matrix("offset", in_order("offset", offset, names), n_rows, self.n_outputs)


def _name_or_presence(given: Any) -> str | bool:
    return given if isinstance(given, str) else given is not None


def joined_response(response: dict[Expression, Column]) -> Column:
    if len(response) == 1:
        return next(iter(response.values()))
    return np.column_stack([as_numbers(part.label, values) for part, values in response.items()])
