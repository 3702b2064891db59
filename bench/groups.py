"""Times the group lasso beside adelie, on one core, on the same groups and lambdas."""

import argparse
import os

import numpy as np
import peers
from measure import describe_machine, time_python
from optimality import kkt
from tables import Table
from workloads import Problem, Workload, make_problem

import riata

GROUP_SIZE = 5
WORKLOADS = {
    "tall": Workload("gaussian", 20_000, 500, "ar", 0.5),
    "wide": Workload("gaussian", 500, 20_000, "ar", 0.5),
}


def riata_side(problem: Problem):
    X, y, _ = problem
    options = {"groups": np.arange(X.shape[1]) // GROUP_SIZE, "n_threads": 1}
    return lambda: riata.fit_path(X, y, **options), lambda p: (p.lambdas, p.intercepts, p.coefs)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("python", type=os.path.abspath, help="an interpreter that has adelie")
    parser.add_argument("--seed", type=int, default=0)
    options = parser.parse_args()
    print(describe_machine(), f"; seed {options.seed}", sep="")
    table = Table("groups", "Group lasso", "n x p", "riata (s)", "adelie", "KKT: riata / adelie")
    for name, workload in WORKLOADS.items():
        problem = make_problem(workload, options.seed)
        ours = time_python(riata_side, problem, cores=1, cap=600)
        theirs = peers.adelie(
            options.python, problem, workload, "path", ours.output[0], 600, GROUP_SIZE
        )
        residuals = (kkt(problem, workload, *side.output, GROUP_SIZE) for side in (ours, theirs))
        table.add(
            name,
            f"{workload.n} x {workload.p}",
            f"{ours.seconds:.3g}",
            f"{theirs.seconds / ours.seconds:.1f}x",
            " / ".join(f"{residual:.0e}" for residual in residuals),
        )


if __name__ == "__main__":
    main()
