import io
import sys

import pytest

import riata
from riata._support import progress


class Terminal(io.StringIO):
    def isatty(self):
        return True


@pytest.mark.parametrize(
    ("option", "stream", "patience", "shown"),
    [
        (None, Terminal, 0, True),
        (None, Terminal, 1000, False),
        (None, io.StringIO, 0, False),
        (False, Terminal, 0, False),
        (True, io.StringIO, 1000, True),
    ],
)
def test_a_bar_appears_only_for_someone_who_is_waiting(
    d, monkeypatch, option, stream, patience, shown
):
    monkeypatch.setattr(sys, "stderr", stream())
    monkeypatch.setattr(progress, "PATIENCE", patience)
    riata.cv_path(d.X, d.yb, family="binomial", progress=option, n_threads=1)
    assert ("cv_path" in sys.stderr.getvalue()) == shown


def test_tqdm_is_needed_only_if_a_bar_is_demanded(d, monkeypatch):
    monkeypatch.setitem(sys.modules, "tqdm", None)
    monkeypatch.setattr(sys, "stderr", Terminal())
    monkeypatch.setattr(progress, "PATIENCE", 0)
    riata.cv_path(d.X, d.y)
    with pytest.raises(ImportError, match=r"riata\[all\]"):
        riata.cv_path(d.X, d.y, progress=True)
