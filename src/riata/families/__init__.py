"""The response distributions that `family=` takes, by name or as objects."""

from .._data.frames.formula import is_survival
from .._support.arguments import choice
from ._base import Family
from ._binomial import Binomial
from ._cox import Cox
from ._exponential import ExponentialFamily
from ._gaussian import Gaussian
from ._multinomial import Multinomial
from ._positive import Gamma, NegativeBinomial, Poisson, Tweedie

__all__ = [
    "Binomial",
    "Cox",
    "ExponentialFamily",
    "Family",
    "Gamma",
    "Gaussian",
    "Multinomial",
    "NegativeBinomial",
    "Poisson",
    "Tweedie",
]

_BY_NAME = {f.name: f for f in (Gaussian(), Binomial(), Poisson(), Multinomial(), Cox(), Gamma())}


def _resolve(family: str | Family) -> Family:
    return family if isinstance(family, Family) else _BY_NAME[choice("family", family, _BY_NAME)]


def _family_for(family: str | Family | None, X: object) -> Family:
    """Unless it is given, Cox for a formula whose response is `Surv(...)`, and else Gaussian."""
    if family is None:
        return Cox() if isinstance(X, str) and is_survival(X) else Gaussian()
    return _resolve(family)
