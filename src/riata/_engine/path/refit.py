"""The unpenalised fit with several outputs, which is a path's fit at lambda = 0."""

import numpy as np

from ..._data.dataset import Dataset
from ..._results.model import Model
from ..._support.progress import Progress
from ..._support.threads import threads_of
from ..._support.types import Ints
from ...families import Family
from .problem import Problem
from .settings import read_settings


def refit_outputs(data: Dataset, family: Family, columns: Ints) -> Model:
    used = np.isin(np.arange(data.X.shape[1]), columns)
    settings = read_settings(
        data.recipe, family, lambdas=0, penalty_factor=np.where(used, 1, np.inf)
    )
    with threads_of(1) as threads:
        problem = Problem(data, family, settings, 1, Progress(False, "refit"), threads)
        return problem.path(problem.solve(1.0, threads)).at(0)
