"""Arithmetic, comparisons and logic, with R's view of their operands."""

import ast
import itertools
import operator
from collections.abc import Callable
from typing import Any

import numpy as np

from ...._support.types import Bools, Floats
from ..columns import Factor, level_name, places_among
from .stateful import State
from .values import as_floats, as_numpy, as_text, is_labelled, ranks, recode

ARITHMETIC: dict[type, Callable[..., Any]] = {
    ast.Add: operator.add,
    ast.Sub: operator.sub,
    ast.Mult: operator.mul,
    ast.Div: operator.truediv,
    ast.Pow: operator.pow,
    ast.Mod: operator.mod,
    ast.FloorDiv: operator.floordiv,
    ast.UAdd: operator.pos,
    ast.USub: operator.neg,
}
EQUALITIES: dict[type, Callable[..., Any]] = {ast.Eq: operator.eq, ast.NotEq: operator.ne}
ORDERINGS: dict[type, Callable[..., Any]] = {
    ast.Lt: operator.lt,
    ast.LtE: operator.le,
    ast.Gt: operator.gt,
    ast.GtE: operator.ge,
}


def calculate(operation: Callable[..., Any], *operands: Any) -> Any:
    values = [as_numpy(operand) for operand in operands]
    if operation is operator.pow:  # A power of Python's integers has no limit.
        values = [np.float64(value) if isinstance(value, int) else value for value in values]
    if operation is not operator.add:  # Python would repeat text or a list, however often.
        values = [value if isinstance(value, int) else as_floats(value) for value in values]
    return operation(*map(_counted, values))


def _counted(value: Any) -> Any:
    """True + True is 2."""
    return value.astype(np.float64) if getattr(value, "dtype", None) == np.bool_ else value


def _logical(holds: Bools, unknown: Bools) -> Any:
    return np.where(unknown, np.nan, holds) if np.any(unknown) else holds


def _compare_numbers(comparison: Callable[..., Any], left: Any, right: Any) -> Any:
    left, right = as_floats(left), as_floats(right)
    return _logical(comparison(left, right), np.isnan(left) | np.isnan(right))


def _compare_labels(comparison: Callable[..., Any], left: Any, right: Any, levels: Any) -> Any:
    """By place among the levels; without levels, as text."""
    are_constants = not any(isinstance(own, Factor) or np.ndim(own) for own in (left, right))
    if levels is None:
        # A column's own spelling of a level stands for a constant that matches it.
        is_column_first = isinstance(left, Factor)
        left, right = as_text(left), as_text(right)
        first, second = (left, right) if is_column_first else (right, left)
        is_new = np.less(places_among(second.levels, first.levels), 0)
        levels = sorted([*first.levels, *itertools.compress(second.levels, is_new)])
    holds = _compare_numbers(comparison, ranks(left, levels), ranks(right, levels))
    return holds[0] if are_constants else holds


def compare(comparison: Callable[..., Any], left: Any, right: Any, state: State | None) -> Any:
    """`state` is what `learn_order` gave."""
    if state is not None:
        return _compare_labels(comparison, left, right, state["levels"])
    if comparison in EQUALITIES.values() and (is_labelled(left) or is_labelled(right)):
        return _compare_labels(comparison, left, right, None)
    if any(isinstance(own, Factor) and own.ordered for own in (left, right)):
        raise ValueError("the fit compared numbers here, and not an ordered factor")
    return _compare_numbers(comparison, left, right)


def learn_order(left: Any, right: Any) -> State | None:
    """The order that `<` and its kin go by: that of levels, or of text. Numbers need none."""
    declared = [own for own in (left, right) if isinstance(own, Factor) and own.declared]
    if not all(own.ordered for own in declared):
        raise ValueError(
            "the factor's levels have no order: declare one, as in ordered(f, levels=c(...))"
        )
    orders = [[*map(level_name, own.levels)] for own in declared]
    if orders:
        if orders[0] != orders[-1]:
            raise ValueError("the two ordered factors have different levels")
        return {"levels": orders[0]}
    if is_labelled(left) != is_labelled(right):
        raise ValueError("text cannot be ranked against a number")
    return {"levels": None} if is_labelled(left) else None


def is_element(el: Any, table: Any) -> Any:
    """R's `%in%`."""
    if isinstance(table, (set, frozenset, range)):
        table = list(table)
    if not (is_labelled(el) or is_labelled(table)):
        return np.isin(el, table)
    labels = as_text(el)
    listed = recode(as_text(table), labels.levels)
    found = np.isin(labels.codes, listed[listed >= 0])
    return found if isinstance(el, Factor) or np.ndim(el) else found[0]


def truth(value: Any) -> Floats:
    """1, 0 or NaN."""
    return np.abs(np.sign(as_floats(value)))


def _negation(value: Any) -> Any:
    known = truth(value)
    return _logical(known == 0, np.isnan(known))


def _conjunction(left: Any, right: Any) -> Any:
    """FALSE & NA is FALSE."""
    left, right = truth(left), truth(right)
    fails = (left == 0) | (right == 0)
    return _logical(~fails, ~fails & np.isnan(left + right))


def _disjunction(left: Any, right: Any) -> Any:
    return _negation(_conjunction(_negation(left), _negation(right)))


LOGIC: dict[type, Callable[..., Any]] = {
    ast.BitAnd: _conjunction,
    ast.BitOr: _disjunction,
    ast.Invert: _negation,
}
