"""Predictions for a Dask array or frame, as a Dask array that is computed block by block."""

from functools import partial
from typing import Any

import numpy as np

from .._results.predictor import Fits, Predictor
from .cutting import map_rows


def predict_blocks(
    predictor: Predictor, X: Any, fits: Fits, kind: str, offset: Any, unseen: str
) -> Any:
    fits = predictor.checking(fits, X)
    if offset is None and isinstance(predictor.spec.offset, str):
        offset = predictor.spec.offset
    names = None
    if predictor.encoding.has_names:
        names = predictor.encoding.made_from(fits.columns_read)
        names += [offset] if isinstance(offset, str) else []
    like = predictor.from_link(fits.link(np.empty((0, 0)), None), kind)
    return map_rows(partial(predictor.predict_rows, fits, kind, unseen), X, offset, names, like)
