"""What is odd about the rows as a whole, which no one block can tell."""

from collections import Counter
from typing import Any, NamedTuple

import numpy as np

from .._data.frames.leftovers import Tally, warn_of_row_numbers
from .._data.missing import warn_if_most_are_dropped
from .._data.vectors import index_of, out_of_order
from .._support.extras import require


class Findings(NamedTuple):
    """Of some blocks."""

    gaps: Counter[str]  # It counts the missing values, by column.
    # For each argument whose index differs from X's, this is the sum of its labels' hashes, less
    # that of X's. Over all the blocks, it is zero if they are the same labels in another order.
    index_sums: dict[str, int]
    tallies: dict[str, Tally]  # They are of the columns that may number the rows.
    first_levels: list[int] | None  # It is None if no row has weight.

    def plus(self, other: Findings) -> Findings:
        sums = {
            role: self.index_sums.get(role, 0) + other.index_sums.get(role, 0)
            for role in self.index_sums | other.index_sums
        }
        known = [own for own in (self.first_levels, other.first_levels) if own is not None]
        return Findings(
            gaps=self.gaps + other.gaps,
            index_sums=sums,
            tallies={name: own.plus(other.tallies[name]) for name, own in self.tallies.items()},
            first_levels=np.min(known, axis=0).tolist() if known else None,
        )

    def report(self, n_dropped: int, n_rows: int) -> None:
        for role, total in self.index_sums.items():
            if total % 2**64 == 0:
                raise out_of_order(role, "X")
        warn_if_most_are_dropped(n_dropped, n_rows, self.gaps)
        warn_of_row_numbers(self.tallies)


def index_sums(X: Any, vectors: dict[str, Any]) -> dict[str, int]:
    """Without an index of X's, that of the first argument that has one stands for it."""
    indexes = {role: index_of(values) for role, values in ({"X": X} | vectors).items()}
    known = [(role, index) for role, index in indexes.items() if index is not None]
    return {
        role: _sum_of_hashes(index) - _sum_of_hashes(known[0][1])
        for role, index in known[1:]
        if not index.equals(known[0][1])
    }


def _sum_of_hashes(index: Any) -> int:
    return int(require("pandas").util.hash_pandas_object(index).to_numpy().sum())
