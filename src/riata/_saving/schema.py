"""Format 3: each kind of object that a file may hold, and its fields.

A file calls a kind or a field by its `stored_name`. Changing such a name, or a meaning, needs a new
`FORMAT`, and a step in `migrations` that brings older files up to it. Sizes: p columns, K outputs,
L penalties, m columns in use.
"""

from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np

from .. import families
from .._data.design_spec import DesignSpec
from .._data.encoded import EncodedColumns
from .._data.encoding import Encoding, TermColumns
from .._data.frames.encoding import NamedEncoding, TermEncoding
from .._data.frames.expression import Expression
from .._data.frames.terms import Part, Term, Variable
from .._data.qr import ScaledColumns
from .._engine.glm.reduced import Reduced, SubsetFitter
from .._results.aliases import Aliases
from .._results.assessment import Assessment, Roc
from .._results.baseline import Baseline
from .._results.comparison import Comparison
from .._results.cross_validation import CrossValidation
from .._results.model import Model
from .._results.path import Path
from .._results.predictor import Predictor
from .._results.regression import JointTest, Regression
from .._results.ridge import RidgePath
from .._results.rigorous import Effect, RigorousLasso
from .._results.selection import BestModel, Step, Steps, Stepwise
from .._results.subsets import Subsets
from .._results.work import Work
from .._scoring.scores import GAMMAS
from .checks import (
    Check,
    Sizes,
    anything,
    array,
    bind,
    demand,
    each,
    flag,
    index,
    label,
    labels,
    number,
    of_type,
    one_of,
    optional,
    size,
    text,
)
from .formulas import require_storable

FORMAT = 3

# These kinds and fields have one name in the code, and another in a file.
_STORED_AS = {"DesignSpec": "Recipe", "ScaledColumns": "Design", "spec": "recipe"}


def stored_name(name: str) -> str:
    """What a file calls a class or a field. It has no leading underscore."""
    return _STORED_AS.get(name, name.lstrip("_"))


class Loaded(NamedTuple):
    """An object that has passed its checks, with the sizes that it set."""

    value: Any
    sizes: Sizes


def part(*types: type, shares: str = "") -> Check:
    """Another object, which must agree on the sizes that it `shares`."""

    def check(loaded: Any, sizes: Sizes) -> Any:
        demand(
            isinstance(loaded, Loaded) and type(loaded.value) in types,
            f"a {stored_name(types[0].__name__)}",
        )
        for letter in shares:
            bind(sizes, letter, loaded.sizes[letter])
        return loaded.value

    return check


_FAMILIES: dict[type, dict[str, Check]] = {
    families.Gaussian: {},
    families.Poisson: {},
    families.Binomial: {"link": text},
    families.Gamma: {"link": text},
    families.NegativeBinomial: {"theta": number},
    families.Tweedie: {"power": number},
    families.Multinomial: {"grouped": flag},
    families.Cox: {"ties": text},
}
_nothing, _count, _mapping = of_type(type(None)), size("_"), of_type(dict)
_family, _names, _expressions = part(*_FAMILIES), each(list, text), each(tuple, part(Expression))
_FITTED = {"_predictor": part(Predictor, shares="pK")}
_MODEL = _FITTED | {"intercept": array("K"), "coef": array("Kp"), "lam": number, "_title": text}
_MODEL |= {"_baseline": optional(part(Baseline))}
_REGRESSION = _MODEL | dict.fromkeys(
    ["deviance", "null_deviance", "log_likelihood", "dispersion", "n_rows"], number
)
_REGRESSION |= {"se": text, "_root": array("qq"), "_after_selection": flag}
_REGRESSION |= {"_offered": array("_", "i", below="p"), "_estimated": array("e", "i", below="p")}
_REGRESSION |= {"_unbounded": array("q", "b"), "_sample_size": number}
_REGRESSION |= {"_aliases": optional(part(Aliases))}
_PATH = _FITTED | {"lambdas": array("L"), "intercepts": array("LK"), "dev_ratio": array("L")}
_PATH |= {"kkt": array("L"), "null_deviance": number, "l1_ratio": number, "_variant": text}
_PATH |= {"_columns": array("m", "i", below="p"), "_values": array("LKm"), "_source": _nothing}
_PATH |= {"ended": one_of("grid", "saturated", "flat", "max_features", "time_limit")}
_PATH |= {"relaxed": optional(part(Path, shares="pKLm")), "work": optional(part(Work))}


def _positions(letter: str) -> Check:
    """Of columns. The object that holds this one checks their range."""
    return lambda value, sizes: array(letter, "i")(value, sizes).astype(np.intc)


def _counts(value: Any, sizes: Sizes) -> dict[str, int]:
    pairs = _mapping(value, sizes).items()
    return {text(name, sizes): _count(count, sizes) for name, count in pairs}


def _score(shape: str = "") -> Check:
    """One for a model, and one for each penalty along a path."""
    return optional(lambda value, sizes: array("L" * ("L" in sizes) + shape)(value, sizes))


FIELDS: dict[type, dict[str, Check]] = _FAMILIES | {
    Expression: {
        "code": text,
        "names": each(tuple, text),
        "borrowed": _mapping,
        "learnt": _mapping,
        "summaries": _mapping,
    },
    Variable: {
        "expression": part(Expression),
        "levels": optional(each(tuple, label)),
        "width": size("_", 1),
    },
    Part: {"variable": part(Variable), "contrast": flag},
    Term: {"parts": each(tuple, part(Part))},
    TermColumns: {"label": text, "columns": of_type(range), "variables": each(frozenset, text)},
    Encoding: {"n_columns": size("p")},
    NamedEncoding: {"n_columns": size("p"), "column_names": each(tuple, text, "p")},
    EncodedColumns: {
        "n_columns": size("p"),
        "column_names": each(tuple, text, "p"),
        "made_by": each(tuple, part(TermColumns)),
    },
    TermEncoding: {
        "n_columns": size("p"),
        "coded_terms": each(tuple, part(Term)),
        "offsets": _expressions,
    },
    DesignSpec: {
        "encoding": part(Encoding, NamedEncoding, EncodedColumns, TermEncoding, shares="p"),
        "intercept": flag,
        "offset": of_type(str, bool),
        "response": _expressions,
        "centred": flag,
        "n_outputs": size("K", 1),
        "strata": optional(text),
        "strata_terms": _expressions,
        "weights": of_type(str, bool),
        "text_columns": each(frozenset, text),
        "y_names": each(tuple, text),
        "offset_names": each(tuple, text),
    },
    Predictor: {
        "family": _family,
        "spec": part(DesignSpec, shares="pK"),
        "classes": optional(labels),
        "spread": array("p"),
        "dropped": array("_", "i"),
    },
    Baseline: {
        "stratum": array("t", "i"),
        "times": array("t"),
        "log_hazard": array("t"),
        "levels": optional(labels),
    },
    Aliases: {
        "columns": _positions("a"),
        "names": each(tuple, text, "a"),
        "estimated": _positions("e"),
        "slopes": array("ae"),
        "intercepts": array("a"),
        "tolerances": array("a"),
    },
    ScaledColumns: {
        "X": _nothing,
        "columns": array("m", "i"),
        "centre": array("m"),
        "scale": array("m"),
        "intercept": flag,
    },
    Reduced: {"design": part(ScaledColumns), "triangle": array("qq"), "n_columns": size("p")}
    | {"means": array("p")}
    | dict.fromkeys(["origin", "aliased", "n_rows", "total_weight", "unit_log_likelihood"], number),
    SubsetFitter: {
        "reduced": part(Reduced, shares="p"),
        "predictor": part(Predictor, shares="pK"),
        "chosen_by": text,
    },
    Step: {
        "action": text,
        "term": optional(text),
        "df_residual": number,
        "deviance": number,
        "criterion": number,
    },
    Steps: {"_steps": each(tuple, part(Step)), "_criterion": text},
    Work: {"events": _counts, "solvers": _counts},
    Roc: dict.fromkeys(Roc._fields, array("t")),
    Model: _MODEL,
    Regression: _REGRESSION,
    Stepwise: _REGRESSION | {"terms": _names, "criterion": number, "steps": part(Steps)},
    BestModel: _REGRESSION
    | {
        "terms": _names,
        "criterion": number,
        "proven": flag,
        "lower_bound": number,
        "runners_up": each(tuple, part(BestModel)),
    },
    RigorousLasso: _MODEL
    | {"loadings": array("p"), "n_passes": _count, "n_rows": number}
    | dict.fromkeys(
        ["lambda0", "sigma", "r2", "sup_score", "sup_score_studentised", "sup_score_p_value"],
        number,
    ),
    Path: _PATH,
    RidgePath: _PATH
    | dict.fromkeys(["gcv", "effective_df", "_loocv"], array("L"))
    | dict.fromkeys(["lambda_hkb", "lambda_lw", "_gcv_to_mse"], number)
    | {"scales": array("p"), "_plug_ins": optional(part(Path, shares="pK"))},
    CrossValidation: _FITTED
    | {
        "path": part(Path, shares="pKL"),
        "work": optional(part(Work)),
        "measure": text,
        "mean": array("L"),
        "se": array("L"),
        "index_min": index("L"),
        "index_1se": index("L"),
        "gamma_min": number,
        "gamma_1se": number,
        "gamma_means": optional(array("gL")),
        "gamma_ses": optional(array("gL")),
        "folds": anything,
        "predictions": optional(array("_LK")),
        "_n_splits": _count,
        "_baseline_min": optional(part(Baseline)),
        "_baseline_1se": optional(part(Baseline)),
        "candidates": each(tuple, part(CrossValidation)),
    },
    Subsets: _FITTED
    | {
        "method": text,
        "sizes": array("r", "i"),
        "which": array("rp", "b"),
        "rss": array("r"),
        "proven": lambda value, sizes: np.bool_(flag(value, sizes)),
        "lower_bound": array("r"),
        "n_rows": number,
        "tss": number,
        "_variance": number,
        "_log_likelihoods": array("_"),
        "_cv": optional(each(tuple, array("s"))),
        "_may_be_empty": flag,
        "_notes": each(tuple, text),
        "_fit": part(SubsetFitter, shares="pK"),
    },
    JointTest: {
        "statistic": number,
        "df": _count,
        "df_residual": optional(number),
        "p_value": number,
        "names": each(tuple, text),
    },
    Effect: {
        "estimate": number,
        "std_error": number,
        "selected": _names,
        "treatment": text,
        "method": text,
        "dropped_rows": array("_", "i"),
    },
    Assessment: {"lambdas": optional(array("L")), "classes": optional(array("c", "biufUSMmO"))}
    | dict.fromkeys(["mse", "mae", "deviance", "auc", "concordance"], _score())
    | {
        "confusion": _score("cc"),
        "threshold": optional(number),
        "n_rows": number,
        "n_dropped": _count,
        "_title": text,
        "_family": _family,
        "_roc": optional(part(Roc)),
        "_rows": _nothing,
    },
    Comparison: {
        "names": each(list, text, "r"),
        "measure": text,
        "best": text,
        "scores": array("rf"),
        "rules": each(list, text, "r"),
        "lambdas": array("rf"),
    }
    | dict.fromkeys(["mean", "se", "se_difference", "n_selected"], array("r"))
    | {"folds": anything, "_design": text, "_n_dropped": _count},
}


def _outputs_agree(predictor: Predictor) -> bool:
    n_outputs, classes = predictor.spec.n_outputs, predictor.classes
    if predictor.family.has_output_per_class:
        return classes is not None and len(classes) == n_outputs > 1
    if predictor.family.is_binary:
        return classes is not None and len(classes) == 2 and n_outputs == 1
    return classes is None and (n_outputs == 1 or predictor.family.is_least_squares)


def _regression_agrees(fit: Regression) -> bool:
    aliases = fit._aliases
    return (
        fit.coef.ndim == 1
        and len(fit._root) == len(fit._estimated) + fit._lead
        and (aliases is None or {*aliases.columns, *aliases.estimated} <= set(fit._offered))
    )


def _subsets_agree(subsets: Subsets) -> bool:
    sizes, cv = subsets.sizes, subsets._cv
    most = subsets.which.shape[1] if cv is None else len(cv[0]) - 1 if len(cv) == 2 else -1
    return len(subsets._log_likelihoods) == len(sizes) + 1 and bool(
        ((sizes > 0) & (sizes <= most)).all()
    )


# These must hold among an object's fields, beyond their sizes. Subclasses are held to them too.
RULES: dict[type, Callable[[Any], Any]] = {
    Expression: require_storable,
    Part: lambda own: own.width >= 0,
    Term: lambda term: 0 < len(term.parts) <= 64,
    TermEncoding: lambda own: sum(term.width for term in own.coded_terms) == own.n_columns,
    EncodedColumns: lambda own: all(
        0 <= t.columns.start <= t.columns.stop <= own.n_columns for t in own.made_by
    ),
    Predictor: _outputs_agree,
    Regression: _regression_agrees,
    Path: lambda path: len(path.lambdas) > 0,
    CrossValidation: lambda cv: (
        {cv.gamma_min, cv.gamma_1se} <= set(GAMMAS)
        and (cv.gamma_means is None or len(cv.gamma_means) == len(GAMMAS))
    ),
    Reduced: lambda own: (
        len(own.triangle) == own.design.width + 1
        and all(0 <= j < own.n_columns for j in own.design.columns)
    ),
    Subsets: _subsets_agree,
    Steps: len,
    Assessment: lambda own: own.deviance is not None,
    Comparison: lambda comparison: comparison.best in comparison.names,
}
