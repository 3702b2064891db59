"""One fitted model."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from .._support.types import Floats, Labels
from ..families import Family
from .predictor import Predictor
from .table import Result, Table


@dataclass(frozen=True, eq=False, repr=False)
class Model(Result):
    """One linear or generalised linear model, in the caller's units and column order.

    Attributes
    ----------
    intercept : float
    coef : array of shape (p,)
    lam : float
        The penalty that it was fitted with.

    Examples
    --------
    >>> model = riata.fit_path(X, y).at(0.5)
    >>> model.selected
    ['x0', 'x1']
    >>> model.predict(X).shape
    (100,)
    """

    intercept: float
    coef: Floats
    lam: float
    _title: str
    _predictor: Predictor

    @property
    def family(self) -> Family:
        return self._predictor.family

    @property
    def classes(self) -> Labels | None:
        """The caller's labels; a binomial "response" is the probability of the second."""
        return self._predictor.classes

    @property
    def feature_names(self) -> list[str]:
        return self._predictor.encoding.names()

    @property
    def selected(self) -> list[str]:
        """The names of the non-zero coefficients."""
        return self._predictor.encoding.names(np.flatnonzero(self.coef))

    def predict(
        self, X: Any, kind: str = "response", offset: Any = None, unseen: str = "error"
    ) -> NDArray[Any]:
        """Predict each row of X.

        Parameters
        ----------
        kind : {"response", "link", "class"}
            The mean, the linear predictor, or the likelier of the caller's labels.
        offset : array of shape (n,), optional
            Required if the model was fitted with an array of offsets.
        unseen : {"error", "baseline"}
            What to do with a level of a factor that the fit never saw.
        """
        columns = np.flatnonzero(self.coef).astype(np.intc)
        return self._predictor.predict(
            X, columns, self.coef[None, columns], np.array([self.intercept]), kind, offset, unseen
        )[0]

    def summary(self) -> Table:
        """The table of all the non-zero coefficients."""
        return self._table(max_rows=None)

    def _table(self, max_rows: int | None = 20) -> Table:
        nonzero = self.coef[self.coef != 0]
        return Table(
            f"{self._title}: {len(nonzero)} of {len(self.coef)} columns",
            {"": ["Intercept", *self.selected], "Coefficient": [self.intercept, *nonzero]},
            max_rows=max_rows,
        )
