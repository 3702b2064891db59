from collections.abc import Mapping, Sequence
from typing import Any

from .._plots.axes import titled
from .._plots.coefficients import draw_coefficients
from .._results.model import Model


def plot_coefficients(
    models: Model | Sequence[Model] | Mapping[str, Model],
    ax: Any = None,
    *,
    top: int = 100,
    standardize: bool = False,
) -> Any:
    """Plot the non-zero coefficients, sorted, with columns matched by name across models.

    Parameters
    ----------
    models : Model, or a list of them, or a mapping from names to them
    ax : matplotlib Axes, optional
        By default, a new figure that is as tall as its rows need.
    top : int
        Show at most this many columns: those with the largest coefficients.
    standardize : bool
        Show each coefficient per standard deviation of its column.

    Returns
    -------
    matplotlib Axes

    Examples
    --------
    >>> cv = riata.cv_path(X, y)
    >>> ax = riata.plot_coefficients({"min": cv.at("min"), "1se": cv.at("1se")})
    """
    titles, listed = titled("models", models, Model, lambda model: model._title)
    return draw_coefficients(titles, listed, ax, top, standardize)
