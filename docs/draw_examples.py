"""Redraws the pictures of the examples' pages."""

import runpy
from pathlib import Path

import matplotlib.pyplot as plt

DOCS = Path(__file__).parent

plt.switch_backend("agg")
plt.show = lambda: None
for page in sorted(DOCS.glob("examples/*.md")):
    runpy.run_path(str(DOCS.parent / "examples" / f"{page.stem}.py"))
    plt.savefig(page.with_suffix(".png"), dpi=80)
    plt.close("all")
