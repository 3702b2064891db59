"""The penalty of Belloni, Chernozhukov and Hansen, and the iteration that finds its loadings."""

from abc import ABC, abstractmethod
from dataclasses import replace
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np
from scipy.special import ndtri

from ..._core import Threads
from ..._data.dataset import Dataset, centred_response
from ..._data.matrix import linear_predictor, native_matrix
from ..._data.numbers import normalised
from ..._data.qr import ScaledColumns
from ..._support.arguments import flag, number
from ..._support.progress import Progress
from ..._support.types import Bools, Floats, Ints
from ...families import Family
from ..glm.estimate import maximise
from ..in_memory import InMemory
from ..path.problem import Problem
from ..path.settings import read_settings
from ..path.solver import Solver, warn_if_unsolved

_MOST_PASSES = 15
_TOL = 1e-8
# Within these shares of y's spread, a coefficient and a change in sigma count as zero.
_NEGLIGIBLE, _SETTLED = 1e-6, 2e-4


class Rule(NamedTuple):
    post: bool
    homoscedastic: bool
    c: float
    gamma: float | None

    @classmethod
    def read(cls, post: Any, homoscedastic: Any, c: Any, gamma: Any) -> Rule:
        usual = 1.1 if flag("post", post) else 0.5
        return cls(
            bool(post),
            flag("homoscedastic", homoscedastic),
            usual if c is None else number("c", c, 0, np.inf),
            None if gamma is None else number("gamma", gamma, 0, 1),
        )

    def lambda0(self, n_rows: int, n_columns: int) -> float:
        gamma = self.gamma or 0.1 / np.log(n_rows)
        return float(-2 * self.c * np.sqrt(n_rows) * ndtri(gamma / (2 * max(n_columns, 1))))


class Fit(NamedTuple):
    columns: Ints
    coef: Floats  # They are for those columns, in the caller's units.
    centred_intercept: float

    @classmethod
    def empty(cls) -> Fit:
        return cls(columns=np.empty(0, np.intp), coef=np.empty(0), centred_intercept=0.0)


class Iterated(NamedTuple):
    fit: Fit
    residual: Floats
    loadings: Floats
    n_passes: int


class IteratedLasso(ABC):
    """The iteration of the loadings, for any way of holding standardised columns."""

    response: Floats  # Less whatever is fitted without penalty.
    is_live: Bools  # These columns can be selected.
    n_offered: int
    n_forced = 0  # It is the rank of the columns, beside the intercept, that have no penalty.

    @property
    @abstractmethod
    def null_gradient(self) -> Floats:
        """Each standardised column's mean product with `response`."""

    @abstractmethod
    def solve(self, penalties: Floats, negligible: float = 0.0) -> Fit:
        """With these penalties on the standardised columns."""

    @abstractmethod
    def refit(self, columns: Ints) -> Fit:
        """Without penalty, by QR."""

    def _quick_refit(self, columns: Ints) -> Fit:
        return self.refit(columns)

    @abstractmethod
    def residual(self, fit: Fit) -> Floats: ...

    @abstractmethod
    def loadings(self, residual: Floats, homoscedastic: bool = False) -> Floats:
        """For each standardised column, the root mean square of its products with the residual."""

    def iterate(self, rule: Rule) -> Iterated:
        """Fit, and take new loadings from the residual, until the fit settles."""
        n_rows = len(self.response)
        level = rule.lambda0(n_rows, self.n_offered) / (2 * n_rows)
        spread = sigma = np.std(self.response, ddof=1)
        pulls = np.abs(self.null_gradient)
        leaders = np.argsort(-pulls, kind="stable")[: min(5, n_rows - self.n_forced - 2)]
        fit = self._quick_refit(np.sort(leaders[self.is_live[leaders]]))
        residual = self.residual(fit)
        loadings = self.loadings(residual, rule.homoscedastic)
        n_passes = 0
        while n_passes < _MOST_PASSES:
            n_passes += 1
            share = 0.5 if rule.post and n_passes == 1 else 1.0
            # After an exact fit, only rounding error is left to set the penalty by.
            penalties = share * level * np.maximum(loadings, 1e-9 * spread)
            found = self.solve(penalties, _NEGLIGIBLE * spread)
            if rule.post and n_passes > 1 and np.array_equal(found.columns, fit.columns):
                break
            fit = self._quick_refit(found.columns) if rule.post else found
            residual = self.residual(fit)
            loadings = self.loadings(residual, rule.homoscedastic)
            earlier = sigma
            sigma = np.std(residual, ddof=1)
            if not rule.post and abs(sigma - earlier) <= _SETTLED * spread:
                break
        return Iterated(fit, residual, loadings, n_passes)


class Lasso(IteratedLasso):
    """Single fits to one data set, whose rows weigh the same, on the `offered` columns."""

    def __init__(self, data: Dataset, family: Family, offered: Bools, threads: Threads) -> None:
        if data.n_weighted < 3:
            raise ValueError(f"X has {data.n_weighted} row(s), and a plug-in penalty needs three")
        self.data = data
        self._threads = threads
        self.n_offered = int(offered.sum())
        factor = None if offered.all() else np.where(offered, 1, np.inf)
        settings = read_settings(data.spec, family, n_lambdas=1, penalty_factor=factor, tol=_TOL)
        self._problem = Problem(
            InMemory.of(data), family, settings, 1, Progress(False, ""), threads
        )
        self.scaling = self._problem.storage.whole.scaling
        self.is_live = self.scaling.inverse > 0
        self.response = centred_response(data, normalised(data.weights))[0]
        self._matrix = native_matrix(data.X)
        self._rows = np.arange(len(data.y), dtype=np.intc)

    @cached_property
    def _plain(self) -> Solver:
        return self._solver(np.ones(self.data.n_columns))

    @property
    def null_gradient(self) -> Floats:
        return self._plain.native.null_gradient

    def _solver(self, factor: Floats) -> Solver:
        problem = self._problem
        settings = replace(problem.settings, factor=factor)
        return Solver(problem.storage.whole, problem.family, settings, 1.0, self._threads)

    def solve(self, penalties: Floats, negligible: float = 0.0) -> Fit:
        if self._problem.family.is_least_squares:
            # Without an intercept the solver goes by spreads, but loadings by root mean squares.
            penalties = penalties / self.scaling.unit
        lam = float(penalties.max(initial=0)) or 1.0
        solver = self._solver(np.maximum(penalties / lam, 1e-9))
        solver.run(np.array([lam]))
        found = solver.solutions()
        warn_if_unsolved(found.lambdas, found.kkt, 1e-4)
        coef = found.coefs[0, 0]
        kept = np.abs(coef) * self.scaling.spread[found.columns] > negligible
        return Fit(found.columns[kept], coef[kept], float(found.centred_intercepts[0, 0]))

    def refit(self, columns: Ints) -> Fit:
        scaling, lead = self.scaling, self.data.spec.intercept
        design = ScaledColumns(
            self.data.X, columns, scaling.centre[columns], 1 / scaling.inverse[columns], lead
        )
        estimate = maximise(design, self.data, self._problem.family)
        coef = estimate.coef[int(lead) :] / estimate.design.scale
        return Fit(estimate.design.columns.astype(np.intc), coef, estimate.coef[0] if lead else 0)

    def _quick_refit(self, columns: Ints) -> Fit:
        """From the products that the lasso has anyway."""
        lam = np.array([1e-3 * self._plain.native.lasso_max])
        found = self._plain.refit(columns, np.ones((1, len(columns)), np.bool_), lam)
        return Fit(found.columns, found.coefs[0, 0], float(found.centred_intercepts[0, 0]))

    def residual(self, fit: Fit) -> Floats:
        return self.data.y - self.link(fit)

    def link(self, fit: Fit) -> Floats:
        centre = self.scaling.centre
        coefs = fit.coef[None]
        eta = linear_predictor(self._matrix, self._rows, fit.columns, centre, coefs, self._threads)
        return (
            eta[0] + fit.centred_intercept + (0 if self.data.offset is None else self.data.offset)
        )

    def loadings(self, residual: Floats, homoscedastic: bool = False) -> Floats:
        inverse = self.scaling.inverse
        largest = np.abs(residual).max()
        if homoscedastic or largest == 0:
            return np.std(residual, ddof=1) * (inverse > 0)
        squares = (residual / largest) ** 2
        mean, variance, _ = self._matrix.summarise(normalised(squares), self._threads)
        spread = np.hypot(np.sqrt(np.maximum(variance, 0)), mean - self.scaling.centre)
        return spread * inverse * (largest * np.sqrt(squares.mean()))
