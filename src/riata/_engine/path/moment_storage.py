"""Gaussian fits from second moments, which one pass over the rows gives for every fold."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from scipy import sparse
from scipy.linalg import block_diag

from ... import _core
from ..._core import Threads
from ..._core.tuning import TUNING
from ..._data.dataset import Dataset
from ..._data.design_spec import DesignSpec
from ..._data.moments import Moments, MomentSums
from ..._data.scaling import Scaling, response_scale, scale_columns
from ..._scoring.folds import Split
from ..._scoring.scores import FoldScore
from ..._support.threads import map_in_threads
from ..._support.types import Floats, Ints
from ...families import Gaussian
from .row_scorer import RowScorer
from .settings import Settings
from .solver import Solutions
from .storage import Retained, RetainedView, Scoring, Storage


class HeldOut(NamedTuple):
    """The test rows' sums of products of [X - shift, y - shift, 1]."""

    shift: Floats
    sums: Floats

    @classmethod
    def of(cls, mean: Floats, covariance: Floats) -> HeldOut:
        return cls(mean, block_diag(covariance, 1.0))

    def error(
        self, centre: Floats, columns: Ints, coefs: Floats, intercepts: Floats
    ) -> Floats | None:
        """Each fit's mean squared error, unless it is too small for the sums to resolve.

        The intercepts are for the columns less `centre`.
        """
        shift = self.shift
        p = len(centre)
        residual = np.zeros((len(coefs), p + 2))
        residual[:, columns] = coefs
        residual[:, p + 1] = intercepts - shift[p] + residual[:, :p] @ (shift[:p] - centre)
        residual[:, p] = -1
        error = np.einsum("ij,ij->i", residual @ self.sums, residual)
        size = np.abs(residual) @ np.sqrt(self.sums.diagonal())
        return error / self.sums[-1, -1] if (error > (1e-4 * size) ** 2).all() else None


@dataclass(frozen=True, eq=False)
class MomentView:
    scaling: Scaling
    n_rows: int
    origin: float
    ridge_scale: float
    products: Floats  # They are those of the standardised columns and the response.
    held_out: HeldOut | None
    response_scale = deviance_unit = 1.0
    is_tiny = False
    originals = None

    @classmethod
    def of(
        cls,
        spec: DesignSpec,
        settings: Settings,
        moments: Moments,
        n_rows: int,
        held_out: HeldOut | None,
    ) -> MomentView:
        """This standardises `moments` in place."""
        mean, products, constant = moments
        with np.errstate(all="ignore"):
            scaling = scale_columns(
                spec, mean[:-1], products.diagonal()[:-1], constant[:-1], settings
            )
            origin = float(mean[-1])
            if not settings.intercept:
                kept = mean * np.append(~constant[:-1], True)
                products += np.outer(kept, kept)
                origin = 0.0
        scale = response_scale(products[-1, -1], bool(constant[-1]) and origin == mean[-1])
        inverse = np.concatenate([scaling.inverse, [1.0]])
        products *= inverse
        products *= inverse[:, None]
        return cls(
            scaling=scaling,
            n_rows=n_rows,
            origin=origin,
            ridge_scale=scale,
            products=products,
            held_out=held_out,
        )

    def datafit(self, order: Ints | None, threads: _core.Threads) -> _core.Datafit:
        products = self.products
        if order is not None:
            products = products[np.ix_(*[np.r_[order, -1]] * 2)]
        return _core.GramDatafit(products, order, threads)

    def score(self, fits: Solutions, scoring: Scoring) -> FoldScore | None:
        """None if the held-out rows' moments do not suffice, so that the rows must be read."""
        needs_rows = scoring.measure.name == "mae" or scoring.by_row or scoring.keep_predictions
        if self.held_out is None or needs_rows:
            return None
        error = self.held_out.error(
            self.scaling.centre, fits.columns, fits.coefs[:, 0], fits.centred_intercepts[:, 0]
        )
        return None if error is None else FoldScore(error, np.zeros(len(error)))

    def retained(self) -> Retained:
        return RetainedView(lambda: self)


class MomentStorage(Storage[MomentView]):
    def __init__(
        self, data: Dataset, settings: Settings, partition: list[Split], threads: _core.Threads
    ) -> None:
        self.data = data
        self.family = Gaussian()
        self.settings = settings
        # If the folds' sums would outweigh X, each fold reads its own rows when its turn comes.
        if len(partition) * data.n_columns**2 > max(data.n_entries, TUNING.free_moment_entries):
            partition = []
        self._places = {split: place for place, split in enumerate(partition)}
        self._sums = sums = MomentSums(data, [split.test for split in partition], threads)
        moments = sums.moments(sums.total, data.weights, threads)
        self.whole = MomentView.of(data.spec, settings, moments, data.n_weighted, None)

    def view(self, split: Split, threads: _core.Threads) -> MomentView:
        sums = self._sums
        place = self._places.get(split)
        held_out = sums.of_rows(split.test, threads) if place is None else sums.parts[place]
        weights = split.training_weights(sums.weights)
        moments = sums.moments(
            sums.total - held_out if split.train is None else None, weights, threads
        )
        n_rows = int(np.count_nonzero(weights))
        tested = HeldOut(sums.shift, held_out)
        return MomentView.of(self.data.spec, self.settings, moments, n_rows, tested)

    def map_folds[Item, Result](
        self,
        task: Callable[[Item, Threads], Result],
        items: Sequence[Item],
        n_threads: int,
        threads: Threads,
    ) -> list[Result]:
        is_small = (
            self.data.n_columns < TUNING.min_columns_to_thread_moment_folds
            and self.data.n_entries < TUNING.min_entries_to_thread_moment_folds
        )
        return map_in_threads(task, items, 1 if is_small else n_threads, threads)

    def score(
        self, view: MomentView, fits: Solutions, split: Split, scoring: Scoring, threads: Threads
    ) -> FoldScore:
        if (score := view.score(fits, scoring)) is not None:
            return score
        return RowScorer(self.data, self.family, scoring).score(view, fits, split, threads)

    def retained(self) -> Retained:
        return self.whole.retained()


def moments_pay(data: Dataset, settings: Settings, n_fits: int) -> bool:
    """Whether the products of all the columns cost less than the passes that they save."""
    p = data.n_columns
    if p > TUNING.max_columns_for_moments:
        return False
    if p <= TUNING.max_columns_always_by_moments:
        return True
    if p > data.n_weighted:
        return False
    if sparse.issparse(data.X):
        return p * p <= TUNING.max_moments_per_sparse_entry * data.n_entries
    goes_far = (
        n_fits >= TUNING.min_fits_for_long_path
        and (settings.max_features or p) > TUNING.min_column_share_for_long_path * p
    )
    return goes_far or p <= TUNING.max_columns_for_short_path_by_moments
