"""Errors that a caller may want to catch by name."""

from collections.abc import Sequence

_MOST_NAMED = 10  # More names than this would bury the rest of a message.


class SeparationError(ValueError):
    """Unpenalised columns predict the response perfectly, so no finite fit exists.

    Attributes
    ----------
    columns : list of str
        Columns that are enough to do so. It is empty if they are not known.

    Examples
    --------
    >>> try:
    ...     riata.fit_glm(X, X[:, 3] > 0, family="binomial")
    ... except riata.SeparationError as error:
    ...     print(error.columns)
    ['x3']
    """

    def __init__(self, message: str, columns: Sequence[str] = ()) -> None:
        super().__init__(message)
        self.columns = list(columns)


def listed(names: Sequence[str]) -> str:
    """For a message."""
    text = ", ".join(map(repr, names[:_MOST_NAMED]))
    return text if len(names) <= _MOST_NAMED else f"{text} and {len(names) - _MOST_NAMED} more"
