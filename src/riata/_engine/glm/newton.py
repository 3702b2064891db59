"""Newton's method on a likelihood, by iteratively reweighted QR.

Where some columns separate some rows, the loss has an infimum but no minimum. Those rows are
driven until they are saturated, which means fitted to their limit, and are then left out. The other
rows determine every coefficient that has a finite estimate (Geyer 2009, on the limiting
conditional model).
"""

from typing import NamedTuple

import numpy as np

from ... import _core
from ..._data.qr import DEPENDENT, ScaledColumns
from ..._support.types import Bools, Floats
from .information import Factored, factor_hessian

_MOST_STEPS, _MOST_HALVINGS = 200, 200
_LONGEST_STEP = 32  # Newton's step moves a separated row by about 1, so this many saturate it.
_NEGLIGIBLE_CHANGE = 1e-9  # In eta. The step is still taken, which squares that error.
NO_LOSS_LEFT = 1e-6  # As a share of the null loss: what complete separation leaves of it.


class Iterate(NamedTuple):
    coef: Floats
    eta: Floats
    loss: float
    residual: Floats
    curvature: Floats


class Newton:
    """After `run`, `point` is the fit, and `factored` is its Hessian under `used_weights`."""

    factored: Factored
    used_weights: Floats

    def __init__(
        self, design: ScaledColumns, loss: _core.Loss, weights: Floats, offset: Floats | None
    ) -> None:
        self._design, self._loss, self._weights = design, loss, weights
        self._offset = np.zeros(len(weights)) if offset is None else offset
        self._is_coupled = loss.couples_rows
        self._sides = loss.free_sides
        coef = np.zeros(design.width)
        coef[: design.intercept] = loss.first_intercepts[0]
        self.point = self._evaluate(coef, self._offset + coef[: design.intercept].sum())
        _core.require_finite_start(self.point.loss)
        self._null_loss = self.point.loss
        self._typical_residual = float(np.abs(self.point.residual).sum())

    @np.errstate(over="ignore", invalid="ignore")  # A trial step may go to any length.
    def run(self) -> str:
        """Iterate, and say how it ended: "converged", "separated" (completely) or "stalled"."""
        without_saturated, may_leave_out, before = False, True, np.inf
        lost = _core.LOST_RESIDUAL
        for _ in range(_MOST_STEPS):
            if self._is_separated():
                return "separated"
            saturated = self._saturated()
            self._factor(saturated if without_saturated else self._at_limit(lost))
            step, decrement = self.factored.newton_step(), self.factored.decrement
            change = np.where(self._weights > 0, self._design.times(step), 0)
            is_settled = self._is_settled(change)
            is_done = is_settled and self._is_last(change, decrement, before)
            could_leave_out = not without_saturated and self.used_weights[saturated].any()
            if is_done:
                self.point = self.point._replace(coef=self.point.coef + step)
                if could_leave_out:
                    self._factor(saturated)
                is_flat = self._design.width > 0 and len(self.factored.kept) == 0
                return "separated" if is_flat and self._has_no_loss_left() else "converged"
            is_near = decrement <= _core.SATURATED_RESIDUAL * self._typical_residual
            if could_leave_out and may_leave_out and is_near:
                without_saturated = True
                continue
            most_trials = 1 if without_saturated else _MOST_HALVINGS
            share = self._search_line(step, change, most_trials, may_extend=not is_settled)
            if share == 0 and not without_saturated:
                break
            # A step that fails or is cut deeply shows that a row was needed to steer by.
            may_leave_out = share > 0
            without_saturated &= may_leave_out
            if 0 < share < _core.DEEPLY_CUT_STEP:
                lost = 0
            before = decrement if share else np.inf
        return "stalled"

    def _evaluate(self, coef: Floats, eta: Floats) -> Iterate:
        return Iterate(coef, eta, *self._loss.derivatives(eta))

    def _saturated(self) -> Bools:
        shares = np.maximum(_core.SATURATED_RESIDUAL * self._weights, _core.LOST_RESIDUAL)
        return self._at_limit(shares)

    def _at_limit(self, share: Floats | float) -> Bools:
        return (self._sides != 0) & (np.abs(self.point.residual) <= share * self._typical_residual)

    def _factor(self, left_out: Bools) -> None:
        residual, weights = self.point.residual * ~left_out, self.point.curvature * ~left_out
        if not self._is_coupled:
            weights = np.maximum(weights, _core.CURVATURE_FLOOR * np.abs(residual))
        self.used_weights = weights
        self.factored = factor_hessian(self._design, self._loss, weights, residual, DEPENDENT)

    def _has_no_loss_left(self) -> bool:
        return self.point.loss < NO_LOSS_LEFT * self._null_loss

    def _is_separated(self) -> bool:
        """Whether the coefficients, scaled up for ever, would leave no loss at all."""
        rows = self._weights > 0
        if self._is_coupled:
            return self._has_no_loss_left() and _core.is_recession(
                *self._loss.change_between(self._offset, self.point.eta)
            )
        return bool((self._sides[rows] * (self.point.eta - self._offset)[rows] > 0).all())

    def _is_settled(self, change: Floats) -> bool:
        """Whether the Hessian holds along the step. A small decrement alone proves nothing, since
        one outlying row can supply nearly all the curvature, and lose it a step later."""
        weights = self.used_weights
        if self._is_coupled:
            return bool((np.abs(change[weights > 0]) <= 0.5).all())
        rows = (self._sides != 0) & (weights > 0)
        return bool((np.abs(weights * change) <= np.abs(self.point.residual) / 2)[rows].all())

    def _is_last(self, change: Floats, decrement: float, before: float) -> bool:
        """Whether the step is negligible, or rounding error has stopped the steps shrinking."""
        if not decrement <= self._rounding_error():
            return False
        negligible = _NEGLIGIBLE_CHANGE * np.maximum(np.abs(self.point.eta), 1)
        return decrement > before / 4 or bool(
            (np.abs(change) <= negligible)[self.used_weights > 0].all()
        )

    def _rounding_error(self) -> float:
        """Of the loss."""
        from_eta = self._typical_residual * np.abs(self.point.coef).sum()
        return (
            8 * np.finfo(float).eps * (self._null_loss + abs(self._loss.saturated_loss) + from_eta)
        )

    def _search_line(
        self, step: Floats, change: Floats, most_trials: int, may_extend: bool
    ) -> float:
        """Halve the step until the loss does not rise, or double it while the loss is still
        falling. Return the share that was taken, which may be 0."""
        start, ceiling = self.point, self.point.loss + self._rounding_error()

        def at(share: float) -> Iterate:
            return self._evaluate(start.coef + share * step, start.eta + share * change)

        share = 1.0
        for _ in range(most_trials):
            if (last := at(share)).loss <= ceiling:
                self.point = last
                break
            share /= 2
        while may_extend and 1 <= share < _LONGEST_STEP:
            last = at(2 * share)
            if not (last.loss <= ceiling and last.residual @ change > 0):
                break
            self.point, share = last, 2 * share
        if self._is_coupled and last is not self.point:  # Its Hessian is that of the last point.
            self._loss.derivatives(self.point.eta)
        return 0.0 if self.point is start else share
