"""riata is a guest in other programs: it stops when told to, and leaves things as it found them."""

import _thread
import multiprocessing
import os
import subprocess
import sys
import threading
import time
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from problems import simulate
from threadpoolctl import threadpool_info

import riata
from riata._support.threads import team_of


def blas_threads():
    return [
        library["num_threads"] for library in threadpool_info() if library["user_api"] == "blas"
    ]


@pytest.mark.parametrize("n_threads", [1, 2])
@pytest.mark.parametrize(
    ("call", "options"),
    [
        (riata.fit_path, {"lambdas": np.geomspace(0.02, 0.005, 500_000), "tol": 1e-10}),
        (riata.cv_path, {"folds": 200, "repeats": 20}),
        (riata.best_model, {}),
        (lambda X, y, family, **options: riata.best_subsets(X, y, **options), {}),
    ],
)
def test_an_interrupt_stops_a_long_fit_and_its_threads(call, options, n_threads):
    X, y = simulate(0, 2000, 300, "binomial")
    before, settings = threading.active_count(), blas_threads()
    timer, start = threading.Timer(0.5, _thread.interrupt_main), time.monotonic()
    timer.start()
    with pytest.raises(KeyboardInterrupt):
        call(X, y, family="binomial", n_threads=n_threads, **options)
    timer.join()
    assert time.monotonic() - start < 10  # Left alone, each takes minutes.
    assert (threading.active_count(), blas_threads()) == (before, settings)


def blas_threads_in_a_fit():
    with team_of(1, 0):
        return blas_threads()


def scores():
    return riata.cv_path(*simulate(0, 3000, 100, "binomial"), family="binomial", folds=3).mean


def test_overlapping_calls_agree_and_restore_blas():
    settings, expected = blas_threads(), scores()
    with ThreadPoolExecutor(3) as pool:
        for future in [pool.submit(scores) for _ in range(6)]:
            assert_allclose(future.result(), expected, rtol=1e-9)
        assert pool.submit(blas_threads_in_a_fit).result() == [1] * len(settings)
    assert blas_threads() == settings


@pytest.mark.skipif(not hasattr(os, "fork"), reason="needs fork")
@pytest.mark.filterwarnings("ignore:.*fork")
def test_a_forked_child_can_fit():
    expected = scores()
    with multiprocessing.get_context("fork").Pool(1) as pool:
        assert_array_equal(pool.apply_async(scores).get(60), expected)


def run_python(code, **environment):
    command = [sys.executable, "-c", code]
    return subprocess.run(command, env=os.environ | environment, capture_output=True, text=True)


def test_the_environment_can_force_a_kernel_table():
    code = "from riata._core.native import current_kernels; print(current_kernels())"
    assert run_python(code, RIATA_KERNELS="baseline").stdout == "baseline\n"
    assert "RIATA_KERNELS must be one of" in run_python(code, RIATA_KERNELS="fast").stderr


def test_importing_loads_no_optional_library():
    loaded = run_python("import sys, riata; print(*sys.modules)").stdout.split()
    assert "riata" in loaded
    assert not {"pandas", "polars", "matplotlib", "sklearn", "formulaic", "tqdm"} & set(loaded)
