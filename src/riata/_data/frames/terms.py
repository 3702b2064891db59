"""Terms with their coding frozen, and the design matrix that they make."""

import itertools
import math
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
from scipy import sparse

from ..._support.memory import require_memory
from ..._support.types import Floats, Ints, Matrix
from ..matrix import MAX_SIDE, is_best_dense
from .columns import Column, Factor, as_numbers, level_name, places_among
from .expression import Expression
from .leftovers import refuse_doubtful_text, warn_of_doubtful_levels

_MAX_COLUMNS = min(MAX_SIDE, 10**8)


@dataclass(frozen=True, eq=False)
class Variable:
    """An expression as it was in the training rows: a factor's levels, or a block of numbers."""

    expression: Expression
    levels: tuple[Any, ...] | None = None
    width: int = 1

    @classmethod
    def of(cls, expression: Expression, values: Column) -> Variable:
        if not isinstance(values, Factor):
            return cls(expression, None, values.shape[1] if values.ndim == 2 else 1)
        if not values.declared:
            refuse_doubtful_text(expression.label, values)
            warn_of_doubtful_levels(f"column {expression.label!r}", values.levels)
        if len(set(map(level_name, values.levels))) < len(values.levels):
            raise ValueError(f"column {expression.label!r} has a level as both text and number")
        return cls(expression, values.levels)

    @property
    def is_logical(self) -> bool:
        return self.levels == (False, True) and isinstance(self.levels[0], bool)

    def code(self, values: Column, unseen: str) -> Ints | Floats:
        """Each row's level, or its (n, width) numbers."""
        label = self.expression.label
        if self.levels is None:
            numbers = as_numbers(label, values).reshape(len(values), self.width)
            if not np.isfinite(numbers).all():
                row, column = np.argwhere(~np.isfinite(numbers))[0]
                raise ValueError(f"{label!r} is not finite: row {row} is {numbers[row, column]}")
            return numbers
        if isinstance(values, Factor):
            found, codes = values.levels, values.codes
        else:
            distinct, codes = np.unique(values, return_inverse=True)
            found = tuple(distinct.tolist())
        if found == self.levels:
            return codes
        recoded = np.array(places_among(found, self.levels), np.intp)[codes]
        if unseen == "error" and (recoded < 0).any():
            raise ValueError(
                f"column {label!r} has the level {found[codes[recoded.argmin()]]!r}, which the fit "
                "never saw; pass unseen='baseline' to treat it as the first level"
            )
        return np.maximum(recoded, 0)


class Part(NamedTuple):
    variable: Variable
    contrast: bool  # It is true if a factor's first level goes without a column.

    def names(self) -> list[str]:
        label, levels = self.variable.expression.label, self.variable.levels
        if levels is not None:
            mark = "T." * self.contrast
            return [f"{label}[{mark}{level_name(level)}]" for level in levels[self.contrast :]]
        return [label] if self.width == 1 else [f"{label}[{k + 1}]" for k in range(self.width)]

    @property
    def width(self) -> int:
        levels = self.variable.levels
        return self.variable.width if levels is None else len(levels) - self.contrast


class Term(NamedTuple):
    """The products of its parts' columns, with the first part varying fastest."""

    parts: tuple[Part, ...]

    @property
    def label(self) -> str:
        return ":".join(part.variable.expression.label for part in self.parts)

    @property
    def width(self) -> int:
        return math.prod(part.width for part in self.parts)

    def names(self) -> list[str]:
        backwards = itertools.product(*(part.names() for part in reversed(self.parts)))
        return [":".join(reversed(names)) for names in backwards]


def code_terms(products: Sequence[tuple[Variable, ...]], intercept: bool) -> tuple[Term, ...]:
    """R's rule: a factor loses its first level if an earlier term holds the rest of its term."""
    terms: list[Term] = []
    for index, product in enumerate(products):
        parts = []
        for variable in product:
            rest = set(product) - {variable}
            contrast = variable.levels is not None and (
                any(rest <= set(earlier) for earlier in products[:index]) if rest else intercept
            )
            intercept |= variable.levels is not None and not rest
            parts.append(Part(variable, contrast))
        terms.append(Term(tuple(parts)))
    if (width := sum(term.width for term in terms)) > _MAX_COLUMNS:
        raise ValueError(f"formula makes {width} columns, and the limit is {_MAX_COLUMNS}")
    return tuple(terms)


class _Layer(NamedTuple):
    """At most one entry in each row."""

    rows: Ints | slice
    columns: Ints | int
    values: Floats | float


def _layers(term: Term, first: int, coded: Mapping[Variable, Any]) -> Iterator[_Layer]:
    columns: Any = first
    present: Any = None
    stride = 1
    by_part = []
    for part in term.parts:
        values = coded[part.variable]
        if part.variable.levels is None:
            by_part.append([(stride * k, values[:, k]) for k in range(part.width)])
        else:
            columns = columns + stride * (values.astype(np.int32) - part.contrast)
            if part.contrast:
                present = values > 0 if present is None else present & (values > 0)
        stride *= part.width
    rows: Any = slice(None)
    if isinstance(columns, np.ndarray):
        rows = np.arange(len(columns)) if present is None else np.flatnonzero(present)
        columns = columns[rows]
    for choice in itertools.product(*by_part):
        shift = sum(step for step, _ in choice)
        first_factor, *others = [values[rows] for _, values in choice] or [1.0]
        yield _Layer(rows, columns + shift, math.prod(others, start=first_factor))


def _count_layers(term: Term) -> int:
    return math.prod(part.width for part in term.parts if part.variable.levels is None)


def build_matrix(terms: Sequence[Term], coded: Mapping[Variable, Any], n_rows: int) -> Matrix:
    """Sparse if it is mostly zeros. A term with a variable that is not `coded` is all zeros."""
    starts = [0, *itertools.accumulate(term.width for term in terms)]
    placed = [
        (term, start)
        for term, start in zip(terms, starts, strict=False)
        if all(part.variable in coded for part in term.parts)
    ]
    n_layers = sum(_count_layers(term) for term, _ in placed)
    require_memory((8 * n_rows + 500) * n_layers, f"the formula's {starts[-1]} columns")
    layers = [layer for term, start in placed for layer in _layers(term, start, coded)]
    shape = n_rows, starts[-1]
    if is_best_dense(shape, sum(map(_count_layers, terms)), n_layers):
        matrix = np.zeros(shape, order="F")
        for layer in layers:
            matrix[layer.rows, layer.columns] = layer.values
        return matrix
    if not layers:
        return sparse.csc_array(shape)
    every = np.arange(n_rows, dtype=np.int32)
    entries = [np.broadcast_arrays(every[rows], *rest) for rows, *rest in layers]
    rows, columns, values = (
        np.concatenate(field, dtype=dtype, casting="unsafe")
        for field, dtype in zip(zip(*entries, strict=True), ("i4", "i4", "f8"), strict=True)
    )
    return sparse.csc_array((values, (rows, columns)), shape)
