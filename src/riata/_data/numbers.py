"""Turns what the caller gave into arrays of real numbers, or says what is wrong with it."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from .._support.types import Floats


def as_array(name: str, values: Any) -> NDArray[Any]:
    if isinstance(values, np.ma.MaskedArray) and np.ma.is_masked(values):
        row = np.argwhere(np.atleast_1d(np.ma.getmaskarray(values)))[0, 0]
        raise ValueError(f"{name} has a masked value in row {row}")
    if hasattr(values, "toarray"):
        values = values.toarray()
    try:
        return np.asarray(values)
    except ValueError as error:
        raise ValueError(f"{name} is not rectangular") from error


def as_reals(name: str, values: Any) -> NDArray[Any]:
    """An array of any real type, not copied if it already is one."""
    array = as_array(name, values)
    if array.dtype == object and not any(isinstance(v, (str, bytes)) for v in array.flat):
        try:
            return array.astype(np.float64)
        except (TypeError, ValueError) as error:
            raise ValueError(f"{name} must hold real numbers: {error}") from error
    if array.dtype.kind not in "biuf":
        found = "text" if array.dtype.kind in "OSUT" else array.dtype
        raise ValueError(f"{name} must hold real numbers, not {found}")
    return array


def one_per_row(name: str, array: NDArray[Any], n_rows: int) -> NDArray[Any]:
    if array.shape == (n_rows, 1):
        return array[:, 0]
    if array.shape != (n_rows,):
        raise ValueError(
            f"{name} must have one value for each of the {n_rows} rows of X, "
            f"but its shape is {array.shape}"
        )
    return array


def finite_floats(name: str, array: NDArray[Any]) -> Floats:
    """A copy, so that what the caller does later cannot reach a result."""
    floats = np.array(array, dtype=np.float64, order="C")
    finite = np.isfinite(floats)
    if not finite.all():
        row = np.argwhere(~finite)[0, 0]
        raise ValueError(f"{name} is not finite: row {row} is {floats[row]}")
    return floats


def row_vector(name: str, values: Any, n_rows: int) -> Floats:
    return finite_floats(name, one_per_row(name, as_reals(name, values), n_rows))


def row_matrix(name: str, values: Any, n_rows: int, width: int) -> Floats:
    """A vector if the width is 1."""
    if width == 1:
        return row_vector(name, values, n_rows)
    array = as_reals(name, values)
    if array.shape != (n_rows, width):
        raise ValueError(f"{name} must have the shape {(n_rows, width)}, not {array.shape}")
    return finite_floats(name, array)


def row_weights(weights: Any, n_rows: int) -> Floats:
    if weights is None:
        return np.ones(n_rows)
    checked = row_vector("weights", weights, n_rows)
    if checked.min() < 0:
        row = np.argmax(checked < 0)
        raise ValueError(f"weights has a negative weight: row {row} is {checked[row]}")
    if not checked.any():
        raise ValueError("weights sum to 0")
    return checked


def normalised(weights: Floats) -> Floats:
    """Weights that sum to 1, even if their own sum would overflow."""
    relative = weights / weights.max()
    return relative / relative.sum()


def weighted_mean(values: Floats, weights: Floats) -> Any:
    """Under weights that sum to 1; exact if the values are all equal."""
    anchor = values[weights.argmax()]
    return anchor + weights @ (values - anchor)
