"""Fits on Dask, with two worker processes on this machine. Needs distributed and dask-glm.

A Gaussian cross-validation runs over generated blocks that the workers could not hold, at two
sizes. A logistic path runs beside dask-glm's solvers at the same penalties.
"""

import argparse
import time
import warnings
from pathlib import Path

import dask.array as da
import numpy as np
from distributed import Client, LocalCluster, wait
from measure import describe_machine
from optimality import kkt
from tables import Table
from workloads import Problem, Workload, make

import riata

P, BLOCK_ROWS, WORKER_MEGABYTES = 100, 50_000, 600


def generate(block_id: tuple[int, int]) -> np.ndarray:
    """X and y side by side. Each worker counts the blocks that it has made."""
    from distributed import get_worker

    worker = get_worker()
    worker.n_generated = getattr(worker, "n_generated", 0) + 1
    table = np.random.default_rng(block_id[0]).random((BLOCK_ROWS, P + 1))
    table[:, -1] += table[:, :10].sum(axis=1)
    return table


def peak_megabytes() -> float:
    lines = Path("/proc/self/status").read_text().splitlines()
    return next(int(line.split()[1]) for line in lines if line.startswith("VmHWM")) / 1024


def cluster(**options) -> LocalCluster:
    return LocalCluster(
        n_workers=2, threads_per_worker=1, host="127.0.0.1", dashboard_address=None, **options
    )


def beyond_memory(n_blocks: int, table: Table) -> None:
    chunks = (BLOCK_ROWS,) * n_blocks, (P + 1,)
    table = da.map_blocks(generate, chunks=chunks, meta=np.empty((0, 0)))
    with cluster(memory_limit=f"{WORKER_MEGABYTES}MiB") as own, Client(own) as client:
        client.run(lambda: riata.__version__)  # The import is not to be timed.
        start = time.perf_counter()
        cv = riata.cv_path(table[:, :-1], table[:, -1])
        seconds = time.perf_counter() - start
        made = sum(client.run(lambda dask_worker: dask_worker.n_generated).values())
        table.add(
            f"{len(table):,}",
            f"{table.nbytes / 2**20 / (2 * WORKER_MEGABYTES):.1f}x",
            f"{made / n_blocks:g}",
            f"{seconds:.1f}",
            f"{seconds / len(table) * 1e6:.2f}",
            f"{max(client.run(peak_megabytes).values()):.0f}",
            f"{peak_megabytes():.0f}",
            f"{12 * cv.mean.min():.4f}",
        )


def logistic(n_rows: int, n_lambdas: int, cap: float, table: Table) -> None:
    from dask_glm import algorithms

    workload = Workload("binomial", n_rows, 50, "ar", 0.5)
    X, y = make(workload, 0)
    X = (X - X.mean(axis=0)) / X.std(axis=0)
    lambdas = riata.fit_path(X, y, family="binomial", n_lambdas=1).lambdas * np.geomspace(
        0.9, 0.001, n_lambdas
    )
    with cluster() as own, Client(own) as client:
        blocks, labels = client.persist(
            [da.from_array(a, (n_rows // 8, *a.shape[1:])) for a in (X, y)]
        )
        wait([blocks, labels])
        client.run(lambda: (riata.__version__, algorithms.__name__))
        start = time.perf_counter()
        # dask-glm would penalise an intercept, so neither side has one.
        path = riata.fit_path(blocks, labels, family="binomial", lambdas=lambdas, intercept=False)
        ours = time.perf_counter() - start

        def residual(fits: np.ndarray) -> str:
            worst = kkt(
                Problem(X, y, None),
                workload,
                lambdas[: len(fits)],
                np.zeros(len(fits)),
                fits,
                intercept=False,
            )
            return f"{worst:.0e}"

        table.add("riata", f"{ours:.1f}", "", residual(path.coefs))
        for solver in (algorithms.admm, algorithms.proximal_grad):
            start, fits = time.perf_counter(), []
            while len(fits) < n_lambdas and time.perf_counter() - start < cap:
                strength = n_rows * lambdas[len(fits)]
                fits.append(solver(blocks, labels, regularizer="l1", lamduh=strength))
            seconds, over = time.perf_counter() - start, "over " * (len(fits) < n_lambdas)
            name = f"dask-glm's {solver.__name__}, {len(fits)} penalties"
            table.add(
                name, f"{seconds:.1f}", f"{over}{seconds / ours:.1f}x", residual(np.array(fits))
            )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--blocks", type=int, default=100, help="for the smaller of the two sizes")
    parser.add_argument("--rows", type=int, default=400_000, help="for the logistic path")
    parser.add_argument("--lambdas", type=int, default=20)
    parser.add_argument(
        "--cap", type=float, default=60, help="seconds for each of dask-glm's solvers"
    )
    options = parser.parse_args()
    warnings.simplefilter("ignore")  # Of the size of the graph that hands out the blocks.
    print(describe_machine())
    memory = ["Worker's peak MB", "Client's peak MB"]
    table = Table(
        "dask-cv",
        "Rows",
        "Over the workers' memory",
        "Passes",
        "Seconds",
        "µs a row",
        *memory,
        "Best MSE over the noise",
    )
    for n_blocks in (options.blocks, 10 * options.blocks):
        beyond_memory(n_blocks, table)
    table = Table(
        "dask-logistic", f"Logistic path, {options.rows:,} × 50", "Seconds", "Over riata's", "KKT"
    )
    logistic(options.rows, options.lambdas, options.cap, table)


if __name__ == "__main__":
    main()
