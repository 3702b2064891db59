"""An unpenalised fit, with its standard errors and tests."""

from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any

import numpy as np
from scipy import special

from .._support.arguments import number
from .._support.types import Bools, Floats, Ints
from .aliases import Aliases
from .model import Model
from .predictor import Fits
from .table import Result, Table


@dataclass(frozen=True, eq=False, repr=False)
class JointTest(Result):
    """A test that several coefficients are all zero.

    It is an F test on (`df`, `df_residual`) if the family has a dispersion to estimate, and
    otherwise Wald's chi-squared test, for which `df_residual` is None.

    Examples
    --------
    >>> riata.fit_glm(X, y).test(["x3", "x4"]).df
    2
    """

    statistic: float
    df: int
    df_residual: int | None
    p_value: float
    names: tuple[str, ...]

    def _table(self) -> Table:
        is_f = self.df_residual is not None
        columns = {
            "F" if is_f else "Chi-squared": [self.statistic],
            "Df": [f"{self.df}, {self.df_residual}" if is_f else self.df],
            "p-value": [self.p_value],
        }
        listed = ", ".join(self.names[:6]) + ", ..." * (len(self.names) > 6)
        return Table(f"Test that these are all zero: {listed}", columns)


@dataclass(frozen=True, eq=False, repr=False)
class Regression(Model):
    """A `Model` fitted by maximum likelihood.

    `std_error`, `statistic` and `p_value` line up with `coef`, and are NaN where a column is
    `aliased`, `unbounded` or not in the model. `summary()` and `to_frame()` also give the
    intercept's.

    Attributes
    ----------
    deviance, null_deviance, log_likelihood, dispersion : float
    n_rows : int
        The rows of positive weight, which is the n of the standard errors and the criteria. For
        Cox, the criteria count events instead.
    se : str
        The kind of standard error.

    Examples
    --------
    >>> fit = riata.fit_glm(X, y)
    >>> fit.df_residual, round(fit.r2, 2)
    (91, 0.89)
    """

    deviance: float
    null_deviance: float
    log_likelihood: float
    dispersion: float
    n_rows: int
    se: str
    _offered: Ints
    _estimated: Ints  # These are not aliased.
    _root: Floats  # Times its transpose, it is the covariance of the intercept and the estimated.
    _unbounded: Bools  # It is in line with `_root`.
    _aliases: Aliases | None
    _sample_size: float  # It is the n of BIC.
    _after_selection: bool

    @property
    def aliased(self) -> Bools:
        """The columns that earlier ones explain, so that they have no coefficient of their own."""
        columns = np.arange(len(self.coef))
        return np.isin(columns, self._offered) & ~np.isin(columns, self._estimated)

    @property
    def unbounded(self) -> Bools:
        """The columns that have no finite estimate, because they fit some rows exactly.

        Their entries of `coef` are stand-ins, large enough to predict those rows' limits.
        """
        return np.isin(np.arange(len(self.coef)), self._estimated[self._unbounded[self._lead :]])

    @property
    def _fits(self) -> Fits:
        return super()._fits._replace(aliases=self._aliases)

    @property
    def std_error(self) -> Floats:
        return self._by_column(self._errors())

    @property
    def statistic(self) -> Floats:
        """t if the family has a dispersion to estimate, or else z."""
        return self._by_column(self._statistics())

    @property
    def p_value(self) -> Floats:
        return self._by_column(self._p_values())

    @property
    def df_residual(self) -> int:
        return self.n_rows - len(self._root)

    @property
    def r2(self) -> float:
        """The share of the null deviance that is explained."""
        return 1 - self.deviance / self.null_deviance if self.null_deviance else np.nan

    @property
    def adj_r2(self) -> float:
        df_null = self.n_rows - self._lead
        return 1 - (1 - self.r2) * df_null / self.df_residual if self.df_residual else np.nan

    @property
    def aic(self) -> float:
        """As R's `AIC()`: an estimated dispersion counts as a parameter."""
        return -2 * self.log_likelihood + 2 * self._n_parameters

    @property
    def bic(self) -> float:
        return -2 * self.log_likelihood + float(np.log(self._sample_size)) * self._n_parameters

    def interval(self, level: float = 0.95) -> Floats:
        """Wald confidence intervals for `coef`, (p, 2)."""
        tail = (1 + number("level", level, 0, 1)) / 2
        has_dispersion = self.family.has_dispersion
        reach = special.stdtrit(self.df_residual, tail) if has_dispersion else special.ndtri(tail)
        return self.coef[:, None] + np.outer(self.std_error, [-reach, reach])

    def test(self, names: str | Iterable[str] | None = None) -> JointTest:
        """Test that these columns or whole terms, by default all of them, have no effect."""
        encoding, columns = self._predictor.encoding, self._estimated
        if names is not None:
            names = [names] if isinstance(names, str) else names
            columns = np.array([j for n in names for j in encoding.columns_named("test", n)], int)
        places = np.flatnonzero(np.isin(self._estimated, columns))
        if len(places) == 0:
            raise ValueError("test names no column that the model has a coefficient for")
        errors = self._errors()[places + self._lead]
        df = len(places)
        wald = np.nan
        if (errors > 0).all():
            root = self._root[places + self._lead] / errors[:, None]
            scores = self.coef[self._estimated[places]] / errors
            whitened, _, rank, _ = np.linalg.lstsq(root, scores, None)
            df = int(rank)
            wald = float(whitened @ whitened)
        tested = tuple(encoding.names(self._estimated[places]))
        if not self.family.has_dispersion:
            return JointTest(
                statistic=wald,
                df=df,
                df_residual=None,
                p_value=float(special.chdtrc(df, wald)),
                names=tested,
            )
        p_value = float(special.fdtrc(df, self.df_residual, wald / df))
        return JointTest(
            statistic=wald / df, df=df, df_residual=self.df_residual, p_value=p_value, names=tested
        )

    @property
    def _lead(self) -> int:
        return int(self._predictor.spec.intercept)

    @property
    def _n_parameters(self) -> int:
        return len(self._root) + self.family.has_dispersion

    def _errors(self) -> Floats:
        return np.asarray(np.hypot.reduce(self._root, axis=1, initial=0))

    def _statistics(self) -> Floats:
        estimates = np.concatenate([[self.intercept][: self._lead], self.coef[self._estimated]])
        with np.errstate(all="ignore"):
            return estimates / self._errors()

    def _p_values(self) -> Floats:
        below = -np.abs(self._statistics())
        if self.family.has_dispersion:
            return 2 * special.stdtr(self.df_residual, below)
        return 2 * special.ndtr(below)

    def _by_column(self, values: Floats) -> Floats:
        spread = np.full(len(self.coef), np.nan)
        spread[self._estimated] = values[self._lead :]
        return spread

    def _quantities(self, columns: Ints) -> dict[str, Any]:
        inference = {
            "std_error": self._errors(),
            "statistic": self._statistics(),
            "p_value": self._p_values(),
        }
        return super()._quantities(columns) | {
            name: np.concatenate([values[: self._lead], self._by_column(values)[columns]])
            for name, values in inference.items()
        }

    def _table(self, max_rows: int | None = 20) -> Table:
        names, *numbers = self._quantities(self._offered).values()
        rows = [list(row) for row in zip(*numbers, strict=True)]
        for place in np.flatnonzero(self.aliased[self._offered]) + self._lead:
            rows[place] = ["aliased", "", "", ""]
        unbounded = np.concatenate([self._unbounded[: self._lead], self.unbounded[self._offered]])
        for place in np.flatnonzero(unbounded):
            rows[place] = ["+inf" if rows[place][0] > 0 else "-inf", "", "", ""]
        headings = ["Coefficient", "SE", "t" if self.family.has_dispersion else "z", "p-value"]
        columns = {"": names} | {h: [row[k] for row in rows] for k, h in enumerate(headings)}
        notes = [
            f"Deviance {self.deviance:.6g} on {self.df_residual} degrees of freedom; "
            f"null deviance {self.null_deviance:.6g}",
            f"R² {self.r2:.4f}, adjusted {self.adj_r2:.4f}; AIC {self.aic:.6g}, BIC {self.bic:.6g}",
        ]
        if unbounded.any():
            notes.append("A coefficient shown as inf has no finite estimate; the fit is a limit.")
        if self.se != "classical":
            notes.append(f"Standard errors are robust ({self.se}).")
        if self._after_selection:
            notes.append("The p-values ignore the selection, so they overstate the evidence.")
        return Table(self._title, columns, [*notes, *self._predictor.notes()], max_rows)
