"""The two things that a result needs from the layers above it.

A result may be loaded from a file, so it cannot be handed them when it is made. `_door.py` sets
them instead, as riata is imported.
"""

from collections.abc import Callable
from typing import Any


class Hooks:
    # It takes a model, a `Dataset` and the kind of standard errors, and returns a model.
    refit: Callable[..., Any]
    # It takes a `Predictor` and the arguments of its `predict`, whose X is a lazy collection.
    predict_lazily: Callable[..., Any]


HOOKS = Hooks()
