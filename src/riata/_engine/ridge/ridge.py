"""Ridge fits and their scores, from a spectrum."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial

import numpy as np

from ..._core import Threads
from ..._core.tuning import TUNING
from ..._data.dataset import Dataset
from ..._data.scaling import warn_of_constants
from ..._results.path import Path
from ..._results.predictor import Predictor
from ..._results.ridge import RidgePath
from ..._support.linalg import product
from ..._support.memory import require_memory
from ..._support.types import Floats
from ...families import Gaussian
from ..path.settings import Settings
from ..source import Source
from .spectrum import Spectrum

_ALMOST_ZERO = 1e-40  # At this penalty, ratios of what it leaves take their limits.


@dataclass(frozen=True, eq=False)
class Ridge:
    spectrum: Spectrum
    predictor: Predictor
    n_rows: int
    total_weight: float

    @property
    def _spare(self) -> int:
        """The residual degrees of freedom of least squares."""
        return self.n_rows - self.predictor.spec.intercept - len(self.spectrum.values)

    @property
    def _unexplained(self) -> float:
        return self.spectrum.unexplained if self._spare > 0 else 0.0

    def shrinkage(self, lambdas: Floats) -> Floats:
        """The share of each direction that each fit leaves in its residual."""
        penalties = np.maximum(lambdas / self.total_weight, _ALMOST_ZERO)
        shares = self.spectrum.values[:, None] + penalties
        return np.divide(penalties, shares, out=shares).T

    def plug_in_lambdas(self) -> Floats:
        """Hoerl, Kennard and Baldwin's, and Lawless and Wang's."""
        squares = self.spectrum.projections**2
        values = self.spectrum.values
        if self._spare <= 0 or not squares.any():
            return np.full(2, np.nan)
        noise = max(len(values) - 2, 0) * self._unexplained * self.total_weight / self._spare
        return noise / np.array([squares @ (1 / values), squares.sum()])

    def grid(self, size: int, plug_in: float) -> Floats:
        values = self.spectrum.values * self.total_weight
        if len(values) == 0:
            return np.zeros(1)
        # With little noise, the best penalty is far below any that shrinks much.
        low = np.fmax(np.fmin(1e-3 * values.min(), plug_in / 30 or np.nan), 1e-12 * values.min())
        high = 1e3 * values.max()
        return high * (low / high) ** (np.arange(size) / max(size - 1, 1))

    def leave_one_out(self, lambdas: Floats, data: Dataset, threads: Threads) -> Floats:
        """Leaving a row out divides its residual by one less its leverage."""
        projections, lead = self.spectrum.projections, self.predictor.spec.intercept
        left = self.shrinkage(lambdas)
        # A last column of ones lets each product add what least squares leaves.
        rooms = np.column_stack([left, np.ones(len(left))])
        errors = rooms * np.append(projections, 1)
        total = np.zeros(len(left))
        for weights, response, directions in self.spectrum.rows(data, self.total_weight):
            plain = np.column_stack([directions, response - directions @ projections])
            squared = plain * plain
            squared[:, -1] = 1 - lead * weights - squared[:, :-1].sum(axis=1)
            is_exact = (squared[:, -1] < 1e-9) | (self._spare <= 0)
            plain[is_exact, -1] = squared[is_exact, -1] = 0
            step = max(TUNING.loocv_entries_at_once // len(plain), TUNING.min_loocv_lambdas_at_once)
            for start in range(0, len(left), step):
                part = slice(start, start + step)
                ratios = product(errors[part], plain.T)
                with np.errstate(invalid="ignore"):  # A lone row has no others to be fitted by.
                    ratios /= product(rooms[part], squared.T)
                total[part] += np.einsum("ij,ij->i", ratios, ratios)
                threads.poll_now()
        return total

    def report(
        self, grid: Floats, plug_ins: Floats, loocv: Floats | Callable[[], Floats], threads: Threads
    ) -> RidgePath:
        scaling = self.spectrum.scaling
        rank = len(self.spectrum.values)
        size = len(grid)
        lambdas = np.concatenate([grid, plug_ins[np.isfinite(plug_ins)]])
        removed, unexplained = self._left_over(lambdas)
        paths = self._paths(lambdas, unexplained, [slice(size), slice(size, None)], threads)
        # lm.ridge does not count the intercept, which would send an interpolating fit's score to 0.
        room = removed[:size] + (self.n_rows - rank if self._spare > 0 else 0)
        return RidgePath(
            **vars(paths[0]),
            gcv=unexplained[:size] * self.total_weight / np.where(room > 0, room * room, np.nan),
            effective_df=rank - removed[:size],
            scales=np.hypot(scaling.spread, scaling.mean - scaling.centre),
            lambda_hkb=float(plug_ins[0]),
            lambda_lw=float(plug_ins[1]),
            _loocv=loocv,
            _gcv_to_mse=self.n_rows**2 / self.total_weight,
            _plug_ins=paths[1] if len(lambdas) > size else None,
        )

    def _left_over(self, lambdas: Floats) -> tuple[Floats, Floats]:
        """The degrees of freedom that each penalty removes, and its fit's mean squared error."""
        left = self.shrinkage(lambdas)
        removed = left.sum(axis=1)
        return removed, self._unexplained + np.square(left, out=left) @ self.spectrum.projections**2

    def _paths(
        self, lambdas: Floats, unexplained: Floats, parts: list[slice], threads: Threads
    ) -> list[Path]:
        spectrum = self.spectrum
        penalties = lambdas / self.total_weight
        coefs, gradients = spectrum.solve(penalties, threads)
        coefs *= spectrum.scaling.inverse
        null = self._unexplained + float(spectrum.projections @ spectrum.projections)
        intercepts = spectrum.origin - coefs @ spectrum.scaling.centre
        dev_ratio = (null - unexplained) / (null or 1)
        kkt = gradients / ((np.sqrt(null) or 1) * np.maximum(np.minimum(penalties, 1), 1e-8))
        columns = np.arange(coefs.shape[1], dtype=np.intc)
        return [
            Path(
                lambdas=lambdas[k],
                intercepts=intercepts[k],
                dev_ratio=dev_ratio[k],
                kkt=kkt[k],
                null_deviance=null * self.total_weight,
                l1_ratio=0.0,
                ended="grid",
                relaxed=None,
                _variant="",
                _columns=columns,
                _values=coefs[k],
                _predictor=self.predictor,
                _source=self,
            )
            for k in parts
        ]

    def solve(self, lam: float) -> Path:
        lambdas = np.array([lam])
        return self._paths(lambdas, self._left_over(lambdas)[1], [slice(1)], Threads())[0]

    def baseline(self, coef: Floats) -> None:
        return None


def ridge_path(data: Source, settings: Settings, threads: Threads) -> RidgePath:
    spectrum = data.spectrum(settings, threads)
    warn_of_constants(spectrum.scaling, data.spec, settings)
    predictor = Predictor.of(data, Gaussian(), spectrum.scaling.spread)
    ridge = Ridge(spectrum, predictor, data.n_weighted, data.total_weight)
    plug_ins = ridge.plug_in_lambdas()
    grid = settings.lambdas
    if grid is None:
        grid = ridge.grid(settings.n_lambdas, plug_ins[0])
    require_memory(16 * len(grid) * data.n_columns, f"{len(grid)} lambdas of X's columns")
    loocv = data.sum_over_rows(partial(ridge.leave_one_out, grid), len(grid), threads)
    return ridge.report(grid, plug_ins, loocv, threads)
