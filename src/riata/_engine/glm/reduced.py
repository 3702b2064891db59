"""Least squares on any of a few columns, once the rows are gone."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from ..._data.qr import ScaledColumns, square_triangle
from ..._data.row_source import RowSource
from ..._results.predictor import Predictor
from ..._results.regression import Regression
from ..._support.linalg import solve_triangular
from ..._support.types import Floats, Ints
from ...families import Gaussian
from .aliasing import find_aliases
from .assembly import Coefficients, FitStatistics, assemble_regression
from .information import Factored


@dataclass(frozen=True, eq=False)
class Reduced:
    design: ScaledColumns  # It has no X.
    triangle: Floats  # It is the R of [design, response - origin], under weights that sum to 1.
    origin: float
    aliased: float
    n_columns: int
    n_rows: int
    total_weight: float
    unit_log_likelihood: float  # A fit whose RSS is 1 has this.
    means: Floats  # Every column has one.

    @classmethod
    def of(
        cls, data: RowSource, design: ScaledColumns, matrix: Floats, origin: float, aliased: float
    ) -> Reduced:
        """From any matrix with the inner products of [design, response - origin]."""
        return cls(
            design=design,
            triangle=square_triangle(matrix),
            origin=origin,
            aliased=aliased,
            n_columns=data.n_columns,
            n_rows=data.n_cases,
            total_weight=data.total_weight,
            unit_log_likelihood=Gaussian().log_likelihood(data.likelihood_totals(Gaussian()), 1.0),
            means=data.column_moments()[0],
        )

    @property
    def tss(self) -> float:
        rest = self.triangle[int(self.design.intercept) :, -1]
        return float(rest @ rest) * self.total_weight

    @property
    def centre(self) -> Floats:
        centre = np.zeros(self.n_columns)
        centre[self.design.columns] = self.design.centre
        return centre

    def log_likelihood(self, rss: Any) -> Any:
        with np.errstate(divide="ignore"):
            return self.unit_log_likelihood - self.n_rows / 2 * np.log(rss)

    def _solve(self, columns: Ints) -> tuple[ScaledColumns, Factored, Floats]:
        """The design on these columns, its factor, and the coefficients of those not aliased."""
        lead = int(self.design.intercept)
        places = np.flatnonzero(np.isin(self.design.columns, columns)) + lead
        places = np.concatenate([np.arange(lead), places])
        design = self.design.narrowed(places)
        triangle = self.triangle[:, np.append(places, -1)]
        factored = Factored.of(square_triangle(triangle), design.least(self.aliased), self.n_rows)
        coef = factored.newton_step()[factored.kept]
        coef[:lead] += self.origin
        return design, factored, coef

    def centred_fit(self, columns: Ints) -> tuple[float, Floats]:
        """The intercept for the columns less `centre`, and all p coefficients."""
        offered, factored, values = self._solve(columns)
        design = offered.narrowed(factored.kept)
        coef = np.zeros(self.n_columns)
        coef[design.columns] = values[int(design.intercept) :] / design.scale
        return float(values[0]) if design.intercept else 0.0, coef

    def regression(self, predictor: Predictor, chosen_by: str, columns: Ints) -> Regression:
        offered, factored, coef = self._solve(columns)
        design = offered.narrowed(factored.kept)
        triangle = factored.triangle
        rss = float(triangle[-1, -1] ** 2 * self.total_weight)
        spare = self.n_rows - design.width
        dispersion = rss / spare if spare > 0 else np.nan
        root = solve_triangular(triangle[:-1, :-1], np.eye(design.width))
        root = root * np.sqrt(dispersion / self.total_weight)
        statistics = FitStatistics(
            deviance=rss,
            null_deviance=self.tss,
            log_likelihood=float(self.log_likelihood(rss)),
            dispersion=dispersion,
            n_rows=self.n_rows,
            sample_size=self.n_rows,
        )
        return assemble_regression(
            Coefficients(design, coef, root, unbounded=np.zeros(design.width, np.bool_)),
            statistics,
            predictor,
            offered=columns,
            aliases=find_aliases(
                offered, factored, columns, self.means, self.n_rows, predictor.encoding
            ),
            chosen_by=chosen_by,
        )


@dataclass(frozen=True, eq=False)
class SubsetFitter:
    """What `Subsets` keeps to fit any of its rows with."""

    reduced: Reduced
    predictor: Predictor
    chosen_by: str

    def __call__(self, columns: Ints) -> Regression:
        return self.reduced.regression(self.predictor, self.chosen_by, columns)
