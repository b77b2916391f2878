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

_OPENERS: dict[str, Callable[[Path], Any]] = {
    ".gz": gzip.open,
    ".bz2": bz2.open,
    ".xz": lzma.open,
    # Arrow's reader, because zstandard's takes a cut-off file for a whole one.
    ".zst": lambda path: pa.input_stream(path, compression="zstd"),
    ".zstd": lambda path: pa.input_stream(path, compression="zstd"),
}
_BUFFER_BYTES = 2**16
_GREATEST_EXPANSION = 500
"""Prose shrinks about 4 times. Past this ratio, and past twice the largest record, a file is taken to be endless."""


def inner_suffix(path: Path) -> str:
    """The suffix that tells a file's format: .jsonl for pages.jsonl.gz."""
    return (path.with_suffix("") if path.suffix.lower() in _OPENERS else path).suffix.lower()


def open_bytes(path: Path) -> BinaryIO:
    opener = _OPENERS.get(path.suffix.lower())
    return (
        io.BufferedReader(_Decompressed(opener(path), path.stat().st_size), _BUFFER_BYTES)
        if opener
        else path.open("rb")
    )


def numbered_lines(path: Path) -> Iterator[tuple[int, str | Damage]]:
    """A UTF-8 file's lines, with their line ends."""
    number = 0
    with open_bytes(path) as file:
        while line := _next_line(file, number := number + 1):
            try:
                yield number, line.decode("utf-8-sig" if number == 1 else "utf-8")
            except UnicodeDecodeError as error:
                yield number, Damage(f"line {number}", f"byte {error.start + 1} is not UTF-8. Save the file as UTF-8.")


def _next_line(file: BinaryIO, number: int) -> bytes:
    try:
        line = file.readline(LARGEST_RECORD + 1)
    except UnreadableError as error:
        raise UnreadableError(f"line {number}", error.args[1]) from None
    if len(line) > LARGEST_RECORD:
        raise UnreadableError(f"line {number}", f"the line is longer than the limit of {LARGEST_RECORD >> 20} MiB.")
    return line


class _Decompressed(io.RawIOBase):
    """Gives every library's faults one type. Parsers would take an EOFError for the proper end of the file."""

    def __init__(self, stream: Any, stored_bytes: int) -> None:
        self._stream = stream
        # One read at a time, so that all that precedes a fault is handed on.
        self._read = stream.read1 if isinstance(stream, io.BufferedIOBase) else stream.read
        self._position = 0
        self._limit = max(stored_bytes * _GREATEST_EXPANSION, 2 * LARGEST_RECORD)

    def readable(self) -> bool:
        return True

    def tell(self) -> int:
        return self._position

    def readinto(self, buffer: Any) -> int:
        try:
            data = self._read(len(buffer))
        except (EOFError, OSError, zlib.error, lzma.LZMAError) as error:
            raise self._fault(f"the compressed data is cut off or corrupt ({error}).") from None
        buffer[: len(data)] = data
        self._position += len(data)
        if self._position > self._limit:
            raise self._fault(f"the file expands more than {_GREATEST_EXPANSION} times. If it should, unpack it first.")
        return len(data)

    def close(self) -> None:
        self._stream.close()
        super().close()

    def _fault(self, cause: str) -> UnreadableError:
        return UnreadableError(f"byte {self._position:,} of the unpacked data", cause)
