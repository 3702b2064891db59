"""The limits that Linux's control groups, and so containers, put on this process."""

import functools
import math
import os
import re
from collections.abc import Iterator
from pathlib import Path, PurePosixPath

_ROOT = Path("/")


@functools.cache
def cpu_quota(root: Path = _ROOT) -> float:
    """In cores, which need not be whole. It is infinite where there is none."""
    least = math.inf
    for folder in _folders("cpu", root):
        # Version 2 keeps both numbers in one file.
        match _limits(folder, "cpu.max") or _limits(
            folder, "cpu.cfs_quota_us", "cpu.cfs_period_us"
        ):
            case [quota, period]:
                least = min(least, quota / period)
    return least


@functools.cache
def memory_limit(root: Path = _ROOT) -> float:
    """In bytes. It is infinite where there is none."""
    least = math.inf
    for folder in _folders("memory", root):
        least = min([least, *_limits(folder, "memory.max", "memory.limit_in_bytes")])
    return least


def _folders(controller: str, root: Path) -> Iterator[Path]:
    """Those of the process's group and of each group above it, since all their limits hold."""
    groups = {}
    for names, group in re.findall(r"^\d+:(.*?):(.*)$", _text(root / "proc/self/cgroup"), re.M):
        if not names:
            groups["cgroup2"] = PurePosixPath(group)
        elif controller in names.split(","):
            groups["cgroup"] = PurePosixPath(group)
    mounts = re.findall(
        r"^\S+ \S+ \S+ (\S+) /(\S*) .* - (cgroup2?) \S* (\S+)$",
        _text(root / "proc/self/mountinfo"),
        re.M,
    )
    for top, mount_point, kind, options in mounts:
        if kind in groups and (kind == "cgroup2" or controller in options.split(",")):
            # A container may see only its own group, mounted as though it were the top one.
            own = groups[kind]
            top = _unescaped(top)
            below = own.relative_to(top) if own.is_relative_to(top) else PurePosixPath()
            for group in (below, *below.parents):
                yield root / _unescaped(mount_point) / group


def _unescaped(path: str) -> str:
    """The table of mounts writes a space or a backslash as three octal digits."""
    return re.sub(r"\\([0-7]{3})", lambda code: chr(int(code[1], 8)), path)


def _limits(folder: Path, *names: str) -> list[int]:
    """The positive numbers in these files, where "max" or -1 stands for no limit."""
    words = [word for name in names for word in _text(folder / name).split()]
    return [int(word) for word in words if word.isdecimal() and int(word) > 0]


def _text(file: Path) -> str:
    try:
        return os.fsdecode(file.read_bytes())
    except OSError:
        return ""
