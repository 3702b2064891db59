"""Paths on Dask's blocks. Least squares needs only their moments, and the rest ask for passes."""

from abc import abstractmethod
from collections.abc import Callable, Sequence
from dataclasses import replace

import numpy as np

from .._core import Threads
from .._data.moments import Moments
from .._data.scaling import scale_columns
from .._engine.path.moment_storage import HeldOut, MomentView
from .._engine.path.settings import Settings
from .._engine.path.solver import Solutions, Solver
from .._engine.path.storage import Retained, RetainedView, Scoring, Storage
from .._engine.path.view import View
from .._scoring.folds import Split
from .._scoring.scores import FoldScore
from ..families import Family
from .block_view import BlockView
from .passes import Passes, Score
from .streamed import Streamed
from .stretches import StretchSolver


class _SharedPasses[OwnView: View](Storage[OwnView]):
    """The folds are fitted side by side, so that one pass serves them all."""

    runs_all_folds_at_once = True

    def __init__(self, data: Streamed, family: Family, settings: Settings) -> None:
        self.data = data
        self.family = family
        self.settings = settings
        self.passes = Passes(data)
        self.whole = self._view(data)

    @abstractmethod
    def _view(self, data: Streamed) -> OwnView: ...

    def view(self, split: Split, threads: Threads) -> OwnView:
        return self._view(self.data.without(split))

    def map_folds[Item, Result](
        self,
        task: Callable[[Item, Threads], Result],
        items: Sequence[Item],
        n_threads: int,
        threads: Threads,
    ) -> list[Result]:
        return self.passes.map(lambda item: task(item, Threads()), items, threads)

    def score(
        self, view: OwnView, fits: Solutions, split: Split, scoring: Scoring, threads: Threads
    ) -> FoldScore:
        design = self.passes.design
        columns = fits.columns
        flat = fits.coefs.reshape(fits.centred_intercepts.size, len(columns))
        shift = design.centre - view.scaling.centre
        coef = np.zeros((design.width, len(flat)))
        coef[0] = fits.centred_intercepts.ravel() + flat @ shift[columns]
        coef[columns + 1] = (flat * design.scale[columns]).T
        weight_share = self.data.parts[split.label].weight / self.data.total_weight
        sums = self.passes.ask(Score(split.label, coef, scoring.measure.name))
        mean, square = sums.reshape(2, -1) / weight_share
        return FoldScore(mean, np.maximum(square - mean**2, 0))


class BlockMomentStorage(_SharedPasses[MomentView]):
    def _view(self, data: Streamed) -> MomentView:
        summary = data.summary
        moments = Moments(summary.mean, summary.covariance, summary.constant)
        part = None if data.held_out is None else data.parts[data.held_out]
        held_out = None if part is None else HeldOut.of(part.mean, part.covariance)
        return MomentView.of(data.spec, self.settings, moments, summary.n_rows, held_out)

    def score(
        self, view: MomentView, fits: Solutions, split: Split, scoring: Scoring, threads: Threads
    ) -> FoldScore:
        if (score := view.score(fits, scoring)) is not None:
            return score
        return super().score(view, fits, split, scoring, threads)

    def retained(self) -> Retained:
        return self.whole.retained()


class BlockStorage(_SharedPasses[BlockView]):
    def _view(self, data: Streamed) -> BlockView:
        outcome = data.summary.outcome
        scaling = scale_columns(data.spec, *data.column_moments(), self.settings)
        y, offset = outcome[:, None] if data.spec.n_outputs > 1 else outcome
        return BlockView(
            scaling=scaling,
            n_rows=data.n_weighted,
            data=data,
            weight_share=data.total_weight / self.data.total_weight,
            first_intercepts=self.family.native_loss(y, np.ones(1), offset).first_intercepts,
            passes=self.passes,
        )

    def new_solver(self, view: BlockView, l1_ratio: float, threads: Threads) -> Solver:
        return StretchSolver(view, self.family, self.settings, l1_ratio, threads)

    def retained(self) -> Retained:
        # The blocks may have changed, so no earlier answer is taken on trust.
        return RetainedView(lambda: replace(self.whole, known={}))
