"""Keeps a span from running into or out of brackets."""

import re

from causalbert.core.clues import Span

_OPENING, _CLOSING = "([“（「『【", ")]”）」』】"
_BRACKET = re.compile(f"[{re.escape(_OPENING + _CLOSING)}]")
_PADDING = " ,、，"


def within_brackets(sentence: str, span: Span, clue: Span) -> Span:
    """Cuts a span at its unmatched brackets, and keeps the piece nearest the clue that has any length."""
    unmatched: list[int] = []
    for bracket in _BRACKET.finditer(sentence, span.start, span.end):
        if bracket[0] in _CLOSING and unmatched and sentence[unmatched[-1]] in _OPENING:
            unmatched.pop()
        else:
            unmatched.append(bracket.start())
    if not unmatched:
        return span
    pieces = list(zip([span.start, *(cut + 1 for cut in unmatched)], [*unmatched, span.end], strict=True))
    for start, end in reversed(pieces) if span < clue else pieces:
        text = sentence[start:end].strip().strip(_PADDING).strip()
        if len(text) > 1:
            start = sentence.index(text, start)
            return Span(span.sentence, start, start + len(text))
    return span
