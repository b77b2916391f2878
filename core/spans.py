"""A span as users write it: character offsets, or the phrase itself."""

import re
import unicodedata
from itertools import islice
from typing import Any

from causalbert.core.rows import Row, decoded, is_two_integers, shown

Span = tuple[int, int]
"""In characters, with the end exclusive."""

_MOST_COUNTED = 10
_SPACE = re.compile(r"\s")
_TWO_IN_UTF_16 = re.compile("[\U00010000-\U0010ffff]")
_INSIDE_A_WORD = re.compile("(?<=[A-Za-z0-9])(?=[A-Za-z0-9])")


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
    if _is_ragged(text, start, end) and (cause := _other_count(text, start, end)):
        raise row.error(
            f"the span `{name}` is {shown(text[start:end])}, and seems to count {cause}. "
            "Count Unicode code points, as Python does, or give the phrase itself."
        )
    return start, end


def _is_ragged(text: str, start: int, end: int) -> bool:
    phrase = text[start:end]
    return end > len(text) or phrase != phrase.strip() or any(_INSIDE_A_WORD.match(text, at) for at in (start, end))


def _other_count(text: str, start: int, end: int) -> str | None:
    """Another way to count characters, by which the span would hold whole words."""
    texts = {
        "an emoji as two, as JavaScript does": _TWO_IN_UTF_16.sub("??", text),
        "a letter and its accent as one, where the text has two": unicodedata.normalize("NFC", text),
    }
    return next((cause for cause, counted in texts.items() if not _is_ragged(counted, start, end)), None)


def _find(row: Row, text: str, name: str, phrase: str) -> Span:
    """Where a phrase stands once. "rain" still does in a text that also has "train"."""
    # A typed phrase and a pasted text can look the same, and differ in their spaces or in how accents are stored.
    text, phrase = _SPACE.sub(" ", text), _SPACE.sub(" ", phrase)
    forms = (phrase, unicodedata.normalize("NFC", phrase), unicodedata.normalize("NFD", phrase))
    phrase = next((form for form in forms if form in text), phrase)
    for pattern in (rf"(?<!\w)(?={re.escape(phrase)}(?!\w))", f"(?={re.escape(phrase)})"):
        starts = [match.start() for match in islice(re.finditer(pattern, text), _MOST_COUNTED)]
        if len(starts) == 1:
            return starts[0], starts[0] + len(phrase)
    problem = f"stands {len(starts)}{' or more' * (len(starts) == _MOST_COUNTED)} times in" if starts else "is not in"
    raise row.error(f"`{name}` is {shown(phrase)}, which {problem} its text. Give it as [start, end] in characters.")
