"""The source whose rows stay in Dask's blocks."""

from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np

from .. import _core
from .._core import Threads
from .._data.dataset import Dataset
from .._data.qr import DEPENDENT, ScaledColumns
from .._data.row_source import Scatter
from .._data.scaling import standardise
from .._engine.glm.reduced import Reduced
from .._engine.path.settings import Settings
from .._engine.path.storage import Storage
from .._engine.ridge.spectrum import ColumnSpectrum, Spectrum
from .._engine.source import Shortlister, StepwiseState
from .._engine.subsets.search_matrix import SearchMatrix
from .._results.predictor import Predictor
from .._results.regression import Regression
from .._scoring.folds import FoldPlan, Folds, Split
from .._support.types import Bools, Floats, Ints
from ..families import Family, Gaussian
from .block_fitter import BlockFitter
from .block_stepwise import BlockStepwiseState
from .block_storage import BlockMomentStorage, BlockStorage
from .blocks import Block
from .streamed import Streamed, read_blocks


class OnDask(Streamed):
    """`Streamed` rows as a `Source`, which documents these methods."""

    def path_storage(
        self,
        family: Family,
        settings: Settings,
        n_fits: int,
        partition: list[Split],
        threads: Threads,
    ) -> Storage[Any]:
        if family.is_least_squares:
            return BlockMomentStorage(self, family, settings)
        return BlockStorage(self, family, settings)

    def regression(
        self,
        family: Family,
        columns: Ints,
        *,
        aliased: float,
        se: str = "classical",
        chosen_by: str = "",
        warns: bool = True,
    ) -> Regression:
        if se != "classical":
            raise ValueError(f"se must be 'classical' on Dask, not {se!r}")
        if not family.is_least_squares:
            return BlockFitter(self, family, aliased).regression(columns, chosen_by)
        design, spread = standardise(self, columns)
        reduced = Reduced.of(self, design, *self.triangle(design), aliased)
        return reduced.regression(Predictor.of(self, family, spread), chosen_by, columns)

    def spectrum(self, settings: Settings, threads: Threads) -> Spectrum:
        return ColumnSpectrum(BlockMomentStorage(self, Gaussian(), settings).whole, self)

    def sum_over_rows(
        self, terms: Callable[[Dataset, Threads], Floats], size: int, threads: Threads
    ) -> Floats | Callable[[], Floats]:
        """It needs another pass, which waits until the sum is wanted."""
        return partial(self.blocks.reduce, partial(_terms_of_block, terms, size), _add)

    def squared_errors(
        self,
        split: Split,
        columns: Ints,
        centre: Floats,
        coefs: Floats,
        intercepts: Floats,
        threads: Threads,
    ) -> Floats:
        return self.parts[split.label].squared_errors(centre, coefs, intercepts)

    def search_matrix(self, design: ScaledColumns, family: Family) -> SearchMatrix:
        return SearchMatrix(*self.triangle(design), is_triangle=True)

    def search_loss(self, family: Family) -> _core.Loss:
        raise ValueError("an exact search on Dask needs the gaussian family; try stepwise")

    def shortlister(self, family: Family) -> Shortlister | None:
        return None

    def stepwise_state(
        self, family: Family, columns_of: Callable[[Bools], Ints], held: Bools, threads: Threads
    ) -> StepwiseState | None:
        if family.is_least_squares:
            return None
        return BlockStepwiseState(BlockFitter(self, family, DEPENDENT), columns_of, held, threads)

    def sample_size(self, family: Family) -> float:
        return self.n_cases

    def can_saturate(self, family: Family) -> bool:
        return family.may_saturate and self.classes is None


def read_dask(
    X: Any, y: Any, family: Family, scatter: Scatter, plan: FoldPlan | None, **options: Any
) -> tuple[OnDask, Folds | None]:
    streamed, folds = read_blocks(X, y, family, scatter, plan, **options)
    return OnDask(**vars(streamed)), folds


def _terms_of_block(terms: Callable[[Dataset, Threads], Floats], size: int, block: Block) -> Floats:
    return np.zeros(size) if block.data is None else terms(block.data, Threads())


def _add(*terms: Floats) -> Floats:
    return np.sum(terms, axis=0)
