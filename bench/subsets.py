"""Times subset and stepwise searches beside leaps and MASS. Needs Rscript on the PATH.

No peer finishes most of the exact searches, so they are measured against Y: leaps's time for every
size of 40 columns. PSID runs if RIATA_REFERENCE names a folder that holds data/psid.csv.
"""

import argparse
import os
from pathlib import Path

import numpy as np
from measure import describe_machine, time_python, time_r
from tables import Table
from workloads import make_design

import riata


def autoregressive(seed: int, n: int, p: int, binary: bool = False):
    """Ten evenly spaced coefficients of 1, and as much noise as signal."""
    rng = np.random.default_rng(seed)
    X = make_design(rng, n, p, "ar", 0.8)
    signal = X[:, np.linspace(0, p - 1, 10).round().astype(int)].sum(axis=1)
    if binary:
        return X, (signal / signal.std() + rng.logistic(size=n) > 0).astype(float)
    return X, signal + signal.std() * rng.standard_normal(n)


def diabetes(seed: int):
    from sklearn.datasets import load_diabetes

    X, y = load_diabetes(return_X_y=True)
    products = [X[:, i] * X[:, j] for i in range(10) for j in range(i, 10) if (i, j) != (1, 1)]
    return np.column_stack([X, *products]), y


def psid(seed: int):
    import pandas as pd

    table = pd.read_csv(Path(os.environ["RIATA_REFERENCE"], "data", "psid.csv"))
    factors = [
        "DEGREEW",
        "FEDUCH",
        "GRADHS",
        "GRADHSW",
        "MARRIED",
        "MEDUCH",
        "SEX",
        "STATE",
        "DEGREE",
    ]
    others = ["WAGE", "GRADCOLL", "GRADCOLLW", "test", "fold"]
    X = pd.get_dummies(table.drop(columns=others), columns=factors, drop_first=True)
    return X[table.test == 0].to_numpy(float), table.WAGE[table.test == 0].to_numpy()


EXACT = {
    "AR 40, every size": ((autoregressive, 1000, 40), "best_subsets", {}),
    "AR 60, every size": ((autoregressive, 1000, 60), "best_subsets", {}),
    "AR 100, every size": ((autoregressive, 1000, 100), "best_subsets", {}),
    "Diabetes (64), best BIC": ((diabetes,), "best_model", {}),
    "Diabetes, every size": ((diabetes,), "best_subsets", {}),
    "PSID (101), best BIC": ((psid,), "best_model", {}),
    "PSID, sizes up to 40": ((psid,), "best_subsets", {"max_size": 40}),
    "Logistic, 2,000 x 30, best BIC": (
        (autoregressive, 2000, 30, True),
        "best_model",
        {"family": "binomial"},
    ),
}

REGSUBSETS = "leaps::regsubsets(x, y, nvmax=ncol(x), method='{}', really.big=TRUE)"
STEP_AIC = "MASS::stepAIC({}(y ~ ., data=d{}), direction='both', trace=0)"
GREEDY = {
    f"{method.capitalize()}, 5,000 x 500": (
        ((autoregressive, 5000, 500), "best_subsets", {"method": method}),
        (REGSUBSETS.format(method), "result$ress[101]"),
    )
    for method in ("forward", "backward")
} | {
    "Stepwise linear, 5,000 x 50": (
        ((autoregressive, 5000, 50), "stepwise", {}),
        (STEP_AIC.format("lm", ""), "deviance(result)"),
    ),
    "Stepwise logistic, 5,000 x 50": (
        ((autoregressive, 5000, 50, True), "stepwise", {"family": "binomial"}),
        (STEP_AIC.format("glm", ", family=binomial"), "deviance(result)"),
    ),
}


def riata_side(data: tuple, function: str, options: dict, seed: int):
    X, y = data[0](seed, *data[1:])

    def summarise(result) -> tuple[bool, float]:
        loss = result.rss[:100][-1] if function == "best_subsets" else result.deviance
        return bool(getattr(result, "proven", False)), loss

    return lambda: getattr(riata, function)(X, y, **options), summarise


def time_exact(seed: int, cores: list[int]) -> None:
    X, y = autoregressive(seed, 1000, 40)
    unit = time_r(REGSUBSETS.format("exhaustive"), "0", x=X, y=y).seconds
    print(f"Y = {unit:.3g} s")
    others = [f"Gain on {count} cores" for count in cores[1:]]
    table = Table(
        "exact", "Exact search", f"riata (s), {cores[0]} core(s)", "Y / time", *others, "Proven"
    )
    for name, (data, function, options) in EXACT.items():
        if data[0] is psid and "RIATA_REFERENCE" not in os.environ:
            continue
        first, *rest = (
            time_python(
                riata_side, data, function, options | {"n_threads": k}, seed, cores=k, cap=600
            )
            for k in cores
        )
        gains = [f"{first.seconds / other.seconds:.1f}x" for other in rest]
        table.add(
            name, f"{first.seconds:.3g}", f"{unit / first.seconds:.3g}", *gains, first.output[0]
        )


def time_greedy(seed: int) -> None:
    table = Table("greedy", "Greedy search, 1 core", "riata (s)", "R", "Loss: riata / R")
    for name, (job, (call, output)) in GREEDY.items():
        X, y = job[0][0](seed, *job[0][1:])
        ours = time_python(riata_side, *job, seed, cores=1, cap=600)
        theirs = time_r(call, output, setup="d <- data.frame(y, x)", x=X, y=y)
        losses = f"{ours.output[1]:.8g} / {theirs.output[0]:.8g}"
        table.add(name, f"{ours.seconds:.3g}", f"{theirs.seconds / ours.seconds:.1f}x", losses)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--cores", nargs="+", type=int, default=[1, 2])
    parser.add_argument("--only", choices=["exact", "greedy"])
    options = parser.parse_args()
    print(describe_machine(), f"; seed {options.seed}", sep="")
    if options.only != "greedy":
        time_exact(options.seed, options.cores)
    if options.only != "exact":
        time_greedy(options.seed)


if __name__ == "__main__":
    main()
