"""Tells a file's format from its name and its first lines."""

import re
from io import StringIO
from pathlib import Path

from causalbert.core.languages import full_stops
from causalbert.corpus_builders.readers.formats import FORMATS
from causalbert.corpus_builders.readers.records import Reading
from causalbert.corpus_builders.readers.streams import inner_suffix, open_bytes

_HEAD_BYTES = 2**14
_ENDS_SENTENCE = re.compile(rf"""[.!?{full_stops()}]["'”’」』)）]*$""")
_HOLDS_TWO_SENTENCES = re.compile(r"[a-z]{4}[.!?] [A-Z]|。[^」』）)]")


def format_of(path: Path, reading: Reading) -> str | None:
    """None for XML of an unknown kind, which must not pass for prose."""
    by_suffix = next((name for name, one in FORMATS.items() if inner_suffix(path) in one.suffixes), None)
    if name := reading.format or by_suffix:
        return name
    with open_bytes(path) as file:
        head = file.read(_HEAD_BYTES).decode("utf-8-sig", errors="replace").lstrip()
    if name := next((name for name, one in FORMATS.items() if one.start and re.match(one.start, head)), None):
        return name
    if head.startswith("<?xml") or inner_suffix(path) == ".xml":
        return None
    lines = [line.strip() for line in StringIO(head.rstrip(), newline=None)]
    if _is_sentence_per_line(lines) or _is_pairs(lines):
        return "bert"
    # As one page, a lone file would be of no use.
    return "text" if not reading.alone else "paragraphs" if "" in lines else "lines"


def _is_sentence_per_line(lines: list[str]) -> bool:
    filled = [line for line in lines if line]
    whole = sum(bool(_ENDS_SENTENCE.search(line)) for line in filled)
    several = sum(bool(_HOLDS_TWO_SENTENCES.search(line)) for line in filled)
    return len(filled) >= 2 * lines.count("") and whole >= 0.6 * len(filled) and several <= 0.05 * len(filled)


def _is_pairs(lines: list[str]) -> bool:
    """Phrases two by two, as an exported `pairs` corpus has them."""
    return len(lines) >= 5 and all(bool(line) == (number % 3 != 2) for number, line in enumerate(lines))
