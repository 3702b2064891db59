"""What a fit may ask about its rows. One pass over the blocks answers any number of requests.

Coefficients are (1 + p, K), for a column of ones and then the pass's `ScaledColumns`.
Answers are sums under the caller's weights over their total.
"""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property, partial
from typing import Any, ClassVar

import numpy as np

from .. import _core
from .._core.tuning import TUNING
from .._data.numbers import normalised
from .._data.qr import ScaledColumns
from .._data.scaling import centre_and_scale
from .._scoring.measures import measure_for
from .._support.types import Bools, Floats
from ..families import Family
from .blocks import Block, FoldKey
from .rendezvous import Rendezvous
from .streamed import Streamed


@dataclass(frozen=True, eq=False)
class Band:
    """Some rows, as one fit sees them."""

    family: Family
    columns: Floats
    y: Floats
    offset: Floats | None
    weights: Floats
    held_out: Bools | None

    @cached_property
    def training(self) -> Floats:
        return self.weights if self.held_out is None else self.weights * ~self.held_out

    @cached_property
    def loss(self) -> _core.Loss:
        return self.family.native_loss(self.y, normalised(self.training), None)

    def derivatives(self, eta: Floats) -> tuple[float, Floats, Floats]:
        share = float(self.training.sum())
        value, residual, curvature = self.loss.derivatives(eta.ravel())
        return share * value, share * residual.reshape(eta.shape), share * curvature


@dataclass(frozen=True, eq=False)
class Request:
    """It asks for the loss, the total curvature and the negative gradient. Subclasses differ."""

    held_out: FoldKey | None
    coef: Floats
    combine: ClassVar[np.ufunc] = np.add

    @cached_property
    def key(self) -> tuple[str, str, bytes]:
        return type(self).__name__, repr(self.held_out), self.coef.tobytes()

    def answer(self, band: Band, eta: Floats) -> tuple[Floats, Floats | None]:
        """From eta, (K, rows): an array, and any vectors whose products with the columns follow."""
        value, residual, curvature = band.derivatives(eta)
        return np.array([value, curvature.sum()]), residual


class Hessian(Request):
    """(K, K, 1 + p, 1 + p)"""

    def answer(self, band: Band, eta: Floats) -> tuple[Floats, None]:
        size = len(eta)
        width = band.columns.shape[1]
        curvature = band.derivatives(eta)[2]
        if size == 1:
            return _weighted_gram(band.columns, curvature), None
        total = float(band.training.sum())  # The loss's own weights sum to 1.
        out = np.zeros((size, size, width, width))
        for a in range(size):
            for b in range(a):  # Each row of these matrices sums to zero, which gives the diagonal.
                gram = _weighted_gram(band.columns, -total * band.loss.hessian_entries(a, b))
                out[[a, b, a, b], [a, b, b, a]] += np.multiply.outer([1, 1, -1, -1], gram)
        return out, None


class Information(Request):
    """Pearson's statistic, and then the expected Hessian."""

    def answer(self, band: Band, eta: Floats) -> tuple[Floats, None]:
        _, residual, curvature = band.derivatives(eta)
        if (information := band.family.information(eta[0])) is not None:
            curvature = np.where(band.training > 0, band.training * information, 0)
        pearson = np.sum(residual[0, curvature > 0] ** 2 / curvature[curvature > 0])
        return np.append(pearson, _weighted_gram(band.columns, curvature)), None


class Recession(Request):
    """The gain and the harm of the step between two fits, side by side in `coef`."""

    combine = np.maximum

    def answer(self, band: Band, eta: Floats) -> tuple[Floats, None]:
        return np.array(band.loss.change_between(*eta.reshape(2, -1))), None


@dataclass(frozen=True, eq=False)
class Score(Request):
    """The held-out losses of several fits, side by side in `coef`, and then their squares."""

    measure: str

    def answer(self, band: Band, eta: Floats) -> tuple[Floats, None]:
        assert band.held_out is not None
        rows = band.held_out & (band.weights > 0)
        eta = eta.reshape(-1, *band.y.shape[1:], len(rows))[..., rows]
        losses = measure_for(band.family, self.measure).losses(band.family, band.y[rows], eta)
        return np.array([losses, losses**2]) @ band.weights[rows], None


def _weighted_gram(columns: Floats, weights: Floats) -> Floats:
    scaled = columns * np.sqrt(weights)[:, None]
    return scaled.T @ scaled


class Passes(Rendezvous):
    def __init__(self, data: Streamed) -> None:
        super().__init__(self._pass)
        centre, scale, _ = centre_and_scale(data)
        scale = np.where(data.summary.constant[:-1], 1, scale)
        self.design = data.scaled_columns(np.arange(data.n_columns), centre, scale, True)
        self._data = data

    def _pass(self, requests: list[Request]) -> list[Any]:
        # The order is fixed, so that the threads' timing cannot change a sum.
        distinct = dict(
            sorted({request.key: request for request in requests}.items(), key=lambda item: item[0])
        )
        listed = list(distinct.values())
        data = self._data
        answers = data.blocks.reduce(
            partial(_answer, listed, self.design, data.blocks.reader.family, data.total_weight),
            partial(_combine, [request.combine for request in listed]),
        )
        by_key = dict(zip(distinct, answers, strict=True))
        return [by_key[request.key] for request in requests]


def _combine(rules: Sequence[Any], *parts: list[Floats | None]) -> list[Floats | None]:
    known = ([own for own in answers if own is not None] for answers in zip(*parts, strict=True))
    return [rule.reduce(own) if own else None for rule, own in zip(rules, known, strict=True)]


def _answer(
    requests: list[Request], design: ScaledColumns, family: Family, total: float, block: Block
) -> list[Floats | None]:
    answers: list[Floats | None] = [None] * len(requests)
    if (data := block.data) is None:
        return answers
    coefs = np.hstack([own.coef for own in requests]).T
    rules = [own.combine for own in requests]
    stops = np.cumsum([request.coef.shape[1] for request in requests])
    nowhere = np.zeros(len(data.y), np.bool_)
    height = TUNING.dask_band_entries // (design.width + len(coefs))
    for rows, columns in replace(design, X=data.X).bands(
        height=max(height, TUNING.min_python_band_rows)
    ):
        offset = None if data.offset is None else data.offset[rows]
        shared = family, columns, data.y[rows], offset, data.weights[rows] / total
        bands = {
            key: Band(*shared, None if key is None else block.folds.get(key, nowhere)[rows])
            for key in {request.held_out for request in requests}
        }
        etas = coefs @ columns.T
        if offset is not None:
            etas.reshape(-1, *offset.T.shape)[:] += offset.T
        with np.errstate(all="ignore"):  # A band alone may lack a class, and a step may overshoot.
            found = [
                request.answer(band, eta)
                if (band := bands[request.held_out]).training.any() or isinstance(request, Score)
                else (None, None)
                for request, eta in zip(requests, np.split(etas, stops[:-1]), strict=True)
            ]
            answers = _combine(rules, answers, _with_products(found, columns))
    return answers


def _with_products(
    found: Sequence[tuple[Floats | None, Floats | None]], columns: Floats
) -> list[Floats | None]:
    """All the requests' vectors meet the columns in one product."""
    vectors = [own for _, own in found if own is not None]
    products = iter(np.split(np.concatenate(vectors) @ columns, len(vectors)) if vectors else ())
    return [
        None if head is None else head.ravel() if own is None else np.append(head, next(products))
        for head, own in found
    ]
