"""A progress bar that stays away unless someone is there to wait for it."""

import importlib.util
import sys
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any

from .arguments import flag
from .extras import require

PATIENCE = 1.5  # It is in seconds.
_FORMAT = "{desc}: {percentage:3.0f}%|{bar}| {elapsed}<{remaining}"


class Progress:
    """Counts equal tasks, which may run in any thread. Only the calling thread draws."""

    def __init__(self, progress: bool | None, title: str, n_tasks: int = 1) -> None:
        self._title = title
        self._n_tasks = n_tasks
        self._finished: list[None] = []  # Appending is atomic, and adding one is not.
        self._running: list[Callable[[], float]] = []
        self._bar: Any = None
        self._wanted = progress is None or flag("progress", progress)
        self._due = time.monotonic() + PATIENCE
        if progress:
            self._open(leave=True)

    def __enter__(self) -> Progress:
        return self

    def __exit__(self, error: object, *details: object) -> None:
        if self._bar is not None:
            if error is None:
                self._bar.update(1 - self._bar.n)
            self._bar.close()

    @contextmanager
    def task(self, fraction_done: Callable[[], float]) -> Iterator[None]:
        self._running.append(fraction_done)
        try:
            yield
        finally:
            self._running.remove(fraction_done)
            self._finished.append(None)

    def draw(self) -> None:
        if self._bar is None and self._wanted and time.monotonic() > self._due:
            self._wanted = False
            if _is_watched() and importlib.util.find_spec("tqdm"):
                self._open(leave=False)
        if self._bar is not None:
            done = len(self._finished) + sum(share() for share in self._running.copy())
            self._bar.update(max(min(done / self._n_tasks, 0.99) - self._bar.n, 0))

    def _open(self, leave: bool) -> None:
        # The text bar needs no widgets, and notebooks show it too.
        self._bar = require("tqdm").tqdm(
            total=1.0, desc=self._title, bar_format=_FORMAT, leave=leave, miniters=0
        )


def _is_watched() -> bool:
    in_notebook = type(sys.stderr).__module__.startswith("ipykernel")
    return in_notebook or (sys.stderr is not None and sys.stderr.isatty())
