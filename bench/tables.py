"""Prints tables, and with RIATA_BENCH_WRITE=1 also writes them into the manual and the README.

A table goes between the lines `<!-- table: NAME -->` and `<!-- end -->`, wherever those are. One
that has no such place is only printed.
"""

import os
import re
from pathlib import Path

ROOT = Path(__file__).parents[1]
PAGES = ROOT / "docs" / "performance.md", ROOT / "README.md"


class Table:
    def __init__(self, name: str, *headings: str) -> None:
        self.name = name
        self.lines: list[str] = []
        print()
        self.add(*headings)
        self.add(*["---"] * len(headings))

    def add(self, *cells: object) -> None:
        self.lines.append("| " + " | ".join(map(str, cells)) + " |")
        print(self.lines[-1], flush=True)
        if os.environ.get("RIATA_BENCH_WRITE"):
            write(self.name, "\n".join(self.lines))


def write(name: str, text: str) -> None:
    place = re.compile(rf"(<!-- table: {re.escape(name)} -->\n).*?(<!-- end -->)", re.DOTALL)
    for page in PAGES:
        new = place.sub(lambda old: f"{old[1]}\n{text}\n\n{old[2]}", page.read_text("utf-8"))
        page.write_text(new, "utf-8")
