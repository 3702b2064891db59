"""The fits along a sequence of penalties."""

from dataclasses import dataclass, field, replace
from typing import Any, Protocol

import numpy as np
from numpy.typing import NDArray

from .._support.arguments import flag, number
from .._support.choices import PathAxis, PredictionKind, Unseen
from .._support.types import Floats, Ints
from .baseline import Baseline
from .model import Model
from .predictor import Fits, Fitted, Predictor
from .table import Result, Table
from .work import Work
lazy from .._plots.paths import plot_path

_ENDINGS = {
    "saturated": "The path ended because more than 99.9% of the deviance is explained.",
    "flat": "The path ended because the fit stopped improving.",
    "max_features": "The path ended because the next fit has more than max_features columns.",
    "time_limit": "The path ended because time_limit was reached.",
}


class PathSource(Protocol):
    """What a path needs its data for."""

    def solve(self, lam: float) -> Path: ...

    def baseline(self, coef: Floats) -> Baseline | None: ...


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
    ended : {"grid", "saturated", "flat", "max_features", "time_limit"}
        Why the path stops where it does.
    relaxed : Path or None
        With `relax`, the fits without penalty on each point's columns.
    work : Work or None
        What the solver did, refits included. It is None for `fit_ridge`, which does not iterate,
        and for a path that riata 0.1.0 saved.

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
    relaxed: Path | None
    _variant: str
    _columns: Ints  # Some fit uses each of these.
    _values: Floats  # These are their coefficients, (L, [K,] len(_columns)).
    _predictor: Predictor
    _source: PathSource | None  # It may hold the training rows.
    work: Work | None = field(default=None, kw_only=True)

    def __getstate__(self) -> dict[str, Any]:
        return {**vars(self), "_source": None}

    @property
    def coefs(self) -> Floats:
        """The coefficients, (L, p) or (L, K, p), made dense on each access."""
        return self._dense(self._values)

    @property
    def df(self) -> Ints:
        """The number of columns that each fit uses."""
        return np.count_nonzero(
            self._values if self._values.ndim == 2 else self._values.any(axis=1), axis=1
        )

    def at(self, lam: float, *, gamma: float = 1.0, interpolate: bool = False) -> Model:
        """The model at any penalty, solved as exactly as those on the path.

        On a relaxed path, it is `gamma` of that plus 1 - `gamma` of its refit without penalty.
        With `interpolate`, a penalty between two on the path gets the linear interpolation of
        their coefficients instead, which needs no data.
        """
        model = self._at(lam, gamma, interpolate)
        baseline = None if self._source is None else self._source.baseline(model.coef)
        return model if baseline is None else replace(model, _baseline=baseline)

    def _at(self, lam: float, gamma: float, interpolate: bool) -> Model:
        lam = number("lam", lam, 0, np.finfo(float).max, closed=True)
        flag("interpolate", interpolate)
        if number("gamma", gamma, 0, 1, closed=True) < 1 and self.relaxed is None:
            raise ValueError("gamma needs a path that was fitted with relax=True")
        on_grid = np.flatnonzero(self.lambdas == lam)
        if len(on_grid):
            return self._model(lam, gamma, [on_grid[0]], np.ones(1))
        low = self.lambdas.min()
        high = self.lambdas.max()
        fitted = f"the path was fitted from lambda = {high:g} to {low:g}"
        if interpolate:
            if not low < lam < high:
                raise ValueError(f"cannot interpolate at lam = {lam:g}: {fitted}")
            below = np.where(self.lambdas < lam, self.lambdas, -np.inf).argmax()
            above = np.where(self.lambdas > lam, self.lambdas, np.inf).argmin()
            share = (lam - self.lambdas[below]) / (self.lambdas[above] - self.lambdas[below])
            return self._model(lam, gamma, [below, above], np.array([1 - share, share]))
        if self._source is None:
            raise ValueError(
                f"lam = {lam:g} is not on the path, and a pickled or refitted path keeps no data "
                f"to solve with: {fitted}, and interpolate=True works within that range"
            )
        return self._source.solve(lam)._at(lam, gamma, False)

    def predict(
        self,
        X: Any,
        kind: PredictionKind = "response",
        offset: Any = None,
        unseen: Unseen = "error",
    ) -> NDArray[Any]:
        """As `Model.predict`, with a column for each penalty: (n, L) or (n, L, K)."""
        return self._predictor.predict(X, self._fits, kind, offset, unseen)

    def summary(self) -> Table:
        """The table of the whole path."""
        return self._table(max_rows=None)

    def plot(
        self,
        ax: Any = None,
        *,
        against: PathAxis = "lambda",
        labels: int = 10,
        standardize: bool = False,
        output: Any = None,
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
        output : a class or a response's name, optional
            With several outputs, whose coefficients to show; by default, their norm.
        """
        return plot_path(self, ax, against, labels, flag("standardize", standardize), output)

    @property
    def _fits(self) -> Fits:
        return Fits(self._columns, self._values, self.intercepts)

    def _dense(self, values: Floats) -> Floats:
        dense = np.zeros((*values.shape[:-1], self._predictor.encoding.n_columns))
        dense[..., self._columns] = values
        return dense

    def _model(self, lam: float, gamma: float, points: list[Any], shares: Floats) -> Model:
        intercepts = self.intercepts[points]
        values = self._values[points]
        title = f"{self._method()} at lambda = {lam:.5g}"
        if self.relaxed is not None and gamma < 1:
            intercepts = gamma * intercepts + (1 - gamma) * self.relaxed.intercepts[points]
            values = gamma * values + (1 - gamma) * self.relaxed._values[points]
            title += f", relaxed to gamma = {gamma:g}"
        intercept = shares @ intercepts
        coef = self._dense(np.tensordot(shares, values, 1))
        return Model(
            intercept=intercept if coef.ndim == 2 else float(intercept),
            coef=coef,
            lam=lam,
            _title=title,
            _predictor=self._predictor,
        )

    def _method(self) -> str:
        penalty = {1.0: "lasso", 0.0: "ridge"}.get(
            self.l1_ratio, f"elastic net (l1_ratio = {self.l1_ratio:g})"
        )
        return f"{self.family.label} {self._variant}{penalty}"

    def _table(self, max_rows: int | None = 12) -> Table:
        columns = {
            "Index": range(len(self.lambdas)),
            "Df": self.df,
            "%Dev": np.round(100 * self.dev_ratio, 2) + 0.0,
            "Lambda": self.lambdas,
        }
        notes = [_ENDINGS[self.ended]] if self.ended != "grid" else []
        return Table(f"{self._method()} path", columns, notes + self._predictor.notes(), max_rows)
