"""Refuses what cannot fit. A system that overcommits would grant it, and kill the process later."""

import math
import os

# Windows has no sysconf, but nor does it overcommit.
_INSTALLED = (
    os.sysconf("SC_PHYS_PAGES") * os.sysconf("SC_PAGE_SIZE") if hasattr(os, "sysconf") else math.inf
)


def require_memory(n_bytes: float, what: str) -> None:
    if n_bytes > _INSTALLED:
        needed, installed = n_bytes / 2**30, _INSTALLED / 2**30
        raise MemoryError(f"{what} would need {needed:,.0f} GiB, and there are {installed:,.0f}")
