"""The timed problems: a fixed table, shapes drawn from a seed, and real data."""

from typing import Any, NamedTuple

import numpy as np
from scipy import sparse
from scipy.special import expit, softmax


class Workload(NamedTuple):
    family: str
    n: int
    p: int
    design: str  # One of DENSE or SPARSE, "factors", or with no n or p the name of real data.
    rho: float  # The correlation, or the density.
    l1_ratio: float = 1.0
    relax: bool = False
    weighted: bool = False
    rare: bool = False  # Whether about 3% of a binary y are ones.
    layout: str = "F8"  # The order and the bytes of the array that Python's solvers get, or "".
    n_outputs: int = 4  # For the families that have several.

    @property
    def model(self) -> str:
        marks = [f"{self.design} {self.rho:.2g}".removesuffix(" 0")] * bool(self.n)
        marks += [f"α {self.l1_ratio:g}"] * (self.l1_ratio != 1)
        marks += [name for name in ("weighted", "rare", "relax") if getattr(self, name)]
        return ", ".join([self.family, *marks, *[self.layout] * (self.layout not in ("F8", ""))])

    def __str__(self) -> str:
        return f"{self.n:,} × {self.p:,} {self.model}"


class Problem(NamedTuple):
    X: Any
    y: np.ndarray
    weights: np.ndarray | None


DENSE, SPARSE = ("ar", "equi", "heavy", "dummies", "genotypes"), ("sparse", "text")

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


def _real(**names_by_family: str) -> dict[str, Workload]:
    return {
        name: Workload(family, 0, 0, name, 0, layout="")
        for family, names in names_by_family.items()
        for name in names.split()
    }


REAL = _real(
    gaussian="text-size ratings houses concrete spectra",
    binomial="text-binary images-pair flights grants",
    multinomial="text-20-topics text-4-topics images-10 leaves",
    cox="tumours",
    poisson="votes",
)
REAL["text-4-topics"] = REAL["text-4-topics"]._replace(l1_ratio=0.5)
REAL["ratings-ridge"] = REAL["ratings"]._replace(l1_ratio=0.0)

NESTED = _real(gaussian="films hotels pupils", poisson="diseases")

# These are for judging the solver, so nothing is to be tuned on them.
UNTUNED = _real(
    gaussian="molecules",
    binomial="tweets cells loans rodents",
    multinomial="dependencies artworks tissues",
    poisson="batters",
)

SMALL = _real(
    gaussian="diamonds",
    binomial="breast-cancer caravan nci60",
    multinomial="digits",
    poisson="doctor-visits",
)

SETS = {"real": REAL, "nested": NESTED, "untuned": UNTUNED, "small": SMALL, "table": WORKLOADS}


def fresh(seed: int, count: int) -> dict[str, Workload]:
    """Sizes are log-uniform, within ten million entries or a million that are not zero."""
    rng, drawn = np.random.default_rng(seed), {}
    while len(drawn) < count:
        design = str(rng.choice(DENSE + SPARSE))
        n, p = (int(np.exp(rng.uniform(np.log(low), np.log(1e6)))) for low in (50, 5))
        if rng.random() < 0.1:
            p = int(n * rng.uniform(0.8, 1.25))
        rho = float(rng.choice([0, 0.3, 0.6, 0.8, 0.95]))
        if design in SPARSE:
            rho = max(10 ** rng.uniform(-3.5, -1), 5 / n, 2 / p)
        if n * p * (10 * rho if design in SPARSE else 1) > 1e7 or (design in SPARSE and rho > 0.1):
            continue
        families = ["gaussian", "binomial", "poisson", "multinomial", "cox"]
        family = str(rng.choice(families, p=[0.4, 0.36, 0.1, 0.07, 0.07]))
        drawn[f"fresh-{len(drawn)}"] = Workload(
            family,
            n,
            p,
            design,
            rho,
            float(rng.choice([1, 0.5, 0.1, 0], p=[0.55, 0.2, 0.12, 0.13])),
            weighted=rng.random() < 0.2,
            rare=family == "binomial" and n >= 1000 and rng.random() < 0.3,
            layout="F8"
            if design in SPARSE
            else str(rng.choice(["F8", "C8", "F4", "C4"], p=[0.4, 0.4, 0.1, 0.1])),
        )
    return drawn


def make_design(rng: np.random.Generator, n: int, p: int, design: str, rho: float):
    if design == "sparse":
        return sparse.random_array(
            (n, p), density=rho, format="csc", rng=rng, data_sampler=rng.standard_normal
        )
    if design == "text":  # Words' frequencies follow Zipf's law.
        shares, size = 1 / np.arange(10, p + 10), int(n * p * rho)
        places = rng.integers(n, size=size), rng.choice(p, size, p=shares / shares.sum())
        return sparse.csc_array((np.ones(size), places), (n, p))
    if design == "factors":  # The second has a twentieth of the first's levels, nested in it.
        few = p // 22
        first = rng.integers(p - 2 * few, size=n)
        levels = np.c_[first, p - 2 * few + first % few, p - few + rng.integers(few, size=n)]
        return sparse.csr_array((np.ones(3 * n), levels.ravel(), 3 * np.arange(n + 1))).tocsc()
    X = rng.standard_normal((p, n)).T
    if design == "equi":
        X *= np.sqrt(1 - rho)
        X += np.sqrt(rho) * rng.standard_normal((n, 1))
        return X
    for j in range(1, p):
        X[:, j] = rho * X[:, j - 1] + np.sqrt(1 - rho**2) * X[:, j]
    if design == "heavy":  # Student's t, on 4 degrees of freedom.
        X /= np.sqrt(rng.chisquare(4, (p, n)).T / 4)
    elif design != "ar":
        cuts = rng.uniform(0, 1.5, p)
        X = 1.0 * (cuts < X) + (design == "genotypes") * (cuts + 1 < X)
    return X


def make(workload: Workload, seed: int):
    family, n, p, design, rho, *_ = workload
    if n == 0:
        import real_data

        return real_data.read(design)
    rng = np.random.default_rng(seed)
    X = make_design(rng, n, p, design, rho)

    def signal() -> np.ndarray:
        size = min(200 if sparse.issparse(X) else 20, p // 2)
        beta = np.zeros(p)
        beta[rng.choice(min(p, 2000) if design == "text" else p, size, replace=False)] = rng.choice(
            [-1.0, 1.0], size
        )
        eta = X @ beta
        return (eta - eta.mean()) / eta.std()

    eta = signal()
    if family == "gaussian":
        return X, eta + rng.standard_normal(n) / np.sqrt(3)
    if family == "binomial":
        return X, (rng.random(n) < expit(2 * eta - 5 * workload.rare)).astype(float)
    if family == "poisson":
        return X, rng.poisson(np.exp(0.5 + 0.7 * np.minimum(eta, 8))).astype(float)
    if family == "gamma":
        return X, rng.gamma(2, np.exp(0.7 * eta) / 2)
    if family == "cox":
        event, censor = rng.exponential(np.exp(-eta)), rng.exponential(2.0, n)
        return X, np.c_[np.minimum(event, censor), event <= censor]
    several = np.column_stack([eta, *(signal() for _ in range(workload.n_outputs - 1))])
    if family == "mgaussian":
        return X, several + rng.standard_normal(several.shape) / np.sqrt(3)
    chances = softmax(1.5 * several, axis=1).cumsum(axis=1)
    return X, (rng.random((n, 1)) > chances).sum(axis=1).astype(float)


def make_problem(workload: Workload, seed: int) -> Problem:
    X, y = make(workload, seed)
    if workload.layout and not sparse.issparse(X):
        X = np.asarray(X, f"f{workload.layout[1]}", workload.layout[0])
    weights = np.random.default_rng(seed).gamma(2, size=len(y)) if workload.weighted else None
    return Problem(X, y, weights)
