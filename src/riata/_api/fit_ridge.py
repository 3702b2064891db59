from collections.abc import Callable
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np

from .._core import Threads
from .._dask.block_design import BlockDesign
from .._dask.streamed import Streamed, read_data
from .._data.dataset import require_one_output
from .._engine.path.moment_design import MomentDesign, MomentView
from .._engine.path.row_design import RowDesign
from .._engine.path.scaling import warn_of_constants
from .._engine.path.settings import DEFAULT_GRID_SIZE, read_settings
from .._engine.ridge.ridge import Ridge
from .._engine.ridge.spectrum import ColumnSpectrum, RowSpectrum, Spectrum, require_decomposable
from .._results.predictor import Predictor
from .._results.ridge import RidgePath
from .._support.choices import Missing
from .._support.keywords import explains_keywords
from .._support.memory import require_memory
from .._support.threads import thread_count, threads_for
from .._support.types import Floats
from ..families import Gaussian

_CHEAP_TO_COPY = 2**17  # Entries.


@explains_keywords
def fit_ridge(
    X: Any,
    y: Any,
    *,
    lambdas: Any = None,
    n_lambdas: int = DEFAULT_GRID_SIZE,
    weights: Any = None,
    offset: Any = None,
    intercept: bool = True,
    missing: Missing = "error",
    n_threads: int | None = None,
) -> RidgePath:
    """Fit ridge regression at many penalties from one decomposition, and score each without folds.

    With b the coefficients of the standardised columns, minimises::

        sum(weights * residual**2) + lambda * sum(b**2)

    This is the scale of R's `MASS::lm.ridge`, not of `fit_path`: see `convert_lambda`.

    Parameters
    ----------
    X, y, weights, offset, intercept, missing, n_threads
        As for `fit_path`. X may have at most 10,000 rows or at most 10,000 columns.
    lambdas : sequence of float, optional
        Penalties in any order. At 0 with dependent columns, the fit is the shortest of the best.
    n_lambdas : int
        Otherwise, the size of a geometric grid that runs from almost no fit to almost no penalty.

    Returns
    -------
    RidgePath

    Examples
    --------
    >>> ridge = riata.fit_ridge(X, y)
    >>> round(ridge.lambda_hkb, 2), ridge.at("gcv").coef.shape
    (0.88, (8,))
    """
    options = {"weights": weights, "offset": offset, "intercept": intercept, "missing": missing}
    data, n_threads = read_data(X, y, Gaussian(), "root", **options)[0], thread_count(n_threads)
    require_one_output(data.recipe, "fit_ridge")
    settings = read_settings(data.recipe, Gaussian(), lambdas=lambdas, n_lambdas=n_lambdas)
    require_decomposable(data.n_weighted, data.n_columns)
    with threads_for(data, n_threads) as threads:
        spectrum: Spectrum
        if isinstance(data, Streamed):
            view = BlockDesign(data, Gaussian(), settings).whole
            assert isinstance(view, MomentView)
            spectrum = ColumnSpectrum(view, data)
        elif data.n_columns < data.n_weighted:
            spectrum = ColumnSpectrum(MomentDesign(data, settings, [], threads).whole, data)
        else:
            scaling = RowDesign(data, Gaussian(), settings, 1, threads).whole.scaling
            spectrum = RowSpectrum(data, scaling, threads)
        warn_of_constants(spectrum.scaling, data.recipe, settings)
        predictor = Predictor.of(data, Gaussian(), spectrum.scaling.spread)
        ridge = Ridge(spectrum, predictor, data.n_weighted, data.total_weight)
        plug_ins = ridge.plug_in_lambdas()
        grid = ridge.grid(n_lambdas, plug_ins[0]) if lambdas is None else settings.lambdas
        assert grid is not None
        require_memory(16 * len(grid) * data.n_columns, f"{len(grid)} lambdas of X's columns")
        loocv: Floats | Callable[[], Floats]
        if isinstance(data, Streamed):  # It needs a second pass, which waits until it is wanted.
            loocv = partial(data.blocks.reduce, partial(ridge.on_block, grid), _add)
        elif (
            data.n_entries <= _CHEAP_TO_COPY
        ):  # With many penalties, this score is most of the work.
            loocv = partial(ridge.leave_one_out, grid, replace(data, X=data.X.copy()), Threads())
        else:
            loocv = ridge.leave_one_out(grid, data, threads)
        return ridge.report(grid, plug_ins, loocv, threads)


def _add(*terms: Floats) -> Floats:
    return np.sum(terms, axis=0)
