"""Turns solutions into a Path, and later serves that Path with what needs the data."""

from dataclasses import replace

import numpy as np

from ..._core import Threads
from ..._dask.block_design import BlockView
from ..._dask.streamed import Data
from ..._data.dataset import Dataset
from ..._results.baseline import Baseline
from ..._results.path import Path
from ..._results.predictor import Predictor
from ..._support.caller import warn
from ..._support.threads import threads_for, threads_of
from ..._support.types import Floats, Ints
from ...families import Multinomial
from .row_design import RowDesign, RowView
from .solver import Solutions, Solver, View, warn_if_unsolved


class Reporter:
    """It keeps the moments, or else the caller's own X."""

    def __init__(self, data: Data, solver: Solver, known: Solutions, n_threads: int) -> None:
        view = solver.view
        self._source: Dataset | View = view
        if isinstance(view, RowView) and isinstance(data, Dataset):
            self._source = data
        self._family, self._settings, self._l1_ratio = (
            solver.family,
            solver.settings,
            solver.l1_ratio,
        )
        self._scaling, self._gradient = view.scaling, solver.native.null_gradient
        self._known, self._n_threads = known, n_threads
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
        if isinstance(self._family, Multinomial):
            intercepts -= intercepts.mean(axis=1, keepdims=True)
        if self._settings.n_outputs == 1:
            coefs, intercepts = coefs[:, 0], intercepts[:, 0]
        return Path(
            lambdas[order],
            intercepts[order],
            dev_ratio[order],
            kkt[order],
            self._null_deviance,
            self._l1_ratio,
            ended,
            None,
            self._settings.method,
            columns,
            coefs[order],
            self._predictor,
            self,
        )

    def solve(self, lam: float) -> Path:
        source = self._source
        with (
            threads_for(source, self._n_threads)
            if isinstance(source, Dataset)
            else threads_of(1) as threads
        ):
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
        if not self._family.ignores_shift or not isinstance(self._source, Dataset):
            return None
        with threads_of(1) as threads:
            is_same = self._restart(threads) is not None
            return Baseline.of(self._source, self._family, coef) if is_same else None

    def _restart(self, threads: Threads) -> Solver | None:
        """None if X has changed. Starting finds each column's mean, scale and gradient, which is
        enough to tell by."""
        view = self._source
        if isinstance(view, Dataset):
            view = RowDesign(view, self._family, self._settings, 1, threads).whole
        elif isinstance(view, BlockView):
            view = replace(view, known={})
        solver = Solver(view, self._family, self._settings, self._l1_ratio, threads)
        then, now = self._scaling, view.scaling
        moved = np.abs(solver.native.null_gradient - self._gradient).max(initial=0)
        is_same = (
            np.allclose(now.inverse, then.inverse, rtol=1e-10, atol=0)
            and (np.abs(now.centre - then.centre) * then.inverse <= 1e-10).all()
            and moved <= 1e-9 * np.abs(self._gradient).max(initial=0) + 1e-13 * view.ridge_scale
        )
        return solver if is_same else None
