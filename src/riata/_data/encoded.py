"""A matrix that remembers its columns' names and terms, so that a later fit to it has them."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from scipy import sparse

from .._support.types import Matrix
from .encoding import Encoding, TermColumns
from .frames.encoding import NamedEncoding


@dataclass(frozen=True, eq=False)
class EncodedColumns(NamedEncoding):
    """The columns that some terms once made."""

    made_by: tuple[TermColumns, ...]

    def terms(self) -> list[TermColumns]:
        return list(self.made_by)


class _NamedArray(np.ndarray[Any, Any]):
    """What is computed from one is plain again, as it has no `encoding` of its own."""


class _NamedSparse(sparse.csc_array):  # type: ignore[misc]
    pass


def with_encoding(matrix: Matrix, encoding: Encoding) -> Matrix:
    if type(encoding) is Encoding:
        return matrix
    named: Any = _NamedSparse(matrix) if sparse.issparse(matrix) else matrix.view(_NamedArray)
    named.encoding = EncodedColumns(
        encoding.n_columns, tuple(encoding.names()), tuple(encoding.terms())
    )
    return named


def encoding_of(X: Any, n_columns: int) -> Encoding:
    own = vars(X).get("encoding") if isinstance(X, (_NamedArray, _NamedSparse)) else None
    return own or Encoding(n_columns)
