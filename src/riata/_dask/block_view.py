"""One fit's view of rows that stay in Dask's blocks, which the core reads by asking for passes."""

from dataclasses import dataclass, field
from typing import Any

import numpy as np

from .. import _core
from .._data.scaling import Scaling
from .._support.types import Floats, Ints
from .passes import Hessian, Passes, Recession, Request
from .streamed import Streamed


@dataclass(frozen=True, eq=False)
class BlockView:
    scaling: Scaling
    n_rows: int
    data: Streamed
    weight_share: float  # These rows have this share of the whole weight.
    first_intercepts: Floats
    passes: Passes
    # These answers are about the intercept alone, with which every solver on this view starts.
    known: dict[Any, Floats] = field(default_factory=dict)
    origin, response_scale, deviance_unit, ridge_scale = 0.0, 1.0, 1.0, 1.0
    is_tiny = False
    originals = None

    def datafit(self, order: Ints | None, threads: _core.Threads) -> _core.Datafit:
        p, n_outputs = self.data.n_columns, self.data.spec.n_outputs
        order = np.arange(p) if order is None else order
        variables = (order[:, None] * n_outputs + np.arange(n_outputs)).astype(np.intc).ravel()
        starts = self.first_intercepts[: n_outputs * self.data.spec.intercept]
        return _core.RemoteDatafit(_Rows(self, order), variables, starts, n_outputs, threads)

    def ask(self, kind: type[Request], coef: Floats) -> Floats:
        request = kind(self.data.held_out, coef)
        if request.key in self.known:
            return self.known[request.key]
        answer = self.passes.ask(request) / self.weight_share
        if not coef[1:].any():
            self.known[request.key] = answer
        return answer


class _Rows:
    """Translates between the core's slots and the columns of the passes."""

    def __init__(self, view: BlockView, order: Ints) -> None:
        design, scaling, spec = view.passes.design, view.scaling, view.data.spec
        basis = np.diag(np.append(1, design.scale * scaling.inverse))
        basis[0, 1:] = (design.centre - scaling.centre) * scaling.inverse
        self._basis = basis[:, np.r_[0, order + 1][not spec.intercept :]]
        self._view = view
        self._n_outputs = spec.n_outputs

    def _coef(self, slots: Floats) -> Floats:
        return self._basis @ slots.reshape(-1, self._n_outputs)

    def evaluate(self, slots: Floats) -> tuple[float, float, Floats]:
        answer = self._view.ask(Request, self._coef(slots))
        with np.errstate(invalid="ignore"):
            gradient = answer[2:].reshape(self._n_outputs, -1) @ self._basis
        return answer[0], answer[1], gradient.T.ravel()

    def hessian(self, slots: Floats) -> Floats:
        shape = (self._n_outputs,) * 2 + (len(self._basis),) * 2
        by_outputs = (
            self._basis.T @ self._view.ask(Hessian, self._coef(slots)).reshape(shape) @ self._basis
        )
        return by_outputs.transpose(2, 0, 3, 1).reshape(len(slots), len(slots))

    def recedes(self, before: Floats, after: Floats) -> bool:
        both = np.hstack([self._coef(before), self._coef(after)])
        if not both[1:].any():  # y is known to vary, so the intercept alone has a finite fit.
            return False
        return _core.is_recession(*self._view.ask(Recession, both) * self._view.weight_share)
