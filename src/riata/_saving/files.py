import struct
import tokenize
import zipfile
from typing import Any

from .._results.table import Result
from .._support.arguments import count
from .archive import Archive, write_archive
from .codec import Writer, read_objects
from .schema import FORMAT
from .streams import reading, writing

# zipfile, json, ast and NumPy raise these on bytes that are not what they should be.
_DAMAGE = (
    *(ValueError, TypeError, LookupError, ArithmeticError, SyntaxError, RuntimeError, EOFError),
    *(OSError, MemoryError, zipfile.BadZipFile, struct.error, tokenize.TokenError),
)


def save(result: Any, file: Any) -> None:
    """Write any result to a file of plain data, which holds no training rows and no code.

    A regular file is written atomically: a failure leaves any earlier one as it was. A pipe, a
    device or a descriptor such as /dev/stdout is written through, and stays what it is.

    Parameters
    ----------
    result : any of riata's results
    file : a path, or a binary stream

    Raises
    ------
    ValueError
        If the result needs code to be used: a family of your own, or a formula that calls more than
        the listed transforms. The message names them.
    OSError
        If the path is a folder, lies in a missing folder, or is a read-only file.

    Examples
    --------
    >>> import io
    >>> file = io.BytesIO()
    >>> riata.save(riata.cv_path(X, y), file)
    >>> riata.load(file).at("1se").selected
    ['x0', 'x1', 'x2', 'x5']
    """
    if not isinstance(result, Result):
        raise ValueError(f"result must be one of riata's results, not {type(result).__name__}")
    writer = Writer()
    writer.encode(result)
    with writing(file) as stream:
        write_archive(stream, {"format": FORMAT, "objects": writer.objects}, writer.arrays)


def load(file: Any, *, max_bytes: int = 2**31) -> Any:
    """Read a result that `save` wrote, with this release or any earlier one.

    Every field is checked, and no code from the file is run.

    Parameters
    ----------
    file : a path, or a binary stream
        A pipe is read to its end.
    max_bytes : int
        A larger file is refused unread, and a pipe as soon as it has given more.

    Raises
    ------
    ValueError
        If the file is damaged, too large, or of a newer format.

    Examples
    --------
    >>> import pathlib, tempfile
    >>> with tempfile.TemporaryDirectory() as folder:
    ...     riata.save(riata.fit_glm(X, y), pathlib.Path(folder, "fit.riata"))
    ...     riata.load(pathlib.Path(folder, "fit.riata")).df_residual
    91
    """
    with reading(file, count("max_bytes", max_bytes, 1)) as (stream, size):
        try:
            archive = Archive(stream, size)
            manifest = archive.manifest()
            if count("its format", manifest["format"], 1) <= FORMAT:
                result = read_objects(manifest["objects"], archive, manifest["format"])
                if not isinstance(result, Result):
                    raise ValueError("it holds no result")
                return result
        except _DAMAGE as error:
            reason = error if isinstance(error, ValueError) else repr(error)
            raise ValueError(f"file is damaged, or was not written by riata: {reason}") from error
    raise ValueError(
        f"file has format {manifest['format']}, and this riata reads up to {FORMAT}: upgrade riata"
    )
