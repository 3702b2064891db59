"""What a spreadsheet or an export leaves in a frame, and nobody meant as data."""

import re
import unicodedata
from collections.abc import Iterable, Sequence
from typing import Any, NamedTuple

import numpy as np

from ..._support.caller import warn
from .columns import Column, Factor, level_name
from .frame import Frame

_NUMBER = re.compile(r"\s*[-−+(]?[$€£¥]?\s*(\d[\d,.' ]*|\.\d+)([eE][-+]?\d+)?\s*[-%)$€£]?\s*")
_DECLARE = "say so with a categorical type or with factor() in a formula"
# Signs such as + and # are left out, since they tell grades and names apart.
_TRAILING = ".,;:!?。 "
# pandas, R, readr, polars and Arrow give these names to the row numbers that they write or read.
_EXPORTED_INDEX = re.compile(
    r"|Unnamed: 0(\.\d+)*|\.\.\.1|row\.?names|level_0|__index_level_0__|__null_dask_index__"
)
# These names may as well be a variable's, so the values have to count the rows exactly.
_POSSIBLE_INDEX = re.compile(
    r"X(\.\d+)?|Unnamed: \d+|(?i:index|id|obs|row[ _.]?(id|nr|no|num|number|index)?)"
)


def refuse_doubtful_text(name: str, factor: Factor) -> None:
    """Text that was probably never meant as a factor."""
    advice = f"If it is a factor, {_DECLARE}"
    counts = np.bincount(factor.codes, minlength=len(factor.levels))
    numeric = np.array([bool(_NUMBER.fullmatch(level_name(level))) for level in factor.levels])
    if 2 * counts[numeric].sum() > len(factor):
        odd = [level for level, fits in zip(factor.levels, numeric, strict=True) if not fits]
        raise ValueError(
            f"column {name!r} is text, such as {(odd or factor.levels)[0]!r}, but mostly looks "
            f"like numbers: convert it. {advice}"
        )
    if len(factor.levels) > max(0.9 * len(factor), 1):
        raise ValueError(
            f"column {name!r} has {len(factor.levels)} levels in {len(factor)} rows, like a name "
            f"or an id: leave it out. {advice}"
        )


def warn_of_doubtful_levels(what: str, levels: Sequence[Any]) -> None:
    """Of an empty level, and of levels that are probably one, typed in two ways."""
    if "" in levels:
        warn(
            f"{what} has the empty text '' as a level. If it stands for a missing value, make it "
            f"one; if it is a level, {_DECLARE}"
        )
    spellings: dict[str, list[str]] = {}
    for level in levels:
        if isinstance(level, str):
            plain = " ".join(unicodedata.normalize("NFKC", level).casefold().split())
            spellings.setdefault(plain.rstrip(_TRAILING) or plain, []).append(level)
    if alike := [" and ".join(map(repr, own)) for own in spellings.values() if len(own) > 1]:
        warn(
            f"{what} has levels that differ only by case, spacing or trailing punctuation: "
            f"{'; '.join(alike[:5])}. If they are one level, spell them alike; if not, {_DECLARE}"
        )


class Tally(NamedTuple):
    """Enough of a column to tell whether it counts the rows. Those of blocks of rows add up."""

    is_whole: bool
    n_rows: int
    least: float
    greatest: float
    total: float

    @classmethod
    def of(cls, column: Column) -> Tally:
        if isinstance(column, Factor):
            return cls(
                is_whole=False, n_rows=len(column), least=np.inf, greatest=-np.inf, total=0.0
            )
        values = column.astype(np.float64)
        if not (np.isfinite(values) & (values == np.rint(values))).all():
            return cls(
                is_whole=False, n_rows=len(column), least=np.inf, greatest=-np.inf, total=0.0
            )
        least = values.min(initial=np.inf)
        return cls(
            is_whole=True,
            n_rows=len(values),
            least=least,
            greatest=values.max(initial=-np.inf),
            total=values.sum(),
        )

    def plus(self, other: Tally) -> Tally:
        return Tally(
            is_whole=self.is_whole and other.is_whole,
            n_rows=self.n_rows + other.n_rows,
            least=min(self.least, other.least),
            greatest=max(self.greatest, other.greatest),
            total=self.total + other.total,
        )

    @property
    def counts_rows(self) -> bool:
        """From 0 or from 1, in any order."""
        return (
            self.least in (0, 1)
            and self.greatest == self.least + self.n_rows - 1
            and self.total == self.n_rows * (self.least + self.greatest) / 2
        )


def possible_row_numbers(predictors: Iterable[str], formula: str | None) -> list[str]:
    """The predictors that are named as row numbers are, and that the caller did not name."""
    predictors = list(predictors)
    suspects = [name for name in predictors if _EXPORTED_INDEX.fullmatch(name)]
    if len(predictors) > 1:  # A lone column is there on purpose.
        suspects += filter(_POSSIBLE_INDEX.fullmatch, predictors)
    return sorted(name for name in suspects if formula is None or not _is_named(name, formula))


def _is_named(name: str, formula: str) -> bool:
    if f"`{name}`" in formula:
        return True
    return bool(name and re.search(rf"(?<![\w.]){re.escape(name)}(?![\w.])", formula))


def tally_columns(frame: Frame, names: Iterable[str]) -> dict[str, Tally]:
    return {name: Tally.of(frame.column(name)) for name in names}


def warn_of_row_numbers(tallies: dict[str, Tally]) -> None:
    for name, tally in tallies.items():
        if tally.is_whole and (_EXPORTED_INDEX.fullmatch(name) or tally.counts_rows):
            warn(
                f"column {name!r} seems to number the rows, yet it is among the predictors: leave "
                "it out, or name it in the formula if it is meant as a trend"
            )
