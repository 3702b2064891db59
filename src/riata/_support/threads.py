"""Threads that last for one call. A pool that outlived it would hang after a fork."""

import functools
import math
import os
import threading
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor, wait
from contextlib import AbstractContextManager, ExitStack, contextmanager, nullcontext
from typing import Any, Protocol

from threadpoolctl import ThreadpoolController

from .._core import Threads
from .._core.tuning import TUNING
from .arguments import count
from .cgroups import cpu_quota
from .progress import Progress


def thread_count(n_threads: int | None) -> int:
    """By default, the cores that the process may use, within its quota and OMP_NUM_THREADS."""
    if n_threads is not None:
        return count("n_threads", n_threads, 1)
    return math.ceil(min(os.process_cpu_count() or 1, cpu_quota(), _openmp_limit()))


def _openmp_limit() -> float:
    """A list's first number is for the outermost threads. As in OpenMP, junk sets no limit."""
    try:
        limit = int(os.environ.get("OMP_NUM_THREADS", "").partition(",")[0])
    except ValueError:
        return math.inf
    return limit if limit > 0 else math.inf


_blas_lock = threading.Lock()
if hasattr(os, "register_at_fork"):
    os.register_at_fork(
        before=_blas_lock.acquire,
        after_in_parent=_blas_lock.release,
        after_in_child=_blas_lock.release,
    )


@functools.cache
def _blas() -> ThreadpoolController:
    return ThreadpoolController().select(user_api="blas")


@contextmanager
def serial_blas() -> Iterator[None]:
    """Hold BLAS to one thread.

    Some libraries' limits are per thread, so every worker does this. Others' are per process, so
    a call restores only what it changed itself, and overlapping calls leave things as they were.
    """
    limit = ExitStack()
    with _blas_lock:
        if threaded := [lib.filepath for lib in _blas().lib_controllers if lib.num_threads != 1]:
            limit.enter_context(_blas().select(filepath=threaded).limit(limits=1))
    try:
        yield
    finally:
        with _blas_lock:
            limit.close()


def _with_serial_blas[Result](task: Callable[..., Result], *arguments: Any) -> Result:
    with serial_blas():
        return task(*arguments)


class _Data(Protocol):
    @property
    def n_entries(self) -> int: ...

    @property
    def n_columns(self) -> int: ...


def threads_for(
    data: _Data, n_threads: int, progress: Progress | None = None
) -> AbstractContextManager[Threads]:
    """As many threads as pay for sharing the passes over these data."""
    is_tiny = max(data.n_entries, data.n_columns**2) < TUNING.min_entries_to_limit_blas
    return threads_of(
        min(n_threads, 1 + data.n_entries // TUNING.entries_per_thread), progress, is_tiny
    )


@contextmanager
def threads_of(
    size: int, progress: Progress | None = None, is_tiny: bool = False
) -> Iterator[Threads]:
    threads = Threads(size)
    threads.on_poll = None if progress is None else progress.draw
    with nullcontext() if is_tiny else serial_blas():
        if size == 1:
            yield threads
            return
        with ThreadPoolExecutor(size - 1) as pool:
            try:
                for part in range(1, size):
                    pool.submit(_with_serial_blas, threads.serve, part)
                yield threads
            finally:
                threads.dismiss()


def map_in_threads[Item, Result](
    task: Callable[[Item, Threads], Result], items: Sequence[Item], n_threads: int, threads: Threads
) -> list[Result]:
    """Run each task on one thread. An error or an interrupt stops them all."""
    if n_threads == 1:
        return [task(item, threads) for item in items]
    root = Threads()
    with ThreadPoolExecutor(min(n_threads, len(items))) as pool:
        try:
            futures = [
                pool.submit(_with_serial_blas, task, item, Threads(root=root)) for item in items
            ]
            for future in futures:
                while not wait([future], timeout=0.1).done:
                    threads.poll_now()
                future.result()
            return [future.result() for future in futures]
        finally:
            root.dismiss()
            pool.shutdown(cancel_futures=True)
