"""A package that carries its own copy of riata."""

from ._vendor import riata

__all__ = ["riata"]
