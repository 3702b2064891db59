from abc import ABC, abstractmethod
from typing import Any, ClassVar

import numpy as np

from .. import _core
from .._data.dataset import Dataset, Response
from .._data.frames.columns import places_among
from .._data.labels import as_labels
from .._data.row_source import LikelihoodTotals
from .._support.types import Floats, Ints, Labels

TINY_MEAN = 1e-300  # It stands in for a prediction that should be positive, but is not.


class Family(ABC):
    """A response distribution with its link: what a fit needs to know about the response.

    To add one, subclass `ExponentialFamily`. With K outputs, y is (n, K) and eta is (..., K, n).

    >>> isinstance(riata.fit_glm(X, y).family, riata.families.Family)
    True
    """

    name: ClassVar[str]
    measures: ClassVar[tuple[str, ...]] = ("deviance", "mse", "mae")  # The first is the default.
    no_minimum: ClassVar[str] = "the loss falls for ever"
    partly_no_minimum: ClassVar[str] = "some rows can be fitted exactly"
    has_dispersion: ClassVar[bool] = False  # If so, a fit estimates one.
    # If so, -2 log-likelihood is then n log(deviance) and a constant.
    misfit_is_logarithmic: ClassVar[bool] = True
    ignores_shift: ClassVar[bool] = False  # Then there is no intercept.
    # If so, the loss is the squared error, and second moments are all that a fit needs.
    is_least_squares: ClassVar[bool] = False
    # If so, adding one number to all the outputs changes nothing.
    has_output_per_class: ClassVar[bool] = False
    is_binary: ClassVar[bool] = False  # If so, the mean is the chance of one of two classes.
    # If so, the loss compares rows with the others at risk, and no row has a loss of its own.
    has_risk_sets: ClassVar[bool] = False

    @property
    def label(self) -> str:
        return self.name.capitalize()

    @property
    def groups_outputs(self) -> bool:
        """Whether a column's coefficients for several outputs are penalised by their norm."""
        return True

    @property
    def may_saturate(self) -> bool:
        """Whether a fit with a coefficient for every row can have a finite likelihood."""
        return False

    def is_never_attained(self, y: Floats) -> bool:
        """Whether every row's loss falls for ever in some direction, as that of a label does."""
        return False

    def stop_rule(self, n_outputs: int) -> tuple[int, float, float]:
        """(lag, a, r): a path ends once dev_ratio gains under a + r dev_ratio in lag steps."""
        return 1, 1e-5, 0.0

    @abstractmethod
    def read_response(self, y: Any, weights: Floats) -> Response:
        """Check the caller's response, which must have a row for each weight."""

    def read_held_out(self, y: Any, weights: Floats, classes: Labels | None) -> Response:
        """As `read_response`, for rows that are not all the training rows: they need not vary,
        and their classes are the fit's."""
        return self.read_response(y, weights)

    def stratify(self, response: Response, strata: Any) -> Response:
        if strata is not None:
            raise ValueError(f"strata is for the cox family, not {self.name}")
        return response

    @abstractmethod
    def native_loss(self, y: Floats, weights: Floats, offset: Floats | None) -> _core.Loss:
        """The compiled loss, under weights that sum to 1."""

    @abstractmethod
    def mean(self, eta: Floats) -> Floats:
        """The inverse of the link."""

    def link_of_predictions(self, means: Any) -> Any:
        """The linear predictor for the means that another method predicts, in range or not."""
        return np.log(np.maximum(means, TINY_MEAN))

    def held_out_deviance(self, y: Floats, eta: Floats) -> Floats:
        """Each row's deviance, as cross-validation scores it."""
        raise NotImplementedError

    def information(self, eta: Floats) -> Floats | None:
        """Each row's expected curvature, if that is not the observed one."""
        return None

    def sample_size(self, data: Dataset) -> float:
        """The n of BIC and its kin."""
        return data.n_cases

    def likelihood_constant(self, data: Dataset) -> float:
        """The part of the log-likelihood that no fit changes: a sum over the rows."""
        return 0.0

    def log_likelihood(self, totals: LikelihoodTotals, deviance: Any) -> Any:
        """Of fits with these deviances. With a dispersion, this default is a quasi-likelihood,
        which ranks the models of one response as it should."""
        if not self.has_dispersion:
            return totals.constant - deviance / 2
        with np.errstate(divide="ignore"):
            spread = np.log(2 * np.pi * deviance / totals.n_cases) + 1
        return totals.constant - totals.n_cases / 2 * spread

    def fold_strata(self, y: Floats) -> Ints | None:
        """Groups of rows to spread evenly over random folds."""
        return None

    def check_training_rows(self, data: Dataset, weights: Floats, fold: object) -> None:
        """Raise if the rows that these weights keep cannot be fitted."""
        return

    # Only a family that has risk sets defines the methods below.

    def deviances(self, y: Floats, eta: Floats, weights: Floats) -> Floats:
        """The deviance of each row of eta, on the rows that these weights keep."""
        raise NotImplementedError

    def events(self, y: Floats, eta: Floats, weights: Floats) -> tuple[Floats, Floats]:
        """Each row's event, and the number to expect from its risk and its time at risk."""
        raise NotImplementedError

    def concordance(self, y: Floats, eta: Floats, weights: Floats) -> Floats:
        """For each row of eta, the share of comparable pairs that it ranks rightly."""
        raise NotImplementedError

    def log_baseline_hazard(
        self, y: Floats, eta: Floats, weights: Floats
    ) -> tuple[Ints, Floats, Floats]:
        """The strata and times of the events, and the log of the cumulative hazard at each."""
        raise NotImplementedError


def class_codes(y: Any, weights: Floats, classes: Labels | None) -> Ints:
    """Each row's place among a fit's classes."""
    assert classes is not None
    levels, codes = as_labels("y", y, len(weights))
    places = np.array(places_among(levels.tolist(), classes.tolist()), np.intp)[codes]
    if (unseen := (places < 0) & (weights > 0)).any():
        raise ValueError(
            f"y has the class {levels.tolist()[codes[unseen.argmax()]]!r}, but the fit's classes "
            f"are {classes.tolist()}"
        )
    return places


def require_every_class(data: Dataset, holds: Any, weights: Floats, fold: object) -> None:
    """`holds` says, for each class, which rows have it."""
    assert data.classes is not None
    for label, rows in zip(data.classes.tolist(), holds, strict=True):
        if not weights @ rows:
            members = int(np.count_nonzero(data.weights[rows]))
            raise ValueError(
                f"folds: class {label!r} of y has {members} row{'s' * (members > 1)}, and "
                f"none is left to train on when fold {fold!r} is held out"
            )


def require_no_negative(y: Floats, what: str = "count") -> None:
    if y.min() < 0:
        raise ValueError(f"y has a negative {what} in row {np.argwhere(y < 0)[0, 0]}")


def stacked(
    y: Floats, weights: Floats, offset: Floats | None
) -> tuple[Floats, Floats, Floats | None]:
    """Several outputs as the core takes them: each one's rows in turn."""
    return y.T.ravel(), np.tile(weights, y.shape[1]), None if offset is None else offset.T.ravel()
