"""Times every way in, on a small and a large problem."""

import argparse
import io
import subprocess
import sys
import timeit

import numpy as np
import pandas as pd
import polars as pl
from measure import REPEAT_FOR, describe_machine
from sklearn.utils.validation import check_X_y
from tables import Table
from threadpoolctl import threadpool_limits
from workloads import Workload, make

import riata
from riata.sklearn import ElasticNetRegressor, ElasticNetRegressorCV

SIZES = [(300, 20), (1_000_000, 50)]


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


def main() -> None:
    argparse.ArgumentParser(description=__doc__).parse_args()
    print(describe_machine())
    threadpool_limits(1)
    table = Table("calls", "Milliseconds, one core", *(f"{n:,} × {p}" for n, p in SIZES))
    problems = [calls(*size) for size in SIZES]
    for name in problems[0]:
        table.add(name, *(milliseconds(own[name]) for own in problems))
    ours, needed = map(import_time, ["riata", "scipy.linalg, scipy.sparse, scipy.special"])
    print(f"\nThe import takes {ours:.2f} s, of which SciPy's takes {needed:.2f} s.")


if __name__ == "__main__":
    main()
