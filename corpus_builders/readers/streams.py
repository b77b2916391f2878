"""Opens files, compressed or not, so that a fault in one is reported with its position."""

import bz2
import gzip
import io
import lzma
import zlib
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any, BinaryIO

import pyarrow as pa

from causalbert.corpus_builders.readers.records import LARGEST_RECORD, Damage, UnreadableError

_OPENERS: dict[str, Callable[[BinaryIO], Any]] = {
    ".gz": gzip.open,
    ".bz2": bz2.open,
    ".xz": lzma.open,
    # Arrow's reader, because zstandard's takes a cut-off file for a whole one.
    ".zst": lambda file: pa.input_stream(file, compression="zstd"),
    ".zstd": lambda file: pa.input_stream(file, compression="zstd"),
}
COMPRESSED_SUFFIXES = tuple(_OPENERS)
_BUFFER_BYTES = 2**16
_GREATEST_EXPANSION = 500
"""Prose shrinks about 4 times. Past this ratio, and past twice the largest record, a file is taken to be endless."""


def inner_suffix(path: Path) -> str:
    """The suffix that tells a file's format: .jsonl for pages.jsonl.gz."""
    return (path.with_suffix("") if path.suffix.lower() in _OPENERS else path).suffix.lower()


def open_bytes(path: Path) -> BinaryIO:
    opener, file = _OPENERS.get(path.suffix.lower()), path.open("rb")
    return io.BufferedReader(_Decompressed(opener(file), file), _BUFFER_BYTES) if opener else file


def check_expansion(stored_bytes: int, unpacked_bytes: int, where: str) -> None:
    if unpacked_bytes > max(stored_bytes * _GREATEST_EXPANSION, 2 * LARGEST_RECORD):
        cause = f"the file expands more than {_GREATEST_EXPANSION} times. If it should, store it uncompressed."
        raise UnreadableError(where, cause)


def numbered_lines(path: Path) -> Iterator[tuple[int, str | Damage]]:
    """A UTF-8 file's lines, with their line ends."""
    number = 1
    with open_bytes(path) as file:
        try:
            while line := file.readline(LARGEST_RECORD + 1):
                if len(line) <= LARGEST_RECORD:
                    for piece in line.splitlines(keepends=True):  # a lone CR ends a line too
                        yield number, _decoded(piece, number)
                        number += 1
                else:
                    cause = f"the line is longer than the limit of {LARGEST_RECORD >> 20} MiB."
                    yield number, Damage(f"line {number}", cause)
                    while line and not line.endswith(b"\n"):
                        line = file.readline(_BUFFER_BYTES)
                    number += 1
        except UnreadableError as error:
            raise UnreadableError(f"line {number}", error.args[1]) from None


def _decoded(line: bytes, number: int) -> str | Damage:
    try:
        return line.decode("utf-8-sig" if number == 1 else "utf-8")
    except UnicodeDecodeError as error:
        return Damage(f"line {number}", f"byte {error.start + 1} is not UTF-8. Save the file as UTF-8.")


class _Decompressed(io.RawIOBase):
    """Gives every library's faults one type. Parsers would take an EOFError for the proper end of the file."""

    def __init__(self, stream: Any, stored: BinaryIO) -> None:
        self._stream, self._stored = stream, stored
        # One read at a time, so that all that precedes a fault is handed on.
        self._read = stream.read1 if isinstance(stream, io.BufferedIOBase) else stream.read
        self._position = 0

    def readable(self) -> bool:
        return True

    def tell(self) -> int:
        return self._position

    def readinto(self, buffer: Any) -> int:
        where = f"byte {self._position:,} of the unpacked data"
        try:
            data = self._read(len(buffer))
        except (EOFError, OSError, zlib.error, lzma.LZMAError) as error:
            raise UnreadableError(where, f"the compressed data is cut off or corrupt ({error}).") from None
        buffer[: len(data)] = data
        self._position += len(data)
        # Against what has been read so far, so that a large file is refused as soon as a small one.
        check_expansion(self._stored.tell(), self._position, where)
        return len(data)

    def close(self) -> None:
        self._stream.close()
        self._stored.close()
        super().close()
