"""The columns that a search chooses from, in the form that the compiled core takes."""

from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np
from scipy import linalg

from ... import _core
from ..._data.groups import Groups
from ..._data.qr import DEPENDENT, ScaledColumns, independent_columns
from ..._data.scaling import standardise
from ..._support.types import Bools, Floats, Ints
from ...families import Family
from ..glm.reduced import Reduced
from ..source import Source

# These are shares of a column's length. Within the first of a span it is a copy but for rounding.
# It must be beyond the second to stand in for another column without loss of accuracy.
_COPY, _DISTINCT = 1e-13, 1e-3


class CompiledSearch(NamedTuple):
    """The candidates as the core holds them, for one search."""

    columns: _core.Candidates
    state: _core.StepwiseState
    likelihood: _core.Likelihood | None
    unit: float  # A loss times this is the deviance.
    noise: float  # A loss this small is zero.


@dataclass(frozen=True, eq=False)
class CandidateColumns:
    """Columns in the order of their groups. A group of constants is left out."""

    data: Source
    family: Family
    design: ScaledColumns
    spread: Floats
    matrix: Floats  # `SearchMatrix` describes it.
    origin: float
    groups: Ints  # These are their numbers among the caller's.
    starts: Ints
    forced: Bools
    rank: int  # It bounds the columns' rank, beside the intercept.
    least_loss: float  # It is the loss with all the columns, or 0 if that is not known.

    @classmethod
    def of(
        cls,
        data: Source,
        family: Family,
        groups: Groups,
        forced: Bools,
        columns: Ints | None = None,
    ) -> CandidateColumns:
        columns = np.arange(data.n_columns) if columns is None else columns
        design, spread = standardise(
            data, columns[np.argsort(groups.of_column[columns], kind="stable")]
        )
        lead = int(design.intercept)
        rank = min(design.width - lead, data.n_weighted - data.spec.centred)
        matrix, origin, is_triangle = data.search_matrix(design, family)
        least_loss = 0.0
        if is_triangle:
            kept, triangle = independent_columns(matrix, design.least(DEPENDENT), data.n_weighted)
            rank = min(rank, len(kept) - lead)
            least_loss = triangle[-1, -1] ** 2
        numbers, starts = np.unique(groups.of_column[design.columns], return_index=True)
        starts = np.append(starts, len(design.columns)).astype(np.intc)
        return cls(
            data=data,
            family=family,
            design=design,
            spread=spread,
            matrix=matrix,
            origin=origin,
            groups=numbers,
            starts=starts,
            forced=forced[numbers],
            rank=rank,
            least_loss=least_loss,
        )

    def compile(self, threads: _core.Threads) -> CompiledSearch:
        lead = int(self.design.intercept)
        total = self.data.total_weight
        least = self.design.least(DEPENDENT)[lead:]
        forced = self.forced.view(np.int8)
        if not self.family.is_least_squares:
            loss = self.data.search_loss(self.family)
            columns = _core.Candidates(self.matrix, least, self.starts, forced)
            likelihood = _core.Likelihood(columns, loss, total, bool(lead), threads)
            return CompiledSearch(
                columns=columns,
                state=_core.LikelihoodState(likelihood),
                likelihood=likelihood,
                unit=1.0,
                noise=0.0,
            )
        matrix = self.matrix[:, lead:].copy(order="F")
        ones = self.matrix[:, :lead]
        matrix -= ones @ (ones.T @ matrix)
        spread = float(np.linalg.norm(matrix[:, -1])) or 1.0
        matrix[:, -1] /= spread
        rounding = np.finfo(float).eps * (32 + abs(self.origin) / spread)
        columns = _core.Candidates(matrix, least, self.starts, forced)
        state = _core.LeastSquaresState(columns, threads)
        return CompiledSearch(
            columns=columns,
            state=state,
            likelihood=None,
            unit=total * spread**2,
            noise=rounding**2,
        )

    def columns_of(self, members: Bools) -> Ints:
        """The caller's columns, in order, of a subset of the candidate groups."""
        return np.sort(self.design.columns[np.repeat(members, np.diff(self.starts))])

    def earliest_equivalent(self, members: Bools) -> Bools:
        """The first groups that span what these do. Among copies of a column, a search on several
        threads would otherwise keep whichever it happened to meet first."""
        lead = int(self.design.intercept)
        widths = np.diff(self.starts)
        if self.family.is_least_squares:
            ones, columns = self.matrix[:, :lead], self.matrix[:, lead:-1]
        else:
            ones = self.matrix[:, -1:][:, :lead]
            columns = self.matrix[:, :-1]
        norms = np.linalg.norm(columns, axis=0)

        def spanned(chosen: Bools, share: float) -> Bools:
            basis = linalg.orth(np.column_stack([ones, columns[:, np.repeat(chosen, widths)]]))
            left = np.linalg.norm(columns - basis @ (basis.T @ columns), axis=0)
            return chosen | np.logical_and.reduceat(left <= share * norms, self.starts[:-1])

        if not members.any() or (within := spanned(members, _COPY)).sum() == members.sum():
            return members
        chosen = self.forced.copy()
        while (needed := within & ~spanned(chosen, _DISTINCT)).any():
            chosen[needed.argmax()] = True
        return chosen if widths[chosen].sum() == widths[members].sum() else members

    def reduced(self, columns: Ints) -> Reduced:
        """For least squares on any of these of the caller's columns."""
        order = np.argsort(self.design.columns)
        places = order[np.isin(self.design.columns[order], columns)] + self.design.intercept
        kept = np.concatenate([np.arange(int(self.design.intercept)), places])
        design = replace(self.design.narrowed(kept), X=None)
        matrix = self.matrix[:, np.append(kept, -1)]
        return Reduced.of(self.data, design, matrix, self.origin, DEPENDENT)
