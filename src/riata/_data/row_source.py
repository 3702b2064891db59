"""What any source of training rows can tell about them, without showing the rows.

`Dataset` holds its rows in memory, and Dask's `Streamed` leaves them in their blocks. What a source
must also do for the methods is declared by `Source`, in `_engine/source.py`.
"""

from typing import Any, Literal, NamedTuple, Protocol

from .._support.types import Bools, Floats, Ints, Labels
from .design_spec import DesignSpec
from .qr import ScaledColumns

# A source that summarises the columns as it reads is told what the method needs: their variances,
# their covariance, or a triangle R with that covariance as R'R, which keeps more digits.
Scatter = Literal["variance", "covariance", "root"]


class LikelihoodTotals(NamedTuple):
    """All that a log-likelihood needs of the rows, beside a deviance."""

    n_cases: float
    total_weight: float
    constant: float


class RowSource(Protocol):
    @property
    def spec(self) -> DesignSpec:
        """How the rows were read, so that later rows can be read alike."""

    @property
    def classes(self) -> Labels | None:
        """The response's labels, if it has any."""

    @property
    def dropped(self) -> Ints:
        """The positions of the caller's rows that were left out for a missing value."""

    @property
    def n_rows(self) -> int:
        """The rows that were not dropped, whatever their weight."""

    @property
    def n_weighted(self) -> int:
        """The rows of positive weight."""

    @property
    def n_cases(self) -> Any:
        """The n of grids, criteria and standard errors."""

    @property
    def total_weight(self) -> float: ...

    @property
    def n_columns(self) -> int: ...

    @property
    def n_entries(self) -> int:
        """The numbers that this process reads in one pass."""

    def column_moments(self) -> tuple[Floats, Floats, Bools]:
        """The means, the variances, and which columns are constant."""

    def scaled_columns(
        self, columns: Ints, centre: Floats, scale: Floats, intercept: bool
    ) -> ScaledColumns:
        """These columns, in the form that `triangle` takes."""

    def triangle(self, design: ScaledColumns) -> tuple[Floats, float]:
        """R of [design, target - origin] under weights that sum to 1, and that origin."""

    def likelihood_totals(self, family: Any) -> LikelihoodTotals: ...
