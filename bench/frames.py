"""Times the way from a data frame to a Gaussian cross-validation, beside R's, on one core.

The frame has 10 numeric columns and 10 factors. Needs Rscript on the PATH, with glmnet.
"""

import argparse

import numpy as np
from measure import describe_machine, time_python, time_r
from tables import Table

import riata


def make(n: int, seed: int) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    rng = np.random.default_rng(seed)
    numbers, codes = rng.standard_normal((n, 10)), rng.integers(0, np.arange(3, 23, 2), (n, 10))
    effects = rng.standard_normal((2, 21))
    signal = numbers[:, :5].sum(axis=1) + effects[0, codes[:, 2]] + effects[1, codes[:, 8]]
    return numbers, codes, signal + 2 * rng.standard_normal(n)


def riata_side(n: int, seed: int, library: str):
    import formulaic  # noqa: F401  (Its import is not to be timed.)

    numbers, codes, y = make(n, seed)
    labels = np.array([f"level {code:02}" for code in range(21)], object)
    columns = {f"x{j}": numbers[:, j] for j in range(10)} | {"y": y}
    columns |= {f"f{j}": labels[codes[:, j]].tolist() for j in range(10)}
    frame, folds = __import__(library).DataFrame(columns), np.arange(n) % 10
    return lambda: riata.cv_path("y ~ .", frame, folds=folds, n_threads=1), lambda cv: cv.mean.min()


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rows", type=int, nargs="+", default=[1_000, 1_000_000])
    parser.add_argument("--seed", type=int, default=0)
    options = parser.parse_args()
    print(describe_machine(), f"; seed {options.seed}", sep="")
    table = Table(
        "frames", "Rows", "Text columns in", "riata (s)", "R", "Best MSE: riata / R", "Peak MB"
    )
    for n in options.rows:
        numbers, codes, y = make(n, options.seed)
        theirs = time_r(
            "cv.glmnet(model.matrix(y ~ ., d)[, -1], d$y, foldid=folds)",
            "min(result$cvm)",
            setup="suppressMessages(library(glmnet)); "
            "d <- data.frame(y, x=numbers, f=lapply(as.data.frame(codes), factor))",
            numbers=numbers,
            codes=codes,
            y=y,
            folds=np.arange(n) % 10 + 1,
        )
        for library in ("pandas", "polars"):
            ours = time_python(riata_side, n, options.seed, library, cores=1, cap=600)
            table.add(
                n,
                library,
                f"{ours.seconds:.3g}",
                f"{theirs.seconds / ours.seconds:.1f}x",
                f"{ours.output:.4f} / {theirs.output[0]:.4f}",
                f"{ours.megabytes:.0f} / {theirs.megabytes:.0f}",
            )


if __name__ == "__main__":
    main()
