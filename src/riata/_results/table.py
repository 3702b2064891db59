"""A short table, as text and as HTML."""

import html
from abc import ABC, abstractmethod
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np


@dataclass(frozen=True, repr=False)
class Table:
    """A title, named columns and notes. Past `max_rows`, the middle rows are left out."""

    title: str
    columns: Mapping[str, Any]
    notes: Sequence[str] = ()
    max_rows: int | None = None

    def _rows(self) -> list[list[str]]:
        n_rows = len(next(iter(self.columns.values())))
        shown: list[int | None] = list(range(n_rows))
        if self.max_rows is not None and n_rows > self.max_rows + 1:
            shown[self.max_rows // 2 : -self.max_rows // 2] = [None]
        return [list(self.columns)] + [
            ["..." if i is None else _cell(values[i]) for values in self.columns.values()]
            for i in shown
        ]

    def _is_text(self) -> list[bool]:
        return [all(isinstance(v, str) for v in values) for values in self.columns.values()]

    def __repr__(self) -> str:
        rows = self._rows()
        is_text = self._is_text()
        widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
        lines = [
            "  ".join(
                cell.ljust(width) if text else cell.rjust(width)
                for cell, width, text in zip(row, widths, is_text, strict=True)
            ).rstrip()
            for row in rows
        ]
        return "\n".join([_cell(self.title), *lines, *map(_cell, self.notes)])

    def _repr_html_(self) -> str:
        header, *body = self._rows()
        sides = ["left" if text else "right" for text in self._is_text()]

        def row(tag: str, cells: list[str]) -> str:
            return "".join(
                f'<{tag} style="text-align:{side}">{html.escape(cell)}</{tag}>'
                for cell, side in zip(cells, sides, strict=True)
            )

        # The classes keep a notebook's MathJax from reading a name such as a$b$ as mathematics.
        return (
            '<div class="tex2jax_ignore mathjax_ignore">'
            f"<p><strong>{html.escape(self.title)}</strong></p>"
            f"<table><thead><tr>{row('th', header)}</tr></thead><tbody>"
            + "".join(f"<tr>{row('td', cells)}</tr>" for cells in body)
            + "</tbody></table>"
            + "".join(f"<p>{html.escape(note)}</p>" for note in self.notes)
            + "</div>"
        )


def _cell(value: Any) -> str:
    if isinstance(value, (float, np.floating)):
        return f"{value:.1f}" if 1e4 <= abs(float(value)) < 1e9 else f"{value:.5g}"
    # A name must not break the table's lines, nor steer a terminal.
    return "".join(c if c.isprintable() else repr(c)[1:-1] for c in str(value))


class Result(ABC):
    """A frozen dataclass whose arrays are read-only, and which prints as a table."""

    @abstractmethod
    def _table(self) -> Table: ...

    def __post_init__(self) -> None:
        for value in vars(self).values():
            if isinstance(value, np.ndarray):
                value.setflags(write=False)

    def __setstate__(self, state: dict[str, Any]) -> None:
        vars(self).update(state)
        self.__post_init__()

    def __repr__(self) -> str:
        return repr(self._table())

    def _repr_html_(self) -> str:
        return self._table()._repr_html_()
