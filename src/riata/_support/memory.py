"""Refuses what cannot fit. A system that overcommits would grant it, and kill the process later."""

import math
import os

from .cgroups import memory_limit

# Windows has no sysconf, but nor does it overcommit.
_INSTALLED = (
    os.sysconf("SC_PHYS_PAGES") * os.sysconf("SC_PAGE_SIZE") if hasattr(os, "sysconf") else math.inf
)


def require_memory(n_bytes: float, what: str) -> None:
    allowed = min(_INSTALLED, memory_limit())
    if n_bytes > allowed:
        raise MemoryError(
            f"{what} would need {n_bytes / 2**30:,.1f} GiB, and this process may use "
            f"{allowed / 2**30:,.1f}"
        )
