"""A path with its held-out scores."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from .._scoring.scores import GAMMAS
from .._support.arguments import choice
from .._support.choices import CvRule, PredictionKind, Unseen
from .._support.extras import is_lazy
from .._support.types import Floats
from .baseline import Baseline
from .model import Model
from .path import Path
from .predictor import Fitted, Predictor
from .table import Result, Table
from .work import Work
lazy from .._plots.paths import plot_curve


@dataclass(frozen=True, eq=False, repr=False)
class CrossValidation(Fitted, Result):
    """The result of `cv_path`.

    Attributes
    ----------
    path : Path
        The fits to all the rows.
    measure : str
    mean, se : arrays of shape (L,)
        The held-out score at each penalty, and its standard error.
    index_min, index_1se : int
        Where `lambda_min` and `lambda_1se` are on the path.
    gamma_min, gamma_1se : float
        With `relax`, the relaxation at each choice. `mean` and `se` are then for `gamma_min`.
    gamma_means, gamma_ses : arrays of shape (5, L), or None
        With `relax`, for gamma = 0, 0.25, 0.5, 0.75 and 1.
    folds
        Each row's fold: (n,), or (repeats, n). Splits that are no partition are kept as a list.
    predictions : array of shape (n, L) or (n, L, K), or None
        With `keep_predictions`, each row's out-of-fold mean response, averaged over repeats.
    work : Work or None
        What the solver did for the path and all the folds, at this `l1_ratio`. It is None for a
        result that riata 0.1.0 saved.
    candidates : tuple of CrossValidation
        With a list for `l1_ratio`, the result for each.

    Examples
    --------
    >>> cv = riata.cv_path(X, y)
    >>> cv.at("1se").selected
    ['x0', 'x1', 'x2', 'x5']
    >>> cv.lambda_min < cv.lambda_1se
    True
    """

    path: Path
    measure: str
    mean: Floats
    se: Floats
    index_min: int
    index_1se: int
    gamma_min: float
    gamma_1se: float
    gamma_means: Floats | None
    gamma_ses: Floats | None
    folds: Any
    predictions: Floats | None
    work: Work | None
    _n_splits: int
    _predictor: Predictor
    # These are for Cox. They need the rows, which a saved or pickled result no longer has.
    _baseline_min: Baseline | None
    _baseline_1se: Baseline | None
    candidates: tuple[CrossValidation, ...] = ()

    def __getstate__(self) -> dict[str, Any]:
        # Lazy folds would bring the rows with them.
        return {**vars(self), "folds": None if is_lazy(self.folds) else self.folds}

    @property
    def lambdas(self) -> Floats:
        return self.path.lambdas

    @property
    def l1_ratio(self) -> float:
        return self.path.l1_ratio

    @property
    def lambda_min(self) -> float:
        """The largest penalty with the best score."""
        return float(self.lambdas[self.index_min])

    @property
    def lambda_1se(self) -> float:
        """The largest penalty whose score is within one standard error of the best."""
        return float(self.lambdas[self.index_1se])

    def at(
        self, lam: CvRule | float = "1se", *, gamma: float | None = None, interpolate: bool = False
    ) -> Model:
        """The model, fitted to all the rows, at "min", at "1se" or at any penalty.

        `gamma` is as for `Path.at`; at "min" and "1se" it defaults to the one chosen with them.
        """
        if not isinstance(lam, str):
            return self.path.at(lam, gamma=1.0 if gamma is None else gamma, interpolate=interpolate)
        if choice("lam", lam, ("min", "1se")) == "min":
            lam, chosen, baseline = self.lambda_min, self.gamma_min, self._baseline_min
        else:
            lam, chosen, baseline = self.lambda_1se, self.gamma_1se, self._baseline_1se
        if gamma is not None and gamma != chosen:
            return self.path.at(lam, gamma=gamma, interpolate=interpolate)
        return replace(self.path._at(lam, chosen, interpolate), _baseline=baseline)

    def predict(
        self,
        X: Any,
        kind: PredictionKind = "response",
        offset: Any = None,
        unseen: Unseen = "error",
    ) -> NDArray[Any]:
        """As `Model.predict`, at "1se"."""
        return self._default.predict(X, kind, offset, unseen)

    @property
    def _default(self) -> Model:
        return self.path._at(self.lambda_1se, self.gamma_1se, False)

    def plot(self, ax: Any = None) -> Any:
        """Plot the scores, their errors and both choices on a matplotlib Axes, and return it."""
        return plot_curve(self, ax)

    def _table(self) -> Table:
        rows = np.array([self.index_min, self.index_1se])
        columns = {
            "": ["min", "1se"],
            "Lambda": self.lambdas[rows],
            "Index": rows,
            self.measure: self.mean[rows],
            "SE": self.se[rows],
            "Df": self.path.df[rows],
        }
        if self.gamma_means is not None and self.gamma_ses is not None:
            gammas = [self.gamma_min, self.gamma_1se]
            cells = np.searchsorted(GAMMAS, gammas), rows
            columns |= {
                self.measure: self.gamma_means[cells],
                "SE": self.gamma_ses[cells],
                "Gamma": gammas,
            }
        notes = [
            f"l1_ratio = {other.l1_ratio:g}: best {self.measure} {other.mean[other.index_min]:.5g}"
            for other in self.candidates
        ]
        title = f"{self.path._method()}, cross-validated on {self._n_splits} folds"
        return Table(title, columns, notes + self._predictor.notes())
