"""The timed problems, and an optimality check that shares nothing with any solver."""

from typing import NamedTuple

import numpy as np
from scipy import sparse
from scipy.special import expit, softmax


class Workload(NamedTuple):
    family: str
    n: int
    p: int
    design: str  # Columns correlated as "ar" (autoregressive) or "equi", or "sparse".
    rho: float  # The correlation, or the density.
    l1_ratio: float = 1.0
    relax: bool = False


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
    "poisson": Workload("poisson", 10_000, 300, "ar", 0.5),
    "multinomial": Workload("multinomial", 3_000, 200, "ar", 0.5),
    "cox": Workload("cox", 2_000, 500, "ar", 0.5),
    "responses": Workload("mgaussian", 3_000, 200, "ar", 0.5),
    "gamma": Workload("gamma", 5_000, 100, "ar", 0.5),
    "relaxed": Workload("gaussian", 2_000, 100, "ar", 0.5, relax=True),
    "relaxed-logit": Workload("binomial", 2_000, 100, "ar", 0.5, relax=True),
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
    family, n, p, design, rho, *_ = workload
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
    if family == "binomial":
        return X, (rng.random(n) < expit(2 * eta)).astype(float)
    if family == "poisson":
        return X, rng.poisson(np.exp(0.5 + 0.7 * eta)).astype(float)
    if family == "gamma":
        return X, rng.gamma(2, np.exp(0.7 * eta) / 2)
    if family == "cox":
        event, censor = rng.exponential(np.exp(-eta)), rng.exponential(2.0, n)
        return X, np.c_[np.minimum(event, censor), event <= censor]
    several = np.c_[eta, signal(), signal(), signal()]
    if family == "mgaussian":
        return X, several + rng.standard_normal((n, 4)) / np.sqrt(3)
    chances = softmax(1.5 * several, axis=1).cumsum(axis=1)
    return X, (rng.random((n, 1)) > chances).sum(axis=1).astype(float)


def column_moments(X) -> tuple[np.ndarray, np.ndarray]:
    mean = X.mean(axis=0)
    return mean, np.sqrt((X * X).mean(axis=0) - mean**2) if sparse.issparse(X) else X.std(axis=0)


def residuals(family: str, y: np.ndarray, eta: np.ndarray) -> np.ndarray:
    """Each row's negative gradient, for eta of shape (n, K)."""
    if family == "cox":  # The times have no ties.
        order, out = np.argsort(y[:, 0]), np.empty_like(eta)
        risk, event = np.exp(eta[order]), y[order, 1:]
        out[order] = event - risk * np.cumsum(event / np.cumsum(risk[::-1])[::-1, None], axis=0)
        return out
    if family == "multinomial":
        return np.eye(eta.shape[1])[y.astype(int)] - softmax(eta, axis=1)
    y = y.reshape(eta.shape)
    if family == "gamma":
        return y * np.exp(-eta) - 1
    return y - {"binomial": expit, "poisson": np.exp}.get(family, np.positive)(eta)


def kkt(
    X,
    y,
    workload: Workload,
    lambdas,
    intercepts,
    coefs,
    group_size: int = 1,
    intercept: bool = True,
) -> float:
    """The largest violation on the standardised scale, as a share of lambda."""
    (mean, sd), family, worst = column_moments(X), workload.family, 0.0
    sd = np.where(sd > 0, sd, np.inf)[:, None]
    # Ridge's huge lambdas must not excuse what the lasso's largest would not.
    cap = abs(X.T @ (y - y.mean()) / sd[:, 0]).max() / len(y) if workload.l1_ratio < 1 else np.inf
    width = group_size * (y.shape[1] if family == "mgaussian" else 1)
    for lam, level, coef in zip(lambdas, intercepts, coefs, strict=True):
        coef = coef.reshape(-1, len(sd)).T
        residual = residuals(family, y, X @ coef + level) / len(y)
        gradient = (X.T @ residual - np.outer(mean, residual.sum(axis=0))) / sd
        b, l1 = coef * np.where(coef == 0, 0, sd), lam * workload.l1_ratio
        smooth = gradient - (lam - l1) * b / (y.std() if family == "gaussian" else 1)
        smooth, b, l1 = smooth.reshape(-1, width), b.reshape(-1, width), l1 * np.sqrt(group_size)
        norm = np.linalg.norm(b, axis=1)
        left = np.linalg.norm(smooth - l1 * b / np.where(norm > 0, norm, 1)[:, None], axis=1)
        violation = max(
            (left - l1 * (norm == 0)).max(), intercept * abs(residual.sum(axis=0)).max()
        )
        worst = max(worst, violation / min(lam, cap))
    return float(worst)
