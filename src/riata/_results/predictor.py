"""From new rows and coefficients to predictions."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from .._core.native import Team
from .._data.dataset import Dataset
from .._data.encoding import Encoding
from .._data.matrix import linear_predictor, native_matrix, require_finite
from .._data.numbers import row_vector
from .._support.arguments import choice
from .._support.types import Floats, Ints, Labels
from ..families import Family


@dataclass(frozen=True, eq=False)
class Predictor:
    """What all the fits to one data set share. It holds none of the rows."""

    family: Family
    encoding: Encoding
    classes: Labels | None
    needs_offset: bool

    @classmethod
    def of(cls, data: Dataset, family: Family) -> "Predictor":
        return cls(family, data.encoding, data.classes, data.offset is not None)

    def predict(
        self,
        X: Any,
        columns: Ints,
        coefs: Floats,
        intercepts: Floats,
        kind: str,
        offset: Any,
        unseen: str,
    ) -> NDArray[Any]:
        """A row of predictions for each row of `coefs`, which covers only `columns`."""
        choice("kind", kind, ("response", "link") + ("class",) * (self.classes is not None))
        choice("unseen", unseen, ("error", "baseline"))
        matrix, own_offset = self.encoding.transform(X, unseen)
        require_finite(matrix)
        n_rows, n_columns = matrix.shape
        eta = np.zeros((len(coefs), 0))
        if n_rows:
            rows, centre = np.arange(n_rows, dtype=np.intc), np.zeros(n_columns)
            eta = linear_predictor(native_matrix(matrix), rows, columns, centre, coefs, Team())
        eta += intercepts[:, None]
        if own_offset is not None:
            eta += own_offset
        if offset is not None:
            eta += row_vector("offset", offset, n_rows)
        elif self.needs_offset:
            raise ValueError("offset is needed to predict, since the model was fitted with one")
        if kind == "class":
            assert self.classes is not None
            return self.classes[(eta > 0).astype(np.intp)]
        return eta if kind == "link" else self.family.mean(eta)
