"""Times paths and 10-fold cross-validation beside glmnet and other solvers, each at its defaults.

Needs Rscript on the PATH, with glmnet. A ratio is the peer's time over riata's, on one core.
"""

import argparse
import csv
import os
from statistics import geometric_mean

import numpy as np
import peers
from measure import all_cores, describe_machine, print_header, print_row, time_python
from optimality import kkt
from scipy import sparse
from workloads import REAL, WORKLOADS, Problem, Workload, fresh, make_problem

import riata

NEAR_OPTIMAL = 0.01  # A peer whose KKT residual is larger has not solved the same problem.
HEADINGS = ["Workload", "riata (s)", "Path", "CV", "KKT: riata / glmnet", "Fastest other: path, CV"]
HEADINGS += ["glmnet, as exact", "Floors", "Memory / X: path, CV", "All cores: path, CV"]


def riata_side(problem: Problem, workload: Workload, task: str, cores: int):
    X, y, weights = problem
    options = {"family": workload.family.replace("mgaussian", "gaussian"), "n_threads": cores}
    options |= {"l1_ratio": workload.l1_ratio, "relax": workload.relax, "weights": weights}
    if task == "cv":
        folds = peers.fold_labels(len(y))
        return lambda: riata.cv_path(X, y, folds=folds, **options), lambda cv: None
    return lambda: riata.fit_path(X, y, **options), lambda p: (p.lambdas, p.intercepts, p.coefs)


def floor_side(problem: Problem, workload: Workload):
    """One Gram for tall least squares, and otherwise one read of X."""
    X = problem.X
    if workload.family == "gaussian" and not sparse.issparse(X) and X.shape[1] <= X.shape[0]:
        return lambda: X.T @ X, lambda _: None
    ones = np.ones(X.shape[0], X.dtype)
    return lambda: ones @ X, lambda _: None


def fastest_other(problem: Problem, workload: Workload, ours: dict, options) -> str:
    """A peer is stopped once it has taken `patience` times as long as riata."""
    lambdas, best, failed = ours["path"].output[0], {}, []

    def run(peer: str, task: str):
        cap = options.patience * ours[task].seconds + 0.05
        try:
            if peer == "adelie":
                return peers.adelie(options.adelie, problem, workload, task, lambdas, cap)
            return peers.in_python(peer, problem, workload, task, lambdas, cap)
        except (EOFError, ChildProcessError):
            failed.append(f"{peer} failed")
            return None

    others = [own for own in options.peers if own != "glmnet" and peers.can_fit(own, workload)]
    for peer in others:
        path = run(peer, "path")
        if path is not None and len(path.output[0]) == len(lambdas):
            is_near = kkt(problem, workload, *path.output) <= NEAR_OPTIMAL
            ratios = [path.seconds / ours["path"].seconds]
            if is_near and "cv" in ours:
                cv = run(peer, "cv")
                ratios.append(cv.seconds / ours["cv"].seconds if cv else np.inf)
            best[peer + " (inexact)" * (not is_near)] = ratios
    beyond = f"over {options.patience:g}x"
    cells = [beyond] if others else []
    if best:
        shown = {min(best, key=best.get), min(best, key=lambda peer: ("(" in peer, best[peer]))}
        cells = [
            f"{peer} " + ", ".join(f"{r:.1f}x" if r < np.inf else beyond for r in best[peer])
            for peer in sorted(shown, key=best.get)
        ]
    return "; ".join(cells + failed)


def glmnet_as_exact(problem: Problem, workload: Workload, seconds: float, cap: float) -> str:
    for thresh in (1e-11, 1e-14, 1e-17):
        if (timing := peers.glmnet(problem, workload, "path", cap, thresh)) is None:
            return f"over {cap / seconds:.0f}x"
        if kkt(problem, workload, *timing.output) <= 1e-4:
            return f"{timing.seconds / seconds:.1f}x"
    return "not reached"


def measure(name: str, workload: Workload, options: argparse.Namespace) -> dict[str, float]:
    problem = make_problem(workload, options.seed)

    def time_riata(task: str, cores: int):
        return time_python(riata_side, problem, workload, task, cores, cores=cores, cap=600)

    ours, ratios, cells = {"path": time_riata("path", 1)}, {}, {"path": "", "cv": ""}
    if ours["path"].seconds < options.cv_under:
        ours["cv"] = time_riata("cv", 1)
    seconds, residuals = ours["path"].seconds, [kkt(problem, workload, *ours["path"].output)]
    for task in ours if "glmnet" in options.peers else ():
        cap = max(options.cap, 2 * ours[task].seconds)
        theirs = peers.glmnet(problem, workload, task, cap)
        ratios[task] = (theirs.seconds if theirs else cap) / ours[task].seconds
        cells[task] = "over " * (theirs is None) + f"{ratios[task]:.1f}x"
        if theirs and task == "path":
            residuals.append(kkt(problem, workload, *theirs.output))
            if (length := len(theirs.output[0])) < len(ours[task].output[0]) - 5:
                cells[task] += f" ({length} of {len(ours[task].output[0])} λ)"
    X = problem.X
    megabytes = (X.data.nbytes + X.indices.nbytes if sparse.issparse(X) else X.nbytes) / 2**20
    shared = {task: time_riata(task, all_cores()) for task in ours if options.threads}
    print_row(
        name if name in WORKLOADS or name in REAL else workload,
        f"{seconds:.3g}",
        *cells.values(),
        " / ".join(f"{residual:.0e}" for residual in residuals),
        fastest_other(problem, workload, ours, options),
        glmnet_as_exact(problem, workload, seconds, options.exact) if options.exact else "",
        f"{seconds / time_python(floor_side, problem, workload, cores=1, cap=600).seconds:.1f}"
        if options.floor
        else "",
        ", ".join(f"{side.megabytes / megabytes:.2f}" for side in ours.values()) * (megabytes > 4),
        ", ".join(f"{ours[task].seconds / shared[task].seconds:.1f}x" for task in shared),
    )
    return ratios


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    named = WORKLOADS | REAL
    parser.add_argument(
        "workloads", nargs="*", help=f"any of: table real fresh fresh-N {' '.join(named)}"
    )
    parser.add_argument(
        "--seed", type=int, default=0, help="of the data, and of the 40 fresh shapes"
    )
    parser.add_argument(
        "--cv-under", type=float, default=np.inf, help="skip CV where a path takes more seconds"
    )
    parser.add_argument(
        "--peers", nargs="*", choices=["glmnet", "sklearn", "celer", "glum"], default=["glmnet"]
    )
    parser.add_argument("--adelie", type=os.path.abspath, help="an interpreter that has adelie")
    parser.add_argument("--patience", type=float, default=3, help="for peers but glmnet")
    parser.add_argument("--cap", type=float, default=20, help="seconds for glmnet")
    parser.add_argument("--exact", type=float, help="seconds for glmnet to reach riata's accuracy")
    parser.add_argument(
        "--floor", action="store_true", help="give a path's time in Grams or reads of X"
    )
    parser.add_argument("--threads", action="store_true", help="also time riata on all the cores")
    parser.add_argument("--layout", choices=["F8", "C8", "F4", "C4"], help="for every dense X")
    parser.add_argument("--csv", type=argparse.FileType("w"), help="for the ratios beside glmnet")
    options = parser.parse_args()
    options.peers += ["adelie"] * bool(options.adelie)
    sets = {"table": WORKLOADS, "real": REAL, "fresh": fresh(options.seed, 40)}
    sets |= {name: {name: own} for name, own in (named | sets["fresh"]).items()}
    if unknown := set(options.workloads) - set(sets):
        parser.error(f"unknown workloads: {sorted(unknown)}")
    print(describe_machine(), f"; seed {options.seed}", sep="")
    for group in options.workloads or ["table"]:
        if len(sets[group]) > 1 or group == options.workloads[0]:
            print_header(*HEADINGS)
        found = {
            name: measure(name, own._replace(layout=options.layout or own.layout), options)
            for name, own in sets[group].items()
        }
        ratios = [ratio for own in found.values() for ratio in own.values()]
        if len(found) > 1 and ratios:
            print(f"\nGeometric mean {geometric_mean(ratios):.1f}x; least {min(ratios):.1f}x")
        if options.csv:
            csv.writer(options.csv).writerows(
                [group, name, *own.values()] for name, own in found.items()
            )
            options.csv.flush()


if __name__ == "__main__":
    main()
