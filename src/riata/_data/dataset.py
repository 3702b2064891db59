"""Training data in memory, checked once. A `Dataset` is a `RowSource`."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, NamedTuple, Protocol

import numpy as np

from .._core import Threads
from .._support.arguments import flag
from .._support.types import Bools, Floats, Ints, Labels, Matrix
from .design_spec import DesignSpec
from .frames.columns import Factor
from .frames.encoding import TermEncoding, first_levels
from .frames.formula import is_survival
from .frames.leftovers import warn_of_doubtful_levels
from .inputs import Inputs, read_inputs
from .labels import declared_levels, spelt_as
from .matrix import as_matrix, require_finite, require_room, summarise
from .numbers import normalised, row_weights, weighted_mean
from .qr import ScaledColumns
from .row_source import LikelihoodTotals
from .vectors import column_names

_READ_HERE = ("y", "weights", "offset", "strata")


class Response(NamedTuple):
    y: Floats
    weights: Floats  # The caller's, times the trials.
    classes: Labels | None = None
    trials: Floats | None = None  # Only binomial counts have them.
    strata: Labels | None = None


class RowCounts(NamedTuple):
    """Weights that stand for so many copies of each row, in criteria too."""

    weights: Any


class ResponseReader(Protocol):
    @property
    def ignores_shift(self) -> bool: ...

    def read_response(self, y: Any, weights: Floats) -> Response: ...

    def read_held_out(self, y: Any, weights: Floats, classes: Labels | None) -> Response: ...

    def likelihood_constant(self, data: Dataset) -> float: ...

    def stratify(self, response: Response, strata: Any) -> Response: ...


@dataclass(frozen=True)
class Dataset:
    """X may be the caller's own array. Its values are checked by the first pass that reads them."""

    X: Matrix
    y: Floats
    weights: Floats
    classes: Labels | None
    trials: Floats | None
    strata: Labels | None
    offset: Floats | None
    spec: DesignSpec
    dropped: Ints  # These rows of the caller's are not here.
    labels: dict[str, Any]  # These are the other per-row arguments, such as folds.
    weights_count_rows: bool = False

    @property
    def n_rows(self) -> int:
        return len(self.y)

    @property
    def n_weighted(self) -> int:
        """The rows of positive weight."""
        return int(np.count_nonzero(self.weights))

    @property
    def n_cases(self) -> Any:
        """The n of grids, criteria and standard errors."""
        return self.total_weight if self.weights_count_rows else self.n_weighted

    @property
    def total_weight(self) -> float:
        return float(self.weights.sum())

    @property
    def n_columns(self) -> int:
        return self.spec.encoding.n_columns

    @property
    def target(self) -> Floats:
        """What least squares fits: y less its offset."""
        return self.y if self.offset is None else self.y - self.offset

    @property
    def n_entries(self) -> int:
        return int(self.X.size)  # A sparse matrix counts the stored ones.

    def likelihood_totals(self, family: ResponseReader) -> LikelihoodTotals:
        return LikelihoodTotals(self.n_cases, self.total_weight, family.likelihood_constant(self))

    def column_moments(self) -> tuple[Floats, Floats, Bools]:
        """The means, the variances, and which columns are constant."""
        return self._column_moments

    @cached_property
    def _column_moments(self) -> tuple[Floats, Floats, Bools]:
        if self.n_columns == 0:
            return np.empty(0), np.empty(0), np.empty(0, np.bool_)
        return summarise(self.X, normalised(self.weights), Threads())

    def scaled_columns(
        self, columns: Ints, centre: Floats, scale: Floats, intercept: bool
    ) -> ScaledColumns:
        return ScaledColumns(self.X, columns, centre, scale, intercept)

    def triangle(self, design: ScaledColumns) -> tuple[Floats, float]:
        """R of [design, target - origin] under weights that sum to 1, and that origin."""
        weights = normalised(self.weights)
        response, origin = centred_response(self, weights)
        return design.triangle(weights, response), origin

    def only(self, rows: Ints) -> Dataset:
        """A copy of these rows."""
        per_row = {name: vars(self)[name] for name in ("y", "weights", "trials", "offset")}
        taken: dict[str, Any] = {name: v[rows] for name, v in per_row.items() if v is not None}
        return replace(self, X=as_matrix(self.X[rows]), labels={}, **taken)


def read_dataset(
    X: Any,
    y: Any,
    family: ResponseReader,
    *,
    weights: Any = None,
    offset: Any = None,
    strata: Any = None,
    intercept: bool = True,
    missing: str = "error",
    **labels: Any,
) -> Dataset:
    """From (X, y) or (formula, frame)."""
    require_cox_for_survival(X, family)
    are_counts = isinstance(weights, RowCounts)
    weights = weights.weights if are_counts else weights
    vectors = {"weights": weights, "offset": offset, "strata": strata, **labels}
    inputs = read_inputs(
        X, y, vectors, flag("intercept", intercept) or family.ignores_shift, missing
    )
    data = dataset_of(inputs, family)
    return replace(data, weights_count_rows=True) if are_counts else data


def require_cox_for_survival(X: Any, family: ResponseReader) -> None:
    if isinstance(X, str) and is_survival(X) and not family.ignores_shift:
        raise ValueError("formula: a Surv() response needs the cox family")


def dataset_of(
    inputs: Inputs,
    family: ResponseReader,
    *,
    held_out: bool = False,
    classes: Labels | None = None,
) -> Dataset:
    """`classes` are those of an earlier fit. Rows that are `held_out` are only to be scored."""
    matrix, vectors, spec = inputs.matrix, inputs.vectors, inputs.spec
    n_rows, n_columns = matrix.shape
    if n_rows == 0 or (n_columns == 0 and not spec.response):
        raise ValueError(f"X is empty: its shape is {matrix.shape}")
    try:
        weights = row_weights(vectors["weights"], n_rows)
        y = _as_earlier_classes(vectors["y"], classes, n_rows)
        if held_out:
            response = family.read_held_out(y, weights, classes)
        else:
            response = family.read_response(y, weights)
        response = family.stratify(response, vectors["strata"])
        n_outputs = 1 if response.y.ndim == 1 or family.ignores_shift else response.y.shape[1]
        require_room(n_rows, n_columns, n_outputs)
        spec = replace(
            spec,
            intercept=spec.intercept and not family.ignores_shift,
            centred=spec.intercept or family.ignores_shift,
            n_outputs=n_outputs,
        )
        if inputs.is_new and (n_outputs > 1 or column_names(y) or spec.response):
            spec = spec.with_output_names(y, vectors["offset"], response.classes)
        total_offset = inputs.own_offset
        if n_outputs > 1 and total_offset is not None and total_offset.ndim == 1:
            raise ValueError("formula: with several outputs, pass an offset as an (n, K) array")
        if vectors["offset"] is not None:
            given = spec.read_offset(vectors["offset"], n_rows)
            total_offset = given if total_offset is None else given + total_offset
    except ValueError as error:
        if len(inputs.dropped):
            error.add_note(
                f"Rows are counted after dropping {len(inputs.dropped)} incomplete ones."
            )
        raise
    if inputs.is_new and (response.classes is not None or response.strata is not None):
        _warn_of_doubtful_labels(inputs, response)
    if inputs.codes and any(places := first_levels(inputs.codes, response.weights)):
        assert isinstance(spec.encoding, TermEncoding)
        spec = replace(spec, encoding=spec.encoding.with_baselines(places))
        matrix = spec.encoding.transform(inputs.frame, "error")[0]
    if inputs.needs_every_column and not response.weights.all():  # Some passes skip these rows.
        require_finite(matrix, np.flatnonzero(response.weights == 0))
    labels = {role: v for role, v in vectors.items() if role not in _READ_HERE}
    return Dataset(
        X=matrix,
        y=response.y,
        weights=response.weights,
        classes=response.classes,
        trials=response.trials,
        strata=response.strata,
        offset=total_offset,
        spec=spec,
        dropped=inputs.dropped,
        labels=labels,
    )


def _as_earlier_classes(y: Any, classes: Labels | None, n_rows: int) -> Any:
    """Text is matched to a fit's classes before anything tidies or sorts it."""
    if classes is None or not any(isinstance(label, str) for label in classes.tolist()):
        return y
    are_counts = not isinstance(y, Factor) and np.ndim(y) == 2 and np.shape(y)[1] > 1
    return y if are_counts else spelt_as(classes, "y", y, n_rows)


def _warn_of_doubtful_labels(inputs: Inputs, response: Response) -> None:
    spec = inputs.spec
    y_name = spec.response[0].label if spec.response else None
    for role, name, levels in [
        ("y", y_name, response.classes),
        ("strata", spec.strata, response.strata),
    ]:
        if levels is not None and declared_levels(inputs.vectors[role]) is None:
            warn_of_doubtful_levels(role if name is None else f"column {name!r}", levels.tolist())


def centred_response(data: Dataset, weights: Floats) -> tuple[Floats, Any]:
    """y less its offset and, with an intercept, its mean, which is also returned."""
    kept = weights > 0 if data.y.ndim == 1 else weights[:, None] > 0
    y = np.where(kept, data.target, 0)
    origin = weighted_mean(y, weights) if data.spec.intercept else 0.0
    return np.where(kept, y - origin, 0), origin


def require_one_output(spec: DesignSpec, function: str) -> None:
    if spec.n_outputs > 1:
        raise ValueError(
            f"y has {spec.n_outputs} responses or classes, but {function} fits one output; "
            "fit_path takes several, without penalty if lambdas=0"
        )
