"""The adelie side of peers.py, run in a folder that holds its input."""

import pickle
import time
from pathlib import Path

import adelie
import numpy as np
from scipy import sparse

data, options = dict(np.load("in.npz")), pickle.loads(Path("options").read_bytes())
y, times = data["y"], []
if "X" in data:
    X = np.asfortranarray(data["X"], float)
else:
    shape = len(y), len(data["indptr"]) - 1
    X = adelie.matrix.sparse(
        sparse.csc_matrix((data["data"], data["indices"], data["indptr"]), shape)
    )


def path(weights):
    if options["family"] == "cox":
        glm = adelie.glm.cox(np.full(len(y), -1.0), y[:, 0].copy(), y[:, 1].copy(), weights=weights)
    else:
        glm = getattr(adelie.glm, options["family"])(y, weights=weights)
    starts = np.arange(0, X.shape[1], options["group_size"])
    settings = {"alpha": options["alpha"], "intercept": options["family"] != "cox"}
    return adelie.grpnet(
        X,
        glm,
        groups=starts,
        lmda_path=data["lambdas"],
        early_exit=False,
        progress_bar=False,
        **settings,
    )


print("started", flush=True)
while sum(times) < options["repeat_for"]:
    start = time.perf_counter()
    for fold in range(10 * options["cv"]):
        path(data["weights"] * (np.arange(len(y)) % 10 != fold))
    fit = path(data["weights"])
    times.append(time.perf_counter() - start)
    if len(times) == 1:
        print("finished once", flush=True)
np.savez("out.npz", seconds=min(times), intercepts=fit.intercepts, coefs=fit.betas.toarray())
