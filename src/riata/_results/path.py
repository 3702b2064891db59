"""The fits along a sequence of penalties."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from .._support.arguments import flag, number
from .._support.types import Floats, Ints
from .model import Model
from .predictor import Fitted, Predictor
from .table import Result, Table

_ENDINGS = {
    "saturated": "The path ended because more than 99.9% of the deviance is explained.",
    "flat": "The path ended because the fit stopped improving.",
    "max_features": "The path ended because the next fit has more than max_features columns.",
}


@dataclass(frozen=True, eq=False, repr=False)
class Path(Fitted, Result):
    """The result of `fit_path`: one fit for each of L penalties.

    Attributes
    ----------
    lambdas, intercepts : arrays of shape (L,)
    dev_ratio : array of shape (L,)
        The share of `null_deviance` that each fit explains.
    kkt : array of shape (L,)
        The largest violation of the optimality conditions, over all columns, as a share of lambda.
    l1_ratio : float
    ended : {"grid", "saturated", "flat", "max_features"}
        Why the path stops where it does.

    Examples
    --------
    >>> path = riata.fit_path(X, y, lambdas=[1.0, 0.5, 0.1])
    >>> path.df
    array([1, 2, 5])
    >>> path.predict(X).shape
    (100, 3)
    """

    lambdas: Floats
    intercepts: Floats
    dev_ratio: Floats
    kkt: Floats
    null_deviance: float
    l1_ratio: float
    ended: str
    _columns: Ints  # Those that any fit uses.
    _values: Floats  # Their coefficients, (L, len(_columns)).
    _predictor: Predictor
    _solve: Callable[[float], "Path"] | None  # It may hold the training rows.

    def __getstate__(self) -> dict[str, Any]:
        return {**vars(self), "_solve": None}

    @property
    def coefs(self) -> Floats:
        """The coefficients, (L, p), made dense on each access."""
        return self._dense(self._values)

    @property
    def df(self) -> Ints:
        """The number of non-zero coefficients in each fit."""
        return np.count_nonzero(self._values, axis=1)

    def at(self, lam: float, *, interpolate: bool = False) -> Model:
        """The model at any penalty, solved as exactly as those on the path.

        With `interpolate`, a penalty between two on the path gets the linear interpolation of
        their coefficients instead, which needs no data.
        """
        lam = number("lam", lam, 0, np.finfo(float).max, closed=True)
        flag("interpolate", interpolate)
        on_grid = np.flatnonzero(self.lambdas == lam)
        if len(on_grid):
            return self._model(lam, self.intercepts[on_grid[0]], self._values[on_grid[0]])
        low, high = self.lambdas.min(), self.lambdas.max()
        fitted = f"the path was fitted from lambda = {high:g} to {low:g}"
        if interpolate:
            if not low < lam < high:
                raise ValueError(f"cannot interpolate at lam = {lam:g}: {fitted}")
            below = np.where(self.lambdas < lam, self.lambdas, -np.inf).argmax()
            above = np.where(self.lambdas > lam, self.lambdas, np.inf).argmin()
            share = (lam - self.lambdas[below]) / (self.lambdas[above] - self.lambdas[below])
            pair, shares = [below, above], np.array([1 - share, share])
            return self._model(lam, shares @ self.intercepts[pair], shares @ self._values[pair])
        if self._solve is None:
            raise ValueError(
                f"lam = {lam:g} is not on the path, and a pickled path keeps no data to solve "
                f"with: {fitted}, and interpolate=True works within that range"
            )
        return self._solve(lam).at(lam)

    def predict(
        self, X: Any, kind: str = "response", offset: Any = None, unseen: str = "error"
    ) -> NDArray[Any]:
        """As `Model.predict`, with a column for each penalty."""
        return self._predictor.predict(
            X, self._columns, self._values, self.intercepts, kind, offset, unseen
        ).T

    def summary(self) -> Table:
        """The table of the whole path."""
        return self._table(max_rows=None)

    def plot(
        self,
        ax: Any = None,
        *,
        against: str = "lambda",
        labels: int = 10,
        standardize: bool = False,
    ) -> Any:
        """Plot each coefficient along the path, on a matplotlib Axes, which is returned.

        Parameters
        ----------
        against : {"lambda", "norm", "share", "deviance"}
            log lambda; the L1 norm; that as a share of the unpenalised fit's; or `dev_ratio`.
        labels : int
            How many of the largest coefficients to name.
        standardize : bool
            Show each coefficient per standard deviation of its column.
        """
        from .._plots.paths import plot_path

        return plot_path(self, ax, against, labels, flag("standardize", standardize))

    def _dense(self, values: Floats) -> Floats:
        dense = np.zeros((*values.shape[:-1], self._predictor.encoding.n_columns))
        dense[..., self._columns] = values
        return dense

    def _model(self, lam: float, intercept: float, values: Floats) -> Model:
        title = f"{self._method()} at lambda = {lam:.5g}"
        return Model(float(intercept), self._dense(values), lam, title, self._predictor)

    def _method(self) -> str:
        penalty = {1.0: "lasso", 0.0: "ridge"}.get(
            self.l1_ratio, f"elastic net (l1_ratio = {self.l1_ratio:g})"
        )
        return f"{self.family.label} {penalty}"

    def _table(self, max_rows: int | None = 12) -> Table:
        columns = {
            "Index": range(len(self.lambdas)),
            "Df": self.df,
            "%Dev": np.round(100 * self.dev_ratio, 2) + 0.0,
            "Lambda": self.lambdas,
        }
        notes = [_ENDINGS[self.ended]] if self.ended != "grid" else []
        return Table(f"{self._method()} path", columns, notes + self._predictor.notes(), max_rows)
