"""Other solvers, each on riata's problem and penalties, and at its own default accuracy.

Each gives a Timing whose output is (lambdas, intercepts, coefs) in the caller's units, or None if
it ran past its cap. Standardising is timed where a solver does not do it itself, but for adelie.
"""

import pickle
import tempfile
import warnings
from collections.abc import Callable
from pathlib import Path

import numpy as np
from measure import HERE, REPEAT_FOR, Timing, run_capped, time_python, time_r
from optimality import column_moments, shares_of, spread_of
from scipy import sparse
from workloads import Problem, Workload

# The families that each can fit.
FAMILIES = {
    "sklearn": ("gaussian", "binomial"),
    "celer": ("gaussian",),
    "glum": ("gaussian", "binomial", "poisson", "gamma"),
    "adelie": ("gaussian", "binomial", "poisson", "cox"),
}


def fold_labels(n: int) -> np.ndarray:
    return np.arange(n) % 10 + 1


def can_fit(peer: str, workload: Workload) -> bool:
    is_ridge = workload.l1_ratio == 0
    return workload.family in FAMILIES[peer] and not (
        workload.relax or (peer == "celer" and is_ridge)
    )


def glmnet(problem: Problem, workload: Workload, task: str, cap: float):
    X, y, weights = problem
    family = "Gamma('log')" if workload.family == "gamma" else repr(workload.family)
    response = "survival::Surv(y[, 1], y[, 2])" if workload.family == "cox" else "y"
    arguments = f"x, {response}, family={family}, alpha={workload.l1_ratio}"
    arguments += ", relax=TRUE" * workload.relax + ", weights=w" * (weights is not None)
    setup, call = "suppressMessages(library(glmnet))", f"glmnet({arguments})"
    if task == "cv":
        call = f"cv.glmnet({arguments}, foldid=folds)$glmnet.fit"
    output = (
        "{beta <- do.call(rbind, lapply(c(result$beta), as.matrix)); "
        "rbind(result$lambda, if (is.null(result$a0)) 0 else result$a0, beta)}"
    )
    arrays = {"x": X, "y": y, "folds": fold_labels(len(y))} | (
        {} if weights is None else {"w": weights}
    )
    timing = time_r(call, output if task == "path" else "NULL", setup=setup, cap=cap, **arrays)
    if timing is None or task == "cv":
        return timing
    outputs = len(np.unique(y)) if workload.family == "multinomial" else y.size // len(y)
    outputs = 1 if workload.family == "cox" else outputs
    # The first point of a ridge path holds the fit at lambda = infinity.
    rows = timing.output.reshape(-1, 1 + outputs * (X.shape[1] + 1))[int(workload.l1_ratio == 0) :]
    return timing._replace(output=(rows[:, 0], rows[:, 1 : 1 + outputs], rows[:, 1 + outputs :]))


class Standardised:
    """With columns and any Gaussian y of unit variance, on which all the objectives agree."""

    def __init__(self, problem: Problem, family: str, lambdas: np.ndarray) -> None:
        (X, y, self.weights), shares = problem, shares_of(problem)
        mean, sd = column_moments(X, shares)
        self.sd = np.where(sd > 0, sd, np.inf)
        self.mean = 0 * mean if sparse.issparse(X) else mean
        self.Z = (X * (1 / self.sd)).tocsc() if sparse.issparse(X) else (X - mean) / self.sd
        if sparse.issparse(X):
            self.Z.indices, self.Z.indptr = self.Z.indices.astype("i4"), self.Z.indptr.astype("i4")
        self.origin, self.unit = (
            (shares @ y, spread_of(y, shares)) if family == "gaussian" else (0, 1)
        )
        self.y, self.lambdas, self.alphas = (
            (y - self.origin) / self.unit,
            lambdas,
            lambdas / self.unit,
        )

    def undo(self, intercepts, coefs):
        coefs = np.asarray(coefs) * self.unit / self.sd
        levels = np.ravel(intercepts) * self.unit + self.origin - coefs @ self.mean
        return self.lambdas[: len(coefs)], levels, coefs


def _warm_starts(model, own: Standardised, settings: Callable[[float], dict]):
    fits = []
    for alpha in own.alphas:
        model.set_params(**settings(alpha)).fit(own.Z, own.y, sample_weight=own.weights)
        fits.append(np.r_[model.intercept_, np.ravel(model.coef_)])
    return np.array(fits)[:, 0], np.array(fits)[:, 1:]


def _sklearn(own: Standardised, workload: Workload):
    """By its quickest warm-started route."""
    from sklearn.linear_model import ElasticNet, LogisticRegression, Ridge, enet_path

    ratio, total = workload.l1_ratio, len(own.y) if own.weights is None else own.weights.sum()
    if workload.family == "binomial":
        model = LogisticRegression(
            l1_ratio=ratio, solver="saga" if ratio else "lbfgs", warm_start=True
        )
        own.Z = own.Z.tocsr() if sparse.issparse(own.Z) else np.ascontiguousarray(own.Z)
        return _warm_starts(model, own, lambda alpha: {"alpha": total * alpha})
    if ratio == 0:
        ridge = Ridge(total * own.alphas, solver="auto" if sparse.issparse(own.Z) else "svd")
        ridge.fit(own.Z, np.tile(own.y[:, None], len(own.alphas)), own.weights)
        return ridge.intercept_, ridge.coef_
    if sparse.issparse(own.Z) or own.weights is not None:
        return _warm_starts(
            ElasticNet(l1_ratio=ratio, warm_start=True), own, lambda alpha: {"alpha": alpha}
        )
    return 0 * own.alphas, enet_path(own.Z, own.y, l1_ratio=ratio, alphas=own.alphas)[1].T


def _celer(own: Standardised, workload: Workload):
    from celer import celer_path

    root = np.ones(len(own.y)) if own.weights is None else np.sqrt(own.weights / own.weights.mean())
    Z = own.Z if own.weights is None else own.Z * root[:, None]
    if sparse.issparse(Z):
        mean = (root @ Z) / len(root)
        options = {"X_offset": mean, "X_scale": np.ones(len(mean))} if own.weights is None else {}
        Z, mean = sparse.csc_matrix(Z), mean * bool(options)
    else:
        options, mean = {}, np.zeros(Z.shape[1])
    coefs = celer_path(
        Z, own.y * root, "lasso", alphas=own.alphas, l1_ratio=workload.l1_ratio, **options
    )[1].T
    return -coefs @ mean, coefs


def _glum(own: Standardised, workload: Workload):
    from glum import GeneralizedLinearRegressor

    family = workload.family.replace("gaussian", "normal")
    model = GeneralizedLinearRegressor(
        family=family, l1_ratio=workload.l1_ratio, alpha=list(own.alphas), alpha_search=True
    )
    Z = sparse.csc_matrix(own.Z) if sparse.issparse(own.Z) else own.Z
    model.fit(Z, own.y, sample_weight=own.weights)
    return model.intercept_path_, model.coef_path_


def _python_side(peer: str, problem: Problem, workload: Workload, task: str, lambdas: np.ndarray):
    warnings.simplefilter("ignore")

    def path(rows):
        own = Standardised(
            Problem(*(v if v is None else v[rows] for v in problem)), workload.family, lambdas
        )
        return own.undo(*{"sklearn": _sklearn, "celer": _celer, "glum": _glum}[peer](own, workload))

    def call():
        for fold in range(1, 11) if task == "cv" else ():
            test = fold_labels(len(problem.y)) == fold
            problem.X[test] @ path(~test)[2].T
        return path(slice(None))

    return call, lambda output: output


def in_python(peer: str, problem: Problem, workload: Workload, task: str, lambdas, cap: float):
    __import__({"sklearn": "sklearn.linear_model"}.get(peer, peer))  # This is not to be timed.
    return time_python(_python_side, peer, problem, workload, task, lambdas, cores=1, cap=cap)


def adelie(
    python: str,
    problem: Problem,
    workload: Workload,
    task: str,
    lambdas,
    cap: float,
    group_size: int = 1,
) -> Timing | None:
    """It needs NumPy 1, so it runs under an interpreter of its own."""
    own = Standardised(problem, workload.family, lambdas)
    options = {"family": workload.family, "alpha": workload.l1_ratio, "group_size": group_size}
    options |= {"cv": task == "cv", "repeat_for": REPEAT_FOR}
    with tempfile.TemporaryDirectory() as folder:
        Z = own.Z
        arrays = (
            {"data": Z.data, "indices": Z.indices, "indptr": Z.indptr}
            if sparse.issparse(Z)
            else {"X": Z}
        )
        np.savez(
            Path(folder, "in.npz"),
            y=own.y,
            weights=shares_of(problem),
            lambdas=own.alphas,
            **arrays,
        )
        Path(folder, "options").write_bytes(pickle.dumps(options))
        if not run_capped([python, str(HERE / "measure_adelie.py")], folder, 1, cap):
            return None
        found = np.load(Path(folder, "out.npz"))
        return Timing(
            float(found["seconds"]), np.nan, own.undo(found["intercepts"], found["coefs"])
        )
