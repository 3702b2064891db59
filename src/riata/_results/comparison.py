"""Several methods' errors on the same held-out rows."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from .._support.extras import require
from .._support.types import Floats
from .predictor import dropped_note
from .table import Result, Table
lazy from .._plots.assessment import plot_comparison


@dataclass(frozen=True, eq=False, repr=False)
class Comparison(Result):
    """The result of `compare`. Its arrays are in the order of `names`.

    Attributes
    ----------
    names : list of str
    measure : str
    mean, se : arrays
        The held-out score, and its standard error.
    best : str
    se_difference : array
        The standard error of each method's difference from the best. It is the one to judge that
        difference by, since the methods share their rows.
    scores : array of shape (methods, folds)
    n_selected : array
        The mean number of columns used; NaN for a method that does not say.
    rules : list of str
        The rule by which `compare` took one model from each method's result: "1se", "gcv" or
        "bic", or a riata estimator's `rule`. It is empty for a method that gave one model.
    lambdas : array of shape (methods, folds)
        The penalty of each model that was scored, on its method's own scale. It is NaN for an
        unpenalised fit and for another library's. The table shows the median over the folds.
    folds
        As in `CrossValidation`, or the numbers of the test rows.

    Examples
    --------
    >>> riata.compare({"OLS": riata.fit_glm, "lasso": riata.cv_path}, X, y, folds=5).scores.shape
    (2, 5)
    """

    names: list[str]
    measure: str
    mean: Floats
    se: Floats
    best: str
    se_difference: Floats
    scores: Floats
    n_selected: Floats
    rules: list[str]
    lambdas: Floats
    folds: Any
    _design: str
    _n_dropped: int

    def to_frame(self) -> Any:
        """A pandas frame with a row for each method."""
        columns = {self.measure: self.mean, "se": self.se, "se_difference": self.se_difference}
        taken = {"n_selected": self.n_selected, "rule": self.rules, "lambda": self._median_lambdas}
        return require("pandas").DataFrame(columns | taken, self.names)

    @property
    def _median_lambdas(self) -> Floats:
        known = (own[~np.isnan(own)] for own in self.lambdas)
        return np.array([np.median(own) if len(own) else np.nan for own in known])

    def plot(self, ax: Any = None) -> Any:
        """Plot each score with its standard error on a matplotlib Axes, and return it."""
        return plot_comparison(self, ax)

    def _table(self) -> Table:
        columns = {
            "": self.names,
            self.measure: self.mean,
            "SE": self.se,
            "From best": self.mean - self.mean[self.names.index(self.best)],
            "Its SE": self.se_difference,
            "Columns": [size if size >= 0 else "" for size in self.n_selected],
        }
        notes = self._choices() + dropped_note(self._n_dropped)
        return Table(f"Methods compared on {self._design}", columns, notes)

    def _choices(self) -> list[str]:
        """A note for each method that had a penalty, or several models to take one from."""
        notes = []
        median = "median " if self.lambdas.shape[1] > 1 else ""
        for name, rule, lam in zip(self.names, self.rules, self._median_lambdas, strict=True):
            choice = [f"taken at {rule!r}"] if rule else []
            if not np.isnan(lam):
                choice.append(f"{median}lambda = {lam:.5g}")
            if choice:
                notes.append(f"{name}: {', '.join(choice)}")
        return notes
