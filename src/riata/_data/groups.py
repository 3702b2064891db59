"""Columns that move together."""

from typing import Any, NamedTuple

import numpy as np

from .._support.arguments import choice
from .._support.types import Bools, Ints
from .encoding import Encoding
from .labels import as_labels


class Groups(NamedTuple):
    """Numbered in the order of their first columns."""

    of_column: Ints
    labels: list[str]
    variables: list[frozenset[str]]  # A group whose variables are all in another's is its parent.

    def named(self, argument: str, names: Any, encoding: Encoding) -> Bools:
        """The groups that hold these: labels, names of columns or terms, positions, or a mask."""
        chosen = np.zeros(len(self.labels), np.bool_)
        p = len(self.of_column)
        if encoding.is_by_name(names) and getattr(names, "dtype", None) == np.bool_:
            names = [str(name) for name, is_marked in names.items() if is_marked]
        names = (
            [] if names is None else names if np.ndim(names) or isinstance(names, set) else [names]
        )
        if np.asarray(names).dtype == np.bool_:
            if np.shape(names) != (p,):
                raise ValueError(
                    f"{argument}, as a mask, must have a value for each of {p} columns"
                )
            names = np.flatnonzero(names)
        for name in names:
            if isinstance(name, (int, np.integer)):
                if not 0 <= name < p:
                    raise ValueError(
                        f"{argument} must number columns from 0 to {p - 1}, not {name}"
                    )
                chosen[self.of_column[name]] = True
            elif name in self.labels:
                chosen[self.labels.index(name)] = True
            else:
                chosen[self.of_column[encoding.columns_named(argument, name)]] = True
        return chosen


def read_groups(groups: Any, encoding: Encoding) -> Groups:
    """From "columns", "terms", a label for each column, or a mapping from names to labels."""
    p = encoding.n_columns
    if isinstance(groups, str) and choice("groups", groups, ("columns", "terms")) == "terms":
        terms = [term for term in encoding.terms() if term.columns]
        of_column = np.repeat(np.arange(len(terms)), [len(term.columns) for term in terms])
        return Groups(of_column, [t.label for t in terms], [t.variables for t in terms])
    if isinstance(groups, str):
        return Groups(np.arange(p), encoding.names(), [frozenset()] * p)
    if encoding.is_by_name(groups):  # Whatever is not named stays with its own term.
        given = groups
        groups = np.array([t.label for t in encoding.terms() for _ in t.columns], object)
        for name, label in given.items():
            groups[encoding.columns_named("groups", name)] = str(label)
    if np.shape(groups) != (p,):
        raise ValueError(f"groups must have a label for each of the {p} columns")
    levels, codes = as_labels("groups", groups, p)
    order = np.argsort(np.unique(codes, return_index=True)[1])
    labels = [str(level) for level in levels[order].tolist()]
    return Groups(np.argsort(order)[codes], labels, [frozenset()] * len(labels))
