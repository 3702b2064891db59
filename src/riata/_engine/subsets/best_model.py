"""Finds the subsets with the least information criterion, and fits them."""

from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np

from ... import _core
from ..._core import Threads
from ..._core.tuning import TUNING
from ..._data.groups import Groups
from ..._results.selection import BestModel
from ..._scoring.criteria import criterion_name
from ..._support.caller import warn
from ..._support.deadline import Deadline
from ..._support.progress import Progress
from ..._support.types import Bools, Floats
from ...families import Family
from ..source import Source
from .criterion import InformationCriterion
from .exact import search_exactly
from .start import Start, start_search


class _Ranking(NamedTuple):
    members: Bools  # There is a row for each subset, from the best.
    scores: Floats
    open_scores: Floats  # These bound the scores at each size that the search has not ruled out.


@dataclass(frozen=True)
class CriterionSearch:
    criterion: str | float
    max_size: int
    n_best: int
    groups: Groups
    forced: Bools
    n_threads: int
    progress: Progress
    threads: Threads

    def best_model(self, data: Source, family: Family, deadline: Deadline) -> BestModel:
        searching = deadline if self.n_best == 1 else deadline.share(TUNING.time_share_for_search)
        start = start_search(
            data, family, self.groups, self.forced, self.max_size, searching, self.threads
        )
        criterion = InformationCriterion(start.candidates, self.groups, self.criterion)
        return self._fit(criterion, self._rank(start, criterion, searching), deadline)

    def _rank(self, start: Start, criterion: InformationCriterion, deadline: Deadline) -> _Ranking:
        candidates, compiled = start.candidates, start.compiled
        penalties = criterion.penalties(min(self.max_size, candidates.rank))
        penalties = penalties[: max(np.count_nonzero(np.isfinite(penalties)), 1)]
        incumbents = _core.Incumbents(
            compiled.columns,
            len(penalties) - 1,
            self.n_best,
            compiled.noise,
            compiled.likelihood is None,
            penalties,
            candidates.data.n_cases if candidates.family.has_dispersion else 0,
            None if candidates.family.misfit_is_logarithmic else criterion,
        )
        bounds = search_exactly(
            start, incumbents, deadline, self.n_threads, self.progress, self.threads
        )
        bounds = np.minimum(bounds, incumbents.unsolved_bounds())
        sizes, losses, members = incumbents.best()
        if len(sizes) == 0:
            raise ValueError(
                f"force names more columns than the {len(penalties) - 1} that are allowed"
            )
        open_sizes = np.flatnonzero(np.isfinite(bounds))
        open_misfits = criterion.misfit(np.maximum(bounds[open_sizes], 0) * compiled.unit)
        misfits = criterion.misfit(np.maximum(losses, compiled.noise) * compiled.unit)
        if len(open_sizes) == 0 and self.n_best == 1:
            members = candidates.earliest_equivalent(members[0])[None]
        return _Ranking(
            members=members,
            scores=penalties[sizes] + misfits,
            open_scores=penalties[open_sizes] + open_misfits,
        )

    def _fit(
        self, criterion: InformationCriterion, ranking: _Ranking, deadline: Deadline
    ) -> BestModel:
        """The best subset is always fitted, and the others while there is time."""
        members, scores, open_scores = ranking
        proven = len(open_scores) == 0
        chosen_by = criterion_name(self.criterion) + ("" if proven else " (unfinished search)")
        models = (
            BestModel(
                **criterion.fit(held, chosen_by, warns=rank == 0),
                criterion=float(score),
                proven=proven,
                lower_bound=float(open_scores.min(initial=score)),
            )
            for rank, (held, score) in enumerate(zip(members, scores, strict=True))
        )
        first = next(models)
        rest = []
        with deadline.enforced(self.threads):
            for model in models:
                rest.append(model)
                self.threads.poll(TUNING.python_fit_cost)
        if len(rest) < len(scores) - 1:
            warn(
                f"time_limit left time to fit only {1 + len(rest)} of the {len(scores)} best models"
            )
        return replace(first, runners_up=tuple(rest))
