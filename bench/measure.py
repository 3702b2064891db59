"""Times a call, and finds its peak memory, in a process of its own. Memory needs Linux."""

import multiprocessing
import os
import platform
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
from riata._core.native import current_kernels

HERE = Path(__file__).parent
REPEAT_FOR = 1.5  # Seconds, on every side.


class Timing(NamedTuple):
    seconds: float  # The best of the repeats.
    megabytes: float  # The first call's peak, beyond what the process held before it.
    output: Any


def describe_machine() -> str:
    names = [
        line for line in Path("/proc/cpuinfo").read_text().splitlines() if "model name" in line
    ]
    blas = {f"{lib['internal_api']} {lib.get('architecture')}" for lib in threadpool_info()}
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


def _repeat(prepare: Callable, arguments: tuple, cores: int) -> Timing:
    call, summarise = prepare(*arguments)
    with threadpool_limits(cores):
        Path("/proc/self/clear_refs").write_text("5")
        before, times = _memory("VmRSS"), []
        while sum(times) < REPEAT_FOR:
            start = time.perf_counter()
            result = call()
            times.append(time.perf_counter() - start)
            if len(times) == 1:
                peak = _memory("VmHWM") - before
    return Timing(min(times), peak, summarise(result))


def time_python(prepare: Callable, *arguments: Any, cores: int, cap: float) -> Timing | None:
    """`prepare(*arguments)` gives the call and a summary of its result. None past `cap` seconds."""
    with multiprocessing.get_context("spawn").Pool(1) as pool:
        try:
            return pool.apply_async(_repeat, (prepare, arguments, cores)).get(cap + REPEAT_FOR + 3)
        except multiprocessing.TimeoutError:
            return None


def time_r(call: str, output: str, *, cores: int = 1, setup: str = "", **arrays: Any) -> Timing:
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
        threads = {"OPENBLAS_NUM_THREADS": str(cores), "OMP_NUM_THREADS": str(cores)}
        subprocess.run(["Rscript", "run.R"], cwd=folder, env=os.environ | threads, check=True)
        values = np.fromfile(Path(folder, "result"))
    return Timing(values[0], values[1], values[2:])


def print_row(*cells: object) -> None:
    print("| " + " | ".join(map(str, cells)) + " |", flush=True)


def print_header(*names: str) -> None:
    print()
    print_row(*names)
    print_row(*["---"] * len(names))
