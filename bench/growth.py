"""Shows how time and memory grow with each size, and that no choice of method makes a cliff."""

import argparse

import numpy as np
from measure import describe_machine, time_python
from tables import Table
from workloads import Workload, make

import riata

GROWTH = {
    "rows": (Workload("gaussian", 100_000, 200, "ar", 0.5), {"n": 1_000_000}),
    "rows, logistic": (Workload("binomial", 50_000, 100, "ar", 0.5), {"n": 500_000}),
    "rows, Cox": (Workload("cox", 10_000, 100, "ar", 0.5), {"n": 100_000}),
    "columns": (Workload("gaussian", 500, 50_000, "ar", 0.5), {"p": 500_000}),
    "columns, logistic": (Workload("binomial", 500, 20_000, "ar", 0.5), {"p": 200_000}),
    "non-zeros": (Workload("gaussian", 10_000, 50_000, "sparse", 0.002), {"rho": 0.02}),
    "sparse columns": (Workload("binomial", 10_000, 50_000, "sparse", 0.002), {"p": 500_000}),
    "levels": (Workload("binomial", 200_000, 1_000, "factors", 0), {"p": 10_000}),
    "classes": (Workload("multinomial", 5_000, 100, "ar", 0.5), {"n_outputs": 40}),
    "classes, sparse": (Workload("multinomial", 5_000, 10_000, "text", 0.003), {"n_outputs": 40}),
    "responses": (Workload("mgaussian", 3_000, 200, "ar", 0.5), {"n_outputs": 40}),
}


def side(workload: Workload, task: str = "path", edit=None, **options):
    X, y = make(workload, 0)
    X = X if edit is None else edit(X)
    options = {"family": workload.family.replace("mgaussian", "gaussian"), "n_threads": 1} | options
    fit = riata.fit_path if task == "path" else riata.cv_path
    return lambda: fit(X, y, l1_ratio=workload.l1_ratio, **options), lambda result: None


def with_copies(X: np.ndarray) -> np.ndarray:
    return np.asfortranarray(np.tile(X[:, : X.shape[1] // 2], 2))


def neighbours():
    """Pairs of problems that should take about as long, though a choice may fall between them."""
    square = Workload("gaussian", 2_000, 2_000, "ar", 0.5)
    on_one_grid = "cv", None, {"lambda_min_ratio": 0.01}  # The default grid changes at n = p.
    fewer = square._replace(n=1_999)
    yield "CV with n = p, and one row fewer", (square, *on_one_grid), (fewer, *on_one_grid)
    levels = Workload("binomial", 30_000, 2_200, "factors", 0)
    terms = {"groups": np.searchsorted([2_000, 2_100], np.arange(2_200), "right")}
    yield "Factors as groups, and by columns", (levels, "path", None, terms), (levels,)
    responses = Workload("mgaussian", 100, 1_400, "ar", 0.5, n_outputs=3)
    yield "Responses on copied columns, and not", (responses, "path", with_copies), (responses,)
    text = Workload("multinomial", 3_000, 6_000, "text", 0.004)
    below, above = (text._replace(l1_ratio=ratio) for ratio in (0.049, 0.051))
    yield "Classes moved together, and apart", (below,), (above,)
    grouped = {"family": riata.families.Multinomial(grouped=True)}
    yield "Grouped classes, and not", (text, "path", None, grouped), (text,)
    dummies = Workload("binomial", 5_000, 300, "factors", 0)
    yield "Dummies held dense, and sparse", (dummies, "path", lambda X: X.toarray()), (dummies,)


def timed(workload: Workload, task: str = "path", edit=None, options=None):
    return time_python(lambda: side(workload, task, edit, **options or {}), cores=1, cap=600)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--only", choices=["growth", "cliffs"])
    only = parser.parse_args().only
    print(describe_machine())
    if only != "cliffs":
        table = Table("growth", "Ten times the", "From", "Time", "Memory")
        for name, (workload, larger) in GROWTH.items():
            small, large = timed(workload), timed(workload._replace(**larger))
            growth = large.seconds / small.seconds, large.megabytes / small.megabytes
            table.add(name, workload, *(f"{ratio:.1f}x" for ratio in growth))
    if only != "growth":
        headings = "First (s)", "Second (s)", "First (MB)", "Second (MB)"
        table = Table("cliffs", "Neighbours", *headings)
        for name, *pair in neighbours():
            both = [timed(*arguments) for arguments in pair]
            seconds = (f"{own.seconds:.2g}" for own in both)
            table.add(name, *seconds, *(f"{own.megabytes:.0f}" for own in both))


if __name__ == "__main__":
    main()
