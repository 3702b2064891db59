"""A time limit, which the core's polls enforce as they do an interrupt."""

import math
from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from time import monotonic
from typing import NamedTuple

from .._core import Threads
from .arguments import number

_watching: ContextVar[Threads | None] = ContextVar("watching", default=None)


class _OutOfTimeError(Exception):
    pass


class Deadline(NamedTuple):
    end: float = math.inf  # It is on the monotonic clock.

    @classmethod
    def after(cls, time_limit: float | None) -> Deadline:
        if time_limit is None:
            return cls()
        return cls(monotonic() + number("time_limit", time_limit, 0, math.inf, closed=True))

    @property
    def is_set(self) -> bool:
        return self.end < math.inf

    def seconds_left(self) -> float:
        return max(self.end - monotonic(), 0)

    def has_passed(self) -> bool:
        return monotonic() >= self.end

    def share(self, fraction: float) -> Deadline:
        """The end of this fraction of the time that is left."""
        return Deadline(min(monotonic() + fraction * self.seconds_left(), self.end))

    @contextmanager
    def enforced(self, threads: Threads) -> Iterator[None]:
        """Leave the block at the threads's first poll after the deadline, and go on below it.

        The first poll comes after about a hundredth of a second's work, so a small job finishes.
        """
        earlier = threads.on_poll

        def watch() -> None:
            if earlier is not None:
                earlier()
            if self.has_passed():
                raise _OutOfTimeError

        threads.resume()
        threads.on_poll = watch
        token = _watching.set(threads)
        try:
            yield
        except _OutOfTimeError:
            threads.resume()
        finally:
            _watching.reset(token)
            threads.on_poll = earlier


NO_DEADLINE = Deadline()


def polling_threads() -> Threads:
    """For work that is handed none. These hear an interrupt, and any enforced deadline."""
    return _watching.get() or Threads()
