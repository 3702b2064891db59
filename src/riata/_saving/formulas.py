"""What a stored formula may say. A file's formula is held to this before it can be evaluated."""

import ast
from collections.abc import Iterator
from typing import Any

import numpy as np

from .._data.frames.expression import ALIAS, Expression

_SHARED = (
    "abs ceil cos exp expm1 floor log log10 log1p log2 max mean median min pi quantile round sign "
    "sin sqrt sum tan"
)
# Written out, since a change to it is a change of format.
NAMES = frozenset(
    f"{_SHARED} C FALSE I Inf Surv TRUE as_numeric bs c cbind cc ceiling center cr cut factor "
    "ifelse offset pmax pmin poly relevel scale sd strata".split()
)
NUMPY_NAMES = frozenset(
    f"{_SHARED} arcsinh arctan cbrt clip e inf isin maximum minimum power square std tanh var "
    "where".split()
)
METHODS = frozenset(["clip", "max", "mean", "min", "round", "std", "sum", "var"])
_SYNTAX = (
    *(ast.Expression, ast.Load, ast.BinOp, ast.UnaryOp, ast.Compare, ast.Call, ast.List, ast.Tuple),
    *(ast.Add, ast.Sub, ast.Mult, ast.Div, ast.Pow, ast.Mod, ast.FloorDiv, ast.BitAnd, ast.BitOr),
    *(ast.UAdd, ast.USub, ast.Invert, ast.Eq, ast.NotEq, ast.Lt, ast.LtE, ast.Gt, ast.GtE),
)
_LONGEST = 10_000  # Characters.


def require_storable(expression: Expression) -> bool:
    if expression.is_column and len(expression.names) == 1:
        return True
    if len(expression.code) > _LONGEST:
        raise ValueError(f"a formula's term is longer than {_LONGEST} characters")
    if not expression.names or any(
        int(k) >= len(expression.names) for k in ALIAS.findall(expression.code)
    ):
        raise ValueError("a formula's term uses a column that it does not name")
    if refused := sorted(set(_refused(ast.parse(expression.code, mode="eval"), expression))):
        raise ValueError(
            f"the formula's term {expression.label!r} uses {', '.join(refused)}, but a stored one "
            "may use only columns, constants, arithmetic and riata's own transforms"
        )
    return True


def _refused(node: ast.AST, expression: Expression) -> Iterator[str]:
    children = list(ast.iter_child_nodes(node))
    if isinstance(node, ast.Name):
        is_constant = node.id in expression.borrowed and _is_constant(expression.borrowed[node.id])
        if not (ALIAS.fullmatch(node.id) or node.id in NAMES or is_constant):
            yield node.id
    elif isinstance(node, ast.Attribute):
        if isinstance(node.value, ast.Name) and node.value.id == "np":
            children = []
            yield from [f"np.{node.attr}"] * (node.attr not in NUMPY_NAMES)
        elif node.attr not in METHODS:
            yield f".{node.attr}"
    elif isinstance(node, ast.keyword):
        if node.arg is None or node.arg.startswith("_") or node.arg == "out":
            yield f"the argument {node.arg or '**'}"
    elif isinstance(node, ast.Constant):
        if not _is_constant(node.value):
            yield repr(node.value)
    elif not isinstance(node, _SYNTAX):
        yield f"Python's {type(node).__name__}"
    for child in children:
        yield from _refused(child, expression)


def _is_constant(value: Any) -> bool:
    if type(value) in (list, tuple):
        return all(map(_is_constant, value))
    if type(value) is np.ndarray or isinstance(value, np.generic):
        return value.dtype.kind in "biufU"
    return value is None or type(value) in (bool, int, float, str)


def upgrade_expression(fields: dict[str, Any]) -> dict[str, Any]:
    """From format 1."""
    return fields
