"""Saving to, and loading from, whatever a path or a stream may lead to."""

import gzip
import io
import os
import stat
import tempfile
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest
from numpy.testing import assert_array_equal

import riata

needs_pipes = pytest.mark.skipif(not hasattr(os, "mkfifo"), reason="needs named pipes")
needs_descriptors = pytest.mark.skipif(not os.path.isdir("/dev/fd"), reason="needs /dev/fd")


@pytest.fixture
def fit(d):
    return riata.fit_glm(d.X, d.y)


@pytest.fixture
def content(fit, tmp_path_factory):
    """What a regular file gets."""
    file = tmp_path_factory.mktemp("plain") / "fit.riata"
    riata.save(fit, file)
    return file.read_bytes()


class Trickle(io.RawIOBase):
    """It cannot seek, and moves a few bytes at a time."""

    def __init__(self, content=b""):
        self.held = io.BytesIO(content)

    def write(self, data):
        return self.held.write(data[:100])

    def read(self, size):
        return self.held.read(min(size, 100))


@needs_pipes
@pytest.mark.parametrize("name", ["pipe", "link"])
def test_a_named_pipe_is_written_through_and_read(fit, content, tmp_path, name):
    os.mkfifo(pipe := tmp_path / "pipe")
    (tmp_path / "link").symlink_to("pipe")
    with open(os.open(pipe, os.O_RDONLY | os.O_NONBLOCK), "rb") as reader:
        riata.save(fit, tmp_path / name)
        assert reader.read() == content
    assert pipe.is_fifo()
    assert sorted(os.listdir(tmp_path)) == ["link", "pipe"]
    with ThreadPoolExecutor(1) as pool:
        pool.submit(pipe.write_bytes, content)
        assert_array_equal(riata.load(tmp_path / name).coef, fit.coef)


@needs_pipes
def test_a_terminal_is_written_through(fit, content):
    import tty

    def read_all():
        found = b""
        while len(found) < len(content):
            found += os.read(master, len(content))
        return found

    master, terminal = os.openpty()
    tty.setraw(terminal)
    with ThreadPoolExecutor(1) as pool:
        try:
            found = pool.submit(read_all)
            riata.save(fit, os.ttyname(terminal))
            assert found.result(60) == content
            assert stat.S_ISCHR(os.stat(os.ttyname(terminal)).st_mode)
        finally:
            os.close(terminal)
    os.close(master)


@needs_descriptors
@pytest.mark.parametrize("opener", [tempfile.TemporaryFile, tempfile.NamedTemporaryFile])
def test_whoever_holds_a_descriptor_gets_the_file(fit, content, tmp_path, opener):
    with opener(dir=tmp_path) as held:
        (link := tmp_path / "output").symlink_to(f"/dev/fd/{held.fileno()}")
        riata.save(fit, link)
        held.seek(0)
        assert held.read() == content
    assert os.listdir(tmp_path) == ["output"]


def test_streams_that_cannot_go_back_get_the_same_bytes(fit, content, tmp_path):
    riata.save(fit, trickle := Trickle())
    assert trickle.held.getvalue() == content
    with open(tmp_path / "appended", "ab") as stream:
        riata.save(fit, stream)
    assert (tmp_path / "appended").read_bytes() == content
    with gzip.open(tmp_path / "packed", "wb") as stream:
        riata.save(fit, stream)
    assert gzip.decompress((tmp_path / "packed").read_bytes()) == content


def test_a_stream_that_cannot_seek_is_read_only_up_to_the_limit(fit, content):
    assert_array_equal(riata.load(Trickle(content), max_bytes=len(content)).coef, fit.coef)
    with pytest.raises(ValueError, match="max_bytes = 250"):
        riata.load(trickle := Trickle(content), max_bytes=250)
    assert trickle.held.tell() == 251


@pytest.mark.parametrize(
    ("name", "error", "message"),
    [
        ("folder", IsADirectoryError, "names a folder"),
        ("new" + os.sep, IsADirectoryError, "names a folder"),
        (os.path.join("absent", "fit"), FileNotFoundError, "folder does not exist.*absent"),
        ("kept", PermissionError, "read-only.*kept"),
    ],
)
def test_a_path_that_cannot_be_written_is_named_and_left_alone(fit, tmp_path, name, error, message):
    (tmp_path / "folder").mkdir()
    (kept := tmp_path / "kept").write_text("precious")
    kept.chmod(0o444)
    with pytest.raises(error, match=message):
        riata.save(fit, os.path.join(tmp_path, name))
    assert sorted(map(Path, tmp_path.rglob("*"))) == [tmp_path / "folder", kept]
    assert kept.read_text() == "precious"


def test_a_text_stream_is_refused(fit):
    for call in (lambda: riata.save(fit, io.StringIO()), lambda: riata.load(io.StringIO())):
        with pytest.raises(ValueError, match="file is a text stream"):
            call()
