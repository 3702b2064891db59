"""The container: an uncompressed ZIP of one JSON manifest and some .npy arrays."""

import io
import json
import math
import zipfile
from typing import IO, Any

import numpy as np
from numpy.lib import format as npy
from numpy.typing import NDArray

_MANIFEST = "riata.json"


def write_archive(stream: IO[bytes], manifest: Any, arrays: list[NDArray[Any]]) -> None:
    """To a stream that can seek."""
    # ZipInfo's fixed date makes equal results equal files.
    with zipfile.ZipFile(stream, "w") as archive:
        archive.writestr(zipfile.ZipInfo(_MANIFEST), json.dumps(manifest, allow_nan=False))
        for number, array in enumerate(arrays):
            info = zipfile.ZipInfo(f"{number}.npy")
            with archive.open(info, "w", force_zip64=array.nbytes > 2**30) as member:
                npy.write_array(member, array, version=(1, 0), allow_pickle=False)


class Archive:
    """Nothing is compressed, and each array is handed out once, so reading takes little more
    memory than the file has bytes."""

    def __init__(self, stream: IO[bytes], size: int) -> None:
        self._zip = zipfile.ZipFile(stream)
        members = self._zip.infolist()
        if any(member.compress_type != zipfile.ZIP_STORED for member in members):
            raise ValueError("it has been compressed")
        if sum(max(member.file_size, member.compress_size) for member in members) > size:
            raise ValueError("its parts claim more bytes than it has")
        self._unread = {member.filename for member in members}

    def manifest(self) -> Any:
        return json.loads(self._take(_MANIFEST))

    def array(self, number: int) -> NDArray[Any]:
        content = self._take(f"{number}.npy")
        stream = io.BytesIO(content)
        if npy.read_magic(stream) != (1, 0):
            raise ValueError("an array has an unknown header")
        shape, is_fortran, dtype = npy.read_array_header_1_0(stream)
        size = len(content) - stream.tell()
        if dtype.kind not in "biufUSMm" or min(shape, default=0) < 0 or not dtype.itemsize:
            raise ValueError(f"an array holds {dtype}")
        if math.prod(shape) * dtype.itemsize != size or max(shape, default=0) >= 2**31:
            raise ValueError("an array is not as long as it claims")
        values = np.frombuffer(content, dtype, offset=stream.tell())
        return values.reshape(shape, order="F" if is_fortran else "C").astype(
            dtype.newbyteorder("=")
        )

    def _take(self, name: str) -> bytes:
        if name not in self._unread:
            raise ValueError(f"it lacks {name}")
        self._unread.remove(name)
        return self._zip.read(name)
