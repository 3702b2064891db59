"""Seeded hostile problems: every fit is optimal, and every proof is true.

`pytest tests/engine/test_campaign.py --campaign=0:5000` runs it at length.
"""

import warnings
from types import SimpleNamespace

import numpy as np
import pytest
from family_oracle import FAMILIES, loss_and_residual, problem, worst_violation
from likelihood_oracle import Likelihood
from oracle import dense, standardise
from problems import STORES, unions

import riata

COX, SEVERAL = ("efron", "breslow"), ("responses", "multinomial", "grouped")
SINGLE = [name for name in FAMILIES if name not in SEVERAL]
WITHOUT_DISPERSION = ["logit", "logit", "probit", "cloglog", "poisson", "poisson", "negbin", *COX]
FLAWS = ("twin", "copy", "outliers", "outlying row", "weights", "rare level", "shift")


def hostile(seed, names, shapes):
    """A problem of a random family, shape and layout, with up to three flaws."""
    r = np.random.default_rng([seed, len(names)])
    name, (rows, columns) = names[r.integers(len(names))], shapes[r.integers(len(shapes))]
    n, p = int(r.integers(*rows)), int(r.integers(*columns))
    X, y = problem(name, seed, n, p, r.choice([0, 0.5, 0.95]), r.choice([1, 1, 0.5]))
    flaws, w = r.choice(FLAWS, r.integers(4), replace=False).tolist(), np.ones(n)
    for flaw in flaws:
        (a, b), (i, k) = r.choice(p, 2, replace=False), r.choice(n, 2, replace=False)
        if flaw == "twin":
            X[:, b] = X[:, a] + 10 ** r.uniform(-6, -2) * X[:, a].std() * r.standard_normal(n)
        elif flaw == "copy":
            X[:, b] = 3 * X[:, a]
        elif flaw == "outliers":
            X[[i, k], [a, b]] = r.choice([-1, 1], 2) * 10 ** r.uniform(2, 6, 2)
        elif flaw == "outlying row":
            X[i] *= 10 ** r.uniform(2, 4)
        elif flaw == "weights":
            w = 10 ** (r.choice([2, 4, 6]) * r.uniform(-1, 1, n))
        elif flaw == "rare level":
            X[:, b] = np.isin(np.arange(n), r.choice(n, r.integers(1, 4))) != r.integers(2)
        else:
            X[:, b] += 1e4 * X[:, b].std()
    stores = [*STORES.values(), lambda X: np.repeat(X, 2, axis=1)[:, ::2]]
    store = stores[r.integers(len(stores))]
    if name in ("logit", "probit", "cloglog"):
        y[:2] = 0, 1
    elif name in ("multinomial", "grouped"):
        y[:3] = np.eye(3)
    elif name in (*COX, "poisson", "negbin", "tweedie"):
        y.reshape(n, -1)[0, -1] = 1
    options = {"family": FAMILIES[name], "weights": w}
    return SimpleNamespace(
        name=name, X=X, y=y, w=w, given=store(X), options=options, r=r, flaws=flaws
    )


def unless_separated(fit, *arguments, **options):
    with warnings.catch_warnings():
        warnings.filterwarnings("ignore", ".*there is no finite estimate")
        try:
            return fit(*arguments, **options)
        except riata.SeparationError:
            return None


def design(own, columns):
    X = own.X[:, columns] - np.median(own.X[:, columns], axis=0)
    X = X[:, X.any(axis=0)]
    return X if own.name in COX else np.c_[np.ones(len(X)), X]


def null_eta(own):
    if own.name == "inverse":
        return np.full(len(own.y), 1 / np.average(own.y, weights=own.w))
    return np.zeros(len(own.y))


def link(own, fit):
    terms = dense(own.X) @ fit.coef
    return (terms - terms.mean() if own.name in COX else terms + fit.intercept).astype(float)


def test_unpenalised_fits(campaign_seed):
    own = hostile(campaign_seed, SINGLE, [((15, 60), (2, 8)), ((60, 150), (2, 25))])
    oracle, every = Likelihood(own.name, own.y, own.w), np.arange(own.X.shape[1])
    fit = unless_separated(riata.fit_glm, own.given, own.y, **own.options)
    if fit is None:  # Complete separation does not depend on the weights, which only slow us down.
        plain = Likelihood(own.name, own.y, np.ones(len(own.y)))
        perfect = 0
        if (
            own.name in COX
        ):  # Each event then outranks all that outlast it, or are censored with it.
            perfect = plain.loss(1e3 * own.y[:, -1] - 2e3 * own.y[:, -2])
        assert plain.descend(design(own, every), null_eta(own)) <= perfect + 1e-3
        return
    null = oracle.descend(design(own, every[:0]), null_eta(own))
    saturated = null - fit.null_deviance / 2
    eta, slack = link(own, fit), 1e-7 * (null - saturated) + 1e-13 * abs(null)
    assert oracle.loss(eta) - saturated == pytest.approx(fit.deviance / 2, abs=slack)
    assert oracle.descend(design(own, ~fit.aliased), eta) >= oracle.loss(eta) - slack
    assert np.isfinite(fit.std_error[~(fit.aliased | fit.unbounded)]).all()


def test_searches(campaign_seed):
    own = hostile(campaign_seed, WITHOUT_DISPERSION, [((20, 70), (2, 6))])
    oracle, p, scores = Likelihood(own.name, own.y, own.w), own.X.shape[1], {}
    price = 2 * float(np.median(own.w)) * 10 ** own.r.uniform(-1, 1)
    for columns in unions(np.arange(p)):
        A = design(own, columns)
        rank = np.linalg.matrix_rank(A / np.linalg.norm(A, axis=0), 1e-11) if A.size else 0
        scores[tuple(columns)] = 2 * oracle.descend(A, null_eta(own)) + price * rank
    slack = 1e-7 * np.ptp(list(scores.values())) + 1e-12 * abs(scores[()]) + 1e-6 * price

    def score(fit):
        assert fit.criterion == pytest.approx(
            price * (len(own.y) - fit.df_residual) - 2 * fit.log_likelihood, abs=slack
        )
        return 2 * oracle.loss(link(own, fit)) + price * (len(own.y) - fit.df_residual)

    options = own.options | {"criterion": price}
    if best := unless_separated(riata.best_model, own.given, own.y, **options):
        assert best.proven
        assert score(best) <= min(scores.values()) + slack
    direction = own.r.choice(["both", "forward", "backward"])
    if stepped := unless_separated(
        riata.stepwise, own.given, own.y, direction=direction, **options
    ):
        held = {int(term[1:]) for term in stepped.terms}
        moves = {"both": range(p), "forward": set(range(p)) - held, "backward": held}[direction]
        neighbours = [scores[tuple(sorted(held ^ {j}))] for j in moves]
        assert score(stepped) <= min(neighbours, default=np.inf) + slack


SMALL = [((10, 60), (2, 12)), ((60, 250), (5, 60)), ((10, 60), (60, 250))]
# Past these sizes the solver reads X in tiles, or from a quantised copy.
LARGE = [((5, 70), (3000, 6000)), ((3000, 6000), (25, 60)), ((70_000, 140_000), (2, 4))]


def test_penalised_fits(campaign_seed, capfd):
    is_large = campaign_seed % 6 == 0
    names = [name for name in FAMILIES if not (is_large and name in COX)]
    own = hostile(campaign_seed, names, LARGE if is_large else SMALL)
    r, p = own.r, own.X.shape[1]
    options = {"weights": own.w, "l1_ratio": r.choice([1, 1, 0.5, 0.05])}
    options["intercept"] = own.name == "inverse" or own.name in COX or r.random() < 0.8
    if r.random() < 0.3:
        options["penalty_factor"] = r.uniform(0.3, 3, p)
    elif r.random() < 0.2 and own.name != "multinomial":
        options["groups"] = np.arange(p) // 3
    grid = {"n_lambdas": 8 if is_large else 20, "lambda_min_ratio": 0.05 if is_large else 0.003}
    path = riata.fit_path(own.given, own.y, family=FAMILIES[own.name], **grid, **options)
    assert worst_violation(path, own.name, own.X, own.y, **options) <= 1e-4
    assert capfd.readouterr() == ("", "")  # BLAS reports an illegal argument there.


def test_relaxed_fits(campaign_seed):
    own = hostile(campaign_seed, list(FAMILIES), SMALL)
    grid = {"n_lambdas": 20, "lambda_min_ratio": 0.003}
    path = riata.fit_path(own.given, own.y, relax=True, **grid, **own.options)
    refits, w, p = path.relaxed, own.w / own.w.sum(), own.X.shape[1]
    assert (refits.dev_ratio >= path.dev_ratio - 1e-9).all()
    centred, sd, _ = standardise(own.X, w)
    for k, lam in enumerate(path.lambdas):
        support, coef = path.coefs[k].reshape(-1, p).any(axis=0), refits.coefs[k]
        assert not coef[..., ~support].any()
        eta = (dense(own.X) @ coef.T + refits.intercepts[k]).astype(float)
        residual = loss_and_residual(own.name, own.y, eta, w)[1]
        assert (np.abs(residual.T @ (centred / sd))[..., support] <= 1e-4 * lam).all()
