"""riata is a guest in other programs: it stops when told to, and leaves things as it found them."""

import _thread
import gc
import multiprocessing
import os
import signal
import subprocess
import sys
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from pathlib import Path

import dask
import dask.array as da
import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from problems import simulate
from scipy import sparse
from threadpoolctl import threadpool_info

import riata
from riata._support.threads import threads_of


@contextmanager
def interrupted_after(seconds):
    """Python loses an interrupt that lands in a finaliser, so as a user would, this tries again."""
    done, n_threads = threading.Event(), threading.active_count()

    def press():
        wait = seconds
        while not done.wait(wait):
            _thread.interrupt_main()
            wait = 10

    before = signal.signal(signal.SIGINT, signal.default_int_handler)  # A background job has none.
    presser, start = threading.Thread(target=press), time.monotonic()
    gc.disable()
    presser.start()
    try:
        with pytest.raises(KeyboardInterrupt):
            yield
    finally:
        done.set()
        presser.join()
        gc.enable()
        signal.signal(signal.SIGINT, before)
    assert time.monotonic() - start < 30  # Left alone, each takes minutes.
    assert threading.active_count() <= n_threads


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
@pytest.mark.filterwarnings("ignore::pytest.PytestUnraisableExceptionWarning")
def test_an_interrupt_stops_a_long_fit_and_its_threads(call, options, n_threads):
    X, y = simulate(0, 2000, 300, "binomial")
    settings = blas_threads()
    with interrupted_after(0.5):
        call(X, y, family="binomial", n_threads=n_threads, **options)
    assert blas_threads() == settings


def blas_threads_in_a_fit():
    with threads_of(1):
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
    code = "from riata._core import current_kernels; print(current_kernels())"
    assert run_python(code, RIATA_KERNELS="baseline").stdout == "baseline\n"
    assert "RIATA_KERNELS must be one of" in run_python(code, RIATA_KERNELS="fast").stderr


def test_importing_loads_no_optional_library():
    loaded = run_python("import sys, riata; print(*sys.modules)").stdout.split()
    assert "riata" in loaded
    assert not {"pandas", "polars", "matplotlib", "sklearn", "formulaic", "tqdm"} & set(loaded)


def everything(X, y):
    return [
        riata.cv_path(X, y > 3, family="binomial", folds=3, n_lambdas=20).mean,
        riata.cv_path(X, y, folds=3).mean,
        riata.best_subsets(X[:, :26], y).rss,
        riata.fit_ridge(X[:40], y[:40]).loocv,
        riata.rigorous_lasso(X, y).coef,
        riata.stepwise(X[:, :9], y > 3, family="binomial").coef,
    ]


@pytest.mark.filterwarnings("ignore:.*fork:DeprecationWarning")
def test_every_method_from_threads_and_from_a_child_forked_among_them():
    data = simulate(1, 4000, 60)
    settings, expected = blas_threads(), everything(*data)
    with ThreadPoolExecutor(4) as threads:
        running = [threads.submit(everything, *data) for _ in range(4)]
        found = []
        if hasattr(os, "fork"):
            with multiprocessing.get_context("fork").Pool(1) as pool:
                found.append(pool.apply_async(everything, data).get(120))
    for results in [*found, *(future.result() for future in running)]:
        for pair in zip(results, expected, strict=True):
            assert_allclose(*pair, rtol=1e-9)
    assert blas_threads() == settings


def test_the_floating_point_mode_is_left_as_found():
    errors, least = np.geterr(), float(np.finfo(float).tiny)
    with np.errstate(all="raise", under="ignore"):
        everything(*simulate(1, 4000, 60))
    assert np.geterr() == errors
    assert least / 4 * 4 == least  # Subnormal numbers are not flushed to zero.
    assert 1 + least == 1 == 1 - least  # Rounding is still to the nearest.


def test_an_interrupt_stops_a_fit_on_dask_and_its_threads():
    X, y = simulate(0, 20_000, 30, "binomial")
    with dask.config.set(scheduler="synchronous"), interrupted_after(1):
        riata.cv_path(da.from_array(X, (100, -1)), y, family="binomial", repeats=3)


@pytest.mark.measures_memory
@pytest.mark.skipif(sys.platform != "linux", reason="reads /proc")
def test_memory_is_flat_over_ten_thousand_fits():
    (X, y), times = simulate(0, 60, 6), np.random.default_rng(0).random(60)
    fits = [
        lambda: riata.fit_path(X, y, n_lambdas=5).at(0.01),
        lambda: riata.fit_path(sparse.csc_array(X), y > 3, family="binomial", n_lambdas=5),
        lambda: riata.fit_path(X, np.c_[times, y > 2], family="cox", n_lambdas=5),
        lambda: riata.fit_path(X, np.c_[y, times], n_lambdas=5),
        lambda: riata.best_subsets(X, y),
    ]

    def resident_after(rounds):
        for _ in range(rounds):
            for fit in fits:
                fit()
        gc.collect()
        return int(Path("/proc/self/statm").read_text().split()[1]) * os.sysconf("SC_PAGE_SIZE")

    settled = resident_after(200)
    assert resident_after(2000) - settled < 2**21  # About 200 bytes a fit.
