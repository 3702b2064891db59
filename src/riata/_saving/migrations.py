"""Brings an object's stored fields up from each older format to the next."""

from collections.abc import Callable
from typing import Any

import numpy as np

from .formulas import upgrade_expression

type Fields = dict[str, Any]  # They have their stored names, and are not yet checked.


def _upgrade_recipe(fields: Fields) -> Fields:
    """Format 1 took all text as it was spelt, and kept no names of weights or of outputs."""
    return fields | {
        "strata_terms": (),
        "weights": False,
        "text_columns": frozenset(),
        "y_names": (),
        "offset_names": (),
    }


def _upgrade_comparison(fields: Fields) -> Fields:
    """Format 1 did not keep which model was taken from each method."""
    lambdas = np.full(np.shape(fields["scores"]), np.nan)
    return fields | {"rules": [""] * len(fields["names"]), "lambdas": lambdas}


def _upgrade_regression(fields: Fields) -> Fields:
    """Format 1 had no fit at a limit, and no record of what made a column aliased."""
    unbounded = np.zeros(len(fields["root"]), np.bool_)
    return fields | {"unbounded": unbounded, "aliases": None, "sample_size": fields["n_rows"]}


def _upgrade_reduced(fields: Fields) -> Fields:
    """The means were not kept. A NaN lets any value of a constant column pass unflagged."""
    return fields | {"means": np.broadcast_to(np.nan, fields["n_columns"])}


# The keys are the format that is left, and then the kind of object.
_STEPS: dict[int, dict[str, Callable[[Fields], Fields]]] = {
    1: {
        "Recipe": _upgrade_recipe,
        "Assessment": lambda fields: fields | {"n_dropped": 0},
        "Comparison": _upgrade_comparison,
        "Expression": upgrade_expression,
        **dict.fromkeys(["Regression", "Stepwise", "BestModel"], _upgrade_regression),
        "Reduced": _upgrade_reduced,
        "CrossValidation": lambda fields: (
            fields | dict.fromkeys(["baseline_min", "baseline_1se", "work"])
        ),
        **dict.fromkeys(["Path", "RidgePath"], lambda fields: fields | {"work": None}),
    },
    2: {},  # Format 3 only adds a reason for which a path may have ended.
}


def upgraded(kind: str, fields: Fields, written_in: int) -> Fields:
    for old_format, steps in _STEPS.items():
        if written_in <= old_format and kind in steps:
            fields = steps[kind](fields)
    return fields
