"""The fit to all the rows: its storage, its grid, and the Path that reports it."""

from collections.abc import Callable
from functools import partial

import numpy as np

from .._core.native import Team
from .._data.dataset import Dataset
from .._results.path import Path
from .._results.predictor import Predictor
from .._scoring.folds import Split
from .._support.caller import warn
from .._support.progress import Progress
from .._support.threads import team_of
from .._support.types import Floats, Ints
from ..families import Family, Gaussian
from .moment_design import MomentDesign, MomentView
from .row_design import RowDesign
from .settings import Settings
from .solver import Solutions, Solver, warn_if_unsolved

_LEAST_L1_RATIO = 1e-3  # Ridge has no lambda_max; its grid starts where this ratio's would.


class Problem:
    def __init__(
        self,
        data: Dataset,
        family: Family,
        settings: Settings,
        n_threads: int,
        progress: Progress,
        team: Team,
        partition: list[Split] | None = None,
    ) -> None:
        """`partition` is given for a cross-validation, even if it is empty."""
        self.data, self.family, self.settings, self.n_threads = data, family, settings, n_threads
        self.progress = progress
        self.n_rows = int(np.count_nonzero(data.weights))
        n_fits = settings.n_lambdas if settings.lambdas is None else len(settings.lambdas)
        n_fits *= 1 if partition is None else 10
        self.design: MomentDesign | RowDesign
        if isinstance(family, Gaussian) and self._moments_pay(n_fits):
            self.design = MomentDesign(data, settings, partition or [], team)
        else:
            self.design = RowDesign(data, family, settings, n_fits, team)
        if not settings.intercept:
            self._warn_of_constants()

    def _moments_pay(self, n_fits: int) -> bool:
        """Whether the products of all the columns cost less than the passes that they save."""
        p = self.data.X.shape[1]
        if not isinstance(self.data.X, np.ndarray):
            return p <= 100 or p * p <= self.data.n_entries
        goes_far = n_fits >= 20 and (self.settings.max_features or p) > p / 4
        return p <= 100 or (p <= self.n_rows and (goes_far or p <= 300))

    def _warn_of_constants(self) -> None:
        constant = np.flatnonzero(self.design.whole.scaling.constant * self.settings.included)
        values = self.data.X[[self.data.weights.argmax()]][:, constant].sum(axis=0)
        if values.any():
            name = self.data.recipe.encoding.names(constant[values != 0])[0]
            warn(
                f"X's column {name!r} is constant, so its coefficient is 0 and the model has no "
                "intercept; pass intercept=True to fit one"
            )

    def solve(self, l1_ratio: float, team: Team) -> Solver:
        settings = self.settings
        solver = Solver(self.design.whole, self.family, settings, l1_ratio, team)
        with self.progress.task(solver.share_done):
            if settings.lambdas is None:
                self.run_automatic(solver, self._automatic_grid(solver))
            else:
                decreasing = np.unique(settings.lambdas)[::-1].copy()
                solver.run(decreasing, max_features=settings.max_features)
        if len(solver.lambdas) == 0:
            raise ValueError(
                f"max_features is {settings.max_features}, but the fit at the largest lambda "
                "already has more columns than that"
            )
        return solver

    def run_automatic(self, solver: Solver, lambdas: Floats) -> None:
        # A bound at zero can hold the fit still for a while, so the path must not end there.
        held = not (self.settings.lower.all() and self.settings.upper.all())
        solver.run(lambdas, stop_early=not held, max_features=self.settings.max_features)

    def _automatic_grid(self, solver: Solver) -> Floats:
        settings = self.settings
        largest = solver.native.lasso_max / max(solver.l1_ratio, _LEAST_L1_RATIO)
        if largest == 0 or settings.n_lambdas == 1:
            return np.array([largest])
        ratio = settings.lambda_min_ratio or (1e-2 if self.n_rows < len(settings.factor) else 1e-4)
        return largest * ratio ** (np.arange(settings.n_lambdas) / (settings.n_lambdas - 1))

    def reported_order(self, solved: Floats) -> Ints:
        """Where each lambda that the caller is to see lies among the solved ones."""
        given = self.settings.lambdas
        if given is None:
            return np.arange(len(solved))
        return np.searchsorted(-solved, -given[given >= solved[-1]])

    def path(self, solver: Solver, length: int | None = None) -> Path:
        """Report the first `length` fits, or all of them."""
        solutions, view = solver.solutions(), self.design.whole
        order = self.reported_order(solutions.lambdas[:length])
        source = view if isinstance(view, MomentView) else self.data
        resolver = _Resolver(source, solver, solutions, self.n_threads)
        predictor = Predictor.of(self.data, self.family, view.scaling.spread)
        deviance = 2 * solver.native.null_loss * float(self.data.weights.sum())
        report = partial(_report, predictor, deviance)
        return report(solver, solutions, order, partial(resolver, report))


def _report(
    predictor: Predictor,
    null_deviance: float,
    solver: Solver,
    solutions: Solutions,
    order: Ints,
    solve: Callable[[float], Path] | None,
) -> Path:
    lambdas, columns, coefs, intercepts, dev_ratio, kkt = solutions
    warn_if_unsolved(lambdas, kkt, solver.settings.tol)
    if solver.native.not_unique and solver.native.lasso_max > 0:
        warn("X's columns are linearly dependent, so the fit at lambda = 0 is not unique")
    intercepts = intercepts - coefs @ solver.view.scaling.centre[columns]
    return Path(
        lambdas[order],
        intercepts[order],
        dev_ratio[order],
        kkt[order],
        null_deviance,
        solver.l1_ratio,
        solver.ended if order.max() == len(lambdas) - 1 else "grid",
        columns,
        coefs[order],
        predictor,
        solve,
    )


class _Resolver:
    """Solves at a new lambda, from the moments or from the caller's own X."""

    def __init__(
        self, source: MomentView | Dataset, solver: Solver, known: Solutions, n_threads: int
    ) -> None:
        self.source, self.known, self.n_threads = source, known, n_threads
        self.family, self.settings, self.l1_ratio = solver.family, solver.settings, solver.l1_ratio
        self.scaling, self.gradient = solver.view.scaling, solver.native.null_gradient

    def __call__(self, report: Callable[..., Path], lam: float) -> Path:
        source = self.source
        with team_of(
            self.n_threads, source.n_entries if isinstance(source, Dataset) else 0
        ) as team:
            view = (
                RowDesign(source, self.family, self.settings, 1, team).whole
                if isinstance(source, Dataset)
                else source
            )
            solver = Solver(view, self.family, self.settings, self.l1_ratio, team)
            self._require_same_data(solver)
            above = np.count_nonzero(self.known.lambdas > lam)
            if above:
                solver.start_from(self.known.point(int(above) - 1))
            solver.run(np.array([lam]))
        return report(solver, solver.solutions(), np.array([0]), None)

    def _require_same_data(self, solver: Solver) -> None:
        """Starting a solver finds each column's mean, scale and gradient: enough to tell by."""
        then, now = self.scaling, solver.view.scaling
        moved = np.abs(solver.native.null_gradient - self.gradient).max()
        if not (
            np.allclose(now.inverse, then.inverse, rtol=1e-10, atol=0)
            and (np.abs(now.centre - then.centre) * then.inverse <= 1e-10).all()
            and moved <= 1e-9 * np.abs(self.gradient).max() + 1e-13 * solver.view.ridge_scale
        ):
            raise ValueError(
                "X has changed since the path was fitted, so it cannot be solved at a new "
                "lambda: fit it again, or pass interpolate=True"
            )
