"""Makes the tables and the chart of paths and cross-validation, from what `paths.py` measured."""

import argparse
import json
import os
import textwrap
from statistics import geometric_mean

import matplotlib.pyplot as plt
import numpy as np
from tables import ROOT, Table

TITLES = {
    "real": "Real, tuned on",
    "nested": "Real, with nested factors",
    "untuned": "Real, not tuned on",
    "small": "Real, small and dense",
    "table": "Synthetic, tuned on",
    "fresh": "Synthetic, of random shapes",
}
TASKS = {"path": "Path", "cv": "CV"}


def ratio(run: dict, task: str, peer: str = "glmnet") -> float | None:
    """A peer that was stopped counts at the time at which it was."""
    theirs = run.get(peer, {}).get(task)
    return theirs and theirs["seconds"] / run["riata"][task]["seconds"]


def times(value: float | None) -> str:
    return "" if value is None else f"{value:.0f}x" if value >= 9.95 else f"{value:.2g}x"


def ratio_cell(run: dict, task: str, peer: str = "glmnet") -> str:
    is_stopped = run.get(peer, {}).get(task, {}).get("stopped", False)
    return "over " * is_stopped + times(ratio(run, task, peer))


def summarise(sets: dict[str, list[dict]]) -> None:
    headings = [f"{name}: {what}" for name in TASKS.values() for what in ("mean", "weakest")]
    table = Table("summary", "Workloads", "How many", *headings)
    for name, runs in sets.items():
        cells = []
        for task in TASKS:
            ratios = [found for run in runs if (found := ratio(run, task))]
            cells += [times(geometric_mean(ratios)), times(min(ratios))] if ratios else ["", ""]
        table.add(TITLES[name], len(runs), *cells)


def tabulate(name: str, runs: list[dict]) -> None:
    headings = ["Workload", "Model", "n × p", "riata (s)", *TASKS.values()]
    table = Table(name, *headings, "riata's KKT", "glmnet's KKT", "CV's memory (MB)", "X (MB)")
    for run in sorted(runs, key=lambda run: ratio(run, "path") or np.inf):
        ours, theirs = run["riata"], run.get("glmnet", {}).get("path", {})
        length = theirs.get("length", np.inf)
        note = f" (glmnet ended at λ {length})" * (length < ours["path"]["length"] - 5)
        if (longer := run.get("longer cv")) and (on_grid := ratio(run, "cv")):
            by_default = times(on_grid * ours["cv"]["seconds"] / longer["seconds"])
            note += f" (CV to λ {longer['length']}: {by_default})"
        table.add(
            run["name"] + note,
            run["model"],
            "{:,} × {:,}".format(*run["shape"]),
            f"{ours['path']['seconds']:.2g}",
            *(ratio_cell(run, task) for task in TASKS),
            f"{ours['path']['kkt']:.0e}",
            f"{theirs['kkt']:.0e}" if "kkt" in theirs else "",
            f"{ours['cv']['megabytes']:.0f}" if "cv" in ours else "",
            f"{run['megabytes']:.2g}" if run["megabytes"] < 10 else f"{run['megabytes']:.0f}",
        )


def tabulate_peers(runs: list[dict]) -> None:
    table = Table("peers", "Workload", "Fastest other", *TASKS.values(), "Its KKT")
    for run in runs:
        if others := [peer for peer in run["peers"] if peer != "glmnet" and peer in run]:
            peer = min(others, key=lambda peer: ratio(run, "path", peer))
            path = run[peer]["path"]
            cells = [ratio_cell(run, task, peer) for task in TASKS]
            kkt = f"{path['kkt']:.0e}" if "kkt" in path else ""
            table.add(run["name"], ", ".join(others) if path["stopped"] else peer, *cells, kkt)


def tabulate_threads(runs: list[dict]) -> None:
    table = Table("threads", "Workload", *TASKS.values())
    for run in runs:
        gains = (ratio(run, task, "threads") for task in TASKS)
        table.add(run["name"], *(times(gain and 1 / gain) for gain in gains))


def draw(sets: dict[str, list[dict]]) -> None:
    figure, ax = plt.subplots(figsize=(9, 3.6), layout="constrained")
    start, middles = 0, []
    for runs in sets.values():
        ratios = np.array([[ratio(run, task) for task in TASKS] for run in runs], float)
        ratios = ratios[ratios[:, 0].argsort()]
        places = start + np.arange(len(ratios))
        handles = ax.plot(places, ratios[:, 0], "o", places, ratios[:, 1], "x", markersize=4)
        ax.set_prop_cycle(None)
        middles.append(places.mean())
        start += len(ratios) + 8
    ax.axhline(1, color="black", linewidth=0.8)
    ax.axhline(2, color="0.6", linewidth=0.8, linestyle="--")
    ax.set(yscale="log", ylabel="glmnet's time over riata's")
    ax.set_yticks(ticks := [0.5, 1, 2, 5, 20, 100], [f"{tick:g}x" for tick in ticks])
    ax.set_xticks(middles, [textwrap.fill(TITLES[name], 10) for name in sets])
    ax.legend(handles, ["Path", "10-fold CV"], loc="upper right")
    figure.savefig(ROOT / "docs" / "images" / "ratios.png", dpi=100)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("results", nargs="+", type=argparse.FileType())
    runs = [json.loads(line) for file in parser.parse_args().results for line in file]
    sets = {name: own for name in TITLES if (own := [run for run in runs if run["set"] == name])}
    summarise(sets)
    for name, own in sets.items():
        tabulate(name, own)
    if with_peers := [run for run in runs if set(run["peers"]) - {"glmnet"}]:
        tabulate_peers(with_peers)
    if with_threads := [run for run in runs if "threads" in run]:
        tabulate_threads(with_threads)
    if os.environ.get("RIATA_BENCH_WRITE"):
        draw(sets)


if __name__ == "__main__":
    main()
