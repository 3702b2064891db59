"""From new rows and coefficients to predictions."""

from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from .._core import DenseMatrix, Threads
from .._data.design_spec import DesignSpec
from .._data.encoding import Encoding
from .._data.frames.frame import Frame
from .._data.matrix import linear_predictor, native_matrix, require_finite
from .._data.row_source import RowSource
from .._scoring.measures import likeliest_class
from .._support.arguments import choice
from .._support.extras import is_lazy
from .._support.types import Floats, Ints, Labels, Matrix
from ..families import Family
from .aliases import Aliases
from .hooks import HOOKS


class Fits(NamedTuple):
    columns: Ints
    coefs: Floats  # Its shape is (fits, [K,] columns).
    intercepts: Floats
    aliases: Aliases | None = None

    @property
    def columns_read(self) -> Ints:
        """Those of the coefficients, and those that show whether a row is estimable."""
        if self.aliases is None:
            return self.columns
        checked = np.concatenate([self.aliases.columns, self.aliases.estimated])
        return np.union1d(self.columns, checked).astype(np.intc)

    def link(self, matrix: Matrix, offset: Floats | None) -> Floats:
        """(fits, [K,] rows). This checks the values of the columns that it uses."""
        n_rows, n_columns = matrix.shape
        threads = Threads()
        eta, centre = np.zeros((*self.intercepts.shape, n_rows)), np.zeros(n_columns)
        is_known = not (n_rows and len(self.columns))
        if not is_known and self.intercepts.size == 1 and isinstance(matrix, np.ndarray):
            coef = centre.copy()
            coef[self.columns] = self.coefs.ravel()
            eta = DenseMatrix(matrix).times_vector(centre, coef, threads)[None]
            is_known = bool(np.isfinite(eta).all())  # That product reads the other columns too.
        if not is_known:
            rows = np.arange(n_rows, dtype=np.intc)
            eta = linear_predictor(
                native_matrix(matrix), rows, self.columns, centre, self.coefs, threads
            )
            if not np.isfinite(eta).all():
                require_finite(matrix, columns=self.columns)
        if self.aliases is not None:
            self.aliases.warn_if_broken(matrix)
        eta += self.intercepts[..., None]
        if offset is not None:
            eta += offset.T
        return eta


@dataclass(frozen=True, eq=False)
class Predictor:
    """What all the fits to one data set share. It holds none of the rows."""

    family: Family
    spec: DesignSpec
    classes: Labels | None
    spread: Floats  # It is each column's standard deviation.
    dropped: Ints

    @classmethod
    def of(cls, data: RowSource, family: Family, spread: Floats) -> Predictor:
        return cls(
            family=family, spec=data.spec, classes=data.classes, spread=spread, dropped=data.dropped
        )

    @property
    def encoding(self) -> Encoding:
        return self.spec.encoding

    @property
    def output_names(self) -> list[str]:
        if self.classes is not None:
            return [str(label) for label in self.classes.tolist()]
        names = [part.label for part in self.spec.response]
        count = self.spec.n_outputs
        return names if len(names) == count else [f"y{k}" for k in range(count)]

    def notes(self) -> list[str]:
        return modelled_note(self.family, self.classes) + dropped_note(len(self.dropped))

    def predict(self, X: Any, fits: Fits, kind: str, offset: Any, unseen: str) -> NDArray[Any]:
        """(rows, fits) or (rows, fits, K). For Dask's rows, it is a Dask array.

        Of X, it reads only what the fits' columns are made from.
        """
        choice("kind", kind, ("response", "link") + ("class",) * (self.classes is not None))
        if is_lazy(X):
            return HOOKS.predict_lazily(self, X, fits, kind, offset, unseen)
        X = self.spec.open(X)
        return self.predict_rows(self.checking(fits, X), kind, unseen, X, offset)

    def checking(self, fits: Fits, X: Any) -> Fits:
        """The fits, with only the aliased columns that these rows have, since none is needed."""
        names = X.names if isinstance(X, Frame) else getattr(X, "columns", None)
        if fits.aliases is None or names is None:
            return fits
        present = set(map(str, names))
        columns = fits.aliases.columns
        given = [present.issuperset(self.encoding.made_from(j)) for j in columns[:, None]]
        return fits._replace(aliases=fits.aliases.among(np.array(given)))

    def predict_rows(self, fits: Fits, kind: str, unseen: str, X: Any, offset: Any) -> NDArray[Any]:
        matrix, offset = self.spec.design(X, offset, unseen, fits.columns_read)
        return self.from_link(fits.link(matrix, offset), kind)

    def from_link(self, eta: Floats, kind: str) -> NDArray[Any]:
        if kind == "class":
            assert self.classes is not None
            return self.classes[likeliest_class(self.family, eta)].T
        return np.moveaxis(eta if kind == "link" else self.family.mean(eta), -1, 0)


def modelled_note(family: Family, classes: Labels | None) -> list[str]:
    """Which of two classes the coefficients and the probabilities are of."""
    if not family.is_binary or classes is None:
        return []
    other, modelled = classes.tolist()
    success = " (a success)" if (str(other), str(modelled)) == ("0", "1") else ""
    return [f"Modelled: the probability of {modelled!r}{success}, against {other!r}"]


def dropped_note(count: int) -> list[str]:
    return [f"Rows dropped for missing values: {count}"] if count else []


class Fitted:
    """What any result can say about the data that it was fitted to."""

    _predictor: Predictor

    @property
    def family(self) -> Family:
        return self._predictor.family

    @property
    def classes(self) -> Labels | None:
        """The caller's labels; a binomial "response" is the probability of the second."""
        return self._predictor.classes

    @property
    def feature_names(self) -> list[str]:
        return self._predictor.encoding.names()

    @property
    def term_columns(self) -> dict[str, list[int]]:
        """Which columns each term has."""
        return {term.label: list(term.columns) for term in self._predictor.encoding.terms()}

    @property
    def n_dropped(self) -> int:
        """How many training rows `missing="drop"` left out."""
        return len(self._predictor.dropped)

    @property
    def dropped_rows(self) -> Ints:
        """Their positions."""
        return self._predictor.dropped.copy()
