"""The automatic grid of penalties."""

from dataclasses import dataclass

import numpy as np

from ..._support.types import Floats
from .settings import DEFAULT_GRID_SIZE, Settings

_LEAST_L1_RATIO = 1e-3  # Ridge has no lambda_max; its grid starts where this ratio's would.
_TALL_RATIO, _WIDE_RATIO = 1e-4, 1e-2  # These are glmnet's, for n >= p and for n < p.


def largest_lambda(lasso_max: float, l1_ratio: float) -> float:
    return lasso_max / max(l1_ratio, _LEAST_L1_RATIO)


@dataclass(frozen=True)
class Grid:
    """Geometric: `size` points from `largest` down to `ratio` of it."""

    largest: float
    ratio: float
    size: int
    default_ratio: float

    @classmethod
    def of(cls, largest: float, settings: Settings, n_cases: float) -> Grid:
        default = _WIDE_RATIO if n_cases < len(settings.factor) else _TALL_RATIO
        size = settings.n_lambdas if largest > 0 else 1
        return cls(largest, settings.lambda_min_ratio or default, size, default)

    def points(self, start: int, stop: int) -> Floats:
        """They may go on past `size`, at the same spacing."""
        return self.largest * self.ratio ** (np.arange(start, stop) / max(self.size - 1, 1))

    def steps_over(self, ratio: float) -> float:
        """How many steps it takes for the penalty to fall to this share of itself."""
        return float((self.size - 1) * np.log(ratio) / np.log(self.ratio))

    @property
    def density(self) -> float:
        """Its points to each step of the default grid, and at least 1."""
        # Rounding must not make the default grid seem finer than itself.
        return max(round(self.steps_over(self.default_ratio) / (DEFAULT_GRID_SIZE - 1), 9), 1.0)
