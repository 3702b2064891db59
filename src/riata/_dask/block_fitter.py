"""Maximum likelihood on Dask's blocks, which is a path's fit at lambda = 0."""

from dataclasses import replace
from typing import NamedTuple

import numpy as np

from .._core import Threads
from .._data.qr import ScaledColumns, square_triangle
from .._data.scaling import standardise
from .._engine.glm.aliasing import find_aliases
from .._engine.glm.assembly import Coefficients, FitStatistics, assemble_regression
from .._engine.glm.estimate import ALIASED, separation_error, warn_of_unbounded
from .._engine.glm.information import Factored
from .._engine.glm.newton import NO_LOSS_LEFT
from .._engine.path.settings import read_settings
from .._engine.path.solver import Point, Solver
from .._results.predictor import Predictor
from .._results.regression import Regression
from .._support.errors import SeparationError
from .._support.linalg import eigh, solve_triangular
from .._support.types import Floats, Ints
from ..families import Family
from .block_storage import BlockStorage
from .passes import Information
from .streamed import Streamed

# Where a fit is known to have no minimum, a direction with less than this share of the greatest
# information is one along which the loss falls for ever.
_FLAT = 1e-9


class BlockFit(NamedTuple):
    point: Point
    deviance: float
    null_deviance: float
    is_limit: bool  # It is true if some rows are separated.


class BlockFitter:
    """Fits on any of the columns. Those begun by `passes.map` share their passes."""

    def __init__(self, data: Streamed, family: Family, aliased: float) -> None:
        self._data = data
        self._family = family
        self._aliased = aliased
        self._settings = read_settings(data.spec, family, lambdas=0)
        self._view = BlockStorage(data, family, self._settings).whole
        self.passes = self._view.passes

    def _factor(self, columns: Ints) -> tuple[ScaledColumns, Factored]:
        design = standardise(self._data, columns)[0]
        whole = self._data.triangle(design)[0]
        return design, Factored.of(whole, design.least(self._aliased), self._data.n_weighted)

    def independent(self, columns: Ints) -> Ints:
        design, factored = self._factor(columns)
        return design.narrowed(factored.kept).columns

    def fit(self, columns: Ints, near: Point | None = None) -> BlockFit:
        scaling = self._view.scaling
        used = np.isin(np.arange(self._data.n_columns), columns)
        view = replace(self._view, scaling=scaling._replace(inverse=scaling.inverse * used))
        solver = Solver(view, self._family, self._settings, 1.0, Threads())
        if near is not None:
            solver.start_from(near._replace(coef=near.coef * used[near.columns]))
        try:
            solver.run(np.zeros(1))
        except SeparationError:
            # A refit asks only that the gradient vanish, which it does in the limit.
            found = solver.refit(columns, np.ones((1, len(columns)), np.bool_), np.zeros(1))
            is_limit = True
        else:
            found = solver.solutions()
            is_limit = False
        null = 2 * solver.native.null_loss * self._data.total_weight
        return BlockFit(found.point(0), float(null * (1 - found.dev_ratio[0])), null, is_limit)

    def regression(self, columns: Ints, chosen_by: str) -> Regression:
        data, family, whole = self._data, self._family, self.passes.design
        offered, factored = self._factor(columns)
        kept = np.r_[0, offered.narrowed(factored.kept).columns + 1]
        point, deviance, null, is_limit = self.fit(kept[1:] - 1)
        if is_limit and data.classes is not None and deviance < NO_LOSS_LEFT * null:
            raise separation_error(data, family, kept[1:] - 1)
        coef = np.zeros(whole.width)
        coef[0] = point.centred_intercept[0]
        coef[point.columns + 1] = point.coef[0] * whole.scale[point.columns]
        answer = self._view.ask(Information, coef[:, None])
        design = replace(whole.narrowed(kept), intercept=data.spec.intercept)
        kept = kept[not design.intercept :]
        spare = data.n_cases - design.width
        dispersion = 1.0
        if family.has_dispersion:
            dispersion = float(answer[0] * data.total_weight / spare) if spare else np.nan
        information = answer[1:].reshape(whole.width, -1)[np.ix_(kept, kept)]
        hessian = _factor_information(information, factored.triangle[:-1, :-1], is_limit)
        unbounded = hessian.undetermined(design)
        warn_of_unbounded(data, family, design, unbounded)
        root = hessian.inverse_root() * np.sqrt(dispersion / data.total_weight)
        predictor = Predictor.of(data, family, self._view.scaling.spread)
        means = data.column_moments()[0]
        statistics = FitStatistics(
            deviance=deviance,
            null_deviance=null,
            log_likelihood=float(family.log_likelihood(data.likelihood_totals(family), deviance)),
            dispersion=dispersion,
            n_rows=data.n_cases,
            sample_size=data.n_cases,
        )
        return assemble_regression(
            Coefficients(design, coef[kept], root, unbounded),
            statistics,
            predictor,
            offered=columns,
            aliases=find_aliases(
                offered, factored, columns, means, data.n_weighted, predictor.encoding
            ),
            chosen_by=chosen_by,
        )


def _factor_information(information: Floats, triangle: Floats, is_limit: bool) -> Factored:
    """`triangle` is the design's own, which tells a flat direction from correlated columns."""
    width = len(triangle)
    inverse = solve_triangular(triangle, np.eye(width))
    sizes, directions = eigh(inverse.T @ information @ inverse)
    sizes[sizes <= _FLAT * is_limit * sizes.max(initial=0)] = 0
    root = np.sqrt(sizes)[:, None] * directions.T @ triangle
    whole = square_triangle(np.column_stack([root, np.zeros(width)]))
    least = ALIASED * is_limit * np.sqrt(sizes.max(initial=0))
    return Factored.of(whole, np.full(width, least), int(np.count_nonzero(sizes)))
