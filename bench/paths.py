"""Times paths and 10-fold cross-validation beside glmnet and scikit-learn, each at its defaults.

Needs Rscript on the PATH, with glmnet and doParallel. Ratios are the peer's time over riata's.
"""

import argparse
import warnings
from statistics import geometric_mean

import numpy as np
from measure import (
    Timing,
    all_cores,
    describe_machine,
    print_header,
    print_row,
    time_python,
    time_r,
)
from scipy import sparse
from workloads import WORKLOADS, Workload, column_moments, kkt, make

import riata


def fold_labels(n: int) -> np.ndarray:
    return np.arange(n) % 10 + 1


def riata_side(workload: Workload, seed: int, task: str, cores: int, order: str):
    X, y = make(workload, seed)
    X = X if sparse.issparse(X) else np.asarray(X, order=order)
    options = {"family": workload.family.replace("mgaussian", "gaussian"), "n_threads": cores}
    options |= {"l1_ratio": workload.l1_ratio, "relax": workload.relax}

    def call() -> riata.Path:
        if task == "path":
            return riata.fit_path(X, y, **options)
        return riata.cv_path(X, y, folds=fold_labels(len(y)), **options).path

    return call, lambda path: (path.lambdas, path.intercepts, path.coefs)


def glmnet_side(X, y, workload: Workload, task: str, cores: int) -> Timing:
    family = "Gamma('log')" if workload.family == "gamma" else repr(workload.family)
    response = "survival::Surv(y[, 1], y[, 2])" if workload.family == "cox" else "y"
    arguments = (
        f"x, {response}, family={family}, alpha={workload.l1_ratio}"
        + ", relax=TRUE" * workload.relax
    )
    setup, call = "suppressMessages(library(glmnet))", f"glmnet({arguments})"
    if task == "cv":
        call = f"cv.glmnet({arguments}, foldid=folds, parallel={int(cores > 1)} > 0)$glmnet.fit"
        setup += f"; doParallel::registerDoParallel(cores={cores})"
    output = (
        "{beta <- do.call(rbind, lapply(c(result$beta), as.matrix)); "
        "rbind(result$lambda, if (is.null(result$a0)) 0 else result$a0, beta)}"
    )
    timing = time_r(call, output, setup=setup, x=X, y=y, folds=fold_labels(len(y)))
    outputs = 4 if workload.family in ("multinomial", "mgaussian") else 1
    # The first point of a ridge path holds the fit at lambda = infinity.
    rows = timing.output.reshape(-1, 1 + outputs * (workload.p + 1))[int(workload.l1_ratio == 0) :]
    return timing._replace(output=(rows[:, 0], rows[:, 1 : 1 + outputs], rows[:, 1 + outputs :]))


def sklearn_path(X, y, workload: Workload, lambdas: np.ndarray):
    """The same problem in scikit-learn's terms, by its quickest warm-started route."""
    from sklearn.linear_model import ElasticNet, LogisticRegression, Ridge, enet_path

    mean, sd = column_moments(X)
    sd, is_sparse = np.where(sd > 0, sd, 1), sparse.issparse(X)
    Z = (X @ sparse.diags_array(1 / sd)).tocsc() if is_sparse else (X - mean) / sd
    ratio, fits = workload.l1_ratio, []
    if workload.family == "binomial":
        model = LogisticRegression(l1_ratio=ratio, solver="saga", warm_start=True)
        Z = Z.tocsr() if is_sparse else np.ascontiguousarray(Z)
        for lam in lambdas:
            model.set_params(C=1 / (len(y) * lam)).fit(Z, y)
            fits.append(np.r_[model.intercept_, model.coef_[0]])
    else:
        unit = y.std()
        scaled, alphas = (y - y.mean()) / unit, lambdas / unit
        if ratio == 0:
            targets = np.tile(scaled[:, None], len(alphas))
            fits = np.c_[0 * alphas, Ridge(len(y) * alphas, solver="svd").fit(Z, targets).coef_]
        elif is_sparse:
            model = ElasticNet(l1_ratio=ratio, warm_start=True)
            for alpha in alphas:
                model.set_params(alpha=alpha).fit(Z, scaled)
                fits.append(np.r_[model.intercept_, model.coef_])
        else:
            fits = np.c_[0 * alphas, enet_path(Z, scaled, l1_ratio=ratio, alphas=alphas)[1].T]
        fits = np.array(fits) * unit
        fits[:, 0] += y.mean()
    intercepts, coefs = np.array(fits)[:, 0], np.array(fits)[:, 1:] / sd
    return lambdas, intercepts - (0 if is_sparse else coefs @ mean), coefs


def sklearn_side(workload: Workload, seed: int, task: str, cores: int, lambdas: np.ndarray):
    from concurrent.futures import ThreadPoolExecutor

    import sklearn.linear_model  # noqa: F401  (Its import is not to be timed.)
    from threadpoolctl import threadpool_limits

    X, y = make(workload, seed)
    warnings.simplefilter("ignore")

    def held_out_predictions(fold: int) -> np.ndarray:
        test = fold_labels(len(y)) == fold
        _, intercepts, coefs = sklearn_path(X[~test], y[~test], workload, lambdas)
        return X[test] @ coefs.T + intercepts

    def call():
        if task == "cv":
            with threadpool_limits(1), ThreadPoolExecutor(cores) as pool:
                list(pool.map(held_out_predictions, range(1, 11)))
        return sklearn_path(X, y, workload, lambdas)

    return call, lambda path: path


def compare(name: str, task: str, cores: int, options: argparse.Namespace) -> float | None:
    workload, seed = WORKLOADS[name], options.seed
    X, y = make(workload, seed)
    ours = time_python(riata_side, workload, seed, task, cores, options.order, cores=cores, cap=600)
    sides = {"riata": ours}
    if "glmnet" in options.peers:
        sides["glmnet"] = glmnet_side(X, y, workload, task, cores)
    if "sklearn" in options.peers:
        sides["sklearn"] = None
    in_sklearn = workload.family in ("gaussian", "binomial") and not workload.relax
    if "sklearn" in options.peers and in_sklearn:
        arguments = workload, seed, task, cores, ours.output[0]
        sides["sklearn"] = time_python(sklearn_side, *arguments, cores=cores, cap=options.cap)
    late = f"over {options.cap / ours.seconds:.1f}x" if in_sklearn else "-"
    print_row(
        name,
        task,
        f"{ours.seconds:.3g}",
        *(f"{s.seconds / ours.seconds:.1f}x" if s else late for s in list(sides.values())[1:]),
        " / ".join(f"{kkt(X, y, workload, *s.output):.0e}" if s else "-" for s in sides.values()),
        " / ".join(f"{side.megabytes:.0f}" if side else "-" for side in sides.values()),
    )
    return sides["glmnet"].seconds / ours.seconds if "glmnet" in sides else None


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("workloads", nargs="*", help=f"any of: {' '.join(WORKLOADS)}")
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--tasks", nargs="+", choices=["path", "cv"], default=["path", "cv"])
    parser.add_argument("--cores", nargs="+", type=int, default=sorted({1, all_cores()}))
    peers = ["glmnet", "sklearn"]
    parser.add_argument("--peers", nargs="*", choices=peers, default=peers)
    parser.add_argument("--order", choices="FC", default="F", help="of the array that riata gets")
    parser.add_argument("--cap", type=float, default=20, help="seconds for scikit-learn")
    options = parser.parse_args()
    if unknown := set(options.workloads) - set(WORKLOADS):
        parser.error(f"unknown workloads: {sorted(unknown)}")
    peers = [peer for peer in peers if peer in options.peers]
    print(describe_machine(), f"; seed {options.seed}", sep="")
    for cores in options.cores:
        sides = " / ".join(["riata", *peers])
        print_header(
            f"{cores} core(s)", "Task", "riata (s)", *peers, f"KKT: {sides}", f"Peak MB: {sides}"
        )
        names = options.workloads or WORKLOADS
        ratios = [compare(name, task, cores, options) for name in names for task in options.tasks]
        if "glmnet" in peers:
            print(f"\nGeometric mean beside glmnet: {geometric_mean(ratios):.1f}x")


if __name__ == "__main__":
    main()
