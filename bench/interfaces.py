"""Times every way in, on a small and a large problem, and how time and memory grow with size."""

import argparse
import io
import subprocess
import sys
import timeit

import numpy as np
import pandas as pd
import polars as pl
from measure import REPEAT_FOR, describe_machine, print_header, print_row, time_python
from sklearn.utils.validation import check_X_y
from threadpoolctl import threadpool_limits
from workloads import Workload, make

import riata
from riata.sklearn import ElasticNetRegressor, ElasticNetRegressorCV

SIZES = [(300, 20), (1_000_000, 50)]
GROWTH = {
    "rows": (Workload("gaussian", 100_000, 200, "ar", 0.5), {"n": 1_000_000}),
    "rows, logistic": (Workload("binomial", 50_000, 100, "ar", 0.5), {"n": 500_000}),
    "rows, Cox": (Workload("cox", 10_000, 100, "ar", 0.5), {"n": 100_000}),
    "columns": (Workload("gaussian", 500, 50_000, "ar", 0.5), {"p": 500_000}),
    "columns, logistic": (Workload("binomial", 500, 20_000, "ar", 0.5), {"p": 200_000}),
    "non-zeros": (Workload("gaussian", 10_000, 50_000, "sparse", 0.002), {"rho": 0.02}),
    "sparse columns": (Workload("binomial", 10_000, 50_000, "sparse", 0.002), {"p": 500_000}),
}


def calls(n: int, p: int) -> dict:
    X, y = make(Workload("gaussian", n, p, "ar", 0.5), 0)
    one, rows, classes = {"n_threads": 1}, np.ascontiguousarray(X), y > 0
    frame = pd.DataFrame(X).add_prefix("x").assign(y=y)
    columns, polars, line = frame.drop(columns="y"), pl.from_pandas(frame), frame[:1]
    cv, by_formula = riata.cv_path(X, y, **one), riata.cv_path("y ~ .", frame, **one)
    model, from_formula, file = cv.at("min"), by_formula.at("min"), io.BytesIO()
    logistic = riata.fit_path(X, classes, family="binomial", **one)
    methods = {"a": riata.fit_glm, "b": riata.cv_path}
    riata.save(by_formula, file)
    return {
        "One read of X": lambda: y @ X,
        "`fit_path`, array": lambda: riata.fit_path(X, y, **one),
        "`fit_path`, C order": lambda: riata.fit_path(rows, y, **one),
        "`fit_path`, pandas": lambda: riata.fit_path(columns, y, **one),
        "`fit_path`, polars": lambda: riata.fit_path(polars, "y", **one),
        "`fit_path`, formula": lambda: riata.fit_path("y ~ .", frame, **one),
        "`fit_path`, one λ": lambda: riata.fit_path(X, y, lambdas=0.01, **one).at(0.01),
        "`ElasticNetRegressor`": lambda: ElasticNetRegressor(**one).fit(X, y),
        "`cv_path`, 5 folds": lambda: riata.cv_path(X, y, folds=5, **one),
        "`ElasticNetRegressorCV`": lambda: ElasticNetRegressorCV(**one).fit(X, y),
        "scikit-learn's `check_X_y`": lambda: check_X_y(X, y),
        "`fit_glm`": lambda: riata.fit_glm(X, y),
        "`fit_glm`, logistic": lambda: riata.fit_glm(X, classes, family="binomial"),
        "`at` off the grid": lambda: cv.at(0.0123),
        "`at` off the grid, logistic": lambda: logistic.at(0.0123),
        "`predict`, one row": lambda: model.predict(X[:1]),
        "`predict`, one row of a frame": lambda: from_formula.predict(line),
        "`predict`, all rows": lambda: model.predict(X),
        "`predict`, all rows in C order": lambda: model.predict(rows),
        "`predict`, all rows of a frame": lambda: from_formula.predict(frame),
        "`assess`": lambda: riata.assess(model, X, y),
        "`compare`, two methods on a split": lambda: riata.compare(methods, X, y, test=0.3),
        "`save`": lambda: riata.save(by_formula, io.BytesIO()),
        "`load`": lambda: riata.load(file),
    }


def milliseconds(call) -> str:
    times, stop = [], timeit.default_timer() + REPEAT_FOR
    while not times or timeit.default_timer() < stop:
        times.append(timeit.timeit(call, number=1))
    return np.format_float_positional(1000 * min(times), 3, fractional=False, trim="-")


def import_time(modules: str) -> float:
    code = f"from time import time; start = time(); import {modules}; print(time() - start)"
    return min(float(subprocess.check_output([sys.executable, "-c", code])) for _ in range(5))


def path_side(workload: Workload):
    X, y = make(workload, 0)
    return lambda: riata.fit_path(X, y, family=workload.family, n_threads=1), lambda path: None


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--only", choices=["calls", "growth"])
    only = parser.parse_args().only
    print(describe_machine())
    threadpool_limits(1)
    if only != "calls":  # First, since it forks, and polars starts threads.
        print_header("Ten times the", "From", "Time", "Memory")
        for name, (workload, larger) in GROWTH.items():
            small, large = (
                time_python(path_side, own, cores=1, cap=600)
                for own in (workload, workload._replace(**larger))
            )
            growth = large.seconds / small.seconds, large.megabytes / small.megabytes
            print_row(name, workload, *(f"{ratio:.1f}x" for ratio in growth))
    if only != "growth":
        print_header("Milliseconds, one core", *(f"{n:,} × {p}" for n, p in SIZES))
        problems = [calls(*size) for size in SIZES]
        for name in problems[0]:
            print_row(name, *(milliseconds(own[name]) for own in problems))
        ours, needed = map(import_time, ["riata", "scipy.linalg, scipy.sparse, scipy.special"])
        print(f"\nThe import takes {ours:.2f} s, of which SciPy's takes {needed:.2f} s.")


if __name__ == "__main__":
    main()
