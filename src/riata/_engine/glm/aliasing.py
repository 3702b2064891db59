"""Finds the relations that made a fit's columns aliased."""

import numpy as np

from ..._data.encoding import Encoding
from ..._data.qr import ScaledColumns
from ..._results.aliases import Aliases
from ..._support.types import Floats, Ints
from .information import Factored

_LEAST_DEPARTURE = 1e-6  # Rounding in a relation stays below this many standard deviations.


def find_aliases(
    design: ScaledColumns,
    factored: Factored,
    offered: Ints,
    means: Floats,
    n_rows: float,
    encoding: Encoding,
) -> Aliases | None:
    """`factored` is of the `design` under the rows' own weights. Of the `offered` columns, those
    that the design lacks are constant at their `means`."""
    constant = np.setdiff1d(offered, design.columns)
    lead = int(design.intercept)
    if len(constant) == len(factored.dropped) == 0:
        return None
    estimated = design.narrowed(factored.kept)
    spanned = factored.dropped - lead
    shares, leftovers = factored.relations()
    scale = design.scale[spanned]
    slopes = shares[lead:].T * scale[:, None] / estimated.scale
    intercepts = design.centre[spanned] + scale * shares[:lead].sum(axis=0)
    intercepts -= slopes @ estimated.centre
    # No single row can hold more than the whole sum of squares.
    tolerances = scale * (_LEAST_DEPARTURE + np.sqrt(n_rows) * leftovers)
    tolerances += 16 * np.finfo(float).eps * (np.abs(slopes) @ np.abs(estimated.centre))
    columns = np.concatenate([design.columns[spanned], constant]).astype(np.intc)
    return Aliases(
        columns=columns,
        names=tuple(encoding.names(columns)),
        estimated=estimated.columns.astype(np.intc),
        slopes=np.concatenate([slopes, np.zeros((len(constant), slopes.shape[1]))]),
        intercepts=np.concatenate([intercepts, means[constant]]),
        tolerances=np.concatenate([tolerances, np.zeros(len(constant))]),
    )
