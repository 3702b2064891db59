"""Each family's loss written out plainly, and optimality for any family and penalty."""

import numpy as np
from oracle import dense, standardise
from problems import simulate
from scipy import stats
from scipy.special import expit, logsumexp, softmax

from riata import families


def cox_loss(y, eta, w, strata, efron):
    """Minus the log partial likelihood, and its negative gradient, in O(n^2)."""
    start, stop, event = np.c_[np.full(len(y), -np.inf), y].T[-3:]
    loss, residual = -(w * event) @ eta, w * event
    for stratum, time in set(zip(strata[w * event > 0], stop[w * event > 0], strict=True)):
        at_risk = (strata == stratum) & (start < time) & (time <= stop)
        dying = at_risk & (stop == time) & (w * event > 0)
        for fraction in np.arange(dying.sum()) / dying.sum() * efron:
            top = eta[at_risk & (w > 0)].max()
            shares = w * np.exp(np.minimum(eta - top, 0)) * (at_risk - fraction * dying)
            loss += w[dying].mean() * (top + np.log(shares.sum()))
            residual = residual - w[dying].mean() * shares / shares.sum()
    return loss, residual


def _binary(log_hit, log_miss):
    return lambda y, eta: -np.where(y == 1, log_hit(eta), log_miss(eta))


def _log_cloglog(eta):
    return np.where(eta < -40, eta, stats.gumbel_l.logcdf(np.maximum(eta, -40)))


# name: (family, each row's loss up to a constant, its negative derivative)
ROWWISE = {
    "gaussian": ("gaussian", lambda y, e: (y - e) ** 2 / 2, lambda y, e: y - e),
    "responses": ("gaussian", lambda y, e: ((y - e) ** 2).sum(1) / 2, lambda y, e: y - e),
    "logit": ("binomial", lambda y, e: np.logaddexp(0, e) - y * e, lambda y, e: y - expit(e)),
    "probit": (
        families.Binomial("probit"),
        _binary(stats.norm.logcdf, stats.norm.logsf),
        lambda y, e: (
            (2 * y - 1) * np.exp(stats.norm.logpdf(e) - stats.norm.logcdf((2 * y - 1) * e))
        ),
    ),
    "cloglog": (
        families.Binomial("cloglog"),
        _binary(_log_cloglog, stats.gumbel_l.logsf),
        lambda y, e: np.where(y == 1, np.exp(e - np.exp(e) - _log_cloglog(e)), -np.exp(e)),
    ),
    "poisson": ("poisson", lambda y, e: np.exp(e) - y * e, lambda y, e: y - np.exp(e)),
    "gamma": ("gamma", lambda y, e: y * np.exp(-e) + e, lambda y, e: y * np.exp(-e) - 1),
    "inverse": (families.Gamma("inverse"), lambda y, e: y * e - np.log(e), lambda y, e: 1 / e - y),
    "negbin": (
        families.NegativeBinomial(2),
        lambda y, e: (y + 2) * np.logaddexp(np.log(2), e) - y * e,
        lambda y, e: y - (y + 2) * expit(e - np.log(2)),
    ),
    "tweedie": (
        families.Tweedie(1.5),
        lambda y, e: 2 * (np.exp(e / 2) + np.where(y > 0, y * np.exp(-e / 2), 0)),
        lambda y, e: np.where(y > 0, y * np.exp(-e / 2), 0) - np.exp(e / 2),
    ),
    **{
        name: (
            families.Multinomial(name == "grouped"),
            lambda y, e: logsumexp(e, axis=1) - (y * e).sum(1),
            lambda y, e: y - softmax(e, axis=1),
        )
        for name in ("multinomial", "grouped")
    },
}
FAMILIES = {name: entry[0] for name, entry in ROWWISE.items()}
FAMILIES |= {ties: families.Cox(ties) for ties in ("efron", "breslow")}


def loss_and_residual(name, y, eta, w, strata=None):
    if name not in ROWWISE:
        return cox_loss(y, eta, w, np.zeros(len(y)) if strata is None else strata, name == "efron")
    eta = np.where(w > 0, eta.T, 1).T
    with np.errstate(over="ignore", invalid="ignore"):  # In the branch that a row does not take.
        return w @ ROWWISE[name][1](y, eta), (w * ROWWISE[name][2](y, eta).T).T


def problem(name, seed, n, p, correlation=0.5, density=1.0):
    X, y = simulate(seed, n, p, correlation=correlation, density=density)
    r, eta = np.random.default_rng(seed), (y - 3) / 1.5
    several = np.c_[eta, -eta, X[:, 1] / X[:, 1].std() / 2]
    if name in ("efron", "breslow"):
        stop = np.ceil(8 * r.exponential(np.exp(-eta)))
        y = np.c_[stop - r.uniform(0.5, 20, n), stop, r.random(n) < 0.7]
        return X, y[:, seed % 2 :]
    if name in ("multinomial", "grouped"):
        return X, np.eye(3)[(several - several.mean(0) + r.gumbel(size=(n, 3))).argmax(1)]
    if name in ("logit", "probit", "cloglog"):
        return X, (eta > 0.5 * r.standard_normal(n)).astype(float)
    return X, {
        "gaussian": y,
        "responses": several * [1, 5, 0.3] + r.standard_normal((n, 3)),
        "gamma": r.gamma(3, np.exp(eta)),
        "inverse": r.gamma(8, np.exp(eta / 3)),
    }.get(name, r.poisson(np.exp(0.5 + eta)).astype(float))


def worst_violation(path, name, X, y, *, l1_ratio=1.0, groups=None, **options):
    """Over all lambdas and groups, as a share of lambda. It is NaN if anything that it reads is."""
    n, p = X.shape
    w = options.get("weights", np.ones(n))
    w, coefs = w / w.sum(), path.coefs.reshape(len(path.lambdas), -1, p)
    _, sd, live = standardise(X, w)
    scale = (sd if options.get("standardize", True) else np.ones(p)).astype(float)
    X, intercept = dense(X).astype(float), options.get("intercept", True)
    factor = np.asarray(options.get("penalty_factor", np.ones(p)), float)
    groups = np.arange(p) if groups is None else groups
    factor = factor * p / factor.sum() * np.sqrt(np.bincount(groups, live)[groups])
    target = y - options.get("offset", 0) if name == "gaussian" else None
    spread = np.sqrt(w @ (target - intercept * (w @ target)) ** 2) if name == "gaussian" else 1
    worst, Z = 0, (X - intercept * (w @ X)) / scale
    for lam, level, coef in zip(path.lambdas, path.intercepts, coefs, strict=True):
        eta = np.squeeze(X @ coef.T) + level + options.get("offset", 0)
        residual = loss_and_residual(name, y, eta, w, options.get("strata"))[1].reshape(n, -1)
        b = coef * scale
        smooth = residual.T @ Z - lam * (1 - l1_ratio) * factor * b / spread

        def size(values):
            squares = np.bincount(groups, (values**2).sum(axis=0))
            return np.abs(values) if name == "multinomial" else np.sqrt(squares)[groups]

        l1, norm = lam * l1_ratio * factor, size(b)
        moved = size(smooth - l1 * b / np.where(norm > 0, norm, 1))
        violation = np.where(norm == 0, size(smooth) - l1, moved)[..., live]
        # NumPy's maximum keeps a NaN, which Python's would drop.
        worst = np.max([worst, violation.max() / lam, intercept * abs(residual.sum(0)).max() / lam])
    return worst
