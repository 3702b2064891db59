"""Reads a formula into terms. formulaic does the algebra; it never sees a column's name."""

import ast
import re
from collections.abc import Collection
from typing import NamedTuple

from ..._support.caller import callers_variables
from ..._support.extras import require
from .expression import ALIAS, Expression
from .frame import Frame

_TOKEN = re.compile(
    r"""(?P<text>"[^"]*"|'[^']*')|`(?P<quoted>[^`]*)`|(?P<number>\d[\w.]*)"""
    r"|(?P<name>[^\W\d][\w.]*)(?P<use>\s*(?:\(|=(?!=)))?|(?P<power>\^)"
)
_MOST_PRODUCTS = 2_000_000
_R_SPELLINGS = {"as.factor": "factor", "as.numeric": "as_numeric"}


class Formula(NamedTuple):
    response: list[Expression]  # Columns side by side; none if the formula starts at ~.
    terms: list[tuple[Expression, ...]]  # Each is a product; lower orders come first.
    offsets: list[Expression]
    intercept: bool
    strata: tuple[Expression, ...] = ()  # Factors, whose combinations are the strata.


def is_survival(text: str) -> bool:
    """Whether the response is a call of `Surv`."""
    return re.match(r"[\s(]*(survival::)?Surv\s*\(", text) is not None


def all_columns(frame: Frame, reserved: Collection[str]) -> Formula:
    terms = [(Expression.of_column(name),) for name in frame.names if name not in reserved]
    return Formula([], list(terms), [], True)


def parse_formula(text: str, frame: Frame, reserved: Collection[str]) -> Formula:
    """`reserved` columns have other roles, so a dot does not stand for them."""
    formulaic = require("formulaic")
    left, tilde, right = _aliased(text.replace("survival::", ""), frame).partition("~")
    if not tilde:
        raise ValueError(f"formula must have the form 'y ~ x1 + x2', not {text!r}")
    variables, known = callers_variables(), {}

    def expression(code: str) -> Expression:
        if code not in known:
            known[code] = Expression.parse(code, frame.names, variables)
        return known[code]

    response = [expression(code) for code in _response_parts(left)]
    taken = {*reserved, *(name for part in response for name in part.names)}
    if special := re.search(r"\b(cluster|tt|frailty[\w.]*|pspline|ridge)\s*\(", right):
        raise ValueError(f"formula: {special[1]}() terms are not supported")
    for inside in re.findall(r"\bstrata\s*\(((?:[^()]|\([^()]*\))*)\)", right):
        taken.update(frame.names[int(place)] for place in ALIAS.findall(inside))
    others = [f"_{place}_" for place, name in enumerate(frame.names) if name not in taken]
    if _most_products(right, len(others)) > _MOST_PRODUCTS:
        raise ValueError(f"formula: {text!r} expands to more than {_MOST_PRODUCTS:,} products")
    try:
        parsed = formulaic.Formula(right, _context={"__formulaic_variables_available__": others})
    except Exception as error:  # On text that makes no sense, its parser fails in any way.
        reason = str(error).partition("\n")[0]
        raise ValueError(f"formula: cannot read {text!r}: {reason}") from error
    if not isinstance(parsed, formulaic.SimpleFormula):
        raise ValueError(f"formula must have one part on each side of ~, unlike {text!r}")
    for stray in re.findall(r"-\s*([^\W\d][\w.]*)\s*(?=[-+]|$)", right):
        expression(stray)  # Removing a misspelt column must not leave the real one in.
    products = [tuple(factor.expr for factor in term.factors) for term in parsed]
    terms, offsets = [], []
    strata: list[Expression] = []
    for product in filter(("1",).__ne__, products):
        if any(code.startswith("strata(") for code in product):
            strata += map(expression, _strata_parts(product))
            continue
        parts = tuple(map(expression, product))
        if not any(code.startswith("offset(") for code in product):
            terms.append(parts)
        elif len(parts) == 1:
            offsets.append(parts[0])
        else:
            raise ValueError("formula: an offset cannot be part of an interaction")
    if any(len(term) == 1 and term[0] in response for term in terms):
        raise ValueError(f"formula has its response among its predictors: {text!r}")
    return Formula(response, terms, offsets, ("1",) in products, tuple(dict.fromkeys(strata)))


def _strata_parts(product: tuple[str, ...]) -> list[str]:
    """`strata(a, b)` is `strata(a) + strata(b)`."""
    if len(product) > 1:
        raise ValueError("formula: strata() cannot be part of an interaction")
    call = ast.parse(product[0], mode="eval").body
    if not isinstance(call, ast.Call) or call.keywords or not call.args:
        raise ValueError("formula: strata() takes one or more columns, and no options")
    return [f"strata({ast.unparse(argument)})" for argument in call.args]


def _most_products(right: str, n_others: int) -> float:
    """A bound on how many terms formulaic would go through, which it has no limit on."""

    def count(node: ast.AST) -> float:
        if isinstance(node, ast.UnaryOp):
            return count(node.operand)
        total = 0.0
        while isinstance(node, ast.BinOp) and isinstance(node.op, (ast.Add, ast.Sub)):
            total, node = total + count(node.right), node.left
        if not isinstance(node, ast.BinOp):
            return total + (n_others if getattr(node, "id", None) == "_dot_" else 1)
        first, second = count(node.left), count(node.right)
        if isinstance(node.op, ast.Pow):
            power = getattr(node.right, "value", 1)
            power = power if isinstance(power, int) else 1
            return total + min(power, 1e9) + min(first, 1e7) ** min(power, 40)
        return total + first * second + (first + second) * (not isinstance(node.op, ast.MatMult))

    code = re.sub(r"(?<![\w)])\.(?!\w)", "_dot_", right).replace("%in%", "/").replace(":", "@")
    try:
        return count(ast.parse(code.strip(), mode="eval").body) if re.search("[*/@]", code) else 0
    except (SyntaxError, RecursionError):  # formulaic says what is wrong, if anything is.
        return 0


def _aliased(text: str, frame: Frame) -> str:
    def replace(token: re.Match[str]) -> str:
        if token["power"]:
            return "**"
        name = token["quoted"] if token["quoted"] is not None else token["name"]
        if token["use"] and "." in name and name.rpartition(".")[0] in frame:  # As in x.mean().
            owner, _, method = name.rpartition(".")
            return f"_{frame.places([owner])[0]}_.{method}{token['use']}"
        if token["use"]:  # A function, or a keyword argument.
            return _R_SPELLINGS.get(name, name) + token["use"]
        if token["quoted"] is not None or name in frame or (name and ALIAS.fullmatch(name)):
            return f"_{frame.places([name])[0]}_"
        return token[0]

    return _TOKEN.sub(replace, text)


def _response_parts(code: str) -> list[str]:
    """`a + b` is two columns; anything else is arithmetic."""
    parts = [part.strip() for part in code.split("+")]
    if all(map(ALIAS.fullmatch, parts)):
        return parts
    try:
        return [ast.unparse(ast.parse(code.strip(), mode="eval"))] if code.strip() else []
    except SyntaxError:
        return [code]  # Expression says what is wrong with it.
