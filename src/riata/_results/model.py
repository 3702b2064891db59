"""One fitted model."""

from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import NDArray

from .._data.dataset import read_dataset
from .._support.extras import require
from .._support.types import Floats, Ints
from .predictor import Fitted, Predictor
from .table import Result, Table

if TYPE_CHECKING:
    from .regression import Regression


@dataclass(frozen=True, eq=False, repr=False)
class Model(Fitted, Result):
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
        offset : array of shape (n,) or a column's name, optional
            Required if the model was fitted with an array of offsets.
        unseen : {"error", "baseline"}
            What to do with a level of a factor that the fit never saw.
        """
        columns = np.flatnonzero(self.coef).astype(np.intc)
        return self._predictor.predict(
            X, columns, self.coef[None, columns], np.array([self.intercept]), kind, offset, unseen
        )[0]

    def refit(
        self,
        X: Any,
        y: Any = None,
        *,
        weights: Any = None,
        offset: Any = None,
        se: str = "classical",
    ) -> "Regression":
        """Fit the selected columns without penalty. After a formula, the frame alone will do."""
        from .._regression.inference import regress

        recipe = self._predictor.recipe
        data = read_dataset(X, y, self.family, weights=weights, offset=offset, like=recipe)
        return regress(data, self.family, np.flatnonzero(self.coef), se, chosen_by="an earlier fit")

    def summary(self) -> Table:
        """The whole table, of which printing shows the ends."""
        return self._table(max_rows=None)

    def to_frame(self) -> Any:
        """A pandas frame with a row for the intercept and for each column."""
        quantities = self._quantities(np.arange(len(self.coef)))
        return require("pandas").DataFrame(quantities).set_index("name")

    def plot(self, ax: Any = None, *, top: int = 100, standardize: bool = False) -> Any:
        """As `plot_coefficients`, for this model alone."""
        from .._plots.coefficients import plot_coefficients

        return plot_coefficients(self, ax, top=top, standardize=standardize)

    def _quantities(self, columns: Ints) -> dict[str, Any]:
        lead = int(self._predictor.recipe.intercept)
        return {
            "name": ["Intercept"][:lead] + self._predictor.encoding.names(columns),
            "coef": np.concatenate([[self.intercept][:lead], self.coef[columns]]),
        }

    def _table(self, max_rows: int | None = 20) -> Table:
        columns = np.flatnonzero(self.coef)
        return Table(
            f"{self._title}: {len(columns)} of {len(self.coef)} columns",
            dict(zip(["", "Coefficient"], self._quantities(columns).values(), strict=True)),
            self._predictor.notes(),
            max_rows,
        )
