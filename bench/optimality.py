"""An optimality check that shares nothing with any solver."""

import numpy as np
from scipy import sparse
from scipy.special import expit, softmax
from workloads import Problem, Workload

TIED = 1.5e-8  # The manual says that times are tied if they differ by this share, or less.


def shares_of(problem: Problem) -> np.ndarray:
    weights = np.ones(len(problem.y)) if problem.weights is None else problem.weights
    return weights / weights.sum()


def column_moments(X, shares: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    mean = shares @ X
    squares = shares @ (X * X) - mean**2 if sparse.issparse(X) else shares @ (X - mean) ** 2
    return mean, np.sqrt(np.where(squares > 1e-20, squares, 0))


def spread_of(y: np.ndarray, shares: np.ndarray) -> float:
    return float(np.sqrt(shares @ (y - shares @ y) ** 2))


def cox_residuals(time: np.ndarray, died: np.ndarray, eta: np.ndarray, shares: np.ndarray):
    """With Efron's treatment of ties: the l-th of d deaths sees all but l / d of their own risk."""
    times, at = np.unique(time, return_inverse=True)
    at = np.cumsum(np.r_[0, np.diff(times) > TIED * times[1:]])[at]
    risk, size = shares * np.exp(eta - eta.max()), at.max() + 1
    at_risk = np.bincount(at, risk)[::-1].cumsum()[::-1]
    deaths = np.sort(at[died])
    counts = np.bincount(deaths)[deaths]
    gone = (np.arange(len(deaths)) - np.searchsorted(deaths, deaths)) / counts
    dying = np.bincount(at, risk * died)[deaths]
    hazard = np.bincount(at, shares * died)[deaths] / counts / (at_risk[deaths] - gone * dying)
    spared = np.bincount(deaths, hazard * gone, size)[at] * died
    return shares * died - risk * (np.bincount(deaths, hazard, size).cumsum()[at] - spared)


def residuals(family: str, y: np.ndarray, eta: np.ndarray, shares: np.ndarray) -> np.ndarray:
    """Each row's weighted negative gradient, for eta of shape (n, K)."""
    weights = shares[:, None]
    if family == "cox":
        return cox_residuals(y[:, 0], y[:, 1] == 1, eta[:, 0], shares)[:, None]
    if family == "multinomial":
        return weights * (np.eye(eta.shape[1])[y.astype(int)] - softmax(eta, axis=1))
    y = y.reshape(eta.shape)
    if family == "gamma":
        return weights * (y * np.exp(-eta) - 1)
    return weights * (y - {"binomial": expit, "poisson": np.exp}.get(family, np.positive)(eta))


def kkt(
    problem: Problem,
    workload: Workload,
    lambdas,
    intercepts,
    coefs,
    group_size: int = 1,
    intercept: bool = True,
) -> float:
    """The largest violation on the standardised scale, as a share of lambda."""
    X, y, shares = problem.X.astype(float, copy=False), problem.y, shares_of(problem)
    (mean, sd), family, n_fits = column_moments(X, shares), workload.family, len(lambdas)
    sd = np.where(sd > 0, sd, np.inf)[:, None]
    coefs, intercepts = (
        np.reshape(coefs, (n_fits, -1, len(sd))),
        np.reshape(intercepts, (n_fits, -1)),
    )
    unit, worst = spread_of(y, shares) if family == "gaussian" else 1, 0.0
    width = group_size * (y.shape[1] if family == "mgaussian" else 1)

    def gradients(eta: np.ndarray) -> np.ndarray:
        """(fits, 1 + p, K), from eta of shape (n, fits, K)."""
        flat = np.hstack([residuals(family, y, eta[:, k], shares) for k in range(eta.shape[1])])
        totals = flat.sum(axis=0)
        both = np.vstack([totals * intercept, (X.T @ flat - np.outer(mean, totals)) / sd])
        return both.reshape(-1, *eta.shape[1:]).swapaxes(0, 1)

    # Ridge's huge lambdas must not excuse what the lasso's largest would not.
    null = np.broadcast_to(intercepts[0] + coefs[0] @ mean, (len(y), 1, coefs.shape[1]))
    cap = abs(gradients(null)[0, 1:]).max() if workload.l1_ratio < 1 else np.inf
    for start in range(0, n_fits, 10):
        part = slice(start, start + 10)
        eta = (X @ coefs[part].reshape(-1, len(sd)).T).reshape(len(y), -1, coefs.shape[1])
        for lam, coef, gradient in zip(
            lambdas[part], coefs[part], gradients(eta + intercepts[part]), strict=True
        ):
            b, l1 = coef.T * np.where(coef.T == 0, 0, sd), lam * workload.l1_ratio
            smooth = (gradient[1:] - (lam - l1) * b / unit).reshape(-1, width)
            b, l1 = b.reshape(-1, width), l1 * np.sqrt(group_size)
            norm = np.linalg.norm(b, axis=1)
            left = np.linalg.norm(smooth - l1 * b / np.where(norm > 0, norm, 1)[:, None], axis=1)
            violation = max((left - l1 * (norm == 0)).max(), abs(gradient[0]).max())
            worst = max(worst, violation / min(lam, cap))
    return float(worst)
