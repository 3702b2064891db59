"""From arrays, a frame, or a formula and a frame, to a matrix and the vectors that go with it."""

from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np

from .._support.arguments import choice
from .._support.types import Floats, Ints, Matrix
from .encoded import encoding_of
from .frames.columns import missing_rows
from .frames.encoding import NamedEncoding, learn_encoding, missing_in_matrix, read_columns
from .frames.expression import Expression
from .frames.formula import Formula, all_columns, parse_formula
from .frames.frame import Frame, as_frame
from .matrix import as_matrix
from .missing import complete_rows, missing_in, take_rows
from .recipe import Recipe, joined_response, named_column

_NONE_DROPPED = np.empty(0, np.intp)


class Source(NamedTuple):
    matrix: Matrix
    own_offset: Floats | None  # From the formula.
    vectors: dict[str, Any]
    recipe: Recipe
    dropped: Ints


def read_source(
    X: Any, y: Any, vectors: dict[str, Any], intercept: bool = True, missing: str = "error"
) -> Source:
    """`vectors` are the per-row arguments, by role: weights, offset, strata and any others."""
    choice("missing", missing, ("error", "drop"))
    source = _read_new(X, y, vectors, intercept, missing)
    if isinstance(vectors["strata"], str):
        return source._replace(recipe=replace(source.recipe, strata=vectors["strata"]))
    return source


def read_like(
    like: Recipe, X: Any, y: Any, vectors: dict[str, Any], unseen: str = "error"
) -> Source:
    """Rows encoded as an earlier fit's were. After a formula, the frame alone will do."""
    X, y = (y, None) if isinstance(X, str) else (X, y)
    frame = as_frame(X)
    if vectors["strata"] is None and frame is not None:
        vectors = vectors | {"strata": like.strata}
    vectors = {role: named_column(role, v, frame) for role, v in (vectors | {"y": y}).items()}
    _require_aligned(X, vectors)
    matrix, offset = like.design(X, vectors["offset"], unseen)
    if vectors["y"] is None:
        vectors["y"] = like.read_response(frame)
    if vectors["offset"] is not None and like.offset is False:
        like = replace(like, offset=True)
    return Source(matrix, offset, vectors | {"offset": None}, like, _NONE_DROPPED)


def _read_new(X: Any, y: Any, vectors: dict[str, Any], intercept: bool, missing: str) -> Source:
    text = X if isinstance(X, str) else None
    frame = as_frame(X if text is None else y)
    if text is not None and frame is None:
        raise ValueError(f"a formula must be followed by a frame, not {type(y).__name__}")
    vectors = vectors | {"y": y if text is None else None}
    reserved = {given for given in vectors.values() if isinstance(given, str)}
    offset = role_of_offset(vectors["offset"])
    labels = {role: v if isinstance(v, str) else role for role, v in vectors.items()}
    vectors = {role: named_column(role, given, frame) for role, given in vectors.items()}
    _require_aligned(X if text is None else y, vectors)
    if text is None and y is None:
        raise ValueError("y is needed, unless X is a formula")
    if frame is None:
        if missing == "drop" and np.ma.isMaskedArray(X):
            X = np.ma.filled(X.astype(float), np.nan)
        matrix = as_matrix(X)
        gaps = {"X": missing_in(matrix, matrix.shape[0])} if missing == "drop" else None
        recipe = Recipe(encoding_of(X, matrix.shape[1]), intercept, offset)
        return _from_matrix(matrix, gaps, vectors, labels, recipe, missing)
    formula = choose_columns(text, frame, reserved, intercept)
    if isinstance(formula, Formula):
        return _from_terms(frame, formula, vectors, labels, offset, missing)
    recipe, names = replace(formula, offset=offset), formula.encoding.names()
    if recipe.response:
        vectors["y"], labels["y"] = recipe.read_response(frame), recipe.response[0].label
    matrix = as_matrix(frame.numbers(names))
    return _from_matrix(matrix, missing_in_matrix(matrix, names), vectors, labels, recipe, missing)


def choose_columns(
    text: str | None, frame: Frame, reserved: set[str], intercept: bool
) -> Formula | Recipe:
    """The terms to learn; or if all are plain numbers, which are read in place, their recipe."""
    names = [name for name in frame.names if name not in reserved]
    response: tuple[Expression, ...] = ()
    if text is not None:
        formula = parse_formula(text, frame, reserved)
        formula = formula._replace(intercept=formula.intercept and intercept)
        if not formula.response:
            raise ValueError(f"formula has no response: {text!r}")
        singles = [*formula.terms, formula.response]
        if formula.offsets or not all(len(own) == 1 and own[0].is_column for own in singles):
            return formula
        names, response = [term[0].label for term in formula.terms], tuple(formula.response)
        intercept = formula.intercept
    if names and frame.are_numeric(frame.places(names)):
        return Recipe(NamedEncoding(len(names), tuple(names)), intercept, response=response)
    return all_columns(frame, reserved)._replace(intercept=intercept) if text is None else formula


def role_of_offset(offset: Any) -> str | bool:
    return offset if isinstance(offset, str) else offset is not None


def _require_aligned(data: Any, vectors: dict[str, Any]) -> None:
    """Rows go by position, which pandas users would not expect of the same index reordered."""
    index: Any = getattr(data, "index", None)
    for role, given in vectors.items() if hasattr(index, "equals") else ():
        other: Any = getattr(given, "index", None)
        shuffled = hasattr(other, "equals") and len(other) == len(index) and not other.equals(index)
        if shuffled and other.isin(index).all():
            raise ValueError(
                f"{role} has X's index in another order: reindex it, or pass its .to_numpy() to "
                "match rows by position"
            )


def _drop_incomplete(
    gaps: dict[str, Any], vectors: dict[str, Any], labels: dict[str, str], n_rows: int, missing: str
) -> tuple[Ints | None, dict[str, Any], Ints]:
    gaps = gaps | {labels[r]: missing_in(v, n_rows) for r, v in vectors.items() if v is not None}
    kept = complete_rows(gaps, missing)
    dropped = _NONE_DROPPED if kept is None else np.delete(np.arange(n_rows), kept)
    return kept, {role: take_rows(role, v, kept, n_rows) for role, v in vectors.items()}, dropped


def _from_matrix(
    matrix: Matrix,
    gaps: dict[str, Any] | None,
    vectors: dict[str, Any],
    labels: dict[str, str],
    recipe: Recipe,
    missing: str,
) -> Source:
    """Without `gaps`, missing values are left to be found as values that are not finite."""
    if gaps is None:
        return Source(matrix, None, vectors, recipe, _NONE_DROPPED)
    kept, vectors, dropped = _drop_incomplete(gaps, vectors, labels, matrix.shape[0], missing)
    return Source(
        matrix if kept is None else as_matrix(matrix[kept]), None, vectors, recipe, dropped
    )


def _from_terms(
    frame: Frame,
    formula: Formula,
    vectors: dict[str, Any],
    labels: dict[str, str],
    offset: str | bool,
    missing: str,
) -> Source:
    if frame.n_rows == 0:
        raise ValueError("X is empty: the frame has no rows")
    parts = [part for term in formula.terms for part in term]
    columns = read_columns(frame, [*formula.response, *parts, *formula.offsets])
    gaps = {name: missing_rows(column) for name, column in columns.items()}
    kept, vectors, dropped = _drop_incomplete(gaps, vectors, labels, frame.n_rows, missing)
    if kept is not None:
        columns = {name: column[kept] for name, column in columns.items()}
    encoding, matrix, own_offset = learn_encoding(formula, columns, frame.n_rows - len(dropped))
    if formula.response:
        vectors["y"] = joined_response({part: part.learn(columns) for part in formula.response})
    recipe = Recipe(encoding, formula.intercept, offset, tuple(formula.response))
    return Source(matrix, own_offset, vectors, recipe, dropped)
