"""The names that a formula may use, with the meanings that R gives them.

An underscore in the name of a function or an option stands for R's dot.
"""

from collections.abc import Callable
from typing import Any

import numpy as np

from .functions import elementwise, factors, operators, polynomials, splines, summaries, survival
from .functions.stateful import Stateful
from .functions.values import as_text

CONSTANTS = {"np": np, "pi": np.pi, "Inf": np.inf, "TRUE": True, "FALSE": False, "NULL": None}
ABBREVIATIONS = {"T": True, "F": False}  # As in R, a caller's variable may hide these.

_UFUNC_NAMES = "abs ceil cos exp expm1 floor log10 log1p log2 sign sin sqrt tan tanh trunc"
_UFUNCS = {name: getattr(np, name) for name in _UFUNC_NAMES.split()}
_UFUNCS |= {"ceiling": np.ceil, "acos": np.arccos, "asin": np.arcsin, "atan": np.arctan}

# Each gives a few numbers for all the rows, which the fit freezes.
SUMMARIES: dict[str, Callable[..., Any]] = {
    "max": summaries.of_all_arguments(np.max),
    "mean": summaries.mean,
    "median": summaries.median,
    "min": summaries.of_all_arguments(np.min),
    "quantile": summaries.quantile,
    "range": summaries.of_all_arguments(lambda pool: np.array([pool.min(), pool.max()])),
    "sd": summaries.sd,
    "sum": summaries.of_all_arguments(np.sum),
    "var": summaries.var,
}

# Each takes factors and text. All the others refuse them.
OF_FACTORS: dict[str, Callable[..., Any] | Stateful] = {
    "C": factors.categorical,
    "I": elementwise.identity,
    "Surv": survival.surv,
    "as_character": lambda x: as_text(x),
    "as_integer": factors.as_integer,
    "as_numeric": factors.as_numeric,
    "as_ordered": factors.ordered,
    "factor": factors.factor,
    "ifelse": elementwise.ifelse,
    "is_element": operators.is_element,
    "ordered": factors.ordered,
    "relevel": factors.relevel,
    "strata": factors.strata,
}

FUNCTIONS: dict[str, Callable[..., Any] | Stateful] = {
    **{name: elementwise.of_numbers(ufunc) for name, ufunc in _UFUNCS.items()},
    **SUMMARIES,
    **OF_FACTORS,
    "bs": splines.bs,
    "c": elementwise.combine,
    "cbind": elementwise.cbind,
    "cc": splines.cc,
    "center": summaries.center,
    "cr": splines.cr,
    "cut": factors.cut,
    "log": elementwise.log,
    "ns": splines.ns,
    "offset": elementwise.identity,
    "pmax": elementwise.pmax,
    "pmin": elementwise.pmin,
    "poly": polynomials.poly,
    "round": elementwise.round_,
    "scale": summaries.scale,
    "seq": elementwise.seq,
}
