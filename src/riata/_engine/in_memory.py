"""The source whose rows are all in this process: an array, a sparse matrix or a frame."""

from collections.abc import Callable
from dataclasses import replace
from functools import partial
from typing import Any, Self

from .. import _core
from .._core import Threads
from .._core.tuning import TUNING
from .._data.dataset import Dataset
from .._data.matrix import linear_predictor, native_matrix
from .._data.numbers import normalised
from .._data.qr import ScaledColumns
from .._results.regression import Regression
from .._scoring.folds import Split
from .._support.types import Bools, Floats, Ints
from ..families import Family, Gaussian
from .glm.inference import regress
from .path.moment_storage import MomentStorage, moments_pay
from .path.row_storage import RowStorage
from .path.settings import Settings
from .path.storage import Storage
from .ridge.spectrum import ColumnSpectrum, RowSpectrum, Spectrum
from .source import Shortlister, StepwiseState
from .subsets.screening import forward_shortlist
from .subsets.search_matrix import SearchMatrix, search_matrix_of


class InMemory(Dataset):
    """A `Dataset` as a `Source`, which documents these methods."""

    @classmethod
    def of(cls, data: Dataset) -> InMemory:
        source = cls.__new__(cls)
        vars(source).update(vars(data))  # This keeps the columns' moments, if they are known.
        return source

    def path_storage(
        self,
        family: Family,
        settings: Settings,
        n_fits: int,
        partition: list[Split],
        threads: Threads,
    ) -> Storage[Any]:
        if family.is_least_squares and self.y.ndim == 1 and moments_pay(self, settings, n_fits):
            return MomentStorage(self, settings, partition, threads)
        return RowStorage(self, family, settings, n_fits, threads)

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
        return regress(self, family, columns, se, chosen_by=chosen_by, aliased=aliased, warns=warns)

    def spectrum(self, settings: Settings, threads: Threads) -> Spectrum:
        if self.n_columns < self.n_weighted:
            return ColumnSpectrum(MomentStorage(self, settings, [], threads).whole, self)
        scaling = RowStorage(self, Gaussian(), settings, 1, threads).whole.scaling
        return RowSpectrum(self, scaling, threads)

    def sum_over_rows(
        self, terms: Callable[[Dataset, Threads], Floats], size: int, threads: Threads
    ) -> Floats | Callable[[], Floats]:
        if self.n_entries <= TUNING.max_entries_to_defer_loocv:
            return partial(terms, replace(self, X=self.X.copy()), Threads())
        return terms(self, threads)

    def without(self, split: Split) -> Self:
        return replace(self, weights=split.training_weights(self.weights))

    def squared_errors(
        self,
        split: Split,
        columns: Ints,
        centre: Floats,
        coefs: Floats,
        intercepts: Floats,
        threads: Threads,
    ) -> Floats:
        rows = split.test[self.weights[split.test] > 0]
        matrix = native_matrix(self.X)
        eta = linear_predictor(matrix, rows, columns, centre, coefs[:, columns], threads)
        squares = (self.target[rows] - eta - intercepts[:, None]) ** 2
        return squares @ self.weights[rows] / (self.weights[rows].sum() or 1)

    def search_matrix(self, design: ScaledColumns, family: Family) -> SearchMatrix:
        return search_matrix_of(self, design, family)

    def search_loss(self, family: Family) -> _core.Loss:
        return family.native_loss(self.y, normalised(self.weights), self.offset)

    def shortlister(self, family: Family) -> Shortlister | None:
        return partial(forward_shortlist, self, family)

    def stepwise_state(
        self, family: Family, columns_of: Callable[[Bools], Ints], held: Bools, threads: Threads
    ) -> StepwiseState | None:
        return None

    def sample_size(self, family: Family) -> float:
        return family.sample_size(self)

    def can_saturate(self, family: Family) -> bool:
        return family.may_saturate and not family.is_never_attained(self.y[self.weights > 0])
