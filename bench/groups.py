"""Times the group lasso beside adelie, on one core, on the same groups and lambdas.

adelie needs NumPy 1, so it runs in an environment of its own. It is handed standardised columns,
and that work is not counted against it.
"""

import argparse
import os
import subprocess
import tempfile
from pathlib import Path

import numpy as np
from measure import REPEAT_FOR, describe_machine, print_header, print_row, time_python
from workloads import Workload, column_moments, kkt, make

import riata

GROUP_SIZE = 5
WORKLOADS = {
    "tall": Workload("gaussian", 20_000, 500, "ar", 0.5),
    "wide": Workload("gaussian", 500, 20_000, "ar", 0.5),
}
ADELIE = f"""
import time, adelie, numpy as np
data, times = dict(np.load("in.npz")), []
X, starts = np.asfortranarray(data["X"]), np.arange(0, data["X"].shape[1], {GROUP_SIZE})
while sum(times) < {REPEAT_FOR}:
    start = time.perf_counter()
    fit = adelie.grpnet(X, adelie.glm.gaussian(data["y"]), groups=starts, lmda_path=data["lambdas"],
                        early_exit=False, progress_bar=False)
    times.append(time.perf_counter() - start)
np.savez("out.npz", seconds=min(times), intercepts=fit.intercepts, coefs=fit.betas.toarray())
"""


def riata_side(workload: Workload, seed: int):
    X, y = make(workload, seed)
    options = {"groups": np.arange(workload.p) // GROUP_SIZE, "n_threads": 1}
    return lambda: riata.fit_path(X, y, **options), lambda p: (p.lambdas, p.intercepts, p.coefs)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("python", type=os.path.abspath, help="an interpreter that has adelie")
    parser.add_argument("--seed", type=int, default=0)
    options = parser.parse_args()
    print(describe_machine(), f"; seed {options.seed}", sep="")
    print_header("Group lasso", "n x p", "riata (s)", "adelie", "KKT: riata / adelie")
    for name, workload in WORKLOADS.items():
        ours = time_python(riata_side, workload, options.seed, cores=1, cap=600)
        X, y = make(workload, options.seed)
        (mean, sd), lambdas = column_moments(X), ours.output[0]
        Z = (X - mean) / sd
        with tempfile.TemporaryDirectory() as folder:
            np.savez(Path(folder, "in.npz"), X=Z, y=y, lambdas=lambdas)
            serial = os.environ | {"OPENBLAS_NUM_THREADS": "1", "OMP_NUM_THREADS": "1"}
            subprocess.run([options.python, "-c", ADELIE], cwd=folder, env=serial, check=True)
            theirs = dict(np.load(Path(folder, "out.npz")))
        residuals = (
            kkt(X, y, workload, *ours.output, GROUP_SIZE),
            kkt(Z, y, workload, lambdas, theirs["intercepts"], theirs["coefs"], GROUP_SIZE),
        )
        print_row(
            name,
            f"{workload.n} x {workload.p}",
            f"{ours.seconds:.3g}",
            f"{theirs['seconds'] / ours.seconds:.1f}x",
            " / ".join(f"{residual:.0e}" for residual in residuals),
        )


if __name__ == "__main__":
    main()
