"""What the methods ask of a source of rows: all that depends on where the rows are.

`InMemory` and `OnDask` meet this protocol, and `_door.py` decides which of them reads an input.
"""

from collections.abc import Callable
from typing import Any, Protocol, Self

from .. import _core
from .._core import Threads
from .._data.dataset import Dataset
from .._data.qr import ScaledColumns
from .._data.row_source import RowSource
from .._results.regression import Regression
from .._scoring.folds import Split
from .._support.deadline import Deadline
from .._support.types import Bools, Floats, Ints
from ..families import Family
from .path.settings import Settings
from .path.storage import Storage
from .ridge.spectrum import Spectrum
from .subsets.search_matrix import SearchMatrix

# From the forced columns, max_size, n_best and a deadline, it finds those worth searching.
type Shortlister = Callable[[Ints, int, int, Deadline], Ints]


class StepwiseState(Protocol):
    """The fit on the groups of columns that a stepwise search holds."""

    @property
    def size(self) -> int:
        """The number of independent columns."""

    @property
    def loss(self) -> float: ...

    def trials(self, groups: list[int]) -> list[tuple[float, int]]:
        """The loss and the size after toggling each of these groups."""

    def toggle(self, group: int) -> None:
        """Add the group or drop it. It must be among the last trials."""


class Source(RowSource, Protocol):
    def path_storage(
        self,
        family: Family,
        settings: Settings,
        n_fits: int,
        partition: list[Split],
        threads: Threads,
    ) -> Storage[Any]:
        """For about `n_fits` fits. `partition` holds any folds that test every row once."""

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
        """The maximum-likelihood fit on these columns. The options are those of `regress`."""

    def spectrum(self, settings: Settings, threads: Threads) -> Spectrum:
        """The decomposition from which ridge regression is solved."""

    def sum_over_rows(
        self, terms: Callable[[Dataset, Threads], Floats], size: int, threads: Threads
    ) -> Floats | Callable[[], Floats]:
        """Add up `size` terms over parts of the rows, or return a function that will."""

    def without(self, split: Split) -> Self:
        """The rows that this split trains on."""

    def squared_errors(
        self,
        split: Split,
        columns: Ints,
        centre: Floats,
        coefs: Floats,
        intercepts: Floats,
        threads: Threads,
    ) -> Floats:
        """Each fit's mean squared error on the rows that the split holds out.

        `coefs` is (fits, p), and zero outside `columns`. The intercepts are for X less `centre`.
        """

    def search_matrix(self, design: ScaledColumns, family: Family) -> SearchMatrix:
        """What a search for subsets of the design's columns reads."""

    def search_loss(self, family: Family) -> _core.Loss:
        """The compiled loss of all the rows, for a search of a likelihood."""

    def shortlister(self, family: Family) -> Shortlister | None:
        """None if single columns cannot be read cheaply, so that a search must take them all."""

    def stepwise_state(
        self, family: Family, columns_of: Callable[[Bools], Ints], held: Bools, threads: Threads
    ) -> StepwiseState | None:
        """The state of a stepwise search that holds these groups, or None for the core's."""

    def sample_size(self, family: Family) -> float:
        """The n of BIC and its kin."""

    def can_saturate(self, family: Family) -> bool:
        """Whether a perfect fit has a finite likelihood, and is not complete separation."""
