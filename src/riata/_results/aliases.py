"""What a fit could not learn: the effect of a column that the others explained in its rows."""

from dataclasses import dataclass
from itertools import compress

import numpy as np

from .._core import Threads
from .._core.tuning import TUNING
from .._data.matrix import densified, linear_predictor, native_matrix
from .._support.caller import warn
from .._support.errors import listed
from .._support.types import Bools, Floats, Ints, Matrix

_ROUNDING = 1e-9  # A relation may seem to miss a value by this share of it.


@dataclass(frozen=True, eq=False)
class Aliases:
    """In the training rows, each aliased column was a linear function of the estimated ones.

    A new row's prediction is estimable only if it keeps those relations (Searle 1971, chapter 5).
    """

    columns: Ints
    names: tuple[str, ...]
    estimated: Ints
    slopes: Floats  # Its shape is (columns, estimated).
    intercepts: Floats
    tolerances: Floats  # No training row is further from its relation.

    def among(self, chosen: Bools) -> Aliases | None:
        if not chosen.any():
            return None
        return Aliases(
            columns=self.columns[chosen],
            names=tuple(compress(self.names, chosen)),
            estimated=self.estimated,
            slopes=self.slopes[chosen],
            intercepts=self.intercepts[chosen],
            tolerances=self.tolerances[chosen],
        )

    def warn_if_broken(self, matrix: Matrix) -> None:
        n_rows, n_columns = matrix.shape
        if n_rows == 0:
            return
        reader = native_matrix(matrix)
        rows = np.arange(n_rows, dtype=np.intc)
        broken_rows = np.zeros(n_rows, np.bool_)
        names = []
        step = max(TUNING.dense_batch_entries // n_rows, 1)
        for start in range(0, len(self.columns), step):
            part = slice(start, start + step)
            found = matrix[:, self.columns[part]]
            found = densified(found).T
            expected = self.intercepts[part, None] + linear_predictor(
                reader, rows, self.estimated, np.zeros(n_columns), self.slopes[part], Threads()
            )
            allowed = self.tolerances[part, None] + _ROUNDING * np.abs(expected)
            is_broken = np.abs(found - expected) > allowed
            broken_rows |= is_broken.any(axis=0)
            names += [self.names[start + k] for k in np.flatnonzero(is_broken.any(axis=1))]
        if names:
            warn(
                f"X has {broken_rows.sum()} row(s), from row {broken_rows.argmax()} on, whose "
                f"prediction depends on the aliased column(s) {listed(names)}. The training rows "
                "say nothing about that effect, and it is taken as 0"
            )
