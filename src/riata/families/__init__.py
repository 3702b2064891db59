"""The response distributions that `family=` takes, by name or as objects."""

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
