"""Lets ordinary sequential solvers share their passes over rows that are dear to read."""

import threading
from collections.abc import Callable, Sequence
from concurrent.futures import CancelledError, Future, ThreadPoolExecutor
from typing import Any

from .._core import Threads
from .._support.threads import serial_blas


class Rendezvous:
    """Each task runs on a thread until it makes a request. When all have, the thread that began
    them answers every request with one call of `serve`."""

    def __init__(self, serve: Callable[[list[Any]], list[Any]]) -> None:
        self._serve = serve
        self._changed = threading.Condition()
        self._own = threading.local()
        self._n_busy = 0
        self._waiting: list[tuple[Any, Future[Any]]] = []
        self._failure: BaseException | None = None

    def ask(self, request: Any) -> Any:
        if not hasattr(self._own, "is_task"):
            return self._serve([request])[0]
        answer: Future[Any] = Future()
        with self._changed:
            if self._failure is not None:
                raise CancelledError
            self._waiting.append((request, answer))
            self._n_busy -= 1
            self._changed.notify()
        return answer.result()

    def map[Item, Result](
        self, task: Callable[[Item], Result], items: Sequence[Item], threads: Threads
    ) -> list[Result]:
        """A task may call this too, and its own tasks then join the others."""
        is_nested = hasattr(self._own, "is_task")
        n_left = len(items)

        def run(item: Item) -> Result:
            nonlocal n_left
            self._own.is_task = True
            try:
                with serial_blas():
                    return task(item)
            except BaseException as error:
                self._fail(error)
                raise
            finally:
                with self._changed:
                    n_left -= 1
                    self._n_busy -= n_left > 0 or not is_nested  # The last one wakes its parent.
                    self._changed.notify()

        with ThreadPoolExecutor(len(items)) as pool:
            with self._changed:
                self._n_busy += len(items) - is_nested
            try:
                futures = [pool.submit(run, item) for item in items]
                while not is_nested and self._answer():
                    threads.poll_now()
            except BaseException as error:
                self._fail(error)
                raise
        if self._failure is not None:
            raise self._failure
        return [future.result() for future in futures]

    def _answer(self) -> bool:
        with self._changed:
            self._changed.wait_for(lambda: self._n_busy == 0 or self._failure is not None)
            waiting = self._waiting.copy()
        if not waiting or self._failure is not None:
            return False
        answers = self._serve([request for request, _ in waiting])
        with self._changed:
            self._waiting = []
            self._n_busy = len(waiting)
        for (_, future), answer in zip(waiting, answers, strict=True):
            future.set_result(answer)
        return True

    def _fail(self, error: BaseException) -> None:
        with self._changed:
            self._failure = self._failure or error
            for _, future in self._waiting:
                future.cancel()
            self._changed.notify()
