"""One way to read pandas frames, polars frames and mappings of columns."""

import sys
from abc import ABC, abstractmethod
from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ..._support.spelling import nearest_hint
from ..._support.types import Floats
from .columns import Column, Factor, as_numbers, from_array, from_distinct, unusable


class Frame(ABC):
    """Columns are known by their names as text, and are read only when asked for."""

    def __init__(self, source: Any, labels: Iterable[Any], n_rows: int) -> None:
        self.source, self.n_rows = source, n_rows
        self.names = [str(label) for label in labels]
        self._places = {name: place for place, name in enumerate(self.names)}
        self._repeated: set[str] = set()
        if len(self._places) < len(self.names):
            self._repeated = {name for name, count in Counter(self.names).items() if count > 1}
        self._read: dict[str, Column] = {}

    def __contains__(self, name: object) -> bool:
        return name in self._places

    def places(self, names: Sequence[str]) -> list[int]:
        if absent := [name for name in names if name not in self._places]:
            raise ValueError(
                f"the frame lacks the column(s) {', '.join(map(repr, absent[:10]))}"
                + nearest_hint(absent[0], set(self.names).difference(names))
            )
        if twice := self._repeated.intersection(names):
            raise ValueError(f"the frame has more than one column called {min(twice)!r}")
        return [self._places[name] for name in names]

    def column(self, name: str) -> Column:
        if name not in self._read:
            self._read[name] = self._column(name, self.places([name])[0])
        return self._read[name]

    def numbers(self, names: Sequence[str]) -> NDArray[Any]:
        """These columns as a matrix; a view, where the frame already holds one."""
        places = self.places(names)
        if self.are_numeric(places):
            return self._matrix(places)
        return np.array([as_numbers(name, self.column(name)) for name in names]).T

    def are_numeric(self, places: list[int]) -> bool:
        """Whether their types alone show that."""
        return False

    def _matrix(self, places: list[int]) -> Floats:
        raise NotImplementedError

    @abstractmethod
    def _column(self, name: str, place: int) -> Column: ...


class _PandasFrame(Frame):
    def _column(self, name: str, place: int) -> Column:
        series = self.source.iloc[:, place]
        if series.dtype.name == "category":
            levels = tuple(series.cat.categories.tolist())
            return Factor(levels, series.cat.codes.to_numpy(), True, bool(series.cat.ordered))
        if series.dtype.kind in "iuf":
            is_masked = not isinstance(series.dtype, np.dtype) and series.hasnans
            return series.to_numpy(float, na_value=np.nan) if is_masked else series.to_numpy()
        if series.dtype.kind in "mMc":
            raise unusable(name, series.dtype)
        try:
            codes, values = series.factorize()
        except TypeError as error:
            raise unusable(name, "collections") from error
        return from_distinct(name, values.tolist(), codes)

    def are_numeric(self, places: list[int]) -> bool:
        return all(dtype.kind in "iuf" for dtype in set(self.source.dtypes.to_numpy()[places]))

    def _matrix(self, places: list[int]) -> Floats:
        is_run = bool(places) and places == list(range(places[0], places[-1] + 1))  # Then a view.
        frame = self.source.iloc[:, slice(places[0], places[-1] + 1) if is_run else places]
        if all(isinstance(dtype, np.dtype) for dtype in set(frame.dtypes.to_numpy())):
            return frame.to_numpy()
        return frame.to_numpy(float, na_value=np.nan)


class _PolarsFrame(Frame):
    def _column(self, name: str, place: int) -> Column:
        polars, series = sys.modules["polars"], self.source.to_series(place)
        if series.dtype == polars.Boolean:
            return Factor((False, True), series.cast(polars.Int8).fill_null(-1).to_numpy(), True)
        if series.dtype.is_integer():
            return series.to_numpy()
        if series.dtype.is_numeric() or series.dtype == polars.Null:
            return series.cast(polars.Float64).to_numpy()
        if series.dtype == polars.Object:
            return from_array(name, series.to_numpy())
        if series.dtype not in (polars.String, polars.Categorical, polars.Enum):
            raise unusable(name, series.dtype)
        declared = series.dtype != polars.String
        ordered = series.dtype == polars.Enum
        if not ordered:
            series = series.cast(polars.String)
            series = series.cast(polars.Enum(sorted(series.unique().drop_nulls())))
        codes = series.to_physical().cast(polars.Int32).fill_null(-1).to_numpy()
        return Factor(tuple(series.dtype.categories), codes, declared, ordered)

    def are_numeric(self, places: list[int]) -> bool:
        dtypes = self.source.dtypes
        return all(dtypes[place].is_integer() or dtypes[place].is_float() for place in places)

    def _matrix(self, places: list[int]) -> Floats:
        return self.source[:, places].to_numpy()


class _MappingFrame(Frame):
    def _column(self, name: str, place: int) -> Column:
        given = self.source[place]
        values = np.atleast_1d(given if hasattr(given, "dtype") else np.array(given, object))
        if values.shape != (self.n_rows,):
            raise ValueError(f"column {name!r} has the shape {values.shape}, not ({self.n_rows},)")
        return from_array(name, values)


def as_frame(data: Any) -> Frame | None:
    """None if the data are no frame. A library that made them is already imported."""
    if isinstance(data, np.ndarray):
        return None
    if hasattr(data, "__dask_graph__"):
        raise ValueError("X is a Dask collection, which this does not take: compute it first")
    pandas, polars = sys.modules.get("pandas"), sys.modules.get("polars")
    if pandas and isinstance(data, pandas.DataFrame):
        return _PandasFrame(data, data.columns, len(data))
    if polars and isinstance(data, (polars.DataFrame, polars.LazyFrame)):
        data = data.collect() if isinstance(data, polars.LazyFrame) else data
        return _PolarsFrame(data, data.columns, len(data))
    if isinstance(data, Mapping) and not hasattr(data, "toarray") and data:
        columns = list(data.values())
        return _MappingFrame(columns, data, np.size(columns[0]))
    return None
