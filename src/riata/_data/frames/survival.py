"""The response of a survival formula, read as R's `Surv` reads it."""

from typing import Any

import numpy as np

from ..._support.types import Floats


def surv(
    time: Any,
    time2: Any = None,
    event: Any = None,
    type: str | None = None,
    origin: float = 0,
    *,
    _state: dict[str, Any],
) -> Floats:
    """The columns (time, event) or (start, stop, event). With no status, every time is an event."""
    if type not in (None, "right", "counting"):
        raise ValueError(f"type={type!r} is not supported, only 'right' and 'counting'")
    given = [time, *(column for column in (time2, event) if column is not None)]
    if type == "counting" and len(given) < 3:
        raise ValueError("type='counting' needs a start, a stop and a status")
    if type == "right" and len(given) == 3:
        raise ValueError("type='right' needs a time and a status, and no third column")
    *times, status = given if len(given) > 1 else [time, np.ones(len(time))]
    if any(np.asarray(column).dtype.kind not in "iuf" for column in times):
        raise ValueError("its times must be numbers")
    status = np.asarray(status)
    if status.dtype.kind not in "biuf":
        raise ValueError("its status is a factor: say which level is the event, as in g == 'dead'")
    if not _state:
        _state["censored"] = int(status.max() == 2)
    events = status - (0 if status.dtype.kind == "b" else _state["censored"])
    if not np.isin(events, (0, 1)).all():
        raise ValueError(
            "its status must be logical, 0/1 or 1/2, coded alike in all rows, but it holds "
            f"{np.unique(status)[:6].tolist()}: say which code is the event, as in status == 2"
        )
    return np.column_stack([*(np.subtract(column, origin) for column in times), events])
