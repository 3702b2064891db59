"""What the lasso with a plug-in penalty finds."""

from dataclasses import dataclass, replace

import numpy as np
from scipy import special

from .._support.arguments import number
from .._support.types import Floats, Ints
from .model import Model
from .predictor import dropped_note
from .table import Result, Table


@dataclass(frozen=True, eq=False, repr=False)
class RigorousLasso(Model):
    """The result of `rigorous_lasso`.

    Attributes
    ----------
    lambda0 : float
    loadings : array of shape (p,)
        Times `lambda0`, each column's penalty, as the last residual sets it.
    n_passes, n_rows : int
    sigma, r2 : float
        The residual's standard deviation, and the share of y's variance that is explained.
    sup_score : float
        The largest `abs(x @ (y - mean)) / sqrt(n)`, as R's hdm has it. It depends on X's units.
    sup_score_studentised, sup_score_p_value : float
        The test that no column has an effect, which does not.

    Examples
    --------
    >>> riata.rigorous_lasso(X, y).sup_score_p_value < 0.001
    True
    """

    lambda0: float
    loadings: Floats
    n_passes: int
    n_rows: int
    sigma: float
    r2: float
    sup_score: float
    sup_score_studentised: float
    sup_score_p_value: float

    @property
    def adj_r2(self) -> float:
        df_null = self.n_rows - self._predictor.spec.intercept
        spare = df_null - len(self._used)
        return 1 - (1 - self.r2) * df_null / spare if spare > 0 else np.nan

    def _table(self, max_rows: int | None = 20) -> Table:
        table = super()._table(max_rows)
        notes = [
            f"Residual standard deviation {self.sigma:.5g}; R² {self.r2:.4f}, "
            f"adjusted {self.adj_r2:.4f}",
            f"Sup score {self.sup_score:.5g}; studentised {self.sup_score_studentised:.4g}, "
            f"p-value {self.sup_score_p_value:.3g}",
        ]
        return replace(table, notes=[*notes, *table.notes])


@dataclass(frozen=True, eq=False, repr=False)
class Effect(Result):
    """The result of `lasso_effect`.

    Attributes
    ----------
    estimate, std_error : float
    selected : list of str
        The controls that were kept.
    treatment, method : str
    dropped_rows : array of int

    Examples
    --------
    >>> riata.lasso_effect(X, y, "x1").interval().round(1)
    array([-1.1, -0.8])
    """

    estimate: float
    std_error: float
    selected: list[str]
    treatment: str
    method: str
    dropped_rows: Ints

    @property
    def statistic(self) -> float:
        return self.estimate / (self.std_error or np.nan)

    @property
    def p_value(self) -> float:
        return float(2 * special.ndtr(-abs(self.statistic)))

    def interval(self, level: float = 0.95) -> Floats:
        """The confidence interval's two ends."""
        reach = special.ndtri((1 + number("level", level, 0, 1)) / 2) * self.std_error
        return self.estimate + np.array([-reach, reach])

    def _table(self) -> Table:
        headings = ["", "Estimate", "SE", "z", "p-value", "2.5%", "97.5%"]
        cells = [self.treatment, self.estimate, self.std_error, self.statistic, self.p_value]
        columns = {h: [cell] for h, cell in zip(headings, [*cells, *self.interval()], strict=True)}
        listed = ", ".join(self.selected[:12]) + ", ..." * (len(self.selected) > 12)
        notes = [f"Controls kept: {listed or 'none'}", *dropped_note(len(self.dropped_rows))]
        return Table(f"Effect by {self.method}", columns, notes)
