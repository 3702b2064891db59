"""Checks that share no code with riata: optimality conditions, and cross-validation by hand."""

import numpy as np
from numpy.testing import assert_allclose
from scipy import sparse
from scipy.special import expit

import riata

MEANS = {"gaussian": lambda eta: eta, "binomial": lambda eta: expit(eta.astype(float))}


def dense(X):
    return np.asarray(X.toarray() if sparse.issparse(X) else X, np.longdouble)


def standardise(X, w):
    """Centred columns, their standard deviations, and which of them vary."""
    X = dense(X)
    varies = np.ptp(X[w > 0], axis=0) > 0
    centred = X - w @ X
    centred -= w @ centred
    return centred, np.where(varies, np.sqrt(w @ centred**2), 1), varies


def kkt_residuals(
    path,
    X,
    y,
    *,
    family="gaussian",
    l1_ratio=1.0,
    weights=None,
    offset=None,
    penalty_factor=None,
    lower=-np.inf,
    upper=np.inf,
    standardize=True,
    intercept=True,
    **grid,
):
    """The largest violation at each lambda, as a share of it, in extended precision."""
    n, p = X.shape
    w = np.ones(n, np.longdouble) if weights is None else np.asarray(weights, np.longdouble)
    w = w / w.sum()
    offset = np.zeros(n) if offset is None else offset
    centred, sd, varies = standardise(X, w)
    scale = sd if standardize else np.ones(p)
    factor = np.ones(p) if penalty_factor is None else np.asarray(penalty_factor, float)
    live = varies & np.isfinite(factor)
    factor = np.where(np.isfinite(factor), factor, 1)
    factor = factor * p / (factor.sum() or 1)
    Z = (centred if intercept else dense(X)) / scale
    target = np.asarray(y, np.longdouble) - offset
    spread = np.sqrt(w @ (target - intercept * (w @ target)) ** 2) if family == "gaussian" else 1

    coefs = path.coefs
    assert (coefs[:, ~live] == 0).all()
    assert ((lower <= coefs) & (coefs <= upper)).all()
    assert intercept or not path.intercepts.any()
    terms = coefs.astype(np.longdouble) @ dense(X).T
    residual = y - MEANS[family](terms + path.intercepts[:, None] + offset)
    b, lam = coefs * scale, path.lambdas[:, None]
    smooth = (residual * w) @ Z - lam * (1 - l1_ratio) * factor * b / spread
    l1 = lam * l1_ratio * factor
    force = np.where(b == 0, smooth - np.clip(smooth, -l1, l1), smooth - l1 * np.sign(b))
    force = np.where(coefs == upper, np.minimum(force, 0), force)
    force = np.where(coefs == lower, np.maximum(force, 0), force)
    worst = np.abs(force[:, live]).max(axis=1, initial=0)
    if intercept:
        rounding = 4 * np.finfo(float).eps * (np.abs(path.intercepts) + np.abs(terms).max(axis=1))
        worst = np.maximum(worst, np.abs(residual @ w) - rounding)
    # Ridge's lambdas are huge, and must not excuse a residual that the lasso's would not.
    cap = np.inf
    if l1_ratio < 1:
        same = {"family": family, "weights": weights, "offset": offset, "intercept": intercept}
        same |= {"penalty_factor": penalty_factor, "lower": lower, "upper": upper}
        cap = riata.fit_path(X, y, n_lambdas=1, standardize=standardize, **same).lambdas[0]
    return (worst / np.minimum(path.lambdas, cap)).astype(float)


def fit_optimal(X, y, **options):
    """Fit a path, and require that it keeps its promise."""
    path = riata.fit_path(X, y, **options)
    tol = options.get("tol", 1e-4)
    assert kkt_residuals(path, X, y, **options).max() <= tol
    assert path.kkt.max() <= tol
    return path


def assert_same_coefs(actual, expected, X, tolerance=1e-4):
    """Standardised coefficients agree to a share of the largest."""
    sd = dense(X).std(axis=0).astype(float)
    largest = np.abs(expected * sd).max()
    assert np.isfinite(largest)
    assert_allclose(actual * sd, expected * sd, rtol=0, atol=tolerance * largest)


def cv_by_hand(X, y, folds, lambdas, loss, weights=None, offset=None, **options):
    """The mean and standard error from separate fits to copies of each fold's training rows."""
    w = np.ones(len(y)) if weights is None else weights
    offset = np.zeros(len(y)) if offset is None else offset
    errors, shares = [], []
    for label in np.unique(folds):
        test, train = folds == label, folds != label
        path = riata.fit_path(
            X[train], y[train], lambdas=lambdas, weights=w[train], offset=offset[train], **options
        )
        link = X[test] @ path.coefs.T + path.intercepts + offset[test, None]
        errors.append(np.average(loss(y[test, None], link), axis=0, weights=w[test]))
        shares.append(w[test].sum())
    mean = np.average(errors, axis=0, weights=shares)
    variance = np.average((errors - mean) ** 2, axis=0, weights=shares)
    return mean, np.sqrt(variance / (len(shares) - 1))


def squared_error(y, link):
    return (y - link) ** 2


def clipped_deviance(y, link):
    probability = np.clip(expit(link), 1e-5, 1 - 1e-5)
    return -2 * np.log(np.where(y == 1, probability, 1 - probability))
