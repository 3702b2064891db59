"""What an exact search starts from: all the columns, or a shortlist if time is too short."""

from contextlib import suppress
from typing import NamedTuple

import numpy as np

from ..._core import Threads
from ..._core.tuning import TUNING
from ..._data.groups import Groups
from ..._data.qr import TooWideError
from ..._support.deadline import Deadline
from ..._support.types import Bools, Ints
from ...families import Family
from ..source import Source
from .candidates import CandidateColumns, CompiledSearch


class Start(NamedTuple):
    candidates: CandidateColumns
    compiled: CompiledSearch
    is_whole: bool  # If some columns are not candidates, a search proves nothing.
    leads: list[int]  # These candidate groups are worth trying first, in order.


def start_search(
    data: Source,
    family: Family,
    groups: Groups,
    forced: Bools,
    max_size: int,
    deadline: Deadline,
    threads: Threads,
) -> Start:
    """Part of the time may go on preparing all the columns, and part of the rest on leads."""

    def prepare(columns: Ints | None) -> Start:
        candidates = CandidateColumns.of(data, family, groups, forced, columns)
        return Start(
            candidates=candidates,
            compiled=candidates.compile(threads),
            is_whole=columns is None,
            leads=[],
        )

    shortlist = data.shortlister(family)
    if not deadline.is_set or shortlist is None:
        return prepare(None)
    start = None
    half = deadline.share(TUNING.time_share_for_preparing)
    is_linear = family.is_least_squares
    n_rows, n_columns = data.n_rows, data.n_columns
    cost = n_rows * n_columns**2
    if is_linear and n_rows <= n_columns:
        cost = n_rows * n_columns * min(n_columns, TUNING.products_per_copied_entry)
    if cost <= max(TUNING.cheap_products, TUNING.cheap_products_per_entry * data.n_entries):
        start = prepare(None)
    elif cost < TUNING.most_products_per_second * half.seconds_left():
        with half.enforced(threads), suppress(TooWideError):
            start = prepare(None)
    if start is not None and is_linear:
        return start
    most = max_size if is_linear else min(max_size, TUNING.max_leads)
    held = np.flatnonzero(forced[groups.of_column])
    columns = shortlist(held, most, 1, deadline.share(TUNING.time_share_for_leads))
    listed = groups.of_column[columns]
    if start is None:
        start = prepare(np.flatnonzero(np.isin(groups.of_column, listed)))
    places = {group: place for place, group in enumerate(start.candidates.groups.tolist())}
    return start._replace(leads=[places[g] for g in dict.fromkeys(listed.tolist()) if g in places])
