"""Times paths and 10-fold cross-validation beside glmnet and other solvers, each at its defaults.

Needs Rscript on the PATH, with glmnet. It prints a line for each workload, and `report.py` makes
tables of the file of results.
"""

import argparse
import json
import os
import warnings

import numpy as np
import peers
from measure import Timing, all_cores, describe_machine, time_python
from optimality import kkt
from report import TASKS, ratio_cell
from scipy import sparse
from workloads import SETS, Problem, Workload, fresh, make_problem

import riata

NEAR_OPTIMAL = 0.01  # A peer whose KKT residual is larger has not solved the same problem.


def riata_side(problem: Problem, workload: Workload, task: str, cores: int, lambdas):
    warnings.filterwarnings("ignore", "lambda.*the best score is at")
    X, y, weights = problem
    options = {"family": workload.family.replace("mgaussian", "gaussian"), "n_threads": cores}
    options |= {"l1_ratio": workload.l1_ratio, "relax": workload.relax, "weights": weights}
    if task == "cv":
        options |= {"folds": peers.fold_labels(len(y)), "lambdas": lambdas}
        return lambda: riata.cv_path(X, y, **options), lambda cv: len(cv.lambdas)
    return lambda: riata.fit_path(X, y, **options), lambda p: (p.lambdas, p.intercepts, p.coefs)


def measure(workload: Workload, options: argparse.Namespace) -> dict:
    problem = make_problem(workload, options.seed)

    def time_riata(task: str, cores: int, lambdas=None) -> Timing:
        arguments = problem, workload, task, cores, lambdas
        return time_python(riata_side, *arguments, cores=cores, cap=1200)

    def record(timing: Timing | None, task: str, cap: float = 0) -> dict:
        if timing is None:
            return {"seconds": cap, "stopped": True}
        found = {"seconds": timing.seconds, "megabytes": timing.megabytes, "stopped": False}
        if task == "path":
            found |= {
                "kkt": kkt(problem, workload, *timing.output),
                "length": len(timing.output[0]),
            }
        return found

    def time_peer(peer: str, task: str) -> dict:
        seconds = ours[task].seconds
        if peer == "glmnet":
            patience = options.cv_patience if task == "cv" else options.glmnet_patience
            cap = max(options.cap, patience * seconds)
            return record(peers.glmnet(problem, workload, task, cap), task, cap)
        cap, lambdas = options.patience * seconds + 0.05, ours["path"].output[0]
        if peer == "adelie":
            timing = peers.adelie(options.adelie, problem, workload, task, lambdas, cap)
        else:
            timing = peers.in_python(peer, problem, workload, task, lambdas, cap)
        return record(timing, task, cap)

    X = problem.X
    ours = {"path": time_riata("path", 1)}
    if ours["path"].seconds < options.cv_under:
        ours["cv"] = time_riata("cv", 1)
    run = {
        "model": workload.model,
        "shape": X.shape,
        "megabytes": (X.data.nbytes + X.indices.nbytes if sparse.issparse(X) else X.nbytes) / 2**20,
        "peers": options.peers,
        "riata": {task: record(timing, task) for task, timing in ours.items()},
    }
    if "cv" in ours and ours["cv"].output > len(grid := ours["path"].output[0]):
        # Its score was still improving where glmnet's grid ends, so it did more than its peers do.
        run["longer cv"] = run["riata"]["cv"] | {"length": ours["cv"].output}
        run["riata"]["cv"] = record(time_riata("cv", 1, grid), "cv")
    for peer in options.peers:
        if peer != "glmnet" and not peers.can_fit(peer, workload):
            continue
        try:
            run[peer] = {"path": time_peer(peer, "path")}
            is_near = run[peer]["path"].get("kkt", np.inf) <= NEAR_OPTIMAL
            if "cv" in ours and (peer == "glmnet" or is_near):
                run[peer]["cv"] = time_peer(peer, "cv")
        except EOFError, ChildProcessError:
            print(f"{peer} failed")
    if options.threads:
        grid = ours["path"].output[0] if "longer cv" in run else None
        run["threads"] = {task: record(time_riata(task, all_cores(), grid), "") for task in ours}
    return run


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("workloads", nargs="+", help=f"sets ({' '.join(SETS)} fresh), or members")
    parser.add_argument("--results", type=argparse.FileType("w"), help="a file for report.py")
    parser.add_argument("--seed", type=int, default=0, help="of the data and the 40 fresh shapes")
    parser.add_argument(
        "--cv-under", type=float, default=np.inf, help="skip CV where a path takes more seconds"
    )
    parser.add_argument(
        "--peers", nargs="*", choices=["glmnet", "sklearn", "celer", "glum"], default=["glmnet"]
    )
    parser.add_argument("--adelie", type=os.path.abspath, help="an interpreter that has adelie")
    parser.add_argument("--cap", type=float, default=20, help="seconds that glmnet always has")
    parser.add_argument("--glmnet-patience", type=float, default=20, help="times riata's time")
    parser.add_argument("--cv-patience", type=float, default=20, help="the same, for its CV")
    parser.add_argument("--patience", type=float, default=3, help="the same, for the other peers")
    parser.add_argument("--threads", action="store_true", help="also time riata on all the cores")
    parser.add_argument("--layout", choices=["F8", "C8", "F4", "C4"], help="for every dense X")
    options = parser.parse_args()
    options.peers += ["adelie"] * bool(options.adelie)
    sets = SETS | {"fresh": fresh(options.seed, 40)}
    known = [(group, name) for group in sets for name in sets[group]]
    if unknown := set(options.workloads).difference(*known):
        parser.error(f"unknown workloads: {sorted(unknown)}")
    print(describe_machine(), f"; seed {options.seed}", sep="")
    for group, name in (own for wanted in options.workloads for own in known if wanted in own):
        workload = sets[group][name]
        workload = workload._replace(layout=options.layout or workload.layout)
        run = {"set": group, "name": name} | measure(workload, options)
        ratios = [f"{title} {ratio_cell(run, task)}" for task, title in TASKS.items()]
        print(name, run["model"], f"{run['riata']['path']['seconds']:.3g} s", *ratios, sep="; ")
        if options.results:
            print(json.dumps(run), file=options.results, flush=True)


if __name__ == "__main__":
    main()
