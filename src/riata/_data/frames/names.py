"""What a name in a formula stands for: a column, one of riata's names, or a caller's variable."""

import keyword
import re
from collections.abc import Mapping
from typing import Any

from ..._support.spelling import nearest_hint
from .evaluation import ALIAS
from .frame import Frame
from .functions.factors import NO_CONTRASTS
from .transforms import ABBREVIATIONS, CONSTANTS, FUNCTIONS

_SYNONYMS = {"as.factor": "factor", "as.numeric": "as_numeric", "as.double": "as_numeric"}
_SPECIAL_TERM = re.compile(r"cluster|tt|frailty(\.\w+)?|pspline|ridge|Error|s|te")
_CONTRAST = re.compile(r"contr\.\w+|treatment|sum|helmert|diff|poly|sas", re.IGNORECASE)


def resolve(
    name: str, kind: str, within: str, frame: Frame, variables: Mapping[str, Any]
) -> tuple[str, str]:
    """The name as a label shows it, and as code. A column becomes its alias in both.

    `within` is the function that it is an argument of, if any.
    """
    if kind == "quoted" or (kind == "name" and (name in frame or ALIAS.fullmatch(name))):
        if name not in frame:
            hint = nearest_hint(name, frame.names)
            raise ValueError(f"formula: the frame lacks the column {name!r}{hint}")
        alias = f"_{frame.places([name])[0]}_"
        return alias, alias
    if kind == "function":
        owner, dot, method = name.rpartition(".")
        if dot and owner in frame:  # It is a method, as in x.mean().
            call = f"_{frame.places([owner])[0]}_.{method}"
            return call, call
        name = _SYNONYMS.get(name, name)
        if name.replace(".", "_") in FUNCTIONS:
            return name, name.replace(".", "_")
    root = name.partition(".")[0]
    is_special = kind == "function" and _SPECIAL_TERM.fullmatch(name)
    if is_special and not callable(variables.get(root)):
        raise ValueError(f"formula: {name}() terms are not supported")
    if keyword.iskeyword(name) or root in CONSTANTS or name in ABBREVIATIONS:
        return name, name
    if root in variables and (root == name or hasattr(variables[root], name.split(".")[1])):
        return name, name
    if _CONTRAST.fullmatch(name) and within == "C":
        raise ValueError(f"formula: {NO_CONTRASTS}")
    functions = [own.replace("_", ".") for own in FUNCTIONS]
    hint = nearest_hint(name, functions if kind == "function" else frame.names)
    raise ValueError(f"formula: {name!r} is neither a column nor a known name{hint}")
