"""A piece of a formula, evaluated on columns. Only the formula is code: the column `names[i]`
appears in it as `_i_`."""

import ast
import re
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from .columns import Column, Factor, from_array
from .evaluation import ALIAS, Evaluation, is_alias, own_function, walk
from .syntax import QUOTED_TEXT
from .transforms import ABBREVIATIONS, CONSTANTS

# NumPy, Python and a caller's function raise these on values that they cannot take.
_FAILURES = (
    *(ArithmeticError, AttributeError, LookupError, NameError, RecursionError),
    *(SyntaxError, TypeError, ValueError),
)


@dataclass(frozen=True, eq=False)
class Expression:
    # It is Python. If the formula spelt it otherwise, a first line of comment holds that.
    code: str
    names: tuple[str, ...]
    # It uses these variables of the caller's.
    borrowed: dict[str, Any] = field(default_factory=dict)
    # By the place of a site, this holds a transform's state, or a summary such as a mean.
    learnt: dict[int, Any] = field(default_factory=dict)
    summaries: dict[int, Any] = field(default_factory=dict)

    @classmethod
    def of_column(cls, name: str) -> Expression:
        return cls("_0_", (name,))

    @classmethod
    def parse(cls, code: str, frame_names: list[str], variables: Mapping[str, Any]) -> Expression:
        """From code whose aliases number the frame's columns, and whose other names are known."""
        if alias := ALIAS.fullmatch(code):
            return cls.of_column(frame_names[int(alias[1])])
        used: dict[int, int] = {}
        code = _with_aliases(code, lambda place: f"_{used.setdefault(place, len(used))}_")
        made = cls(code, tuple(frame_names[place] for place in used))
        if not made.names:
            raise ValueError(f"formula: {made.label!r} uses no column of the frame")
        nodes = list(walk(ast.parse(code, mode="eval")))
        functions = {
            node.func for node in nodes if isinstance(node, ast.Call) and own_function(node)
        }
        for node in nodes:
            if isinstance(node, ast.Name) and not (is_alias(node) or node in functions):
                made._borrow(node.id, variables)
            elif misuse := _misuse(node):
                raise ValueError(f"formula: cannot read {made.label!r}: {misuse}")
        return made

    def _borrow(self, name: str, variables: Mapping[str, Any]) -> None:
        if name in CONSTANTS or name not in variables:
            return
        value = variables[name]
        is_plain = np.isscalar(value) or type(value) in (list, tuple, np.ndarray)
        if is_plain or name not in ABBREVIATIONS:
            self.borrowed[name] = value.copy() if type(value) in (list, np.ndarray) else value

    @property
    def is_column(self) -> bool:
        return self.code == "_0_"

    @property
    def label(self) -> str:
        if self.is_column:
            return self.names[0]
        quoted = [name if re.fullmatch(r"[\w.]+", name) else f"`{name}`" for name in self.names]
        spelling = self.code.partition("\n")[0].removeprefix("# ")
        spelling = re.sub(rf"({QUOTED_TEXT})| \*\* ", lambda match: match[1] or "^", spelling)
        return _with_aliases(spelling, quoted.__getitem__)

    def unlearnt(self) -> Expression:
        return Expression(self.code, self.names, self.borrowed)

    def learn(self, columns: Mapping[str, Column]) -> Column:
        """Evaluate on the training rows, and freeze whatever depends on them as a whole."""
        if self.is_column:
            return columns[self.names[0]]
        self.learnt.clear()
        self.summaries.clear()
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
        own = [columns[name] for name in self.names]
        n_rows = len(own[0])
        evaluation = Evaluation(
            code=self.code,
            learnt=self.learnt,
            summaries=self.summaries,
            n_rows=n_rows,
            training=training,
        )
        try:
            result = evaluation.run(own, self.borrowed)
            if not isinstance(result, Factor):
                result = np.asarray(result)
                result = result.astype(float) if result.ndim == 2 else result
        except _FAILURES as error:
            raise ValueError(f"formula: cannot evaluate {self.label!r}: {error}") from error
        shape = result.codes.shape if isinstance(result, Factor) else result.shape
        if shape[:1] != (n_rows,) or len(shape) > 2 or 0 in shape[1:]:
            raise ValueError(f"formula: {self.label!r} does not give one value for each row")
        if not isinstance(result, Factor) and result.ndim == 1:
            result = from_array(self.label, result)
        if isinstance(result, Factor) and (result.codes < 0).any():
            raise ValueError(f"formula: {self.label!r} is missing in row {result.codes.argmin()}")
        return result


def _with_aliases(code: str, replace: Callable[[int], str]) -> str:
    """Quoted text stays as it is, even where it looks like an alias."""
    pattern = rf"({QUOTED_TEXT})|{ALIAS.pattern}"
    return re.sub(pattern, lambda match: match[1] or replace(int(match[2])), code)


def _misuse(node: ast.AST) -> str | None:
    """What Python would accept, and read otherwise than its writer may have meant."""
    if isinstance(node, ast.Compare) and len(node.ops) > 1:
        return "comparisons cannot be chained; write a < x & x < b"
    is_indexed = isinstance(node, ast.Subscript) and own_function(node.value)
    if is_indexed and not isinstance(getattr(node, "slice", None), ast.Tuple):
        return "an index counts from 1 in R and from 0 in Python; write out the value instead"
    return None


def agree(first: Any, second: Any) -> bool:
    if first.shape != second.shape or object in (first.dtype, second.dtype):
        return np.array_equal(first, second)
    return np.allclose(first, second, rtol=1e-9, atol=1e-13, equal_nan=True)
