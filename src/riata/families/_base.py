from abc import ABC, abstractmethod
from typing import Any, ClassVar

from .._core import native
from .._data.dataset import Dataset, Response
from .._support.types import Floats, Ints


class Family(ABC):
    """A response distribution with its link: what a fit needs to know about the response."""

    name: ClassVar[str]
    measures: ClassVar[tuple[str, ...]]  # The first is the default.
    # (lag, a, r): an automatic path ends once dev_ratio gains under a + r dev_ratio in lag steps.
    stop_rule: ClassVar[tuple[int, float, float]]
    no_minimum: ClassVar[str] = "the loss falls for ever"
    has_dispersion: ClassVar[bool] = False  # Whether a fit estimates one.

    @property
    def label(self) -> str:
        return self.name.capitalize()

    @abstractmethod
    def read_response(self, y: Any, weights: Floats) -> Response:
        """Check the caller's response, which must have a row for each weight."""

    @abstractmethod
    def native_loss(self, y: Floats, weights: Floats, offset: Floats | None) -> native.Family:
        """The compiled loss, under weights that sum to 1."""

    @abstractmethod
    def mean(self, eta: Floats) -> Floats:
        """The inverse of the link."""

    @abstractmethod
    def held_out_deviance(self, y: Floats, eta: Floats) -> Floats:
        """Each row's deviance, as cross-validation scores it."""

    @abstractmethod
    def log_likelihood(self, data: Dataset, deviance: Any) -> Any:
        """Of fits with these deviances, with all its constants."""

    def fold_strata(self, y: Floats) -> Ints | None:
        """Groups of rows to spread evenly over random folds."""
        return None

    def check_training_rows(self, data: Dataset, weights: Floats, fold: object) -> None:
        """Raise if the rows that these weights keep cannot be fitted."""
        return
