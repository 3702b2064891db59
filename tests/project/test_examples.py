"""The scripts of examples/ run, and find what their pages say that they find."""

import os
import re
import runpy
import sys
from pathlib import Path

import matplotlib.pyplot as plt
import pytest
from numpy.testing import assert_allclose

ROOT = Path(__file__).parents[2]


@pytest.fixture
def run(monkeypatch, capsys):
    def run(name, *arguments):
        monkeypatch.setattr(sys, "argv", [name, *map(str, arguments)])
        monkeypatch.setattr(plt, "show", lambda: plt.gcf().canvas.draw())
        return runpy.run_path(str(ROOT / "examples" / f"{name}.py")), capsys.readouterr().out

    return run


@pytest.mark.parametrize("page", sorted(ROOT.glob("docs/examples/*.md")), ids=lambda p: p.stem)
def test_a_page_shows_what_its_script_prints(run, page):
    printed = run(page.stem)[1]
    shown = re.findall(r"```text\n(.*?)```", page.read_text(encoding="utf-8"), re.DOTALL)
    assert shown
    for block in shown:
        assert block in printed


def test_quickstart(run):
    names, printed = run("quickstart")
    assert "Test RMSE" in printed
    assert names["error"] < 0.95 * names["baseline"]


@pytest.mark.skipif("RIATA_REFERENCE" not in os.environ, reason="needs the PSID extract")
def test_wages_on_the_psid_extract(run):
    data = Path(os.environ["RIATA_REFERENCE"], "data")
    names, printed = run("wages", data / "PSIDsmall.txt", data / "psid_split.csv")
    errors = {"ridge at 1se": 150.59, "rigorous lasso": 155.09, "backward": 156.53}
    for method, error in (errors | {"forward": 158.38}).items():
        assert re.search(f"{method} +{error} ", printed)
    assert "Least BIC: 15 columns, proven: True" in printed
    assert_allclose(names["exact"].deviance, 150256.6321, rtol=1e-9)
