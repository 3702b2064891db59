"""The dense matrix that a search for subsets reads."""

from typing import NamedTuple

import numpy as np

from ..._data.dataset import Dataset, centred_response
from ..._data.numbers import normalised
from ..._data.qr import ScaledColumns, TooWideError
from ..._support.types import Floats
from ...families import Family

# These limit the entries of a dense copy. With p >= n, a search holds several.
_MAX_ENTRIES, _MAX_WIDE_ENTRIES = 2**28, 2**25


class SearchMatrix(NamedTuple):
    """For least squares it is [design, response - origin], and otherwise [columns, 1]."""

    values: Floats
    origin: float
    is_triangle: bool  # If so, it is the R of the former, whatever the family.


def search_matrix_of(data: Dataset, design: ScaledColumns, family: Family) -> SearchMatrix:
    if not family.is_least_squares:
        values = _dense(design, 1.0, 1.0)[:, int(design.intercept) :]
        values[data.weights == 0] = 0
        return SearchMatrix(values, origin=0.0, is_triangle=False)
    if data.n_rows > design.width:
        return SearchMatrix(*data.triangle(design), is_triangle=True)
    weights = normalised(data.weights)
    response, origin = centred_response(data, weights)
    values = _dense(design, np.sqrt(weights)[:, None], response)
    return SearchMatrix(values, origin, is_triangle=False)


def _dense(design: ScaledColumns, row_scale: Floats | float, last: Floats | float) -> Floats:
    shape = design.X.shape[0], design.width + 1
    limit = _MAX_ENTRIES if shape[0] > design.width else _MAX_WIDE_ENTRIES
    if shape[0] * shape[1] > limit:
        raise TooWideError(
            f"X has {shape[0]} rows and {len(design.columns)} columns, and this search takes "
            f"{limit} entries; best_subsets(method='forward') on single columns takes any"
        )
    matrix = np.empty(shape, order="F")
    for rows, band in design.bands():
        matrix[rows, :-1] = band
    matrix[:, -1] = last
    matrix *= row_scale
    return matrix
