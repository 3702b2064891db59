"""The work that a fit did, counted in steps and not in seconds."""

from collections import Counter
from collections.abc import Iterable, Mapping
from dataclasses import dataclass


@dataclass(frozen=True, repr=False)
class Work:
    """What the path solver did, as `Path.work` and `CrossValidation.work` report it.

    Attributes
    ----------
    events : dict of str to int
        How often each step, shortcut and fallback was taken. Those that never were are left out.
        The most telling counts are also attributes; the others may change between releases.
    solvers : dict of str to int
        The inner solvers that ran, with the number of problems that each solved.

    Examples
    --------
    >>> work = riata.fit_path(X, labels, family="binomial").work
    >>> list(work.solvers), work.passes > work.newton_steps > 0
    (['cholesky'], True)
    """

    events: dict[str, int]
    solvers: dict[str, int]

    @property
    def passes(self) -> int:
        """Exact evaluations of the loss and its gradient, from X or from its second moments."""
        return self.events.get("passes", 0)

    @property
    def quantized_passes(self) -> int:
        """Cheaper evaluations from a 16-bit copy of X, which only steer."""
        return self.events.get("quantized_passes", 0)

    @property
    def sweeps(self) -> int:
        """Cycles of coordinate descent."""
        return self.events.get("sweeps", 0)

    @property
    def newton_steps(self) -> int:
        """Quadratic models of the loss that were minimised."""
        return self.events.get("newton_steps", 0)

    @property
    def factorizations(self) -> int:
        """Cholesky factors that were made afresh, and not by updating an earlier one."""
        return self.events.get("factorizations", 0)

    def __repr__(self) -> str:
        names = "passes", "quantized_passes", "sweeps", "newton_steps", "factorizations", "solvers"
        return f"Work({', '.join(f'{name}={getattr(self, name)}' for name in names)})"


def total_work(parts: Iterable[Work]) -> Work:
    parts = list(parts)
    return Work(_added(part.events for part in parts), _added(part.solvers for part in parts))


def _added(counts: Iterable[Mapping[str, int]]) -> dict[str, int]:
    total: Counter[str] = Counter()
    for own in counts:
        total.update(own)
    return dict(+total)
