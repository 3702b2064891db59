"""The encoding of a frame, frozen when a model is fitted."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from ..._support.types import Floats, Matrix
from ..encoding import Encoding, TermColumns
from ..matrix import as_matrix
from ..missing import refuse_missing
from .columns import Column, as_numbers, missing_rows
from .expression import Expression
from .formula import Formula
from .frame import Frame, as_frame
from .terms import Term, Variable, build_matrix, code_terms

_NO_DROPPING = "prediction never drops a row, so fill them in or leave those rows out"


@dataclass(frozen=True, eq=False)
class NamedEncoding(Encoding):
    """Numeric columns, matched by name."""

    column_names: tuple[str, ...]

    def names(self, columns: Iterable[int] | None = None) -> list[str]:
        return [
            self.column_names[j] for j in (range(self.n_columns) if columns is None else columns)
        ]

    @property
    def frame_columns(self) -> set[str]:
        return set(self.column_names)

    def transform(self, X: Any, unseen: str) -> tuple[Matrix, Floats | None]:
        frame = as_frame(_row_as_mapping(X, self.column_names))
        if frame is None:
            return super().transform(X, unseen)
        matrix = as_matrix(frame.numbers(self.column_names))
        refuse_missing(missing_in_matrix(matrix, self.column_names), _NO_DROPPING)
        return matrix, None


def _row_as_mapping(X: Any, names: Iterable[str]) -> Any:
    """A pandas Series that is indexed by the columns' names is one row of a frame."""
    is_series = hasattr(X, "iloc") and X.ndim == 1
    return dict(X) if is_series and X.index.isin(list(names)).any() else X


def missing_in_matrix(matrix: Floats, names: Iterable[str]) -> dict[str, Any]:
    with np.errstate(all="ignore"):
        suspect = np.isnan(matrix.sum(axis=0))
    return {name: np.isnan(matrix[:, j]) for j, name in enumerate(names) if suspect[j]}


@dataclass(frozen=True, eq=False)
class TermEncoding(Encoding):
    """Terms of factors, numbers and transforms."""

    coded_terms: tuple[Term, ...]
    offsets: tuple[Expression, ...]

    @cached_property
    def _names(self) -> list[str]:
        return [name for term in self.coded_terms for name in term.names()]

    @cached_property
    def _variables(self) -> list[Variable]:
        return list(dict.fromkeys(p.variable for term in self.coded_terms for p in term.parts))

    def names(self, columns: Iterable[int] | None = None) -> list[str]:
        return self._names.copy() if columns is None else [self._names[j] for j in columns]

    def terms(self) -> list[TermColumns]:
        terms, start = [], 0
        for term in self.coded_terms:
            labels = frozenset(part.variable.expression.label for part in term.parts)
            terms.append(TermColumns(term.label, range(start, start + term.width), labels))
            start += term.width
        return terms

    @property
    def _expressions(self) -> list[Expression]:
        return [*(variable.expression for variable in self._variables), *self.offsets]

    @property
    def frame_columns(self) -> set[str]:
        return {name for expression in self._expressions for name in expression.names}

    def transform(self, X: Any, unseen: str) -> tuple[Matrix, Floats | None]:
        expressions, frame = self._expressions, as_frame(_row_as_mapping(X, self.frame_columns))
        if frame is None:
            plain = all(v.levels is None and v.expression.is_column for v in self._variables)
            if self.offsets or not (plain and len(expressions) == self.n_columns):
                raise ValueError("X must be a frame, since the model was fitted on its terms")
            return super().transform(X, unseen)
        columns = read_columns(frame, expressions)
        refuse_missing({name: missing_rows(c) for name, c in columns.items()}, _NO_DROPPING)
        if frame.n_rows == 0:
            return np.zeros((0, self.n_columns)), np.zeros(0) if self.offsets else None
        coded = {v: v.code(v.expression.evaluate(columns), unseen) for v in self._variables}
        offsets = {offset: offset.evaluate(columns) for offset in self.offsets}
        return build_matrix(self.coded_terms, coded, frame.n_rows), _total_offset(offsets)


def read_columns(frame: Frame, expressions: Iterable[Expression]) -> dict[str, Column]:
    names = list(dict.fromkeys(name for expression in expressions for name in expression.names))
    frame.places(names)
    return {name: frame.column(name) for name in names}


def learn_encoding(
    formula: Formula, columns: Mapping[str, Column], n_rows: int
) -> tuple[TermEncoding, Matrix, Floats | None]:
    """Freeze the encoding on these complete rows, and give their design and offset."""
    variables, coded = {}, {}
    for expression in dict.fromkeys(part for term in formula.terms for part in term):
        values = expression.learn(columns)
        variable = variables[expression] = Variable.of(expression, values)
        coded[variable] = variable.code(values, "error")
    encoding = encode_terms(formula, variables)
    offsets = {offset: offset.learn(columns) for offset in formula.offsets}
    return encoding, build_matrix(encoding.coded_terms, coded, n_rows), _total_offset(offsets)


def encode_terms(formula: Formula, variables: Mapping[Expression, Variable]) -> TermEncoding:
    products = [tuple(variables[part] for part in term) for term in formula.terms]
    terms = code_terms(products, formula.intercept)
    return TermEncoding(sum(term.width for term in terms), terms, tuple(formula.offsets))


def _total_offset(offsets: Mapping[Expression, Column]) -> Floats | None:
    if not offsets:
        return None
    parts = [
        Variable(e).code(as_numbers(e.label, values), "error") for e, values in offsets.items()
    ]
    return np.sum(parts, axis=0)[:, 0]
