"""One run of the compiled path solver, on one view of the data."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from ... import _core
from ..._core import StopRule
from ..._core.tuning import TUNING
from ..._results.work import Work, total_work
from ..._support.caller import ConvergenceWarning, warn
from ..._support.deadline import NO_DEADLINE, Deadline
from ..._support.errors import SeparationError, listed
from ..._support.types import Bools, Floats, Ints
from ...families import Family
from .penalty import adaptive_factor, group_order, native_penalty, spare_copies
from .settings import Settings
from .view import View


class Solutions(NamedTuple):
    """Fits at decreasing lambdas, in the caller's units, with an axis for the K outputs."""

    lambdas: Floats
    columns: Ints  # Some fit uses each of these.
    coefs: Floats  # Its shape is (L, K, columns).
    centred_intercepts: Floats  # They are (L, K), for the columns less the view's centre.
    dev_ratio: Floats
    kkt: Floats

    @classmethod
    def joined(cls, parts: list[Solutions]) -> Solutions:
        columns = np.unique(np.concatenate([part.columns for part in parts]))
        wide = []
        for part in parts:
            wide.append(np.zeros((*part.coefs.shape[:2], len(columns))))
            wide[-1][..., np.searchsorted(columns, part.columns)] = part.coefs
        return cls(
            lambdas=np.concatenate([part.lambdas for part in parts]),
            columns=columns,
            coefs=np.concatenate(wide),
            centred_intercepts=np.concatenate([part.centred_intercepts for part in parts]),
            dev_ratio=np.concatenate([part.dev_ratio for part in parts]),
            kkt=np.concatenate([part.kkt for part in parts]),
        )

    def first(self, count: int) -> Solutions:
        if count == len(self.lambdas):
            return self
        used = self.coefs[:count].any(axis=(0, 1))
        return Solutions(
            lambdas=self.lambdas[:count],
            columns=self.columns[used],
            coefs=self.coefs[:count, :, used],
            centred_intercepts=self.centred_intercepts[:count],
            dev_ratio=self.dev_ratio[:count],
            kkt=self.kkt[:count],
        )

    def point(self, index: int) -> Point:
        coef = self.coefs[index].copy()
        intercept = self.centred_intercepts[index]
        return Point(self.lambdas[index], self.columns, coef, intercept)


class Point(NamedTuple):
    lam: float
    columns: Ints
    coef: Floats
    centred_intercept: Floats


class Solver:
    def __init__(
        self,
        view: View,
        family: Family,
        settings: Settings,
        l1_ratio: float,
        threads: _core.Threads,
    ) -> None:
        self.view = view
        self.family = family
        self.settings = settings
        self.l1_ratio = l1_ratio
        self.lambdas = np.empty(0)  # These have been solved so far.
        self.ended = "grid"
        self.deadline = NO_DEADLINE  # `run` ends there.
        self._planned = 1
        self._threads = threads
        self._factor = settings.factor
        self._side_work: list[Work] = []  # It is that of first stages, refits and stretches.
        if settings.adaptive:
            self._factor = adaptive_factor(view.scaling, settings, self._first_stage())
        self.native = self._new_native(l1_ratio)

    def _new_native(self, l1_ratio: float, keeps_copies: bool = False) -> _core.PathSolver:
        view, settings = self.view, self.settings
        tol = settings.tol / TUNING.tiny_fit_tol_divisor if view.is_tiny else settings.tol
        spare = None if keeps_copies else spare_copies(view, settings, self._factor, l1_ratio)
        penalty = native_penalty(
            view.scaling, settings, self._factor, l1_ratio, view.ridge_scale, tol, spare
        )
        datafit = view.datafit(group_order(view.scaling, settings), self._threads)
        try:
            return _core.PathSolver(datafit, penalty)
        except _core.NoMinimumError:
            free = (view.scaling.inverse != 0) & (self._factor == 0)
            raise self._no_minimum(free, "whose penalty_factor is 0") from None

    def _first_stage(self) -> Floats:
        """Ridge with the weight p / n, which exists for p > n and vanishes as n grows."""
        ridge = self._new_native(0)
        p = len(self._factor)
        lam = np.count_nonzero(self.view.scaling.inverse) / self.view.n_rows * self.view.ridge_scale
        ridge.run(np.array([lam]), None, p)
        self._side_work.append(Work(*ridge.work_done()))
        columns, coefs, *_ = ridge.solutions(0, 1)
        return self._spread_out(columns, coefs[0]).T

    def _spread_out(self, columns: Ints, coef: Floats | Bools) -> Floats:
        """(p, K): in the order of the core's variables."""
        dense = np.zeros((len(self._factor), len(coef)))
        dense[columns] = coef.T
        return dense

    def _in_cores_terms(self, point: Point) -> tuple[Floats, Floats]:
        """A coefficient for every variable, and the intercepts."""
        scale = self.view.response_scale
        coefs = self._spread_out(point.columns, point.coef) / scale
        return coefs.ravel(), (point.centred_intercept - self.view.origin) / scale

    def start_from(self, point: Point) -> None:
        self.native.start_from(*self._in_cores_terms(point), point.lam)

    def run(
        self, lambdas: Floats, *, stop_rule: StopRule | None = None, max_features: int | None = None
    ) -> None:
        """Go on down these decreasing lambdas."""
        p = len(self._factor)
        self._planned = len(self.lambdas) + len(lambdas)
        most = p if max_features is None else min(p, max_features)
        self.ended = "time_limit"
        try:
            with self.deadline.enforced(self._threads):
                self.ended = self.native.run(lambdas, stop_rule, most)
        except _core.NoMinimumError:
            raise self._no_minimum(self.view.scaling.inverse != 0, "with lambda = 0") from None
        self.lambdas = np.concatenate([self.lambdas, lambdas])[: self.native.n_solved]

    def cut(self, length: int) -> None:
        """Keep only the first fits, since there was no time to do more with the rest."""
        if length < len(self.lambdas):
            self.lambdas = self.lambdas[:length]
            self.ended = "time_limit"

    @property
    def can_go_on(self) -> bool:
        return self.ended not in ("max_features", "time_limit")

    @property
    def not_unique(self) -> bool:
        """Known of the fit at lambda = 0."""
        if len(self.lambdas) == 0 or self.lambdas[-1] > 0 or self.native.lasso_max == 0:
            return False
        spare = spare_copies(self.view, self.settings, self._factor, self.l1_ratio)
        return self.native.not_unique or spare is not None

    @property
    def unexplained(self) -> Floats:
        """The share of the null deviance that each fit so far leaves."""
        return np.maximum(1 - self.native.dev_ratios, 0)

    @property
    def least_relative_penalty(self) -> float:
        """The least penalty on a standardised column, over the greatest."""
        scaling = self.view.scaling
        weights = (self._factor * scaling.unit)[(scaling.inverse != 0) & (self._factor > 0)]
        return float(weights.min() / weights.max()) if len(weights) else 1.0

    @property
    def work(self) -> Work:
        return total_work([Work(*self.native.work_done()), *self._side_work])

    def fraction_done(self) -> float:
        return self.native.n_solved / self._planned

    def solutions(self, count: int | None = None) -> Solutions:
        """All the fits, or the first `count`."""
        return self._read(self.native, self.lambdas[:count], penalised=True)

    def solutions_in_parts(self) -> Iterator[Solutions]:
        """A few at a time, since with many outputs they are mostly zeros."""
        size = max(self.native.n_columns_in_use, 1) * self.settings.n_outputs
        step = max(TUNING.coefficients_at_once // size, 1)
        for start in range(0, len(self.lambdas), step):
            lambdas = self.lambdas[start : start + step]
            yield self._read(self.native, lambdas, penalised=True, start=start)

    def refits(self, solutions: Solutions, deadline: Deadline = NO_DEADLINE) -> Solutions | None:
        """If the path is relaxed, the fit without penalty on each solution's columns, or on those
        of as many as there is time for."""
        if not self.settings.relax:
            return None
        used = np.count_nonzero(solutions.coefs, axis=1) > 0
        changes = np.count_nonzero(np.diff(used, axis=0, prepend=used[:1]), axis=1) > 0
        changes[0] = True
        # One refit serves a run of lambdas, so it is solved for the last and strictest of them.
        lasts = np.flatnonzero(np.append(changes[1:], True))
        places = changes.cumsum() - 1
        refitter = self._new_native(1, keeps_copies=True)
        with deadline.enforced(self._threads):
            for last in lasts.tolist():
                point = solutions.point(last)
                penalised = *self._in_cores_terms(point), solutions.dev_ratio[last]
                refitter.refit(self._marks(point.columns, used[last]), point.lam, penalised)
        self._side_work.append(Work(*refitter.work_done()))
        found = self._read(refitter, solutions.lambdas[lasts[: refitter.n_solved]], penalised=False)
        places = places[places < refitter.n_solved]
        coefs = np.zeros_like(solutions.coefs[: len(places)])
        coefs[..., np.searchsorted(solutions.columns, found.columns)] = found.coefs[places]
        return Solutions(
            lambdas=solutions.lambdas[: len(places)],
            columns=solutions.columns,
            coefs=coefs,
            centred_intercepts=found.centred_intercepts[places],
            dev_ratio=found.dev_ratio[places],
            kkt=found.kkt[places],
        )

    def refit(self, columns: Ints, supports: Bools, lambdas: Floats) -> Solutions:
        """Without penalty on each marked subset of `columns`, as exactly as at its lambda."""
        refitter = self._new_native(1, keeps_copies=True)
        for support, lam in zip(supports, lambdas, strict=True):
            refitter.refit(self._marks(columns, support), lam)
        return self._read(refitter, lambdas, penalised=False)

    def _marks(self, columns: Ints, support: Bools) -> Floats:
        marks = np.broadcast_to(support, (self.settings.n_outputs, len(columns)))
        return self._spread_out(columns, marks).ravel()

    def _read(
        self, solver: _core.PathSolver, lambdas: Floats, penalised: bool, start: int = 0
    ) -> Solutions:
        columns, coefs, intercepts, (dev_ratio, kkt) = solver.solutions(start, start + len(lambdas))
        view, settings = self.view, self.settings
        if settings.standardize_response:
            coefs *= np.reshape(view.response_scale, (-1, 1))
            intercepts = intercepts * view.response_scale
        if self.family.has_output_per_class:  # Nothing else fixes the classes' common level.
            is_free = np.outer(lambdas * penalised, self._factor[columns]) == 0
            is_free &= np.isinf(settings.lower[columns]) & np.isinf(settings.upper[columns])
            if is_free.any():
                coefs -= (coefs.mean(axis=1) * is_free)[:, None]
        if self.family.ignores_shift:
            intercepts = coefs @ view.scaling.centre[columns]
        return Solutions(
            lambdas=lambdas,
            columns=columns,
            coefs=coefs,
            centred_intercepts=intercepts + view.origin,
            dev_ratio=dev_ratio,
            kkt=kkt,
        )

    def _no_minimum(self, unpenalised: Bools, reason: str) -> SeparationError:
        names = self.settings.encoding.names(np.flatnonzero(unpenalised))
        cause = f"{self.family.no_minimum} by {listed(names)}, {reason}"
        return SeparationError(f"y: {cause}, so no finite fit exists", names)


def warn_if_unsolved(lambdas: Floats, kkt: Floats, tol: float, where: str = "") -> None:
    if not kkt.max() <= tol:
        missed = [f"{lam:.6g}" for lam in lambdas[~(kkt <= tol)]]
        listed = ", ".join(missed if len(missed) <= 8 else [*missed[:7], "...", missed[-1]])
        warn(
            f"the fit{where} missed tol = {tol:g} at lambda = {listed}: its KKT residual is "
            f"up to {kkt.max():.3g} of lambda",
            ConvergenceWarning,
        )
