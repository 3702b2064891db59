"""Rows that come after a fit, to refit it or to score it on, read as its own rows were."""

from contextlib import suppress
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np

from .._support.arguments import choice
from .._support.caller import warn
from .._support.types import Bools, Ints
from .design_spec import DesignSpec
from .frames.frame import Frame
from .inputs import NONE_DROPPED, Inputs, add_vectors, take_vectors
from .matrix import as_matrix, finite_in
from .missing import Gaps
from .vectors import in_order, read_vectors


class Rows(NamedTuple):
    """Opened, but not yet encoded."""

    X: Any  # It is a Frame, or a matrix.
    vectors: dict[str, Any]
    given: dict[str, Any]  # These are the vectors as they came, of which some are columns' names.

    @property
    def frame(self) -> Frame | None:
        return self.X if isinstance(self.X, Frame) else None

    @property
    def n_rows(self) -> int:
        return self.X.n_rows if isinstance(self.X, Frame) else int(self.X.shape[0])

    def without(self, dropped: Bools) -> Rows:
        if not dropped.any():
            return self
        rows = np.flatnonzero(~dropped)
        X = self.X.only(rows) if isinstance(self.X, Frame) else as_matrix(self.X[rows])
        return Rows(X, take_vectors(self.vectors, rows, self.n_rows), self.given)


def read_like(
    like: DesignSpec,
    X: Any,
    y: Any,
    vectors: dict[str, Any],
    unseen: str = "error",
    *,
    columns: Ints | None = None,
    missing: str | None = "error",
    dropped: Ints = NONE_DROPPED,
    to_fit: bool = False,
) -> Inputs:
    """After a formula, the frame alone will do. Only these `columns` of the design are read.

    Rows whose gaps are exactly where the fit `dropped` rows are taken for the fit's own, and lose
    the same ones unless `missing` is "error". Other rows are dropped only if it is "drop".
    """
    if missing is not None:
        choice("missing", missing, ("error", "drop"))
    X, y = (y, None) if isinstance(X, str) else (X, y)
    X = like.open(X)
    weights = weights_again(like, X, vectors["weights"], to_fit=to_fit)
    rows = open_rows(like, X, vectors | {"y": y, "weights": weights})
    left_out = _rows_to_drop(like, rows, columns, missing, dropped)
    inputs = encode_rows(like, rows.without(left_out), unseen, columns)
    if columns is not None and to_fit:  # A fit reads every column.
        inputs = inputs._replace(matrix=finite_in(inputs.matrix, columns))
    return inputs._replace(dropped=np.flatnonzero(left_out), needs_every_column=columns is None)


def _rows_to_drop(
    like: DesignSpec, rows: Rows, columns: Ints | None, missing: str | None, dropped: Ints
) -> Bools:
    if len(dropped) and missing != "error":
        with suppress(ValueError):  # A column that the model does not need may be unusable.
            incomplete = find_gaps(like, rows, None, only_present=True).rows
            if np.array_equal(np.flatnonzero(incomplete), dropped) and not incomplete.all():
                return incomplete
    if rows.frame is None and missing != "drop":  # Its values are checked as they are read.
        return np.zeros(rows.n_rows, np.bool_)
    gaps = find_gaps(like, rows, columns)
    gaps.complete_rows(missing or "error")
    return gaps.rows


def open_rows(like: DesignSpec, X: Any, given: dict[str, Any]) -> Rows:
    """Per-row arguments that are not given come from the columns that the fit took them from."""
    X = like.open(X)
    frame = X if isinstance(X, Frame) else None
    if frame is not None:
        named = {"offset": like.offset, "strata": like.strata}
        given = given | {r: n for r, n in named.items() if isinstance(n, str) and given[r] is None}
    vectors = read_vectors(given, X)
    if frame is None or not like.encoding.has_names:
        X = like.encoding.transform(X, "error")[0]
    return Rows(X, vectors, given)


def find_gaps(
    like: DesignSpec, rows: Rows, columns: Ints | None, only_present: bool = False
) -> Gaps:
    """In the vectors, and in what these columns of the design are made from."""
    gaps = Gaps(rows.n_rows)
    frame = rows.frame
    if frame is None:
        gaps.add_matrix(rows.X, like.encoding.names, columns)
    else:
        if rows.vectors["y"] is not None:
            like = replace(like, response=())
        if rows.vectors["strata"] is not None:
            like = replace(like, strata_terms=())
        names = like.columns_for(columns)
        if only_present:
            names = [name for name in names if name in frame]
        gaps.add_columns(frame, names)
    add_vectors(gaps, rows.given, rows.vectors)
    return gaps


def encode_rows(like: DesignSpec, rows: Rows, unseen: str, columns: Ints | None = None) -> Inputs:
    vectors = dict(rows.vectors)
    matrix, offset = like.design(rows.X, vectors["offset"], unseen, columns)
    if vectors["y"] is None:
        vectors["y"] = like.read_response(rows.frame)
    vectors["y"] = in_order("y", vectors["y"], like.y_names)
    if vectors["strata"] is None:
        vectors["strata"] = like.read_strata(rows.frame)
    if vectors["offset"] is not None and like.offset is False:
        like = replace(like, offset=True)
    return Inputs(
        matrix=matrix,
        own_offset=offset,
        vectors=vectors | {"offset": None},
        spec=like,
        dropped=NONE_DROPPED,
        is_new=False,
    )


def weights_again(like: DesignSpec, X: Any, weights: Any, *, to_fit: bool) -> Any:
    """The weights for opened rows: those given, none for False, or else the fit's own column.

    Test rows often come without weights, so they may be scored without; a fit is not so made.
    """
    if weights is not None:
        return None if weights is False else weights
    advice = "pass weights, or weights=False for none"
    if like.weights is True and to_fit:
        warn(f"the model was fitted with an array of weights, but is refitted without: {advice}")
    if not isinstance(like.weights, str):
        return None
    if isinstance(X, Frame) and like.weights in X:
        return like.weights
    lacking = f"the model was fitted with the column {like.weights!r} as weights, which X lacks"
    if to_fit:
        raise ValueError(f"{lacking}: {advice}")
    warn(f"{lacking}, so the scores are unweighted: {advice}")
    return None
