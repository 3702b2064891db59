from typing import Any

from .._data.dataset import require_one_output
from .._data.groups import read_groups
from .._door import read_data
from .._engine.subsets.candidates import CandidateColumns
from .._engine.subsets.criterion import InformationCriterion
from .._engine.subsets.stepwise import search_stepwise
from .._results.selection import Stepwise
from .._scoring.criteria import read_criterion
from .._support.arguments import choice
from .._support.choices import CriterionName, Direction, FamilyName, Missing
from .._support.keywords import explains_keywords
from .._support.progress import Progress
from .._support.threads import threads_of
from ..families import Family, _family_for


@explains_keywords
def stepwise(
    X: Any,
    y: Any,
    *,
    criterion: CriterionName | float = "aic",
    family: FamilyName | Family | None = None,
    groups: Any = "terms",
    direction: Direction = "both",
    start: Any = None,
    force: Any = None,
    weights: Any = None,
    offset: Any = None,
    strata: Any = None,
    intercept: bool = True,
    missing: Missing = "error",
    progress: bool | None = None,
) -> Stepwise:
    """Add or drop one term at a time while that lowers a criterion, as R's `stepAIC` does.

    A term stays while an interaction holds it, and an interaction enters only after its terms.

    Parameters
    ----------
    criterion, family, groups, force, weights, offset, strata, intercept, missing, progress
        As for `best_model`. X, or the formula, gives all the terms that may enter.
    direction : {"both", "forward", "backward"}
    start : names or positions of terms or columns, or text such as "a + b", optional
        By default none for a forward search, or if there are too few rows for all; else all. For
        counts, as many coefficients as rows are not too many.

    Returns
    -------
    Stepwise

    Examples
    --------
    >>> riata.stepwise(X, labels, family="binomial", criterion="bic").terms
    ['x0', 'x1', 'x2']
    """
    family = _family_for(family, X)
    criterion = read_criterion(criterion)
    choice("direction", direction, ("both", "forward", "backward"))
    options = {"weights": weights, "offset": offset, "intercept": intercept, "missing": missing}
    data, _ = read_data(X, y, family, "root", strata=strata, **options)
    require_one_output(data.spec, "stepwise")
    encoding = data.spec.encoding
    grouping = read_groups(groups, encoding)
    forced = grouping.named("force", force, encoding)
    if isinstance(start, str) and start not in grouping.labels:
        start = [name.strip() for name in start.split("~")[-1].split("+") if name.strip() != "1"]
    held = grouping.named("start", start, encoding)
    with Progress(progress, "stepwise") as bar, threads_of(1, bar) as threads:
        candidates = CandidateColumns.of(data, family, grouping, forced)
        named = None if start is None else held
        return search_stepwise(
            InformationCriterion(candidates, grouping, criterion), named, direction, bar, threads
        )
