"""Turns a list's file into UTF-8, whatever it is packed in or encoded as. A large one stays on disk."""

import bz2
import gzip
import io
import lzma
import mmap
import os
import re
import tarfile
import tempfile
import zipfile
import zlib
from collections.abc import Callable, Iterator
from contextlib import ExitStack
from pathlib import Path
from typing import IO, Any, cast

from biofw.errors import InputError, some

MAX_TABLE_BYTES = 2 << 30
"""Also the most that a packed table may expand to."""
BLOCK_BYTES = 16 << 20
"""A larger file is mapped, and only a block of it is in memory at a time."""

Text = bytes | mmap.mmap
_ENCODINGS = ["utf_8", "utf_16", "utf_32", "cp1252"]
_COMPRESSED: dict[bytes, Callable[..., Any]] = {
    b"\x1f\x8b": gzip.open,
    b"\xfd7zXZ\0": lzma.open,
    **{b"BZh%d1AY" % level: bz2.open for level in range(1, 10)},
}
_DAMAGE = (EOFError, gzip.BadGzipFile, zlib.error, lzma.LZMAError, zipfile.BadZipFile, tarfile.TarError)


class _Mapped(mmap.mmap):
    def seekable(self) -> bool:  # zipfile asks
        return True


def read_text(path: Path) -> Text:
    """Return a file's text as UTF-8. It may be compressed, or be the only file of a zip or tar archive."""
    try:
        with path.open("rb") as file:
            data = _unpacked(path, file)
    except (*_DAMAGE, RuntimeError) as error:  # zipfile's, for a password or an unknown method
        raise InputError(f"{path} is a damaged archive: {error}.") from None
    except OSError as error:
        raise InputError(f"Cannot read {path}: {error.strerror or error}.") from None
    if all(map(_is_utf8, blocks(data))):
        return data
    from charset_normalizer import from_bytes  # slow to import

    # Lists of names and numbers are not prose, so no amount of "mess" rules an encoding out.
    readings = from_bytes(data[:], cp_isolation=_ENCODINGS, threshold=100, preemptive_behaviour=False)
    text = min(readings, key=lambda reading: _ENCODINGS.index(reading.encoding), default=None)
    if text is None or "\0" in str(text):
        raise InputError(
            f"{path} is no text that biofw can read, and no list format claims its suffix. If it is text, "
            "save it in UTF-8. If not, name its --format: `biofw plugins` lists them."
        )
    # Files that were joined have a byte-order mark in the middle too.
    return str(text).replace("\ufeff", "").encode()


def without_packing(name: str) -> str:
    """Return a file's name without the suffixes that only say how it is packed."""
    return re.sub(r"(\.(tar|tgz|zip|gz|xz|bz2))+$", "", name, flags=re.IGNORECASE)


def blocks(text: Text, first: int = 1 << 16, others: int = 1 << 20) -> Iterator[bytes]:
    """Yield a text in blocks of whole lines. The `first` is small, since many callers need only its head.

    By default, the `others` fit in the processor's cache.
    """
    start, size = 0, first
    while start < len(text):
        stop = text.find(b"\n", start + size) + 1 or len(text)
        yield text[start:stop]
        if isinstance(text, mmap.mmap) and hasattr(text, "madvise"):
            text.madvise(mmap.MADV_DONTNEED)
        start, size = stop, others


def _is_utf8(block: bytes) -> bool:
    if b"\0" in block or block.isascii():
        return b"\0" not in block
    return "\ufffd" not in (text := block.decode(errors="replace")) and "\ufeff" not in text


def _unpacked(path: Path, file: IO[bytes]) -> Text:
    size = os.fstat(file.fileno()).st_size  # 0 for a pipe
    _check_size(path, size)
    data = _Mapped(file.fileno(), 0, access=mmap.ACCESS_READ) if size > BLOCK_BYTES else _copy(path, file)
    for _ in range(2):  # an archive may be compressed as a whole, or hold a compressed file
        head, packed = data[:512], cast(IO[bytes], io.BytesIO(data) if isinstance(data, bytes) else data)
        with ExitStack() as stack:
            if opener := next((it for magic, it in _COMPRESSED.items() if head.startswith(magic)), None):
                data = _copy(path, stack.enter_context(opener(packed)))
            elif head.startswith(b"PK\3\4"):
                zipped = stack.enter_context(zipfile.ZipFile(packed))
                names = [name for name in zipped.namelist() if not name.endswith("/")]
                data = _copy(path, stack.enter_context(zipped.open(_only_file(path, names))))
            elif head[257:262] == b"ustar":
                tarred = stack.enter_context(tarfile.open(fileobj=packed))
                member = tarred.extractfile(_only_file(path, [it.name for it in tarred if it.isfile()]))
                data = _copy(path, member or io.BytesIO())
    return data


def _only_file(path: Path, names: list[str]) -> str:
    files = [name for name in names if not name.rpartition("/")[2].startswith(".")]
    if len(files) != 1:
        raise InputError(f"{path} must hold one file, but holds {some(files) or 'none'}. Unpack it first.")
    return files[0]


def _copy(path: Path, source: IO[bytes]) -> Text:
    """Return all that is left of a stream: in memory if it is small, and otherwise in a nameless file."""
    block = source.read(BLOCK_BYTES + 1)
    if len(block) <= BLOCK_BYTES:
        return block
    with tempfile.TemporaryFile() as spool:
        while block:
            spool.write(block)
            _check_size(path, spool.tell())
            block = source.read(BLOCK_BYTES)
        spool.flush()
        return _Mapped(spool.fileno(), 0, access=mmap.ACCESS_READ)


def _check_size(path: Path, size: int) -> None:
    if size > MAX_TABLE_BYTES:
        raise InputError(f"{path} holds more than {MAX_TABLE_BYTES >> 20} MiB of text, the limit.")
