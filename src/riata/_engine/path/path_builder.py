"""Turns solutions into a Path, and later serves that Path with what needs the data."""

from dataclasses import replace

import numpy as np

from ..._core import Threads
from ..._data.row_source import RowSource
from ..._results.baseline import Baseline
from ..._results.path import Path
from ..._results.predictor import Predictor
from ..._support.caller import warn
from ..._support.threads import threads_of
from ..._support.types import Floats, Ints
from .solver import Solutions, Solver, warn_if_unsolved
from .storage import Retained


class PathBuilder:
    def __init__(
        self, data: RowSource, retained: Retained, solver: Solver, known: Solutions, n_threads: int
    ) -> None:
        view = solver.view
        self._retained = retained
        self._family = solver.family
        self._settings = solver.settings
        self._l1_ratio = solver.l1_ratio
        self._scaling = view.scaling
        self._gradient = solver.native.null_gradient
        self._known = known
        self._n_threads = n_threads
        self._predictor = Predictor.of(data, solver.family, view.scaling.spread)
        self._null_deviance = 2 * solver.native.null_loss * data.total_weight * view.deviance_unit

    def path(self, solver: Solver, solutions: Solutions, order: Ints, ended: str) -> Path:
        if solver.not_unique:
            warn("X's columns are linearly dependent, so the fit at lambda = 0 is not unique")
        refits = solver.refits(solutions)
        path = replace(self._plain(solutions, order, ended), work=solver.work)
        if refits is None:
            return path
        return replace(path, relaxed=replace(self._plain(refits, order, ended), _source=None))

    def _plain(self, solutions: Solutions, order: Ints, ended: str) -> Path:
        lambdas, columns, coefs, intercepts, dev_ratio, kkt = solutions
        warn_if_unsolved(lambdas, kkt, self._settings.tol)
        intercepts = intercepts - coefs @ self._scaling.centre[columns]
        if self._family.has_output_per_class:
            intercepts -= intercepts.mean(axis=1, keepdims=True)
        if self._settings.n_outputs == 1:
            coefs = coefs[:, 0]
            intercepts = intercepts[:, 0]
        return Path(
            lambdas=lambdas[order],
            intercepts=intercepts[order],
            dev_ratio=dev_ratio[order],
            kkt=kkt[order],
            null_deviance=self._null_deviance,
            l1_ratio=self._l1_ratio,
            ended=ended,
            relaxed=None,
            _variant=self._settings.method,
            _columns=columns,
            _values=coefs if np.array_equal(order, np.arange(len(coefs))) else coefs[order],
            _predictor=self._predictor,
            _source=self,
        )

    def solve(self, lam: float) -> Path:
        with self._retained.threads(self._n_threads) as threads:
            solver = self._restart(threads)
            if solver is None:
                raise ValueError(
                    "X has changed since the path was fitted, so it cannot be solved at a new "
                    "lambda: fit it again, or pass interpolate=True"
                )
            if above := np.count_nonzero(self._known.lambdas > lam):
                solver.start_from(self._known.point(int(above) - 1))
            solver.run(np.array([lam]))
            return self.path(solver, solver.solutions(), np.array([0]), "grid")

    def baseline(self, coef: Floats) -> Baseline | None:
        if not self._family.ignores_shift:
            return None
        with threads_of(1) as threads:
            is_same = self._restart(threads) is not None
            return self._retained.baseline(coef) if is_same else None

    def _restart(self, threads: Threads) -> Solver | None:
        """None if X has changed. Starting finds each column's mean, scale and gradient, which is
        enough to tell by."""
        view = self._retained.view(threads)
        solver = Solver(view, self._family, self._settings, self._l1_ratio, threads)
        then = self._scaling
        now = view.scaling
        moved = np.abs(solver.native.null_gradient - self._gradient).max(initial=0)
        is_same = (
            np.allclose(now.inverse, then.inverse, rtol=1e-10, atol=0)
            and (np.abs(now.centre - then.centre) * then.inverse <= 1e-10).all()
            and moved <= 1e-9 * np.abs(self._gradient).max(initial=0) + 1e-13 * view.ridge_scale
        )
        return solver if is_same else None
