"""The response distributions that `family=` takes, by name or as objects."""

from .._support.arguments import choice
from ._base import Family
from ._binomial import Binomial
from ._gaussian import Gaussian

__all__ = ["Binomial", "Family", "Gaussian"]

_BY_NAME: dict[str, Family] = {"gaussian": Gaussian(), "binomial": Binomial()}


def _resolve(family: str | Family) -> Family:
    return family if isinstance(family, Family) else _BY_NAME[choice("family", family, _BY_NAME)]
