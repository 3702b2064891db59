"""How a source holds its rows for the fits along a path, and for those of its folds."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Sequence
from contextlib import AbstractContextManager
from dataclasses import dataclass
from typing import NamedTuple, Protocol

from ..._core import Threads
from ..._results.baseline import Baseline
from ..._scoring.folds import Split
from ..._scoring.measures import Measure
from ..._scoring.scores import FoldScore
from ..._support.threads import threads_of
from ..._support.types import Floats
from ...families import Family
from .settings import Settings
from .solver import Solutions, Solver
from .view import View


class Scoring(NamedTuple):
    """What cross-validation wants to know of each fold's held-out rows."""

    measure: Measure
    by_row: bool  # If so, the standard error is taken over rows, and not over folds.
    keep_predictions: bool


class Retained(Protocol):
    """What a finished path keeps, so that it can be solved at another lambda."""

    def threads(self, n_threads: int) -> AbstractContextManager[Threads]: ...

    def view(self, threads: Threads) -> View:
        """All the rows, as they are now. The caller may have changed them since the fit."""

    def baseline(self, coef: Floats) -> Baseline | None:
        """The baseline hazard, if the family has one."""


@dataclass(frozen=True, eq=False)
class RetainedView:
    """A view that holds no rows is kept as it is."""

    make_view: Callable[[], View]

    def threads(self, n_threads: int) -> AbstractContextManager[Threads]:
        return threads_of(1)

    def view(self, threads: Threads) -> View:
        return self.make_view()

    def baseline(self, coef: Floats) -> None:
        return None


class Storage[OwnView: View](ABC):
    """There is one for rows in memory, one for their second moments, and two for Dask's blocks."""

    family: Family
    settings: Settings
    runs_all_folds_at_once = False  # If not, each thread runs one at a time.
    whole: OwnView  # It is the view of all the rows.

    @abstractmethod
    def view(self, split: Split, threads: Threads) -> OwnView:
        """The rows that this split trains on, standardised by themselves."""

    def new_solver(self, view: OwnView, l1_ratio: float, threads: Threads) -> Solver:
        return Solver(view, self.family, self.settings, l1_ratio, threads)

    @abstractmethod
    def map_folds[Item, Result](
        self,
        task: Callable[[Item, Threads], Result],
        items: Sequence[Item],
        n_threads: int,
        threads: Threads,
    ) -> list[Result]:
        """Run a task for each fold, side by side where that pays."""

    @abstractmethod
    def score(
        self, view: OwnView, fits: Solutions, split: Split, scoring: Scoring, threads: Threads
    ) -> FoldScore:
        """Score the fits to a split's view on the rows that it held out."""

    @abstractmethod
    def retained(self) -> Retained: ...
