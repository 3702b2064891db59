"""One way to read anything that has named columns."""

import copy
import importlib.util
from abc import ABC, abstractmethod
from collections import Counter
from collections.abc import Collection, Iterable, Mapping, Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ..._support.spelling import nearest_hint
from ..._support.types import Ints
from .columns import Column, Factor, as_numbers
from .libraries import as_column, is_from


class Frame(ABC):
    """Columns are known by their names as text, and are read only when asked for.

    Text is tidied unless it is declared a factor; see `tidying` for the rows that follow a fit.
    """

    index: Any = None  # It holds the rows' labels, if they come from pandas.

    def __init__(self, source: Any, labels: Iterable[Any], n_rows: int) -> None:
        self.source = source
        self.n_rows = n_rows
        self.labels = list(labels)
        self.names = [str(label) for label in self.labels]
        self._places = {name: place for place, name in enumerate(self.names)}
        self._repeated: set[str] = set()
        if len(self._places) < len(self.names):
            self._repeated = {name for name, count in Counter(self.names).items() if count > 1}
        self._tidied: Collection[str] | None = None
        self._read: dict[int, Column] = {}

    def __contains__(self, name: object) -> bool:
        return name in self._places

    def places(self, names: Sequence[str]) -> list[int]:
        if absent := [name for name in names if name not in self._places]:
            raise ValueError(
                f"the frame lacks the column(s) {', '.join(map(repr, absent[:10]))}"
                + nearest_hint(absent[0], sorted(set(self.names).difference(names)))
            )
        if twice := self._repeated.intersection(names):
            raise ValueError(f"the frame has more than one column called {min(twice)!r}")
        return [self._places[name] for name in names]

    def column(self, name: str) -> Column:
        return self.column_at(self.places([name])[0])

    def column_at(self, place: int) -> Column:
        if place not in self._read:
            self._read[place] = self._column(place)
        column = self._read[place]
        if not isinstance(column, Factor):
            return column
        if self._tidied is None:
            return column if column.declared else column.tidied()
        return column.tidied() if self.names[place] in self._tidied else column

    def numbers(self, names: Sequence[str]) -> NDArray[Any]:
        """These columns as a matrix; a view, where the frame already holds one."""
        return self.numbers_at(self.places(names))

    def numbers_at(self, places: list[int]) -> NDArray[Any]:
        if not places:
            return np.empty((self.n_rows, 0))
        if self.are_numeric(places):
            return self._matrix(places)
        return np.array([as_numbers(self.names[j], self.column_at(j)) for j in places]).T

    def are_numeric(self, places: list[int]) -> bool:
        return not any(isinstance(self.column_at(place), Factor) for place in places)

    def holds_matrix(self, names: Sequence[str]) -> bool:
        """Whether it has these columns as numbers, and may give them all without a copy."""
        return False

    def tidying(self, names: Collection[str]) -> Frame:
        """The same frame, tidying just the columns that a fit tidied, whatever their types now."""
        frame = copy.copy(self)
        frame._tidied = names
        return frame

    def only(self, rows: Ints) -> Frame:
        return _SomeRows(self, rows)

    def _column(self, place: int) -> Column:
        name = self.names[place]
        column = as_column(name, self.values_at(place))
        if len(column) != self.n_rows:
            raise ValueError(
                f"column {name!r} has the shape ({len(column)},), not ({self.n_rows},)"
            )
        return column

    def _matrix(self, places: list[int]) -> NDArray[Any]:
        return np.array([self.column_at(place) for place in places]).T

    @abstractmethod
    def values_at(self, place: int) -> Any:
        """A column as its library holds it."""


class _PandasFrame(Frame):
    def __init__(self, source: Any) -> None:
        super().__init__(source, source.columns, len(source))
        self.index = source.index

    def values_at(self, place: int) -> Any:
        return self.source.iloc[:, place]

    def are_numeric(self, places: list[int]) -> bool:
        return all(dtype.kind in "iuf" for dtype in set(self.source.dtypes.to_numpy()[places]))

    def holds_matrix(self, names: Sequence[str]) -> bool:
        is_whole = not self._repeated and all(name in self for name in names)
        return is_whole and self.are_numeric(self.places(names))

    def _matrix(self, places: list[int]) -> NDArray[Any]:
        is_run = places == list(range(places[0], places[-1] + 1))  # A run can be a view.
        frame = self.source.iloc[:, slice(places[0], places[-1] + 1) if is_run else places]
        if all(isinstance(dtype, np.dtype) for dtype in set(frame.dtypes.to_numpy())):
            return frame.to_numpy()
        return frame.to_numpy(float, na_value=np.nan)


class _PolarsFrame(Frame):
    def values_at(self, place: int) -> Any:
        return self.source.to_series(place)

    def are_numeric(self, places: list[int]) -> bool:
        dtypes = self.source.dtypes
        return all(dtypes[place].is_integer() or dtypes[place].is_float() for place in places)

    def _matrix(self, places: list[int]) -> NDArray[Any]:
        return self.source[:, places].to_numpy()


class _ListedFrame(Frame):
    """Columns that each may come from any library."""

    def __init__(self, columns: Iterable[Any], labels: Iterable[Any]) -> None:
        columns = list(columns)
        first = columns[0] if columns else ()
        is_scalar = isinstance(first, (str, bytes)) or getattr(first, "ndim", 1) == 0
        n_rows = 1 if is_scalar or not hasattr(first, "__len__") else len(first)
        super().__init__(columns, labels, n_rows)
        self.index = next((c.index for c in columns if is_from("pandas", c, "Series")), None)

    def values_at(self, place: int) -> Any:
        values = self.source[place]
        is_indexed = is_from("pandas", values, "Series") and len(values) == len(self.index)
        if is_indexed and not values.index.equals(self.index):
            raise ValueError(
                f"column {self.names[place]!r} has another index than the columns before it: align "
                "them in a DataFrame, or pass their .to_numpy() to match rows by position"
            )
        return values


class _SomeRows(Frame):
    def __init__(self, whole: Frame, rows: Ints) -> None:
        super().__init__(whole, whole.labels, len(rows))
        self._rows = rows
        self._tidied = ()  # The whole has done that.

    def values_at(self, place: int) -> Any:
        return self.source.column_at(place)[self._rows]

    def are_numeric(self, places: list[int]) -> bool:
        return self.source.are_numeric(places)

    def _column(self, place: int) -> Column:
        return self.values_at(place)

    def _matrix(self, places: list[int]) -> NDArray[Any]:
        return self.source.numbers_at(places)[self._rows]


def as_frame(data: Any) -> Frame | None:
    """None if the data are no frame. A lazy frame or a stream is read here, so keep the Frame."""
    if isinstance(data, (np.ndarray, np.void)):
        fields = data.dtype.names
        return None if fields is None else _ListedFrame((data[name] for name in fields), fields)
    if isinstance(data, Frame):
        return data
    if hasattr(data, "__dask_graph__"):
        raise ValueError("X is a Dask collection, which this does not take: compute it first")
    if is_from("pandas", data, "DataFrame"):
        return _PandasFrame(data)
    if is_from("polars", data, "DataFrame", "LazyFrame"):
        data = data.collect() if is_from("polars", data, "LazyFrame") else data
        return _PolarsFrame(data, data.columns, len(data))
    if is_from("pyarrow", data, "Table", "RecordBatch"):
        return _ListedFrame(data.columns, data.column_names)
    if isinstance(data, Mapping) and not hasattr(data, "toarray") and data:
        return _ListedFrame(data.values(), data)
    if isinstance(data, tuple) and hasattr(data, "_fields"):
        return _ListedFrame(data, data._fields)
    if is_from("pandas", data, "Series") or is_from("polars", data, "Series"):
        return None
    return _foreign_frame(data)


def _foreign_frame(data: Any) -> Frame | None:
    """By the Arrow C stream, by the interchange protocol, or else by its names for its columns."""
    is_stream = hasattr(data, "__arrow_c_stream__")
    if is_stream or hasattr(data, "__dataframe__"):
        if importlib.util.find_spec("pyarrow") is not None:
            return as_frame(_arrow_table(data, is_stream))
        if not hasattr(data, "columns"):
            raise ImportError(f"reading a {type(data).__name__} by its names needs pyarrow")
    if hasattr(data, "columns") and hasattr(data, "__getitem__"):
        labels = list(data.columns)
        return _ListedFrame((np.asanyarray(data[label]) for label in labels), labels)
    return None


def _arrow_table(data: Any, is_stream: bool) -> Any:
    """None for a stream of one column, which has no name."""
    if not is_stream:
        return importlib.import_module("pyarrow.interchange").from_dataframe(data)
    arrow = importlib.import_module("pyarrow")
    chunks = arrow.chunked_array(data)
    if not arrow.types.is_struct(chunks.type):
        return None
    return arrow.table(chunks.flatten(), [field.name for field in chunks.type])


def row_as_frame(series: Any, names: Collection[str]) -> Frame | None:
    """A pandas Series as one row of a frame, if its index is of names such as these.

    For a fit to one column it is rather that column, unless its index has the column's name.
    """
    index = series.index
    if len(names) == 1:
        is_row = bool(index.isin(list(names)).any())
    else:
        is_row = index.inferred_type == "string" or any(str(label) in names for label in index)
    return _ListedFrame(([value] for value in series.tolist()), index) if is_row else None
