"""Maximum likelihood on Dask's blocks, which is a path's fit at lambda = 0."""

from dataclasses import replace

import numpy as np

from .._blocks.passes import Information
from .._blocks.streamed import Streamed
from .._core.native import Team
from .._data.qr import independent_columns
from .._paths.block_design import BlockDesign, BlockView
from .._paths.settings import read_settings
from .._paths.solver import Point, Solver
from .._results.predictor import Predictor
from .._results.regression import Regression
from .._support.types import Ints
from ..families import Family
from .inference import in_callers_units
from .newton import design_of, solve_upper


class BlockFitter:
    """Fits on any of the columns. Those begun by `passes.map` share their passes."""

    def __init__(self, data: Streamed, family: Family, aliased: float) -> None:
        self._data, self._family, self._aliased = data, family, aliased
        self._settings = read_settings(data.recipe, family, lambdas=0)
        view = BlockDesign(data, family, self._settings).whole
        assert isinstance(view, BlockView)
        self._view, self.passes = view, view.passes

    def independent(self, columns: Ints) -> Ints:
        design = design_of(self._data, columns)[0]
        kept, _ = independent_columns(
            self._data.triangle(design)[0], design.least(self._aliased), self._data.n_weighted
        )
        return design.narrowed(kept).columns

    def fit(self, columns: Ints, near: Point | None = None) -> tuple[Point, float, float]:
        """The fit, its deviance and the null deviance."""
        scaling, used = self._view.scaling, np.isin(np.arange(self._data.n_columns), columns)
        view = replace(self._view, scaling=scaling._replace(inverse=scaling.inverse * used))
        solver = Solver(view, self._family, self._settings, 1.0, Team())
        if near is not None:
            solver.start_from(near._replace(coef=near.coef * used[near.columns]))
        solver.run(np.zeros(1))
        found, null = solver.solutions(), 2 * solver.native.null_loss * self._data.total_weight
        return found.point(0), float(null * (1 - found.dev_ratio[0])), null

    def regression(self, columns: Ints, chosen_by: str) -> Regression:
        data, family, whole = self._data, self._family, self.passes.design
        kept = np.r_[0, self.independent(columns) + 1]
        point, deviance, null = self.fit(kept[1:] - 1)
        coef = np.zeros(whole.width)
        coef[0] = point.centred_intercept[0]
        coef[point.columns + 1] = point.coef[0] * whole.scale[point.columns]
        answer = self._view.ask(Information, coef[:, None])
        design = replace(whole.narrowed(kept), intercept=data.recipe.intercept)
        kept, spare = kept[not design.intercept :], data.n_cases - design.width
        dispersion = 1.0
        if family.has_dispersion:
            dispersion = float(answer[0] * data.total_weight / spare) if spare else np.nan
        information = answer[1:].reshape(whole.width, -1)[np.ix_(kept, kept)]
        root = solve_upper(np.linalg.cholesky(information).T, np.eye(len(kept)))
        root *= np.sqrt(dispersion / data.total_weight)
        predictor = Predictor.of(data, family, self._view.scaling.spread)
        return Regression(
            **in_callers_units(design, coef[kept], root, predictor, columns, chosen_by),
            deviance=deviance,
            null_deviance=null,
            log_likelihood=float(family.log_likelihood(data.census(family), deviance)),
            dispersion=dispersion,
            n_rows=data.n_cases,
            se="classical",
        )
