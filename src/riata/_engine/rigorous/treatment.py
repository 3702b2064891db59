"""The treatment, and which of X's columns may serve as controls for it."""

import re
from collections.abc import Iterable
from typing import Any, NamedTuple

import numpy as np

from ..._data.dataset import Dataset
from ..._data.encoding import Encoding, TermColumns
from ..._data.frames.encoding import TermEncoding
from ..._data.groups import read_groups
from ..._data.matrix import densified
from ..._data.numbers import row_vector
from ..._support.types import Bools, Floats
from .plug_in import IteratedLasso

_COPY = 1 - 1e-10  # A column whose correlation with the treatment is above this is a copy of it.
_PRODUCT = re.compile(r"(?<=.)[:*](?=.)")
_POWER = re.compile(r"\^\d+$")  # scikit-learn's PolynomialFeatures names its columns so.


class Treatment(NamedTuple):
    name: str
    values: Floats
    is_control: Bools  # It has an entry for each column of X.
    is_other_level: Bools  # These other dummies of its factor make its baseline what it is.


def read_treatment(data: Dataset, given: Any) -> Treatment:
    """From a column's name or position, or from the array that `data` holds for it."""
    encoding = data.spec.encoding
    is_control = np.ones(data.n_columns, np.bool_)
    is_other_level = np.zeros(data.n_columns, bool)
    if np.ndim(given):
        own_name = getattr(given, "name", None)
        values = row_vector("treatment", data.labels["treatment"], len(data.y))
        if own_name:
            # A column of the same name may hold other values, such as those before a lag.
            sources = _named_in([str(own_name)])
            holders = [t.label for t, made_of in _sources(encoding) if sources <= made_of]
            holders = [label for label in holders if label != str(own_name)]
            _refuse_holders(str(own_name), holders, ", or rename it if it is not that column")
        return Treatment(str(own_name or "treatment"), values, is_control, is_other_level)
    columns = np.flatnonzero(read_groups("columns", encoding).named("treatment", given, encoding))
    names = encoding.names(columns)
    if len(names) != 1:
        raise ValueError(f"treatment must be one column, not {names}")
    values = data.X[:, columns]
    values = densified(values)
    values = row_vector("treatment", values, len(data.y))
    terms = _sources(encoding)
    own, sources = next(pair for pair in terms if columns[0] in pair[0].columns)
    # A threshold such as I(age >= 65) does not determine age, which is then a proper control.
    is_threshold = own.variables != sources and len(np.unique(values)) == 2
    holders = [
        term.label
        for term, made_of in terms
        if term != own
        and term.columns
        and (
            own.variables <= term.variables
            or (sources < made_of if is_threshold else sources <= made_of)
        )
    ]
    if len(own.columns) > 1:
        _require_levels(encoding, own, names[0])
    _refuse_holders(names[0], holders)
    is_other_level[own.columns] = True
    is_control[columns] = is_other_level[columns] = False
    return Treatment(names[0], values, is_control, is_other_level)


def _sources(encoding: Encoding) -> list[tuple[TermColumns, frozenset[str]]]:
    """Each term, with the frame's columns that it is made of."""
    if not isinstance(encoding, TermEncoding):
        return [(term, _named_in([term.label])) for term in encoding.terms()]
    return [
        (term, _named_in(name for part in coded.parts for name in part.variable.expression.names))
        for term, coded in zip(encoding.terms(), encoding.coded_terms, strict=True)
    ]


def _named_in(columns: Iterable[str]) -> frozenset[str]:
    """Of a column that was computed beforehand, only a name such as "d:a" or "d^2" can tell."""
    return frozenset(_POWER.sub("", part) for name in columns for part in _PRODUCT.split(name))


def _require_levels(encoding: Encoding, own: TermColumns, name: str) -> None:
    """One of a term's several columns has an effect of its own only if they are for levels."""
    if not isinstance(encoding, TermEncoding):
        return
    parts = encoding.coded_terms[encoding.terms().index(own)].parts
    if any(part.variable.width > 1 for part in parts):
        _refuse_holders(name, [own.label])
    if len(parts) == 1 and not parts[0].contrast:
        raise ValueError(
            f"treatment {name!r} has no baseline to be compared with, since every level of "
            f"{own.label!r} has a column: give the formula an intercept"
        )


def _refuse_holders(name: str, labels: list[str], otherwise: str = "") -> None:
    if labels:
        listed = ", ".join(map(repr, labels[:8])) + ", ..." * (len(labels) > 8)
        raise ValueError(
            f"treatment {name!r} is also in the term(s) {listed}, which cannot be held fixed while "
            f"it varies, and so are no controls: leave them out{otherwise}"
        )


def refuse_copies(lasso: IteratedLasso, encoding: Encoding) -> None:
    """`lasso` is the treatment's, so its first gradient holds the controls' correlations."""
    size = np.sqrt(np.mean(lasso.response**2))
    is_copy = lasso.is_live & (np.abs(lasso.null_gradient) > _COPY * size)
    if size > 0 and is_copy.any():
        name = encoding.names(np.flatnonzero(is_copy))[0]
        raise ValueError(
            f"treatment is constant given the control {name!r}, which is a copy of it: leave that "
            "out, or name it as the treatment"
        )
