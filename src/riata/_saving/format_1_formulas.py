"""Rewrites a formula's term from format 1, so that it gives the values that it gave then.

In format 1, operators were Python's, most functions were NumPy's, and the bases kept formulaic's
state. The new code says so outright, and the old spelling stays as the term's label.
"""

import ast
import functools
from typing import Any

import numpy as np

from .._data.frames.columns import level_name
from .._data.frames.evaluation import Evaluation, is_alias, own_function, sites, walk
from .._data.frames.expression import Expression
from .._data.frames.functions.factors import interval_labels, plain_labels
from .._data.frames.functions.splines import cardinal_splines, null_space
from .._data.frames.functions.stateful import State
from .._data.frames.functions.values import MOST_PIECES, whole
from .._support.types import Floats
from .checks import demand

_OPERATORS: dict[type, str] = {
    ast.Eq: "eq",
    ast.NotEq: "ne",
    ast.Lt: "lt",
    ast.LtE: "le",
    ast.Gt: "gt",
    ast.GtE: "ge",
    ast.BitAnd: "and_",
    ast.BitOr: "or_",
    ast.Invert: "invert",
}
_NUMPY_NAMES = (
    "abs ceil cos exp expm1 floor log10 log1p log2 max mean median min quantile round sign sin "
    "sqrt sum tan"
)
_RENAMED = {name: f"np.{name}" for name in _NUMPY_NAMES.split()}
_RENAMED |= {"ceiling": "np.ceil", "ifelse": "np.where", "Surv": "cbind"}
# This is the order of the parameters, as far as the last one that matters here.
_PARAMETERS = {
    **dict.fromkeys(["C", "factor"], "x levels"),
    **dict.fromkeys(["as_numeric", "sd"], "x"),
    **dict.fromkeys(["cc", "center", "cr", "scale"], "data"),
    "bs": "data df knots degree include_intercept",
    "cut": "x breaks right",
    "log": "x base",
    "poly": "data degree raw",
    "relevel": "x ref",
}


def upgrade(old: Expression, tree: ast.Expression) -> Expression:
    """`tree` is its code, which has been held to the list of what a stored formula may say."""
    rewriter = _Rewriter(old, tree)
    new = rewriter.assembled(rewriter.visit(tree.body))
    code = new.code if new.code == old.code else f"# {' '.join(old.code.splitlines())}\n{new.code}"
    return Expression(
        code=code,
        names=old.names,
        borrowed=old.borrowed,
        learnt=new.learnt,
        summaries=new.summaries,
    )


class _Rewriter(ast.NodeTransformer):
    def __init__(self, old: Expression, tree: ast.Expression) -> None:
        calls = list(enumerate(node for node in walk(tree) if isinstance(node, ast.Call)))
        self._old = old
        self._old_states = {node: old.learnt.get(place) for place, node in calls}
        self._summaries = {node: old.summaries[k] for k, node in calls if k in old.summaries}
        self._states: dict[ast.AST, State] = {}

    def assembled(self, node: ast.AST) -> Expression:
        """With its states and summaries numbered afresh."""
        nodes = list(enumerate(sites(node)))
        return Expression(
            code=ast.unparse(node),
            names=self._old.names,
            learnt={k: self._states[own] for k, own in nodes if own in self._states},
            summaries={k: self._summaries[own] for k, own in nodes if own in self._summaries},
        )

    def visit_UnaryOp(self, node: ast.UnaryOp) -> ast.AST:
        self.generic_visit(node)
        return _pythons(node, node.op, node.operand)

    def visit_BinOp(self, node: ast.BinOp) -> ast.AST:
        self.generic_visit(node)
        return _pythons(node, node.op, node.left, node.right)

    def visit_Compare(self, node: ast.Compare) -> ast.AST:
        self.generic_visit(node)
        if len(node.ops) > 1:
            return node
        sides = node.left, node.comparators[0]
        has_factor = any(own_function(own) in ("C", "cut", "factor", "relevel") for own in sides)
        if has_factor and any(map(self._is_one_value, sides)):  # It never equalled a constant.
            return ast.Constant(isinstance(node.ops[0], ast.NotEq))
        return _pythons(node, node.ops[0], *sides)

    def _is_one_value(self, node: ast.AST) -> bool:
        borrowed = self._old.borrowed.get(getattr(node, "id", ""))
        return isinstance(node, ast.Constant) or isinstance(borrowed, (str, int, float))

    def visit_Call(self, node: ast.Call) -> ast.AST:
        self.generic_visit(node)
        new = self._rewritten(node, own_function(node))
        if node in self._summaries:
            if not isinstance(new, ast.Call):
                new = _call("I", new)
            self._summaries[new] = self._summaries[node]
        return new

    def _rewritten(self, node: ast.Call, name: str | None) -> Any:
        if name in _RENAMED:
            return _call(_RENAMED[name], *node.args, keywords=node.keywords)
        if name in ("pmin", "pmax"):
            return functools.reduce(functools.partial(_call, f"np.{name[1:]}imum"), node.args)
        if name not in _PARAMETERS:
            return node
        parameters = _PARAMETERS[name].split()
        given = dict(zip(parameters, node.args, strict=False))
        given |= {str(keyword.arg): keyword.value for keyword in node.keywords}
        x = given[parameters[0]]
        if name == "sd":
            return _call("np.std", x, keywords=[ast.keyword("ddof", ast.Constant(1))])
        if name == "log":
            logs = [_call("np.log", given[own]) for own in parameters if own in given]
            return ast.BinOp(logs[0], ast.Div(), logs[1]) if len(logs) > 1 else logs[0]
        if name == "poly":  # It read text as the numbers that it spells.
            x = _call("as_numeric", x)
            self._states[x] = {"levels": None}
        new = _call(name, x)
        self._states[new] = self._state(name, given, self._old_states[node])
        return new

    def _state(self, name: str, given: dict[str, ast.expr], old: Any) -> State:
        def option(parameter: str, default: Any) -> Any:
            if parameter not in given:
                return default
            own = self.assembled(given[parameter])
            evaluation = Evaluation(own.code, own.learnt, own.summaries, n_rows=0, training=False)
            try:
                return evaluation.run([], self._old.borrowed)
            except (AttributeError, NameError) as error:
                raise ValueError(f"a formula's option {parameter} is not a constant") from error

        if name in ("C", "factor"):
            is_column = "levels" in given and is_alias(given["levels"])  # It then listed them all.
            levels = None if is_column else option("levels", None)
            levels = None if levels is None else plain_labels(levels)
            return {"levels": levels, "labels": None, "ordered": False}
        if name == "as_numeric":
            return {"levels": None}
        if name == "relevel":
            return {"first": level_name(option("ref", None))}
        demand(isinstance(old, dict), f"a formula that holds the state of {name}")
        if name == "cut":
            return _cut_state(_floats(old["breaks"]), bool(option("right", True)))
        if name == "poly":
            return _poly_state(old, whole("degree", option("degree", 1), 1), option("raw", False))
        if name in ("center", "scale"):
            return _scale_state(old["center"], old["scale"])
        extrapolation = option("extrapolation", "extend")
        if name != "bs":
            return _cubic_state(old) | {"extrapolation": extrapolation}
        return {
            "knots": _floats(old["knots"]),
            "degree": whole("degree", option("degree", 3), 0),
            "intercept": bool(option("include_intercept", False)),
            "extrapolation": extrapolation,
        }


def _call(function: str, *arguments: ast.expr, keywords: Any = ()) -> ast.Call:
    return ast.Call(ast.parse(function, mode="eval").body, list(arguments), list(keywords))


def _pythons(node: ast.AST, operator: ast.AST, *operands: ast.expr) -> ast.AST:
    name = _OPERATORS.get(type(operator))
    return node if name is None else _call(f"_python.{name}", *operands)


def _floats(values: Any) -> Floats:
    return np.array(values, np.float64, ndmin=1)


def _cut_state(breaks: Floats, right: bool) -> State:
    labels = interval_labels(breaks, right, include_lowest=False, digits=3)
    state = {"breaks": breaks, "right": right, "include_lowest": False}
    return state | {"labels": labels, "ordered": False}


def _poly_state(old: State, degree: int, raw: Any) -> State:
    if raw:
        return {"degree": degree, "alpha": None, "norm2": None}
    alpha = _floats([[old["alpha"][k] for k in range(degree)]])
    norm2 = _floats([[old["norms2"][k] for k in range(degree + 1)]])
    return {"degree": degree, "alpha": alpha, "norm2": norm2}


def _scale_state(center: Any, scale: Any) -> State:
    center = _floats(0 if center is None else center).ravel()
    scale = _floats(1 if scale is None else scale).ravel()
    center, scale = np.broadcast_arrays(center, scale)
    return {"center": center.copy(), "scale": scale.copy()}


def _cubic_state(old: State) -> State:
    knots = _floats(old["knots"])
    cyclic = bool(old["cyclic"])
    demand(len(knots) <= 2 * MOST_PIECES, "a formula whose spline is of a usable size")
    values, curvatures = cardinal_splines(knots, cyclic)
    if cyclic and len(knots) <= 3:
        curvatures = values @ _short_cycle_curvatures(np.diff(knots))
    if old["constraints"] is not None:
        free = null_space(np.atleast_2d(_floats(old["constraints"])))
        values, curvatures = values @ free, curvatures @ free
    return {"knots": knots, "values": values, "curvatures": curvatures, "cyclic": cyclic}


def _short_cycle_curvatures(widths: Floats) -> Floats:
    """With one or two pieces, format 1 coupled the knots through the first piece alone."""
    shape = len(widths), len(widths)
    moments, slopes = np.full(shape, widths[0] / 6), np.full(shape, 1 / widths[0])
    if len(widths) == 2:
        np.fill_diagonal(moments, widths.sum() / 3)
        np.fill_diagonal(slopes, -(1 / widths).sum())
    return np.linalg.solve(moments, slopes)
