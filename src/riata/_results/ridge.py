"""A ridge path with the scores that need no folds."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np

from .._support.arguments import choice
from .._support.choices import RidgeRule
from .._support.types import Floats
from .model import Model
from .path import Path
from .table import Table
lazy from .._plots.paths import plot_ridge_scores


@dataclass(frozen=True, eq=False, repr=False)
class RidgePath(Path):
    """The result of `fit_ridge`: a `Path` on `lm.ridge`'s scale of lambda.

    Attributes
    ----------
    gcv : array of shape (L,)
        RSS / (n - effective_df)**2. Where X can interpolate y, n - 1 stands for n.
    effective_df : array of shape (L,)
        The trace of the hat matrix, without the intercept.
    scales : array of shape (p,)
        Each column's standard deviation (divisor n); without an intercept, its root mean square.
    lambda_hkb, lambda_lw : float
        The plug-in penalties of Hoerl, Kennard and Baldwin, and of Lawless and Wang. They are NaN
        where X can interpolate y.

    Examples
    --------
    >>> ridge = riata.fit_ridge(X, y, lambdas=[0, 1, 10])
    >>> ridge.lambda_gcv, ridge.effective_df.round(1)
    (1.0, array([8. , 7.9, 7.2]))
    """

    gcv: Floats
    effective_df: Floats
    scales: Floats
    lambda_hkb: float
    lambda_lw: float
    _loocv: Floats | Callable[[], Floats]
    _gcv_to_mse: float
    _plug_ins: Path | None  # These are the fits at lambda_hkb and lambda_lw.

    def __getstate__(self) -> dict[str, Any]:
        return super().__getstate__() | {"_loocv": self.loocv}

    @property
    def loocv(self) -> Floats:
        """The exact leave-one-out mean squared error, with the columns' scales held fixed."""
        if callable(self._loocv):
            self.__setstate__({"_loocv": self._loocv()})
        return np.asarray(self._loocv)

    @property
    def lambda_gcv(self) -> float:
        """The penalty on the grid with the least `gcv`."""
        return self._least(self.gcv)

    @property
    def lambda_loocv(self) -> float:
        """The penalty on the grid with the least `loocv`."""
        return self._least(self.loocv)

    def at(
        self, lam: RidgeRule | float = "gcv", *, gamma: float = 1.0, interpolate: bool = False
    ) -> Model:
        """The model at "gcv", "loocv", "hkb" or "lw", or at any penalty, as `Path.at`."""
        if not isinstance(lam, str):
            return super().at(lam, gamma=gamma, interpolate=interpolate)
        value = getattr(self, "lambda_" + choice("lam", lam, ("gcv", "loocv", "hkb", "lw")))
        path = self if lam in ("gcv", "loocv") else self._plug_ins
        if path is None:
            raise ValueError(f"lam: {lam!r} needs a least-squares fit that has a residual variance")
        return path.at(value, gamma=gamma, interpolate=interpolate)

    def plot_scores(self, ax: Any = None) -> Any:
        """Plot both scores and the chosen penalties on a matplotlib Axes, and return it."""
        return plot_ridge_scores(self, ax)

    def _least(self, scores: Floats) -> float:
        return float(self.lambdas[np.nan_to_num(scores, nan=np.inf).argmin()])

    def _table(self, max_rows: int | None = 12) -> Table:
        columns = {
            "Index": range(len(self.lambdas)),
            "Df": np.round(self.effective_df, 2) + 0.0,
            "%Dev": np.round(100 * self.dev_ratio, 2) + 0.0,
            "Lambda": self.lambdas,
            "GCV": self.gcv,
        }
        chosen = (
            f"Lambda by GCV {self.lambda_gcv:.5g}, HKB {self.lambda_hkb:.5g}, "
            f"Lawless-Wang {self.lambda_lw:.5g}"
        )
        notes = [chosen, *self._predictor.notes()]
        return Table("Ridge path, on lm.ridge's scale", columns, notes, max_rows)
