"""One run of the compiled path solver, on one view of the data."""

from typing import NamedTuple

import numpy as np

from .._core import native
from .._support.caller import ConvergenceWarning, warn
from .._support.types import Floats, Ints
from ..families import Family
from .moment_design import MomentView
from .row_design import RowView
from .settings import Settings


class Solutions(NamedTuple):
    """Fits at decreasing lambdas, in the caller's units."""

    lambdas: Floats
    columns: Ints  # Those that any fit uses.
    coefs: Floats
    centred_intercepts: Floats  # For the columns less the view's centre.
    dev_ratio: Floats
    kkt: Floats

    def point(self, index: int) -> "Point":
        return Point(
            self.lambdas[index], self.columns, self.coefs[index], self.centred_intercepts[index]
        )


class Point(NamedTuple):
    lam: float
    columns: Ints
    coef: Floats
    centred_intercept: float


class Solver:
    def __init__(
        self,
        view: RowView | MomentView,
        family: Family,
        settings: Settings,
        l1_ratio: float,
        team: native.Team,
    ) -> None:
        self.view, self.family, self.settings, self.l1_ratio = view, family, settings, l1_ratio
        self.lambdas, self.ended = np.empty(0), "grid"
        self._planned = 1
        # A tiny fit is mostly overhead, so another digit or so costs it nothing.
        is_tiny = isinstance(view, RowView) and view.matrix.n_rows * view.matrix.n_columns < 4000
        penalty = native.ElasticNet(
            view.scaling.inverse,
            view.scaling.unit,
            settings.factor,
            settings.lower,
            settings.upper,
            l1_ratio,
            view.ridge_scale,
            settings.tol / 30 if is_tiny else settings.tol,
        )
        try:
            self.native = native.PathSolver(view.storage(team), penalty)
        except native.NoMinimumError:
            raise self._no_minimum("by the columns whose penalty_factor is 0") from None

    def start_from(self, point: Point) -> None:
        intercept = point.centred_intercept - self.view.origin
        self.native.start_from(point.columns, point.coef, intercept, point.lam)

    def run(
        self, lambdas: Floats, *, stop_early: bool = False, max_features: int | None = None
    ) -> None:
        """Go on down these decreasing lambdas."""
        p, self._planned = len(self.settings.factor), len(self.lambdas) + len(lambdas)
        try:
            self.ended = self.native.run(
                lambdas,
                self.family.stop_rule if stop_early else None,
                p if max_features is None else min(p, max_features),
            )
        except native.NoMinimumError:
            raise self._no_minimum("and lambda is 0") from None
        self.lambdas = np.concatenate([self.lambdas, lambdas])[: self.native.n_solved]

    def share_done(self) -> float:
        return self.native.n_solved / self._planned

    def solutions(self) -> Solutions:
        columns, coefs, (intercepts, dev_ratio, kkt) = self.native.solutions()
        return Solutions(
            self.lambdas, columns, coefs, intercepts + self.view.origin, dev_ratio, kkt
        )

    def _no_minimum(self, cause: str) -> ValueError:
        return ValueError(f"y: {self.family.no_minimum} {cause}, so no finite fit exists")


def warn_if_unsolved(lambdas: Floats, kkt: Floats, tol: float, where: str = "") -> None:
    if not kkt.max() <= tol:
        missed = [f"{lam:.6g}" for lam in lambdas[~(kkt <= tol)]]
        listed = ", ".join(missed if len(missed) <= 8 else [*missed[:7], "...", missed[-1]])
        warn(
            f"the fit{where} missed tol = {tol:g} at lambda = {listed}: its KKT residual is "
            f"up to {kkt.max():.3g} of lambda",
            ConvergenceWarning,
        )
