"""Runs an expression's code on columns, with R's meaning for each call and operator.

Each call, and each `<`, `<=`, `>` or `>=`, is a site. What the training rows taught a site is kept
under its place: its number in the code's syntax tree, parents first and then from left to right.
"""

import ast
import functools
import inspect
import operator
import re
from collections.abc import Callable, Collection, Iterator, Mapping
from dataclasses import dataclass
from types import CodeType, SimpleNamespace
from typing import Any

import numpy as np

from .columns import Column, Factor
from .functions.operators import (
    ARITHMETIC,
    EQUALITIES,
    LOGIC,
    ORDERINGS,
    calculate,
    compare,
    learn_order,
)
from .functions.stateful import Stateful
from .functions.values import as_numpy, refuse_labels, refuse_recycling
from .transforms import ABBREVIATIONS, CONSTANTS, FUNCTIONS, OF_FACTORS, SUMMARIES

ALIAS = re.compile(r"\b_(\d+)_\b")
# These are Python's own operators, which the formulas of format 1 files were fitted with.
PYTHON_OPERATORS = ("eq", "ne", "lt", "le", "gt", "ge", "and_", "or_", "invert")
_PYTHON = SimpleNamespace(**{name: getattr(operator, name) for name in PYTHON_OPERATORS})
HELPERS = ("_as_numpy", "_bind", "_operate", "_site")  # `_Router` puts these names in the code.
_OPERATORS = {kind.__name__: kind for kind in (*ARITHMETIC, *EQUALITIES, *ORDERINGS, *LOGIC)}


def walk(node: ast.AST, skipped: Collection[ast.AST] = ()) -> Iterator[ast.AST]:
    """Parents first, leaving out the `skipped` nodes and all that is under them."""
    pending = [node]
    while pending:
        if (own := pending.pop()) not in skipped:
            yield own
            pending += reversed(list(ast.iter_child_nodes(own)))


def sites(tree: ast.AST) -> list[ast.AST]:
    return [
        node
        for node in walk(tree)
        if isinstance(node, ast.Call)
        or (isinstance(node, ast.Compare) and type(node.ops[0]) in ORDERINGS)
    ]


def own_function(node: ast.AST) -> str | None:
    """The name of the function, if this is a call of one of riata's."""
    if isinstance(node, ast.Call) and isinstance(node.func, ast.Name) and node.func.id in FUNCTIONS:
        return node.func.id
    return None


def is_alias(node: ast.AST) -> bool:
    return isinstance(node, ast.Name) and ALIAS.fullmatch(node.id) is not None


@dataclass
class Evaluation:
    """One run. In training it fills `learnt` and `summaries`, and otherwise it only reads them."""

    code: str
    learnt: dict[int, Any]
    summaries: dict[int, Any]
    n_rows: int
    training: bool

    def run(self, columns: list[Column], borrowed: Mapping[str, Any]) -> Any:
        names = CONSTANTS | ABBREVIATIONS | dict(borrowed)
        names |= {f"_{place}_": _entering(column) for place, column in enumerate(columns)}
        names |= {"__builtins__": {}, "_python": _PYTHON, "_as_numpy": as_numpy}
        names |= {"_site": self._site, "_operate": self._operate}
        with np.errstate(all="ignore"):
            return eval(_compiled(self.code), names)

    def _site(self, place: int, evaluate: Callable[..., Any]) -> Any:
        if place in self.summaries:
            return self.summaries[place]
        result = evaluate(lambda function: functools.partial(self._call, place, function))
        nodes = _sites_of(self.code)
        has_rows = isinstance(result, Factor) or np.shape(result)[:1] == (self.n_rows,)
        if has_rows and own_function(nodes[place]) not in SUMMARIES:
            return result
        if self.training:
            # What led to a summary is not needed again, and could hold training rows.
            for inner in range(place, place + len(sites(nodes[place]))):
                self.learnt.pop(inner, None)
                self.summaries.pop(inner, None)
            self.summaries[place] = result
        elif any(map(is_alias, walk(nodes[place], {nodes[frozen] for frozen in self.summaries}))):
            raise ValueError("it lacks a summary of the training rows")
        return result

    def _call(self, place: int, function: Any, /, *arguments: Any, **keywords: Any) -> Any:
        if own_function(_sites_of(self.code)[place]) is None:
            return _call_foreign(function, arguments, keywords)
        own = FUNCTIONS[function]
        if self.training:
            _check_arguments(function, arguments, keywords)
        if not isinstance(own, Stateful):
            return own(*arguments, **keywords)
        if self.training:
            self.learnt[place] = own.learn(*arguments, **keywords)
        elif place not in self.learnt:
            raise ValueError(f"it lacks what {function} learnt from the training rows")
        return own.apply(*own.columns(*arguments, **keywords), **self.learnt[place])

    def _operate(self, name: str, place: int | None, *operands: Any) -> Any:
        kind = _OPERATORS[name]
        if self.training:
            refuse_recycling(*operands)
            if kind in ARITHMETIC or kind in LOGIC:
                refuse_labels(*operands)
        if kind in ARITHMETIC:
            return calculate(ARITHMETIC[kind], *operands)
        if kind in LOGIC:
            return LOGIC[kind](*operands)
        left, right = operands
        if place is None:
            return compare(EQUALITIES[kind], left, right, None)
        if self.training and (state := learn_order(left, right)) is not None:
            self.learnt[place] = state
        return compare(ORDERINGS[kind], left, right, self.learnt.get(place))


def _entering(column: Column) -> Column:
    """A logical column is stored as a factor, but within an expression it is not one."""
    is_logical = isinstance(column, Factor) and [*map(repr, column.levels)] == ["False", "True"]
    return np.asarray(column) if is_logical else column


def _check_arguments(name: str, arguments: tuple[Any, ...], keywords: dict[str, Any]) -> None:
    own = FUNCTIONS[name]
    shown = name.replace("_", ".")
    signature = inspect.signature(own.learn if isinstance(own, Stateful) else own)
    kinds = [parameter.kind for parameter in signature.parameters.values()]
    n_positions = kinds.count(inspect.Parameter.POSITIONAL_OR_KEYWORD)
    if len(arguments) > n_positions and inspect.Parameter.VAR_POSITIONAL not in kinds:
        raise TypeError(f"{shown} takes {n_positions} argument(s) by position")
    try:
        signature.bind(*arguments, **keywords)
    except TypeError as error:
        raise TypeError(f"{shown}: {error}") from None
    if name not in OF_FACTORS:
        refuse_labels(*(own for own in (*arguments, *keywords.values()) if isinstance(own, Factor)))


def _call_foreign(function: Any, arguments: tuple[Any, ...], keywords: dict[str, Any]) -> Any:
    if isinstance(function, np.ufunc) and len(arguments) > function.nin:  # The next is its output.
        raise TypeError(f"{function.__name__} takes {function.nin} argument(s)")
    named = {name: as_numpy(value) for name, value in keywords.items()}
    return function(*map(as_numpy, arguments), **named)


@functools.lru_cache(256)
def _sites_of(code: str) -> list[ast.AST]:
    return sites(ast.parse(code, mode="eval"))


@functools.lru_cache(256)
def _compiled(code: str) -> CodeType:
    tree = ast.parse(code, mode="eval")
    routed = _Router(sites(tree)).visit(tree)
    return compile(ast.fix_missing_locations(routed), "<formula>", "eval")


class _Router(ast.NodeTransformer):
    """Sends calls through `_site` and operators through `_operate`. All else sees NumPy arrays."""

    def __init__(self, nodes: list[ast.AST]) -> None:
        self._places = {node: place for place, node in enumerate(nodes)}

    def _operand(self, node: ast.expr) -> ast.expr:
        return node if is_alias(node) else self.visit(node)

    def visit_Name(self, node: ast.Name) -> ast.AST:
        return _helper("_as_numpy", node) if is_alias(node) else node

    def visit_Attribute(self, node: ast.Attribute) -> ast.AST:
        node.value = _helper("_as_numpy", self._operand(node.value))
        return node

    def visit_UnaryOp(self, node: ast.UnaryOp) -> ast.AST:
        return self._operation(node, node.op, node.operand)

    def visit_BinOp(self, node: ast.BinOp) -> ast.AST:
        return self._operation(node, node.op, node.left, node.right)

    def visit_Compare(self, node: ast.Compare) -> ast.AST:
        if len(node.ops) > 1:
            return self.generic_visit(node)
        return self._operation(node, node.ops[0], node.left, node.comparators[0])

    def _operation(self, node: ast.AST, kind: ast.AST, *operands: ast.expr) -> ast.AST:
        if (name := type(kind).__name__) not in _OPERATORS:
            return self.generic_visit(node)
        place = ast.Constant(self._places.get(node))
        return _helper("_operate", ast.Constant(name), place, *map(self._operand, operands))

    def visit_Call(self, node: ast.Call) -> ast.AST:
        name = own_function(node)
        node.func = _helper("_bind", self.visit(node.func) if name is None else ast.Constant(name))
        node.args = [self._operand(argument) for argument in node.args]
        for keyword in node.keywords:
            keyword.value = self._operand(keyword.value)
        deferred = ast.Lambda(ast.arguments([], [ast.arg("_bind")], None, [], [], None, []), node)
        return _helper("_site", ast.Constant(self._places[node]), deferred)


def _helper(name: str, *arguments: ast.expr) -> ast.Call:
    return ast.Call(ast.Name(name, ast.Load()), list(arguments), [])
