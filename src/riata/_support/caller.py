"""The nearest code outside this package: where warnings point, and where formulas look."""

import os
import sys
import warnings
from collections import ChainMap
from collections.abc import Mapping
from types import FrameType
from typing import Any

_PACKAGE_FOLDER = os.path.dirname(os.path.dirname(__file__)) + os.sep


class ConvergenceWarning(UserWarning):
    """A fit missed its tolerance.

    Examples
    --------
    >>> import warnings
    >>> with warnings.catch_warnings(action="error", category=riata.ConvergenceWarning):
    ...     path = riata.fit_path(X, y)
    """


def _caller() -> tuple[FrameType, int]:
    frame = sys._getframe(1)
    level = 1
    while frame.f_back and frame.f_code.co_filename.startswith(_PACKAGE_FOLDER):
        frame = frame.f_back
        level = level + 1
    return frame, level


def warn(message: str, category: type[Warning] = UserWarning) -> None:
    warnings.warn(message, category, stacklevel=_caller()[1])


def callers_variables() -> Mapping[str, Any]:
    frame = _caller()[0]
    return ChainMap(dict(frame.f_locals), frame.f_globals)
