"""The test that no column has any effect, by the largest of their scores."""

import numpy as np
from scipy.special import ndtr

from ..._core import Threads
from ..._core.tuning import TUNING
from ..._data.standardised import Standardised
from ..._support.types import Floats
from .plug_in import Lasso


def sup_score_test(
    lasso: Lasso, residual: Floats, n_draws: int, generator: np.random.Generator, threads: Threads
) -> tuple[float, float, float]:
    """The largest score in the caller's units; the largest studentised one; and its p-value.

    Given the rows, each studentised score times normal multipliers is standard normal. So
    Bonferroni's bound holds, and no draw is needed where it is already less than they can resolve.
    """
    scaling = lasso.scaling
    n_rows = len(residual)
    scores = lasso.null_gradient * np.sqrt(n_rows)
    loadings = lasso.loadings(residual)
    live = loadings > 0
    if not live.any():
        return 0.0, 0.0, 1.0
    raw = float(np.abs(scores[live] / scaling.inverse[live]).max())
    studentised = float(np.abs(scores[live] / loadings[live]).max())
    bound = float(2 * live.sum() * ndtr(-studentised))
    if bound * (n_draws + 1) <= 1:
        return raw, studentised, bound
    columns = Standardised(lasso.data.X, scaling.centre, scaling.inverse)
    step = max(TUNING.draws_at_once // max(n_rows, len(live)), 1)
    exceeded = 0
    for start in range(0, n_draws, step):
        multipliers = generator.standard_normal((min(step, n_draws - start), n_rows))
        drawn = columns.dots(multipliers * residual, threads)[:, live] / loadings[live]
        exceeded += int((np.abs(drawn).max(axis=1) >= studentised * np.sqrt(n_rows)).sum())
    return raw, studentised, min(bound, (1 + exceeded) / (1 + n_draws))
