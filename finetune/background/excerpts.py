"""Shortens a text around the words that it was found for."""

from collections.abc import Sequence
from itertools import pairwise

from causalbert.finetune.background.words import Offsets, Words

_ELLIPSIS = "..."


def excerpt(text: str, kept: Sequence[Offsets], words: Words) -> str:
    """Each kept span has the same reach to either side, as far as the length allows."""
    if len(text) <= words.excerpt_characters:
        return text
    spans = sorted(kept)
    between = [max(0, after[0] - before[1]) for before, after in pairwise(spans)]
    # What lies between two spans is used up from both ends.
    rooms = sorted([spans[0][0], len(text) - spans[-1][1], *[gap // 2 for gap in between] * 2])
    left, reach = max(0, words.excerpt_characters - sum(end - start for start, end in spans)), 0
    for served, room in enumerate(rooms):
        reach = left // (len(rooms) - served)
        if room >= reach:
            break
        left -= room
    pieces: list[Offsets] = []
    for span in spans:
        start, end = max(0, span[0] - reach), span[1] + reach
        if pieces and start <= pieces[-1][1] + len(_ELLIPSIS):
            start, end = pieces[-1][0], max(end, pieces.pop()[1])
        elif start and (boundary := words.boundary.search(text, start)):
            start = min(span[0], boundary.start())
        if end < len(text):
            boundaries = (one.start() for one in words.boundary.finditer(text, span[1], end + 1))
            end = max((at for at in boundaries if at <= end), default=end)
        pieces.append((start, end))
    return f"{words.space}{_ELLIPSIS}{words.space}".join(text[start:end].strip() for start, end in pieces)
