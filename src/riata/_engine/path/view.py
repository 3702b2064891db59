"""The training rows of one fit, as the path solver sees them."""

from typing import Any, Protocol

from ... import _core
from ..._data.scaling import Scaling
from ..._support.types import Ints


class View(Protocol):
    """It is of all the rows, or of those that one fold trains on."""

    @property
    def scaling(self) -> Scaling: ...

    @property
    def n_rows(self) -> int:
        """The rows of positive weight."""

    @property
    def origin(self) -> Any:
        """The core sees the response as (y - origin) / response_scale."""

    @property
    def response_scale(self) -> Any: ...

    @property
    def deviance_unit(self) -> float:
        """Times this, a deviance of the core's response is one of the caller's."""

    @property
    def ridge_scale(self) -> float:
        """What the penalty's ridge term is divided by."""

    @property
    def is_tiny(self) -> bool:
        """Whether a fit is mostly overhead, so that it can be solved more exactly for free."""

    @property
    def originals(self) -> Ints | None:
        """For each column, the first one that equals it, if that is known."""

    def datafit(self, order: Ints | None, threads: _core.Threads) -> _core.Datafit:
        """A new compiled datafit. If there are groups, `order` puts their columns together."""
