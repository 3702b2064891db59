"""Freezes the encoding of a Dask frame: from its types where they tell, or else in one pass."""

from typing import Any

import numpy as np

from .._data.design_spec import DesignSpec
from .._data.encoding import Encoding
from .._data.frames.columns import Factor
from .._data.frames.encoding import encode_terms, read_columns
from .._data.frames.expression import Expression, agree
from .._data.frames.formula import Formula
from .._data.frames.frame import Frame, as_frame
from .._data.frames.terms import Variable
from .._data.inputs import choose_columns, expressions_of, spec_of
from .._data.vectors import read_vectors
from .._support.extras import require
from .cutting import cut, gather, is_frame

_MOST_DISTINCT = 5000  # A factor with more values than this is too wide to fit.


def learn_spec(text: str | None, X: Any, vectors: dict[str, Any], intercept: bool) -> DesignSpec:
    if not is_frame(X):
        if text is not None:
            raise ValueError("a formula must be followed by a frame, not a Dask array")
        if X.ndim != 2 or np.isnan(X.shape[1]):
            raise ValueError(f"X must have rows and known columns, but its shape is {X.shape}")
        return DesignSpec(Encoding(X.shape[1]), intercept).with_roles(vectors)
    sample = require("dask.dataframe.utils").meta_nonempty(X._meta).iloc[[0, 0, 0]]
    reserved = {given for given in vectors.values() if isinstance(given, str)}
    frame = _frame(sample)
    read_vectors({role: v for role, v in vectors.items() if isinstance(v, str)}, frame)
    formula = choose_columns(text, frame, reserved, intercept)
    spec = _from_terms(formula, X, sample, reserved) if isinstance(formula, Formula) else formula
    return spec.with_roles(vectors)


def _from_terms(formula: Formula, X: Any, sample: Any, reserved: set[str]) -> DesignSpec:
    if formula.strata:
        raise ValueError("strata() is for the cox family, which needs all the rows at once")
    parts = list(dict.fromkeys(part for term in formula.terms for part in term))
    everything = expressions_of(formula)
    unknown = [
        expression
        for expression in everything
        if (expression in parts or not expression.is_column) and not _is_told(expression, X, sample)
    ]
    witnesses = dict(zip(unknown, _distinct_rows(X, unknown, everything, reserved), strict=True))
    values = {e: _learn(e, witnesses.get(e, sample)) for e in everything}
    encoding = encode_terms(formula, {part: Variable.of(part, values[part]) for part in parts})
    return spec_of(formula, encoding, _frame(sample))


def _frame(rows: Any) -> Frame:
    frame = as_frame(rows)
    assert frame is not None
    return frame


def _is_told(expression: Expression, X: Any, sample: Any) -> bool:
    """Whether its columns' types alone fix how it is coded."""
    labels = [X.columns[place] for place in _frame(sample).places(expression.names)]
    for label in labels:
        dtype = X.dtypes[label]
        if not (X[label].cat.known if dtype.name == "category" else dtype.kind in "biuf"):
            return False
    trial = expression.unlearnt()
    try:
        values = trial.learn(read_columns(_frame(sample), [trial]))
    except ValueError:  # The sample's values are made up.
        return False
    is_fixed = not isinstance(values, Factor) or trial.is_column or values.levels == (False, True)
    return is_fixed and not trial.learnt and not trial.summaries


def _distinct_rows(
    X: Any, expressions: list[Expression], everything: list[Expression], reserved: set[str]
) -> list[Any]:
    """For each expression, its columns' distinct values in the complete rows."""
    if not expressions:
        return []
    used = reserved.union(*(expression.names for expression in everything))
    task = require("dask").delayed(_distinct_in_block)
    names = [e.names for e in expressions]
    return list(gather([task(block, names) for block, _ in cut(X, {}, used)], _merge_distinct))


def _distinct_in_block(block: Any, names: list[tuple[str, ...]]) -> list[Any]:
    complete = block.dropna().rename(columns=str)
    return [_thinned(complete[list(own)]) for own in names]


def _merge_distinct(*blocks: list[Any]) -> list[Any]:
    concat = require("dask.dataframe.dispatch").concat  # It unites the blocks' categories.
    return [_thinned(concat(list(own), ignore_index=True)) for own in zip(*blocks, strict=True)]


def _thinned(rows: Any) -> Any:
    """Distinct rows; of too many, the first ones and the extremes."""
    rows = rows.drop_duplicates().reset_index(drop=True)
    if len(rows) <= _MOST_DISTINCT:
        return rows
    numbers = rows.select_dtypes("number")
    return rows.loc[
        np.union1d(range(_MOST_DISTINCT), [*numbers.idxmin(), *numbers.idxmax()]).astype(int)
    ]


def _learn(expression: Expression, rows: Any) -> Any:
    """Distinct rows serve for all, unless how often each occurs would matter."""
    n_rows = len(rows)
    if n_rows == 0:
        raise ValueError("X is empty: it has no complete row")
    evenly, unevenly = (
        read_columns(
            _frame(rows.iloc[np.concatenate([np.arange(n_rows), more])]),
            [expression],
        )
        for more in (np.arange(n_rows), np.zeros(2 * n_rows, int))
    )
    values = expression.learn(evenly)
    try:
        others = expression.unlearnt().learn(unevenly)
    except ValueError:  # Only the rows' counts differ, so it is these that it could not use.
        others = None
    if others is None or not agree(np.asarray(values[:n_rows]), np.asarray(others[:n_rows])):
        raise ValueError(
            f"formula: {expression.label!r} learns from all the rows at once, which Dask's blocks "
            "are not; make it a column of the frame"
        )
    return values
