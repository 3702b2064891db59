"""The response of a survival formula, read as R's `Surv` reads it."""

from typing import Any

import numpy as np

from ...._support.types import Floats
from .stateful import State, Stateful
from .values import as_vector, is_labelled, is_logical, number


def _columns(
    time: Any, time2: Any = None, event: Any = None, *options: Any, **named_options: Any
) -> list[Any]:
    """The times, and then the status. With no status, every time is an event."""
    given = [time, *(column for column in (time2, event) if column is not None)]
    return given if len(given) > 1 else [time, np.ones(np.shape(time), np.bool_)]


def _learn(
    time: Any, time2: Any = None, event: Any = None, type: Any = None, origin: Any = 0
) -> State:
    *times, status = _columns(time, time2, event)
    if type not in (None, "right", "counting"):
        raise ValueError(f"type={type!r} is not supported, only 'right' and 'counting'")
    if type == "counting" and len(times) == 1:
        raise ValueError("type='counting' needs a start, a stop and a status")
    if type == "right" and len(times) == 2:
        raise ValueError("type='right' needs a time and a status, and no third column")
    if any(is_labelled(column) or is_logical(column) for column in times):
        raise ValueError("its times must be numbers")
    if is_labelled(status):
        raise ValueError(
            "its status is a factor or text: say which level is the event, as in status == 'dead'"
        )
    return {"censored": int(np.max(status) == 2), "origin": number("origin", origin)}


def _apply(*columns: Any, censored: int, origin: float) -> Floats:
    """The columns (time, event) or (start, stop, event)."""
    *times, status = np.broadcast_arrays(*(as_vector(np.atleast_1d(own)) for own in columns))
    events = status if is_logical(columns[-1]) else status - censored
    if not np.isin(events, (0, 1)).all():
        raise ValueError(
            "its status must be logical, 0/1 or 1/2, coded as in the training rows, but it holds "
            f"{', '.join(f'{code:g}' for code in np.unique(status)[:6])}: say which code is the "
            "event, as in status == 2"
        )
    return np.column_stack([*(column - origin for column in times), events])


surv = Stateful(_learn, _apply, _columns)
