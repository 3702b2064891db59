"""Between results and a manifest of JSON values, which refers to arrays and objects by number."""

import math
from typing import Any

import numpy as np
from numpy.typing import NDArray

from .._data.frames.columns import level_name
from .._data.frames.expression import Expression
from ..families import Family
from .archive import Archive
from .checks import Sizes, demand, each, label
from .formulas import require_storable
from .migrations import upgraded
from .schema import FIELDS, RULES, Loaded, stored_name

_KINDS = {stored_name(kind.__name__): kind for kind in FIELDS}
_CONTAINERS = {"tuple": tuple, "frozenset": frozenset}
# Labels are matched by their text, so a date or an interval loses nothing by being stored as that.
_MATCHED_BY_TEXT = ("levels", "folds")


class Writer:
    def __init__(self) -> None:
        self.objects: list[dict[str, Any]] = []  # Each comes after those that it refers to.
        self.arrays: list[NDArray[Any]] = []
        self._numbers: dict[int, int] = {}

    def encode(self, value: Any, field: str = "") -> Any:
        kind = type(value)
        if kind in FIELDS:
            return {"object": self._number_of(value)}
        if isinstance(value, np.generic) and value.dtype.kind in "biufU":
            return self.encode(float(value) if value.dtype.kind == "f" else value.item())
        if value is None or kind in (bool, int, str):
            return value
        if kind is float:
            return value if math.isfinite(value) else {"float": str(value)}
        if isinstance(value, np.ndarray) and value.dtype.kind in "biufUSMm":
            self.arrays.append(value)
            return {"array": len(self.arrays) - 1}
        if isinstance(value, np.ndarray) and value.ndim == 1:
            return {"labels": self.encode(value.tolist(), field)}
        if kind in (list, tuple, frozenset):
            items = [
                self.encode(item, field) for item in (sorted(value) if kind is frozenset else value)
            ]
            return items if kind is list else {kind.__name__: items}
        if kind is dict:
            return {"dict": [self.encode(list(item), field) for item in value.items()]}
        if kind is range:
            return {"range": [value.start, value.stop]}
        if field in _MATCHED_BY_TEXT:
            return level_name(value)
        what = (
            "a family that is not riata's own" if isinstance(value, Family) else f"in its {field}"
        )
        raise ValueError(f"result holds a {kind.__name__} ({what}), which is not plain data")

    def _number_of(self, value: Any) -> int:
        if id(value) not in self._numbers:
            if isinstance(value, Expression):
                require_storable(value)
            state = value._asdict() if hasattr(value, "_asdict") else value.__getstate__()
            names = {stored_name(name): name for name in FIELDS[type(value)]}
            fields = {stored: self.encode(state[name], stored) for stored, name in names.items()}
            self.objects.append({"kind": stored_name(type(value).__name__), "fields": fields})
            self._numbers[id(value)] = len(self.objects) - 1
        return self._numbers[id(value)]


def read_objects(objects: Any, archive: Archive, written_in: int) -> Any:
    """The last of them."""
    known: list[Loaded] = []
    for stored in objects:
        if (kind := _KINDS.get(stored["kind"])) is None:
            raise ValueError(f"it holds an unknown kind of object, {stored['kind']!r}")
        demand(isinstance(stored["fields"], dict), "a manifest that riata wrote")
        values = {name: _decode(value, known, archive) for name, value in stored["fields"].items()}
        values = upgraded(stored["kind"], values, written_in)
        sizes: Sizes = {}
        fields = {}
        for name, check in FIELDS[kind].items():
            value = values[stored_name(name)]
            try:
                fields[name] = check(value, sizes)
            except ValueError as error:
                raise ValueError(f"its {stored['kind']}'s {stored_name(name)} {error}") from None
        made = kind(**fields)
        if not all(rule(made) for own, rule in RULES.items() if isinstance(made, own)):
            raise ValueError(f"the parts of its {stored['kind']} do not agree")
        known.append(Loaded(made, sizes))
    return known[-1].value


def _decode(stored: Any, known: list[Loaded], archive: Archive) -> Any:
    if isinstance(stored, list):
        return [_decode(item, known, archive) for item in stored]
    if not isinstance(stored, dict):
        return stored
    ((tag, content),) = stored.items()
    if tag == "object":
        return known[content]
    if tag == "array":
        return archive.array(content)
    if tag == "float":
        return float(content)
    demand(isinstance(content, list), "a manifest that riata wrote")
    items = _decode(content, known, archive)
    if tag == "labels":
        return np.fromiter(each(list, label)(items, {}), object, len(items))
    if tag == "range":
        return range(items[0], items[1])
    return dict(items) if tag == "dict" else _CONTAINERS[tag](items)
