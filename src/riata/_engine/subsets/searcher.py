"""One search for the best subsets of each size, on all the rows or without a fold."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from ... import _core
from ..._core.tuning import TUNING
from ..._data.groups import Groups
from ..._scoring.folds import Split
from ..._support.deadline import Deadline
from ..._support.progress import Progress
from ..._support.types import Bools, Floats, Ints
from ...families import Gaussian
from ..source import Source
from .candidates import CandidateColumns, CompiledSearch
from .exact import search_exactly
from .start import start_search


class Found(NamedTuple):
    candidates: CandidateColumns
    sizes: Ints
    rss: Floats
    members: Bools
    open_bounds: Floats  # By size, they bound the RSS of what the search has not ruled out.
    least_rss: float
    zero: float  # An RSS below this is rounding error.
    is_whole: bool  # It is false if there was time only for a shortlist of the columns.
    reached: float  # The time ran out before any size above this.


class FoldErrors(NamedTuple):
    sizes: Ints
    errors: Floats  # They are on the fold's own rows.
    proven: bool
    reached: float


@dataclass(frozen=True)
class Searcher:
    method: str
    max_size: int | None
    n_best: int
    groups: Groups
    forced: Bools
    n_threads: int
    progress: Progress
    threads: _core.Threads

    def search(self, data: Source, deadline: Deadline) -> Found:
        max_size = min(self.max_size or data.n_columns, data.n_columns)
        if self.method == "exhaustive":
            return self._search_exactly(data, max_size, deadline)
        n = data.n_weighted
        p = data.n_columns
        shortlist = None
        if self.method == "backward" and p + data.spec.intercept > data.n_weighted:
            raise ValueError(
                f"method='backward' needs more rows than the {p} columns; try 'forward'"
            )
        shortlister = data.shortlister(Gaussian())
        if (
            self.method == "forward"
            and shortlister is not None
            and len(self.forced) == p
            and p > min(n, TUNING.max_columns_without_shortlist)
            and 2 * max_size < p + n
        ):
            forced = np.flatnonzero(self.forced[self.groups.of_column])
            shortlist = np.sort(shortlister(forced, max_size, self.n_best, deadline))
        candidates = CandidateColumns.of(data, Gaussian(), self.groups, self.forced, shortlist)
        compiled = candidates.compile(self.threads)
        incumbents = self._incumbents(compiled, min(max_size, candidates.rank))
        greedy = _core.GreedySearch(compiled.state, incumbents)
        with self.progress.task(lambda: 0.5):
            if self.method == "backward":
                greedy.backward(swaps=False, from_all=True)
            else:
                greedy.forward(swaps=False)
            if self.method == "replace":
                greedy.forward(swaps=True)
        bounds = np.zeros(incumbents.max_size + 1)
        return _collect(candidates, compiled, incumbents, bounds, has_all_columns=shortlist is None)

    def _search_exactly(self, data: Source, max_size: int, deadline: Deadline) -> Found:
        start = start_search(
            data, Gaussian(), self.groups, self.forced, max_size, deadline, self.threads
        )
        incumbents = self._incumbents(start.compiled, min(max_size, start.candidates.rank))
        bounds = search_exactly(
            start, incumbents, deadline, self.n_threads, self.progress, self.threads
        )
        found = _collect(
            start.candidates, start.compiled, incumbents, bounds, has_all_columns=start.is_whole
        )
        largest = int(found.sizes.max(initial=0))
        lacks_sizes = (
            np.isfinite(bounds[largest + 1 :]).any() if start.is_whole else largest < max_size
        )
        return found._replace(is_whole=start.is_whole, reached=largest if lacks_sizes else np.inf)

    def _incumbents(self, compiled: CompiledSearch, max_size: int) -> _core.Incumbents:
        verify = self.method == "exhaustive"
        return _core.Incumbents(compiled.columns, max_size, self.n_best, compiled.noise, verify)

    def score(self, data: Source, split: Split, deadline: Deadline) -> FoldErrors:
        """Search without a fold, and test on it."""
        found = self.search(data.without(split), deadline.share(TUNING.time_share_for_search))
        subsets = [np.empty(0, np.intp), *map(found.candidates.columns_of, found.members)]
        columns = np.unique(np.concatenate(subsets)).astype(np.intc)
        reduced = found.candidates.reduced(columns)
        fits: list[tuple[float, Floats]] = []
        for subset in subsets:
            if len(fits) > TUNING.subsets_always_scored and deadline.has_passed():
                break
            fits.append(reduced.centred_fit(subset))
        intercepts, coefs = map(np.array, zip(*fits, strict=True))
        errors = data.squared_errors(
            split, columns, reduced.centre, coefs, intercepts, self.threads
        )
        sizes = np.r_[0, found.sizes][: len(fits)]
        return FoldErrors(
            sizes=sizes,
            errors=errors,
            proven=bool(np.isinf(found.open_bounds).all()),
            reached=found.reached if len(fits) == len(subsets) else sizes[-1],
        )


def _collect(
    candidates: CandidateColumns,
    compiled: CompiledSearch,
    incumbents: _core.Incumbents,
    bounds: Floats,
    has_all_columns: bool,
) -> Found:
    sizes, losses, members = incumbents.best()
    if len(sizes) == 0:
        raise ValueError(
            f"max_size is {incumbents.max_size}, but force names more columns than that"
        )
    rows = sizes > 0
    return Found(
        candidates=candidates,
        sizes=sizes[rows],
        rss=losses[rows] * compiled.unit,
        members=members[rows],
        open_bounds=bounds * compiled.unit,
        least_rss=candidates.least_loss * candidates.data.total_weight if has_all_columns else 0.0,
        zero=compiled.noise * compiled.unit,
        is_whole=True,
        reached=np.inf,
    )
