"""The best subsets of each size."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np

from .._scoring.criteria import penalty, read_criterion
from .._scoring.scores import choose
from .._support.arguments import choice, count
from .._support.choices import SubsetCriterion, words_of
from .._support.extras import require
from .._support.types import Bools, Floats, Ints
from .predictor import Fitted, Predictor
from .regression import Regression
from .table import Result, Table
lazy from .._plots.subsets import draw_criterion, plot_which


@dataclass(frozen=True, eq=False, repr=False)
class Subsets(Fitted, Result):
    """The result of `best_subsets`: a row for each subset, by size and then by rank.

    Attributes
    ----------
    sizes : array of int
        The number of coefficients beside the intercept.
    which : array of bool, (rows, p)
    rss : array
    proven : bool
        Whether an exhaustive search finished, so that no better subset of any size exists.
    lower_bound : array
        No subset of that size and rank has a smaller RSS.
    cv_mean, cv_se : arrays, or None
        With `folds`, the held-out squared error of the search's choice at each row's size.

    Examples
    --------
    >>> subsets = riata.best_subsets(X, y, max_size=4)
    >>> subsets.at(2).selected
    ['x0', 'x1']
    >>> bool(subsets.proven)
    True
    """

    method: str
    sizes: Ints
    which: Bools
    rss: Floats
    proven: np.bool_
    lower_bound: Floats
    n_rows: int
    tss: float
    _variance: float  # It comes from the fit on all the columns.
    _log_likelihoods: Floats  # The first is the intercept's alone, and then each row has one.
    _cv: tuple[Floats, Floats] | None  # They go by size, from 0.
    _may_be_empty: bool
    _notes: tuple[str, ...]
    _predictor: Predictor
    _fit: Callable[[Ints], Regression]

    @property
    def r2(self) -> Floats:
        return 1 - self.rss / (self.tss or np.nan)

    @property
    def adj_r2(self) -> Floats:
        return -self._scores("adj_r2")[1:]

    @property
    def cp(self) -> Floats:
        """Mallows's; NaN if the fit on all the columns leaves no residual to scale it by."""
        return self._scores("cp")[1:]

    @property
    def aic(self) -> Floats:
        return self._scores("aic")[1:]

    @property
    def bic(self) -> Floats:
        return self._scores("bic")[1:]

    @property
    def cv_mean(self) -> Floats | None:
        return None if self._cv is None else self._cv[0][self.sizes]

    @property
    def cv_se(self) -> Floats | None:
        return None if self._cv is None else self._cv[1][self.sizes]

    def at(self, size: int, rank: int = 0) -> Regression:
        """The best model of this size, or one of its runners-up; size 0 is the intercept alone."""
        rows = np.flatnonzero(self.sizes == count("size", size, 0))
        if count("rank", rank, 0) == size == 0:
            return self._fit(np.empty(0, np.intp))
        if rank >= len(rows):
            raise ValueError(
                f"there is no subset of size {size} and rank {rank}: the sizes are "
                f"{np.unique(self.sizes).tolist()}, and this one has {len(rows)} row(s)"
            )
        return self._fit(np.flatnonzero(self.which[rows[rank]]))

    def best(self, criterion: SubsetCriterion | float = "bic") -> Regression:
        """The model that a criterion prefers, the intercept alone included.

        It is "aic", "aicc", "bic", "ebic", a penalty for each coefficient, "cp" or "adj_r2"; or,
        with `folds`, "cv" for the least held-out error or "1se" for the smallest model within a
        standard error of that.
        """
        sizes = np.concatenate([[0], self.sizes])
        scores = self._scores(criterion)
        scores = np.where(np.isnan(scores), np.inf, scores)
        if not self._may_be_empty:
            scores[0] = np.inf
        if scores.min() == np.inf:
            raise ValueError(f"criterion {criterion!r} is undefined here: there are too few rows")
        row = int(scores.argmin())
        if criterion == "1se":
            assert self._cv is not None
            row = choose(scores, self._cv[1][sizes])[1]
        return self.at(sizes[row])

    def summary(self) -> Table:
        """The whole table, of which printing shows the ends."""
        return self._table(max_rows=None)

    def to_frame(self) -> Any:
        """A pandas frame with a row for each subset."""
        names = ["rss", "lower_bound", "r2", "adj_r2", "cp", "aic", "bic"]
        names += ["cv_mean", "cv_se"] * (self._cv is not None)
        columns = [self._predictor.encoding.names(np.flatnonzero(row)) for row in self.which]
        return require("pandas").DataFrame(
            {
                "size": self.sizes,
                **{name: getattr(self, name) for name in names},
                "columns": columns,
            }
        )

    def plot(self, ax: Any = None, *, criterion: SubsetCriterion | float = "bic") -> Any:
        """As `plot_subsets`, for this search alone."""
        return draw_criterion([self.method], [self], ax, criterion)

    def plot_which(self, ax: Any = None) -> Any:
        """Plot the grid of which columns each subset holds, on a matplotlib Axes, and return it."""
        return plot_which(self, ax)

    def _scores(self, criterion: Any) -> Floats:
        """For the intercept alone and then each row; less is better."""
        if isinstance(criterion, str):
            choice("criterion", criterion, words_of(SubsetCriterion))
        sizes, rss = np.concatenate([[0], self.sizes]), np.concatenate([[self.tss], self.rss])
        lead = int(self._predictor.spec.intercept)
        n = self.n_rows
        if criterion in ("cv", "1se"):
            if self._cv is None:
                raise ValueError(f"criterion {criterion!r} needs folds to be given to best_subsets")
            return self._cv[0][sizes]
        if criterion == "rss":
            return rss
        if criterion == "cp":
            return rss / self._variance - n + 2 * (sizes + lead)
        if criterion == "adj_r2":
            spare = np.where(sizes + lead < n, n - sizes - lead, np.nan)
            return rss / (self.tss or np.nan) * (n - lead) / spare - 1
        p = self.which.shape[1]
        scores = (
            penalty(read_criterion(criterion), sizes, lead + 1, n, p) - 2 * self._log_likelihoods
        )
        return np.where(sizes + lead < n, scores, np.inf)  # A variance needs a row to spare.

    def _table(self, max_rows: int | None = 20) -> Table:
        def listed(row: Bools) -> str:
            text = ", ".join(self._predictor.encoding.names(np.flatnonzero(row)))
            return text if max_rows is None or len(text) <= 48 else text[:45] + "..."

        columns: dict[str, Any] = {"Size": self.sizes, "RSS": self.rss}
        if self.method == "exhaustive" and not self.proven:
            columns["Bound"] = self.lower_bound
        columns |= {"Adj R²": self.adj_r2, "Cp": self.cp, "BIC": self.bic}
        if self._cv is not None:
            columns["CV"] = self.cv_mean
        columns["Columns"] = [listed(row) for row in self.which]
        title = (
            "Best subsets, proven"
            if self.proven
            else f"Subsets by {self.method} search, not proven best"
        )
        return Table(title, columns, [*self._notes, *self._predictor.notes()], max_rows)
