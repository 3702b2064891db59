"""The examples in the docstrings and the manual run, and print what they show."""

import doctest
import re
from pathlib import Path

import numpy as np
import pytest
from problems import base

import riata
import riata.sklearn

ROOT = Path(__file__).parents[2]
FLAGS = doctest.ELLIPSIS | doctest.NORMALIZE_WHITESPACE
PUBLIC = {name: getattr(riata, name) for name in riata.__all__ if name != "families"}
PUBLIC |= {name: getattr(riata.families, name) for name in riata.families.__all__}
PUBLIC |= {name: getattr(riata.sklearn, name) for name in riata.sklearn.__all__}


def run(examples):
    assert doctest.DocTestRunner(optionflags=FLAGS).run(examples).failed == 0


@pytest.mark.parametrize("name", PUBLIC)
def test_docstrings(name):
    d = base()
    names = {"riata": riata, "np": np, "X": d.X, "y": d.y, "labels": d.yb}
    assert ">>>" in PUBLIC[name].__doc__
    for examples in doctest.DocTestFinder().find(PUBLIC[name], name, globs=names):
        run(examples)


@pytest.mark.parametrize("page", ["README.md", *sorted(p.name for p in ROOT.glob("docs/*.md"))])
def test_manual(page):
    path = ROOT / page if page == "README.md" else ROOT / "docs" / page
    text = path.read_text(encoding="utf-8").replace("\n```\n", "\n\n")
    run(doctest.DocTestParser().get_doctest(text, {}, page, str(path), 0))


@pytest.mark.parametrize("page", ["architecture", "saving", "installing"])
def test_every_path_that_a_page_names_is_there(page):
    text = (ROOT / "docs" / f"{page}.md").read_text(encoding="utf-8")
    paths = re.findall(r"`((?:_[a-z]+|src|tests|tools|examples)/[\w./-]+)`", text)
    bases = ROOT, ROOT / "src" / "riata"
    assert paths
    assert [own for own in paths if not any((base / own).exists() for base in bases)] == []
