"""Runs the branch and bound: a heuristic start, a deadline and a progress bar around it."""

import numpy as np

from ... import _core
from ..._core.tuning import TUNING
from ..._support.arguments import count
from ..._support.deadline import Deadline
from ..._support.progress import Progress
from ..._support.threads import threads_of
from ..._support.types import Floats
from .candidates import CompiledSearch
from .start import Start

_MAX_HELD, _MOST_KEPT = 2**29, 10_000


def seed_incumbents(greedy: _core.GreedySearch, compiled: CompiledSearch) -> None:
    """Good incumbents make the bounds bite from the start. The answer does not depend on them."""
    if compiled.likelihood is not None:
        return  # Fits are dear, and the search's first dive is itself a greedy pass.
    for _ in range(TUNING.seeding_rounds):
        greedy.forward(swaps=True)
        if not greedy.backward(swaps=True, from_all=False):
            break


def _find_something(
    greedy: _core.GreedySearch,
    start: Start,
    max_size: int,
    deadline: Deadline,
    threads: _core.Threads,
) -> None:
    """The quickest way to good subsets, for a search that may be stopped at any time."""
    greedy.begin()
    if start.compiled.likelihood is None:
        greedy.grow(1, TUNING.greedy_patience)
        with deadline.enforced(threads):
            greedy.grow(max_size, TUNING.greedy_patience)
        return
    with deadline.enforced(threads):
        greedy.follow(start.leads, TUNING.greedy_patience)
    with deadline.share(TUNING.time_share_for_greedy).enforced(threads):
        greedy.begin()
        greedy.grow(max_size, TUNING.greedy_patience)


def search_exactly(
    start: Start,
    incumbents: _core.Incumbents,
    deadline: Deadline,
    n_threads: int,
    progress: Progress,
    threads: _core.Threads,
) -> Floats:
    """By size, a bound on the losses that are not ruled out: all infinite if it finished.

    `threads` is the one that the compiled search polls.
    """
    candidates, compiled = start.candidates, start.compiled
    n_rows, width = candidates.matrix.shape
    each = width * (width if compiled.likelihood is not None else n_rows * (n_rows < width))
    can_be_held = each * incumbents.max_size <= _MAX_HELD
    if not (can_be_held or deadline.is_set):
        raise ValueError(
            f"max_size must be at most {_MAX_HELD // each} for an exact search of {width - 1} "
            "columns, whose every level holds a matrix"
        )
    greedy = _core.GreedySearch(compiled.state, incumbents)
    is_small = (
        compiled.likelihood is None and len(candidates.groups) < TUNING.min_groups_to_thread_search
    )
    bounds = np.zeros(incumbents.max_size + 1)
    if deadline.is_set:
        _find_something(greedy, start, incumbents.max_size, deadline, threads)
    if not deadline.has_passed():  # The state may otherwise have been stopped in mid-step.
        with deadline.enforced(threads):
            seed_incumbents(greedy, compiled)
    if can_be_held and (is_small or not deadline.has_passed()):
        search = None
        with threads_of(1 if is_small else n_threads, progress) as crew, deadline.enforced(crew):
            search = _core.BranchAndBound(incumbents, compiled.likelihood, crew)
            with progress.task(search.fraction_done):
                search.run()
        if search is not None and start.is_whole:
            bounds = search.open_bounds()
    least_loss = (
        candidates.least_loss * candidates.data.total_weight / compiled.unit
        if start.is_whole
        else 0
    )
    return np.maximum(bounds, least_loss)


def read_n_best(n_best: int) -> int:
    if count("n_best", n_best, 1) > _MOST_KEPT:
        raise ValueError(f"n_best may be at most {_MOST_KEPT}, not {n_best}")
    return int(n_best)
