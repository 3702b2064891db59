"""Unpenalised fits that come with an account of how their terms were chosen."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import Any, NamedTuple

from .._support.extras import require
from .regression import Regression
from .table import Result, Table


class Step(NamedTuple):
    action: str  # It is "start", "add" or "drop".
    term: str | None
    df_residual: int
    deviance: float
    criterion: float


@dataclass(frozen=True, eq=False, repr=False)
class Steps(Result):
    """A sequence of `Step`s that prints as a table."""

    _steps: tuple[Step, ...]
    _criterion: str

    def __len__(self) -> int:
        return len(self._steps)

    def __iter__(self) -> Iterator[Step]:
        return iter(self._steps)

    def __getitem__(self, index: int) -> Step:
        return self._steps[index]

    def to_frame(self) -> Any:
        return require("pandas").DataFrame(self._steps)

    def _table(self) -> Table:
        actions, terms, *numbers = zip(*self._steps, strict=True)
        headings = ["Step", "Term", "Residual df", "Deviance", "Criterion"]
        columns = [actions, [term or "" for term in terms], *numbers]
        return Table(f"Steps by {self._criterion}", dict(zip(headings, columns, strict=True)))


@dataclass(frozen=True, eq=False, repr=False)
class Stepwise(Regression):
    """The result of `stepwise`.

    Attributes
    ----------
    terms : list of str
    criterion : float
    steps : sequence of (action, term, df_residual, deviance, criterion)

    Examples
    --------
    >>> riata.stepwise(X, y, criterion="bic", direction="forward").steps[1].term
    'x0'
    """

    terms: list[str]
    criterion: float
    steps: Steps


@dataclass(frozen=True, eq=False, repr=False)
class BestModel(Regression):
    """The result of `best_model`.

    Attributes
    ----------
    terms : list of str
    criterion : float
    proven : bool
        Whether the search showed that no other subset would rank higher.
    lower_bound : float
        No subset that would has a smaller criterion than this.
    runners_up : tuple of BestModel
        The next `n_best` - 1, in order.

    Examples
    --------
    >>> best = riata.best_model(X, y, n_best=2)
    >>> best.proven, best.criterion < best.runners_up[0].criterion
    (True, True)
    """

    terms: list[str]
    criterion: float
    proven: bool
    lower_bound: float
    runners_up: tuple[BestModel, ...] = ()

    def _table(self, max_rows: int | None = 20) -> Table:
        table = super()._table(max_rows)
        notes = []
        if not self.proven:
            notes.append(
                f"Not proven best: the criterion is {self.criterion:.6g}, and the search was "
                f"stopped when it knew only that none is below {self.lower_bound:.6g}."
            )
        for other in self.runners_up:
            notes.append(
                f"Runner-up, {other.criterion - self.criterion:+.3g}: {', '.join(other.terms)}"
            )
        return replace(table, notes=[*table.notes, *notes])
