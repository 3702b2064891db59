"""Draws the ratios that `paths.py --csv` wrote."""

import argparse
import csv

import matplotlib.pyplot as plt
import numpy as np

TITLES = {"table": "The table", "fresh": "Freshly drawn", "real": "Real data"}

parser = argparse.ArgumentParser(description=__doc__)
parser.add_argument("ratios", type=argparse.FileType())
parser.add_argument("picture")
options = parser.parse_args()
rows = list(csv.reader(options.ratios))

figure, ax = plt.subplots(figsize=(8, 3.4), layout="constrained")
start, middles = 0, []
for group in TITLES:
    ratios = np.array(sorted([float(path), float(cv)] for own, _, path, cv in rows if own == group))
    places = start + np.arange(len(ratios))
    handles = ax.plot(places, ratios[:, 0], "o", places, ratios[:, 1], "x", markersize=4)
    ax.set_prop_cycle(None)
    middles.append(places.mean())
    start += len(ratios) + 4
ax.axhline(1, color="black", linewidth=0.8)
ax.axhline(2, color="0.6", linewidth=0.8, linestyle="--")
ax.set(yscale="log", ylabel="glmnet's time over riata's")
ax.set_yticks(ticks := [0.5, 1, 2, 5, 10, 20, 50, 100], [f"{tick:g}x" for tick in ticks])
ax.set_xticks(middles, TITLES.values())
ax.legend(handles, ["Path", "10-fold CV"], loc="upper left")
figure.savefig(options.picture, dpi=100)
