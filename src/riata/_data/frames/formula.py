"""Reads a formula into terms. formulaic does the algebra, on a stand-in for each variable."""

import ast
import functools
import itertools
import re
from collections.abc import Collection, Iterator, Mapping
from typing import Any, NamedTuple

from ..._support.caller import callers_variables
from ..._support.extras import require
from .evaluation import ALIAS
from .expression import Expression
from .frame import Frame
from .names import resolve
from .syntax import VALUE_OPERATORS, Token, as_code, flattened, split, tokenise

_MOST_PRODUCTS = 2_000_000
_BARS = ("|", "||")
_TERM_OPERATORS = ("+", "-", "*", "/", ":", "%in%", "^", "**")


class Formula(NamedTuple):
    # They stand side by side. There are none if the formula starts at ~.
    response: list[Expression]
    terms: list[tuple[Expression, ...]]  # Each is a product; lower orders come first.
    offsets: list[Expression]
    intercept: bool
    strata: tuple[Expression, ...] = ()  # The strata are these factors' combinations.


def is_survival(text: str) -> bool:
    """Whether the response is a call of `Surv`."""
    return re.match(r"(?:[\s(]|#.*\n)*(survival::)?Surv\s*\(", text) is not None


def all_columns(frame: Frame, reserved: Collection[str]) -> Formula:
    terms = [(Expression.of_column(name),) for name in frame.names if name not in reserved]
    return Formula([], list(terms), [], True)


def parse_formula(text: str, frame: Frame, reserved: Collection[str]) -> Formula:
    """`reserved` columns have other roles, so a dot does not stand for them."""
    require("formulaic")
    variables = callers_variables()
    try:
        sides = split(
            tokenise(text, functools.partial(resolve, frame=frame, variables=variables)), "~"
        )
        if len(sides) == 1:
            raise ValueError(f"formula must have the form 'y ~ x1 + x2', not {text!r}")
        if len(sides) > 2 or len(split(sides[1], "|")) > 1:
            raise ValueError(f"formula must have one part on each side of ~, unlike {text!r}")
        formula = _Reader(frame, variables).read(sides[0], sides[1], reserved)
    except SyntaxError as error:
        raise ValueError(f"formula: cannot read {text!r}: {error.msg}") from error
    except RecursionError as error:
        raise ValueError("formula: a term is too long, or nested too deeply") from error
    if any(len(term) == 1 and term[0] in formula.response for term in formula.terms):
        raise ValueError(f"formula has its response among its predictors: {text!r}")
    return formula


class _Reader:
    """A column's stand-in is its alias. Any other variable's is `v` and a number."""

    def __init__(self, frame: Frame, variables: Mapping[str, Any]) -> None:
        self._frame = frame
        self._variables = variables
        self._stand_ins: dict[str, str] = {}  # The keys are code.
        # The keys here, and in the next two, are stand-ins.
        self._expressions: dict[str, Expression] = {}
        self._offsets: set[str] = set()
        self._strata: dict[str, list[Expression]] = {}
        self._dot: list[str] = []

    def read(self, left: list[Token], right: list[Token], reserved: Collection[str]) -> Formula:
        response = [self._expression(self._stand_in(part)) for part in _response_parts(left)]
        taken = {*reserved, *(name for part in response for name in part.names)}
        taken.update(self._frame.names[place] for place in _stratifying_columns(right))
        self._dot = [f"_{j}_" for j, name in enumerate(self._frame.names) if name not in taken]
        if not right:
            raise SyntaxError("nothing follows ~; write ~ 1 for the intercept alone")
        products = self._expand(self._algebra(_unwrapped(right), is_outermost=True))
        terms, offsets, strata = [], [], []
        for product in filter(("1",).__ne__, products):
            if self._offsets.intersection(product):
                if len(product) > 1:
                    raise ValueError("formula: an offset cannot be part of an interaction")
                offsets.append(self._expression(product[0]))
            elif self._strata.keys() & product:
                if len(product) > 1:
                    raise ValueError(
                        "formula: strata() cannot be part of an interaction; for a slope in each "
                        "stratum, write x:factor(g) + strata(g)"
                    )
                strata += self._strata[product[0]]
            else:
                terms.append(tuple(map(self._expression, product)))
        if len(offsets) < len(self._offsets):  # R would keep it.
            raise ValueError("formula: an offset cannot be subtracted; write offset(-x)")
        return Formula(
            response=response,
            terms=terms,
            offsets=offsets,
            intercept=("1",) in products,
            strata=tuple(dict.fromkeys(strata)),
        )

    def _expression(self, stand_in: str) -> Expression:
        if stand_in not in self._expressions:
            self._expressions[stand_in] = Expression.parse(stand_in, self._frame.names, {})
        return self._expressions[stand_in]

    def _stand_in(self, tokens: list[Token]) -> str:
        is_plain = len(tokens) == 1 and ALIAS.fullmatch(tokens[0].code)
        code = tokens[0].code if is_plain else as_code(tokens)
        python = code.rpartition("\n")[2]
        if ALIAS.fullmatch(python):
            return python
        if python not in self._stand_ins:
            stand_in = self._stand_ins[python] = f"v{len(self._stand_ins)}"
            self._expressions[stand_in] = Expression.parse(code, self._frame.names, self._variables)
        return self._stand_ins[python]

    def _variable(self, tokens: list[Token]) -> str:
        stand_in = self._stand_in(tokens)
        function = tokens[0].text if len(tokens) == 2 and tokens[0].kind == "function" else None
        if function == "offset":
            self._offsets.add(stand_in)
        elif function == "strata":  # strata(a, b) is strata(a) + strata(b).
            parts = split(list(tokens[1].inside), ",")
            if any(not part or part[0].kind == "option" for part in parts):
                raise ValueError("formula: strata() takes one or more columns, and no options")
            calls = [[tokens[0], tokens[1]._replace(inside=tuple(part))] for part in parts]
            self._strata[stand_in] = [self._expression(self._stand_in(call)) for call in calls]
        return stand_in

    def _algebra(self, tokens: list[Token], is_outermost: bool = False) -> str:
        """The same terms in stand-ins, without the forms that formulaic reads otherwise than R."""
        pieces: list[str] = []
        for is_operator, run in itertools.groupby(tokens, _joins_terms):
            if not is_operator:
                pieces.append(self._operand(list(run)))
                continue
            for token in run:
                if not token.is_operator(_TERM_OPERATORS):
                    raise SyntaxError(f"{token.text} does not join terms; put it inside I()")
                pieces.append(token.code)
        _refuse_stray_constants(pieces, is_outermost)
        while "%in%" in pieces:  # a %in% (b + c) is a:b:c.
            start = stop = pieces.index("%in%")
            stop += 2
            while stop < len(pieces) and pieces[stop] in (":", "**"):
                stop += 2
            within = self._expand(" ".join(["0 + (", *pieces[start + 1 : stop], ")"]))
            names = dict.fromkeys(itertools.chain.from_iterable(within))
            pieces[start:stop] = [f": {name}" for name in names]
        return " ".join(pieces)

    def _operand(self, tokens: list[Token]) -> str:
        first = tokens[0]
        if len(tokens) == 1 and (first.kind == "number" or first.is_operator(["."])):
            return first.code
        if len(tokens) > 1 or first.kind != "brackets":
            return self._variable(tokens)
        inside = list(first.inside)
        if any(token.is_operator(_BARS) for token in inside):
            raise ValueError(
                "formula: random effects, such as (1 | g), are not supported; for a logical or, "
                "write I(a | b)"
            )
        if first.text == "{" or any(token.is_operator(VALUE_OPERATORS) for token in inside):
            return self._variable(inside)
        return f"{first.text}{self._algebra(inside)})"

    def _expand(self, algebra: str) -> list[tuple[str, ...]]:
        if _most_products(algebra, len(self._dot)) > _MOST_PRODUCTS:
            raise ValueError(f"formula expands to more than {_MOST_PRODUCTS:,} products")
        context = {"__formulaic_variables_available__": self._dot}
        try:
            parsed = require("formulaic").Formula(algebra, _context=context)
            return [tuple(factor.expr for factor in term.factors) for term in parsed]
        except Exception as error:  # On text that makes no sense, its parser fails in any way.
            raise SyntaxError(str(error).partition("\n")[0]) from error


def _joins_terms(token: Token) -> bool:
    return token.kind == "operator" and token.text != "."


def _unwrapped(tokens: list[Token]) -> list[Token]:
    """Without brackets around the whole, unless they make one variable of it."""
    while len(tokens) == 1 and tokens[0].kind == "brackets" and tokens[0].text == "(":
        if any(token.is_operator({*_BARS, *VALUE_OPERATORS}) for token in tokens[0].inside):
            break
        tokens = list(tokens[0].inside)
    return tokens


def _refuse_stray_constants(pieces: list[str], is_outermost: bool) -> None:
    """formulaic drops a 0 in brackets, and reads `a + -b` as `a - b`, which R does not."""
    for before, piece, after in zip(["", *pieces], pieces, [*pieces[1:], "+"], strict=False):
        if re.match(r"\.?\d", piece) and before != "**":
            is_summand = is_outermost and before in ("", "+", "-") and after in ("+", "-")
            if not (is_summand and piece in ("0", "1")):
                raise SyntaxError(
                    f"{piece} is not a term; add 0 or 1 outside any brackets for the intercept, "
                    "and put arithmetic inside I()"
                )
        if piece == "-" and before in _TERM_OPERATORS and after not in ("0", "1"):
            raise SyntaxError(f"{before} is followed by -")


def _stratifying_columns(tokens: list[Token]) -> Iterator[int]:
    for call, arguments in itertools.pairwise(flattened(tokens)):
        if call.kind == "function" and call.text == "strata":
            aliases = (ALIAS.match(token.code) for token in flattened(arguments.inside))
            yield from (int(alias[1]) for alias in aliases if alias)


def _response_parts(tokens: list[Token]) -> list[list[Token]]:
    """`a + b` is two columns; anything else is arithmetic."""
    parts = split(tokens, "+")
    if all(len(part) == 1 and ALIAS.fullmatch(part[0].code) for part in parts):
        return parts
    return [tokens] if tokens else []


def _most_products(right: str, n_others: int) -> float:
    """A bound on how many terms formulaic would go through, which it has no limit on."""

    def count(node: ast.AST) -> float:
        if isinstance(node, ast.UnaryOp):
            return count(node.operand)
        total = 0.0
        while isinstance(node, ast.BinOp) and isinstance(node.op, (ast.Add, ast.Sub)):
            total = total + count(node.right)
            node = node.left
        if not isinstance(node, ast.BinOp):
            return total + (n_others if getattr(node, "id", None) == "_dot_" else 1)
        first, second = count(node.left), count(node.right)
        if isinstance(node.op, ast.Pow):
            power = getattr(node.right, "value", 1)
            power = power if isinstance(power, int) else 1
            return total + min(power, 1e9) + min(first, 1e7) ** min(power, 40)
        return total + first * second + (first + second) * (not isinstance(node.op, ast.MatMult))

    code = re.sub(r"(?<![\w)])\.(?!\w)", "_dot_", right).replace(":", "@")
    try:
        return count(ast.parse(code.strip(), mode="eval").body) if re.search("[*/@]", code) else 0
    except SyntaxError, RecursionError:  # formulaic says what is wrong, if anything is.
        return 0
