"""Runs the branch and bound: a heuristic start, a deadline and a progress bar around it."""

import math
import time

from .._core import native
from .._support.arguments import count, number
from .._support.progress import Progress
from .._support.threads import team_of
from .._support.types import Floats
from .pool import Engine, Pool

_MAX_HELD, _MOST_KEPT = 2**29, 10_000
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
    n_rows, width = pool.matrix.shape
    each = width * (width if engine.likelihood is not None else n_rows * (n_rows < width))
    if each * incumbents.max_size > _MAX_HELD:
        raise ValueError(
            f"max_size must be at most {_MAX_HELD // each} for an exact search of {width - 1} "
            "columns, whose every level holds a matrix"
        )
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
    with team_of(1 if is_small else n_threads) as explorers:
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


def read_n_best(n_best: int) -> int:
    if count("n_best", n_best, 1) > _MOST_KEPT:
        raise ValueError(f"n_best may be at most {_MOST_KEPT}, not {n_best}")
    return int(n_best)


def read_deadline(time_limit: float | None) -> float:
    if time_limit is None:
        return math.inf
    return time.monotonic() + number("time_limit", time_limit, 0, math.inf, closed=True)
