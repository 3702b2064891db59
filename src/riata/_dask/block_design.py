"""Fits to rows that stay in Dask's blocks."""

from dataclasses import dataclass, field
from typing import Any

import numpy as np

from .. import _core
from .._data.moments import Moments
from .._engine.path.moment_design import HeldOut, MomentView
from .._engine.path.scaling import Scaling, scale_columns
from .._engine.path.settings import Settings
from .._scoring.folds import Split
from .._support.types import Floats, Ints
from ..families import Family, Gaussian
from .passes import Hessian, Passes, Question, Recession, Score
from .streamed import Streamed


@dataclass(frozen=True, eq=False)
class BlockView:
    scaling: Scaling
    n_rows: int
    data: Streamed
    share: float  # Of the whole weight.
    first_intercepts: Floats
    passes: Passes
    # Answers about the intercept alone, with which every solver on this view starts.
    known: dict[Any, Floats] = field(default_factory=dict)
    origin, response_scale, deviance_unit, ridge_scale = 0.0, 1.0, 1.0, 1.0

    def datafit(self, order: Ints | None, threads: _core.Threads) -> _core.Datafit:
        p, n_outputs = self.data.n_columns, self.data.recipe.n_outputs
        order = np.arange(p) if order is None else order
        variables = (order[:, None] * n_outputs + np.arange(n_outputs)).astype(np.intc).ravel()
        starts = self.first_intercepts[: n_outputs * self.data.recipe.intercept]
        return _core.RemoteDatafit(_Rows(self, order), variables, starts, n_outputs, threads)

    def ask(self, kind: type[Question], coef: Floats) -> Floats:
        question = kind(self.data.held_out, coef)
        if question.key in self.known:
            return self.known[question.key]
        answer = self.passes.ask(question) / self.share
        if not coef[1:].any():
            self.known[question.key] = answer
        return answer


class _Rows:
    """Translates between the core's slots and the columns of the passes."""

    def __init__(self, view: BlockView, order: Ints) -> None:
        design, scaling, recipe = view.passes.design, view.scaling, view.data.recipe
        basis = np.diag(np.append(1, design.scale * scaling.inverse))
        basis[0, 1:] = (design.centre - scaling.centre) * scaling.inverse
        self._basis = basis[:, np.r_[0, order + 1][not recipe.intercept :]]
        self._view, self._n_outputs = view, recipe.n_outputs

    def _coef(self, slots: Floats) -> Floats:
        return self._basis @ slots.reshape(-1, self._n_outputs)

    def evaluate(self, slots: Floats) -> tuple[float, float, Floats]:
        answer = self._view.ask(Question, self._coef(slots))
        with np.errstate(invalid="ignore"):
            gradient = answer[2:].reshape(self._n_outputs, -1) @ self._basis
        return answer[0], answer[1], gradient.T.ravel()

    def hessian(self, slots: Floats) -> Floats:
        shape = (self._n_outputs,) * 2 + (len(self._basis),) * 2
        blocks = (
            self._basis.T @ self._view.ask(Hessian, self._coef(slots)).reshape(shape) @ self._basis
        )
        return blocks.transpose(2, 0, 3, 1).reshape(len(slots), len(slots))

    def recedes(self, before: Floats, after: Floats) -> bool:
        both = np.hstack([self._coef(before), self._coef(after)])
        if not both[1:].any():  # y is known to vary, so the intercept alone has a finite fit.
            return False
        return _core.is_recession(*self._view.ask(Recession, both) * self._view.share)


class BlockDesign:
    """Least squares needs only the merged moments. Other families ask for passes."""

    def __init__(self, data: Streamed, family: Family, settings: Settings) -> None:
        self.data, self.family, self.settings = data, family, settings
        self.passes = Passes(data)
        self.whole = self._view(data, None)

    def view(self, split: Split, threads: _core.Threads) -> MomentView | BlockView:
        return self._view(self.data.without(split), split)

    def _view(self, data: Streamed, split: Split | None) -> MomentView | BlockView:
        summary = data.summary
        if isinstance(self.family, Gaussian):
            moments = Moments(summary.mean, summary.covariance, summary.constant)
            part = None if split is None else self.data.parts[split.label]
            held_out = None if part is None else HeldOut.of(part.mean, part.covariance)
            return MomentView.of(data.recipe, self.settings, moments, summary.n_rows, held_out)
        scaling = scale_columns(data.recipe, *data.column_moments(), self.settings)
        y, offset = summary.outcome[:, None] if data.recipe.n_outputs > 1 else summary.outcome
        starts = self.family.native_loss(y, np.ones(1), offset).first_intercepts
        share = data.total_weight / self.data.total_weight
        return BlockView(scaling, summary.n_rows, data, share, starts, self.passes)

    def held_out_losses(
        self,
        split: Split,
        centre: Floats,
        columns: Ints,
        coefs: Floats,
        intercepts: Floats,
        measure: str,
    ) -> tuple[Floats, Floats]:
        """Each fit's mean loss, and its variance. Intercepts are for the columns less `centre`."""
        design, flat = self.passes.design, coefs.reshape(intercepts.size, len(columns))
        coef = np.zeros((design.width, len(flat)))
        coef[0] = intercepts.ravel() + flat @ (design.centre - centre)[columns]
        coef[columns + 1] = (flat * design.scale[columns]).T
        share = self.data.parts[split.label].weight / self.data.total_weight
        mean, square = self.passes.ask(Score(split.label, coef, measure)).reshape(2, -1) / share
        return mean, np.maximum(square - mean**2, 0)
