"""Decides which source reads an input. Only this module knows of all the sources."""

from typing import Any

from ._data.dataset import read_dataset
from ._data.row_source import Scatter
from ._engine.in_memory import InMemory
from ._engine.refit import refit
from ._engine.source import Source
from ._results.hooks import HOOKS
from ._scoring.folds import FoldPlan, Folds, make_folds
from ._support.extras import is_lazy
from .families import Family
lazy from ._dask.prediction import predict_blocks
lazy from ._dask.source import read_dask


def read_data(
    X: Any, y: Any, family: Family, scatter: Scatter, plan: FoldPlan | None = None, **options: Any
) -> tuple[Source, Folds | None]:
    """From (X, y) or (formula, frame), with the options of `read_dataset`."""
    if is_lazy(y if isinstance(X, str) else X):
        return read_dask(X, y, family, scatter, plan, **options)
    labels = None if plan is None else plan.labels
    data = InMemory.of(read_dataset(X, y, family, folds=labels, **options))
    if plan is None:
        return data, None
    return data, make_folds(plan.folds, plan.repeats, plan.seed, data, family)


def _predict_lazily(*arguments: Any) -> Any:
    return predict_blocks(*arguments)


HOOKS.refit = refit
HOOKS.predict_lazily = _predict_lazily
