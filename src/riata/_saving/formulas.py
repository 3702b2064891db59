"""What a stored formula may say. A file's formula is held to this before it can be evaluated."""

import ast
from collections.abc import Iterator
from typing import Any

import numpy as np

from .._data.frames.evaluation import (
    ALIAS,
    HELPERS,
    PYTHON_OPERATORS,
    is_alias,
    own_function,
    sites,
    walk,
)
from .._data.frames.expression import Expression
from .._data.frames.functions.stateful import Stateful
from .._data.frames.transforms import FUNCTIONS, SUMMARIES
from .checks import demand, each, text
from .format_1_formulas import upgrade
from .states import ORDERING, require_state

_SHARED = (
    "abs ceil cos exp expm1 floor log log10 log1p log2 max mean median min pi quantile round sign "
    "sin sqrt sum tan tanh trunc var"
)
# It is written out, since a change to it is a change of format.
NAMES = frozenset(
    f"{_SHARED} C F FALSE I Inf NULL Surv T TRUE acos as_character as_integer as_numeric "
    "as_ordered asin atan bs c cbind cc ceiling center cr cut factor ifelse is_element ns offset "
    "ordered pmax pmin poly range relevel scale sd seq strata".split()
)
NUMPY_NAMES = frozenset(
    f"{_SHARED} arcsinh arctan cbrt clip e inf isin maximum minimum power square std where".split()
)
METHODS = frozenset(["clip", "max", "mean", "min", "round", "std", "sum", "var"])
_MODULES = {"np": NUMPY_NAMES, "_python": frozenset(PYTHON_OPERATORS)}
_NUMPY_SUMMARIES = ("max", "mean", "median", "min", "quantile", "std", "sum", "var")
_SYNTAX = (
    *(ast.Expression, ast.Load, ast.BinOp, ast.UnaryOp, ast.Compare, ast.Call, ast.List, ast.Tuple),
    *(ast.Add, ast.Sub, ast.Mult, ast.Div, ast.Pow, ast.Mod, ast.FloorDiv, ast.BitAnd, ast.BitOr),
    *(ast.UAdd, ast.USub, ast.Invert, ast.Eq, ast.NotEq, ast.Lt, ast.LtE, ast.Gt, ast.GtE),
)
_LONGEST = 100_000  # A term from format 1 had up to 10,000 characters, and grows as it is upgraded.


def require_storable(expression: Expression) -> bool:
    """Its code is on the list, and it has all that it needs to run on new rows without learning."""
    if not (expression.is_column and len(expression.names) == 1):
        tree = _listed_tree(expression)
        try:
            _require_frozen(tree, expression)
        except ValueError as error:
            raise ValueError(f"formula: cannot evaluate {expression.label!r}: {error}") from None
    return True


def upgrade_expression(fields: dict[str, Any]) -> dict[str, Any]:
    """From format 1. Some of its code is run on the way, so the list comes first."""
    if fields["code"] == "_0_":
        return fields
    mappings = [fields[name] for name in ("borrowed", "learnt", "summaries")]
    demand(all(isinstance(own, dict) for own in mappings), "a formula that riata wrote")
    old = Expression(text(fields["code"], {}), each(tuple, text)(fields["names"], {}), *mappings)
    return vars(upgrade(old, _listed_tree(old)))


def _listed_tree(expression: Expression) -> ast.Expression:
    if len(expression.code) > _LONGEST:
        raise ValueError(f"a formula's term is longer than {_LONGEST} characters")
    tree = ast.parse(expression.code, mode="eval")
    places = [
        int(alias[1]) for node in walk(tree) if (alias := ALIAS.fullmatch(getattr(node, "id", "")))
    ]
    if not expression.names or max(places, default=0) >= len(expression.names):
        raise ValueError("a formula's term uses a column that it does not name")
    shown = expression.label
    refused = {str(name) for name, own in expression.borrowed.items() if not _is_constant(own)}
    if refused := refused.union(_refused(tree, expression)):
        raise ValueError(
            f"the formula's term {shown!r} uses {', '.join(sorted(refused))}, but a stored one "
            "may use only columns, constants, arithmetic and riata's own transforms"
        )
    if not all(map(_is_summary, expression.summaries.values())):
        raise ValueError(f"the formula's term {shown!r} has a summary that is not plain data")
    return tree


def _refused(node: ast.AST, expression: Expression) -> Iterator[str]:
    children = list(ast.iter_child_nodes(node))
    if isinstance(node, ast.Name):
        is_listed = is_alias(node) or node.id in NAMES or node.id in expression.borrowed
        if not is_listed or node.id in _MODULES or node.id in HELPERS:
            yield node.id
    elif isinstance(node, ast.Attribute):
        if isinstance(node.value, ast.Name) and node.value.id in _MODULES:
            children = []
            if node.attr not in _MODULES[node.value.id]:
                yield f"{node.value.id}.{node.attr}"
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


def _is_summary(value: Any) -> bool:
    return _is_constant(value.tolist() if getattr(value, "dtype", None) == np.object_ else value)


def _require_frozen(tree: ast.Expression, expression: Expression) -> None:
    nodes = sites(tree)
    for place in (*expression.learnt, *expression.summaries):
        if type(place) is not int or not 0 <= place < len(nodes):
            raise ValueError(f"it has a state for call {place!r}, which it does not make")
    for place, state in expression.learnt.items():
        node = nodes[place]
        require_state(ORDERING if isinstance(node, ast.Compare) else own_function(node), state)
    for place, summary in expression.summaries.items():
        if (name := own_function(nodes[place])) in SUMMARIES:
            _require_summary(str(name), np.asarray(summary))
    frozen = {nodes[place] for place in expression.summaries}
    taught = {nodes[place] for place in expression.learnt}
    for node in walk(tree, frozen):
        name = own_function(node)
        if name is not None and isinstance(FUNCTIONS[name], Stateful) and node not in taught:
            raise ValueError(f"it lacks what {name} learnt from the training rows")
        if (rows := _summarised(node)) and any(map(is_alias, walk(rows, frozen))):
            raise ValueError("it lacks a summary of the training rows")


def _require_summary(name: str, summary: Any) -> None:
    shapes = {"range": [(2,)], "quantile": [(), (summary.size,)]}.get(name, [()])
    if summary.dtype.kind != "f" or summary.shape not in shapes:
        raise ValueError(f"the value of {name} has the wrong type or shape")


def _summarised(node: ast.AST) -> ast.AST | None:
    """What it summarises, if it is a summary. One of NumPy's along an axis may work row by row."""
    if own_function(node) in SUMMARIES:
        return node
    if not (isinstance(node, ast.Call) and isinstance(node.func, ast.Attribute)):
        return None
    is_function = getattr(node.func.value, "id", None) == "np"
    n_before_axis = is_function + (node.func.attr == "quantile")
    has_axis = len(node.args) > n_before_axis or any(own.arg == "axis" for own in node.keywords)
    if has_axis or node.func.attr not in _NUMPY_SUMMARIES:
        return None
    return node.args[0] if is_function and node.args else node
