"""Draws the ratios that `paths.py --csv` wrote."""

import argparse
import csv

import matplotlib.pyplot as plt
import numpy as np

TITLES = {"table": "The table", "fresh": "Freshly drawn", "real": "Real data"}

parser = argparse.ArgumentParser(description=__doc__)
parser.add_argument("picture")
parser.add_argument("ratios", nargs="+", type=argparse.FileType())
options = parser.parse_args()
rows = [row for file in options.ratios for row in csv.reader(file)]

figure, ax = plt.subplots(figsize=(8, 3.4), layout="constrained")
start, middles = 0, []
for group in TITLES:
    ratios = np.array([[*row[2:], "nan"][:2] for row in rows if row[0] == group], float)
    ratios = ratios[ratios[:, 0].argsort()]
    places = start + np.arange(len(ratios))
    handles = ax.plot(places, ratios[:, 0], "o", places, ratios[:, 1], "x", markersize=4)
    ax.set_prop_cycle(None)
    middles.append(places.mean())
    start += len(ratios) + 4
ax.axhline(1, color="black", linewidth=0.8)
ax.axhline(2, color="0.6", linewidth=0.8, linestyle="--")
ax.set(yscale="log", ylabel="glmnet's time over riata's")
ax.set_yticks(ticks := [0.03, 0.1, 0.5, 1, 2, 5, 20, 100], [f"{tick:g}x" for tick in ticks])
ax.set_xticks(middles, TITLES.values())
ax.legend(handles, ["Path", "10-fold CV"], loc="upper left")
figure.savefig(options.picture, dpi=100)
