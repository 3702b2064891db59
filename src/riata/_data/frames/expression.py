"""A piece of a formula, evaluated on columns. Only the formula is code: the column `names[i]`
appears in it as `_i_`."""

import ast
import re
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from .columns import Column, Factor, from_array
from .transforms import check_call, factor, relevel, transforms

ALIAS = re.compile(r"\b_(\d+)_\b")
_ARITHMETIC = (ast.Add, ast.Sub, ast.Mult, ast.Div, ast.Pow, ast.Mod, ast.FloorDiv)


@dataclass(frozen=True, eq=False)
class Expression:
    code: str
    names: tuple[str, ...]
    borrowed: dict[str, Any] = field(default_factory=dict)  # The caller's variables that it uses.
    # By call, in order: what a transform learnt, or a summary of the rows such as a mean.
    learnt: dict[int, Any] = field(default_factory=dict)
    summaries: dict[int, Any] = field(default_factory=dict)

    @classmethod
    def of_column(cls, name: str) -> "Expression":
        return cls("_0_", (name,))

    @classmethod
    def parse(cls, code: str, frame_names: list[str], variables: Mapping[str, Any]) -> "Expression":
        """From code whose aliases number the frame's columns."""
        used = list(dict.fromkeys(ALIAS.findall(code)))
        code = ALIAS.sub(lambda alias: f"_{used.index(alias[1])}_", code.strip())
        made = cls(code, tuple(frame_names[int(place)] for place in used))
        if made.is_column:
            return made
        try:
            tree = ast.parse(code, mode="eval")
        except SyntaxError as error:
            raise ValueError(f"formula: cannot read {made.label!r}") from error
        for node in ast.walk(tree):
            if isinstance(node, ast.Name) and not (ALIAS.match(node.id) or node.id in transforms()):
                if node.id not in variables:
                    raise ValueError(f"formula: {node.id!r} is neither a column nor a known name")
                value = variables[node.id]
                made.borrowed[node.id] = (
                    value.copy() if type(value) in (list, np.ndarray) else value
                )
        if not made.names:
            raise ValueError(f"formula: {made.label!r} uses no column of the frame")
        return made

    @property
    def is_column(self) -> bool:
        return self.code == "_0_"

    @property
    def label(self) -> str:
        if self.is_column:
            return self.names[0]
        quoted = [name if re.fullmatch(r"[\w.]+", name) else f"`{name}`" for name in self.names]
        return ALIAS.sub(lambda alias: quoted[int(alias[1])], self.code).replace(" ** ", "^")

    def unlearnt(self) -> "Expression":
        return Expression(self.code, self.names, self.borrowed)

    def learn(self, columns: Mapping[str, Column]) -> Column:
        """Evaluate on the training rows, and freeze whatever depends on them as a whole."""
        if self.is_column:
            return columns[self.names[0]]
        values = self._run(columns, training=True)
        # What is still not frozen would make a row's prediction depend on its batch.
        for row in {0, len(values) // 3, len(values) - 1}:
            alone = self.evaluate({name: columns[name][row : row + 1] for name in self.names})
            if not agree(np.asarray(alone), np.asarray(values[row : row + 1])):
                raise ValueError(
                    f"formula: a row's value of {self.label!r} depends on the other rows, so it "
                    "could not be predicted from; make it a column of the frame"
                )
        return values

    def evaluate(self, columns: Mapping[str, Column]) -> Column:
        return columns[self.names[0]] if self.is_column else self._run(columns, training=False)

    def _run(self, columns: Mapping[str, Column], training: bool) -> Column:
        n_rows = len(columns[self.names[0]])

        def call(place: int, thunk: Callable[..., Any]) -> Any:
            if place in self.summaries:
                return self.summaries[place]
            result = thunk(lambda function: self._bound(function, place))
            if training and not isinstance(result, Factor) and np.shape(result)[:1] != (n_rows,):
                self.summaries[place] = result
            return result

        own = {f"_{i}_": columns[name] for i, name in enumerate(self.names)}
        helpers = {"__builtins__": {}, "_call": call, "_values": _values}
        helpers |= {"_addend": _addend, "_number": _number, "_real": _real}
        tree = ast.fix_missing_locations(_Instrument().visit(ast.parse(self.code, mode="eval")))
        try:
            with np.errstate(all="ignore"):
                names = self.borrowed | transforms() | own | helpers
                result = eval(compile(tree, "<formula>", "eval"), names)
        except (ArithmeticError, AttributeError, LookupError, TypeError, ValueError) as error:
            raise ValueError(f"formula: cannot evaluate {self.label!r}: {error}") from error
        if not isinstance(result, Factor):
            result = np.asarray(result)
            if result.shape[:1] != (n_rows,) or result.ndim > 2:
                raise ValueError(f"formula: {self.label!r} does not give one value for each row")
            result = from_array(self.label, result) if result.ndim == 1 else result.astype(float)
        return result

    def _bound(self, function: Any, place: int) -> Callable[..., Any]:
        def bound(*arguments: Any, **keywords: Any) -> Any:
            if getattr(function, "__is_stateful_transform__", False):
                keywords["_state"] = self.learnt.setdefault(place, {})
            if function not in (factor, relevel):  # These keep declared levels and exact integers.
                arguments = tuple(map(_values, arguments))
            check_call(function, arguments, keywords)
            result = function(*arguments, **keywords)
            result = getattr(result, "__wrapped__", result)  # formulaic wraps what it returns.
            return np.column_stack(list(result.values())) if isinstance(result, dict) else result

        return bound


class _Instrument(ast.NodeTransformer):
    """Routes every call through `_call`, and gives arithmetic R's view of its operands."""

    def __init__(self) -> None:
        self.n_calls = 0

    def visit_Name(self, node: ast.Name) -> ast.AST:
        return _wrapped("_values", node) if ALIAS.match(node.id) else node

    def visit_BinOp(self, node: ast.BinOp) -> ast.AST:
        self.generic_visit(node)
        if isinstance(node.op, _ARITHMETIC):
            helper = {ast.Add: "_addend", ast.Pow: "_real"}.get(type(node.op), "_number")
            node.left, node.right = _wrapped(helper, node.left), _wrapped(helper, node.right)
        return node

    def visit_Call(self, node: ast.Call) -> ast.AST:
        place, self.n_calls = self.n_calls, self.n_calls + 1
        node.func = _wrapped("_bind", self.visit(node.func))
        node.args = [a if isinstance(a, ast.Name) else self.visit(a) for a in node.args]
        node.keywords = [self.visit(keyword) for keyword in node.keywords]
        thunk = ast.Lambda(ast.arguments([], [ast.arg("_bind")], None, [], [], None, []), node)
        return _wrapped("_call", ast.Constant(place), thunk)


def _wrapped(helper: str, *arguments: ast.expr) -> ast.Call:
    return ast.Call(ast.Name(helper, ast.Load()), list(arguments), [])


def _values(column: Any) -> Any:
    """A column as NumPy sees it. Integers become floats, which do not wrap around."""
    if not isinstance(column, (Factor, np.ndarray)):
        return column
    values = np.asarray(column)
    return values.astype(np.float64) if values.dtype.kind in "iuf" else values


def _number(operand: Any) -> Any:
    """Python would repeat text or a list, however often it was asked to."""
    if isinstance(operand, (list, tuple)):
        operand = np.array(operand)
    if isinstance(operand, str) or getattr(operand, "dtype", np.dtype(int)).kind in "OSU":
        raise TypeError("text is not a number")
    return _addend(operand)


def _real(operand: Any) -> Any:
    """A power of Python's integers has no limit."""
    return np.float64(operand) if isinstance(operand, int) else _number(operand)


def _addend(operand: Any) -> Any:
    """True + True is 2."""
    return operand.astype(np.float64) if getattr(operand, "dtype", None) == np.bool_ else operand


def agree(first: Any, second: Any) -> bool:
    if first.shape != second.shape or object in (first.dtype, second.dtype):
        return np.array_equal(first, second)
    return np.allclose(first, second, rtol=1e-9, atol=1e-13, equal_nan=True)
