"""The scales on which data can be fitted."""

import numpy as np

from .._support.types import Floats
from .encoding import Encoding

# Sums of squares must neither overflow nor lose digits to underflow.
LEAST_SQUARE, GREATEST_SQUARE = 1e-304, 1e304


def out_of_range(name: str) -> ValueError:
    return ValueError(f"{name} must vary on a scale between 1e-152 and 1e152: rescale it")


def require_columns_in_range(encoding: Encoding, squares: Floats) -> None:
    """`squares` holds each column's mean square, and 1 for a constant one."""
    if not (squares.min(initial=1) > LEAST_SQUARE and squares.max(initial=1) < GREATEST_SQUARE):
        column = np.argmin((squares > LEAST_SQUARE) & (squares < GREATEST_SQUARE))
        raise out_of_range(f"X's column {encoding.names([int(column)])[0]!r}")
