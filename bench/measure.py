"""Times a call, and finds its peak memory, in a process of its own. Memory needs Linux."""

import ctypes
import multiprocessing
import os
import platform
import select
import subprocess
import tempfile
import time
from collections.abc import Callable
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from scipy import sparse
from threadpoolctl import threadpool_info, threadpool_limits

import riata
from riata._core import current_kernels

HERE = Path(__file__).parent
REPEAT_FOR = 0.7  # Seconds, on every side.


class Timing(NamedTuple):
    seconds: float  # The best of the repeats.
    megabytes: float  # The first call's peak, beyond what the process held before it.
    output: Any


def describe_machine() -> str:
    names = [
        line for line in Path("/proc/cpuinfo").read_text().splitlines() if "model name" in line
    ]
    blas = {
        f"{lib['internal_api']} {lib.get('architecture')}"
        for lib in threadpool_info()
        if lib["user_api"] == "blas"
    }
    return (
        f"{names[0].split(': ')[1] if names else platform.machine()}, {all_cores()} cores; "
        f"riata {riata.__version__} ({current_kernels()}), NumPy {np.__version__}, "
        + ", ".join(sorted(blas))
    )


def all_cores() -> int:
    return len(os.sched_getaffinity(0))


def _memory(field: str) -> float:
    lines = Path("/proc/self/status").read_text().splitlines()
    return next(int(line.split()[1]) for line in lines if line.startswith(field)) / 1024


def _repeat(prepare: Callable, arguments: tuple, cores: int, pipe: Any) -> None:
    call, summarise = prepare(*arguments)
    with threadpool_limits(cores):
        # Or memory that the parent freed would be had for nothing.
        ctypes.CDLL(None).malloc_trim(0)
        Path("/proc/self/clear_refs").write_text("5")
        before, times = _memory("VmRSS"), []
        pipe.send("started")
        stop = time.perf_counter() + REPEAT_FOR
        while not times or time.perf_counter() < stop:
            start = time.perf_counter()
            result = call()
            times.append(time.perf_counter() - start)
            if len(times) == 1:
                peak = _memory("VmHWM") - before
                pipe.send("finished once")
    pipe.send(Timing(min(times), peak, summarise(result)))


def time_python(prepare: Callable, *arguments: Any, cores: int, cap: float) -> Timing | None:
    """`prepare(*arguments)` gives the call and a summary of its result. None past `cap` seconds."""
    ours, theirs = multiprocessing.Pipe()
    child = multiprocessing.get_context("fork").Process(
        target=_repeat, args=(prepare, arguments, cores, theirs)
    )
    child.start()
    theirs.close()
    try:
        ours.recv()
        return ours.recv() and ours.recv() if ours.poll(cap) else None
    finally:
        child.kill()
        child.join()


def run_capped(command: list[str], folder: str, cores: int, cap: float) -> bool:
    """The program prints a line when its timed call starts, and another when that first ends."""
    threads = {"OPENBLAS_NUM_THREADS": str(cores), "OMP_NUM_THREADS": str(cores)}
    options = {"cwd": folder, "env": os.environ | threads, "stdout": subprocess.PIPE, "bufsize": 0}
    with subprocess.Popen(command, **options) as process:
        process.stdout.readline()
        if not select.select([process.stdout], [], [], cap)[0]:
            process.kill()
            return False
        process.communicate()
    if process.returncode:
        raise ChildProcessError(command)
    return True


def time_r(
    call: str, output: str, *, cores: int = 1, setup: str = "", cap: float = 3600, **arrays: Any
) -> Timing | None:
    """Time an R expression on these arrays. `output` makes a numeric vector from its `result`."""
    with tempfile.TemporaryDirectory() as folder:

        def read(name: str, array: Any) -> str:
            if sparse.issparse(array):
                return (
                    f"Matrix::sparseMatrix(i={read(name + 'i', array.indices)}, "
                    f"p={read(name + 'p', array.indptr)}, x={read(name + 'x', array.data)}, "
                    f"dims=c{array.shape}, index1=FALSE)"
                )
            np.asarray(array, float).T.tofile(Path(folder, name))
            values = f"readBin('{name}', 'double', {array.size})"
            return values if array.ndim == 1 else f"matrix({values}, {len(array)})"

        script = [f"{name} <- {read(name, array)}" for name, array in arrays.items()]
        script += [(HERE / "measure.R").read_text(), setup]
        script += [f"measure(function() {call}, function(result) {output}, {REPEAT_FOR})"]
        Path(folder, "run.R").write_text("\n".join(script))
        if not run_capped(["Rscript", "run.R"], folder, cores, cap):
            return None
        values = np.fromfile(Path(folder, "result"))
    return Timing(values[0], values[1], values[2:])
