"""A transform that learns from the training rows once, and is then applied to any rows."""

from collections.abc import Callable
from typing import Any, NamedTuple

type State = dict[str, Any]


def _first(x: Any, *options: Any, **named_options: Any) -> list[Any]:
    return [x]


class Stateful(NamedTuple):
    """`apply` gets the call's columns and the state, and none of its options, so it cannot learn.

    The state is saved in files: `_saving/states.py` lists its fields.
    """

    learn: Callable[..., State]  # It takes the call's arguments.
    apply: Callable[..., Any]  # It takes the columns by position, and the state by keyword.
    columns: Callable[..., list[Any]] = _first  # It picks them out of the call's arguments.
