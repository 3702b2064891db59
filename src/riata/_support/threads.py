"""Threads that last for one call. A pool that outlived it would hang after a fork."""

import functools
import os
import threading
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor, wait
from contextlib import contextmanager
from typing import Any, TypeVar

from threadpoolctl import ThreadpoolController

from .._core.native import Team
from .arguments import count

Item = TypeVar("Item")
Result = TypeVar("Result")

_ENTRIES_PER_THREAD = 200_000  # Below this, starting a thread costs more than it saves.


def thread_count(n_threads: int | None) -> int:
    if n_threads is not None:
        return count("n_threads", n_threads, 1)
    if hasattr(os, "sched_getaffinity"):
        return len(os.sched_getaffinity(0))
    return os.cpu_count() or 1


@functools.cache
def _blas_libraries() -> list[Any]:
    return ThreadpoolController().select(user_api="blas").lib_controllers


class _SerialBlas:
    """Holds BLAS to one thread. The setting is process-wide, so the last to leave restores it."""

    def __init__(self) -> None:
        self._settings: list[tuple[Any, int]] = []
        self._reset()
        if hasattr(os, "register_at_fork"):
            os.register_at_fork(after_in_child=self._reset)

    def _reset(self) -> None:
        self._lock, self._holders = threading.Lock(), 0
        self._restore()

    def _restore(self) -> None:
        while self._settings:
            library, n_threads = self._settings.pop()
            library.set_num_threads(n_threads)

    def __enter__(self) -> None:
        with self._lock:
            self._holders += 1
            for library in _blas_libraries():
                if (n_threads := library.get_num_threads()) != 1:
                    self._settings.append((library, n_threads))
                    library.set_num_threads(1)

    def __exit__(self, *error: object) -> None:
        with self._lock:
            self._holders -= 1
            if self._holders == 0:
                self._restore()


serial_blas = _SerialBlas()


@contextmanager
def team_of(n_threads: int, n_entries: int) -> Iterator[Team]:
    """Threads to share the passes over a matrix with this many entries."""
    size = min(n_threads, 1 + n_entries // _ENTRIES_PER_THREAD)
    team = Team(size)
    with serial_blas:
        if size == 1:
            yield team
            return
        with ThreadPoolExecutor(size - 1) as pool:
            try:
                for part in range(1, size):
                    pool.submit(team.serve, part)
                yield team
            finally:
                team.dismiss()


def map_in_threads(
    task: Callable[[Item, Team], Result], items: Sequence[Item], n_threads: int, team: Team
) -> list[Result]:
    """Run each task on one thread. An error or an interrupt stops them all."""
    if n_threads == 1:
        return [task(item, team) for item in items]
    root = Team()
    with ThreadPoolExecutor(min(n_threads, len(items))) as pool:
        try:
            futures = [pool.submit(task, item, Team(root=root)) for item in items]
            for future in futures:
                while not wait([future], timeout=0.1).done:
                    team.poll()
                future.result()
            return [future.result() for future in futures]
        finally:
            root.dismiss()
            pool.shutdown(cancel_futures=True)
