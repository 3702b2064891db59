"""One fitted model."""

from dataclasses import dataclass, field
from typing import Any

import numpy as np
from numpy.typing import NDArray

from .._data.dataset import dataset_of
from .._data.frames.frame import Frame
from .._data.later_rows import read_like
from .._data.numbers import as_reals, finite_floats
from .._data.vectors import read_vectors
from .._support.choices import Missing, PredictionKind, StandardErrors, Unseen
from .._support.extras import require
from .._support.types import Floats, Ints
from .baseline import Baseline
from .hooks import HOOKS
from .predictor import Fits, Fitted, Predictor
from .table import Result, Table
lazy from .._plots.coefficients import draw_coefficients


@dataclass(frozen=True, eq=False, repr=False)
class Model(Fitted, Result):
    """One linear or generalised linear model, in the caller's units and column order.

    Attributes
    ----------
    intercept : float, or array of shape (K,) with K classes or responses
    coef : array of shape (p,), or (K, p)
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

    intercept: Any
    coef: Floats
    lam: float
    _title: str
    _predictor: Predictor
    _baseline: Baseline | None = field(default=None, kw_only=True)

    @property
    def _used(self) -> Ints:
        return np.flatnonzero(np.atleast_2d(self.coef).any(axis=0)).astype(np.intc)

    @property
    def _fits(self) -> Fits:
        columns = self._used
        return Fits(columns, self.coef[None, ..., columns], np.array([self.intercept]))

    @property
    def selected(self) -> list[str]:
        """The names of the non-zero coefficients."""
        return self._predictor.encoding.names(self._used)

    def predict(
        self,
        X: Any,
        kind: PredictionKind = "response",
        offset: Any = None,
        unseen: Unseen = "error",
    ) -> NDArray[Any]:
        """Predict each row of X, which needs only the columns that the model kept.

        Parameters
        ----------
        kind : {"response", "link", "class"}
            The mean, the linear predictor, or the likelier of the caller's labels.
        offset : array of shape (n,) or a column's name, optional
            Required if the model was fitted with an array of offsets.
        unseen : {"error", "baseline"}
            What to do with a level of a factor that the fit never saw.
        """
        return self._predictor.predict(X, self._fits, kind, offset, unseen)[:, 0]

    def survival(self, X: Any, times: Any, *, strata: Any = None, offset: Any = None) -> Floats:
        """For a Cox model, the chance that each row survives past each time: (n, times)."""
        baseline = self._known_baseline()
        spec = self._predictor.spec
        X = spec.open(X)
        frame = X if isinstance(X, Frame) else None
        eta = self.predict(X, "link", offset)
        if strata is None:
            strata = spec.read_strata(frame)
        strata = read_vectors({"strata": strata}, frame)["strata"]
        times = finite_floats("times", as_reals("times", times).reshape(-1))
        log_hazard = baseline.log_hazard_at(times, baseline.read_strata(strata, len(eta)))
        return np.exp(-np.exp(np.minimum(log_hazard + eta[:, None], 700)))

    def baseline_hazard(self, stratum: Any = None) -> tuple[Floats, Floats]:
        """For a Cox model, the event times and the cumulative hazard of a row of zeros at them."""
        baseline = self._known_baseline()
        own = baseline.stratum == baseline.read_strata(None if stratum is None else [stratum], 1)
        return baseline.times[own], self.family.mean(baseline.log_hazard[own])

    def _known_baseline(self) -> Baseline:
        if self._baseline is None:
            raise ValueError(
                "this model has no baseline hazard: that needs the cox family, and a path that "
                "still has its X unchanged when at() is called"
            )
        return self._baseline

    def refit(
        self,
        X: Any,
        y: Any = None,
        *,
        weights: Any = None,
        offset: Any = None,
        strata: Any = None,
        missing: Missing | None = None,
        se: StandardErrors = "classical",
    ) -> Model:
        """Fit the selected columns without penalty. After a formula, the frame alone will do.

        With one output the result is a `Regression`.

        Parameters
        ----------
        X, y, offset, strata
            As for `fit_path`. Any that the fit took from a column is read from it again.
        weights : array of shape (n,), a column's name or False, optional
            By default, the column that the fit took its weights from. False means no weights.
        missing : {"error", "drop"}, optional
            By default "drop" if the fit dropped rows. On the fit's own data the same rows are
            dropped again, and on other data only those that lack a value which the model needs.
        se : str
            As for `fit_glm`.
        """
        vectors = {"weights": weights, "offset": offset, "strata": strata}
        inputs = read_like(
            self._predictor.spec,
            X,
            y,
            vectors,
            columns=self._used,
            missing="drop" if missing is None and self.n_dropped else missing,
            dropped=self._predictor.dropped,
            to_fit=True,
        )
        data = dataset_of(inputs, self.family, classes=self.classes)
        refitted: Model = HOOKS.refit(self, data, se)
        return refitted

    def summary(self) -> Table:
        """The whole table, of which printing shows the ends."""
        return self._table(max_rows=None)

    def to_frame(self) -> Any:
        """A pandas frame with a row for the intercept and for each column."""
        quantities = self._quantities(np.arange(self.coef.shape[-1]))
        return require("pandas").DataFrame(quantities).set_index("name")

    def plot(self, ax: Any = None, *, top: int = 100, standardize: bool = False) -> Any:
        """As `plot_coefficients`, for this model alone."""
        return draw_coefficients([self._title], [self], ax, top, standardize)

    def _quantities(self, columns: Ints) -> dict[str, Any]:
        lead = int(self._predictor.spec.intercept)
        names = ["Intercept"][:lead] + self._predictor.encoding.names(columns)
        values = np.column_stack(
            [np.atleast_1d(self.intercept), np.atleast_2d(self.coef)[:, columns]]
        )[:, 1 - lead :]
        headings = (
            ["coef"]
            if self.coef.ndim == 1
            else [f"coef[{k}]" for k in self._predictor.output_names]
        )
        return {"name": names, **dict(zip(headings, values, strict=True))}

    def _table(self, max_rows: int | None = 20) -> Table:
        renamed = {"name": "", "coef": "Coefficient"}
        return Table(
            f"{self._title}: {len(self._used)} of {self.coef.shape[-1]} columns",
            {renamed.get(name, name): v for name, v in self._quantities(self._used).items()},
            self._predictor.notes(),
            max_rows,
        )
