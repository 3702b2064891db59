"""Times `fit_ridge` beside MASS::lm.ridge with select, and `rigorous_lasso` beside hdmpy.

Needs Rscript on the PATH, and hdmpy. One core.
"""

import argparse
import warnings

import numpy as np
from measure import describe_machine, time_python, time_r
from tables import Table
from workloads import Workload, make

import riata

# n, p and the number of penalties. The first two are the shapes of textbook analyses.
RIDGE = [
    (263, 19, 2001),
    (100, 3, 50_001),
    (100, 10, 100),
    (1_000, 50, 100),
    (20_000, 300, 100),
    (300, 5_000, 100),
]
RIGOROUS = [(100, 60), (2_000, 100), (500, 2_000), (50_000, 200)]


def data(n: int, p: int, seed: int):
    return make(Workload("gaussian", n, p, "ar", 0.5), seed)


def ridge_side(n: int, p: int, lambdas: np.ndarray, seed: int, choice: str):
    X, y = data(n, p, seed)

    def call():
        ridge = riata.fit_ridge(X, y, lambdas=lambdas, n_threads=1)
        return ridge, getattr(ridge, choice)

    return call, lambda result: result[0].coefs[-1]


def rigorous_side(library: str, n: int, p: int, seed: int):
    X, y = data(n, p, seed)
    if library == "riata":
        return lambda: riata.rigorous_lasso(X, y, n_threads=1), lambda model: model.coef
    import hdmpy

    warnings.simplefilter("ignore")
    return lambda: hdmpy.rlasso(X, y), lambda fit: np.ravel(fit.est["beta"])


def gap(ours: np.ndarray, theirs: np.ndarray) -> str:
    return f"{np.abs(ours - theirs).max() / (np.abs(theirs).max() or 1):.0e}"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--cap", type=float, default=60, help="seconds for hdmpy")
    options = parser.parse_args()
    seed = options.seed
    print(describe_machine())
    table = Table(
        "ridge",
        "Ridge: n × p, penalties",
        "riata (s)",
        "lm.ridge",
        "Reading loocv too",
        "Coefficients differ by",
    )
    for n, p, size in RIDGE:
        (X, y), lambdas = data(n, p, seed), np.linspace(0.01, 20, size)
        ours, with_loocv = (
            time_python(ridge_side, n, p, lambdas, seed, choice, cores=1, cap=600)
            for choice in ("lambda_gcv", "lambda_loocv")
        )
        call = "{fit <- MASS::lm.ridge(y ~ x, lambda=lambdas); MASS::select(fit); fit}"
        output = "coef(result)[length(lambdas), -1]"
        theirs = time_r(call, output, setup="sink(nullfile())", x=X, y=y, lambdas=lambdas)
        ratios = [f"{theirs.seconds / side.seconds:.1f}x" for side in (ours, with_loocv)]
        table.add(
            f"{n:,} × {p:,}, {size:,}",
            f"{ours.seconds:.3g}",
            *ratios,
            gap(ours.output, theirs.output),
        )
    table = Table(
        "rigorous", "Rigorous lasso: n × p", "riata (s)", "hdmpy", "Coefficients differ by"
    )
    for n, p in RIGOROUS:
        ours, theirs = (
            time_python(rigorous_side, library, n, p, seed, cores=1, cap=options.cap)
            for library in ("riata", "hdmpy")
        )
        cells = [f"over {options.cap / ours.seconds:.0f}x", "-"]
        if theirs is not None:
            cells = [f"{theirs.seconds / ours.seconds:.1f}x", gap(ours.output, theirs.output)]
        table.add(f"{n:,} × {p:,}", f"{ours.seconds:.3g}", *cells)


if __name__ == "__main__":
    main()
