"""Brings an object's stored fields up from each older format to the next."""

from collections.abc import Callable
from typing import Any, TypeAlias

from .formulas import upgrade_expression

Fields: TypeAlias = dict[str, Any]  # Decoded but not yet checked, under their stored names.

# By the format that is left, and then by the kind of object.
_STEPS: dict[int, dict[str, Callable[[Fields], Fields]]] = {
    1: {
        "Expression": upgrade_expression,
    },
}


def upgraded(kind: str, fields: Fields, written_in: int) -> Fields:
    for old_format, steps in _STEPS.items():
        if written_in <= old_format and kind in steps:
            fields = steps[kind](fields)
    return fields
