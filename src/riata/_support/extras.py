"""Optional libraries, imported on use."""

import importlib
import sys
from typing import Any

_EXTRAS = {
    "formulaic": "frames",
    "matplotlib": "plot",
    "pandas": "frames",
    "sklearn": "sklearn",
    "dask": "dask",
    "tqdm": "all",
}


def require(module: str) -> Any:
    library = module.partition(".")[0]
    try:
        return importlib.import_module(module)
    except ImportError as error:
        raise ImportError(
            f"this needs {library}, which comes with the extra riata[{_EXTRAS[library]}]"
        ) from error


def is_lazy(data: Any) -> bool:
    """Whether it is one of Dask's collections. Asking imports nothing."""
    return "dask" in sys.modules and sys.modules["dask"].is_dask_collection(data)
