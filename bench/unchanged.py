"""Shows that a change to the code leaves the solver's work and answers as they were.

    python bench/unchanged.py record before.npz     # with the old code installed
    python bench/unchanged.py compare before.npz    # with the new

It fits the benchmark's workloads on one thread, with a few small problems for the routes that they
do not take. `compare` fails if any count differs, or any coefficient by more than rounding error.
"""

import argparse
import json
import sys
import warnings
from collections.abc import Iterator
from typing import Any

import numpy as np
from workloads import SMALL, WORKLOADS, Workload, fresh, make_problem

import riata

ROUNDING = 1e-9  # As a share of the largest coefficient.
LARGEST_FRESH = 2e6  # Rows times columns. Larger ones take minutes and add no route.
LARGEST_CV = 5e4


def problems() -> Iterator[tuple[str, Any, Any, dict[str, Any]]]:
    drawn = {name: own for name, own in fresh(2, 40).items() if own.n * own.p < LARGEST_FRESH}
    for name, workload in (WORKLOADS | SMALL | drawn).items():
        yield name, *_arguments(workload)
    options: list[dict[str, Any]] = [
        {"relax": True},
        {"groups": np.arange(300) // 5},
        {"groups": np.arange(300) // 3, "l1_ratio": 0.5, "adaptive": True},
        {"l1_ratio": 0},
        {"lower": -0.01, "upper": 0.05, "penalty_factor": np.arange(300) / 100},
        {"lambdas": [0.002], "intercept": False},
    ]
    for family in ("gaussian", "binomial", "multinomial", "cox"):
        for design, rho in (("ar", 0.7), ("sparse", 0.05)):
            X, y, common = _arguments(Workload(family, 150, 300, design, rho))
            for number, own in enumerate(options):
                is_grouped = family == "multinomial" and "groups" in own
                named = {"family": riata.families.Multinomial(grouped=True)} if is_grouped else {}
                yield f"{family} {design} {number}", X, y, common | own | named


def _arguments(workload: Workload) -> tuple[Any, Any, dict[str, Any]]:
    X, y, weights = make_problem(workload, 2)
    family = "gaussian" if workload.family == "mgaussian" else workload.family
    options = {"family": family, "l1_ratio": workload.l1_ratio, "relax": workload.relax}
    return X, y, options | {"weights": weights, "n_threads": 1}


def results() -> Iterator[tuple[str, str, np.ndarray]]:
    """Each fit's name, its counts as text, and its numbers."""
    for name, X, y, options in problems():
        path = riata.fit_path(X, y, **options)
        fits = [path] if path.relaxed is None else [path, path.relaxed]
        numbers = np.concatenate([own.coefs[::-7].ravel() for own in fits])
        yield name, json.dumps(vars(path.work), sort_keys=True), numbers
        if X.shape[0] * X.shape[1] < LARGEST_CV:
            cv = riata.cv_path(X, y, folds=3, **options)
            yield f"{name}, CV", json.dumps(vars(cv.work), sort_keys=True), cv.mean


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("action", choices=["record", "compare"])
    parser.add_argument("file")
    arguments = parser.parse_args()
    warnings.simplefilter("ignore")
    if arguments.action == "record":
        arrays: dict[str, Any] = {}
        for name, counts, numbers in results():
            arrays |= {f"{name}: counts": counts, f"{name}: numbers": numbers}
        np.savez_compressed(arguments.file, **arrays)
        return
    before, n_fits, n_changed, n_identical = np.load(arguments.file), 0, 0, 0
    for name, counts, numbers in results():
        old_counts, old = str(before[f"{name}: counts"]), before[f"{name}: numbers"]
        is_close = old.shape == numbers.shape and np.allclose(
            numbers, old, rtol=0, atol=ROUNDING * np.abs(old).max()
        )
        n_fits += 1
        n_identical += np.array_equal(numbers, old)
        if counts != old_counts or not is_close:
            n_changed += 1
            print(f"{name}: the numbers {'agree' if is_close else 'differ'}")
            print(f"  was {old_counts}\n  now {counts}")
    print(f"Of {n_fits} fits, {n_changed} changed, and {n_identical} agree to the last bit.")
    sys.exit(n_changed > 0)


if __name__ == "__main__":
    main()
