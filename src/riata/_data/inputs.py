"""From arrays, a frame, or a formula and a frame, to a matrix and the vectors that go with it."""

from typing import Any, NamedTuple

import numpy as np

from .._support.arguments import choice
from .._support.types import Floats, Ints, Matrix
from .design_spec import DesignSpec, joined_response
from .encoded import encoding_of
from .encoding import Encoding
from .frames.columns import Factor, as_factor
from .frames.encoding import NamedEncoding, learn_encoding, read_columns
from .frames.expression import Expression
from .frames.formula import Formula, all_columns, parse_formula
from .frames.frame import Frame, as_frame
from .frames.leftovers import possible_row_numbers, tally_columns, warn_of_row_numbers
from .frames.terms import Variable
from .labels import crossed
from .matrix import as_matrix
from .missing import Gaps, masked_as_missing, take_rows
from .vectors import read_vectors

NONE_DROPPED = np.empty(0, np.intp)


class Inputs(NamedTuple):
    matrix: Matrix
    own_offset: Floats | None  # It comes from the formula.
    vectors: dict[str, Any]
    spec: DesignSpec
    dropped: Ints
    is_new: bool = True  # It is true if the spec is being learnt from these rows.
    needs_every_column: bool = True  # Otherwise those that are not read may hold anything.
    # Where it has factors, the rows that it is learnt from and each one's level of them.
    frame: Frame | None = None
    codes: dict[Variable, Ints] | None = None


def read_inputs(
    X: Any, y: Any, vectors: dict[str, Any], intercept: bool = True, missing: str = "error"
) -> Inputs:
    """`vectors` are the per-row arguments, by role: weights, offset, strata and any others."""
    choice("missing", missing, ("error", "drop"))
    text = X if isinstance(X, str) else None
    frame = as_frame(X if text is None else y)
    if text is not None and frame is None:
        raise ValueError(f"a formula must be followed by a frame, not {type(y).__name__}")
    if text is None and y is None:
        raise ValueError("y is needed, unless X is a formula")
    given = vectors | {"y": y if text is None else None}
    if frame is None:
        return _from_array(X, given, intercept, missing)
    vectors = read_vectors(given, frame)
    reserved = {name for name in given.values() if isinstance(name, str)}
    formula = choose_columns(text, frame, reserved, intercept)
    if isinstance(formula, Formula):
        inputs = _from_terms(frame, formula, given, vectors, missing)
    else:
        inputs = _from_numbers(frame, formula, given, vectors, missing)
    spec = inputs.spec.with_roles(given)
    suspects = possible_row_numbers(spec.encoding.made_from(None), text)
    warn_of_row_numbers(tally_columns(frame, suspects))
    return inputs._replace(spec=spec)


def choose_columns(
    text: str | None, frame: Frame, reserved: set[str], intercept: bool
) -> Formula | DesignSpec:
    """The terms to learn; or if all are plain numbers, which are read in place, their spec."""
    names = [name for name in frame.names if name not in reserved]
    response: tuple[Expression, ...] = ()
    if text is not None:
        formula = parse_formula(text, frame, reserved)
        formula = formula._replace(intercept=formula.intercept and intercept)
        if not formula.response:
            raise ValueError(f"formula has no response: {text!r}")
        terms = [*formula.terms, formula.response]
        is_plain = all(len(own) == 1 and own[0].is_column for own in terms)
        if formula.offsets or formula.strata or not is_plain:
            return formula
        names = [term[0].label for term in formula.terms]
        response = tuple(formula.response)
        intercept = formula.intercept
    if names and frame.are_numeric(frame.places(names)):
        return DesignSpec(NamedEncoding(len(names), tuple(names)), intercept, response=response)
    return all_columns(frame, reserved)._replace(intercept=intercept) if text is None else formula


def expressions_of(formula: Formula) -> list[Expression]:
    parts = [part for term in formula.terms for part in term]
    return list(dict.fromkeys([*formula.response, *parts, *formula.offsets, *formula.strata]))


def add_vectors(gaps: Gaps, given: dict[str, Any], vectors: dict[str, Any]) -> None:
    """Each goes by the name of its column, if it was `given` as one, and otherwise by its role."""
    for role, values in vectors.items():
        if values is not None:
            gaps.add(given[role] if isinstance(given[role], str) else role, values)


def take_vectors(vectors: dict[str, Any], rows: Ints | None, n_rows: int) -> dict[str, Any]:
    return {role: take_rows(role, values, rows, n_rows) for role, values in vectors.items()}


def _from_array(X: Any, given: dict[str, Any], intercept: bool, missing: str) -> Inputs:
    """Missing values that are not to be dropped are found later, as ones that are not finite."""
    vectors = read_vectors(given, X)
    matrix = as_matrix(masked_as_missing(X) if missing == "drop" else X)
    spec = DesignSpec(encoding_of(X, matrix.shape[1]), intercept).with_roles(given)
    if missing == "error":
        return Inputs(
            matrix=matrix, own_offset=None, vectors=vectors, spec=spec, dropped=NONE_DROPPED
        )
    return _from_matrix(matrix, spec, given, vectors, missing)


def _from_numbers(
    frame: Frame, spec: DesignSpec, given: dict[str, Any], vectors: dict[str, Any], missing: str
) -> Inputs:
    if spec.response:
        given = given | {"y": spec.response[0].label}
        vectors = vectors | {"y": spec.read_response(frame)}
    matrix = as_matrix(frame.numbers(spec.encoding.names()))
    return _from_matrix(matrix, spec, given, vectors, missing)


def _from_matrix(
    matrix: Matrix, spec: DesignSpec, given: dict[str, Any], vectors: dict[str, Any], missing: str
) -> Inputs:
    gaps = Gaps(matrix.shape[0])
    gaps.add_matrix(matrix, spec.encoding.names)
    add_vectors(gaps, given, vectors)
    kept = gaps.complete_rows(missing)
    return Inputs(
        matrix=matrix if kept is None else as_matrix(matrix[kept]),
        own_offset=None,
        vectors=take_vectors(vectors, kept, matrix.shape[0]),
        spec=spec,
        dropped=np.flatnonzero(gaps.rows),
    )


def _from_terms(
    frame: Frame, formula: Formula, given: dict[str, Any], vectors: dict[str, Any], missing: str
) -> Inputs:
    if frame.n_rows == 0:
        raise ValueError("X is empty: the frame has no rows")
    expressions = expressions_of(formula)
    gaps = Gaps(frame.n_rows)
    for name, column in read_columns(frame, expressions).items():
        gaps.add(name, column)
    add_vectors(gaps, given, vectors)
    kept = gaps.complete_rows(missing)
    vectors = take_vectors(vectors, kept, frame.n_rows)
    frame = frame if kept is None else frame.only(kept)
    columns = read_columns(frame, expressions)
    learnt = learn_encoding(formula, columns, frame.n_rows)
    if formula.response:
        vectors["y"] = joined_response({part: part.learn(columns) for part in formula.response})
    if formula.strata:
        vectors["strata"] = crossed([as_factor(part.learn(columns)) for part in formula.strata])
    return Inputs(
        matrix=learnt.matrix,
        own_offset=learnt.offset,
        vectors=vectors,
        spec=spec_of(formula, learnt.encoding, frame),
        dropped=np.flatnonzero(gaps.rows),
        frame=frame,
        codes=learnt.codes,
    )


def spec_of(formula: Formula, encoding: Encoding, frame: Frame) -> DesignSpec:
    columns = read_columns(frame, expressions_of(formula))
    factors = {name: column for name, column in columns.items() if isinstance(column, Factor)}
    return DesignSpec(
        encoding=encoding,
        intercept=formula.intercept,
        response=tuple(formula.response),
        strata_terms=formula.strata,
        text_columns=frozenset(name for name, factor in factors.items() if not factor.declared),
    )
