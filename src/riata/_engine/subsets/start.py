"""What an exact search starts from: all the columns, or a shortlist if time is too short."""

from contextlib import suppress
from typing import NamedTuple

import numpy as np

from ..._core import Threads
from ..._data.groups import Groups
from ..._data.qr import TooWideError
from ..._support.deadline import Deadline
from ..._support.types import Bools, Ints
from ...families import Family
from ..source import Source
from .pool import Engine, Pool

# The products of all the columns are always found if they take fewer multiplications than this
# (a hundredth of a second), or than this many for each entry of X (about as long as reading it).
_CHEAP_PRODUCTS, _CHEAP_PER_ENTRY = 2e8, 200
_FASTEST = 5e10  # Multiplications a second. What would be late even so is not begun.
_COPYING = 2000  # Wide least squares needs only copies of X, which cost as much for each entry.
_MOST_LEADS = 64  # For a likelihood, as each then costs a fit.


class Start(NamedTuple):
    pool: Pool
    engine: Engine
    is_whole: bool  # Whether the pool has every column. If not, a search of it proves nothing.
    leads: list[int]  # Groups of the pool that are worth trying first, in order.


def start_search(
    data: Source,
    family: Family,
    groups: Groups,
    forced: Bools,
    max_size: int,
    deadline: Deadline,
    threads: Threads,
) -> Start:
    """Half of the time may go on preparing all the columns, and a third of the rest on leads."""

    def prepare(columns: Ints | None) -> Start:
        pool = Pool.of(data, family, groups, forced, columns)
        return Start(pool=pool, engine=pool.engine(threads), is_whole=columns is None, leads=[])

    shortlist = data.shortlister(family)
    if not deadline.is_set or shortlist is None:
        return prepare(None)
    start = None
    half = deadline.share(1 / 2)
    is_linear = family.is_least_squares
    n_rows, n_columns = data.n_rows, data.n_columns
    cost = n_rows * n_columns**2
    if is_linear and n_rows <= n_columns:
        cost = n_rows * n_columns * min(n_columns, _COPYING)
    if cost <= max(_CHEAP_PRODUCTS, _CHEAP_PER_ENTRY * data.n_entries):
        start = prepare(None)
    elif cost < _FASTEST * half.seconds_left():
        with half.enforced(threads), suppress(TooWideError):
            start = prepare(None)
    if start is not None and is_linear:
        return start
    most = max_size if is_linear else min(max_size, _MOST_LEADS)
    held = np.flatnonzero(forced[groups.of_column])
    columns = shortlist(held, most, 1, deadline.share(1 / 3))
    listed = groups.of_column[columns]
    if start is None:
        start = prepare(np.flatnonzero(np.isin(groups.of_column, listed)))
    places = {group: place for place, group in enumerate(start.pool.groups.tolist())}
    return start._replace(leads=[places[g] for g in dict.fromkeys(listed.tolist()) if g in places])
