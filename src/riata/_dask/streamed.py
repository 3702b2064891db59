"""Training data that stay in Dask's blocks, with what one pass over them has found."""

from dataclasses import dataclass, replace
from functools import partial, reduce
from numbers import Number
from typing import Any, NamedTuple, Self

import numpy as np

from .._data.dataset import require_cox_for_survival
from .._data.design_spec import DesignSpec
from .._data.frames.encoding import TermEncoding
from .._data.frames.leftovers import possible_row_numbers
from .._data.qr import ScaledColumns, square_triangle
from .._data.row_source import LikelihoodTotals, Scatter
from .._scoring.folds import FoldPlan, Folds, Split
from .._support.arguments import choice, count, flag, generator_of
from .._support.extras import is_lazy, require
from .._support.types import Bools, Floats, Ints, Labels
from ..families import Family
from .blocks import MOST_FOLDS, Block, Blocks, FoldKey, RandomFolds, Reader
from .cutting import cut
from .design_spec import learn_spec
from .findings import Findings
from .summary import Summary, merge

MAX_COLUMNS = 2000  # It limits the columns times the classes.
_MOST_MOMENTS = 2**26  # It limits the entries over all the folds.


@dataclass(frozen=True, eq=False)
class Streamed:
    """A `RowSource`, which answers from the summaries of its blocks."""

    blocks: Blocks
    spec: DesignSpec
    classes: Labels | None
    dropped: Ints
    summary: Summary
    parts: dict[FoldKey, Summary]  # Each fold that has weight has one.
    lengths: list[int]  # They count each block's rows, without the dropped ones.
    held_out: FoldKey | None = None

    @property
    def n_columns(self) -> int:
        return self.spec.encoding.n_columns

    @property
    def n_rows(self) -> int:
        return sum(self.lengths)

    @property
    def n_weighted(self) -> int:
        return self.summary.n_rows

    @property
    def n_cases(self) -> int:
        return self.summary.n_rows

    @property
    def total_weight(self) -> float:
        return self.summary.weight

    @property
    def n_entries(self) -> int:
        """That this process reads."""
        return self.n_columns**2

    def likelihood_totals(self, family: Family) -> LikelihoodTotals:
        return LikelihoodTotals(self.n_cases, self.total_weight, self.summary.likelihood)

    def column_moments(self) -> tuple[Floats, Floats, Bools]:
        return self.summary.mean[:-1], self.summary.variance[:-1], self.summary.constant[:-1]

    def without(self, split: Split) -> Self:
        repeat, _ = key = split.label
        others = [part for own, part in self.parts.items() if own[0] == repeat and own != key]
        return replace(self, summary=merge(*others), held_out=key)

    def scaled_columns(
        self, columns: Ints, centre: Floats, scale: Floats, intercept: bool
    ) -> ScaledColumns:
        return ScaledColumns(None, columns, centre, scale, intercept)

    def triangle(self, design: ScaledColumns) -> tuple[Floats, float]:
        summary = self.summary
        lead = int(design.intercept)
        origin = float(summary.mean[-1]) * self.spec.intercept
        columns = np.r_[design.columns, -1]
        means = summary.mean[columns] - np.append(design.centre, origin)
        rows = np.vstack([means, summary.scatter[:, columns]]) / np.append(design.scale, 1)
        return square_triangle(np.column_stack([np.eye(len(rows), lead), rows])), origin


def read_blocks(
    X: Any, y: Any, family: Family, scatter: Scatter, plan: FoldPlan | None, **options: Any
) -> tuple[Streamed, Folds | None]:
    """As `read_dataset` and `make_folds`, with one pass that finds the `scatter`."""
    if plan is not None and plan.needs_rows:
        raise ValueError("keep_predictions and measure='auc' need the rows in memory, not on Dask")
    if scatter == "covariance" and not family.is_least_squares:
        scatter = "variance"
    labels = None if plan is None else plan.labels
    streamed = _summarise(_open(X, y, family, plan, labels, **options), scatter)
    return streamed, None if plan is None else _folds(streamed, labels)


def _open(
    X: Any,
    y: Any,
    family: Family,
    plan: FoldPlan | None,
    folds: Any,
    *,
    intercept: bool,
    missing: str,
    strata: Any = None,
    **vectors: Any,
) -> Blocks:
    if family.ignores_shift or strata is not None:
        raise ValueError(
            "the cox family and its strata need all the rows at once, not Dask's blocks"
        )
    require_cox_for_survival(X, family)
    text, X, y = (X, y, None) if isinstance(X, str) else (None, X, y)
    if text is None and y is None:
        raise ValueError("y is needed, unless X is a formula")
    vectors |= {"y": y, "folds": folds, "strata": None}
    spec = learn_spec(text, X, vectors, flag("intercept", intercept))
    _require_narrow(spec.encoding.n_columns, 1)
    reader = Reader(
        spec=spec,
        family=family,
        missing=choice("missing", missing, ("error", "drop")),
        row_numbers=tuple(possible_row_numbers(spec.encoding.made_from(None), text)),
    )
    if plan is not None and isinstance(plan.folds, Number):
        entropy = int(generator_of(plan.seed).integers(2**63))
        drawn = RandomFolds(
            count("folds", plan.folds, 2), count("repeats", plan.repeats, 1), entropy
        )
        _require_narrow(spec.encoding.n_columns, drawn.n_folds * drawn.repeats)
        reader = replace(reader, random_folds=drawn)
    elif plan is not None and (folds is None or plan.repeats != 1):
        raise ValueError("folds must be a count, or without repeats a label for each row, on Dask")
    names = {*spec.frame_columns, *(v for v in vectors.values() if isinstance(v, str))}
    blocks = Blocks(cut(X, vectors, names), reader).with_classes()
    classes = blocks.reader.classes
    n_outputs = len(classes) if classes is not None and family.has_output_per_class else 1
    _require_narrow(spec.encoding.n_columns * n_outputs, 1)
    spec = replace(spec, centred=spec.intercept, n_outputs=n_outputs)
    spec = spec.with_output_names(y, vectors["offset"], classes)
    return replace(blocks, reader=replace(blocks.reader, spec=spec))


def _require_narrow(n_columns: int, n_folds: int) -> None:
    if not 0 < n_columns <= MAX_COLUMNS:
        raise ValueError(
            f"X has {n_columns} columns (times the classes, if several), and on Dask it must have "
            f"from 1 to {MAX_COLUMNS}; wider data must be computed into memory"
        )
    if n_folds > (most := min(MOST_FOLDS, _MOST_MOMENTS // n_columns**2)):
        raise ValueError(f"folds: on Dask, {n_columns} columns allow at most {most} in all")


class _Survey(NamedTuple):
    parts: dict[FoldKey, Summary]
    lengths: list[int]
    dropped: Ints
    findings: Findings


def _survey(family: Family, scatter: Scatter, block: Block) -> _Survey:
    data = block.data
    parts = {}
    if data is not None:
        if family.is_least_squares and data.y.ndim > 1:
            raise ValueError("y must be one response on Dask")
        _require_narrow(data.n_columns, len(block.folds))
        for key, rows in (block.folds or {(0, None): np.ones(len(data.y), np.bool_)}).items():
            if data.weights[rows].any():
                parts[key] = Summary.of(data, rows, family, scatter)
    assert block.findings is not None
    return _Survey(parts, [int(block.kept.sum())], np.flatnonzero(~block.kept), block.findings)


def _merge_surveys(*surveys: _Survey) -> _Survey:
    keys = dict.fromkeys(key for survey in surveys for key in survey.parts)
    parts = {key: merge(*(s.parts[key] for s in surveys if key in s.parts)) for key in keys}
    if parts:
        _require_narrow(len(next(iter(parts.values())).mean) - 1, len(parts))
    starts = np.cumsum([0, *(sum(s.lengths) + len(s.dropped) for s in surveys)])
    dropped = np.concatenate([s.dropped + start for s, start in zip(surveys, starts, strict=False)])
    findings = reduce(Findings.plus, (survey.findings for survey in surveys))
    return _Survey(parts, [length for s in surveys for length in s.lengths], dropped, findings)


def _summarise(blocks: Blocks, scatter: Scatter) -> Streamed:
    reader = blocks.reader
    parts, lengths, dropped, findings = blocks.inspect(
        partial(_survey, reader.family, scatter), _merge_surveys
    )
    if not parts:
        raise ValueError("X is empty: it has no complete row of positive weight")
    if findings.first_levels and any(findings.first_levels):  # A baseline has no rows.
        assert isinstance(reader.spec.encoding, TermEncoding)
        encoding = reader.spec.encoding.with_baselines(findings.first_levels)
        reader = replace(reader, spec=replace(reader.spec, encoding=encoding))
        return _summarise(replace(blocks, reader=reader), scatter)
    findings.report(len(dropped), len(dropped) + sum(lengths))
    parts = dict(sorted(parts.items(), key=lambda item: item[0]))
    whole = merge(*(part for (repeat, _), part in parts.items() if repeat == 0))
    streamed = Streamed(
        blocks=blocks,
        spec=reader.spec,
        classes=reader.classes,
        dropped=dropped,
        summary=whole,
        parts=parts,
        lengths=lengths,
    )
    _require_variation(streamed, "")
    return streamed


def _require_variation(data: Streamed, where: str) -> None:
    means = data.summary.outcome[0]
    if data.classes is not None and not ((means > 0) & (means < 1)).all():
        raise ValueError(f"{where}y lacks one of its classes")
    family = data.blocks.reader.family
    if family.is_never_attained(np.ravel(means)):
        raise ValueError(f"{where}y: all counts are zero, so the intercept has no finite value")


def _folds(data: Streamed, labels: Any) -> Folds:
    drawn = data.blocks.reader.random_folds
    n_folds = sum(key[0] == 0 for key in data.parts)
    if n_folds < (2 if drawn is None else drawn.n_folds):
        raise ValueError(f"folds: only {n_folds} of them have rows of positive weight")
    splits = [Split(key, np.empty(0, np.intc)) for key in data.parts]
    for split in splits:
        _require_variation(data.without(split), f"folds: with fold {split.label[1]!r} held out, ")
    if drawn is not None:
        array = require("dask.array")
        shape = (drawn.repeats,) * (drawn.repeats > 1)
        pieces = zip(data.blocks.map(partial(_fold_codes, shape)), data.lengths, strict=True)
        labels = array.concatenate(
            [array.from_delayed(d, (*shape, n), np.intp) for d, n in pieces], -1
        )
    weights, counts = np.array([(part.weight, part.n_rows) for part in data.parts.values()]).T
    return Folds(
        splits=splits,
        partition=splits,
        reported=labels if is_lazy(labels) else None,
        shares=weights / weights.max(),
        n_tests=int(counts.sum()),
        n_tested=data.n_weighted,
    )


def _fold_codes(shape: tuple[int, ...], block: Block) -> Ints:
    codes = np.zeros((*shape, block.kept.sum()), np.intp)
    for (repeat, label), rows in block.folds.items():
        np.atleast_2d(codes)[repeat, rows] = label
    return codes
