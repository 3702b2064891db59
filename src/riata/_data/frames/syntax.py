"""Splits a formula into tokens, and turns R's spelling and precedence into Python's."""

import ast
import itertools
import keyword
import re
from collections.abc import Callable, Collection, Iterator
from typing import NamedTuple

QUOTED_TEXT = r""""(?:[^"\\\n]|\\.)*"|'(?:[^'\\\n]|\\.)*'"""
_TOKEN = re.compile(
    rf"(?P<space>(?:\s|\#.*)+)|(?P<text>{QUOTED_TEXT})|`(?P<quoted>[^`]*)`"
    r"|(?P<number>\.?\d(?:[eE][-+]\d|[\w.])*)|(?P<attribute>(?<=[)\]`])\.[^\W\d]\w*)"
    r"|(?:(?:base|splines|stats|survival)::)?(?P<name>\.?[^\W\d][\w.]*)"
    r"(?=\s*(?:(?P<function>\()|(?P<option>=(?!=)))|)"
    r"|(?P<operator>%(?:in|/|\*|o|x)?%|\*\*|//|&&|\|\||[<>=!]=|.)"
)
_CLOSING = {"(": ")", "[": "]", "{": "}"}
_PYTHON_WORDS = frozenset(keyword.kwlist) - {"True", "False", "None"}
_COMPARISONS = ("<", "<=", ">", ">=", "==", "!=")
_LOOSE = ("+", "-", "*", "/", "%", "//", *_COMPARISONS)  # Python ranks these as R does.
_TIGHT = (  # These are R's own, from the loosest.
    {"%%": "({}) % ({})", "%/%": "({}) // ({})", "%in%": "is_element({}, {})"},
    {":": "seq({}, {})"},
)
VALUE_OPERATORS = frozenset([*_COMPARISONS, "&", "&&", "!", "%%", "%/%"])  # They never join terms.
type Resolver = Callable[[str, str, str], tuple[str, str]]


class Token(NamedTuple):
    kind: str  # It is a group's name in `_TOKEN`, or "brackets".
    text: str  # A label shows it so. For brackets, it is the opening one.
    code: str  # Python reads it so.
    spaced: bool = False  # It is true if a space comes before it.
    inside: tuple[Token, ...] = ()

    def is_operator(self, among: Collection[str]) -> bool:
        return self.kind == "operator" and self.text in among


def tokenise(text: str, resolve: Resolver) -> list[Token]:
    """`resolve` gives the text and the code of a name, from the name, its kind and its caller."""
    open_brackets: list[tuple[Token, list[Token]]] = []
    tokens: list[Token] = []
    spaced = False
    for match in _TOKEN.finditer(text):
        before_bracket = open_brackets[-1][1] if open_brackets else []
        within = before_bracket[-1].text if before_bracket else ""
        token = _token(match, resolve, within)._replace(spaced=spaced)
        spaced = token.kind == "space"
        if token.is_operator(_CLOSING):
            open_brackets.append((token, tokens))
            tokens = []
        elif token.is_operator(_CLOSING.values()):
            if not open_brackets or _CLOSING[open_brackets[-1][0].text] != token.text:
                raise SyntaxError(f"{token.text!r} closes nothing")
            opening, outer = open_brackets.pop()
            tokens = [*outer, opening._replace(kind="brackets", inside=tuple(tokens))]
        elif not spaced:
            tokens.append(token)
    if open_brackets:
        raise SyntaxError(f"{open_brackets[-1][0].text!r} is not closed")
    return tokens


def _token(match: re.Match[str], resolve: Resolver, within: str) -> Token:
    kind = str(match.lastgroup)
    text = match["name"] or match[0]
    if kind == "option":  # Examples are na.rm=, Boundary.knots= and from=.
        code = text.replace(".", "_").lower() if "." in text else text
        return Token(kind, text, code + "_" * keyword.iskeyword(code))
    if kind in ("name", "function", "quoted"):
        text, code = resolve(match["quoted"] if kind == "quoted" else text, kind, within)
        return Token("operator" if code in _PYTHON_WORDS else kind, text, code)
    if kind == "number":
        return Token(kind, text, text.removesuffix("L"))
    return Token(kind, text, "**" if text == "^" else text)


def split(tokens: list[Token], operator: str) -> list[list[Token]]:
    parts: list[list[Token]] = [[]]
    for token in tokens:
        if token.is_operator([operator]):
            parts.append([])
        else:
            parts[-1].append(token)
    return parts


def flattened(tokens: Collection[Token]) -> Iterator[Token]:
    for token in tokens:
        yield token
        yield from flattened(token.inside)


def as_code(tokens: list[Token]) -> str:
    """Python, in one spelling whatever the spaces and spare brackets. If Python would read the
    tokens themselves otherwise, a first line of comment holds them."""
    code = _normal(_python(tokens))
    written = _written(tokens)
    try:
        is_python = _normal(written.replace("^", "**")) == code.replace("^", "**")
    except SyntaxError:
        is_python = False
    return code if is_python else f"# {written}\n{code}"


def _normal(code: str) -> str:
    return ast.unparse(ast.parse(code.strip(), mode="eval"))


def _written(tokens: Collection[Token]) -> str:
    return "".join(
        " " * token.spaced
        + token.text
        + (_written(token.inside) + _CLOSING[token.text] if token.kind == "brackets" else "")
        for token in tokens
    ).strip()


def _python(tokens: Collection[Token], is_index: bool = False) -> str:
    """Each stretch between commas and Python's own words is read with R's precedence."""
    separators = {",", "=", *_PYTHON_WORDS, *([":"] if is_index else [])}
    pieces = []
    for is_separator, run in itertools.groupby(tokens, lambda own: own.is_operator(separators)):
        stretch = list(run)
        pieces += [token.code for token in stretch] if is_separator else [_logic(stretch)]
    return " ".join(pieces)


def _logic(tokens: list[Token]) -> str:
    """In R, `|`, `&` and `!` bind more loosely than comparisons. In Python they bind tightly."""
    for operator in "|&":
        if any(token.is_operator([2 * operator]) for token in tokens):
            raise SyntaxError(f"{2 * operator} does not go row by row; write {operator}")
        if len(parts := split(tokens, operator)) > 1:
            return f" {operator} ".join(f"({_logic(part)})" for part in parts)
    for place, token in enumerate(tokens):
        if token.is_operator(["!"]):
            negated = Token("name", "", f"(~({_logic(tokens[place + 1 :])}))")
            return _arithmetic([*tokens[:place], negated])
    return _arithmetic(tokens)


def _arithmetic(tokens: list[Token]) -> str:
    pieces = []
    start = 0
    for place, token in enumerate(tokens):
        if token.is_operator(_LOOSE) and place and tokens[place - 1].kind != "operator":
            pieces += [_operand(tokens[start:place]), token.code]
            start = place + 1
    return " ".join([*pieces, _operand(tokens[start:])])


def _operand(tokens: list[Token]) -> str:
    """In R, `%%`, `%/%`, `%in%` and `:` bind more tightly than `*`, and less so than a sign."""
    if not tokens:
        raise SyntaxError("a value is missing")
    for templates in _TIGHT:
        for place in reversed(range(len(tokens))):
            if tokens[place].is_operator(templates):
                left, right = _operand(tokens[:place]), _operand(tokens[place + 1 :])
                return f"({templates[tokens[place].text].format(left, right)})"
    pieces = []
    for place, token in enumerate(tokens):
        pieces.append(token.code)
        if token.kind == "brackets":
            is_index = token.text == "[" and place > 0 and tokens[place - 1].kind != "operator"
            pieces += [_python(token.inside, is_index or token.text == "{"), _CLOSING[token.text]]
    return " ".join(pieces)
