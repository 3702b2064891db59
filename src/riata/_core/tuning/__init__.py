"""Every threshold and cost that steers riata, each with its reason.

They choose routes and so change the time that a fit takes, but not what it promises. Python reads
them from `TUNING`, and the compiled modules from copies of it. To try other values:

    with tuning(max_size_for_direct=0):
        path = fit_path(X, y)
"""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass

from . import machine_values, path_values, subsets_values
from .engine import EngineTuning
from .machine import MachineTuning
from .path import PathTuning
from .subsets import SubsetsTuning


@dataclass
class Tuning(EngineTuning, MachineTuning, PathTuning, SubsetsTuning):
    pass


TUNING = Tuning()


@contextmanager
def tuning(**changes: float) -> Iterator[None]:
    """Change some values for a while, for every thread. It is meant for tests and benchmarks."""
    before = {name: getattr(TUNING, name) for name in changes}
    try:
        _set(changes)
        yield
    finally:
        _set(before)


def _set(changes: dict[str, float]) -> None:
    vars(TUNING).update(changes)
    for compiled in (machine_values, path_values, subsets_values):
        compiled.load(vars(TUNING))


_set({})
