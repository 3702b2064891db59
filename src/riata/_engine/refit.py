"""The fit without penalty on a model's columns, for `Model.refit`."""

import numpy as np

from .._data.dataset import Dataset
from .._results.model import Model
from .._support.progress import Progress
from .._support.threads import threads_of
from .._support.types import Ints
from ..families import Family
from .glm.inference import regress
from .in_memory import InMemory
from .path.problem import Problem
from .path.settings import read_settings


def refit(model: Model, data: Dataset, se: str) -> Model:
    if model.coef.ndim == 2:
        return _refit_outputs(data, model.family, model._used)
    return regress(data, model.family, model._used, se, chosen_by="an earlier fit")


def _refit_outputs(data: Dataset, family: Family, columns: Ints) -> Model:
    """With several outputs, it is a path's fit at lambda = 0."""
    used = np.isin(np.arange(data.X.shape[1]), columns)
    settings = read_settings(data.spec, family, lambdas=0, penalty_factor=np.where(used, 1, np.inf))
    with threads_of(1) as threads:
        problem = Problem(InMemory.of(data), family, settings, 1, Progress(False, "refit"), threads)
        return problem.path(problem.solve(1.0, threads)).at(0)
