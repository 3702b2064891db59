"""A model's scores on some rows."""

from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

from .._scoring.measures import outcomes_by_score
from .._support.arguments import choice
from .._support.extras import require
from .._support.types import Floats, Labels
from ..families import Family
from .predictor import dropped_note, modelled_note
from .table import Result, Table
lazy from .._plots.assessment import plot_along_path, plot_observed, plot_roc

_SHOWN = ("mse", "rmse", "mae", "deviance", "accuracy", "auc", "concordance")


class Scored(NamedTuple):
    y: Floats
    eta: Floats  # Its shape is (fits, [K,] rows).
    weights: Floats


class Roc(NamedTuple):
    """Predicting the second class at or above each threshold, from the highest down."""

    false_positive_rate: Floats
    true_positive_rate: Floats
    thresholds: Floats

    @classmethod
    def of(cls, family: Family, rows: Scored, fit: int) -> Roc:
        scores, *outcomes = outcomes_by_score(rows.y, rows.eta[fit], rows.weights)
        hits, alarms = (np.append(0, counts[::-1].cumsum()) for counts in outcomes)
        thresholds = np.append(np.inf, family.mean(scores[::-1]))
        return cls(alarms / (alarms[-1] or np.nan), hits / (hits[-1] or np.nan), thresholds)


@dataclass(frozen=True, eq=False, repr=False)
class Assessment(Result):
    """The result of `assess`. Along a path each score has an axis for the penalties first.

    A score that the family lacks is None.

    Attributes
    ----------
    mse, rmse, mae, deviance : float
        Weighted means over the rows; with several outputs, summed over those.
    accuracy, auc, concordance : float
    confusion : array of shape (K, K)
        The weight of the rows of each true class (down) that were given each class (across).
    roc : (false_positive_rate, true_positive_rate, thresholds), or a tuple of them
    classes, threshold, lambdas : as they apply
    n_rows, n_dropped : int
        The rows that were scored, and those that were left out for missing values.

    Examples
    --------
    >>> path = riata.fit_path(X[:70], y[:70])
    >>> scores = riata.assess(path, X[70:], y[70:])
    >>> model = path.at(scores.best_lambda("mse"))
    """

    mse: Any
    mae: Any
    deviance: Any
    auc: Any
    concordance: Any
    confusion: Any
    classes: Labels | None
    threshold: float | None
    lambdas: Floats | None
    n_rows: int
    n_dropped: int
    _title: str
    _family: Family
    _roc: Roc | None
    _rows: Scored | None

    @classmethod
    def of(
        cls,
        scores: dict[str, Floats],
        rows: Scored,
        lambdas: Floats | None,
        threshold: float | None,
        title: str,
        family: Family,
        classes: Labels | None,
        n_dropped: int,
    ) -> Assessment:
        own: dict[str, Any] = dict.fromkeys(["mse", "mae", "deviance", "auc", "concordance"])
        own |= {"confusion": None, **scores}
        roc = None
        if lambdas is None:
            own |= {name: s[0] if s.ndim > 1 else float(s[0]) for name, s in scores.items()}
            roc = Roc.of(family, rows, 0) if family.is_binary else None
        return cls(
            **own,
            classes=classes,
            threshold=threshold,
            lambdas=lambdas,
            n_rows=len(rows.y),
            n_dropped=n_dropped,
            _title=title,
            _family=family,
            _roc=roc,
            _rows=rows,
        )

    def __getstate__(self) -> dict[str, Any]:
        return {**vars(self), "_rows": None}

    @property
    def rmse(self) -> Any:
        return None if self.mse is None else self.mse**0.5

    @property
    def accuracy(self) -> Any:
        if self.confusion is None:
            return None
        share = np.einsum("...ii", self.confusion) / self.confusion.sum(axis=(-2, -1))
        return float(share) if self.lambdas is None else share

    @property
    def roc(self) -> Any:
        if self.lambdas is None or not self._family.is_binary:
            return self._roc
        rows = self._known_rows()
        return tuple(Roc.of(self._family, rows, fit) for fit in range(len(self.lambdas)))

    def best_lambda(self, measure: str | None = None) -> float:
        """Along a path, the largest penalty with the best score; by default, the first shown."""
        if self.lambdas is None:
            raise ValueError("best_lambda needs the assessment of a path, not of one model")
        name, scores = self._along_path(measure)
        losses = np.nan_to_num(-scores if name in _SHOWN[4:] else scores, nan=np.inf)
        return float(self.lambdas[losses == losses.min()].max())

    def to_frame(self) -> Any:
        """A pandas frame with a row for each fit."""
        return require("pandas").DataFrame(self._columns())

    def plot(self, ax: Any = None, *, measure: str | None = None) -> Any:
        """Plot observed against predicted values, or along a path a measure against log lambda.

        For classes and survival, it shows the rows in ten groups by their prediction. Returns the
        matplotlib Axes.
        """
        if self.lambdas is not None:
            return plot_along_path(self, ax, measure)
        if measure is not None:
            raise ValueError("measure needs the assessment of a path, not of one model")
        return plot_observed(self._family, self._known_rows(), self.classes, ax)

    def plot_roc(self, ax: Any = None, *, label: str | None = None) -> Any:
        """Plot a binomial model's ROC curve on a matplotlib Axes, and return it."""
        if self._roc is None:
            raise ValueError("plot_roc needs the assessment of one binomial model")
        return plot_roc(self._roc, self.auc, ax, label)

    def _known_rows(self) -> Scored:
        if self._rows is None:
            raise ValueError("a pickled or saved assessment keeps its scores, but not its rows")
        return self._rows

    def _scores(self) -> dict[str, Any]:
        first = self._family.measures[0]
        names = sorted(_SHOWN, key=lambda name: name != first)
        return {name: score for name in names if (score := getattr(self, name)) is not None}

    def _along_path(self, measure: str | None) -> tuple[str, Floats]:
        scores = self._scores()
        name = next(iter(scores)) if measure is None else choice("measure", measure, scores)
        return name, scores[name]

    def _columns(self) -> dict[str, Any]:
        scores = {name: np.atleast_1d(score) for name, score in self._scores().items()}
        return scores if self.lambdas is None else {"lambda": self.lambdas, **scores}

    def _table(self) -> Table:
        title = f"{self._title}, assessed on {self.n_rows} rows"
        general = modelled_note(self._family, self.classes) + dropped_note(self.n_dropped)
        if self.confusion is None or self.classes is None or self.lambdas is not None:
            return Table(title, self._columns(), general, max_rows=12)
        labels = [str(label) for label in self.classes.tolist()]
        columns: dict[str, Any] = {"Observed": labels}
        columns |= {f"Predicted {k}": v for k, v in zip(labels, self.confusion.T, strict=True)}
        notes = [", ".join(f"{name} {score:.4g}" for name, score in self._scores().items())]
        notes += [f"Threshold {self.threshold:g}"] if self.threshold not in (None, 0.5) else []
        return Table(title, columns, notes + general)
