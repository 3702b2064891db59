"""Checks that a caller's family describes one loss.

A fit is certified by its gradient, which comes from `variance` and `mean_slope`, but is scored and
compared by `deviance`. If those disagree, the certificate is for a loss that the caller never saw.
"""

from collections.abc import Callable
from typing import Any, Protocol

import numpy as np

from .._support.types import Floats

_N_RESPONSES = 33  # Evenly spaced in rank, so both tails are among them.
_STEP = 1e-4  # It is a share of the spread of eta.
_TOLERANCE = 1e-3  # It is far above a central difference's error, even at a kink in the curvature.


class _Parts(Protocol):
    @property
    def label(self) -> str: ...

    def to_link(self, mu: Any) -> Any: ...

    def mean(self, eta: Floats) -> Floats: ...

    def deviance(self, y: Floats, mu: Floats) -> Floats: ...

    def derivatives(self, y: Floats, eta: Floats) -> tuple[Floats, Floats, Floats]: ...


def require_consistent(family: _Parts, y: Floats, mean: float) -> None:
    """Compare the gradient with central differences, at means between `mean` and each response."""
    y = np.tile(np.quantile(y, np.linspace(0, 1, _N_RESPONSES), method="nearest"), 3)
    with np.errstate(all="ignore"):
        eta = np.asarray(family.to_link(mean + np.repeat([0, 0.3, 0.7], _N_RESPONSES) * (y - mean)))
        is_usable = np.isfinite(eta) & (np.abs(y - mean) > _STEP * abs(mean))
        if not is_usable.any():
            return
        y = y[is_usable]
        eta = eta[is_usable]
        step = _STEP * np.median(np.abs(eta - family.to_link(np.array([mean])))[-len(y) // 3 :])
        gradient = -family.derivatives(y, eta)[1]
        losses: list[Callable[[Floats], Floats]] = [
            lambda at: family.deviance(y, family.mean(at)) / 2,
            lambda at: family.derivatives(y, at)[0],
        ]
        for loss in losses:
            slopes = [(loss(eta + h) - loss(eta - h)) / (2 * h) for h in (step, 2 * step)]
            # The two differences tell how far either can be trusted.
            allowed = 4 * np.abs(slopes[0] - slopes[1]) + _TOLERANCE * (
                np.abs(gradient) + np.median(np.abs(gradient))
            )
            if (is_wrong := np.abs(slopes[0] - gradient) > allowed).any():
                row = is_wrong.argmax()
                raise ValueError(
                    f"family: the deviance of {family.label!r} disagrees with its gradient. At y = "
                    f"{y[row]:.4g} and eta = {eta[row]:.4g}, half the deviance has the slope "
                    f"{slopes[0][row]:.4g}, but the gradient is {gradient[row]:.4g}. Unless you "
                    "override `derivatives`, that is (mean - y) * mean_slope / variance"
                )
