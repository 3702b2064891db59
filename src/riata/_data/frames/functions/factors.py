"""Functions that make factors, reorder their levels, or turn them into numbers."""

import functools
import itertools
from dataclasses import replace
from numbers import Real
from typing import Any

import numpy as np

from ...._support.spelling import nearest_hint
from ...._support.types import Floats, Ints
from ..columns import Factor, as_factor, level_name, places_among
from .stateful import State, Stateful
from .values import (
    as_floats,
    as_levels,
    as_vector,
    first_stray,
    flag,
    is_logical,
    ranks,
    recode,
    require_finite,
    whole,
)

NO_CONTRASTS = (
    "contrasts cannot be chosen: every factor is coded against its first level, which "
    "relevel(f, ref=...) sets"
)
_WIDENING = 1e-3  # R's `cut` moves its outer breaks out by this share of the range.
_ALL_DIGITS = 17  # These are enough to tell any two floats apart.


def plain_labels(given: Any) -> list[Any]:
    """Labels are matched by their text, so those that a file could not hold are kept as that."""
    labels = np.ravel(np.asarray(given)).tolist()
    return [own if isinstance(own, (str, int, float)) else level_name(own) for own in labels]


def _counts(made: Factor) -> Ints:
    return np.bincount(made.codes + 1, minlength=len(made.levels) + 1)[1:]


def _labelled(codes: Ints, labels: list[Any], ordered: bool) -> Factor:
    """Levels that share a label become one."""
    places = {label: place for place, label in enumerate(dict.fromkeys(labels))}
    merged = np.array([*(places[label] for label in labels), -1], np.intp)
    return Factor(tuple(places), merged[codes], declared=True, ordered=ordered)


def _learn_factor(x: Any, levels: Any = None, labels: Any = None, *, ordered: Any = None) -> State:
    made = as_levels(x)
    ordered = made.ordered if ordered is None else flag("ordered", ordered)
    if levels is not None:
        levels = plain_labels(levels)
        if len(set(map(level_name, levels))) < len(levels):
            raise ValueError("levels lists a level twice")
        if (stray := first_stray(made, recode(made, levels))) is not None:
            raise ValueError(f"the level {stray!r} is not among the levels listed")
    elif labels is not None or ordered:
        levels = plain_labels(np.fromiter(itertools.compress(made.levels, _counts(made)), object))
    if labels is not None:
        labels = plain_labels(labels)
        if len(labels) == 1 and len(levels) > 1:
            labels = [f"{level_name(labels[0])}{k + 1}" for k in range(len(levels))]
        if len(labels) != len(levels):
            raise ValueError(f"labels has {len(labels)} values, for {len(levels)} levels")
    return {"levels": levels, "labels": labels, "ordered": ordered}


def _apply_factor(x: Any, *, levels: Any, labels: Any, ordered: bool) -> Factor:
    made = replace(as_levels(x), declared=True, ordered=ordered)
    if levels is None:  # R drops levels without rows. Put last, they stay known and shift no code.
        return made.relevelled(np.argsort(_counts(made) == 0, kind="stable").tolist())
    names = list(levels if labels is None else labels)
    codes = recode(made, levels)
    if (stray := first_stray(made, codes)) is not None:  # It is then a level that is unseen.
        codes[(codes < 0) & (made.codes >= 0)] = len(names)
        names.append(f"{level_name(stray)}, not among the levels")
    return _labelled(codes, names, ordered)


def _learn_categorical(x: Any, levels: Any = None, **options: Any) -> State:
    """R's `C` takes contrasts, and patsy's takes levels as well."""
    if options or (levels is not None and np.ndim(levels) != 1):
        raise ValueError(NO_CONTRASTS)
    return _learn_factor(x, levels)


def strata(x: Any) -> Factor:
    return as_factor(as_levels(x))


def _learn_relevel(x: Any, ref: Any) -> State:
    """A number is a position in R, counted from 1, but it may also be a level."""
    if np.size(ref) != 1:
        raise ValueError("ref must be one level")
    made = as_levels(x)
    (ref,) = plain_labels(ref)
    names = [*map(level_name, made.levels)]
    (place,) = places_among([ref], names)
    is_number = isinstance(ref, Real) and not isinstance(ref, bool)
    if isinstance(x, Factor) and is_number and ref in range(1, len(names) + 1):
        position = int(float(ref)) - 1
        if place not in (-1, position):
            raise ValueError(
                f"ref={ref} could be a level or a position: write ref={names[place]!r} or "
                f"ref={names[position]!r}"
            )
        place = position
    if place < 0:
        raise ValueError(f"{ref!r} is not a level{nearest_hint(ref, names)}")
    return {"first": names[place]}


def _apply_relevel(x: Any, *, first: str) -> Factor:
    made = replace(as_levels(x), declared=True, ordered=False)
    is_other = np.arange(len(made.levels)) != places_among([first], made.levels)[0]
    return made.relevelled(np.argsort(is_other, kind="stable").tolist())


def _learn_cut(
    x: Any,
    breaks: Any,
    labels: Any = None,
    include_lowest: Any = False,
    right: Any = True,
    dig_lab: Any = 3,
    ordered_result: Any = False,
) -> State:
    x, edges = as_vector(x), _breaks(as_vector(x), breaks)
    right, include_lowest = flag("right", right), flag("include.lowest", include_lowest)
    if labels is None:
        digits = whole("dig.lab", dig_lab, 1, _ALL_DIGITS)
        labels = interval_labels(edges, right, include_lowest, digits)
    elif is_logical(labels) and np.ndim(labels) == 0:
        if labels:
            raise ValueError("labels, its third argument, must be FALSE or one for each interval")
        labels = None
    elif len(labels := plain_labels(labels)) != len(edges) - 1:
        raise ValueError(f"labels has {len(labels)} values, for {len(edges) - 1} intervals")
    if len(outside := x[_intervals(x, edges, right, include_lowest) == len(edges) - 1]):
        hint = ": add include.lowest=TRUE" if outside[0] in edges else ""
        raise ValueError(f"{outside[0]:g} is outside the breaks{hint}")
    state = {"breaks": edges, "right": right, "include_lowest": include_lowest, "labels": labels}
    return state | {"ordered": flag("ordered_result", ordered_result)}


def _breaks(x: Floats, given: Any) -> Floats:
    """A count cuts the range evenly."""
    if np.size(given) == 1:
        edges = np.linspace(require_finite("x", x).min(), x.max(), whole("breaks", given, 2) + 1)
        edges[[0, -1]] += np.array([-_WIDENING, _WIDENING]) * np.ptp(x)
    else:
        edges = as_floats(given)
    edges = np.unique(edges)
    if len(edges) < 2 or np.isnan(edges).any():
        raise ValueError("cut needs breaks, and values, that differ and are not missing")
    return edges


def interval_labels(breaks: Floats, right: bool, include_lowest: bool, digits: int) -> list[str]:
    """With as few digits, from `digits` on, as tell the breaks apart."""
    for n_digits in range(digits, _ALL_DIGITS + 1):
        shown = [f"{edge:.{n_digits}g}" for edge in breaks]
        if len(set(shown)) == len(shown):
            break
    opening, closing = "(]" if right else "[)"
    labels = [f"{opening}{low},{high}{closing}" for low, high in itertools.pairwise(shown)]
    if include_lowest:
        end = 0 if right else -1
        labels[end] = f"[{labels[end][1:-1]}]"
    return labels


def _intervals(x: Floats, breaks: Floats, right: bool, include_lowest: bool) -> Ints:
    """Each row's interval. A row outside them all gets their number."""
    n_intervals = len(breaks) - 1
    codes = np.searchsorted(breaks, x, "left" if right else "right") - 1
    codes[codes < 0] = n_intervals
    if include_lowest:
        codes[x == breaks[0 if right else -1]] = 0 if right else n_intervals - 1
    return np.where(np.isnan(x), -1, codes)


def _apply_cut(
    x: Any, *, breaks: Floats, right: bool, include_lowest: bool, labels: Any, ordered: bool
) -> Any:
    x = as_vector(x)
    codes = _intervals(x, breaks, right, include_lowest)
    outside = x[codes == len(breaks) - 1]
    if labels is None:
        if len(outside):
            raise ValueError(f"{outside[0]:g} is outside the breaks")
        return np.where(codes < 0, np.nan, codes + 1)
    unseen = [f"{value:g}, outside the breaks" for value in outside[:1]]
    return _labelled(codes, [*labels, *unseen], ordered)


def _learn_codes(x: Any) -> State:
    """A declared factor gives its codes, and text gives the numbers that it spells."""
    is_declared = isinstance(x, Factor) and x.declared
    return {"levels": [*map(level_name, x.levels)] if is_declared else None}


def _apply_codes(x: Any, *, levels: list[str] | None) -> Floats:
    return np.asarray(x, np.float64) if levels is None else ranks(x, levels)


factor = Stateful(_learn_factor, _apply_factor)
ordered = Stateful(functools.partial(_learn_factor, ordered=True), _apply_factor)
categorical = Stateful(_learn_categorical, _apply_factor)
relevel = Stateful(_learn_relevel, _apply_relevel)
cut = Stateful(_learn_cut, _apply_cut)
as_numeric = Stateful(_learn_codes, _apply_codes)
as_integer = Stateful(_learn_codes, lambda x, levels: np.trunc(_apply_codes(x, levels=levels)))
