"""Runs the branch and bound: a heuristic start, a deadline and a progress bar around it."""

import math
import time

from .._core import native
from .._support.arguments import number
from .._support.progress import Progress
from .._support.threads import team_of
from .._support.types import Floats
from .pool import Engine, Pool

_WORTH_THREADS = 25  # Groups; with fewer, least squares is done before a thread has started.


def seed_incumbents(greedy: native.Greedy, engine: Engine) -> None:
    """Good incumbents make the bounds bite from the start. The answer does not depend on them."""
    if engine.likelihood is not None:
        return  # Fits are dear, and the search's first dive is itself a greedy pass.
    for _ in range(3):
        greedy.forward(swaps=True)
        if greedy.hurried or not greedy.backward(swaps=True, from_all=False):
            break


def search_exactly(
    pool: Pool,
    engine: Engine,
    incumbents: native.Incumbents,
    deadline: float,
    n_threads: int,
    progress: Progress,
    team: native.Team,
) -> Floats:
    """By size, a bound on the losses that are not ruled out: all infinite if it finished.

    `team` is the one that the engine polls.
    """
    greedy = native.Greedy(engine.walker, incumbents)

    def hurry() -> None:
        progress.draw()
        greedy.hurried = time.monotonic() > deadline

    team.on_poll = hurry
    try:
        seed_incumbents(greedy, engine)
    finally:
        team.on_poll = progress.draw
    is_small = engine.likelihood is None and len(pool.groups) < _WORTH_THREADS
    with team_of(n_threads, 0 if is_small else 10**12) as explorers:
        search = native.Search(incumbents, engine.likelihood, explorers)

        def watch() -> None:
            progress.draw()
            if time.monotonic() > deadline:
                search.halt()

        explorers.on_poll = watch
        try:
            with progress.task(search.share_done):
                return search.run()
        finally:
            explorers.on_poll = None


def read_deadline(time_limit: float | None) -> float:
    if time_limit is None:
        return math.inf
    return time.monotonic() + number("time_limit", time_limit, 0, math.inf, closed=True)
