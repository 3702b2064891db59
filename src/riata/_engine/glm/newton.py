"""The steps of Newton's method on a likelihood, by iteratively reweighted QR.

The loop that takes them, with its rules for halving and for separated rows, is the core's
`DampedNewton`, whose interface says what each step is for.
"""

from typing import NamedTuple

import numpy as np

from ... import _core
from ..._core.tuning import TUNING
from ..._data.qr import DEPENDENT, ScaledColumns
from ..._support.types import Bools, Floats
from .information import Factored, factor_hessian

_NEGLIGIBLE_CHANGE = 1e-9  # In eta. The step is still taken, which squares that error.
NO_LOSS_LEFT = 1e-6  # As a fraction of the null loss: what complete separation leaves of it.


class Iterate(NamedTuple):
    coef: Floats
    eta: Floats
    loss: float
    residual: Floats
    curvature: Floats


class Newton(_core.PythonNewton):
    """After `run`, `point` is the fit, and `factored` is its Hessian under `used_weights`."""

    point: Iterate
    factored: Factored
    used_weights: Floats
    _step: Floats
    _change: Floats  # What the step does to eta.
    _is_settled: bool  # Whether the Hessian holds along the step.
    _trial: Iterate

    def __init__(
        self, design: ScaledColumns, loss: _core.Loss, weights: Floats, offset: Floats | None
    ) -> None:
        self._design = design
        self._loss = loss
        self._weights = weights
        self._offset = np.zeros(len(weights)) if offset is None else offset
        self._sides = loss.free_sides
        coef = np.zeros(design.width)
        coef[: design.intercept] = loss.first_intercepts[0]
        self.point = self._evaluate(coef, self._offset + coef[: design.intercept].sum())
        super().__init__(loss, TUNING.max_glm_steps, self.point.loss, self.point.residual)
        self._saturation = self.saturation_limits()

    @np.errstate(over="ignore", invalid="ignore")  # A trial step may go to any length.
    def run(self) -> str:
        """Iterate, and say how it ended: "converged", "separated" (completely) or "stalled"."""
        ending = self.iterate()
        if ending != "converged":
            return ending
        self.point = self.point._replace(coef=self.point.coef + self._step)
        if self._uses_saturated_rows():
            self._factor(np.inf)
        is_flat = self._design.width > 0 and len(self.factored.kept) == 0
        return "separated" if is_flat and self._has_no_loss_left() else "converged"

    def _evaluate(self, coef: Floats, eta: Floats) -> Iterate:
        return Iterate(coef, eta, *self._loss.derivatives(eta))

    def _current_objective(self) -> float:
        return self.point.loss

    def _coef_norm(self) -> float:
        return np.abs(self.point.coef).sum()

    def _saturated(self, cutoff: float) -> Bools:
        return np.abs(self.point.residual) <= np.minimum(self._saturation, cutoff)

    def _uses_saturated_rows(self) -> bool:
        return bool(self.used_weights[self._saturated(np.inf)].any())

    def _factor(self, cutoff: float) -> None:
        is_used = ~self._saturated(cutoff)
        residual = self.point.residual * is_used
        weights = self.point.curvature * is_used
        if not self._loss.couples_rows:
            weights = np.maximum(weights, _core.CURVATURE_FLOOR * np.abs(residual))
        self.used_weights = weights
        self.factored = factor_hessian(self._design, self._loss, weights, residual, DEPENDENT)

    def _find_step(self) -> float:
        self._step = self.factored.newton_step()
        self._change = np.where(self._weights > 0, self._design.times(self._step), 0)
        self._is_settled = self._hessian_holds_along(self._change)
        return self.factored.decrement

    def _has_no_loss_left(self) -> bool:
        return self.point.loss < NO_LOSS_LEFT * self.null_objective

    def _is_separated(self) -> bool:
        """Whether the coefficients, scaled up for ever, would leave no loss at all."""
        rows = self._weights > 0
        if self._loss.couples_rows:
            return self._has_no_loss_left() and _core.is_recession(
                *self._loss.change_between(self._offset, self.point.eta)
            )
        return bool((self._sides[rows] * (self.point.eta - self._offset)[rows] > 0).all())

    def _hessian_holds_along(self, change: Floats) -> bool:
        """A small decrement alone proves nothing, since one outlying row can supply nearly all the
        curvature, and lose it a step later."""
        weights = self.used_weights
        if self._loss.couples_rows:
            return bool((np.abs(change[weights > 0]) <= _core.SHORT_ETA_STEP).all())
        rows = (self._sides != 0) & (weights > 0)
        return bool((np.abs(weights * change) <= np.abs(self.point.residual) / 2)[rows].all())

    def _has_converged(self, decrement: float, previous: float) -> bool:
        """Whether the step is negligible, or rounding error has stopped the steps shrinking."""
        if not (self._is_settled and decrement <= self.objective_error()):
            return False
        negligible = _NEGLIGIBLE_CHANGE * np.maximum(np.abs(self.point.eta), 1)
        return decrement > previous / 4 or bool(
            np.all(np.abs(self._change) <= negligible, where=self.used_weights > 0)
        )

    def _try_step(self, fraction: float) -> float:
        self._trial = self._evaluate(
            self.point.coef + fraction * self._step, self.point.eta + fraction * self._change
        )
        return self._trial.loss

    def _accept_step(self, fraction: float, ceiling: float) -> float:
        """A whole step that has not settled is doubled while the loss is still falling."""
        best = self._trial
        while not self._is_settled and 1 <= fraction < TUNING.longest_glm_step:
            is_low = self._try_step(2 * fraction) <= ceiling
            if not (is_low and self._trial.residual @ self._change > 0):
                break
            best = self._trial
            fraction *= 2
        self._move_to(best)
        return fraction

    def _reject_step(self) -> None:
        self._move_to(self.point)

    def _move_to(self, point: Iterate) -> None:
        self.point = point
        # A loss that couples the rows gives the Hessian of the point that it saw last.
        if self._loss.couples_rows and point is not self._trial:
            self._loss.derivatives(point.eta)
