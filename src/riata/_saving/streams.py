"""Gives an archive the seekable stream that it needs, whatever a path or a stream leads to."""

import errno
import io
import os
import re
import shutil
import stat
import uuid
from collections.abc import Iterator
from contextlib import contextmanager, nullcontext, suppress
from typing import IO, Any

_CHUNK_BYTES = 2**20
_DESCRIPTOR_FOLDER = re.compile(r"/dev/fd|/proc/\d+(/task/\d+)?/fd")
_ANYONE_WRITES = stat.S_IWUSR | stat.S_IWGRP | stat.S_IWOTH


@contextmanager
def writing(file: Any) -> Iterator[IO[bytes]]:
    """Nothing reaches `file` unless the block ends without an error."""
    is_stream = _is_stream(file, "write")
    if not is_stream and _is_replaceable(path := os.fsdecode(file)):
        with _replacing(path) as draft:
            yield draft
        return
    # Some streams claim to seek and do not: those that append or compress, and some devices.
    yield (content := io.BytesIO())
    with nullcontext(file) if is_stream else open(file, "wb") as stream:
        rest = content.getbuffer()
        while rest:
            chunk = bytes(rest[:_CHUNK_BYTES])
            n_written = stream.write(chunk)  # A stream without a buffer may take only a part.
            if n_written is None and isinstance(stream, io.RawIOBase):
                raise BlockingIOError(errno.EAGAIN, "file is full, and is set not to wait")
            rest = rest[n_written or len(chunk) :]
        if hasattr(stream, "flush"):
            stream.flush()


@contextmanager
def reading(file: Any, max_bytes: int) -> Iterator[tuple[IO[bytes], int]]:
    """The content and its size."""
    with nullcontext(file) if _is_stream(file, "read") else open(file, "rb") as stream:
        try:
            size = stream.seek(0, os.SEEK_END)
        except OSError, AttributeError:
            stream = _read_to_end(stream, max_bytes)
            size = stream.tell()
        if size > max_bytes:
            raise ValueError(f"file has {size} bytes, more than max_bytes = {max_bytes}")
        yield stream, size


def _read_to_end(pipe: IO[bytes], max_bytes: int) -> IO[bytes]:
    content = io.BytesIO()
    while chunk := pipe.read(min(_CHUNK_BYTES, max_bytes + 1 - content.tell())):
        content.write(chunk)
        if content.tell() > max_bytes:
            raise ValueError(f"file has more bytes than max_bytes = {max_bytes}")
    return content


def _is_stream(file: Any, method: str) -> bool:
    if isinstance(file, io.TextIOBase):
        raise ValueError("file is a text stream: open it in binary mode, or pass its .buffer")
    if hasattr(file, method):
        return True
    if not isinstance(file, (str, bytes, os.PathLike)):
        raise TypeError(f"file must be a path or a binary stream, not {type(file).__name__}")
    return False


def _is_replaceable(path: str) -> bool:
    """Whether the path names a regular file, or nothing yet. It raises if it cannot be written."""
    if os.path.isdir(path) or not os.path.basename(path):
        raise IsADirectoryError(errno.EISDIR, "file names a folder, not a file in it", path)
    try:
        mode = os.stat(path).st_mode
    except FileNotFoundError:
        if not os.path.isdir(os.path.dirname(os.path.realpath(path))):
            raise FileNotFoundError(errno.ENOENT, "file's folder does not exist", path) from None
        return True
    if not stat.S_ISREG(mode) or _is_descriptor(path):
        return False
    # Renaming asks leave only of the folder, and would pass over the file's own protection.
    if not (mode & _ANYONE_WRITES and os.access(path, os.W_OK)):
        raise PermissionError(errno.EACCES, "file is read-only", path)
    return True


def _is_descriptor(path: str) -> bool:
    """Whether it leads to a file that is already open, whose holder would not see a new one."""
    while True:
        folder = os.path.realpath(os.path.dirname(path))
        if _DESCRIPTOR_FOLDER.fullmatch(folder):
            return True
        if not os.path.islink(path):
            return False
        path = os.path.join(folder, os.readlink(path))


@contextmanager
def _replacing(path: str) -> Iterator[IO[bytes]]:
    target = os.path.realpath(path)
    draft = os.path.join(os.path.dirname(target), f".riata-{uuid.uuid4().hex}")
    try:
        stream = open(draft, "xb")  # noqa: SIM115  (It must be closed before it is moved.)
    except OSError as error:
        reason = f"no file can be made in file's folder ({error.strerror})"
        raise OSError(error.errno, reason, path) from None
    try:
        with stream:
            if os.path.exists(target):
                shutil.copymode(target, draft)
            yield stream
            stream.flush()
            os.fsync(stream.fileno())
        os.replace(draft, target)
    except BaseException:
        with suppress(FileNotFoundError):  # An interrupt may come just after the move.
            os.unlink(draft)
        raise
