"""The timed problems, and an optimality check that shares nothing with any solver."""

from typing import NamedTuple

import numpy as np
from scipy import sparse
from scipy.special import expit


class Workload(NamedTuple):
    family: str
    n: int
    p: int
    design: str  # Columns correlated as "ar" (autoregressive) or "equi", or "sparse".
    rho: float  # The correlation, or the density.
    l1_ratio: float = 1.0


WORKLOADS = {
    "gauss-small": Workload("gaussian", 300, 20, "ar", 0.8),
    "gauss-tall": Workload("gaussian", 100_000, 200, "ar", 0.5),
    "gauss-square": Workload("gaussian", 5_000, 1_000, "equi", 0.5),
    "gauss-wide": Workload("gaussian", 500, 50_000, "ar", 0.5),
    "gauss-wide-corr": Workload("gaussian", 200, 10_000, "equi", 0.8, 0.5),
    "gauss-sparse": Workload("gaussian", 10_000, 50_000, "sparse", 0.002),
    "ridge": Workload("gaussian", 2_000, 500, "ar", 0.8, 0.0),
    "logit-tall": Workload("binomial", 50_000, 100, "ar", 0.5),
    "logit-wide": Workload("binomial", 500, 20_000, "ar", 0.5),
    "logit-sparse": Workload("binomial", 10_000, 50_000, "sparse", 0.002),
}


def make_design(rng: np.random.Generator, n: int, p: int, design: str, rho: float):
    if design == "sparse":
        return sparse.random_array(
            (n, p), density=rho, format="csc", rng=rng, data_sampler=rng.standard_normal
        )
    X = rng.standard_normal((p, n)).T
    if design == "ar":
        for j in range(1, p):
            X[:, j] = rho * X[:, j - 1] + np.sqrt(1 - rho**2) * X[:, j]
    else:
        X *= np.sqrt(1 - rho)
        X += np.sqrt(rho) * rng.standard_normal((n, 1))
    return X


def make(workload: Workload, seed: int):
    family, n, p, design, rho, _ = workload
    rng = np.random.default_rng(seed)
    X = make_design(rng, n, p, design, rho)

    def signal() -> np.ndarray:
        size = 200 if design == "sparse" else min(20, p // 2)
        beta = np.zeros(p)
        beta[rng.choice(p, size, replace=False)] = rng.choice([-1.0, 1.0], size)
        eta = X @ beta
        return (eta - eta.mean()) / eta.std()

    eta = signal()
    if family == "gaussian":
        return X, eta + rng.standard_normal(n) / np.sqrt(3)
    return X, (rng.random(n) < expit(2 * eta)).astype(float)


def column_moments(X) -> tuple[np.ndarray, np.ndarray]:
    mean = X.mean(axis=0)
    return mean, np.sqrt((X * X).mean(axis=0) - mean**2) if sparse.issparse(X) else X.std(axis=0)


def kkt(X, y, workload: Workload, lambdas, intercepts, coefs) -> float:
    """The largest violation on the standardised scale, as a share of lambda."""
    mean, sd = column_moments(X)
    live, gaussian = sd > 0, workload.family == "gaussian"

    def gradient(residual: np.ndarray) -> np.ndarray:
        pull = X.T @ residual - np.outer(mean, residual.sum(axis=0))
        return pull[live] / (len(y) * sd[live, None])

    eta = X @ coefs.T + intercepts
    residual = y[:, None] - (eta if gaussian else expit(eta))
    b, l1 = coefs.T[live] * sd[live, None], lambdas * workload.l1_ratio
    smooth = gradient(residual) - (lambdas - l1) * b / (y.std() if gaussian else 1)
    violation = np.where(b == 0, np.maximum(abs(smooth) - l1, 0), abs(smooth - l1 * np.sign(b)))
    worst = np.maximum(violation.max(axis=0), abs(residual.mean(axis=0)))
    return float((worst / np.minimum(lambdas, abs(gradient(y[:, None] - y.mean())).max())).max())
