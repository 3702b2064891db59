"""The encoding of a frame, frozen when a model is fitted."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np

from ..._support.types import Floats, Ints, Matrix
from ..encoding import Encoding, TermColumns
from ..matrix import among_zeros, as_matrix
from ..missing import Gaps
from .columns import Column, as_numbers
from .expression import Expression
from .formula import Formula
from .frame import Frame, as_frame
from .terms import Part, Term, Variable, build_matrix, code_terms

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
    def has_names(self) -> bool:
        return True

    def made_from(self, columns: Ints | None) -> list[str]:
        return self.names(columns)

    def transform(
        self, X: Any, unseen: str, columns: Ints | None = None
    ) -> tuple[Matrix, Floats | None]:
        frame = as_frame(X)
        if frame is None:
            return super().transform(X, unseen)
        if columns is None or frame.holds_matrix(self.column_names):
            matrix = as_matrix(frame.numbers(self.column_names))
        else:
            part = as_matrix(frame.numbers(self.names(columns)))
            matrix = among_zeros(part, columns, self.n_columns)
        gaps = Gaps(frame.n_rows)
        gaps.add_matrix(matrix, self.names, columns)
        gaps.refuse(_NO_DROPPING)
        return matrix, None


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
        terms = []
        start = 0
        for term in self.coded_terms:
            labels = frozenset(part.variable.expression.label for part in term.parts)
            terms.append(TermColumns(term.label, range(start, start + term.width), labels))
            start += term.width
        return terms

    @property
    def has_names(self) -> bool:
        return True

    def made_from(self, columns: Ints | None) -> list[str]:
        expressions = [*(own.expression for own in self._variables_of(columns)), *self.offsets]
        return list(dict.fromkeys(name for expression in expressions for name in expression.names))

    def _variables_of(self, columns: Ints | None) -> list[Variable]:
        if columns is None:
            return self._variables
        stops = np.cumsum([term.width for term in self.coded_terms])
        terms = [self.coded_terms[k] for k in np.unique(np.searchsorted(stops, columns, "right"))]
        return list(dict.fromkeys(part.variable for term in terms for part in term.parts))

    def transform(
        self, X: Any, unseen: str, columns: Ints | None = None
    ) -> tuple[Matrix, Floats | None]:
        frame = as_frame(X)
        if frame is None:
            plain = all(v.levels is None and v.expression.is_column for v in self._variables)
            if self.offsets or not (plain and len(self._variables) == self.n_columns):
                raise ValueError("X must be a frame, since the model was fitted on its terms")
            return super().transform(X, unseen)
        variables = self._variables_of(columns)
        values = read_columns(frame, [*(own.expression for own in variables), *self.offsets])
        gaps = Gaps(frame.n_rows)
        for name, column in values.items():
            gaps.add(name, column)
        gaps.refuse(_NO_DROPPING)
        if frame.n_rows == 0:
            return np.zeros((0, self.n_columns)), np.zeros(0) if self.offsets else None
        coded = {v: v.code(v.expression.evaluate(values), unseen) for v in variables}
        offsets = {offset: offset.evaluate(values) for offset in self.offsets}
        return build_matrix(self.coded_terms, coded, frame.n_rows), _total_offset(offsets)

    def factor_codes(self, frame: Frame) -> dict[Variable, Ints]:
        """Each row's level of each factor."""
        factors = [variable for variable in self._variables if variable.levels is not None]
        values = read_columns(frame, [factor.expression for factor in factors])
        return {v: np.asarray(v.code(v.expression.evaluate(values), "error")) for v in factors}

    def with_baselines(self, places: Sequence[int]) -> TermEncoding:
        """With the level at each factor's place moved to the front, and the others in order."""
        factors = [variable for variable in self._variables if variable.levels is not None]
        moved = {
            factor: replace(factor, levels=(levels[k], *levels[:k], *levels[k + 1 :]))
            for factor, k in zip(factors, places, strict=True)
            if (levels := factor.levels)
        }
        terms = tuple(
            Term(tuple(Part(moved.get(p.variable, p.variable), p.contrast) for p in term.parts))
            for term in self.coded_terms
        )
        return replace(self, coded_terms=terms)


def first_levels(codes: Mapping[Variable, Ints], weights: Floats) -> list[int]:
    """The place of each factor's first level that has a row of positive weight.

    As in R, a logical column is always measured against False.
    """
    rows = slice(None) if weights.all() else weights > 0
    return [0 if factor.is_logical else int(own[rows].min()) for factor, own in codes.items()]


class Learnt(NamedTuple):
    encoding: TermEncoding
    matrix: Matrix
    offset: Floats | None
    codes: dict[Variable, Ints]  # They are as `factor_codes` gives them.


def read_columns(frame: Frame, expressions: Iterable[Expression]) -> dict[str, Column]:
    names = list(dict.fromkeys(name for expression in expressions for name in expression.names))
    frame.places(names)
    return {name: frame.column(name) for name in names}


def learn_encoding(formula: Formula, columns: Mapping[str, Column], n_rows: int) -> Learnt:
    """Freeze the encoding on these complete rows, and give their design and offset."""
    variables, coded = {}, {}
    for expression in dict.fromkeys(part for term in formula.terms for part in term):
        values = expression.learn(columns)
        variable = variables[expression] = Variable.of(expression, values)
        coded[variable] = variable.code(values, "error")
    encoding = encode_terms(formula, variables)
    offsets = {offset: offset.learn(columns) for offset in formula.offsets}
    return Learnt(
        encoding=encoding,
        matrix=build_matrix(encoding.coded_terms, coded, n_rows),
        offset=_total_offset(offsets),
        codes={v: np.asarray(own) for v, own in coded.items() if v.levels is not None},
    )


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
