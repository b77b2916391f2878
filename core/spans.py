"""A span as users write it: character offsets, or the phrase itself."""

import re
from typing import Any

from causalbert.core.tables import Row, decoded, is_two_integers, shown

Span = tuple[int, int]
"""In characters, with the end exclusive."""


def read_span(row: Row, text: str, name: str, written: Any) -> Span:
    """Where `written`, the row's value for `name`, lies in `text`. It always holds more than space."""
    value = decoded(written)
    if isinstance(value, str) and value.strip():
        return _find(row, text, name, value.strip())
    if not is_two_integers(value):
        raise row.error(f"`{name}` is {shown(value)}. It must be [start, end] in characters, or the phrase itself.")
    start, end = value
    if start < 0 or end > len(text):
        raise row.error(f"the span `{name}` is {value}, which lies outside its text of {len(text)} characters.")
    if start >= end or text[start:end].isspace():
        raise row.error(f"the span `{name}` is {value}, which is empty. The end is exclusive, and comes last.")
    if text[0].isspace() and (text[start].isspace() or text[end - 1].isspace()):
        phrase = shown(text[start:end])
        raise row.error(f"the span `{name}` is {phrase}. Its text starts with a space, which counts too.")
    if row.lost_carriage_returns and "\n" in text[:end]:
        raise row.error(
            f"a line ends in CR LF inside its text, and there is no telling whether `{name}` counts that as one "
            "character or two. Give the phrase itself, or save the file with LF line ends or as JSON Lines."
        )
    return start, end


def _find(row: Row, text: str, name: str, phrase: str) -> Span:
    """Where a phrase stands once. "rain" still does in a text that also has "train"."""
    for pattern in (rf"(?<!\w)(?={re.escape(phrase)}(?!\w))", f"(?={re.escape(phrase)})"):
        starts = [match.start() for match in re.finditer(pattern, text)]
        if len(starts) == 1:
            return starts[0], starts[0] + len(phrase)
    problem = f"stands {len(starts)} times in" if starts else "is not in"
    raise row.error(f"`{name}` is {shown(phrase)}, which {problem} its text. Give it as [start, end] in characters.")
