"""Readers for plain text. They differ in where a page ends."""

from collections.abc import Iterator
from pathlib import Path

from causalbert.corpus_builders.readers.records import Damage, Entry, Markup, Page, Reading, UnreadableError
from causalbert.corpus_builders.readers.streams import numbered_lines

_PAGE_CHARACTERS = 100_000
"""A longer text goes on in a new page after its next blank line, or at twice this length after any line."""


def read_text(path: Path, reading: Reading) -> Iterator[Entry]:
    """A file is a page."""
    return _pages(path, "wrapped", blank_line_ends_at=_PAGE_CHARACTERS)


def read_paragraphs(path: Path, reading: Reading) -> Iterator[Entry]:
    """A blank line ends a page."""
    return _pages(path, "wrapped", blank_line_ends_at=0)


def read_bert(path: Path, reading: Reading) -> Iterator[Entry]:
    """A line is a sentence, and a blank line ends a page."""
    return _pages(path, "sentences", blank_line_ends_at=0)


def read_lines(path: Path, reading: Reading) -> Iterator[Entry]:
    """A line is a page."""
    return _pages(path, "text", blank_line_ends_at=0, any_line_ends_at=0)


def _pages(
    path: Path, markup: Markup, blank_line_ends_at: int, any_line_ends_at: int = 2 * _PAGE_CHARACTERS
) -> Iterator[Entry]:
    lines: list[str] = []
    first = size = 0
    for number, line in numbered_lines(path):
        if isinstance(line, Damage):
            yield line
        elif "\0" in line:
            raise UnreadableError(f"line {number}", "this is binary data or UTF-16, and no known format of UTF-8 text.")
        elif (line := line.strip()) or lines:
            first = first if lines else number
            lines.append(line)
            size += len(line) + 1
            if size > (any_line_ends_at if line else blank_line_ends_at):
                yield Page("\n".join(lines), first, markup)
                lines, size = [], 0
    if lines:
        yield Page("\n".join(lines), first, markup)
